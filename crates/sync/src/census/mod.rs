//! Meeting each automaton of one size once.

pub mod counting;
mod gpu;
mod maps;
mod sieve;
pub mod tally;

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

/// Which automata count as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum UpTo {
    /// Every table counts.
    Nothing,
    /// Those that differ by a renaming of the states.
    States,
    /// Those that differ by that, and by swapping the letters.
    #[default]
    StatesAndLetters,
}

impl FromStr for UpTo {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().replace('_', "-").as_str() {
            "nothing" => Ok(Self::Nothing),
            "states" => Ok(Self::States),
            "states-and-letters" => Ok(Self::StatesAndLetters),
            _ => Err(Error::input(format!(
                "{} is not nothing, states or states-and-letters",
                quote(text)
            ))),
        }
    }
}

/// The automata that a census counts.
#[derive(Clone, Copy)]
pub struct Population {
    pub states: usize,
    pub up_to: UpTo,
    pub strongly_connected: bool,
}
