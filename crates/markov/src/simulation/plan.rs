//! When a simulation stops, and what its tally means.

use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::{Value, json};
use statemill_runtime::parts::Plan;
use statemill_runtime::{Error, Result};

use super::interval::Interval;
use super::result::{Aim, Estimates, Headline, SimulationResult, StepBin, Test, TimeBin};
use super::statistics::{Mean, Proportion, RewardMean, Sample};
use super::tally::{BIN_BITS, SimulationTally, TIME_BIN_SHIFT, TrialTally, first_in_bin};
use super::trace::TracePlan;

/// A job that stops by what it has seen looks after this many trials, and after every doubling.
const FIRST_LOOK: u64 = 1024;
/// How sure it must be that censored trials stand in its way before it gives up.
const SURE: f64 = 0.999;
/// Trials that all agree never show a precision, so the search for one is given up after so many.
const MOST_TRIALS_WITHOUT_SPREAD: u64 = 1 << 23;

/// What a test compares an estimate with.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bound {
    pub value: f64,
    pub is_lower: bool,
    pub is_strict: bool,
}

impl Bound {
    /// Whether it holds, if that is the same throughout an interval that can be relied on.
    fn decide(self, Headline { low, high, is_approximate, .. }: Headline) -> Option<bool> {
        let holds = |estimate: f64| {
            if estimate == self.value {
                !self.is_strict
            } else {
                (estimate > self.value) == self.is_lower
            }
        };
        let (low, high) = low.zip(high).filter(|_| !is_approximate)?;
        (holds(low) == holds(high)).then(|| holds(low))
    }
}

/// How a direct simulation reports on one property.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reporting {
    pub property: Option<String>,
    pub name: Option<String>,
    pub aim: Aim,
    pub bound: Option<Bound>,
    pub has_hitting_time: bool,
    pub is_continuous: bool,
    /// What the user says that a trial's reward lies in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stated_range: Option<Interval>,
}

/// One estimate as parts store it.
#[derive(Default, Serialize, Deserialize)]
pub struct EstimatePlan {
    /// Whether a trial that is cut off has passed the property's last step.
    pub cut_is_miss: bool,
    pub confidence: f64,
    pub precision: Option<(Aim, f64)>,
    pub visits: bool,
    pub rewards: bool,
    /// Whether an approximate interval of the rewards may reach below 0.
    #[serde(default)]
    pub losses: bool,
    pub distribution: bool,
    pub direct: Option<Reporting>,
}

/// A simulation as its parts store it.
#[derive(Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct SimulationPlan {
    pub(crate) seed: u64,
    pub(crate) seed_version: u32,
    pub(crate) trials: u64,
    pub(crate) max_steps: u64,
    /// Whether it may stop at any look.
    pub(crate) is_sequential: bool,
    pub(crate) estimates: Vec<EstimatePlan>,
    pub(crate) trace: Option<TracePlan>,
    /// A digest of the model and the questions.
    pub(crate) model: Option<String>,
}

impl Serialize for SimulationPlan {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, target)
    }
}

/// Earlier releases stored a walk through a table as its one estimate, with the plan's fields in it.
impl<'de> Deserialize<'de> for SimulationPlan {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        let mut plan = Value::deserialize(source)?;
        if let Some(digest) = plan.get("chain").cloned() {
            plan["estimates"] = json!([plan]);
            plan["is_sequential"] = json!(!plan["precision"].is_null());
            plan["model"] = digest;
        }
        Self::deserialize(plan).map_err(de::Error::custom)
    }
}

impl SimulationPlan {
    /// The confidence that each interval needs after `trials`, to have `confidence` in the end.
    fn confidence_at(&self, trials: u64, confidence: f64) -> f64 {
        if !self.is_sequential {
            return confidence;
        }
        // Look k may be wrong with a share 1 / (k (k + 1)) of the risk. The shares sum to 1, so the
        // interval holds at all looks at once, and stopping at any of them is honest.
        let look = f64::from(trials.div_ceil(FIRST_LOOK).next_power_of_two().ilog2() + 1);
        1.0 - (1.0 - confidence) / (look * (look + 1.0))
    }

    fn results(
        &self,
        tally: &SimulationTally,
    ) -> impl Iterator<Item = (&EstimatePlan, SimulationResult)> {
        self.estimates.iter().zip(&tally.measures).enumerate().map(|(number, (estimate, own))| {
            let result = self.result(estimate, own, tally.range(number));
            (estimate, SimulationResult { total_steps: tally.total_steps, ..result })
        })
    }

