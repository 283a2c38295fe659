//! What is kept of a range of trials: counts and sums, all exact.

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::{Tally, add_counts};
use statemill_runtime::exact_sum::ExactSum;

use crate::simulation::course::Ending;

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

pub fn bin_of(steps: u64) -> usize {
    let dropped = (steps | 1).ilog2().saturating_sub(BIN_BITS - 1);
    ((u64::from(dropped) << (BIN_BITS - 1)) + (steps >> dropped)) as usize
}

pub fn first_step_of(bin: u64) -> u64 {
    let dropped = (bin >> (BIN_BITS - 1)).saturating_sub(1);
    (bin - (dropped << (BIN_BITS - 1))) << dropped
}

/// A trial that has ended.
pub struct Trial {
    pub number: u64,
    pub ending: Ending,
    pub steps: u64,
    pub visits: u64,
    pub reward: f64,
}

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
            self.step_bins.resize(self.step_bins.len().max(bin_of(steps) + 1), 0);
            self.step_bins[bin_of(steps)] += 1;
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
        self.censored += later.censored;
        self.total_steps += later.total_steps;
        self.first_not_missed = self.first_not_missed.or(later.first_not_missed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bins_follow_each_other_without_gaps() {
        for bin in (0..9000).chain([50_000]) {
            assert_eq!(
                [first_step_of(bin), first_step_of(bin + 1) - 1].map(bin_of),
                [bin as usize; 2]
            );
        }
        assert_eq!([4095, 4096, 4097].map(first_step_of), [4095, 4096, 4098]);
    }
}
