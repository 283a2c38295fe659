//! The distribution of the steps to a hit, beside the exact one, or that of the time.

use std::io::Write;

use statemill_runtime::files::Table;
use statemill_runtime::monitor::Monitor;

use crate::exhibits::Exhibit;
use crate::exhibits::chart::{Chart, Marks};
use crate::markov::{Simulation, SimulationResult, Source, StepBin, TimeBin};
use crate::{Context, Error, ErrorKind, Result};

const MOST_BARS: u64 = 120;

pub struct Distribution<'a> {
    result: &'a SimulationResult,
    /// The exact share of each bin, where the chain is at hand.
    exact: Option<Vec<f64>>,
}

impl Exhibit for SimulationResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        let Some(bins) = &self.time_distribution else {
            return Distribution::alone(self)?.write_csv(target);
        };
        let mut table = Table::new(target, ["start_time", "end_time", "hits", "share"])?;
        for TimeBin { start, end, hits, .. } in bins {
            let share = *hits as f64 / self.trials as f64;
            table.row(&[
                &format!("{start:?}"),
                &format!("{end:?}"),
                hits,
                &format!("{share:?}"),
            ])?;
        }
        table.finish()
    }

    fn chart(&self) -> Result<Chart> {
        let Some(bins) = &self.time_distribution else { return Distribution::alone(self)?.chart() };
        let last = last_shown(bins, self.hits, |bin| bin.hits).map_or(0.0, |bin| bin.start);
        // A power of two holds whole bins.
        let width = if last > 0.0 {
            (last.min(1e300) / MOST_BARS as f64).log2().ceil().exp2()
        } else {
            1.0
        };
        let edge = |bar: usize| bar as f64 * width;
        let count = ((last / width) as usize).min(MOST_BARS as usize) + 1;
        let mut bars = Vec::from_iter((0..count).map(|bar| [edge(bar), edge(bar + 1), 0.0]));
        for bin in bins {
            if let Some([.., height]) = bars.get_mut((bin.start / width) as usize) {
                *height += bin.hits as f64 / self.trials as f64 / width;
            }
        }
        Ok(Chart::new(
            "Time until a hit",
            ["time", "probability per unit of time"],
            Marks::Bars(bars),
        ))
    }
}

/// The last thousandth of the `hits` would only stretch an axis.
fn last_shown<B>(bins: &[B], hits: u64, hits_in: fn(&B) -> u64) -> Option<&B> {
    let mut unseen = hits / 1000;
    bins.iter()
        .rev()
        .find(|bin| unseen.checked_sub(hits_in(bin)).map(|left| unseen = left).is_none())
}

impl<'a> Distribution<'a> {
    /// The distribution in the `result` of `job`, beside the exact one if that can be found.
    pub fn new(
        context: &Context,
        source: &Source,
        job: &Simulation,
        result: &'a SimulationResult,
    ) -> Result<Self> {
        let alone = Self::alone(result)?;
        match job.exact_shares(context, source, alone.bins()) {
            Err(error) if matches!(error.kind(), ErrorKind::Input | ErrorKind::Limit) => {
                Monitor::of(context)
                    .warn(format!("the exact distribution is left out: {}", error.unspelled()));
                Ok(alone)
            }
            exact => Ok(Self { exact: exact?, ..alone }),
        }
    }

    fn alone(result: &'a SimulationResult) -> Result<Self> {
        let distribution = result.distribution.as_ref().map(|_| Self { result, exact: None });
        distribution.ok_or_else(|| {
            Error::input(format!(
                "the shards were not run with {}",
                statemill_runtime::message::field("distribution").on()
            ))
        })
    }

    fn bins(&self) -> &[StepBin] {
        self.result.distribution.as_deref().unwrap_or_default()
    }
}

impl Exhibit for Distribution<'_> {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        let mut table =
            Table::new(target, ["first_step", "last_step", "hits", "share", "exact_share"])?;
        for (place, StepBin { first, last, hits, .. }) in self.bins().iter().enumerate() {
            let share = format!("{:?}", *hits as f64 / self.result.trials as f64);
            let exact = self.exact.as_ref().map(|shares| format!("{:?}", shares[place]));
            table.row(&[first, last, hits, &share, &exact.unwrap_or_default()])?;
        }
        table.finish()
    }

    fn chart(&self) -> Result<Chart> {
        let bins = self.bins();
        let last = last_shown(bins, self.result.hits, |bin| bin.hits).map_or(0, |bin| bin.last);
        // A power of two holds whole bins.
        let width = (last + 1).div_ceil(MOST_BARS).next_power_of_two();
        let mut shares = vec![[0.0; 2]; (last / width + 1) as usize];
        for (place, bin) in bins.iter().enumerate() {
            if let Some([observed, exact]) = shares.get_mut((bin.first / width) as usize) {
                *observed += bin.hits as f64 / self.result.trials as f64 / width as f64;
                *exact += self.exact.as_ref().map_or(0.0, |shares| shares[place]) / width as f64;
            }
        }
        let left = |bar: u64| (bar * width) as f64 - 0.5;
        let bars =
            (0..).zip(&shares).map(|(bar, share)| [left(bar), left(bar + 1), share[0]]).collect();
        let curve = (0..)
            .zip(&shares)
            .map(|(bar, share)| (left(bar).midpoint(left(bar + 1)), share[1]))
            .collect();
        let chart =
            Chart::new("Steps until a hit", ["steps", "probability per step"], Marks::Bars(bars));
        Ok(chart.beside(["simulated", "exact"], self.exact.as_ref().map(|_| Marks::Line(curve))))
    }
}
