//! What a simulation finds.

use serde::Serialize;

use super::{Mean, Proportion, RewardMean};

/// The trials that hit after a number of steps from `first` to `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepBin {
    /// The fewest steps.
    pub first: u64,
    /// The most steps. Below 4096 a bin holds one number, and above it a 2048th of a doubling.
    pub last: u64,
    /// The number of those trials.
    pub hits: u64,
}

/// What [`crate::Simulation`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SimulationResult {
    /// The number of trials.
    pub trials: u64,
    /// The trials that reached a target.
    pub hits: u64,
    /// The trials that could no longer reach a target, or not by the property's last step.
    pub misses: u64,
    /// The trials that were cut off at `max_steps`.
    pub censored: u64,
    /// The probability of reaching a target. Its interval allows for either fate of a censored trial.
    pub hit_probability: Proportion,
    /// The steps of the trials that hit, if any did.
    pub steps: Option<Mean>,
    /// The visits to the counted state, over all trials.
    pub visits: Option<Mean>,
    /// The rewards of the trials that hit.
    pub reward: Option<RewardMean>,
    /// The hits by their steps, if that was asked for.
    pub distribution: Option<Vec<StepBin>>,
    /// Whether the interval became as narrow as the job's precision, if it had one.
    pub precision_reached: Option<bool>,
    /// The steps of all trials together.
    pub total_steps: u128,
    /// The confidence of the intervals.
    pub confidence: f64,
    /// The limit on a trial's steps.
    pub max_steps: u64,
    /// The job's seed.
    pub seed: u64,
    /// The version of the mapping from seeds to steps.
    pub seed_version: u32,
}
