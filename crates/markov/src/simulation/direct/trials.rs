//! A system with its step compiled, and how its trials enter a tally.

use statemill_expr::blocks::Program;

use super::step::Step;
use super::system::System;
use crate::simulation::interval::Interval;
use crate::simulation::tally::{Ending, Samples, SimulationTally, Trial, TrialTally};

/// What one trial shows of one observer.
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

pub struct DirectTrials<'a> {
    pub(super) system: &'a System,
    pub(super) step: Step,
    pub(super) program: Program,
    pub(super) seed: u64,
    pub(super) count: u64,
    pub(super) fills_bins: bool,
}

impl<'a> DirectTrials<'a> {
    /// At most `count` trials.
    pub fn new(system: &'a System, seed: u64, count: u64, fills_bins: bool) -> Self {
        let step = Step::new(system);
        let program = Program::keeping_outputs(&step.expression);
        Self { system, step, program, seed, count, fills_bins }
    }

    /// One with room for what the trials show.
    pub(super) fn empty_tally(&self) -> SimulationTally {
        let System { observers, traced, .. } = self.system;
        let of_traced = self.step.traced.iter().copied().map(Interval::of_integers);
        SimulationTally {
            measures: vec![TrialTally::default(); observers.len()],
            samples: vec![Samples::default(); traced.times.len() * traced.values.len()],
            ranges: observers.iter().map(|own| own.range()).chain(of_traced).collect(),
            ..SimulationTally::default()
        }
    }

    /// Adds the trial `number`, which has ended after `steps`.
    #[inline]
    pub(super) fn add(
        &self,
        tally: &mut SimulationTally,
        number: u64,
        steps: u64,
        findings: impl IntoIterator<Item = Finding>,
    ) {
        tally.ended += 1;
        tally.total_steps += u128::from(steps);
        for ((tally, observer), finding) in
            tally.measures.iter_mut().zip(&self.system.observers).zip(findings)
        {
            let Finding { ending, steps, visits, time, reward } = finding;
            tally.add(
                Trial { number, ending, steps, visits, reward },
                self.fills_bins && observer.is_counted(),
            );
            if ending == Ending::Hit && observer.is_timed() {
                tally.times.add(time, self.fills_bins);
            }
        }
    }
}
