//! How many automata have each reset length.

use statemill_runtime::counting::Tally;

use crate::automaton::MAX_LENGTH;

/// A count for each length from 0, and a last one for the automata that do not synchronize.
pub const COUNTS: usize = MAX_LENGTH + 2;

#[derive(Debug)]
pub struct LengthCounts(pub Vec<u64>);

impl LengthCounts {
    #[inline]
    pub fn add(&mut self, length: Option<usize>) {
        self.0[length.unwrap_or(COUNTS - 1)] += 1;
    }

    /// The count of those that do not synchronize, and the counts by length of those that do.
    pub fn split(&self) -> (u64, &[u64]) {
        (self.0[COUNTS - 1], &self.0[..COUNTS - 1])
    }
}

impl Default for LengthCounts {
    fn default() -> Self {
        Self(vec![0; COUNTS])
    }
}

impl Tally for LengthCounts {
    fn merge(&mut self, later: Self) {
        self.0.iter_mut().zip(later.0).for_each(|(count, more)| *count += more);
    }
}
