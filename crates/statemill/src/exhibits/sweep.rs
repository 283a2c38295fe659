//! The tables and plots of sweeps.

use std::io::Write;
use std::ops::Range;

use super::Exhibit;
use super::chart::{Chart, Marks};
use super::matrix::Matrix;
use crate::Result;
use crate::sweep::{
    AvalancheResult, ComparisonResult, ErrorResult, ExponentError, HistogramResult,
};

const MOST_BARS: usize = 256;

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
        let of_sign = |negative: bool| {
            self.by_exponent
                .iter()
                .filter(move |binade| binade.negative == negative)
                .map(|binade| (f64::from(binade.exponent), binade.max_ulp.min(1e300)))
        };
        let bars = Marks::Bars(
            of_sign(false)
                .map(|(exponent, error)| [exponent - 0.5, exponent + 0.5, error])
                .collect(),
        );
        let layers = vec![
            ("positive inputs", bars),
            ("negative inputs", Marks::Line(of_sign(true).collect())),
        ];
        let is_logarithmic = self.max_ulp.is_some_and(|worst| worst.error > 1000.0);
        Ok(Chart {
            title: self.function.clone(),
            axes: ["exponent of the input", "worst error in ULP"],
            layers,
            is_logarithmic,
        })
    }
}

impl Exhibit for AvalancheResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        for row in &self.counts {
            writeln!(target, "{}", Vec::from_iter(row.iter().map(u64::to_string)).join(","))?;
        }
        Ok(())
    }

    fn chart(&self) -> Result<Chart> {
        let excess = |&count: &u64| count as f64 / self.inputs as f64 - 0.5;
        let rows = self.counts.iter().map(|row| row.iter().map(excess).collect()).collect();
        let title = Vec::from_iter(self.function.split_whitespace()).join(" ");
        let matrix = Matrix { rows, name: "chance of a flip, less 1/2" };
        Ok(Chart::new(title, ["output bit", "input bit"], Marks::Cells(matrix)))
    }
}
