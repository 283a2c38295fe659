//! Images of the starting states and preimages of the goals, grown towards each other
//! (Kisielewicz, Kowalski and Szykuła, 2015; Szykuła and Zyzik, 2022).
//!
//! A word synchronizes when an image under its first part lies inside a preimage under the rest.
//! So only the least images and the greatest preimages are kept.

use rayon::prelude::*;

use super::containment::{Outdone, Tests};
use super::level::{Direction, Level};
use super::task::Task;
use crate::automaton::{Automaton, NOWHERE};
use crate::budget::{Budget, Halt};
use crate::sets::{Sets, size};
use crate::slices;
use crate::tuning::large::{
    IMAGES_PER_PREIMAGE, STEPS_PER_PRUNING, UNSTORED_WORDS, VIEWS_AT_ONCE, WORK_PER_SET,
    WORK_PER_STEP,
};

pub struct BothWays<'a> {
    automaton: &'a Automaton,
    budget: &'a Budget<'a>,
    tests: Tests<'a>,
    levels: [Level; 2],
    /// The sets of earlier levels that no other set has outdone. Dropping what those outdo keeps
    /// the levels of a long word small, and makes them run out if there is no word.
    history: Option<[Sets; 2]>,
    /// The states that some image of this length holds.
    occupied: Vec<u32>,
    work: usize,
}

impl<'a> BothWays<'a> {
    pub fn new(task: Task<'a>, budget: &'a Budget<'a>, has_history: bool) -> Result<Self, Halt> {
        let levels = [Level::forward(task), Level::backward(task)];
        Ok(Self {
            automaton: task.automaton,
            budget,
            tests: Tests::new(budget)?,
            history: has_history.then(|| levels.each_ref().map(|level| level.sets.clone())),
            levels,
            occupied: task.from.into(),
            work: 0,
        })
    }

    /// The letters on both sides together.
    pub fn length(&self) -> usize {
        self.levels[0].depth() + self.levels[1].depth()
    }

    pub fn has_run_out(&self) -> bool {
        self.levels.iter().any(|level| level.sets.len() == 0)
    }

    /// The side that takes the next step.
    fn narrower(&self) -> usize {
        usize::from(self.levels[1].sets.len() * IMAGES_PER_PREIMAGE < self.levels[0].sets.len())
    }

    /// What it will have cost after its next step, in the images that a bit array makes in that time.
    pub fn work(&self) -> usize {
        let side = self.narrower();
        let old = self.history.as_ref().map_or(0, |history| history[side].len());
        let sets = self.levels[side].sets.len() * self.automaton.letters() + old;
        self.work + WORK_PER_STEP + WORK_PER_SET * sets
    }

    /// A word of `length` letters, if there is one. Its middle is tried without storing the sets.
    pub fn word_of(&mut self, length: usize) -> Result<Option<Vec<u32>>, Halt> {
        let letters = self.automaton.letters().max(2);
        let [on_cpu, on_gpu] = UNSTORED_WORDS.map(|words| words.ilog(letters) as usize);
        while self.length() + on_gpu < length && self.grow()? {}
        // Tests cost a GPU so little that it stores fewer sets, but it may then find another word.
        // So if there is any, it takes the CPU's way after all.
        let gap = length - self.length();
        if gap > on_cpu && self.has_gpu_for(gap) && self.meet(gap, true)?.is_none() {
            return Ok(None);
        }
        while self.length() + on_cpu < length && self.grow()? {}
        self.meet(length - self.length(), true)
    }

    fn has_gpu_for(&mut self, gap: usize) -> bool {
        let [images, preimages] = self.levels.each_ref().map(|level| level.sets.len());
        let views = (self.automaton.letters() as f64).powi(gap as i32);
        self.tests.has_gpu_for(images, preimages, views)
    }

    /// Takes a step on the side that has fewer sets, unless there is no memory for it.
    pub fn grow(&mut self) -> Result<bool, Halt> {
        let side = self.narrower();
        let stored = self.history.iter().flatten().map(|sets| 4 * sets.bytes()).sum::<usize>();
        let level = &self.levels[side];
        let bytes = level.bytes(true) + 4 * self.levels[1 - side].bytes(false) + stored;
        let is_numberable = level.sets.len() * self.automaton.letters() < 1 << 31;
        if !is_numberable || self.budget.require(bytes).is_err() {
            return Ok(false);
        }
        self.budget.check()?;
        self.work = self.work();
        let (direction, depth) = (level.direction, level.depth() + 1);
        let mut candidates = level.successors(&self.budget.cpu);
        let is_usable = |&place: &u32| {
            level.is_defined(place as usize)
                && candidates.get(place as usize).iter().any(|&word| word != 0)
        };
        let new = candidates.len() as u32;
        let mut kept: Vec<u32> =
            (0..new).into_par_iter().with_min_len(4096).filter(is_usable).collect();
        if let Some(history) = &self.history {
            candidates.bits.extend(&history[side].bits);
            // Of equal sets the first stays, which must be the old one.
            kept.splice(..0, new..candidates.len() as u32);
        }
        // What outdoes a set also outdoes its successors, so it can as well be dropped a little later.
        if self.history.is_some()
            || self.automaton.letters() > 2
            || depth.is_multiple_of(STEPS_PER_PRUNING[side])
        {
            kept = self.undominated(&candidates, &kept, direction)?;
        }
        if let Some(history) = &mut self.history {
            history[side] = candidates.select(&kept);
            kept.retain(|&place| place < new);
        }
        self.levels[side].advance(&candidates, kept);
        if direction == Direction::Forward {
            self.forget_unreachable_states();
        }
        Ok(true)
    }

