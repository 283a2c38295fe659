//! One automaton of any size, perhaps partial, from any subset of its states.

mod beam;
mod containment;
mod exact;
mod greedy;
mod level;
mod narrow;
mod sets;
mod slices;

use serde::Serialize;
use statemill_runtime::text::not_one_of;
use statemill_runtime::{Error, Result};
use strum::{Display, EnumString, VariantNames};

use crate::automaton::Automaton;
use crate::budget::{Budget, Halt};
use crate::findings::Findings;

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

pub fn search(
    automaton: &Automaton,
    from: &[u32],
    approach: Approach,
    budget: &Budget,
) -> Result<Findings> {
    let mut findings = Findings { lower_bound: usize::from(from.len() > 1), ..Findings::default() };
    match budget.cpu.in_parallel(|| improve(automaton, from, approach, budget, &mut findings)) {
        Ok(()) => Ok(findings),
        Err(Halt::Stopped(stop)) => Ok(Findings { stopped: Some(stop), ..findings }),
        Err(Halt::Failed(error)) => Err(error),
    }
}

/// Each method starts from the word of the quicker ones.
fn improve(
    automaton: &Automaton,
    from: &[u32],
    approach: Approach,
    budget: &Budget,
    findings: &mut Findings,
) -> Result<(), Halt> {
    if from.len() == 1 {
        findings.word = Some(Vec::new());
        return Ok(());
    }
    if approach.method == Method::Exact {
        narrow::try_both_ways(automaton, from, budget, findings)?;
    }
    let is_all = from.len() == automaton.states();
    if findings.word.is_some() {
        log::info!("breadth-first search found the word, since each length has few sets");
        return Ok(());
    } else if automaton.is_complete() {
        match greedy::merge_all(automaton, from, budget)? {
            Ok(word) => findings.word = Some(word),
            Err(pair) if is_all || from == pair => {
                findings.is_impossible = true;
                findings.unmergeable = Some(pair);
            }
            // From a subset, the greedy search may only have taken a wrong turn.
            Err(_) => {}
        }
    } else if approach.method != Method::Exact {
        findings.word = narrow::shrink_to_one(automaton, from, budget)?;
        // A word for all states is one for any of their subsets, so no turn is wrong.
        findings.is_impossible = is_all && findings.word.is_none();
    }
    if findings.is_impossible {
        return Ok(());
    }
    if approach.method != Method::Exact && findings.word.is_none() {
        log::info!("the exact search takes over, since the greedy one came to a dead end");
    }
    if let Some(length) =
        findings.word.as_ref().map(Vec::len).filter(|_| approach.method != Method::Greedy)
    {
        let width = approach.beam_width.unwrap_or(beam::width_for(automaton, approach.method));
        log::info!("a beam of width {width} looks for a word shorter than the greedy {length}");
        findings.word =
            beam::shorter_than(length, automaton, from, width, budget)?.or(findings.word.take());
    }
    if approach.method == Method::Exact || findings.word.is_none() {
        log::info!("images and preimages meet in the middle, to prove a word shortest");
        exact::close_the_gap(automaton, from, budget, findings)?;
    }
    Ok(())
}
