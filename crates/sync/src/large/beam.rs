//! Growing preimages of single states, and keeping only the largest (Roman and Szykuła, 2015).

use std::cmp::Reverse;

use hashbrown::HashSet;
use rayon::prelude::*;

use super::Method;
use super::level::Level;
use super::sets::{Sets, digest, size};
use crate::automaton::Automaton;
use crate::budget::{Budget, Halt};

/// The exact search takes about half as long again for each letter that the beam's word has too
/// many, so its beam grows with the size of the search.
pub fn width_for(automaton: &Automaton, method: Method) -> usize {
    let states = automaton.states();
    let for_two_letters =
        if method == Method::Exact { (states.pow(3) / 1000).clamp(64, 1 << 16) } else { 12_288 };
    (for_two_letters * 2 / automaton.letters().max(2)).min((1 << 26) / states).max(16)
}

/// A word of fewer than `length` letters that synchronizes `from`, if the beam finds one.
pub fn shorter_than(
    length: usize,
    automaton: &Automaton,
    from: &[u32],
    width: usize,
    budget: &Budget,
) -> Result<Option<Vec<u32>>, Halt> {
    let mut wanted = Sets::new(automaton.states());
    wanted.push(from);
    budget.require(automaton.states() * wanted.bytes())?;
    let (mut level, mut seen, mut work) = (Level::backward(automaton), HashSet::new(), 0);
    while level.depth() + 1 < length && level.sets.len() > 0 {
        budget.check().and(budget.require(level.bytes(true) + 16 * seen.len()))?;
        let successors = level.successors(&budget.cpu);
        let rank = |(place, set): (usize, &[u64])| {
            let covered: u32 =
                set.iter().zip(&wanted.bits).map(|(set, wanted)| (set & wanted).count_ones()).sum();
            (Reverse((covered, size(set))), place as u32, digest(set))
        };
        let mut ranked: Vec<_> = successors
            .bits
            .par_chunks_exact(successors.words)
            .with_min_len(4096)
            .enumerate()
            .map(rank)
            .collect();
        ranked.par_sort_unstable();
        let is_done = ranked[0].0.0.0 as usize == from.len();
        // After so many sets the beam narrows, which bounds its time on a long word.
        work += ranked.len();
        let width = if work / 1000 > width { width.min(64) } else { width };
        // Two sets that share a digest only cost the beam a candidate.
        let kept = ranked
            .into_iter()
            .filter(|&(Reverse((_, size)), _, digest)| size > 1 && seen.insert(digest));
        level.advance(&successors, kept.take(width).map(|(_, place, _)| place).collect());
        if is_done {
            return Ok(Some(level.word(0)));
        }
    }
    Ok(None)
}
