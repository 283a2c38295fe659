//! The shortest input whose outputs tell which state a Mealy machine ends in.

use std::time::Instant;

use indexmap::IndexSet;
use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::{Context, Error, Report, Result};

use crate::automaton::{Automaton, NOWHERE, Word};
use crate::large::{Budget, Halt};
use crate::{Search, Stop};

/// What [`homing`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Homing {
    /// The machine's number of states.
    pub states: usize,
    /// Whether there is a homing sequence, if that is known.
    pub exists: Option<bool>,
    /// The length of the shortest.
    pub length: Option<usize>,
    /// The first of that length in dictionary order.
    pub word: Option<Word>,
    /// No homing sequence is shorter than this.
    pub lower_bound: usize,
    /// The limit that ended the search, if one did.
    pub stopped: Option<Stop>,
}

/// The sets of states that the machine may be in, one for each sequence of outputs, in order.
type Doubt = Vec<Box<[u32]>>;

/// Finds a shortest homing sequence that uses only defined transitions. The method of `search` is ignored.
pub fn homing(context: &Context, machine: &Automaton, search: &Search) -> Result<Report<Homing>> {
    let (backend, start) = (Backend::without_gpu(context, "a homing sequence")?, Instant::now());
    let outputs =
        machine.labels.as_ref().and_then(|labels| labels.outputs.as_ref()).ok_or_else(|| {
            Error::input(
                "a homing sequence needs a Mealy machine, with labels like \"input/output\"",
            )
            .with_help("without outputs it is a reset word, which `sync solve` finds")
        })?;
    let (mut lower_bound, budget) = (0, Budget::new(context, search)?);
    let (word, stopped) = match shortest(
        machine,
        outputs,
        machine.subset(&search.from)?,
        &budget,
        &mut lower_bound,
    ) {
        Ok(word) => (word, None),
        Err(Halt::Stopped(stop)) => (None, Some(stop)),
        Err(Halt::Failed(error)) => return Err(error),
    };
    let answer = Homing {
        states: machine.states(),
        exists: stopped.is_none().then_some(word.is_some()),
        length: word.as_ref().map(Vec::len),
        lower_bound: word.as_ref().map_or(lower_bound, Vec::len),
        word: word.map(|word| machine.word(word)),
        stopped,
    };
    Ok(Report::new(answer, backend.run(start.elapsed(), 1.0)))
}

fn shortest(
    machine: &Automaton,
    outputs: &[u32],
    from: Vec<u32>,
    budget: &Budget,
    lower_bound: &mut usize,
) -> Result<Option<Vec<u32>>, Halt> {
    if from.len() == 1 {
        return Ok(Some(Vec::new()));
    }
    let is_complete = machine.is_complete();
    let (mut seen, mut origins, mut bytes) =
        (IndexSet::from([vec![Box::from(from)]]), vec![(0, 0, 0)], 0);
    for parent in 0.. {
        let Some(&(_, _, depth)) = origins.get(parent) else { break };
        *lower_bound = depth + 1;
        budget.check()?;
        budget.require(bytes)?;
        for letter in machine.alphabet() {
            let Some(mut doubt) = after(machine, outputs, &seen[parent], letter) else { continue };
            if doubt.iter().all(|set| set.len() == 1) {
                let steps = std::iter::successors(Some((parent, letter, 0)), |&(parent, ..)| {
                    (parent > 0).then(|| origins[parent])
                });
                return Ok(Some(
                    Vec::from_iter(steps).into_iter().rev().map(|(_, letter, _)| letter).collect(),
                ));
            }
            // A state that is known only matters where it could meet an undefined transition.
            doubt.retain(|set| set.len() > 1 || !is_complete);
            let size = 128 + doubt.iter().map(|set| 48 + 4 * set.len()).sum::<usize>();
            if seen.insert(doubt) {
                origins.push((parent, letter, depth + 1));
                bytes += size;
            }
        }
    }
    Ok(None)
}

/// The doubt after `letter`, unless it is undefined in one of the states.
fn after(machine: &Automaton, outputs: &[u32], doubt: &Doubt, letter: u32) -> Option<Doubt> {
    let mut next = Doubt::new();
    for set in doubt {
        let transition = |&state: &u32| {
            (
                outputs[state as usize * machine.letters() + letter as usize],
                machine.step(state, letter),
            )
        };
        let mut moves: Vec<_> = set.iter().map(transition).collect();
        moves.sort_unstable();
        moves.dedup();
        moves.iter().all(|&(_, target)| target != NOWHERE).then_some(())?;
        next.extend(
            moves
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| same.iter().map(|&(_, target)| target).collect()),
        );
    }
    next.sort_unstable();
    next.dedup();
    Some(next)
}
