//! A deterministic automaton, or a Mealy or Moore machine.

mod builder;
mod names;
mod outputs;
mod series;
mod word;

use std::ops::Range;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use statemill_runtime::{Error, Result};

pub use self::builder::Builder;
pub use self::outputs::{Outputs, bits_agree};
pub use self::series::targets_per_draw;
pub use self::word::Word;

const MAX_STATES: usize = 1 << 16;
pub const MAX_LETTERS: usize = 1 << 12;
pub const MAX_TRANSITIONS: usize = 1 << 24;
/// Stands in for the target of a transition that is not defined.
pub const NOWHERE: u32 = u32::MAX;

/// A deterministic automaton whose states and letters are numbered from 0.
///
/// It may lack transitions. One that was read from DOT or KISS also has names, and may have outputs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automaton {
    letters: usize,
    is_complete: bool,
    pub(crate) targets: Vec<u32>,
    labels: Option<Arc<Labels>>,
}

#[derive(Debug, PartialEq, Eq)]
struct Labels {
    states: IndexSet<String>,
    letters: IndexSet<String>,
    outputs: Option<Outputs>,
}

impl Automaton {
    /// The automaton in which `letter` leads from `state` to `targets[state * letters + letter]`.
    pub fn new(letters: usize, targets: Vec<u32>) -> Result<Self> {
        let automaton = Self::with_gaps(letters, targets)?;
        if !automaton.is_complete {
            check_target(NOWHERE, automaton.states())?;
        }
        Ok(automaton)
    }

    /// As [`Self::new`], with `None` for each transition that is not defined.
    pub fn partial(letters: usize, targets: impl IntoIterator<Item = Option<u32>>) -> Result<Self> {
        let number = |target: Option<u32>| target.map_or(NOWHERE, |to| to.min(NOWHERE - 1));
        Self::with_gaps(letters, targets.into_iter().map(number).collect())
    }

    /// Some of `targets` may be [`NOWHERE`].
    pub(crate) fn with_gaps(letters: usize, targets: Vec<u32>) -> Result<Self> {
        let states = targets.len().checked_div(letters).unwrap_or(0);
        check_size(letters as u128, states as u128)?;
        if states * letters != targets.len() {
            let count = targets.len();
            return Err(Error::input(format!("{count} targets do not make rows of {letters}")));
        }
        let is_complete = targets.iter().copied().max() < Some(states as u32);
        if !is_complete {
            let mut defined = targets.iter().filter(|&&target| target != NOWHERE);
            defined.try_for_each(|&target| check_target(target, states))?;
        }
        Ok(Self { letters, is_complete, targets, labels: None })
    }

    /// The number of letters.
    pub fn letters(&self) -> usize {
        self.letters
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.targets.len() / self.letters
    }

    /// The state that `letter` leads to from `state`, if the automaton has that transition.
    pub fn target(&self, state: usize, letter: usize) -> Option<usize> {
        let target = *self.targets.chunks(self.letters).nth(state)?.get(letter)?;
        (target != NOWHERE).then_some(target as usize)
    }

    #[inline]
    pub(crate) fn step(&self, state: u32, letter: u32) -> u32 {
        self.targets[state as usize * self.letters + letter as usize]
    }

    pub(crate) fn alphabet(&self) -> Range<u32> {
        0..self.letters as u32
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.is_complete
    }

    pub(crate) fn has_names(&self) -> bool {
        self.labels.is_some()
    }

    pub(crate) fn outputs(&self) -> Option<&Outputs> {
        self.labels.as_ref()?.outputs.as_ref()
    }

    /// The states that `starts` lead to, the nearest first. Each but those has the state before it
    /// on a shortest path, and the letter.
    pub(crate) fn paths_from(&self, starts: &[u32]) -> IndexMap<u32, Option<(u32, u32)>> {
        let mut paths = IndexMap::from_iter(starts.iter().map(|&state| (state, None)));
        let mut next = 0;
        while let Some((&state, _)) = paths.get_index(next) {
            for letter in self.alphabet().filter(|&letter| self.step(state, letter) != NOWHERE) {
                paths.entry(self.step(state, letter)).or_insert(Some((state, letter)));
            }
            next += 1;
        }
        paths
    }

    /// The state that `word` leads to from `state`, in which it must be defined.
    pub(crate) fn end_of(&self, state: u32, word: &[u32]) -> u32 {
        word.iter().fold(state, |state, &letter| self.step(state, letter))
    }

    /// Where `word` sends `states`, in order and without repeats. Only its last letter may be undefined.
    pub(crate) fn image(&self, states: &[u32], word: &[u32]) -> Vec<u32> {
        let mut image = states.to_vec();
        for &letter in word {
            image.iter_mut().for_each(|state| *state = self.step(*state, letter));
        }
        image.sort_unstable();
        image.dedup();
        image
    }
}

pub fn check_size(letters: u128, states: u128) -> Result<()> {
    for (count, limit, what) in [
        (letters, MAX_LETTERS, "letters"),
        (states, MAX_STATES, "states"),
        (letters.saturating_mul(states), MAX_TRANSITIONS, "transitions"),
    ] {
        if !(1..=limit as u128).contains(&count) {
            let message = format!("an automaton must have 1 to {limit} {what}, not {count}");
            return Err(if count == 0 { Error::input(message) } else { Error::limit(message) });
        }
    }
    Ok(())
}

pub fn check_target(target: u32, states: usize) -> Result<()> {
    if (target as usize) < states {
        return Ok(());
    }
    let last = states - 1;
    Err(Error::input(format!("target {target} is out of range: the states are 0 to {last}")))
}
