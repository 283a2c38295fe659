//! The reset lengths of all two-letter automata with some number of states.
//!
//! An index is a shape for the first letter, and any map for the second.

mod counting;
pub(crate) mod maps;
pub(crate) mod sieve;
pub(crate) mod tally;

use std::collections::BTreeMap;
use std::ops::Range;
use std::str::FromStr;

use serde::{Deserialize, Serialize, Serializer};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, Report, Result};

use self::counting::Enumeration;
use self::tally::CensusTally;
use crate::Automaton;
use crate::small::packed::Packed;

/// One more would take a GPU most of a year.
const MAX_STATES: usize = 11;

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

/// A job for [`census`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Census {
    /// The number of states, from 1 to 11.
    pub states: usize,
    /// Which automata count as one.
    pub up_to: UpTo,
    /// Count only those in which every state leads to every other.
    pub strongly_connected: bool,
}

impl Census {
    /// All automata with `states` states.
    pub fn new(states: usize, up_to: UpTo) -> Self {
        Self { states, up_to, strongly_connected: false }
    }

    #[doc(hidden)]
    pub fn part(&self, context: &Context, share: &Share) -> Result<Counted<CensusPlan>> {
        let Self { states, up_to, strongly_connected } = *self;
        if !(1..=MAX_STATES).contains(&states) {
            return Err(Error::input(format!(
                "a census takes 1 to {MAX_STATES} states, not {states}"
            )));
        }
        let enumeration = Enumeration::new(*self, Cpu::of(context)?);
        Counted::count(
            context,
            CensusPlan { states, up_to, strongly_connected, indices: enumeration.indices() },
            &enumeration,
            share,
        )
    }
}

/// What [`census`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CensusResult {
    /// The number of states of each automaton.
    pub states: usize,
    /// Which automata counted as one.
    pub up_to: UpTo,
    /// Whether only the strongly connected ones counted.
    pub strongly_connected: bool,
    /// The number of automata.
    pub total: u128,
    /// Those without a reset word.
    pub non_synchronizing: u128,
    /// The number of automata for each shortest length that occurs.
    pub histogram: BTreeMap<usize, u128>,
    /// The mean shortest length of those that synchronize, if any do.
    pub mean_length: Option<f64>,
    /// The automata with the greatest length, up to states and letters. In JSON each is a row of targets for each state.
    #[serde(serialize_with = "as_tables")]
    pub slowest: Vec<Automaton>,
}

fn as_tables<S: Serializer>(automata: &[Automaton], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(automata.iter().map(|automaton| automaton.targets.as_chunks::<2>().0))
}

/// Finds the shortest reset length of every automaton of `job`.
pub fn census(context: &Context, job: &Census) -> Result<Report<CensusResult>> {
    job.part(context, &Share::default())?.conclude()
}

/// A census as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct CensusPlan {
    states: usize,
    up_to: UpTo,
    strongly_connected: bool,
    indices: u64,
}

impl Plan for CensusPlan {
    const KIND: &'static str = "sync census";
    type Tally = CensusTally;
    type Answer = CensusResult;

    fn indices(&self) -> Range<u64> {
        0..self.indices
    }

    fn work(&self, tally: &CensusTally) -> f64 {
        tally.counts.total() as f64 / if self.up_to == UpTo::StatesAndLetters { 2.0 } else { 1.0 }
    }

    fn conclude(
        self,
        CensusTally { mut counts, slowest, .. }: CensusTally,
    ) -> Result<CensusResult> {
        if self.up_to == UpTo::StatesAndLetters {
            counts = counts.divided(2);
        }
        let automata = slowest.into_iter().map(|targets| Packed::new(targets, self.states));
        Ok(CensusResult {
            states: self.states,
            up_to: self.up_to,
            strongly_connected: self.strongly_connected,
            total: counts.total(),
            non_synchronizing: counts.non_synchronizing,
            histogram: counts.histogram(),
            mean_length: counts.mean(),
            slowest: tally::without_swapped(automata).into_iter().map(Automaton::from).collect(),
        })
    }
}
