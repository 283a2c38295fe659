//! When a simulation stops, and what its tally means.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_runtime::Result;
use statemill_runtime::parts::{Plan, Share};
use statemill_runtime::random::SEED_VERSION;

use super::course::Course;
use super::tally::{BIN_BITS, TIME_BIN_SHIFT, TrialTally, first_in_bin};
use super::{Headline, Mean, Proportion, RewardMean, SimulationResult, StepBin, Test, TimeBin};

/// A job that stops by what it has seen looks after this many trials, and after every doubling.
const FIRST_LOOK: u64 = 1024;
/// How sure it must be that censored trials stand in its way before it gives up.
const SURE: f64 = 0.999;

/// The estimate that a question asks for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Aim {
    Probability,
    Steps,
    Time,
    Reward,
}

/// What a test compares an estimate with.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bound {
    pub value: f64,
    pub is_lower: bool,
    pub is_strict: bool,
}

impl Bound {
    /// Whether it holds, if that is the same throughout the interval.
    fn decide(self, Headline { low, high, .. }: Headline) -> Option<bool> {
        let holds = |estimate: f64| match estimate == self.value {
            true => !self.is_strict,
            false => (estimate > self.value) == self.is_lower,
        };
        low.zip(high).filter(|&(low, high)| holds(low) == holds(high)).map(|(low, _)| holds(low))
    }
}

/// What a direct simulation knows of one property.
#[derive(Clone, Serialize, Deserialize)]
pub struct Particulars {
    pub property: Option<String>,
    pub name: Option<String>,
    pub aim: Aim,
    pub bound: Option<Bound>,
    pub has_hitting_time: bool,
    pub is_continuous: bool,
}

/// A simulation as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct SimulationPlan {
    pub(super) seed: u64,
    pub(super) seed_version: u32,
    pub(super) trials: u64,
    pub(super) max_steps: u64,
    /// Whether a trial that is cut off has passed the property's last step.
    pub(super) cut_is_miss: bool,
    pub(super) confidence: f64,
    pub(super) precision: Option<(Aim, f64)>,
    /// Whether it may stop at any look, even without a precision.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_sequential: bool,
    pub(super) visits: bool,
    pub(super) rewards: bool,
    /// Whether some rewards may be negative.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) losses: bool,
    pub(super) distribution: bool,
    /// A digest of the chain and the route.
    pub(super) chain: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) direct: Option<Particulars>,
}

/// What a job says about its trials.
#[derive(Clone, Copy)]
pub struct Settings {
    pub trials: u64,
    pub seed: u64,
    pub confidence: f64,
    pub precision: Option<f64>,
    pub distribution: bool,
}

/// Where to look next, or `reached` if this is a look and the answer `is_settled`.
pub fn next_look(reached: u64, is_settled: impl FnOnce() -> bool) -> u64 {
    if reached >= FIRST_LOOK && reached.is_power_of_two() && is_settled() {
        return reached;
    }
    reached.saturating_add(1).max(FIRST_LOOK).checked_next_power_of_two().unwrap_or(u64::MAX)
}

impl SimulationPlan {
    fn plain(job: Settings, max_steps: u64, aim: Aim) -> Self {
        Self {
            seed: job.seed,
            seed_version: SEED_VERSION,
            trials: job.trials,
            max_steps,
            cut_is_miss: false,
            confidence: job.confidence,
            precision: job.precision.map(|width| (aim, width)),
            is_sequential: false,
            visits: false,
            rewards: false,
            losses: false,
            distribution: job.distribution,
            chain: None,
            direct: None,
        }
    }

    pub(crate) fn new(job: Settings, asks_for_mean: bool, course: &Course, share: &Share) -> Self {
        let route = &course.route;
        let aim = match (asks_for_mean, &route.rewards) {
            (false, _) => Aim::Probability,
            (true, None) => Aim::Steps,
            (true, Some(_)) => Aim::Reward,
        };
        Self {
            cut_is_miss: route.last_step() == Some(course.max_steps),
            visits: route.counted.is_some(),
            rewards: route.rewards.is_some(),
            losses: route.rewards.iter().flatten().any(|&reward| reward < 0.0),
            chain: (share.shard.is_some() || share.checkpoint.is_some())
                .then(|| course.fingerprint()),
            ..Self::plain(job, course.max_steps, aim)
        }
    }

