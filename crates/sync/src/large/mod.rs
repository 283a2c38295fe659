//! One automaton of any size, perhaps partial, from any subset of its states.

mod beam;
mod bit_array;
mod both_ways;
mod containment;
mod exact;
mod greedy;
mod level;
mod narrow;
mod task;

use serde::Serialize;
use statemill_runtime::text::not_one_of;
use statemill_runtime::{Error, Result};
use strum::{Display, EnumString, VariantNames};

pub use self::task::Task;
use crate::budget::{Budget, Halt, Stop};
use crate::findings::Findings;
use crate::tuning::large::first_narrow_sets;

/// How to look for a word in an automaton that is too large to try every set of states.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Display, EnumString, VariantNames,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<Method>)]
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

/// How to search.
#[derive(Clone, Copy, Default)]
pub struct Approach {
    pub method: Method,
    pub beam_width: Option<usize>,
}

pub fn search(task: Task, approach: Approach, budget: &Budget) -> Result<Findings> {
    if matches!(task.from, [only] if task.goals().contains(only)) {
        return Ok(Findings { word: Some(Vec::new()), ..Findings::default() });
    }
    let mut findings = Findings { lower_bound: 1, ..Findings::default() };
    match budget.cpu.in_parallel(|| improve(task, approach, budget, &mut findings)) {
        Ok(()) => Ok(findings),
        Err(Halt::Stopped(stop)) => Ok(Findings { stopped: Some(stop), ..findings }),
        Err(Halt::Failed(error)) => Err(error),
    }
}

/// Each method starts from the word of the quicker ones.
fn improve(
    task: Task,
    approach: Approach,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<(), Halt> {
    let (automaton, is_exact) = (task.automaton, approach.method == Method::Exact);
    let has_array = bit_array::suits(automaton);
    let first_sets = first_narrow_sets(automaton.states());
    let may_stay_narrow = is_exact && narrow::try_both_ways(task, first_sets, budget, findings)?;
    // For a complete automaton, the greedy search also finds two states that show why there is no word.
    if findings.word.is_none() && (automaton.is_complete() || !findings.is_impossible) {
        be_greedy(task, is_exact, budget, findings)?;
    }
    if may_stay_narrow && !has_array && !findings.is_settled() {
        narrow::try_both_ways(task, usize::MAX, budget, findings)?;
    }
    if findings.is_settled() {
        log::info!("a breadth-first or a greedy search has settled it");
        return Ok(());
    }
    // A bit array gains nothing from a better word, and takes no longer than a beam for a long one.
    let wants_beam = |&length: &usize| match approach.method {
        Method::Exact => !has_array || length <= automaton.states(),
        method => method == Method::Beam,
    };
    if let Some(length) = findings.length().filter(wants_beam) {
        let width = approach.beam_width.unwrap_or(beam::width_for(automaton, is_exact));
        log::info!("a beam of width {width} looks for a word shorter than the greedy {length}");
        findings.word = beam::shorter_than(length, task, width, budget)?.or(findings.word.take());
    }
    if !is_exact && findings.word.is_none() {
        log::info!("the exact search takes over, since the greedy one came to a dead end");
    } else if !is_exact {
        return Ok(());
    }
    exact::close_the_gap(task, budget, findings)
}

/// Finds some word quickly. From all states no turn is wrong, so there a dead end proves that there is none.
fn be_greedy(
    task: Task,
    is_exact: bool,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<(), Halt> {
    let Task { automaton, from, .. } = task;
    let merging = if automaton.is_complete() {
        let outcome = greedy::merge_all(automaton, from, budget)?;
        let pair = outcome.as_ref().err().copied();
        findings.unmergeable = pair.filter(|pair| task.is_from_all() || from == pair);
        outcome.ok()
    } else {
        // This search too may be long, so it leaves half of the time to the exact one.
        let share = if is_exact { &budget.halved() } else { budget };
        match narrow::shrink_to_one(automaton, from, share) {
            Err(Halt::Stopped(Stop::TimeLimit | Stop::MaxMemory)) if is_exact => return Ok(()),
            outcome => outcome?,
        }
    };
    findings.word = merging.and_then(|mut word| {
        let Some(to) = task.to else { return Some(word) };
        let paths = automaton.paths_from(&[automaton.end_of(from[0], &word)]);
        let back = std::iter::successors(*paths.get(&to)?, |(state, _)| paths[state]);
        word.extend(Vec::from_iter(back).into_iter().rev().map(|(_, letter)| letter));
        Some(word)
    });
    findings.is_impossible |=
        findings.unmergeable.is_some() || task.is_from_all() && findings.word.is_none();
    Ok(())
}
