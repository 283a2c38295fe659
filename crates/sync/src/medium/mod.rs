//! Complete automata whose sets of states fit in one or two words.
//!
//! Images of all states and preimages of single states grow towards each other, the narrower side
//! first. A word resets when the image under its start lies inside a preimage under the rest. Each
//! side forgets some of the sets that it has met, which costs time but never a letter.

pub mod cpu;
pub mod gpu;
mod meeting;

use crate::automaton::Automaton;

pub const MAX_STATES: usize = 128;

pub fn suits(automaton: &Automaton) -> bool {
    automaton.states() <= MAX_STATES && automaton.is_complete()
}

/// What a search came to.
pub enum Outcome {
    /// A shortest reset word.
    Word(Vec<u32>),
    Impossible,
    /// Its levels grew too wide, or its words too long.
    GaveUp,
}
