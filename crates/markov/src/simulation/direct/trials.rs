//! A system with its step compiled, and how its trials enter a tally.

use std::ops::Range;
use std::sync::OnceLock;

use statemill_expr::blocks::Program;

use super::network::scalar::Scalar;
use super::step::Step;
use super::system::System;
use crate::simulation::interval::Interval;
use crate::simulation::plan::SimulationPlan;
use crate::simulation::tally::{Ending, Samples, SimulationTally, Trial, TrialTally};
use crate::space::Time;
use crate::tuning::{
    DIRECT_LANES, FEWEST_DIRECT_LANES, NANOSECONDS_PER_VECTOR_NODE, NODES_OF_ANY_STEP,
};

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
    pub(super) seed: u64,
    pub(super) count: u64,
    pub(super) fills_bins: bool,
    /// The paths of the trials before this one are kept.
    pub(super) kept: u64,
    /// Whether the trials are so few or their network so large that a core takes them one by one.
    pub(super) is_scalar: bool,
    step: OnceLock<Step>,
    program: OnceLock<Program>,
    scalar: OnceLock<Scalar>,
}

impl<'a> DirectTrials<'a> {
    /// The trials of `plan`, for so many `threads`.
    pub fn new(system: &'a System, plan: &SimulationPlan, threads: usize) -> Self {
        let mut own = Self {
            system,
            seed: plan.seed,
            count: plan.trials,
            fills_bins: plan.estimates.iter().any(|estimate| estimate.distribution),
            kept: plan.trace.as_ref().map_or(0, |trace| trace.paths),
            is_scalar: false,
            step: OnceLock::new(),
            program: OnceLock::new(),
            scalar: OnceLock::new(),
        };
        own.is_scalar = own.is_faster_one_by_one(plan.trials.div_ceil(threads as u64));
        match own.is_scalar {
            true => log::info!(
                "on a core one trial at a time, since a step then only looks at the rates that change"
            ),
            false => log::info!("on a core many trials at a time, in vectors"),
        }
        own
    }

    /// The step that looks at every command.
    pub(super) fn step(&self) -> &Step {
        self.step.get_or_init(|| Step::new(self.system, None))
    }

    pub(super) fn program(&self) -> &Program {
        self.program.get_or_init(|| Program::keeping_outputs(&self.step().expression))
    }

    pub(super) fn scalar(&self) -> &Scalar {
        self.scalar.get_or_init(|| Scalar::new(self.system))
    }

    /// Whether a core takes so many `trials` faster through the network than side by side.
    pub(super) fn is_faster_one_by_one(&self, trials: u64) -> bool {
        let System { groups, is_pairwise, .. } = self.system;
        if self.system.time() == Time::Discrete
            || groups.is_empty()
            || (!is_pairwise && trials >= FEWEST_DIRECT_LANES)
        {
            return false;
        }
        let network = &self.scalar().network;
        let [for_block, for_lane] = NANOSECONDS_PER_VECTOR_NODE;
        let lanes = trials.min(DIRECT_LANES as u64) as f64;
        network.nanoseconds_per_step()
            < (network.size + NODES_OF_ANY_STEP) as f64 * (for_block / lanes + for_lane)
    }

    /// One with room for what `trials` show.
    pub(super) fn tally_for(&self, trials: &Range<u64>) -> SimulationTally {
        let System { observers, traced, .. } = self.system;
        let of_traced = traced.ranges.iter().copied().map(Interval::of_integers);
        SimulationTally {
            measures: vec![TrialTally::default(); observers.len()],
            samples: vec![Samples::default(); traced.times.len() * traced.values.len()],
            ranges: observers.iter().map(|own| own.range()).chain(of_traced).collect(),
            paths: vec![
                Vec::new();
                trials.end.min(self.kept).saturating_sub(trials.start) as usize
            ],
            first_path: trials.start,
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
