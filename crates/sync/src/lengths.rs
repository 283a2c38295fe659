//! How many automata have each reset length.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::{Tally, add_counts};

/// The greatest length that a kernel finds. No shortest reset word of 16 states is longer than
/// (n³ - n) / 6 (Pin and Frankl). Černý's (n - 1)² is unproven.
pub const MAX_LENGTH: usize = (16usize.pow(3) - 16) / 6;
/// A kernel has a count for each length from 0, and a last one for the automata without a word.
pub const COUNTS: usize = MAX_LENGTH + 2;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LengthCounts {
    pub non_synchronizing: u128,
    /// It may lack the zeros at its end.
    by_length: Vec<u128>,
}

impl LengthCounts {
    #[inline]
    pub fn add(&mut self, length: Option<usize>, count: u128) {
        match length {
            None => self.non_synchronizing += count,
            Some(length) => {
                self.by_length.resize(self.by_length.len().max(length + 1), 0);
                self.by_length[length] += count;
            }
        }
    }

    /// Adds a kernel's `counts`, each times `unit`.
    pub fn add_from_kernel(&mut self, counts: &[u64], unit: u64) {
        for (length, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            self.add(
                (length <= MAX_LENGTH).then_some(length),
                u128::from(count) * u128::from(unit),
            );
        }
    }

    /// The count of each length that occurs.
    pub fn histogram(&self) -> BTreeMap<usize, u128> {
        self.by_length.iter().copied().enumerate().filter(|&(_, count)| count > 0).collect()
    }

    pub fn total(&self) -> u128 {
        self.non_synchronizing + self.by_length.iter().sum::<u128>()
    }

    pub fn mean(&self) -> Option<f64> {
        let letters: u128 = (0..).zip(&self.by_length).map(|(length, count)| length * count).sum();
        let synchronizing = self.total() - self.non_synchronizing;
        (synchronizing > 0).then(|| letters as f64 / synchronizing as f64)
    }

    /// Only the automata that reset, and in no fewer than `min_length` letters.
    pub fn tail(mut self, min_length: usize) -> Self {
        self.by_length.iter_mut().take(min_length).for_each(|count| *count = 0);
        Self { non_synchronizing: 0, ..self }
    }

    /// Every count must be a multiple of `divisor`.
    pub fn divided(mut self, divisor: usize) -> Self {
        self.by_length
            .iter_mut()
            .chain([&mut self.non_synchronizing])
            .for_each(|count| *count /= divisor as u128);
        self
    }
}

impl Tally for LengthCounts {
    fn merge(&mut self, later: Self) {
        self.non_synchronizing += later.non_synchronizing;
        add_counts(&mut self.by_length, &later.by_length);
    }
}
