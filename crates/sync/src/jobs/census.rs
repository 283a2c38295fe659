//! The reset lengths of all automata of one size.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use derive_setters::Setters;
use serde::{Deserialize, Serialize, Serializer};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use crate::automaton::Automaton;
use crate::census::cost::{Cost, DAY, WEEK, YEAR, roughly};
use crate::census::pairs::{self, Pairs};
use crate::census::tail::{self, Tail};
use crate::census::tally::{CensusTally, MAX_LISTED, drop_swapped};
use crate::census::tuples::{self, Tuples};
use crate::census::{Map, Method, Population, UpTo, automaton_of};

/// Finds the shortest reset length of every automaton of one size.
///
/// ```
/// # use statemill_runtime::{Context, Job};
/// # use statemill_sync::Census;
/// let census = Census::default().with_states(3).run(&Context::new(), ())?.answer;
/// assert_eq!(census.total, 74);
///
/// let slow = Census::default().with_states(6).with_min_length(23).run(&Context::new(), ())?.answer;
/// assert_eq!(slow.histogram, [(23, 2), (25, 2)].into());
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Census {
    /// The number of states: up to 11 with two letters, 12 for their tail, and otherwise 7.
    #[serde(deserialize_with = "lenient::count")]
    pub states: usize,
    /// The number of letters, from 1 to 12.
    #[serde(deserialize_with = "lenient::count")]
    pub letters: usize,
    /// Which automata count as one.
    #[serde(deserialize_with = "lenient::parsed")]
    pub up_to: UpTo,
    /// Count only those in which every state leads to every other.
    pub strongly_connected: bool,
    /// Count only those in which no letter is the identity or equals another.
    pub basic: bool,
    /// Count only those that have no reset word once any letter is dropped.
    pub irreducible: bool,
    /// Count only those that reset, and in no fewer letters than this. That is much faster.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub min_length: Option<usize>,
}

impl Default for Census {
    fn default() -> Self {
        Self::new(4, UpTo::default())
    }
}

impl Census {
    /// All two-letter automata with `states` states.
    pub fn new(states: usize, up_to: UpTo) -> Self {
        Self {
            states,
            letters: 2,
            up_to,
            strongly_connected: false,
            basic: false,
            irreducible: false,
            min_length: None,
        }
    }

    fn population(self) -> Population {
        let Self { states, letters, up_to, strongly_connected, basic, irreducible, min_length } =
            self;
        Population { states, letters, up_to, strongly_connected, basic, irreducible, min_length }
    }

    /// Fails if it is known before the work that the tail will be too long to save.
    #[doc(hidden)]
    pub fn require_listed(&self) -> Result<()> {
        let population = self.population();
        if self.min_length.is_none() || population.method() != Method::Pairs {
            return Ok(());
        }
        let shortest = field("min_length").is(population.shortest_listed_tail());
        Err(tail_too_long().with_help(format!("it takes at least {shortest} to save one")))
    }

    /// A job of over a week must be able to go on after a failure, and one of over a year is refused.
    fn require_feasible(&self, share: &Share) -> Result<()> {
        let Self { states, letters, .. } = *self;
        if states == 0 || letters == 0 {
            return Err(Error::input("a census needs at least 1 state and 1 letter"));
        }
        let population = self.population();
        let (what, most_states) = match population.method() {
            Method::Pairs => ("a census", pairs::MAX_STATES),
            Method::Tail => ("the census of a tail", tail::MAX_STATES),
            Method::Tuples => ("a census with other than two letters", tuples::MAX_STATES),
        };
        let Cost { classes, gpu_seconds, .. } = Cost::of(&population);
        let cost =
            format!("its {classes:.0e} automata would take an H100 about {}", roughly(gpu_seconds));
        let mut message = if states > most_states {
            format!("{what} takes 1 to {most_states} states, not {states}")
        } else if letters > tuples::MAX_LETTERS {
            format!("a census takes 1 to {} letters, not {letters}", tuples::MAX_LETTERS)
        } else if gpu_seconds > YEAR {
            "this census would not finish".into()
        } else if gpu_seconds > WEEK && share.shard.is_none() && share.checkpoint.is_none() {
            let help = format!("split it into shards, or give it a {}", field("checkpoint"));
            return Err(Error::limit(format!("this census is too long for one run: {cost}"))
                .with_help(help));
        } else {
            return Ok(());
        };
        // The time of a shorter one is not why it is refused.
        if gpu_seconds > WEEK {
            message += &format!(": {cost}");
        }
        let error = Error::limit(message);
        let has_tail = population.method() == Method::Pairs && states <= tail::MAX_STATES;
        let help = format!("a high {} counts only the slow automata", field("min_length"));
        Err(if has_tail { error.with_help(help) } else { error })
    }

    /// Says at once if the whole job would keep this machine's cores for days.
    fn warn_if_long(&self, context: &Context, cpu: &Cpu) {
        let Cost { core_seconds, gpu_seconds, .. } = Cost::of(&self.population());
        let cpu_seconds = core_seconds / cpu.threads() as f64;
        if cpu_seconds > DAY {
            Monitor::of(context).warn(format_args!(
                "this census takes about {} on this CPU, or {} on an H100; {} keeps its progress",
                roughly(cpu_seconds),
                roughly(gpu_seconds),
                field("checkpoint"),
            ));
        }
    }
}

