//! Telling two states apart or merging them, again and again (after Ginsburg, 1958).
//!
//! Each round settles a pair of starting states for good, so the rounds end.

use indexmap::IndexMap;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Result, memory};

use super::uncertainty::{Machine, Uncertainty, is_settled};
use crate::tuning::large::GREEDY_CANDIDATES;

/// In a partial machine, this many may be tried to find those that are defined in all states.
const ATTEMPTS: usize = 4096;
const PAIRS_PER_CHECK: usize = 1 << 16;
/// With room for the table to double.
const BYTES_PER_PAIR: u128 = 96;

pub enum Outcome {
    Word(Vec<u32>),
    /// Two states on the way are neither told apart nor merged by any word.
    Inseparable,
    /// The words that would help are not defined in all states, or memory ran out.
    Stuck,
}

/// For each pair of states, the place of the pair that it came from and the letter.
type Pairs = IndexMap<[u32; 2], Option<(usize, u32)>>;

pub fn settle(machine: Machine, mut uncertainty: Uncertainty, monitor: Monitor) -> Result<Outcome> {
    let mut word = Vec::new();
    while !is_settled(&uncertainty) {
        match round(machine, &mut uncertainty, monitor)? {
            Outcome::Word(piece) => word.extend(piece),
            failure => return Ok(failure),
        }
    }
    Ok(Outcome::Word(word))
}

/// Applies to `uncertainty` the best of the shortest words that settle two of its neighbouring states.
fn round(machine: Machine, uncertainty: &mut Uncertainty, monitor: Monitor) -> Result<Outcome> {
    let neighbours = uncertainty.iter().flat_map(|set| set.array_windows());
    let mut pairs: Pairs = neighbours.map(|&pair| (pair, None)).collect();
    let mut tried = Vec::new();
    let mut candidates = Vec::new();
    let mut level = 0..pairs.len();
    while candidates.is_empty() && !level.is_empty() && tried.len() < ATTEMPTS {
        for place in level.clone() {
            if place % PAIRS_PER_CHECK == 0 {
                monitor.check()?;
                if memory::require("a search", BYTES_PER_PAIR * pairs.len() as u128).is_err() {
                    return Ok(Outcome::Stuck);
                }
            }
            for &letter in machine.letters {
                let wants_more = candidates.len() < GREEDY_CANDIDATES && tried.len() < ATTEMPTS;
                if !follow(machine, &mut pairs, place, letter) || !wants_more {
                    continue;
                }
                let word = word_to(&pairs, place, letter);
                if !tried.contains(&word) {
                    let step =
                        |uncertainty: Uncertainty, &letter| machine.after(&uncertainty, letter);
                    let after = word.iter().try_fold(uncertainty.clone(), step);
                    candidates.extend(after.map(|after| (after, word.clone())));
                    tried.push(word);
                }
            }
        }
        level = level.end..pairs.len();
    }
    let unsettled = |uncertainty: &Uncertainty| {
        uncertainty.iter().map(|set| set.len() * (set.len() - 1)).sum::<usize>()
    };
    let Some((after, word)) = candidates.into_iter().min_by_key(|(after, _)| unsettled(after))
    else {
        return Ok(if tried.is_empty() { Outcome::Inseparable } else { Outcome::Stuck });
    };
    *uncertainty = after;
    Ok(Outcome::Word(word))
}

/// Whether `letter` settles the pair at `place`. If not, the pair that it leads to is noted.
fn follow(machine: Machine, pairs: &mut Pairs, place: usize, letter: u32) -> bool {
    let (pair, _) = pairs.get_index(place).expect("it is in a level");
    let after = machine.after_pair(*pair, letter);
    if let Some(Some(pair)) = after {
        pairs.entry(pair).or_insert(Some((place, letter)));
    }
    after == Some(None)
}

fn word_to(pairs: &Pairs, place: usize, last: u32) -> Vec<u32> {
    let path = std::iter::successors(Some((place, last)), |&(place, _)| pairs[place]);
    let mut word = Vec::from_iter(path.map(|(_, letter)| letter));
    word.reverse();
    word
}
