//! Breadth-first search with a bit for every set of up to 32 states.
//!
//! Where the images are many and none outdoes another, as in Rystsov's automata, nothing is
//! quicker. The order within a level is left to chance, and the word does not depend on it.

mod gpu;

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Instant;

use fearless_simd::Simd;
use rayon::prelude::*;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::memory;
use statemill_runtime::offload::Offload;
use statemill_runtime::simd::SimdTask;

use self::gpu::Expander;
use super::task::Task;
use crate::automaton::{Automaton, NOWHERE};
use crate::budget::{Budget, Halt};
use crate::findings::Findings;
use crate::tuning::large::IMAGES_PER_PIECE;

const MAX_STATES: usize = 32;
/// The letters that one look-up serves.
const GROUP: usize = 8;

pub fn suits(automaton: &Automaton) -> bool {
    automaton.states() <= MAX_STATES
}

/// What the letters do to sets.
struct Letters {
    count: usize,
    /// For each group of letters and each byte of a set, the images of that byte's values.
    images: Vec<[[[u32; GROUP]; 256]; 4]>,
    /// For each letter, the states in which it is not defined.
    gaps: Vec<u32>,
}

impl Letters {
    fn of(automaton: &Automaton) -> Self {
        let count = automaton.letters();
        let mut images = vec![[[[0; GROUP]; 256]; 4]; count.div_ceil(GROUP)];
        let mut gaps = vec![0; count];
        for (letter, gaps) in gaps.iter_mut().enumerate() {
            for state in 0..automaton.states() {
                let target = automaton.step(state as u32, letter as u32);
                *gaps |= u32::from(target == NOWHERE) << state;
                let (table, bit) = (&mut images[letter / GROUP][state / 8], 1 << (state % 8));
                for lower in 0..bit {
                    table[bit | lower][letter % GROUP] =
                        table[lower][letter % GROUP] | 1u32.checked_shl(target).unwrap_or(0);
                }
            }
        }
        Self { count, images, gaps }
    }

    /// The images of `sets` that are not `seen`, which they then are. A thread that `is_alone`
    /// needs no lock for that.
    fn expand(&self, sets: &[u32], seen: &[AtomicU32], is_alone: bool) -> Vec<u32> {
        const RUN: usize = 32;
        let (mut new, mut unseen) = (Vec::with_capacity(2 * sets.len()), [0; RUN * GROUP]);
        // The number of words is a power of two, so this mask only spares the test of each index.
        let last = seen.len().checked_sub(1).expect("there is a word");
        let word_of = |set: u32| &seen[(set as usize / 32) & last];
        for run in sets.chunks(RUN) {
            for (tables, gaps) in self.images.iter().zip(self.gaps.chunks(GROUP)) {
                // Without a branch, the look-ups that miss the cache all wait at the same time.
                let mut count = 0;
                for &set in run {
                    let mut images = [0; GROUP];
                    for (table, byte) in tables.iter().zip(set.to_le_bytes()) {
                        for (image, more) in images.iter_mut().zip(&table[usize::from(byte)]) {
                            *image |= more;
                        }
                    }
                    for (&image, gaps) in images.iter().zip(gaps) {
                        let word = word_of(image).load(Ordering::Relaxed);
                        unseen[count % (RUN * GROUP)] = image;
                        count += usize::from((word >> (image % 32) & 1) | (set & gaps) == 0);
                    }
                }
                let mut kept = 0;
                for place in 0..count {
                    let image = unseen[place];
                    let (word, bit) = (word_of(image), 1 << (image % 32));
                    let mut before = word.load(Ordering::Relaxed);
                    if is_alone {
                        word.store(before | bit, Ordering::Relaxed);
                    } else if before & bit == 0 {
                        before = word.fetch_or(bit, Ordering::Relaxed);
                    }
                    unseen[kept % (RUN * GROUP)] = image;
                    kept += usize::from(before & bit == 0);
                }
                new.extend_from_slice(&unseen[..kept]);
            }
        }
        new
    }
}

fn mark(seen: &[AtomicU32], set: u32) {
    seen[set as usize / 32].fetch_or(1 << (set % 32), Ordering::Relaxed);
}

/// The place of the first of some `outer` sets that holds one of `sets`.
struct FirstToHold<'a> {
    outer: &'a [u32],
    sets: &'a [u32],
}

impl SimdTask for FirstToHold<'_> {
    type Output = Option<usize>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Option<usize> {
        for (place, outer) in self.outer.iter().enumerate() {
            // Without an early exit, the test is done in vectors.
            let mut least_outside = u32::MAX;
            for set in self.sets {
                least_outside = least_outside.min(set & !outer);
            }
            if least_outside == 0 {
                return Some(place);
            }
        }
        None
    }
}

