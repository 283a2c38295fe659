//! What is kept of a range of a census.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::Tally;

use super::maps::Map;
use super::shapes::common_table;
use crate::lengths::LengthCounts;

/// A range keeps this many of its slowest automata. A whole census has only a few.
const MAX_SLOWEST: usize = 200;
/// The most automata in a tail that is listed.
pub const MAX_LISTED: usize = 1_000_000;

#[derive(Default, Serialize, Deserialize)]
pub struct CensusTally {
    /// The census of all pairs, up to states and letters, has each automaton here twice.
    pub counts: LengthCounts,
    pub greatest_length: usize,
    /// The letters of the first automata that have that length.
    pub slowest: Vec<Vec<Map>>,
    /// The length and the letters of each automaton of the tail, unless there are too many.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tail: Vec<(usize, Vec<Map>)>,
    #[serde(default)]
    pub is_tail_too_long: bool,
}

impl CensusTally {
    /// Keeps the automaton if it is among the slowest.
    #[inline]
    pub fn note(&mut self, length: usize, letters: &[Map]) {
        if length > self.greatest_length {
            self.greatest_length = length;
            self.slowest.clear();
        }
        if length == self.greatest_length && self.slowest.len() < MAX_SLOWEST {
            self.slowest.push(letters.into());
        }
    }

    /// Keeps the automaton as one of the tail.
    pub fn list(&mut self, length: usize, letters: &[Map]) {
        if !self.is_tail_too_long {
            self.tail.push((length, letters.into()));
            self.drop_long_tail();
        }
    }

    fn drop_long_tail(&mut self) {
        self.is_tail_too_long |= self.tail.len() > MAX_LISTED;
        if self.is_tail_too_long {
            self.tail = Vec::new();
        }
    }
}

impl Tally for CensusTally {
    fn merge(&mut self, mut later: Self) {
        self.counts.merge(later.counts);
        later.slowest.iter().for_each(|letters| self.note(later.greatest_length, letters));
        self.is_tail_too_long |= later.is_tail_too_long;
        self.tail.append(&mut later.tail);
        self.drop_long_tail();
    }
}

/// Drops each pair of letters that is an earlier one swapped, up to the names of the states.
pub fn drop_swapped(pairs: &mut Vec<Vec<Map>>, states: usize) {
    let mut swapped = HashSet::new();
    pairs.retain(|pair| {
        let is_new = !swapped.contains(&common_table(pair, states));
        swapped.insert(common_table(&Vec::from_iter(pair.iter().rev().copied()), states));
        is_new
    });
}
