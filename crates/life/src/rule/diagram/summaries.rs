//! The smallest diagram of a rule that is given as a program.

use std::hash::Hash;

use super::build::Interned;
use super::{Diagram, Symmetry};

impl Diagram {
    /// The rule sums up the cells that it has seen, from `start` on: `see` adds the state at a level,
    /// and `next` gives the next state after the last. The time grows with the number of summaries.
    pub fn of_summaries<S: Copy + Eq + Hash>(
        states: usize,
        offsets: Vec<(i32, i32)>,
        start: S,
        see: impl Fn(S, usize, u8) -> S,
        next: impl Fn(S) -> u8,
    ) -> Self {
        let mut summaries = Interned::from_iter([start]);
        let mut levels = Vec::new();
        for level in 0..offsets.len() {
            let mut later = Interned::default();
            let mut children = Vec::new();
            for summary in summaries {
                let child = |state| later.insert_full(see(summary, level, state as u8)).0 as u32;
                children.extend((0..states).map(child));
            }
            levels.push(children);
            summaries = later;
        }
        merge_equal_nodes(
            &mut levels,
            states,
            summaries.into_iter().map(|it| next(it).into()).collect(),
        );
        Self { states, offsets, levels, symmetry: Symmetry::Listed(Vec::new()) }
    }
}

/// `numbers` are what the children of the last level stand for.
fn merge_equal_nodes(levels: &mut [Vec<u32>], states: usize, mut numbers: Vec<u32>) {
    for level in levels.iter_mut().rev() {
        level.iter_mut().for_each(|child| *child = numbers[*child as usize]);
        let mut nodes = Interned::default();
        numbers = level.chunks(states).map(|node| nodes.insert_full(node).0 as u32).collect();
        *level = nodes.into_iter().flatten().copied().collect();
    }
}
