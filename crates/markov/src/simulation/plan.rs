//! When a simulation stops, and what its tally means.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_runtime::Result;
use statemill_runtime::parts::{Plan, Share};
use statemill_runtime::random::SEED_VERSION;

use super::course::Course;
use super::tally::{TrialTally, first_step_of};
use super::{Mean, Proportion, RewardMean, SimulationResult, StepBin};

/// A job with a precision looks at its interval after this many trials, and after every doubling.
const FIRST_LOOK: u64 = 1024;

/// The interval that a precision is for.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Aim {
    Probability,
    Steps,
    Reward,
}

/// A simulation as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct SimulationPlan {
    seed: u64,
    seed_version: u32,
    trials: u64,
    max_steps: u64,
    /// Whether a trial that is cut off has passed the property's last step.
    cut_is_miss: bool,
    confidence: f64,
    precision: Option<(Aim, f64)>,
    visits: bool,
    rewards: bool,
    /// Whether some rewards are negative.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    losses: bool,
    distribution: bool,
    /// A digest of the chain and the route.
    chain: Option<String>,
}

/// What a job says about its trials.
pub struct Settings {
    pub trials: u64,
    pub seed: u64,
    pub confidence: f64,
    pub precision: Option<f64>,
    pub asks_for_mean: bool,
}

impl SimulationPlan {
    pub(crate) fn new(job: Settings, course: &Course, share: &Share) -> Self {
        let route = &course.route;
        let aim = match (job.asks_for_mean, &route.rewards) {
            (false, _) => Aim::Probability,
            (true, None) => Aim::Steps,
            (true, Some(_)) => Aim::Reward,
        };
        Self {
            seed: job.seed,
            seed_version: SEED_VERSION,
            trials: job.trials,
            max_steps: course.max_steps,
            cut_is_miss: route.last_step() == Some(course.max_steps),
            confidence: job.confidence,
            precision: job.precision.map(|width| (aim, width)),
            visits: route.counted.is_some(),
            rewards: route.rewards.is_some(),
            losses: route.rewards.iter().flatten().any(|&reward| reward < 0.0),
            distribution: course.bins_steps,
            chain: (share.shard.is_some() || share.checkpoint.is_some())
                .then(|| course.fingerprint()),
        }
    }

    fn result(&self, tally: &TrialTally) -> SimulationResult {
        let trials = tally.ended;
        let hits = tally.hit_steps.count;
        let censored = if self.cut_is_miss { 0 } else { tally.censored };
        // Look k may be wrong with a share 1 / (k (k + 1)) of the risk. The shares sum to 1, so the
        // interval holds at all looks at once, and stopping at any of them is honest.
        let look = f64::from(trials.div_ceil(FIRST_LOOK).next_power_of_two().ilog2() + 1);
        let confidence = if self.precision.is_some() {
            1.0 - (1.0 - self.confidence) / (look * (look + 1.0))
        } else {
            self.confidence
        };
        let bins = (0..).zip(&tally.step_bins).map(|(bin, &hits)| StepBin {
            first: first_step_of(bin),
            last: first_step_of(bin + 1) - 1,
            hits,
        });
        let mut result = SimulationResult {
            trials,
            hits,
            misses: trials - hits - censored,
            censored,
            hit_probability: Proportion::new(hits, censored, trials, confidence),
            steps: Mean::new(tally.hit_steps, confidence),
            visits: Mean::new(tally.visits, confidence).filter(|_| self.visits),
            reward: (self.rewards && hits > 0)
                .then(|| RewardMean::new(&tally.rewards, hits, confidence, self.losses)),
            distribution: self.distribution.then(|| bins.collect()),
            precision_reached: None,
            total_steps: tally.total_steps,
            confidence: self.confidence,
            max_steps: self.max_steps,
            seed: self.seed,
            seed_version: self.seed_version,
        };
        result.precision_reached = self.precision.map(|(aim, width)| {
            let ends = match aim {
                Aim::Probability => Some((result.hit_probability.low, result.hit_probability.high)),
                _ if hits < trials => None,
                Aim::Steps => result.steps.and_then(|mean| mean.low.zip(mean.high)),
                Aim::Reward => result.reward.and_then(|mean| mean.low.zip(mean.high)),
            };
            ends.is_some_and(|(low, high)| high - low <= width)
        });
        result
    }

    /// Whether no number of trials would bring the precision.
    fn is_hopeless(result: &SimulationResult, aim: Aim, width: f64) -> bool {
        match aim {
            Aim::Probability => {
                Proportion::new(result.censored, 0, result.trials, 0.999).low > width
            }
            Aim::Steps | Aim::Reward => result.hits < result.trials,
        }
    }
}

impl Plan for SimulationPlan {
    const KIND: &'static str = "markov simulate";
    type Tally = TrialTally;
    type Answer = SimulationResult;

    fn indices(&self) -> Range<u64> {
        0..self.trials
    }

    fn next_stop(&self, reached: u64, tally: &TrialTally) -> Option<u64> {
        let (aim, width) = self.precision?;
        let result =
            (reached >= FIRST_LOOK && reached.is_power_of_two()).then(|| self.result(tally));
        if result.is_some_and(|result| {
            result.precision_reached == Some(true) || Self::is_hopeless(&result, aim, width)
        }) {
            return Some(reached);
        }
        Some(
            reached
                .saturating_add(1)
                .max(FIRST_LOOK)
                .checked_next_power_of_two()
                .unwrap_or(u64::MAX),
        )
    }

    fn work(&self, tally: &TrialTally) -> f64 {
        tally.total_steps as f64
    }

    fn conclude(self, tally: TrialTally) -> Result<SimulationResult> {
        Ok(self.result(&tally))
    }
}
