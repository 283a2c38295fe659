//! Growing preimages of single states, and keeping only the largest (Roman and Szykuła, 2015).

use hashbrown::HashSet;
use rayon::prelude::*;

use super::level::Level;
use super::task::Task;
use crate::automaton::Automaton;
use crate::budget::{Budget, Halt};
use crate::sets::{Sets, digest, size};
use crate::tuning::large::CUBE_PER_BEAM_SET;

/// A set's place shares a word with its rank.
const PLACES: u64 = 1 << 30;

/// The exact search takes about half as long again for each letter that the beam's word has too
/// many, so its beam grows with the size of the search.
pub fn width_for(automaton: &Automaton, is_for_exact: bool) -> usize {
    let states = automaton.states();
    let for_two_letters =
        if is_for_exact { (states.pow(3) / CUBE_PER_BEAM_SET).clamp(64, 1 << 16) } else { 12_288 };
    (for_two_letters * 2 / automaton.letters().max(2)).min((1 << 26) / states).max(16)
}

/// A word of fewer than `length` letters for the `task`, if the beam finds one.
pub fn shorter_than(
    length: usize,
    task: Task,
    width: usize,
    budget: &Budget,
) -> Result<Option<Vec<u32>>, Halt> {
    let Task { automaton, from, .. } = task;
    // A single state is of no use if all were there at the start.
    let least_size = if task.to.is_some() { 1 } else { 2 };
    let width = width.min(PLACES as usize / automaton.letters());
    let mut wanted = Sets::new(automaton.states());
    wanted.push(from);
    budget.require(automaton.states() * wanted.bytes())?;
    let (mut level, mut seen, mut work) = (Level::backward(task), HashSet::new(), 0);
    while level.depth() + 1 < length && level.sets.len() > 0 {
        budget.check().and(budget.require(level.bytes(true) + 16 * seen.len()))?;
        let successors = level.successors(&budget.cpu);
        let covered = |set: &[u64]| -> u32 {
            set.iter().zip(&wanted.bits).map(|(set, wanted)| (set & wanted).count_ones()).sum()
        };
        // Those that cover the most come first, and of those the largest.
        let rank = |(place, set): (usize, &[u64])| {
            let size = size(set);
            let covered = if task.is_from_all() { size } else { covered(set) };
            !(u64::from(covered) << 47 | u64::from(size) << 30 | (PLACES - 1 - place as u64))
        };
        let sets = successors.bits.par_chunks_exact(successors.words).with_min_len(4096);
        let mut ranked: Vec<u64> = sets.enumerate().map(rank).collect();
        ranked.par_sort_unstable();
        let mut places = ranked.iter().map(|rank| (rank % PLACES) as u32).peekable();
        let set = |place: &u32| successors.get(*place as usize);
        let is_done = places.peek().is_some_and(|best| covered(set(best)) as usize == from.len());
        // After so many sets the beam narrows, which bounds its time on a long word.
        work += ranked.len();
        let width = if work / 1000 > width { width.min(64) } else { width };
        // Two sets that share a digest only cost the beam a candidate.
        let kept = places
            .filter(|place| size(set(place)) >= least_size && seen.insert(digest(set(place))));
        level.advance(&successors, kept.take(width).collect());
        if is_done {
            return Ok(Some(level.word(0)));
        }
    }
    Ok(None)
}