    /// `range` is what the model says of a trial's reward.
    fn result(
        &self,
        estimate: &EstimatePlan,
        tally: &TrialTally,
        range: Interval,
    ) -> SimulationResult {
        let trials = tally.ended;
        let hits = tally.hit_steps.count;
        let censored = if estimate.cut_is_miss { 0 } else { tally.censored };
        let confidence = self.confidence_at(trials, estimate.confidence);
        let direct = estimate.direct.as_ref();
        let has_hitting_time = direct.is_none_or(|direct| direct.has_hitting_time);
        let is_timed = has_hitting_time && direct.is_some_and(|direct| direct.is_continuous);
        let step_bins = (0..).zip(&tally.step_bins).map(|(bin, &hits)| StepBin {
            first: first_in_bin::<BIN_BITS>(bin),
            last: first_in_bin::<BIN_BITS>(bin + 1) - 1,
            hits,
        });
        let time_bins = tally.times.bins.iter().map(|(bin, hits)| {
            let [start, end] =
                [bin, bin + 1].map(|bin| f64::from_bits((bin as u64) << TIME_BIN_SHIFT));
            TimeBin { start, end, hits }
        });
        // Only trials that hit are held against a stated range, so it says nothing of the others.
        let stated = direct.and_then(|direct| direct.stated_range).filter(|_| censored == 0);
        let floor = if estimate.losses { Interval::ANY } else { Interval::NOT_NEGATIVE };
        let mean = |sums, range: Interval, floor| {
            RewardMean::new(
                Sample::of_sums(sums, hits),
                censored,
                range.meet(floor),
                floor,
                confidence,
            )
        };
        let mut result = SimulationResult {
            property: direct.and_then(|direct| direct.property.clone()),
            name: direct.and_then(|direct| direct.name.clone()),
            test: None,
            trials,
            hits,
            misses: trials - hits - censored,
            censored,
            hit_probability: Proportion::new(hits, censored, trials, confidence),
            steps: Mean::new(tally.hit_steps, censored, confidence).filter(|_| has_hitting_time),
            time: (is_timed && hits > 0)
                .then(|| mean(&tally.times.sums, Interval::ANY, Interval::NOT_NEGATIVE)),
            visits: Mean::new(tally.visits, censored, confidence).filter(|_| estimate.visits),
            reward: (estimate.rewards && hits > 0)
                .then(|| mean(&tally.rewards, range.meet(stated.unwrap_or(range)), floor)),
            distribution: (estimate.distribution && has_hitting_time && !is_timed)
                .then(|| step_bins.collect()),
            time_distribution: (estimate.distribution && is_timed).then(|| time_bins.collect()),
            precision_reached: None,
            total_steps: tally.total_steps,
            confidence: estimate.confidence,
            max_steps: self.max_steps,
            seed: self.seed,
            seed_version: self.seed_version,
            aim: direct.map(|direct| direct.aim),
            has_hitting_time,
        };
        result.precision_reached = estimate.precision.map(|(aim, width)| {
            let Headline { low, high, is_blind, .. } = result.estimate_of(aim);
            !is_blind && low.zip(high).is_some_and(|(low, high)| high - low <= width)
        });
        result.test = direct.and_then(|direct| direct.bound).map(|bound| Test {
            holds: bound.decide(result.headline()),
            // 1 - 0.95 is a little over 0.05.
            error: format!("{:.11e}", 1.0 - estimate.confidence).parse().expect("it is a number"),
        });
        result
    }
}

impl EstimatePlan {
    /// Whether the precision is reached or the test decided, or else more trials would not help.
    fn is_settled(&self, result: &SimulationResult) -> bool {
        let SimulationResult { trials, hits, censored, .. } = *result;
        let is_decided = result.test.is_some_and(|test| test.holds.is_some());
        if is_decided || result.precision_reached == Some(true) {
            return true;
        }
        let aim = self.precision.map(|(aim, _)| aim).or(result.aim).unwrap_or(Aim::Probability);
        if aim != Aim::Probability {
            return hits < trials
                || (trials >= MOST_TRIALS_WITHOUT_SPREAD && result.estimate_of(aim).is_blind);
        }
        let share = |count: u64| Proportion::new(count, 0, trials, SURE);
        let bound = self.direct.as_ref().and_then(|direct| direct.bound);
        self.precision.is_some_and(|(_, width)| share(censored).low > width)
            || bound.is_some_and(|bound| {
                share(hits).high < bound.value && bound.value < share(hits + censored).low
            })
    }
}

impl Plan for SimulationPlan {
    const KIND: &'static str = "markov simulate";
    type Tally = SimulationTally;
    type Answer = Estimates;

    fn indices(&self) -> Range<u64> {
        0..self.trials
    }

    fn next_stop(&self, reached: u64, tally: &SimulationTally) -> Option<u64> {
        let is_look = self.is_sequential && reached >= FIRST_LOOK && reached.is_power_of_two();
        let mut results = self.results(tally);
        if tally.faulty.is_some()
            || (is_look && results.all(|(own, result)| own.is_settled(&result)))
        {
            return Some(reached);
        }
        let next_look = reached.saturating_add(1).max(FIRST_LOOK).checked_next_power_of_two();
        self.is_sequential.then(|| next_look.unwrap_or(u64::MAX))
    }

    fn work(&self, tally: &SimulationTally) -> f64 {
        tally.total_steps as f64
    }

    fn conclude(self, tally: SimulationTally) -> Result<Estimates> {
        if let Some(trial) = tally.faulty {
            return Err(Error::input(format!("the model is at fault in trial {trial}")));
        }
        Ok(Estimates {
            estimates: self.results(&tally).map(|(_, result)| result).collect(),
            trace: self.trace.map(|plan| plan.result(tally, self.seed, self.seed_version)),
        })
    }
}
