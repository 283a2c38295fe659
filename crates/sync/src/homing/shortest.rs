//! Breadth-first search through the uncertainties.

use indexmap::IndexSet;

use super::uncertainty::{Machine, Uncertainty, is_settled};
use crate::budget::{Budget, Halt};

/// How an uncertainty came about.
#[derive(Clone, Copy, Default)]
struct Origin {
    parent: usize,
    letter: u32,
    length: usize,
}

/// The first in dictionary order of the shortest words that settle `uncertainty`, if there is any.
pub fn settle(
    machine: Machine,
    uncertainty: Uncertainty,
    budget: &Budget,
    lower_bound: &mut usize,
) -> Result<Option<Vec<u32>>, Halt> {
    if is_settled(&uncertainty) {
        return Ok(Some(Vec::new()));
    }
    let mut seen = IndexSet::from([uncertainty]);
    let mut origins = vec![Origin::default()];
    let mut bytes = 0;
    let mut parent = 0;
    while let Some(length) = origins.get(parent).map(|origin| origin.length + 1) {
        *lower_bound = length;
        budget.check()?;
        budget.require(bytes)?;
        for letter in machine.automaton.alphabet() {
            let Some(uncertainty) = machine.after(&seen[parent], letter) else { continue };
            let origin = Origin { parent, letter, length };
            if is_settled(&uncertainty) {
                return Ok(Some(word_to(origin, &origins)));
            }
            let size = 128 + uncertainty.iter().map(|set| 48 + 4 * set.len()).sum::<usize>();
            if seen.insert(uncertainty) {
                origins.push(origin);
                bytes += size;
            }
        }
        parent += 1;
    }
    Ok(None)
}

fn word_to(last: Origin, origins: &[Origin]) -> Vec<u32> {
    let path = std::iter::successors(Some(last), |origin| Some(origins[origin.parent]));
    let mut word = Vec::from_iter(path.take(last.length).map(|origin| origin.letter));
    word.reverse();
    word
}
