//! The plain algorithms, for complete automata of up to 64 states.

use std::collections::{HashSet, VecDeque};

use crate::automaton::Automaton;

pub const MAX_STATES: usize = 64;

/// The first in dictionary order of the shortest reset words, by breadth-first search of the sets.
pub fn reset_word(automaton: &Automaton) -> Option<Vec<u32>> {
    // Otherwise the search would go through every set that can be reached.
    if unmergeable_pair(automaton).is_some() {
        return None;
    }
    let all = u64::MAX >> (64 - automaton.states());
    let mut seen = HashSet::from([all]);
    let mut queue = VecDeque::from([(all, Vec::new())]);
    while let Some((set, word)) = queue.pop_front() {
        if set.count_ones() == 1 {
            return Some(word);
        }
        for letter in automaton.alphabet() {
            let members = (0..automaton.states() as u32).filter(|state| set >> state & 1 == 1);
            let image = members.fold(0, |image, state| image | 1 << automaton.step(state, letter));
            if seen.insert(image) {
                queue.push_back((image, [&word[..], &[letter]].concat()));
            }
        }
    }
    None
}

/// The first pair of states that no word merges.
pub fn unmergeable_pair(automaton: &Automaton) -> Option<[u32; 2]> {
    let states = automaton.states() as u32;
    let pairs =
        || (0..states).flat_map(|first| (first + 1..states).map(move |second| [first, second]));
    let mut partners = Vec::from_iter((0..states).map(|state| 1u64 << state));
    let merges =
        |partners: &[u64], [first, second]: [u32; 2]| partners[first as usize] >> second & 1 == 1;
    loop {
        let mut has_grown = false;
        for pair in pairs() {
            let after = |letter| pair.map(|state| automaton.step(state, letter));
            if !merges(&partners, pair)
                && automaton.alphabet().any(|letter| merges(&partners, after(letter)))
            {
                partners[pair[0] as usize] |= 1 << pair[1];
                partners[pair[1] as usize] |= 1 << pair[0];
                has_grown = true;
            }
        }
        if !has_grown {
            return pairs().find(|&pair| !merges(&partners, pair));
        }
    }
}
