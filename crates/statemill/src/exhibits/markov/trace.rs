//! A trace as a table and as a plot.

use std::fmt::Display;
use std::io::Write;

use statemill_runtime::files::Table;

use crate::exhibits::Exhibit;
use crate::exhibits::chart::{Chart, MAX_CURVES, Marks};
use crate::exhibits::numbers::rounded;
use crate::markov::Trace;
use crate::{Error, Result};

/// More paths than this hide the bands.
const PLOTTED_PATHS: usize = 5;

/// A row for each time of each path, and a column for each variable.
pub fn write_paths(trace: &Trace, target: &mut dyn Write) -> Result<()> {
    let names = trace.series.iter().map(|series| &*series.name);
    let mut table = Table::new(target, ["trial", clock(trace)].into_iter().chain(names))?;
    for (trial, path) in trace.paths.iter().enumerate() {
        for (time, values) in trace.times.iter().zip(path.rows()) {
            let values = values.iter().map(|value| value as &dyn Display);
            table.row_of([&trial as &dyn Display, time].into_iter().chain(values))?;
        }
    }
    table.finish()
}

fn clock(trace: &Trace) -> &'static str {
    if trace.is_continuous { "time" } else { "step" }
}

fn percent(share: f64) -> String {
    rounded(100.0 * share, 12)
}

impl Exhibit for Trace {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        let titles =
            [clock(self), "variable", "trials", "mean", "low", "high", "standard_deviation"];
        let quantiles = self.shares.iter().map(|&share| format!("q{}", percent(share)));
        let mut table = Table::new(target, titles.map(String::from).into_iter().chain(quantiles))?;
        for series in &self.series {
            for (point, (time, trials)) in self.times.iter().zip(&self.trials).enumerate() {
                let mean = (*trials > 0).then_some(series.mean[point]);
                let numbers =
                    [mean, series.low[point], series.high[point], series.standard_deviation[point]];
                let numbers =
                    numbers.into_iter().map(|number| number.map(|number| format!("{number:?}")));
                let quantiles = series.quantiles[point]
                    .iter()
                    .map(|value| value.map(|value| value.to_string()));
                let keys = [time.to_string(), series.name.clone(), trials.to_string()];
                table.row_of(
                    keys.into_iter().chain(numbers.chain(quantiles).map(Option::unwrap_or_default)),
                )?;
            }
        }
        table.finish()
    }

    fn chart(&self) -> Result<Chart> {
        if self.series.len() > MAX_CURVES {
            return Err(Error::limit(format!("a plot tells {MAX_CURVES} variables apart at most")));
        }
        // The outermost quantiles make one band, the next two another, and so on.
        let mut order = Vec::from_iter(0..self.shares.len());
        order.sort_by(|&a, &b| self.shares[a].total_cmp(&self.shares[b]));
        let pairs = Vec::from_iter(order.iter().zip(order.iter().rev()).take(order.len() / 2));
        let mut curves = Vec::new();
        let (mut bands, mut samples) = (Vec::new(), Vec::new());
        for (number, series) in self.series.iter().enumerate() {
            // Once a trial has been cut off, the others' mean is biased.
            let whole = self
                .times
                .iter()
                .zip(&self.trials)
                .filter(|(_, trials)| **trials == self.trials[0]);
            let times = whole.map(|(time, _)| *time);
            curves.push((series.name.clone(), times.clone().zip(series.mean.clone()).collect()));
            for path in self.paths.iter().take(PLOTTED_PATHS) {
                samples.push((
                    number,
                    times.clone().zip(path.rows().map(|row| row[number].into())).collect(),
                ));
            }
            let edge =
                |place: usize| {
                    Vec::from_iter(times.clone().zip(
                        series.quantiles.iter().filter_map(|values| Some(values[place]? as f64)),
                    ))
                };
            for &(&low, &high) in &pairs {
                bands.push((
                    number,
                    edge(low).into_iter().chain(edge(high).into_iter().rev()).collect(),
                ));
            }
        }
        let spans = pairs.iter().map(|&(&low, &high)| {
            format!("{}-{}%", percent(self.shares[low]), percent(self.shares[high]))
        });
        let what = if let [series] = &self.series[..] {
            format!(" of {}", series.name)
        } else {
            String::new()
        };
        let title = match Vec::from_iter(spans).join(" and ") {
            spans if spans.is_empty() => format!("The mean{what}"),
            spans => format!("The mean{what}, and {spans} of the trials"),
        };
        let title = match self.paths.len().min(PLOTTED_PATHS) {
            0 => title,
            count => format!("{title}, with {count} of their paths"),
        };
        let mut chart =
            Chart::new(title, ["", "value"], Marks::Curves { across: clock(self).into(), curves });
        chart.layers.push((String::new(), Marks::Bands(bands)));
        chart.layers.push((String::new(), Marks::Samples(samples)));
        Ok(chart)
    }
}
