//! The reset lengths of all automata of one size.

use std::collections::BTreeMap;
use std::ops::Range;

use derive_setters::Setters;
use serde::{Deserialize, Serialize, Serializer};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use crate::automaton::Automaton;
use crate::census::counting::Enumeration;
use crate::census::tally::{self, CensusTally};
use crate::census::{Population, UpTo};
use crate::small::packed::Packed;

/// One more would take a GPU most of a year.
const MAX_STATES: usize = 11;

/// Finds the shortest reset length of every automaton of one size.
///
/// ```
/// # use statemill_runtime::{Context, Job};
/// # use statemill_sync::Census;
/// let census = Census::default().with_states(3).run(&Context::new(), ())?.answer;
/// assert_eq!(census.total, 74);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Census {
    /// The number of states, from 1 to 11.
    #[serde(deserialize_with = "lenient::count")]
    pub states: usize,
    /// Which automata count as one.
    #[serde(deserialize_with = "lenient::parsed")]
    pub up_to: UpTo,
    /// Count only those in which every state leads to every other.
    pub strongly_connected: bool,
}

impl Default for Census {
    fn default() -> Self {
        Self::new(4, UpTo::default())
    }
}

impl Census {
    /// All two-letter automata with `states` states.
    pub fn new(states: usize, up_to: UpTo) -> Self {
        Self { states, up_to, strongly_connected: false }
    }
}

impl Job for Census {
    type Input<'a> = ();
    type Answer = CensusResult;

    fn run(&self, context: &Context, (): ()) -> Result<Report<CensusResult>> {
        self.count(context, (), &Share::default())?.conclude()
    }
}

impl SplitJob for Census {
    type Plan = CensusPlan;

    fn count(&self, context: &Context, (): (), share: &Share) -> Result<Counted<CensusPlan>> {
        let Self { states, up_to, strongly_connected } = *self;
        if !(1..=MAX_STATES).contains(&states) {
            return Err(Error::limit(format!(
                "a census takes 1 to {MAX_STATES} states, not {states}"
            )));
        }
        let enumeration =
            Enumeration::new(Population { states, up_to, strongly_connected }, Cpu::of(context)?);
        let plan = CensusPlan { states, up_to, strongly_connected, indices: enumeration.indices() };
        Counted::count(context, plan, &enumeration, share)
    }
}

/// What a [`Census`] found.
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

/// Runs `job`.
pub fn census(context: &Context, job: &Census) -> Result<Report<CensusResult>> {
    job.run(context, ())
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
