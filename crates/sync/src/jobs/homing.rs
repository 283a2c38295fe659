//! The shortest input whose outputs tell which state a Mealy or Moore machine ends in.

use std::time::{Duration, Instant};

use derive_setters::Setters;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::message::job;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient};

use super::solve::Search;
use crate::automaton::{Automaton, Outputs, Word};
use crate::budget::{Budget, Stop};
use crate::homing::search;

/// A table of responses with more outputs than this would take gigabytes.
const MAX_LISTED_OUTPUTS: usize = 1 << 24;

/// Finds a shortest homing sequence that uses only defined transitions.
///
/// ```
/// # use statemill_runtime::{Context, Job};
/// # use statemill_sync::{HomingSearch, Reader};
/// let context = Context::new();
/// let file = "off -- press / click -> on \n on -- press / clack -> off";
/// let switch = Reader::new(&context, "switch.kiss", file.as_bytes())?.read_all()?.remove(0);
/// let word = HomingSearch::default().run(&context, &switch)?.answer.word;
/// assert_eq!(word.unwrap().to_string(), "press");
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct HomingSearch {
    /// The names of the states that the machine may start in. None stands for all.
    #[serde(deserialize_with = "lenient::texts")]
    pub from: Vec<String>,
    /// The time for the search of a shortest word.
    #[serde(with = "super::seconds")]
    pub time_limit: Duration,
    /// The bytes for it. By default, half of what is free.
    #[serde(deserialize_with = "lenient::optional_bytes")]
    pub max_memory: Option<u64>,
}

impl Default for HomingSearch {
    fn default() -> Self {
        let time_limit = Duration::from_secs(Search::DEFAULT_SECONDS);
        Self { from: Vec::new(), time_limit, max_memory: None }
    }
}

/// What a [`HomingSearch`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Homing {
    /// The machine's number of states.
    pub states: usize,
    /// Whether there is a homing sequence, if that is known.
    pub exists: Option<bool>,
    /// The length of `word`.
    pub length: Option<usize>,
    /// A shortest one or, at a limit, a greedy one. After a small search it is the first of the
    /// shortest in dictionary order.
    pub word: Option<Word>,
    /// Whether it is proven to be shortest.
    pub shortest: bool,
    /// No homing sequence is shorter than this.
    pub lower_bound: usize,
    /// The limit that ended the search, if one did.
    pub stopped: Option<Stop>,
    /// Each sequence of outputs that the word may give, with the state that the machine is then in.
    pub responses: Vec<Response>,
}

/// What a machine may answer to a homing sequence, and where that leaves it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Response {
    /// One for each input. A Moore machine shows one more, before the first.
    pub outputs: Vec<String>,
    /// The name of the state.
    pub final_state: String,
}

fn responses(
    automaton: &Automaton,
    outputs: &Outputs,
    from: &[u32],
    word: &[u32],
) -> Vec<Response> {
    let mut ends = IndexMap::new();
    for &start in from {
        let mut shown = Vec::from_iter(outputs.of_states.iter().map(|of| of[start as usize]));
        let mut state = start;
        for &letter in word {
            shown.push(
                outputs.of_transitions[state as usize * automaton.letters() + letter as usize],
            );
            state = automaton.step(state, letter);
        }
        ends.insert(shown, state);
    }
    let response = |(shown, state): (Vec<u32>, u32)| Response {
        outputs: shown.into_iter().map(|output| outputs.names[output as usize].clone()).collect(),
        final_state: automaton.state_name(state).into(),
    };
    ends.into_iter().map(response).collect()
}

impl Job for HomingSearch {
    type Input<'a> = &'a Automaton;
    type Answer = Homing;

    fn compute(&self, context: &Context, automaton: &Automaton) -> Result<Report<Homing>> {
        let report = self.search(context, automaton)?;
        let was_cancelled = report.answer.stopped == Some(Stop::Interrupted);
        if was_cancelled { Err(Error::interrupted()) } else { Ok(report) }
    }
}

impl HomingSearch {
    /// As [`Job::run`], but if it is cancelled it returns the best word so far.
    pub fn run_until_cancelled(
        &self,
        context: &Context,
        machine: &Automaton,
    ) -> Result<Report<Homing>> {
        context.noting(|context| self.search(context, machine))
    }

    fn search(&self, context: &Context, automaton: &Automaton) -> Result<Report<Homing>> {
        let backend = Backend::without_gpu(context, "a homing sequence")?;
        let start = Instant::now();
        let outputs = automaton.outputs().ok_or_else(|| {
            Error::input(
                "a homing sequence needs a Mealy machine, with edges like \"input/output\", \
                 or a Moore machine, with every node like \"state|output\"",
            )
            .with_help(format!(
                "without outputs it is a reset word, which {} finds",
                job("sync solve")
            ))
        })?;
        let budget = Budget::new(context, self.time_limit, self.max_memory)?;
        let from = automaton.subset(&self.from)?;
        let found = search(automaton, outputs, &from, &budget)?;
        let length = found.length();
        let listed =
            found.word.as_ref().filter(|word| word.len() * from.len() <= MAX_LISTED_OUTPUTS);
        if length.is_some() && listed.is_none() {
            budget.monitor.note(format_args!(
                "the responses are left out, since they have over {MAX_LISTED_OUTPUTS} outputs"
            ));
        }
        let answer = Homing {
            states: automaton.states(),
            exists: (found.is_impossible || length.is_some()).then_some(!found.is_impossible),
            length,
            responses: listed.map_or(Vec::new(), |word| responses(automaton, outputs, &from, word)),
            word: found.word.map(|word| automaton.word(word)),
            shortest: length == Some(found.lower_bound),
            lower_bound: found.lower_bound,
            stopped: found.stopped,
        };
        Ok(Report::new(answer, backend.run(start.elapsed(), 1.0)))
    }
}
