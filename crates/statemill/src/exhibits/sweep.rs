//! The tables and plots of sweeps.

use std::io::Write;
use std::ops::Range;

use super::Exhibit;
use super::chart::{Chart, Marks};
use super::matrix::Matrix;
use super::numbers::count;
use crate::sweep::{
    Avalanche, AvalancheResult, Comparison, ComparisonResult, ErrorResult, ErrorSweep,
    ExponentError, Histogram, HistogramResult,
};
use crate::{Context, Job, Report, Result};

const MOST_BARS: usize = 256;
const ERROR_BARS: usize = 64;
/// Over more binades, a linear axis would crowd most inputs into its first pixels.
const MOST_BINADES_IN_DOTS: usize = 8;

/// A sweep whose plot may need more than its answer.
pub trait Plotted: Job {
    fn prepare_plot(&self, _: &Context, _: &mut Report<Self::Answer>) -> Result<()> {
        Ok(())
    }
}

impl Plotted for Histogram {}
impl Plotted for Comparison {}
impl Plotted for Avalanche {}

impl Plotted for ErrorSweep {
    fn prepare_plot(&self, context: &Context, report: &mut Report<ErrorResult>) -> Result<()> {
        self.add_sample(context, report)
    }
}

/// Neighbouring bins, shown as one.
pub struct Group {
    bins: Range<usize>,
    pub values: Range<f64>,
    pub count: u64,
}

pub fn groups(result: &HistogramResult, most: usize) -> impl Iterator<Item = Group> {
    let [low, high] = result.range;
    let bins = result.counts.len();
    let size = bins.div_ceil(most);
    let edge = move |bin: usize| low + (high - low) * bin as f64 / bins as f64;
    (0..bins).step_by(size).map(move |first| first..bins.min(first + size)).map(move |bins| Group {
        values: edge(bins.start)..edge(bins.end),
        count: result.counts[bins.clone()].iter().sum(),
        bins,
    })
}

impl Group {
    /// The last group may have fewer bins than the others, so heights are per bin.
    pub fn height(&self) -> f64 {
        self.count as f64 / self.bins.len() as f64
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
            Marks::Line(groups(self, MOST_BARS).map(point).collect())
        });
        let title = format!("Values at {} inputs of {}", count(self.inputs), self.function);
        let chart = Chart::new(title, ["value", "inputs per bin"], Marks::Bars(bars));
        Ok(chart.beside(["counted", "target"], curve))
    }
}

impl Exhibit for ComparisonResult {}

impl Exhibit for ErrorResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        writeln!(target, "sign,exponent,max_ulp")?;
        Ok(self.by_exponent.iter().try_for_each(
            |ExponentError { negative, exponent, max_ulp, .. }| {
                writeln!(target, "{},{exponent},{max_ulp:?}", if *negative { -1 } else { 1 })
            },
        )?)
    }

    fn chart(&self) -> Result<Chart> {
        let title = |what: &str| format!("{what} of {}", self.function);
        let dots = self.sample.iter().map(|&[input, error]| (input, error));
        let dots = Vec::from_iter(
            dots.filter(|&(input, error)| input.abs().max(error.abs()) < 1e300 && !input.is_nan()),
        );
        let below = errors_counted(&dots, self.inputs).map(Box::new);
        if !dots.is_empty() && self.by_exponent.len() <= MOST_BINADES_IN_DOTS {
            let axes = ["input", "error in ULP"];
            return Ok(Chart {
                below,
                ..Chart::new(title("Signed error"), axes, Marks::Dots(dots))
            });
        }
        let of_sign = |negative: bool| {
            self.by_exponent
                .iter()
                .filter(move |binade| binade.negative == negative)
                .map(|binade| (f64::from(binade.exponent), binade.max_ulp.min(1e300)))
        };
        let bars = of_sign(false).map(|(exponent, error)| [exponent - 0.4, exponent + 0.4, error]);
        let negative = of_sign(true).next().map(|_| Marks::Line(of_sign(true).collect()));
        let axes = ["exponent of the input", "worst error in ULP"];
        let is_logarithmic = self.max_ulp.is_some_and(|worst| worst.error > 1000.0);
        let chart = Chart::new(title("Worst error"), axes, Marks::Bars(bars.collect()));
        Ok(Chart {
            is_logarithmic,
            below,
            ..chart.beside(["positive inputs", "negative inputs"], negative)
        })
    }
}

/// The histogram of the errors in a sample of all `inputs`.
fn errors_counted(dots: &[(f64, f64)], inputs: u64) -> Option<Chart> {
    let reach = dots.iter().map(|(_, error)| error.abs()).reduce(f64::max)?.max(0.5);
    let width = 2.0 * reach / ERROR_BARS as f64;
    let mut bars = Vec::from_iter((0..ERROR_BARS).map(|bar| {
        let left = bar as f64 * width - reach;
        [left, left + width, 0.0]
    }));
    for (_, error) in dots {
        bars[(((error + reach) / width) as usize).min(ERROR_BARS - 1)][2] += 1.0;
    }
    let title = format!("Errors at {} of the {} inputs", count(dots.len()), count(inputs));
    Some(Chart::new(title, ["error in ULP", "inputs"], Marks::Bars(bars)))
}

impl Exhibit for AvalancheResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        for row in &self.counts {
            writeln!(target, "{}", Vec::from_iter(row.iter().map(u64::to_string)).join(","))?;
        }
        Ok(())
    }

    fn chart(&self) -> Result<Chart> {
        let excess = |&flips: &u64| flips as f64 / self.inputs as f64 - 0.5;
        let rows = self.counts.iter().map(|row| row.iter().map(excess).collect()).collect();
        let title = format!("Flips at {} inputs of {}", count(self.inputs), self.function);
        let matrix = Matrix { rows, name: "chance of a flip, less 1/2".into() };
        Ok(Chart::new(title, ["output bit", "input bit"], Marks::Cells(matrix)))
    }
}