    /// A state that no later image can hold does not matter in a preimage. Without it, more of
    /// them are outdone.
    fn forget_unreachable_states(&mut self) {
        let automaton = self.automaton;
        let images = automaton.alphabet().map(|letter| automaton.image(&self.occupied, &[letter]));
        let mut occupied = Vec::from_iter(images.flatten().filter(|&state| state != NOWHERE));
        occupied.sort_unstable();
        occupied.dedup();
        if occupied != self.occupied {
            let paths = automaton.paths_from(&occupied);
            self.levels[1].keep_states(|state| paths.contains_key(&state));
            self.occupied = occupied;
        }
    }

    /// The states, those first that rule out the most: common in inner sets, and rare in outer ones.
    fn order(&self, inner: &Sets, outer: &Sets) -> Vec<u32> {
        let states = self.automaton.states();
        let mut scores = inner.frequencies(states);
        for (score, share) in scores.iter_mut().zip(outer.frequencies(states)) {
            *score *= 1.0 - share;
        }
        let mut order: Vec<u32> = (0..states as u32).collect();
        order.sort_by(|&a, &b| scores[b as usize].total_cmp(&scores[a as usize]));
        order
    }

    /// The distinct `sets`, sorted, with each state called by its place in `order`; and where each was.
    fn arranged(&self, sets: &Sets, order: &[u32]) -> (Sets, Vec<u32>) {
        let renaming = (0..).zip(order).map(|(place, &state)| [state, place]).collect();
        let renamed = slices::map(&self.budget.cpu, sets, &[renaming]);
        let places = renamed.sorted_places();
        (renamed.select(&places), places)
    }

    /// Of the sets at `places`, those of the least images, or of the greatest preimages.
    fn undominated(
        &mut self,
        all: &Sets,
        places: &[u32],
        direction: Direction,
    ) -> Result<Vec<u32>, Halt> {
        let sets = all.select(places);
        let order = self.order(&sets, &sets);
        let (inner, distinct) = self.arranged(&sets, &order);
        let (outdone, ranks) = match direction {
            Direction::Forward => (Outdone::Outer, Vec::from_iter(0..inner.len() as u32)),
            Direction::Backward => (Outdone::Inner, largest_first(&inner)),
        };
        let mut own = vec![0; ranks.len()];
        (0..).zip(&ranks).for_each(|(rank, &place)| own[place as usize] = rank);
        let on_gpu = self.tests.has_gpu_for(inner.len(), inner.len(), 1.0);
        let by_size = (direction == Direction::Backward).then(|| inner.select(&ranks));
        let both = [&inner, by_size.as_ref().unwrap_or(&inner)];
        let marks = self.tests.outdone(both, &own, outdone, on_gpu)?;
        let kept = distinct.into_iter().zip(marks).filter(|(_, is_outdone)| !is_outdone);
        Ok(kept.map(|(place, _)| places[place as usize]).collect())
    }

    /// A word that takes an image into a preimage by `gap` letters between them, with their own
    /// words. If it is a `large` test, any GPU at hand does it.
    pub fn meet(&mut self, gap: usize, is_large: bool) -> Result<Option<Vec<u32>>, Halt> {
        let on_gpu = self.has_gpu_for(gap) || is_large;
        let (automaton, [forward, backward]) = (self.automaton, &self.levels);
        let order = self.order(&forward.sets, &backward.sets);
        let (images, places) = self.arranged(&forward.sets, &order);
        // Large preimages hold the most images, and a block of small ones turns back at once.
        let ranks = largest_first(&backward.sets);
        let preimages = backward.sets.select(&ranks);
        let view = |word: &Vec<u32>| {
            let mut states = order.clone();
            for &letter in word {
                let defined = states.iter_mut().filter(|state| **state != NOWHERE);
                defined.for_each(|state| *state = automaton.step(*state, letter));
            }
            states
        };
        let mut words = words_of(gap, automaton);
        let batches = std::iter::from_fn(|| {
            let batch = Vec::from_iter(words.by_ref().take(VIEWS_AT_ONCE));
            (!batch.is_empty()).then(|| batch.par_iter().with_min_len(16).map(view).collect())
        });
        let hit = self.tests.first_hit([&images, &preimages], batches, on_gpu)?;
        Ok(hit.map(|hit| {
            let middle = words_of(gap, automaton).nth(hit.view).expect("each view is of a word");
            let [start, end] = [places[hit.inner], ranks[hit.outer]].map(|place| place as usize);
            [forward.word(start), middle, backward.word(end)].concat()
        }))
    }
}

/// All words of one length, in dictionary order.
fn words_of(length: usize, automaton: &Automaton) -> impl Iterator<Item = Vec<u32>> {
    std::iter::successors(Some(vec![0; length]), move |word| {
        let place = word.iter().rposition(|&letter| letter + 1 < automaton.alphabet().end)?;
        Some([&word[..place], &[word[place] + 1], &vec![0; length - place - 1]].concat())
    })
}

/// The places of `sets` by their sizes.
fn largest_first(sets: &Sets) -> Vec<u32> {
    let sizes = sets.bits.par_chunks_exact(sets.words).with_min_len(4096).map(size);
    let sizes: Vec<u32> = sizes.collect();
    let mut starts = vec![0; 64 * sets.words + 1];
    sizes.iter().for_each(|&size| starts[size as usize] += 1);
    starts.iter_mut().rev().fold(0, |larger, count| larger + std::mem::replace(count, larger));
    let mut places = vec![0; sizes.len()];
    for (place, size) in (0..).zip(sizes) {
        places[starts[size as usize]] = place;
        starts[size as usize] += 1;
    }
    places
}
