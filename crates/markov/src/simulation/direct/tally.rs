//! What is kept of a range of direct trials.

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::Tally;

use super::system::System;
use super::trace::Samples;
use crate::simulation::course::Ending;
use crate::simulation::tally::{Trial, TrialTally};

/// What one trial shows of one measure.
#[derive(Clone, Copy)]
pub struct Finding {
    pub ending: Ending,
    pub steps: u64,
    pub visits: u64,
    pub time: f64,
    pub reward: f64,
}

impl Finding {
    pub const OPEN: Self =
        Self { ending: Ending::Censored, steps: 0, visits: 0, time: 0.0, reward: 0.0 };
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DirectTally {
    pub ended: u64,
    pub total_steps: u128,
    pub measures: Vec<TrialTally>,
    /// For each point in time, those of each traced value.
    pub samples: Vec<Samples>,
    /// The lowest trial in which the model is at fault. Then the rest means nothing.
    pub faulty: Option<u64>,
    /// Whether hits are counted by their steps or times.
    #[serde(skip)]
    pub fills_bins: bool,
}

impl DirectTally {
    /// One with room for what the trials of `system` show.
    pub(crate) fn new(system: &System, fills_bins: bool) -> Self {
        let traced = &system.traced;
        Self {
            measures: vec![TrialTally::default(); system.measures.len()],
            samples: vec![Samples::default(); traced.times.len() * traced.values.len()],
            fills_bins,
            ..Self::default()
        }
    }

    pub(crate) fn of_fault(trial: u64) -> Self {
        Self { faulty: Some(trial), ..Self::default() }
    }

    #[inline]
    pub(crate) fn add(
        &mut self,
        system: &System,
        number: u64,
        steps: u64,
        findings: impl IntoIterator<Item = Finding>,
    ) {
        self.ended += 1;
        self.total_steps += u128::from(steps);
        let measures = self.measures.iter_mut().zip(&system.measures);
        for ((tally, measure), finding) in measures.zip(findings) {
            let Finding { ending, steps, visits, time, reward } = finding;
            let bins_steps = self.fills_bins && measure.is_counted();
            tally.add(Trial { number, ending, steps, visits, reward }, bins_steps);
            if ending == Ending::Hit && measure.is_timed() {
                tally.times.add(time, self.fills_bins);
            }
        }
    }

    /// The trials that did not come to the trace's last time, if there are any.
    pub(crate) fn cut_from_trace(&self) -> Option<u64> {
        Some(self.ended - self.samples.last()?.count()).filter(|&cut| cut > 0)
    }

    /// Adds the traced `values` at one point in time.
    #[inline]
    pub(crate) fn sample(&mut self, point: usize, values: impl ExactSizeIterator<Item = i32>) {
        let samples = &mut self.samples[point * values.len()..];
        samples.iter_mut().zip(values).for_each(|(samples, value)| samples.add(value));
    }
}

impl Tally for DirectTally {
    fn merge(&mut self, later: Self) {
        self.ended += later.ended;
        self.total_steps += later.total_steps;
        merge_each(&mut self.measures, later.measures);
        merge_each(&mut self.samples, later.samples);
        self.faulty = self.faulty.or(later.faulty);
    }
}

/// Either list may be empty.
fn merge_each<T: Tally>(tallies: &mut Vec<T>, later: Vec<T>) {
    if tallies.is_empty() {
        *tallies = later;
    } else {
        tallies.iter_mut().zip(later).for_each(|(tally, later)| tally.merge(later));
    }
}
