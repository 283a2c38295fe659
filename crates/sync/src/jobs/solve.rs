//! A reset word for each automaton in a list, by the method that suits its size.

use std::time::{Duration, Instant};

use derive_setters::Setters;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::counting::Counter;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient};

use crate::automaton::{Automaton, Word};
use crate::budget::{Budget, Stop};
use crate::findings::Findings;
use crate::large::{self, Approach, Method, Task};
use crate::medium::cpu::Workspace;
use crate::medium::{self, Outcome};
use crate::small::{self, Listed};

/// Finds a reset word for each of some automata.
///
/// ```
/// # use statemill_runtime::{Context, Job};
/// # use statemill_sync::{Automaton, Search};
/// let automata = [Automaton::cerny(4)?];
/// let solutions = Search::default().run(&Context::new(), &automata)?.answer;
/// assert_eq!(solutions[0].length, Some(9));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Search {
    /// How to look.
    #[serde(deserialize_with = "lenient::parsed")]
    pub method: Method,
    /// The names of the states to synchronize. None stands for all.
    #[serde(deserialize_with = "lenient::texts")]
    pub from: Vec<String>,
    /// The name of the state that the word must end in. By default any will do.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub to: Option<String>,
    /// The sets that [`Method::Beam`] keeps. By default it goes by the number of states.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub beam_width: Option<usize>,
    /// The time for one automaton.
    #[serde(with = "super::seconds")]
    pub time_limit: Duration,
    /// The bytes for one automaton. By default, half of what is free.
    #[serde(deserialize_with = "lenient::optional_bytes")]
    pub max_memory: Option<u64>,
}

impl Default for Search {
    fn default() -> Self {
        Self {
            method: Method::Exact,
            from: Vec::new(),
            to: None,
            beam_width: None,
            time_limit: Duration::from_secs(Self::DEFAULT_SECONDS),
            max_memory: None,
        }
    }
}

impl Job for Search {
    type Input<'a> = &'a [Automaton];
    type Answer = Vec<Solution>;

    fn compute(&self, context: &Context, automata: &[Automaton]) -> Result<Report<Vec<Solution>>> {
        let report = self.run_until_cancelled(context, automata)?;
        if was_cancelled(&report.answer) { Err(Error::interrupted()) } else { Ok(report) }
    }
}

/// Whether `solutions` end with the one that was being searched when the job was cancelled.
pub(super) fn was_cancelled(solutions: &[Solution]) -> bool {
    solutions.last().is_some_and(|last| last.stopped == Some(Stop::Interrupted))
}

impl Search {
    /// The default of [`Self::time_limit`], in seconds.
    pub const DEFAULT_SECONDS: u64 = 120;

    /// Whether `automaton` is solved with others, since it rarely takes more than milliseconds.
    pub(super) fn takes_in_bulk(&self, automaton: &Automaton) -> bool {
        self.from.is_empty()
            && self.to.is_none()
            && self.method == Method::Exact
            && medium::suits(automaton)
    }

    pub(super) fn run_until_cancelled(
        &self,
        context: &Context,
        automata: &[Automaton],
    ) -> Result<Report<Vec<Solution>>> {
        if self.beam_width == Some(0) {
            return Err(Error::input("a beam needs a width of at least 1"));
        }
        let is_small = |one: &&Automaton| self.takes_in_bulk(one) && small::suits(one);
        let small = Listed(automata.iter().filter(is_small).collect());
        if small.0.len() == automata.len() {
            log::info!(
                "breadth-first search of all sets, since no automaton has over {} states",
                small::MAX_STATES
            );
            return solve_small(context, &small);
        }
        if self.method != Method::Exact {
            Backend::without_gpu(context, "a heuristic")?;
        } else if context.device().is_gpu() {
            Gpu::of(context)?;
        }
        let start = Instant::now();
        let mut of_small = solve_small(context, &small)?.answer.into_iter();
        let cpu = Cpu::of(context)?;
        let mut backend = Backend::Cpu(cpu.clone());
        let medium = |workspace: &mut Workspace, automaton| {
            let is_medium = self.takes_in_bulk(automaton) && !small::suits(automaton);
            if is_medium {
                self.solve_medium(context, &cpu, automaton, workspace)
            } else {
                Ok(None)
            }
        };
        let of_medium: Vec<_> = cpu.in_parallel(|| {
            automata
                .par_iter()
                .with_min_len(if automata[0].states() <= 64 { 16 } else { 1 })
                .map_init(Workspace::default, medium)
                .collect::<Result<_>>()
        })?;
        let mut solutions = Vec::with_capacity(automata.len());
        for (automaton, of_medium) in automata.iter().zip(of_medium) {
            let known = if is_small(&automaton) { of_small.next() } else { of_medium };
            solutions.push(match known {
                Some(solution) => solution,
                None => {
                    log::info!(
                        "the {} search of one automaton on all cores, since {}",
                        self.method,
                        self.why_alone(automaton)
                    );
                    let budget = Budget::new(context, self.time_limit, self.max_memory)?;
                    let solution = self.solve_alone(automaton, self.method, &budget)?;
                    backend = budget.used_gpu().map_or(backend, Backend::Gpu);
                    solution
                }
            });
            if was_cancelled(&solutions) {
                break;
            }
        }
        let run = backend.run(start.elapsed(), solutions.len() as f64);
        Ok(Report::new(solutions, run))
    }