impl Job for Census {
    type Input<'a> = ();
    type Answer = CensusResult;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<CensusResult>> {
        self.count(context, (), &Share::default())?.conclude()
    }
}

impl SplitJob for Census {
    type Plan = CensusPlan;

    fn count(&self, context: &Context, (): (), share: &Share) -> Result<Counted<CensusPlan>> {
        self.require_feasible(share)?;
        let cpu = Cpu::of(context)?;
        if share.shard.is_none() {
            self.warn_if_long(context, &cpu);
        }
        let population = self.population();
        let plan = |indices| CensusPlan { population, indices };
        match population.method() {
            Method::Pairs => {
                log::info!(
                    "all pairs of maps, since there are two letters and no tail short enough to prune for"
                );
                let pairs = Pairs::new(population, cpu);
                Counted::count(context, plan(pairs.indices()), &pairs, share)
            }
            Method::Tail => {
                log::info!(
                    "filling in the second letter with pruning, since only slow automata count"
                );
                let tail = Tail::new(population, cpu, Monitor::of(context))?;
                Counted::count(context, plan(tail.indices()), &tail, share)
            }
            Method::Tuples => {
                log::info!(
                    "sorted tuples of maps, since there are {} letters and {} states",
                    self.letters,
                    self.states
                );
                let tuples = Tuples::new(population);
                Counted::count(context, plan(tuples.indices()), &tuples, share)
            }
        }
    }
}

fn tail_too_long() -> Error {
    Error::limit(format!("the tail has over {MAX_LISTED} automata, too many to save"))
}

/// What a [`Census`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CensusResult {
    /// The number of states of each automaton.
    pub states: usize,
    /// Its number of letters.
    pub letters: usize,
    /// Which automata counted as one.
    pub up_to: UpTo,
    /// Whether only the strongly connected ones counted.
    pub strongly_connected: bool,
    /// Whether only those counted in which no letter is the identity or equals another.
    pub basic: bool,
    /// Whether only those counted that need every letter.
    pub irreducible: bool,
    /// The least length that counted, if there was one. Automata without a word then did not.
    pub min_length: Option<usize>,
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
    /// With `min_length`, all that counted, up to states and letters and the slowest first, unless
    /// there are over a million. They are not in JSON.
    #[serde(skip)]
    pub tail: Option<Vec<Automaton>>,
}

impl CensusResult {
    /// The automata that an output gets: the tail, or else the slowest.
    #[doc(hidden)]
    pub fn to_save(&self) -> Result<&[Automaton]> {
        match self.min_length {
            Some(_) => self.tail.as_deref().ok_or_else(tail_too_long),
            None => Ok(&self.slowest),
        }
    }
}

fn as_tables<S: Serializer>(automata: &[Automaton], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(
        automata
            .iter()
            .map(|automaton| Vec::from_iter(automaton.targets.chunks(automaton.letters()))),
    )
}

/// A census as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct CensusPlan {
    #[serde(flatten)]
    population: Population,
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
        match self.population.min_length {
            // Those that were ruled out were not counted.
            Some(_) => 0.0,
            None => tally.counts.total() as f64 / self.counted_times() as f64,
        }
    }

    fn conclude(self, tally: CensusTally) -> Result<CensusResult> {
        let Population {
            states,
            letters,
            up_to,
            strongly_connected,
            basic,
            irreducible,
            min_length,
        } = self.population;
        let CensusTally { counts, greatest_length, mut slowest, mut tail, is_tail_too_long } =
            tally;
        let mut counts = counts.divided(self.counted_times());
        if let Some(min_length) = min_length {
            counts = counts.tail(min_length);
            slowest.retain(|_| greatest_length >= min_length);
        }
        let is_of_pairs = self.population.method() == Method::Pairs;
        if is_of_pairs {
            drop_swapped(&mut slowest, states);
        }
        tail.sort_by_key(|&(length, _)| Reverse(length));
        let automaton = |letters: &Vec<Map>| automaton_of(letters, states);
        let is_listed = min_length.is_some() && !is_of_pairs && !is_tail_too_long;
        Ok(CensusResult {
            states,
            letters,
            up_to,
            strongly_connected,
            basic,
            irreducible,
            min_length,
            total: counts.total(),
            non_synchronizing: counts.non_synchronizing,
            histogram: counts.histogram(),
            mean_length: counts.mean(),
            slowest: slowest.iter().map(automaton).collect(),
            tail: is_listed.then(|| tail.iter().map(|(_, letters)| automaton(letters)).collect()),
        })
    }
}

impl CensusPlan {
    /// How often each automaton is in a tally.
    fn counted_times(&self) -> usize {
        let is_of_pairs = self.population.method() == Method::Pairs;
        if is_of_pairs && self.population.up_to == UpTo::StatesAndLetters { 2 } else { 1 }
    }
}
