//! `statemill sweep histogram`.

use std::ops::Range;
use std::path::PathBuf;

use clap::Args;

use super::words::{Naming, provenance, with_coverage};
use super::{Code, Finish, Tried, trying};
use crate::Result;
use crate::cli::Verdict;
use crate::cli::session::{Describe, Session};
use crate::cli::values::parse_count;
use crate::cli::words::{Facts, bar, count, counted, rounded};
use crate::exhibits::sweep::groups;
use crate::sweep::{Histogram, HistogramResult, Value};

const TERMINAL_ROWS: usize = 16;
const BAR_WIDTH: usize = 40;

#[derive(Args)]
pub struct Count {
    /// A C expression in the uint32_t x; put -- before one that starts with a minus
    expression: Option<String>,
    /// The number of equal bins [default: 1024, or one for each integer if they are fewer]
    #[arg(long, value_name = "N", value_parser = parse_count::<usize>)]
    bins: Option<usize>,
    /// The values that the bins cover, without the end, or auto [default: 0..1, and auto for integers]
    #[arg(long, value_parser = |text: &str| Histogram::parse_range(text).map(Span), allow_hyphen_values = true)]
    range: Option<Span>,
    /// Count the different values, and show two inputs that share one
    #[arg(long)]
    distinct: bool,
    /// Find the mean
    #[arg(long)]
    mean: bool,
    /// Count where the value rises and falls from one input to the next, in order of value
    #[arg(long)]
    monotonic: bool,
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
    tried: Tried,
    #[command(flatten)]
    code: Code,
    #[command(flatten)]
    finish: Finish,
}

/// A range, or none for `auto`.
#[derive(Clone)]
struct Span(Option<Range<f64>>);

impl Count {
    pub fn run(mut self, session: &Session) -> Result<Verdict> {
        let minimize = self.code.minimize.take();
        let exhibits = session.exhibits(self.csv.as_deref(), self.plot.as_deref())?;
        let [function] = super::functions(session, &self.code.sources(self.expression))?;
        let mut job = trying!(Histogram::new(function), self.tried, session)
            .with_monotonic(self.monotonic)
            .with_distinct(self.distinct)
            .with_mean(self.mean);
        job.bins = self.bins;
        job.cdf = self.cdf;
        job.range = self.range.map_or(job.range, |span| span.0);
        job.minimize = minimize;
        self.finish.run(session, &job, &exhibits)
    }
}

impl Describe for HistogramResult {
    const WORK: &'static str = "inputs";

    fn describe(&self) -> Facts {
        let naming = Naming(&self.witnesses);
        let marked = |inputs, first| naming.marked(inputs, first);
        let extreme = |value: Option<Value>, bits: &Option<String>, x: Option<u128>| {
            Some(format!("{} ({}) at {}", value?, bits.as_ref()?, naming.input(x?)))
        };
        let [start, end] = self.range;
        let distance = &self.distance;
        let [kolmogorov, variation, below, above] = [
            distance.kolmogorov,
            distance.total_variation,
            distance.unreached_below,
            distance.unreached_above,
        ]
        .map(|share| rounded(share, 3));
        let facts = provenance(
            &[("function", &self.function)],
            &self.assumed_signature,
            &self.device_maths,
        );
        let facts = with_coverage(
            facts,
            &self.coverage,
            self.inputs,
            &format!(", giving {}", self.output_type),
        )
        .maybe("least", extreme(self.min, &self.min_bits, self.min_input))
        .maybe("greatest", extreme(self.max, &self.max_bits, self.max_input))
        .maybe("mean", self.mean)
        .maybe("distinct", self.distinct.map(count))
        .maybe("collision", self.collision.map(|collision| naming.collision(collision)))
        .maybe("rises", self.rises.map(|rises| marked(rises, self.first_rise)))
        .maybe("falls", self.falls.map(|falls| marked(falls, self.first_fall)))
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
        let width = count(self.inputs).len();
        facts.with_all(groups(self, TERMINAL_ROWS).map(|group| {
            let bar = bar(group.height() / tallest, BAR_WIDTH);
            let label = format!("  from {}", rounded(group.values.start, 6));
            (label, format!("{:>width$} {bar}", count(group.count)))
        }))
    }
}
