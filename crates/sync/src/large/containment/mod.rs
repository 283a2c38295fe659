//! Which sets of one list lie inside which sets of another, on the CPU or a GPU.
//!
//! The inner sets form a trie, and the outer ones are sliced. An inner set calls its states by
//! numbers of its own, and a *view* says which state an outer set must hold for each. So a word
//! between an image and a preimage is only another view.

mod gpu;
mod trie;

use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use statemill_runtime::offload::Offload;

use self::gpu::Walker;
use self::trie::{Trie, Walk};
use crate::automaton::NOWHERE;
use crate::budget::{Budget, Halt};
use crate::sets::{Sets, members};
use crate::slices::{BLOCK, Slice, Sliced};
use crate::tuning::large::{SHORTEST_GPU_TEST, test_seconds};

/// Which of two sets is outdone if one lies inside the other.
#[derive(Clone, Copy, PartialEq)]
pub enum Outdone {
    Inner,
    Outer,
}

/// An inner set that lies inside an outer one. Every device finds the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Hit {
    block: usize,
    pub view: usize,
    pub inner: usize,
    pub outer: usize,
}

pub struct Tests<'a> {
    budget: &'a Budget<'a>,
    gpu: Offload<Walker>,
}

impl<'a> Tests<'a> {
    pub fn new(budget: &'a Budget<'a>) -> Result<Self, Halt> {
        Ok(Self { budget, gpu: budget.offload(Walker::new)? })
    }

    /// Whether there is a GPU for a test of so many sets and views. One is started if that pays.
    pub fn has_gpu_for(&mut self, inner: usize, outer: usize, views: f64) -> bool {
        let seconds = test_seconds(inner, outer, views) / self.budget.cpu.threads() as f64;
        self.gpu.move_if_faster(self.budget.context, seconds, Walker::new);
        self.gpu.get().is_some() && seconds >= SHORTEST_GPU_TEST
    }

