//! `statemill sweep histogram`.

use std::io::Write;
use std::ops::Range;
use std::path::PathBuf;

use clap::Args;

use super::{Subject, input, marked, maths_note, one_line};
use crate::Result;
use crate::cli::Verdict;
use crate::cli::session::{Describe, Session};
use crate::cli::values::{parse_count, parse_interval};
use crate::cli::words::{Facts, bar, count, counted, rounded};
use crate::exhibits::chart::{Chart, Marks};
use crate::exhibits::{Exhibit, Exhibits};
use crate::sweep::{Histogram, HistogramResult, Value};

const TERMINAL_ROWS: usize = 16;
const BAR_WIDTH: usize = 40;
const MOST_BARS: usize = 256;

#[derive(Args)]
pub struct Count {
    /// A C expression in the uint32_t x; put -- before one that starts with a minus
    expression: Option<String>,
    /// The number of equal bins [default: 1024, or one for each integer if they are fewer]
    #[arg(long, value_name = "N", value_parser = parse_count::<usize>)]
    bins: Option<usize>,
    /// The values that the bins cover, without the end, or auto [default: 0..1, and auto for integers]
    #[arg(long, value_parser = parse_range, allow_hyphen_values = true)]
    range: Option<Span>,
    /// Count the different values
    #[arg(long)]
    distinct: bool,
    /// Find the mean
    #[arg(long)]
    mean: bool,
    /// The distribution function that the values should have, in the double x [default: uniform]
    #[arg(long, value_name = "EXPRESSION", allow_hyphen_values = true)]
    cdf: Option<String>,
    /// Write each bin's count on a line of this file
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save a plot (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    subject: Subject,
}

/// A range, or none for `auto`.
#[derive(Clone)]
struct Span(Option<Range<f64>>);

fn parse_range(text: &str) -> Result<Span> {
    (!text.eq_ignore_ascii_case("auto")).then(|| parse_interval(text)).transpose().map(Span)
}

impl Count {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        let [function] = self.subject.functions(session, self.expression.as_slice())?;
        let mut job = Histogram::new(function);
        (job.bins, job.inputs, job.cdf) = (self.bins, self.subject.inputs.clone(), self.cdf);
        (job.range, job.distinct, job.mean) =
            (self.range.map_or(job.range, |span| span.0), self.distinct, self.mean);
        let exhibits = Exhibits::new(&session.files, self.csv.as_deref(), self.plot.as_deref())?;
        self.subject
            .sweep(session, &[&job.function], exhibits, |share| job.part(&session.context, share))
    }
}

/// Neighbouring bins, shown as one.
struct Group {
    bins: Range<usize>,
    values: Range<f64>,
    count: u64,
}

fn groups(result: &HistogramResult, most: usize) -> impl Iterator<Item = Group> {
    let ([low, high], bins) = (result.range, result.counts.len());
    let (edge, size) =
        (move |bin: usize| low + (high - low) * bin as f64 / bins as f64, bins.div_ceil(most));
    (0..bins).step_by(size).map(move |first| first..bins.min(first + size)).map(move |bins| Group {
        values: edge(bins.start)..edge(bins.end),
        count: result.counts[bins.clone()].iter().sum(),
        bins,
    })
}

impl Group {
    /// The last group may have fewer bins than the others, so heights are per bin.
    fn height(&self) -> f64 {
        self.count as f64 / self.bins.len() as f64
    }
}

impl Describe for HistogramResult {
    const WORK: &'static str = "inputs";

    fn describe(&self) -> Facts {
        let extreme = |value: Option<Value>, bits: &Option<String>, x: Option<u32>| {
            Some(format!("{} ({}) at {}", value?, bits.as_ref()?, input(x?)))
        };
        let ([start, end], distance) = (self.range, &self.distance);
        let [kolmogorov, variation, below, above] = [
            distance.kolmogorov,
            distance.total_variation,
            distance.unreached_below,
            distance.unreached_above,
        ]
        .map(|share| rounded(share, 3));
        let facts = Facts::default()
            .with("function", one_line(&self.function))
            .maybe("maths of", maths_note(&self.device_maths))
            .with("inputs", format!("{}, giving {}", count(self.inputs), self.output_type))
            .maybe("least", extreme(self.min, &self.min_bits, self.min_input))
            .maybe("greatest", extreme(self.max, &self.max_bits, self.max_input))
            .maybe("mean", self.mean)
            .maybe("distinct", self.distinct.map(count))
            .with("zeros", marked(self.zeros, self.first_zero))
            .with("ones", marked(self.ones, self.first_one))
            .with("NaN", marked(self.nan, self.first_nan))
            .with("infinite", marked(self.inf, self.first_inf))
            .with(format!("below {}", rounded(start, 9)), marked(self.below, self.first_below))
            .with(format!("{} or above", rounded(end, 9)), marked(self.above, self.first_above))
            .with(
                if distance.cdf.is_some() { "from the cdf" } else { "from uniform" },
                format!("Kolmogorov {kolmogorov}, total variation {variation}"),
            )
            .maybe(
                "never reached",
                distance.cdf.as_ref().map(|_| format!("probability {below} below, {above} above")),
            )
            .with(
                counted(self.counts.len(), "bin"),
                format!("{} to {} in each", count(self.bin_min), count(self.bin_max)),
            );
        if self.bin_min == self.bin_max {
            return facts;
        }
        let tallest = groups(self, TERMINAL_ROWS).map(|group| group.height()).fold(0.0, f64::max);
        groups(self, TERMINAL_ROWS).fold(facts, |facts, group| {
            let (width, bar) = (count(self.inputs).len(), bar(group.height() / tallest, BAR_WIDTH));
            facts.with(
                format!("  from {}", rounded(group.values.start, 6)),
                format!("{:>width$} {bar}", count(group.count)),
            )
        })
    }
}

impl Exhibit for HistogramResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        Ok(self.counts.iter().try_for_each(|count| writeln!(target, "{count}"))?)
    }

    fn chart(&self) -> Result<Chart> {
        let bars = groups(self, MOST_BARS)
            .map(|group| [group.values.start, group.values.end, group.height()])
            .collect();
        let curve = self.distance.expected.as_ref().map(|expected| {
            let point = |Group { bins, values, .. }| {
                (
                    values.start.midpoint(values.end),
                    self.inputs as f64 * expected[bins.clone()].iter().sum::<f64>()
                        / bins.len() as f64,
                )
            };
            ("target", Marks::Line(groups(self, MOST_BARS).map(point).collect()))
        });
        let layers = [("counted", Marks::Bars(bars))].into_iter().chain(curve).collect();
        Ok(Chart {
            title: self.function.clone(),
            axes: ["value", "inputs per bin"],
            layers,
            is_logarithmic: false,
        })
    }
}
