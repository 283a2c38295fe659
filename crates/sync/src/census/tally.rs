//! What is kept of a range of a census.

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::Tally;

use crate::small::lengths::LengthCounts;
use crate::small::packed::Packed;

/// A range keeps this many of its slowest automata. A whole census has only a few.
const MAX_SLOWEST: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub struct CensusTally {
    /// Up to states and letters, each automaton is here twice.
    pub counts: LengthCounts,
    pub greatest_length: usize,
    /// The two maps of the first automata that have that length.
    pub slowest: Vec<[u64; 2]>,
}

impl CensusTally {
    #[inline]
    pub fn note(&mut self, length: usize, maps: [u64; 2]) {
        if length > self.greatest_length {
            (self.greatest_length, self.slowest) = (length, Vec::new());
        }
        if length == self.greatest_length && self.slowest.len() < MAX_SLOWEST {
            self.slowest.push(maps);
        }
    }
}

impl Tally for CensusTally {
    fn merge(&mut self, later: Self) {
        self.counts.merge(later.counts);
        later.slowest.into_iter().for_each(|maps| self.note(later.greatest_length, maps));
    }
}

/// `automata` without those that are an earlier one with its letters swapped.
pub fn without_swapped(automata: impl Iterator<Item = Packed>) -> Vec<Packed> {
    let mut kept: Vec<Packed> = Vec::new();
    for automaton in automata {
        if !kept.iter().any(|&earlier| extends_to_swap(earlier, automaton, &[])) {
            kept.push(automaton);
        }
    }
    kept
}

/// Whether a renaming that starts with `names` turns `one` into `other` with its letters swapped.
fn extends_to_swap(one: Packed, other: Packed, names: &[u32]) -> bool {
    let holds = |state: usize, letter| {
        names
            .get(one.target(state, letter) as usize)
            .is_none_or(|&name| name == other.target(names[state] as usize, 1 - letter))
    };
    if !(0..names.len()).all(|state| holds(state, 0) && holds(state, 1)) {
        return false;
    }
    let unused: Vec<u32> = (0..one.states() as u32).filter(|name| !names.contains(name)).collect();
    unused.is_empty()
        || unused.into_iter().any(|name| extends_to_swap(one, other, &[names, &[name]].concat()))
}
