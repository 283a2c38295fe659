//! Breadth-first search through the sets of states, each with the word that leads to it.

use std::collections::{HashSet, VecDeque};

use crate::automaton::Automaton;

/// The first in dictionary order of the shortest reset words.
pub fn reset_word(automaton: &Automaton) -> Option<Vec<u32>> {
    let all: u32 = (1 << automaton.states()) - 1;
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
