//! Merging the closest states again and again (after Eppstein, 1990).
//!
//! Pairs are searched only as far as the next merge. In a random automaton that takes about n of the n² / 2.

use std::collections::HashSet;

use statemill_runtime::memory;

use crate::automaton::Automaton;
use crate::budget::{Budget, Halt};
use crate::tuning::large::GREEDY_CANDIDATES;

const PAIRS_PER_CHECK: usize = 1 << 16;

/// A pair of states, the place of the pair that it came from, and the letter.
struct Visit {
    pair: [u16; 2],
    parent: u32,
    letter: u16,
}

/// A word that synchronizes `from`, or else two states on the way that no word merges.
pub fn merge_all(
    automaton: &Automaton,
    from: &[u32],
    budget: &Budget,
) -> Result<Result<Vec<u32>, [u32; 2]>, Halt> {
    let states = automaton.states();
    budget.require(states * states / 16)?;
    let mut search = PairSearch {
        automaton,
        is_seen: memory::zeroed(states * states / 128 + 1)?,
        queue: Vec::new(),
    };
    let (mut set, mut word) = (from.to_vec(), Vec::new());
    while set.len() > 1 {
        budget.check()?;
        let best = |words: Vec<Vec<u32>>| {
            let images = words.into_iter().map(|word| (automaton.image(&set, &word), word));
            images.min_by_key(|(image, _)| image.len()).filter(|(image, _)| image.len() < set.len())
        };
        let step = match best(automaton.alphabet().map(|letter| vec![letter]).collect()) {
            None => best(search.merging_words(&set, budget)?),
            by_a_letter => by_a_letter,
        };
        let Some((smaller, piece)) = step else { return Ok(Err([set[0], set[1]])) };
        set = smaller;
        word.extend(piece);
        budget.require(4 * word.len())?;
    }
    Ok(Ok(word))
}

struct PairSearch<'a> {
    automaton: &'a Automaton,
    is_seen: Vec<u64>,
    queue: Vec<Visit>,
}

fn number_of([low, high]: [u16; 2]) -> usize {
    usize::from(high) * (usize::from(high) - 1) / 2 + usize::from(low)
}

impl PairSearch<'_> {
    /// Some of the shortest words that merge two states of `set`.
    fn merging_words(&mut self, set: &[u32], budget: &Budget) -> Result<Vec<Vec<u32>>, Halt> {
        self.queue.drain(..).for_each(|visit| self.is_seen[number_of(visit.pair) / 64] = 0);
        let roots = set.len() * (set.len() - 1) / 2;
        budget.require(2 * roots * size_of::<Visit>())?;
        for (place, &high) in set.iter().enumerate() {
            set[..place].iter().for_each(|&low| self.visit([low, high], 0, 0));
        }
        let (mut words, mut distinct, mut level) = (Vec::new(), HashSet::new(), 0..roots);
        while words.is_empty() && !level.is_empty() {
            for place in level.clone() {
                if place % PAIRS_PER_CHECK == 0 {
                    budget
                        .check()
                        .and(budget.require(2 * self.queue.len() * size_of::<Visit>()))?;
                }
                for letter in self.automaton.alphabet() {
                    let [first, second] = self.queue[place]
                        .pair
                        .map(|state| self.automaton.step(state.into(), letter));
                    if first != second {
                        self.visit([first.min(second), first.max(second)], place, letter);
                    } else if distinct.len() < GREEDY_CANDIDATES {
                        words.extend(
                            Some(self.word_to(place, letter, roots))
                                .filter(|word| distinct.insert(word.clone())),
                        );
                    }
                }
            }
            level = level.end..self.queue.len();
        }
        Ok(words)
    }

    #[inline]
    fn visit(&mut self, pair: [u32; 2], parent: usize, letter: u32) {
        let pair = pair.map(|state| state as u16);
        let (word, bit) = (&mut self.is_seen[number_of(pair) / 64], 1 << (number_of(pair) % 64));
        if *word & bit == 0 {
            *word |= bit;
            self.queue.push(Visit { pair, parent: parent as u32, letter: letter as u16 });
        }
    }

    fn word_to(&self, mut place: usize, last: u32, roots: usize) -> Vec<u32> {
        let mut word = vec![last];
        while place >= roots {
            word.push(self.queue[place].letter.into());
            place = self.queue[place].parent as usize;
        }
        word.reverse();
        word
    }
}
