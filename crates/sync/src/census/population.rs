//! Which automata a census counts. `population.cuh` is the same on the GPU.

use serde::{Deserialize, Serialize};
use statemill_runtime::Error;
use statemill_runtime::gpu::Source;
use statemill_runtime::text::not_one_of;
use strum::{Display, EnumString, VariantNames};

use super::maps::{Map, automaton_of};
use crate::reference;

/// Which automata count as one.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<UpTo>)]
#[non_exhaustive]
pub enum UpTo {
    /// Every table counts.
    Nothing,
    /// Those that differ by a renaming of the states.
    States,
    /// Those that differ by that, and by a renaming of the letters.
    #[default]
    #[strum(to_string = "states-and-letters", serialize = "states_and_letters")]
    StatesAndLetters,
}

/// Parts store it, and may lack what has a default.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Population {
    pub states: usize,
    #[serde(default = "two_letters")]
    pub letters: usize,
    pub up_to: UpTo,
    pub strongly_connected: bool,
    #[serde(default)]
    pub basic: bool,
    #[serde(default)]
    pub irreducible: bool,
    pub min_length: Option<usize>,
}

pub fn two_letters() -> usize {
    2
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Every automaton with two letters.
    Pairs,
    /// Only the slow ones of those.
    Tail,
    /// Any number of letters.
    Tuples,
}

impl Population {
    pub fn method(&self) -> Method {
        match self.min_length {
            _ if self.letters != 2 => Method::Tuples,
            Some(_) if self.states == 1 => Method::Tuples,
            Some(length) if length >= self.shortest_listed_tail() => Method::Tail,
            _ => Method::Pairs,
        }
    }

    /// With two letters, a tail that starts sooner has millions of automata, and pruning gains nothing.
    pub fn shortest_listed_tail(&self) -> usize {
        if self.states < 7 { 0 } else { self.states.saturating_mul(3) - 10 }
    }

    /// Whether the automaton with these letters counts, whatever its length.
    #[inline(always)]
    pub fn admits(&self, letters: &[Map]) -> bool {
        (!self.basic || is_basic(letters, self.states))
            && (!self.strongly_connected || is_strongly_connected(letters, self.states))
            && (!self.irreducible
                || !(0..letters.len()).any(|dropped| resets_without(dropped, letters, self.states)))
    }

    /// `source` with `population.cuh` and its constants.
    pub fn add_to(&self, source: Source) -> Source {
        source
            .header("maps.cuh", include_str!("maps.cuh"))
            .header("population.cuh", include_str!("population.cuh"))
            .constant("u32 LETTERS", self.letters)
            .constant("bool STRONGLY_CONNECTED", self.strongly_connected)
            .constant("bool BASIC", self.basic)
            .constant("bool IRREDUCIBLE", self.irreducible)
    }

    /// The number of renamings of the states.
    pub fn renamings(&self) -> u64 {
        (1..=self.states as u64).product()
    }
}

fn is_basic(letters: &[Map], states: usize) -> bool {
    let is_new = |place: usize| !letters[..place].contains(&letters[place]);
    !letters.contains(&Map::of(0..states)) && (1..letters.len()).all(is_new)
}

#[inline(always)]
fn is_strongly_connected(letters: &[Map], states: usize) -> bool {
    // The states that state 0 leads to, and those that lead to it.
    let mut reached = [1u32; 2];
    loop {
        let before = reached;
        for state in 0..states {
            let targets = letters.iter().fold(0, |targets, letter| targets | 1 << letter.at(state));
            reached[0] |= targets * (reached[0] >> state & 1);
            reached[1] |= u32::from(reached[1] & targets != 0) << state;
        }
        if reached == before {
            return reached == [(1 << states) - 1; 2];
        }
    }
}

fn resets_without(dropped: usize, letters: &[Map], states: usize) -> bool {
    match letters.len() {
        1 => states == 1,
        2 => letters[1 - dropped].cyclic(states) == 1,
        _ => {
            let others = [&letters[..dropped], &letters[dropped + 1..]].concat();
            reference::unmergeable_pair(&automaton_of(&others, states)).is_none()
        }
    }
}

#[cfg(test)]
impl Population {
    /// With every option on.
    pub fn demanding(states: usize, letters: usize) -> Self {
        Self {
            states,
            letters,
            up_to: UpTo::Nothing,
            strongly_connected: true,
            basic: true,
            irreducible: true,
            min_length: Some(states * (states - 1) / 2),
        }
    }
}