    pub(super) fn direct(job: Settings, max_steps: u64, particulars: Particulars) -> Self {
        let plain = Self::plain(job, max_steps, particulars.aim);
        Self { losses: true, direct: Some(particulars), ..plain }
    }

    /// The confidence that each interval needs after `trials`.
    fn confidence_at(&self, trials: u64) -> f64 {
        if self.precision.is_none() && !self.is_sequential {
            return self.confidence;
        }
        // Look k may be wrong with a share 1 / (k (k + 1)) of the risk. The shares sum to 1, so the
        // interval holds at all looks at once, and stopping at any of them is honest.
        let look = f64::from(trials.div_ceil(FIRST_LOOK).next_power_of_two().ilog2() + 1);
        1.0 - (1.0 - self.confidence) / (look * (look + 1.0))
    }

    pub(super) fn result(&self, tally: &TrialTally) -> SimulationResult {
        let trials = tally.ended;
        let hits = tally.hit_steps.count;
        let censored = if self.cut_is_miss { 0 } else { tally.censored };
        let confidence = self.confidence_at(trials);
        let direct = self.direct.as_ref();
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
        let mut result = SimulationResult {
            property: direct.and_then(|direct| direct.property.clone()),
            name: direct.and_then(|direct| direct.name.clone()),
            test: None,
            trials,
            hits,
            misses: trials - hits - censored,
            censored,
            hit_probability: Proportion::new(hits, censored, trials, confidence),
            steps: Mean::new(tally.hit_steps, confidence).filter(|_| has_hitting_time),
            time: (is_timed && hits > 0)
                .then(|| RewardMean::new(&tally.times.sums, hits, confidence, false)),
            visits: Mean::new(tally.visits, confidence).filter(|_| self.visits),
            reward: (self.rewards && hits > 0)
                .then(|| RewardMean::new(&tally.rewards, hits, confidence, self.losses)),
            distribution: (self.distribution && has_hitting_time && !is_timed)
                .then(|| step_bins.collect()),
            time_distribution: (self.distribution && is_timed).then(|| time_bins.collect()),
            precision_reached: None,
            total_steps: tally.total_steps,
            confidence: self.confidence,
            max_steps: self.max_steps,
            seed: self.seed,
            seed_version: self.seed_version,
            aim: direct.map(|direct| direct.aim),
            has_hitting_time,
        };
        result.precision_reached = self.precision.map(|(aim, width)| {
            let Headline { low, high, .. } = result.estimate_of(aim);
            low.zip(high).is_some_and(|(low, high)| high - low <= width)
        });
        result.test = direct.and_then(|direct| direct.bound).map(|bound| Test {
            holds: bound.decide(result.headline()),
            // 1 - 0.95 is a little over 0.05.
            error: format!("{:.11e}", 1.0 - self.confidence).parse().expect("it is a number"),
        });
        result
    }

    /// Whether the precision is reached or the test decided, or else no number of trials would do.
    pub(super) fn is_settled(&self, tally: &TrialTally) -> bool {
        let result = self.result(tally);
        let SimulationResult { trials, hits, censored, .. } = result;
        let is_decided = result.test.is_some_and(|test| test.holds.is_some());
        if is_decided || result.precision_reached == Some(true) {
            return true;
        }
        if self.precision.map(|(aim, _)| aim).or(result.aim) != Some(Aim::Probability) {
            return hits < trials;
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
    type Tally = TrialTally;
    type Answer = SimulationResult;

    fn indices(&self) -> Range<u64> {
        0..self.trials
    }

    fn next_stop(&self, reached: u64, tally: &TrialTally) -> Option<u64> {
        self.precision.map(|_| next_look(reached, || self.is_settled(tally)))
    }

    fn work(&self, tally: &TrialTally) -> f64 {
        tally.total_steps as f64
    }

    fn conclude(self, tally: TrialTally) -> Result<SimulationResult> {
        Ok(self.result(&tally))
    }
}