    fn why_alone(&self, automaton: &Automaton) -> &'static str {
        if self.method != Method::Exact {
            "that was asked for"
        } else if !self.from.is_empty() {
            "it starts from a subset"
        } else if self.to.is_some() {
            "it must end in a given state"
        } else if automaton.is_complete() {
            "its sets of states are too large or too many to search it in bulk"
        } else {
            "it lacks transitions"
        }
    }

    /// The solution, unless the automaton needs the large search.
    fn solve_medium(
        &self,
        context: &Context,
        cpu: &Cpu,
        automaton: &Automaton,
        workspace: &mut Workspace,
    ) -> Result<Option<Solution>> {
        Monitor::of(context).check()?;
        Ok(match workspace.search(cpu, automaton) {
            Outcome::Word(word) => {
                let findings =
                    Findings { lower_bound: word.len(), word: Some(word), ..Findings::default() };
                Some(Solution::new(automaton, 0, findings))
            }
            // The greedy search finds two states to show for it.
            Outcome::Impossible => {
                let budget = Budget::new(context, self.time_limit, self.max_memory)?;
                Some(self.solve_alone(automaton, Method::Greedy, &budget)?)
            }
            Outcome::GaveUp => None,
        })
    }

    fn solve_alone(
        &self,
        automaton: &Automaton,
        method: Method,
        budget: &Budget,
    ) -> Result<Solution> {
        let from = &automaton.subset(&self.from)?;
        let to = self.to.as_deref().map(|name| automaton.state(name)).transpose()?;
        let approach = Approach { method, beam_width: self.beam_width };
        let findings = large::search(Task { automaton, from, to }, approach, budget)?;
        Ok(Solution::new(automaton, from[0], findings))
    }
}

fn solve_small(context: &Context, bulk: &Listed) -> Result<Report<Vec<Solution>>> {
    let count = bulk.0.len() as u64;
    let mut counter = Counter::new(context, bulk, Some(count))?;
    let words = counter.count(0..count)?;
    let start = Instant::now();
    let solution = |(automaton, word): (&&Automaton, _)| {
        Solution::new(automaton, 0, small::findings(automaton, word))
    };
    let solutions = Cpu::of(context)?
        .in_parallel(|| bulk.0.par_iter().zip(words).with_min_len(1024).map(solution).collect());
    let mut run = counter.run(0.0);
    run.seconds += start.elapsed().as_secs_f64();
    run.rate = count as f64 / run.seconds.max(1e-9);
    Ok(Report::new(solutions, run))
}

/// What a [`Search`] found for one automaton.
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
    /// The name of the state that it ends in.
    pub final_state: Option<String>,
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
    /// `start` is one of the states that the word is for.
    fn new(
        automaton: &Automaton,
        start: u32,
        Findings { word, lower_bound, is_impossible, unmergeable, stopped }: Findings,
    ) -> Self {
        let length = word.as_ref().map(Vec::len);
        Self {
            states: automaton.states(),
            synchronizing: (is_impossible || word.is_some()).then_some(!is_impossible),
            length,
            final_state: word
                .as_ref()
                .map(|word| automaton.state_name(automaton.end_of(start, word)).into()),
            word: word.map(|word| automaton.word(word)),
            shortest: length == Some(lower_bound),
            lower_bound: (!is_impossible).then_some(lower_bound),
            unmergeable: unmergeable
                .map(|pair| Box::new(pair.map(|state| automaton.state_name(state).into()))),
            stopped,
        }
    }
}
