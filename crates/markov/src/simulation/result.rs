//! What a simulation finds.

use serde::Serialize;

use super::{Aim, Mean, Proportion, RewardMean};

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

/// The trials that hit at a time from `start` to just before `end`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct TimeBin {
    /// The earliest time.
    pub start: f64,
    /// Where the next bin starts. A bin is a 128th of a doubling.
    pub end: f64,
    /// The number of those trials.
    pub hits: u64,
}

/// What the trials say of a property with a bound, such as `P>=0.9 [ ... ]`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Test {
    /// Whether it holds, unless the bound still lies within the interval.
    pub holds: Option<bool>,
    /// The probability of a wrong answer is at most this, however near the bound is.
    pub error: f64,
}

/// The estimate that a question asks for.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Headline {
    pub name: &'static str,
    /// A mean has none unless all trials hit.
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

/// What [`crate::Simulation`] found, or [`crate::DirectSimulation`] for one property.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SimulationResult {
    /// In a direct simulation, the property as it was written.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub property: Option<String>,
    /// Its name, if it was given one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Whether it holds, if it has a bound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub test: Option<Test>,
    /// The number of trials.
    pub trials: u64,
    /// The trials that reached a target, or in which the path holds.
    pub hits: u64,
    /// The trials that could no longer reach a target, or not by the property's last step.
    pub misses: u64,
    /// The trials that were cut off at `max_steps`.
    pub censored: u64,
    /// The probability of reaching a target. Its interval allows for either fate of a censored trial.
    pub hit_probability: Proportion,
    /// The steps of the trials that hit, if any did.
    pub steps: Option<Mean>,
    /// In continuous time, when they hit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time: Option<RewardMean>,
    /// The visits to the counted state, over all trials.
    pub visits: Option<Mean>,
    /// The rewards of the trials that hit.
    pub reward: Option<RewardMean>,
    /// The hits by their steps, if that was asked for.
    pub distribution: Option<Vec<StepBin>>,
    /// In continuous time, the bins that have any hits by their times, in place of that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_distribution: Option<Vec<TimeBin>>,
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
    #[serde(skip)]
    pub(crate) aim: Option<Aim>,
    #[serde(skip)]
    pub(crate) has_hitting_time: bool,
}

impl SimulationResult {
    /// The estimate that the property of a direct simulation asks for.
    #[doc(hidden)]
    pub fn headline(&self) -> Headline {
        self.estimate_of(self.aim.unwrap_or(Aim::Probability))
    }

    /// Whether a hit is an event, as it is not for `G` or `C<=t`.
    #[doc(hidden)]
    pub fn has_hitting_time(&self) -> bool {
        self.has_hitting_time
    }

    pub(crate) fn estimate_of(&self, aim: Aim) -> Headline {
        let of_reals = |mean: RewardMean| (mean.mean, mean.low, mean.high);
        let Proportion { estimate, low, high } = self.hit_probability;
        let (name, found) = match aim {
            Aim::Probability => {
                let name = if self.has_hitting_time { "hit probability" } else { "probability" };
                return Headline { name, value: Some(estimate), low: Some(low), high: Some(high) };
            }
            Aim::Steps => ("mean steps", self.steps.map(|mean| (mean.mean, mean.low, mean.high))),
            Aim::Time => ("mean time", self.time.map(of_reals)),
            Aim::Reward => ("mean reward", self.reward.map(of_reals)),
        };
        match found.filter(|_| self.hits == self.trials) {
            Some((value, low, high)) => Headline { name, value: Some(value), low, high },
            None => Headline { name, value: None, low: None, high: None },
        }
    }
}
