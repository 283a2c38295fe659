//! Any number of automata in constant memory: a summary of all, and the solutions that are wanted.

use std::collections::BTreeMap;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::files::Output;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, ErrorKind, Job, Report, Result, Run, lenient};

use super::solve::{Search, Solution, was_cancelled};
use crate::automaton::{Automaton, NOWHERE};
use crate::formats::Format;

/// Solves automata as they come, as from a [`crate::Reader`], and hands over some at a time.
///
/// If it is cancelled, it first hands over the best word so far.
///
/// ```
/// # use statemill_runtime::{Context, Job};
/// # use statemill_sync::{Batch, Reader, Solved};
/// let context = Context::new();
/// let mut tables = Reader::new(&context, "tables", "1 2  1 1\n1 3  1 2 2\n".as_bytes())?;
/// let mut slow = Vec::new();
/// let mut keep = |solved: Solved| Ok(slow.extend(solved.kept().map(|(number, ..)| number)));
/// let summary = Batch::default().with_min_length(2).run(&context, (&mut tables, &mut keep))?;
/// assert_eq!(summary.answer.total, 2);
/// assert_eq!(slow, [2]);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Batch {
    /// How each automaton is solved.
    pub search: Search,
    /// Keep only the automata whose word has at least this many letters.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub min_length: Option<usize>,
}

/// Some automata of a [`Batch`] that follow each other, with their solutions.
#[derive(Clone, Copy)]
pub struct Solved<'a> {
    first_number: u128,
    automata: &'a [Automaton],
    solutions: &'a [Solution],
    min_length: Option<usize>,
    run: &'a Run,
    so_far: &'a Report<Summary>,
}

impl<'a> Solved<'a> {
    /// The automata that are kept, each with its place among all, from 1, and its solution.
    pub fn kept(self) -> impl Iterator<Item = (u128, &'a Automaton, &'a Solution)> {
        let all = (self.first_number..).zip(self.automata).zip(self.solutions);
        all.map(|((number, automaton), solution)| (number, automaton, solution))
            .filter(move |(.., solution)| solution.length >= self.min_length)
    }

    /// Where these were solved.
    pub fn run(self) -> &'a Run {
        self.run
    }

    /// The summary of these and all before them.
    pub fn so_far(self) -> &'a Report<Summary> {
        self.so_far
    }
}

/// What a [`Batch`] found.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The number of automata.
    pub total: u128,
    /// Those without a reset word.
    pub non_synchronizing: u128,
    /// Those for which a limit came before any word.
    pub unknown: u128,
    /// Those whose word is not proven shortest.
    pub unproven: u128,
    /// The number of automata for each length that occurred.
    pub histogram: BTreeMap<usize, u128>,
    /// The mean length of the words, if there are any.
    pub mean_length: Option<f64>,
}

impl Job for Batch {
    type Input<'a> = (
        &'a mut dyn Iterator<Item = Result<Vec<Automaton>>>,
        &'a mut dyn FnMut(Solved) -> Result<()>,
    );
    type Answer = Summary;

    fn compute(
        &self,
        context: &Context,
        (batches, listener): Self::Input<'_>,
    ) -> Result<Report<Summary>> {
        let monitor = Monitor::of(context);
        // The number of automata is unknown, so the progress of some would only mislead.
        let of_bulk = context.clone().with_progress(|_| {});
        let mut whole = None::<Report<Summary>>;
        let mut has_explained_gaps = false;
        for batch in batches {
            // One that may take long is handed over at once.
            let are_in_bulk =
                |one: &_, next: &_| [one, next].iter().all(|one| self.search.takes_in_bulk(one));
            for automata in batch?.chunk_by(are_in_bulk) {
                let context =
                    if self.search.takes_in_bulk(&automata[0]) { &of_bulk } else { context };
                let Report { answer: solutions, run, .. } =
                    self.search.run_until_cancelled(context, automata)?;
                let first_number = whole.as_ref().map_or(0, |whole| whole.answer.total) + 1;
                has_explained_gaps = has_explained_gaps
                    || explain_gap(first_number, &automata[0], &solutions[0], monitor);
                let earlier = whole.take();
                let so_far =
                    &*whole.insert(context.noting(|_| Ok(added(earlier, &solutions, &run)))?);
                let min_length = self.min_length;
                listener(Solved {
                    first_number,
                    automata,
                    solutions: &solutions,
                    min_length,
                    run: &run,
                    so_far,
                })?;
                if was_cancelled(&solutions) {
                    return Err(Error::interrupted());
                }
                monitor.report(so_far.answer.total, None, "automata");
            }
        }
        whole.ok_or_else(|| Error::input("there is no automaton"))
    }
}

impl Batch {
    /// Also writes the automata that are kept to `output`, or beside it if the job stops early.
    #[doc(hidden)]
    pub fn run_saving(
        &self,
        context: &Context,
        (batches, listener): <Self as Job>::Input<'_>,
        output: &Output,
    ) -> Result<Report<Summary>> {
        let format = Format::of(output);
        output.write_so_far(|target| {
            let mut has_written = false;
            let mut save = |solved: Solved| {
                for (_, automaton, _) in solved.kept() {
                    if format == Format::Table && automaton.has_names() {
                        Monitor::of(context)
                            .note("a table keeps no names or outputs; a .dot file does");
                    }
                    format.write(automaton, &mut *target)?;
                    has_written = true;
                }
                listener(solved)
            };
            match self.run(context, (batches, &mut save)) {
                Err(error) if !has_written || error.kind() == ErrorKind::System => Err(error),
                outcome => Ok(outcome),
            }
        })
    }
}

/// A forgotten edge should not pass for an answer. Returns whether there was one.
fn explain_gap(number: u128, automaton: &Automaton, solution: &Solution, monitor: Monitor) -> bool {
    let gap = automaton.targets.iter().position(|&target| target == NOWHERE);
    let Some(place) = gap.filter(|_| solution.synchronizing == Some(false)) else { return false };
    monitor.note(format_args!(
        "a word may use only defined transitions, and in automaton {number}, {} has none on {}",
        quote(&automaton.state_name((place / automaton.letters()) as u32)),
        quote(&automaton.letter_name((place % automaton.letters()) as u32)),
    ));
    true
}

fn added(earlier: Option<Report<Summary>>, solutions: &[Solution], run: &Run) -> Report<Summary> {
    let mut run = run.clone();
    run.seconds += earlier.as_ref().map_or(0.0, |earlier| earlier.run.seconds);
    let mut summary = earlier.map(|earlier| earlier.answer).unwrap_or_default();
    for solution in solutions {
        summary.unproven += u128::from(solution.length.is_some() && !solution.shortest);
        *match (solution.length, solution.synchronizing) {
            (Some(length), _) => summary.histogram.entry(length).or_default(),
            (None, Some(_)) => &mut summary.non_synchronizing,
            (None, None) => &mut summary.unknown,
        } += 1;
    }
    summary.total += solutions.len() as u128;
    let words: u128 = summary.histogram.values().sum();
    let letters: u128 =
        summary.histogram.iter().map(|(&length, words)| length as u128 * words).sum();
    summary.mean_length = (words > 0).then(|| letters as f64 / words as f64);
    run.rate = summary.total as f64 / run.seconds.max(1e-9);
    Report::new(summary, run)
}
