//! Breadth-first search through the sets of states, each with the word that leads to it.

use std::collections::{HashSet, VecDeque};

use crate::automaton::{Automaton, Word};

/// The first in dictionary order of the shortest reset words.
pub fn reset_word(automaton: &Automaton) -> Option<Word> {
    let all: u32 = (1 << automaton.states()) - 1;
    let mut seen = HashSet::from([all]);
    let mut queue = VecDeque::from([(all, Word::new())]);
    while let Some((set, word)) = queue.pop_front() {
        if set.count_ones() == 1 {
            return Some(word);
        }
        for letter in 0..automaton.letters() {
            let members = (0..automaton.states()).filter(|state| set >> state & 1 == 1);
            let image =
                members.fold(0, |image, state| image | 1 << automaton.target(state, letter));
            if seen.insert(image) {
                queue.push_back((image, [&word[..], &[letter as u32]].concat()));
            }
        }
    }
    None
}