pub struct BitArray<'a> {
    task: Task<'a>,
    budget: &'a Budget<'a>,
    letters: Letters,
    seen: Vec<AtomicU32>,
    /// The sets that the words of each length reach first.
    levels: Vec<Vec<u32>>,
    /// The levels that are in `seen`. A GPU has an array of its own.
    marked_levels: usize,
    sets: usize,
    gpu: Offload<Expander>,
    start: Instant,
}

impl<'a> BitArray<'a> {
    pub fn new(task: Task<'a>, budget: &'a Budget<'a>) -> Result<Self, Halt> {
        let words = (1u64 << task.automaton.states()).div_ceil(32) as usize;
        budget.require(4 * words)?;
        let letters = Letters::of(task.automaton);
        let levels = vec![vec![task.from.iter().map(|state| 1 << state).sum()]];
        let seen: Vec<AtomicU32> = memory::zeroed(words)?;
        mark(&seen, levels[0][0]);
        let gpu = budget.offload(|gpu: Gpu| Expander::new(gpu, &letters, &seen))?;
        let start = Instant::now();
        Ok(Self { task, budget, letters, seen, levels, marked_levels: 1, sets: 1, gpu, start })
    }

    /// The images that it will have made after its next step.
    pub fn work(&self) -> usize {
        self.sets * self.letters.count
    }

    /// Tries the words of the next length.
    pub fn step(&mut self, findings: &mut Findings) -> Result<(), Halt> {
        let level = self.next_level()?;
        let is_goal =
            |set: &&u32| set.is_power_of_two() && self.task.goals().contains(&set.ilog2());
        let in_piece = |sets: &[u32]| {
            // This first look is done in vectors.
            let has_single = sets.iter().fold(false, |any, set| any | (set & (set - 1) == 0));
            has_single.then(|| sets.iter().filter(is_goal).min().copied())?
        };
        let goal = level.par_chunks(IMAGES_PER_PIECE).filter_map(in_piece).min();
        let length = self.levels.len();
        findings.is_impossible = level.is_empty();
        findings.lower_bound = findings.lower_bound.max(length + usize::from(goal.is_none()));
        if let Some(goal) = goal {
            findings.word = Some(self.word_into(goal));
        }
        self.sets += level.len();
        self.levels.push(level);
        Ok(())
    }

    fn next_level(&mut self) -> Result<Vec<u32>, Halt> {
        let Self { budget, letters, seen, levels, .. } = self;
        let last = &levels[levels.len() - 1];
        let most_new = (last.len() * letters.count).min(32 * seen.len() - self.sets);
        budget.require(4 * (seen.len() + self.sets + most_new))?;
        budget.check()?;
        // The rest of the search is unknown, but likely to take longer than its start has.
        let seconds = 2.0 * self.start.elapsed().as_secs_f64();
        self.gpu.move_if_faster(budget.context, seconds, |gpu| Expander::new(gpu, letters, seen));
        if let Some(level) = budget.attempt(&mut self.gpu, |gpu| gpu.expand(last, budget))? {
            return Ok(level);
        }
        levels[self.marked_levels..].iter().flatten().for_each(|&set| mark(seen, set));
        self.marked_levels = levels.len() + 1;
        let pieces = last.par_chunks(IMAGES_PER_PIECE.div_ceil(letters.count));
        let is_alone = budget.cpu.threads() == 1 || pieces.len() == 1;
        let pieces =
            pieces.map(|sets| budget.check().map(|()| letters.expand(sets, seen, is_alone)));
        let pieces: Vec<_> = pieces.collect::<Result<_, _>>()?;
        Ok(pieces.concat())
    }

    /// Goes back through the levels, each time by the first letter that takes one of its sets into
    /// the states from which the rest of the word leads to `goal`.
    fn word_into(&self, mut goal: u32) -> Vec<u32> {
        let automaton = self.task.automaton;
        let mut word = Vec::new();
        for level in self.levels.iter().rev() {
            let preimage = |letter| {
                let leads_there = |&state: &u32| {
                    goal.checked_shr(automaton.step(state, letter))
                        .is_some_and(|bits| bits & 1 == 1)
                };
                (0..automaton.states() as u32).filter(leads_there).map(|state| 1 << state).sum()
            };
            let preimages: Vec<u32> = automaton.alphabet().map(preimage).collect();
            let first_letter =
                |sets| self.budget.cpu.vectorized(FirstToHold { outer: &preimages, sets });
            let letter = level.par_chunks(4096).with_min_len(16).filter_map(first_letter).min();
            let letter = letter.expect("each set comes from the level before");
            word.push(letter as u32);
            goal = preimages[letter];
        }
        word.reverse();
        word
    }
}
