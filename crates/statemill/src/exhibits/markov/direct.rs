//! What a direct simulation saves: its trace, or else its hitting times, or else its estimates.

use std::io::Write;

use statemill_runtime::message::field;

use super::study::{StudyTable, csv_line};
use crate::exhibits::chart::{Chart, MAX_CURVES, Marks};
use crate::exhibits::numbers::rounded;
use crate::exhibits::{Exhibit, Exhibits};
use crate::markov::{DirectResult, DirectSimulation, SimulationResult, Source, Trace};
use crate::{Error, Result};

fn nothing_to_plot() -> Error {
    Error::input(format!(
        "{} needs {}, a range of constants, or the hitting times of one property with F or U",
        field("plot"),
        field("trace")
    ))
}

/// Has `job` gather what `exhibits` will show, or fails if there will be no such thing.
pub fn prepare_direct(
    job: &mut DirectSimulation,
    source: &Source,
    exhibits: &Exhibits,
) -> Result<()> {
    let is_traced = !job.trace.variables.is_empty();
    let is_study = source.varied().next().is_some();
    if is_traced && is_study && exhibits.any() {
        return Err(Error::input(
            "a trace is saved for one value of each constant, not for a range",
        ));
    }
    if is_traced || is_study || !exhibits.any() {
        return Ok(());
    }
    let has_hitting_time = job.has_hitting_time()?;
    if exhibits.has_plot() && !has_hitting_time {
        return Err(nothing_to_plot());
    }
    job.simulation.distribution |= has_hitting_time;
    Ok(())
}

fn hitting_times(result: &DirectResult) -> Option<&SimulationResult> {
    let [estimate] = &result.estimates[..] else { return None };
    estimate.has_hitting_time().then_some(estimate)
}

impl Exhibit for DirectResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        match (&self.trace, hitting_times(self)) {
            (Some(trace), _) => trace.write_csv(target),
            (_, Some(estimate)) => estimate.write_csv(target),
            _ => StudyTable::of_estimates(&self.estimates).write_csv(target),
        }
    }

    fn chart(&self) -> Result<Chart> {
        match (&self.trace, hitting_times(self)) {
            (Some(trace), _) => trace.chart(),
            (_, Some(estimate)) => estimate.chart(),
            _ => Err(nothing_to_plot()),
        }
    }
}

fn clock(trace: &Trace) -> &'static str {
    if trace.is_continuous { "time" } else { "step" }
}

fn percent(share: f64) -> String {
    rounded(100.0 * share, 12)
}

impl Exhibit for Trace {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        let quantiles = self.shares.iter().map(|&share| format!(",q{}", percent(share)));
        let quantiles = String::from_iter(quantiles);
        let titles = "variable,trials,mean,low,high,standard_deviation";
        writeln!(target, "{},{titles}{quantiles}", clock(self))?;
        for series in &self.series {
            let name = csv_line([&series.name].into_iter());
            for (point, (time, trials)) in self.times.iter().zip(&self.trials).enumerate() {
                write!(target, "{time},{name},{trials},{:?}", series.mean[point])?;
                for numbers in [&series.low, &series.high, &series.standard_deviation] {
                    let number = numbers[point].map(|number| format!("{number:?}"));
                    write!(target, ",{}", number.unwrap_or_default())?;
                }
                series.quantiles[point].iter().try_for_each(|value| write!(target, ",{value}"))?;
                writeln!(target)?;
            }
        }
        Ok(())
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
        let mut bands = Vec::new();
        for (number, series) in self.series.iter().enumerate() {
            let times = self.times.iter().copied();
            curves.push((series.name.clone(), times.clone().zip(series.mean.clone()).collect()));
            let edge = |place: usize| {
                times.clone().zip(series.quantiles.iter().map(move |values| values[place] as f64))
            };
            for &(&low, &high) in &pairs {
                bands.push((number, edge(low).chain(edge(high).rev()).collect()));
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
        let mut chart =
            Chart::new(title, ["", "value"], Marks::Curves { across: clock(self).into(), curves });
        chart.layers.push(("", Marks::Bands(bands)));
        Ok(chart)
    }
}
