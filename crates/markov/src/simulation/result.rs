//! What a simulation finds.

use std::ops::Deref;

use serde::{Deserialize, Serialize};

use super::statistics::{Mean, Proportion, RewardMean};
use super::trace::Trace;

/// A spread below this share of the mean may be nothing but rounding.
const NO_SPREAD: f64 = 1e-7;

/// What [`crate::Simulation`] found.
///
/// Most jobs ask one thing, so the fields of the first estimate can be read from it directly. That
/// panics if the job only had a trace.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Estimates {
    /// One for each property, or one for the targets.
    pub estimates: Vec<SimulationResult>,
    /// The variables over time, if any were traced.
    pub trace: Option<Trace>,
}

impl Deref for Estimates {
    type Target = SimulationResult;

    fn deref(&self) -> &SimulationResult {
        self.estimates.first().expect("a trace alone has no estimate")
    }
}

/// The estimate that a question asks for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aim {
    Probability,
    Steps,
    Time,
    Reward,
}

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
    /// Whether the interval is Student's.
    pub is_approximate: bool,
    /// Whether it is, and all the trials agree, so that it shows nothing of what they have missed.
    pub is_blind: bool,
}

/// What the trials show of the targets, or of one property.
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
        let of_reals = |own: RewardMean| {
            (own.mean, [own.low, own.high], own.standard_deviation, own.approximate)
        };
        let Proportion { estimate, low, high } = self.hit_probability;
        let (name, found) = match aim {
            Aim::Probability => {
                let name = if self.has_hitting_time { "hit probability" } else { "probability" };
                (name, Some((estimate, [Some(low), Some(high)], None, false)))
            }
            Aim::Steps => (
                "mean steps",
                self.steps.map(|own| (own.mean, [own.low, own.high], own.standard_deviation, true)),
            ),
            Aim::Time => ("mean time", self.time.map(of_reals)),
            Aim::Reward => ("mean reward", self.reward.map(of_reals)),
        };
        let is_mean = aim != Aim::Probability;
        let (value, [low, high], spread, is_approximate) = found
            .filter(|_| !is_mean || self.misses == 0)
            .unwrap_or((f64::NAN, [None; 2], None, true));
        Headline {
            name,
            value: (!is_mean || self.hits == self.trials).then_some(value),
            low,
            high,
            is_approximate,
            is_blind: is_approximate
                && spread.is_none_or(|spread| spread <= NO_SPREAD * value.abs()),
        }
    }
}
