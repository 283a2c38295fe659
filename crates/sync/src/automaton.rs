//! A deterministic automaton or Mealy machine, and words over its letters.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;
use serde::{Serialize, Serializer};
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

pub(crate) const MAX_STATES: usize = 1 << 16;
pub(crate) const MAX_LETTERS: usize = 1 << 12;
const MAX_TRANSITIONS: usize = 1 << 24;
/// Stands in for the target of a transition that is not defined.
pub(crate) const NOWHERE: u32 = u32::MAX;

/// A deterministic automaton whose states and letters are numbered from 0.
///
/// One that was read from DOT also has names, and may have outputs and lack transitions.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Automaton {
    letters: usize,
    pub(crate) targets: Vec<u32>,
    pub(crate) labels: Option<Arc<Labels>>,
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Labels {
    pub states: IndexSet<String>,
    pub letters: IndexSet<String>,
    /// For each transition of a Mealy machine, the number of its output.
    pub outputs: Option<Vec<u32>>,
}

impl Automaton {
    /// The automaton in which `letter` leads from `state` to `targets[state * letters + letter]`.
    pub fn new(letters: usize, targets: Vec<u32>) -> Result<Self> {
        let states = targets.len().checked_div(letters).unwrap_or(0);
        check_size(letters as u128, states as u128)?;
        if states * letters != targets.len() {
            return Err(Error::input(format!(
                "{} targets do not make rows of {letters}",
                targets.len()
            )));
        }
        check_target(targets.iter().copied().max().unwrap_or(0), states)?;
        Ok(Self::unchecked(letters, targets))
    }

    pub(crate) fn unchecked(letters: usize, targets: Vec<u32>) -> Self {
        Self { letters, targets, labels: None }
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

    pub(crate) fn alphabet(&self) -> std::ops::Range<u32> {
        0..self.letters as u32
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.labels.is_none() || !self.targets.contains(&NOWHERE)
    }

    pub(crate) fn state_name(&self, state: u32) -> Cow<'_, str> {
        self.labels.as_ref().map_or_else(
            || state.to_string().into(),
            |labels| labels.states[state as usize].as_str().into(),
        )
    }

    pub(crate) fn letter_name(&self, letter: u32) -> Cow<'_, str> {
        self.labels.as_ref().map_or_else(
            || letter.to_string().into(),
            |labels| labels.letters[letter as usize].as_str().into(),
        )
    }

    /// The states that `names` list, in order, or all if there are none.
    pub(crate) fn subset(&self, names: &[String]) -> Result<Vec<u32>> {
        if names.is_empty() {
            return Ok((0..self.states() as u32).collect());
        }
        let mut states = numbers_of(
            names,
            self.labels.as_ref().map(|labels| &labels.states),
            self.states(),
            "state",
        )?;
        states.sort_unstable();
        states.dedup();
        Ok(states)
    }

    /// The word whose letters `names` list.
    pub(crate) fn spell(&self, names: &[String]) -> Result<Vec<u32>> {
        if self.labels.is_none() && self.letters <= 10 {
            let digits: Vec<_> = names
                .iter()
                .flat_map(|name| name.chars())
                .filter(|c| !", []".contains(*c))
                .map(String::from)
                .collect();
            return numbers_of(&digits, None, self.letters, "letter");
        }
        numbers_of(
            names,
            self.labels.as_ref().map(|labels| &labels.letters),
            self.letters,
            "letter",
        )
    }

    pub(crate) fn word(&self, letters: Vec<u32>) -> Word {
        Word { letters, is_in_digits: self.letters <= 10, labels: self.labels.clone() }
    }
}

/// Each of `texts` is one name, or several with blanks or commas between them.
fn numbers_of(
    texts: &[String],
    known: Option<&IndexSet<String>>,
    count: usize,
    what: &str,
) -> Result<Vec<u32>> {
    let find = |name: &str| {
        known.map_or_else(
            || name.parse().ok().filter(|&number| number < count),
            |known| known.get_index_of(name),
        )
    };
    let mut numbers = Vec::new();
    for text in texts {
        let is_gap = |c: char| c == ',' || c.is_whitespace();
        let mut rest = text.trim_start_matches(is_gap);
        while !rest.is_empty() {
            // A name may hold blanks and commas itself, so the longest one wins.
            let longest = known.and_then(|known| known.iter().map(String::len).max()).unwrap_or(20);
            let ends = rest
                .match_indices(is_gap)
                .map(|(end, _)| end)
                .chain([rest.len()])
                .take_while(|&end| end <= longest);
            let Some((end, number)) =
                ends.filter_map(|end| Some((end, find(&rest[..end])?))).last()
            else {
                let help = known.map_or_else(
                    || format!("they are 0 to {}", count - 1),
                    |known| format!("they are {}", list(known.iter())),
                );
                return Err(Error::input(format!(
                    "the automaton has no {what} {}",
                    quote(rest.split(is_gap).next().unwrap_or(rest))
                ))
                .with_help(help));
            };
            numbers.push(number as u32);
            rest = rest[end..].trim_start_matches(is_gap);
        }
    }
    Ok(numbers)
}

pub(crate) fn check_size(letters: u128, states: u128) -> Result<()> {
    for (count, limit, what) in [
        (letters, MAX_LETTERS, "letters"),
        (states, MAX_STATES, "states"),
        (letters.saturating_mul(states), MAX_TRANSITIONS, "transitions"),
    ] {
        if !(1..=limit as u128).contains(&count) {
            return Err(Error::input(format!(
                "an automaton must have 1 to {limit} {what}, not {count}"
            )));
        }
    }
    Ok(())
}

pub(crate) fn check_target(target: u32, states: usize) -> Result<()> {
    if (target as usize) < states {
        return Ok(());
    }
    Err(Error::input(format!(
        "target {target} is out of range: the states are 0 to {}",
        states - 1
    )))
}

/// A sequence of letters. In JSON it is a list of their names, or else of their numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Word {
    letters: Vec<u32>,
    is_in_digits: bool,
    labels: Option<Arc<Labels>>,
}

impl Word {
    /// The numbers of the letters.
    pub fn letters(&self) -> &[u32] {
        &self.letters
    }
}

/// Digits without gaps if there are at most ten letters, and otherwise names with blanks between them.
impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_in_digits && self.labels.is_none() {
            return f.write_str(
                &self
                    .letters
                    .iter()
                    .map(|&letter| char::from(b'0' + letter as u8))
                    .collect::<String>(),
            );
        }
        self.letters.iter().enumerate().try_for_each(|(place, &letter)| {
            let gap = if place > 0 { " " } else { "" };
            match &self.labels {
                Some(labels) => write!(
                    f,
                    "{gap}{}",
                    labels.letters[letter as usize].replace(char::is_control, "?")
                ),
                None => write!(f, "{gap}{letter}"),
            }
        })
    }
}

impl Serialize for Word {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.labels {
            Some(labels) => serializer
                .collect_seq(self.letters.iter().map(|&letter| &labels.letters[letter as usize])),
            None => self.letters.serialize(serializer),
        }
    }
}
