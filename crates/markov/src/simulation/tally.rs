//! What is kept of a range of trials: counts and sums, all exact.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};
use serde_json::value::RawValue;
use statemill_runtime::counting::{Tally, add_counts};
use statemill_runtime::exact_sum::ExactSum;

use super::interval::Interval;

/// How a trial ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Hit,
    Miss,
    Censored,
}

/// The sums that give the mean and the variance of whole numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moments {
    pub count: u64,
    pub sum: u128,
    pub squares: u128,
    pub min: u64,
    pub max: u64,
}

impl Default for Moments {
    fn default() -> Self {
        Self { count: 0, sum: 0, squares: 0, min: u64::MAX, max: 0 }
    }
}

impl Moments {
    #[inline]
    pub fn add(&mut self, value: u64) {
        let wide = u128::from(value);
        self.merge(Self { count: 1, sum: wide, squares: wide * wide, min: value, max: value });
    }
}

impl Tally for Moments {
    #[inline]
    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.sum += later.sum;
        self.squares += later.squares;
        self.min = self.min.min(later.min);
        self.max = self.max.max(later.max);
    }
}

/// A bin of steps holds the numbers that share this many leading bits.
pub const BIN_BITS: u32 = 12;
/// A bin of times holds the doubles that only differ in this many bits, 128 bins to a doubling.
pub const TIME_BIN_SHIFT: u32 = 45;

/// A bin of traced values holds those of one sign that share this many leading bits.
pub const VALUE_BITS: u32 = 10;

/// Each bin holds the numbers that share their leading `BITS`.
#[inline]
pub fn bin_of<const BITS: u32>(number: u64) -> usize {
    let dropped = (number | 1).ilog2().saturating_sub(BITS - 1);
    ((u64::from(dropped) << (BITS - 1)) + (number >> dropped)) as usize
}

pub fn first_in_bin<const BITS: u32>(bin: u64) -> u64 {
    let dropped = (bin >> (BITS - 1)).saturating_sub(1);
    (bin - (dropped << (BITS - 1))) << dropped
}

/// The counts of some bins in a row, from the lowest that has any to the highest.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    first: i64,
    counts: Vec<u64>,
}

impl Counts {
    /// The `counts` of the bins from `first` on.
    pub fn trimmed(first: i64, counts: &[u64]) -> Self {
        let end = counts.iter().rposition(|&count| count > 0).map_or(0, |last| last + 1);
        let start = counts.iter().position(|&count| count > 0).unwrap_or(0);
        Self { first: first + start as i64, counts: counts[start..end].into() }
    }

    #[inline]
    pub fn add(&mut self, bin: i64) {
        match self.counts.get_mut((bin - self.first) as usize) {
            Some(count) => *count += 1,
            None => self.merge(Self { first: bin, counts: vec![1] }),
        }
    }

    /// The bins that have any, with their counts.
    pub fn iter(&self) -> impl Iterator<Item = (i64, u64)> {
        (self.first..).zip(self.counts.iter().copied()).filter(|&(_, count)| count > 0)
    }
}

impl Tally for Counts {
    fn merge(&mut self, mut later: Self) {
        if self.counts.is_empty() || (later.first < self.first && !later.counts.is_empty()) {
            std::mem::swap(self, &mut later);
        }
        if later.counts.is_empty() {
            return;
        }
        let start = (later.first - self.first) as usize;
        self.counts.resize(self.counts.len().max(start + later.counts.len()), 0);
        self.counts[start..].iter_mut().zip(later.counts).for_each(|(count, more)| *count += more);
    }
}

/// When some trials in continuous time hit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Times {
    /// Their sum, and that of their squares.
    pub sums: [ExactSum; 2],
    pub bins: Counts,
}

impl Times {
    #[inline]
    pub fn add(&mut self, time: f64, fills_bins: bool) {
        self.sums[0].add(time);
        self.sums[1].add(time * time);
        if fills_bins {
            self.bins.add((time.abs().to_bits() >> TIME_BIN_SHIFT) as i64);
        }
    }
}

impl Tally for Times {
    fn merge(&mut self, later: Self) {
        self.sums.iter_mut().zip(later.sums).for_each(|(sum, more)| sum.merge(more));
        self.bins.merge(later.bins);
    }
}

/// A trial that has ended.
pub struct Trial {
    pub number: u64,
    pub ending: Ending,
    pub steps: u64,
    pub visits: u64,
    pub reward: f64,
}

/// What the trials show of one estimate.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct TrialTally {
    pub ended: u64,
    /// The steps of the trials that hit.
    pub hit_steps: Moments,
    /// The visits of all trials. Only meaningful when a state's visits are counted.
    pub visits: Moments,
    /// The sum of the hits' rewards, and of their squares.
    pub rewards: [ExactSum; 2],
    /// The hits in each bin of steps, up to the last that has any.
    pub step_bins: Vec<u64>,
    #[serde(default)]
    pub times: Times,
    pub censored: u64,
    pub total_steps: u128,
    /// The lowest trial that hit or was cut off.
    pub first_not_missed: Option<u64>,
}

impl TrialTally {
    #[inline]
    pub fn add(
        &mut self,
        Trial { number, ending, steps, visits, reward }: Trial,
        bins_steps: bool,
    ) {
        self.ended += 1;
        self.total_steps += u128::from(steps);
        self.visits.add(visits);
        if ending == Ending::Miss {
            return;
        }
        self.first_not_missed =
            Some(self.first_not_missed.map_or(number, |first| first.min(number)));
        if ending == Ending::Censored {
            self.censored += 1;
            return;
        }
        self.hit_steps.add(steps);
        if reward != 0.0 {
            self.rewards[0].add(reward);
            self.rewards[1].add(reward * reward);
        }
        if bins_steps {
            let bin = bin_of::<BIN_BITS>(steps);
            self.step_bins.resize(self.step_bins.len().max(bin + 1), 0);
            self.step_bins[bin] += 1;
        }
    }
}

