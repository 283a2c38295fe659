//! When a direct simulation stops, and what its tally means.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_runtime::parts::Plan;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Error, Result};

use super::system::{Request, System};
use super::tally::DirectTally;
use super::trace::{Trace, TracePlan};
use crate::simulation::plan::next_look;
use crate::simulation::{Settings, SimulationPlan, SimulationResult};

/// What [`crate::DirectSimulation`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct DirectResult {
    /// One for each property, or one for the targets.
    pub estimates: Vec<SimulationResult>,
    /// The variables over time, if any were traced.
    pub trace: Option<Trace>,
}

/// A direct simulation as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct DirectPlan {
    seed: u64,
    seed_version: u32,
    trials: u64,
    max_steps: u64,
    is_sequential: bool,
    estimates: Vec<SimulationPlan>,
    trace: Option<TracePlan>,
    /// A digest of the model and the questions.
    model: Option<String>,
}

impl DirectPlan {
    pub(crate) fn new(job: Settings, system: &System, request: Request, is_stored: bool) -> Self {
        let traced = &system.traced;
        let trace = (!traced.names.is_empty()).then(|| TracePlan {
            names: traced.names.clone(),
            times: traced.times.clone(),
            shares: request.tracing.quantiles.clone(),
            is_continuous: system.chain.is_continuous(),
            confidence: job.confidence,
        });
        let are_tests = system.measures.iter().all(|measure| measure.particulars.bound.is_some());
        let is_sequential = job.precision.is_some() || (are_tests && trace.is_none());
        let estimates = system.measures.iter().map(|measure| SimulationPlan {
            visits: system.counted.is_some(),
            rewards: measure.earnings.is_some(),
            is_sequential,
            ..SimulationPlan::direct(job, system.max_steps, measure.particulars.clone())
        });
        Self {
            seed: job.seed,
            seed_version: SEED_VERSION,
            trials: job.trials,
            max_steps: system.max_steps,
            is_sequential,
            estimates: estimates.collect(),
            trace,
            model: is_stored.then(|| system.fingerprint(request)),
        }
    }
}

impl Plan for DirectPlan {
    const KIND: &'static str = "markov simulate --direct";
    type Tally = DirectTally;
    type Answer = DirectResult;

    fn indices(&self) -> Range<u64> {
        0..self.trials
    }

    fn next_stop(&self, reached: u64, tally: &DirectTally) -> Option<u64> {
        if tally.faulty.is_some() {
            return Some(reached);
        }
        let mut estimates = self.estimates.iter().zip(&tally.measures);
        let is_settled = || estimates.all(|(plan, tally)| plan.is_settled(tally));
        self.is_sequential.then(|| next_look(reached, is_settled))
    }

    fn work(&self, tally: &DirectTally) -> f64 {
        tally.total_steps as f64
    }

    fn conclude(self, tally: DirectTally) -> Result<DirectResult> {
        if let Some(trial) = tally.faulty {
            return Err(Error::input(format!("the model is at fault in trial {trial}")));
        }
        let estimates = self.estimates.iter().zip(&tally.measures).map(|(plan, own)| {
            SimulationResult { total_steps: tally.total_steps, ..plan.result(own) }
        });
        Ok(DirectResult {
            estimates: estimates.collect(),
            trace: self.trace.map(|plan| plan.result(&tally.samples, self.seed, self.seed_version)),
        })
    }
}
