//! What a word is wanted for.

use std::ops::Range;

use crate::automaton::Automaton;

#[derive(Clone, Copy)]
pub struct Task<'a> {
    pub automaton: &'a Automaton,
    /// The states to bring together, in order.
    pub from: &'a [u32],
    /// The state that they must end in, unless any will do.
    pub to: Option<u32>,
}

impl Task<'_> {
    /// The states that the word may end in.
    pub fn goals(self) -> Range<u32> {
        self.to.map_or(0..self.automaton.states() as u32, |to| to..to + 1)
    }

    pub fn is_from_all(self) -> bool {
        self.from.len() == self.automaton.states()
    }

    /// Whether any word that works can be made a letter longer: at its end, or else at its start.
    pub fn has_longer_words(self) -> bool {
        self.automaton.is_complete() && (self.to.is_none() || self.is_from_all())
    }
}
