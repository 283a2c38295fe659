//! What is kept of a range of trials: counts and sums, all exact.

use statemill_runtime::counting::Tally;

use crate::course::Ending;

/// The sums that give the mean and the variance of whole numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TrialTally {
    /// The steps of the trials that hit.
    pub hit_steps: Moments,
    /// The visits of all trials. Only meaningful when a state's visits are counted.
    pub visits: Moments,
    pub censored: u64,
    pub total_steps: u128,
    /// The lowest trial that hit or was cut off, and `u64::MAX` if all missed.
    pub first_not_missed: u64,
}

impl Default for TrialTally {
    fn default() -> Self {
        let none = Moments::default();
        Self {
            hit_steps: none,
            visits: none,
            censored: 0,
            total_steps: 0,
            first_not_missed: u64::MAX,
        }
    }
}

impl TrialTally {
    #[inline]
    pub fn add(&mut self, trial: u64, ending: Ending, steps: u64, visits: u64) {
        self.total_steps += u128::from(steps);
        self.visits.add(visits);
        match ending {
            Ending::Hit => self.hit_steps.add(steps),
            Ending::Censored => self.censored += 1,
            Ending::Miss => return,
        }
        self.first_not_missed = self.first_not_missed.min(trial);
    }
}

impl Tally for TrialTally {
    fn merge(&mut self, later: Self) {
        self.hit_steps.merge(later.hit_steps);
        self.visits.merge(later.visits);
        self.censored += later.censored;
        self.total_steps += later.total_steps;
        self.first_not_missed = self.first_not_missed.min(later.first_not_missed);
    }
}