impl Tally for TrialTally {
    fn merge(&mut self, later: Self) {
        self.ended += later.ended;
        self.hit_steps.merge(later.hit_steps);
        self.visits.merge(later.visits);
        self.rewards.iter_mut().zip(later.rewards).for_each(|(sum, more)| sum.merge(more));
        add_counts(&mut self.step_bins, &later.step_bins);
        self.times.merge(later.times);
        self.censored += later.censored;
        self.total_steps += later.total_steps;
        self.first_not_missed = self.first_not_missed.or(later.first_not_missed);
    }
}

pub fn bin_of_value(value: i64) -> i64 {
    value.signum() * bin_of::<VALUE_BITS>(value.unsigned_abs()) as i64
}

/// The value of `bin` that is nearest to 0.
pub fn value_of_bin(bin: i64) -> i64 {
    bin.signum() * first_in_bin::<VALUE_BITS>(bin.unsigned_abs()) as i64
}

/// The values that one variable has at one time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Samples {
    pub counts: Counts,
    pub sum: i128,
    pub squares: i128,
}

impl Samples {
    #[inline]
    pub fn add(&mut self, value: i32) {
        let value = i64::from(value);
        self.counts.add(bin_of_value(value));
        self.sum += i128::from(value);
        self.squares += i128::from(value * value);
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().map(|(_, count)| count).sum()
    }

    /// The value that has `rank` from 1 among them, or the middle of its bin.
    pub fn ranked(&self, rank: u64) -> Option<i64> {
        let mut seen = 0;
        let (bin, _) = self.counts.iter().find(|(_, hits)| {
            seen += hits;
            seen >= rank
        })?;
        let width = value_of_bin(bin.abs() + 1) - value_of_bin(bin.abs());
        Some(value_of_bin(bin) + bin.signum() * (width / 2))
    }
}

impl Tally for Samples {
    fn merge(&mut self, later: Self) {
        self.counts.merge(later.counts);
        self.sum += later.sum;
        self.squares += later.squares;
    }
}

/// All that either walker keeps.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub struct SimulationTally {
    pub ended: u64,
    pub total_steps: u128,
    /// One for each estimate.
    pub measures: Vec<TrialTally>,
    /// For each point in time, those of each traced value.
    pub samples: Vec<Samples>,
    /// The lowest trial in which the model is at fault. Then the rest means nothing.
    pub faulty: Option<u64>,
    /// What the model allows of each estimate's reward, and then of each traced value. They are
    /// here and not in the plan, so that a part without them still belongs to its job.
    #[serde(default)]
    pub ranges: Vec<Interval>,
    /// For each trial whose path is kept, its traced values at one time after another.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<Vec<i32>>,
    /// While they are being filled, the trial of the first.
    #[serde(skip)]
    pub first_path: u64,
}

impl SimulationTally {
    pub fn of_fault(trial: u64) -> Self {
        Self { faulty: Some(trial), ..Self::default() }
    }

    pub fn range(&self, number: usize) -> Interval {
        self.ranges.get(number).copied().unwrap_or(Interval::ANY)
    }

    /// Adds the traced `values` of `trial` at one point in time.
    #[inline]
    pub fn sample(&mut self, trial: u64, point: usize, values: impl ExactSizeIterator<Item = i32>) {
        let mut path =
            usize::try_from(trial - self.first_path).ok().and_then(|own| self.paths.get_mut(own));
        for (samples, value) in self.samples[point * values.len()..].iter_mut().zip(values) {
            samples.add(value);
            path.iter_mut().for_each(|path| path.push(value));
        }
    }
}

impl From<TrialTally> for SimulationTally {
    fn from(only: TrialTally) -> Self {
        Self {
            ended: only.ended,
            total_steps: only.total_steps,
            measures: vec![only],
            ..Self::default()
        }
    }
}

impl Tally for SimulationTally {
    fn merge(&mut self, later: Self) {
        self.ended += later.ended;
        self.total_steps += later.total_steps;
        merge_each(&mut self.measures, later.measures);
        merge_each(&mut self.samples, later.samples);
        self.paths.merge(later.paths);
        self.faulty = self.faulty.or(later.faulty);
        if self.ranges.is_empty() {
            self.ranges = later.ranges;
        }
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

impl Serialize for SimulationTally {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, target)
    }
}

/// Earlier releases stored a walk through a table as the tally of its one estimate.
impl<'de> Deserialize<'de> for SimulationTally {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        // Serde's own way to try two forms cannot hold the sums of 128 bits.
        let text = Box::<RawValue>::deserialize(source)?;
        let earlier = |_| TrialTally::deserialize(&*text).map(Self::from);
        Self::deserialize(&*text).or_else(earlier).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_follow_each_other_without_gaps() {
        let first_step_of = first_in_bin::<BIN_BITS>;
        for bin in (0..9000).chain([50_000]) {
            assert_eq!(
                [first_step_of(bin), first_step_of(bin + 1) - 1].map(bin_of::<BIN_BITS>),
                [bin as usize; 2]
            );
        }
        assert_eq!([4095, 4096, 4097].map(first_step_of), [4095, 4096, 4098]);
    }
}
