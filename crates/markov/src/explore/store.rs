//! The states that a search has met, in a table that all threads fill at once.
//!
//! The outcomes of a batch have provisional numbers, in their order after those of the states. Each
//! claims its state's slot, and the least claim stands. The winners are then numbered in order,
//! which is how one thread would have numbered them. `explore.cu` does the same.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rayon::prelude::*;
use statemill_runtime::memory::pages::{huge, prefetch};
use statemill_runtime::{Result, memory};

use crate::space::State;

/// Slots are fetched this many at a time, so that their cache misses overlap.
const GROUP: usize = 32;

pub struct Store {
    words: usize,
    pub valuations: Vec<u64>,
    /// Each is 0, or half of a state's hash above its number. At most half of them are taken.
    slots: Vec<AtomicU64>,
}

/// Some outcomes of a batch, on their way to the numbers of their states.
struct Claims<'a> {
    outcomes: &'a [u64],
    first: State,
    numbers: Vec<State>,
    /// The places of those whose states are new, each with its slot.
    pending: Vec<(usize, usize)>,
    /// The ones among them that came first.
    winners: Vec<(usize, usize)>,
}

impl Store {
    pub fn new(words: usize) -> Self {
        Self { words, valuations: Vec::new(), slots: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.valuations.len() / self.words
    }

    pub fn states(&self, numbers: Range<usize>) -> &[u64] {
        &self.valuations[numbers.start * self.words..numbers.end * self.words]
    }

    /// The numbers of the states in each of `blocks`. With them, there must be fewer than 2^32.
    pub fn number(&mut self, blocks: &[&[u64]]) -> Result<Vec<Vec<State>>> {
        let (words, known) = (self.words, self.len() as State);
        let firsts = running_totals(known, blocks.iter().map(|block| block.len() / words));
        self.make_room(firsts[blocks.len()] as usize)?;
        let state = |number: State| {
            let block = firsts.partition_point(|&first| first <= number) - 1;
            &blocks[block][(number - firsts[block]) as usize * words..]
        };
        let claim = |(&outcomes, &first)| self.claim(outcomes, first, known, &state);
        let mut claims: Vec<Claims> = blocks.par_iter().zip(&firsts).map(claim).collect();

        let number_in = |slot: usize| self.slots[slot].load(Relaxed) as State;
        claims.par_iter_mut().for_each(|Claims { first, pending, winners, .. }| {
            winners
                .extend(pending.iter().filter(|own| number_in(own.1) == *first + own.0 as State));
        });
        let firsts = running_totals(known, claims.iter().map(|own| own.winners.len()));
        claims.par_iter().zip(&firsts).for_each(|(own, &first)| {
            for (number, &(_, slot)) in (first..).zip(&own.winners) {
                let slot = &self.slots[slot];
                slot.store(entry(slot.load(Relaxed), number), Relaxed);
            }
        });
        claims.par_iter_mut().for_each(|Claims { numbers, pending, .. }| {
            pending.iter().for_each(|&(place, slot)| numbers[place] = number_in(slot));
        });
        for Claims { outcomes, winners, .. } in &claims {
            for (place, _) in winners {
                self.valuations.extend(outcomes[place * words..][..words].iter().copied());
            }
        }
        Ok(claims.into_iter().map(|own| own.numbers).collect())
    }

    /// `outcome` gives the words of each provisional number, of which `known` is the first.
    fn claim<'a>(
        &self,
        outcomes: &'a [u64],
        first: State,
        known: State,
        outcome: &impl Fn(State) -> &'a [u64],
    ) -> Claims<'a> {
        let (words, mask) = (self.words, self.slots.len() - 1);
        let mut numbers = Vec::with_capacity(outcomes.len() / words);
        let mut pending = Vec::new();
        for group in outcomes.chunks(GROUP * words) {
            let mut hashes = [0; GROUP];
            for (own, state) in hashes.iter_mut().zip(group.chunks_exact(words)) {
                *own = hash(state);
                prefetch(&self.slots[*own as usize & mask]);
            }
            for (hash, state) in hashes.into_iter().zip(group.chunks_exact(words)) {
                let own = entry(hash, first + numbers.len() as State);
                let is_same = |other: u64| {
                    (other ^ own) >> 32 == 0 && {
                        let theirs = match other as State {
                            number if number < known => &self.valuations[number as usize * words..],
                            number => outcome(number),
                        };
                        theirs.iter().zip(state).all(|(a, b)| a == b)
                    }
                };
                let (slot, found) = self.probe(hash, own, is_same);
                if found as State >= known {
                    if own < found {
                        self.slots[slot].fetch_min(own, Relaxed);
                    }
                    pending.push((numbers.len(), slot));
                }
                numbers.push(found as State);
            }
        }
        Claims { outcomes, first, numbers, pending, winners: Vec::new() }
    }

    /// The slot whose entry `is_same`, or else a free one that now holds `own`; and that entry.
    #[inline(always)]
    fn probe(&self, hash: u64, own: u64, is_same: impl Fn(u64) -> bool) -> (usize, u64) {
        let mut slot = hash as usize;
        loop {
            slot &= self.slots.len() - 1;
            let mut found = self.slots[slot].load(Relaxed);
            if found == 0 {
                match self.slots[slot].compare_exchange(0, own, Relaxed, Relaxed) {
                    Ok(_) => return (slot, own),
                    Err(other) => found = other,
                }
            }
            if is_same(found) {
                return (slot, found);
            }
            slot += 1;
        }
    }

    fn make_room(&mut self, states: usize) -> Result<()> {
        if 2 * states <= self.slots.len() {
            return Ok(());
        }
        // The old table goes before the new one takes its memory.
        self.slots = Vec::new();
        self.slots = huge(memory::zeroed((2 * states).next_power_of_two())?);
        let states = self.valuations.par_chunks_exact(self.words).enumerate().with_min_len(1 << 12);
        states.for_each(|(number, state)| {
            let hash = hash(state);
            self.probe(hash, entry(hash, number as State), |_| false);
        });
        Ok(())
    }
}

/// `first`, and then its sum with more and more of `counts`.
fn running_totals(first: State, counts: impl Iterator<Item = usize>) -> Vec<State> {
    let mut totals = vec![first];
    counts.for_each(|count| totals.push(totals[totals.len() - 1] + count as State));
    totals
}

#[inline(always)]
fn entry(hash: u64, number: State) -> u64 {
    (hash >> 32 | 1) << 32 | u64::from(number)
}

#[inline(always)]
fn hash(state: &[u64]) -> u64 {
    state.iter().fold(0, |hash, word| {
        let mixed = (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let mixed = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        mixed ^ mixed >> 32
    })
}
