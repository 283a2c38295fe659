//! A reset word for each automaton in a list, by the method that suits its size.

use std::str::FromStr;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::counting::Counter;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, Report, Result};

use crate::automaton::{Automaton, Word};
use crate::large::{self, Budget, Findings};
use crate::small::{self, Listed};

/// How to look for a word in an automaton that is too large to try every set of states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Method {
    /// Find a shortest word, and prove it so.
    #[default]
    Exact,
    /// Merge the closest states again and again. It is the quickest.
    Greedy,
    /// Grow preimages of single states, keeping the largest. Its words are nearly shortest.
    Beam,
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "exact" | "auto" => Ok(Self::Exact),
            "greedy" => Ok(Self::Greedy),
            "beam" => Ok(Self::Beam),
            _ => Err(Error::input(format!("{} is not exact, greedy or beam", quote(text)))),
        }
    }
}

/// A job for [`solve`] or [`crate::homing`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search {
    /// How to look.
    pub method: Method,
    /// The names of the states to synchronize. None stands for all.
    pub from: Vec<String>,
    /// The sets that [`Method::Beam`] keeps. By default it goes by the number of states.
    pub beam_width: Option<usize>,
    /// The time for one automaton.
    pub time_limit: Duration,
    /// The bytes for one automaton. By default, half of what is free.
    pub max_memory: Option<u64>,
}

impl Search {
    /// The default of [`Self::time_limit`], in seconds.
    pub const DEFAULT_SECONDS: u64 = 120;
}

impl Default for Search {
    fn default() -> Self {
        let time_limit = Duration::from_secs(Self::DEFAULT_SECONDS);
        Self {
            method: Method::Exact,
            from: Vec::new(),
            beam_width: None,
            time_limit,
            max_memory: None,
        }
    }
}

/// The limit that ended a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// Its time ran out.
    TimeLimit,
    /// Its memory ran out.
    MaxMemory,
}

/// What [`solve`] found for one automaton.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Solution {
    /// The automaton's number of states.
    pub states: usize,
    /// Whether some word sends all the states to one, if that is known.
    pub synchronizing: Option<bool>,
    /// The length of `word`.
    pub length: Option<usize>,
    /// The best such word that was found. Up to 16 states it is the first of the shortest in
    /// dictionary order.
    pub word: Option<Word>,
    /// Whether it is proven to be shortest.
    pub shortest: bool,
    /// No such word is shorter than this.
    pub lower_bound: Option<usize>,
    /// Two states that no word merges, if the automaton is complete and has no reset word.
    pub unmergeable: Option<Box<[String; 2]>>,
    /// The limit that ended the search, if one did.
    pub stopped: Option<Stop>,
}

impl Solution {
    fn new(
        automaton: &Automaton,
        Findings { word, lower_bound, is_impossible, unmergeable, stopped }: Findings,
    ) -> Self {
        let length = word.as_ref().map(Vec::len);
        Self {
            states: automaton.states(),
            synchronizing: (is_impossible || word.is_some()).then_some(!is_impossible),
            length,
            word: word.map(|word| automaton.word(word)),
            shortest: length == Some(lower_bound),
            lower_bound: (!is_impossible).then_some(lower_bound),
            unmergeable: unmergeable
                .map(|pair| Box::new(pair.map(|state| automaton.state_name(state).into()))),
            stopped,
        }
    }
}

/// Finds a reset word for each of `automata`.
pub fn solve(
    context: &Context,
    automata: &[Automaton],
    search: &Search,
) -> Result<Report<Vec<Solution>>> {
    let is_small = |automaton: &&Automaton| {
        search.from.is_empty() && search.method == Method::Exact && small::suits(automaton)
    };
    let (job, cpu) = (Listed(automata.iter().filter(is_small).collect()), Cpu::of(context)?);
    let count = job.0.len() as u64;
    if job.0.len() < automata.len() {
        Backend::without_gpu(
            context,
            "a heuristic, or a search of a subset, a partial machine or over 16 states,",
        )?;
    }
    let mut counter = Counter::new(context, &job, Some(count))?;
    let words = counter.count(0..count)?;
    let start = Instant::now();
    let of_small = |(automaton, word): (&&Automaton, _)| {
        Solution::new(automaton, small::findings(automaton, word))
    };
    let mut solutions: Vec<_> =
        cpu.in_parallel(|| job.0.par_iter().zip(words).with_min_len(1024).map(of_small).collect());
    if solutions.len() < automata.len() {
        let mut small = solutions.into_iter();
        let solution = |automaton| match is_small(&automaton).then(|| small.next()).flatten() {
            Some(solution) => Ok(solution),
            None => Ok(Solution::new(
                automaton,
                large::search(automaton, search, &Budget::new(context, search)?)?,
            )),
        };
        solutions = automata.iter().map(solution).collect::<Result<_>>()?;
    }
    let mut run = counter.run(0.0);
    run.seconds += start.elapsed().as_secs_f64();
    run.rate = automata.len() as f64 / run.seconds.max(1e-9);
    Ok(Report::new(solutions, run))
}
