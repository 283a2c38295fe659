//! A complete deterministic automaton.

use statemill_runtime::{Error, Result};

pub(crate) const LETTERS: usize = 2;
pub(crate) const MAX_STATES: usize = 16;
/// No shortest reset word is longer than (n³ - n) / 6 (Pin and Frankl). Černý's (n - 1)² is unproven.
pub(crate) const MAX_LENGTH: usize = (MAX_STATES.pow(3) - MAX_STATES) / 6;

/// A word, as the numbers of its letters.
pub(crate) type Word = Vec<u32>;

/// A complete deterministic automaton whose states and letters are numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Automaton {
    letters: usize,
    targets: Vec<u32>,
}

impl Automaton {
    /// The automaton in which `letter` leads from `state` to `targets[state * letters + letter]`.
    ///
    /// It must have two letters and from 1 to 16 states.
    pub fn new(letters: usize, targets: Vec<u32>) -> Result<Self> {
        let states = targets.len().checked_div(letters).unwrap_or(0);
        check_size(letters as u128, states as u128)?;
        if states * letters != targets.len() {
            let count = targets.len();
            return Err(Error::input(format!("{count} targets do not make rows of {letters}")));
        }
        targets.iter().try_for_each(|&target| check_target(target.into(), states as u128))?;
        Ok(Self { letters, targets })
    }

    /// The number of letters.
    pub fn letters(&self) -> usize {
        self.letters
    }

    /// The number of states.
    pub fn states(&self) -> usize {
        self.targets.len() / self.letters
    }

    /// The state that `letter` leads to from `state`.
    ///
    /// # Panics
    ///
    /// If the automaton has no such state or letter.
    pub fn target(&self, state: usize, letter: usize) -> usize {
        self.targets[state * self.letters..][..self.letters][letter] as usize
    }
}

pub(crate) fn check_size(letters: u128, states: u128) -> Result<()> {
    if letters != LETTERS as u128 {
        return Err(Error::input(format!(
            "an automaton must have {LETTERS} letters, not {letters}"
        )));
    }
    if !(1..=MAX_STATES as u128).contains(&states) {
        return Err(Error::input(format!(
            "an automaton must have 1 to {MAX_STATES} states, not {states}"
        )));
    }
    Ok(())
}

pub(crate) fn check_target(target: u128, states: u128) -> Result<()> {
    if target < states {
        return Ok(());
    }
    Err(Error::input(format!(
        "target {target} is out of range: the states are 0 to {}",
        states - 1
    )))
}