    fn trie<'s>(&self, inner: &'s Sets, on_gpu: bool) -> Trie<'s> {
        Trie::new(
            inner,
            if on_gpu && self.gpu.get().is_some() { gpu::MOST_DEPTH } else { usize::MAX },
        )
    }

    /// For each of some sets, whether another outdoes it. They are given twice: sorted as
    /// `inner` sets, and in any order as `outer` ones. `own` has each inner set's outer place.
    /// The answer is in the order of the side that is `outdone`.
    pub fn outdone(
        &mut self,
        [inner, outer]: [&Sets; 2],
        own: &[u32],
        outdone: Outdone,
        on_gpu: bool,
    ) -> Result<Vec<bool>, Halt> {
        let (budget, trie) = (self.budget, self.trie(inner, on_gpu));
        let outer = Sliced::new(&budget.cpu, outer);
        let views = [outer.view(0..64 * inner.words as u32)];
        let on_walker =
            |walker: &mut Walker| walker.load(&trie, &outer)?.outdone(&views, own, outdone, budget);
        if on_gpu && let Some(marks) = budget.attempt(&mut self.gpu, on_walker)? {
            return Ok(marks);
        }
        let marks = Vec::from_iter(own.iter().map(|_| AtomicBool::new(false)));
        (0..outer.blocks()).into_par_iter().with_max_len(1).try_for_each(|block| {
            let mut larger = Slice::default();
            let found = |_, inner: usize, mut mask: Slice| {
                let own = own[inner] as usize;
                if own / BLOCK == block {
                    mask.0[own % BLOCK / 64] &= !(1 << (own % 64));
                }
                larger = larger.zip(&mask, |a, b| a | b);
                if outdone == Outdone::Inner && mask.0 != Slice::default().0 {
                    marks[inner].store(true, Ordering::Relaxed);
                }
            };
            let (roots, slices) = (&trie.roots[..], outer.block(block));
            budget.cpu.vectorized(Walk { trie: &trie, roots, slices, views: &views, found });
            for set in members(&larger.0).filter(|_| outdone == Outdone::Outer) {
                marks[block * BLOCK + set].store(true, Ordering::Relaxed);
            }
            budget.check()
        })?;
        Ok(marks.into_iter().map(AtomicBool::into_inner).collect())
    }

    /// The least hit in the first batch of views that has one. The views count through all batches.
    /// Each has a state, or [`NOWHERE`], for every state of the `inner` sets.
    pub fn first_hit(
        &mut self,
        [inner, outer]: [&Sets; 2],
        batches: impl Iterator<Item = Vec<Vec<u32>>>,
        on_gpu: bool,
    ) -> Result<Option<Hit>, Halt> {
        let (budget, trie) = (self.budget, self.trie(inner, on_gpu));
        let outer = Sliced::new(&budget.cpu, outer);
        let load = |walker: &mut Walker| walker.load(&trie, &outer);
        let loaded = if on_gpu { budget.attempt(&mut self.gpu, load)? } else { None };
        let least_in = |block: usize, views: &[Vec<u32>]| {
            let of_root = |root: &[u32]| {
                let mut least = Vec::new();
                let found = |view, inner, mask: Slice| {
                    let outer = members(&mask.0).map(|set| block * BLOCK + set).next();
                    least.extend(outer.map(|outer| Hit { block, view, inner, outer }));
                    least.sort_unstable();
                    least.truncate(1);
                };
                let slices = outer.block(block);
                budget.cpu.vectorized(Walk { trie: &trie, roots: root, slices, views, found });
                budget.check().map(|()| least)
            };
            let hits: Vec<_> = trie.roots.par_chunks(1).map(of_root).collect::<Result<_, _>>()?;
            Ok::<_, Halt>(hits.into_iter().flatten().min())
        };
        let mut earlier_views = 0;
        for batch in batches {
            let views = Vec::from_iter(batch.into_iter().map(|mut states| {
                states.resize(64 * inner.words, NOWHERE);
                outer.view(states)
            }));
            let on_walker = match &loaded {
                Some(loaded) => {
                    budget.attempt(&mut self.gpu, |_| loaded.first_hit(&views, budget))?
                }
                None => None,
            };
            let hit = match on_walker {
                Some(None) => None,
                // The GPU only says where to look.
                Some(Some([block, view])) => {
                    let hit = least_in(block, &views[view..=view])?;
                    Some(Hit { view, ..hit.expect("both devices find the same sets") })
                }
                None => (0..outer.blocks())
                    .into_par_iter()
                    .by_exponential_blocks()
                    .find_map_first(|block| least_in(block, &views).transpose())
                    .transpose()?,
            };
            if let Some(hit) = hit {
                return Ok(Some(Hit { view: earlier_views + hit.view, ..hit }));
            }
            earlier_views += views.len();
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use statemill_runtime::random::philox;
    use statemill_runtime::{Context, on_every_device};

    use super::*;
    use crate::sets::contains_all;

    /// Sorted sets that have `common` first states, and each other state with one chance in `rarity`.
    fn drawn(states: u32, count: u32, common: u32, rarity: u32) -> Sets {
        let mut sets = Sets::new(states as usize);
        for set in 0..count {
            let has = |&state: &u32| {
                state < common
                    || philox([set, state, rarity, 0], 1)[0].is_multiple_of(rarity + set % 4)
            };
            sets.push(&Vec::from_iter((0..states).filter(has).chain([set % states])));
        }
        sets.select(&sets.sorted_places())
    }

    fn tests_match_a_loop_over_all_pairs(context: &Context) {
        let budget = Budget::new(context, Duration::MAX, None).unwrap();
        let Ok(mut tests) = Tests::new(&budget) else { panic!("the device does not start") };
        // The last two have more states than a GPU caches, and longer ways than it walks.
        for (states, count, common, rarity) in
            [(20, 5000, 0, 3), (400, 1100, 0, 60), (70, 90, 50, 4)]
        {
            let (inner, order) = (drawn(states, count, common, rarity), Vec::from_iter(0..states));
            let own = Vec::from_iter(0..inner.len() as u32);
            for side in [Outdone::Inner, Outdone::Outer] {
                let is_outdone = |set: &[u64]| {
                    inner.iter().filter(|&other| other != set).any(|other| match side {
                        Outdone::Inner => contains_all(other, set),
                        Outdone::Outer => contains_all(set, other),
                    })
                };
                let marks = tests.outdone([&inner, &inner], &own, side, true).ok();
                assert_eq!(marks, Some(inner.iter().map(is_outdone).collect()));
            }
            let outer = drawn(states, 1500, common, rarity / 2);
            let turned = Vec::from_iter(order.iter().map(|state| (state + 1) % states));
            let views = vec![vec![NOWHERE; order.len()], turned, order];
            let hits = (0..outer.len()).flat_map(|set| (1..3).map(move |view| (set, view)));
            let hits = hits.filter_map(|(place, view)| {
                let holds =
                    |state: u32| outer.get(place)[state as usize / 64] >> (state % 64) & 1 == 1;
                let inner =
                    inner.iter().position(|set| members(set).all(|i| holds(views[view][i])))?;
                Some(Hit { block: place / BLOCK, view, inner, outer: place })
            });
            let least = hits.min();
            assert!(least.is_some());
            assert_eq!(
                tests.first_hit([&inner, &outer], [views].into_iter(), true).ok(),
                Some(least)
            );
        }
        assert_eq!(budget.used_gpu().is_some(), context.device().is_gpu());
    }

    on_every_device!(tests_match_a_loop_over_all_pairs);
}
