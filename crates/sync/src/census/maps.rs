//! Maps of a few states into themselves.

use std::ops::{BitOr, Shl};

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};
use statemill_runtime::gpu::from_cuda;

use crate::automaton::Automaton;

/// Four bits a state.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Pod,
    Zeroable,
    Serialize,
    Deserialize,
)]
#[repr(transparent)]
pub struct Map(pub u64);

impl Map {
    pub fn of(targets: impl IntoIterator<Item = usize>) -> Self {
        Self(
            targets
                .into_iter()
                .enumerate()
                .map(|(state, target)| (target as u64) << (4 * state))
                .sum(),
        )
    }

    #[inline(always)]
    pub fn at(self, state: usize) -> usize {
        (self.0 >> (4 * state)) as usize & 15
    }

    #[inline(always)]
    pub fn with(self, state: usize, target: usize) -> Self {
        Self(self.0 & !(15 << (4 * state)) | (target as u64) << (4 * state))
    }

    /// Where it takes the states of `set`.
    #[inline(always)]
    pub fn image(self, set: u32, states: usize) -> u32 {
        (0..states).fold(0, |image, state| image | (set >> state & 1) << self.at(state))
    }

    /// Fills `images` with where it takes each set. Their number is a power of two.
    #[inline(always)]
    pub fn tabulate<T: Copy + From<u8> + BitOr<Output = T> + Shl<usize, Output = T>>(
        self,
        images: &mut [T],
    ) {
        images[0] = T::from(0);
        (0..images.len().ilog2() as usize).for_each(|state| self.tabulate_state(state, images));
    }

    /// The same for the sets whose highest state is `state`, once the lower ones are done.
    #[inline(always)]
    pub fn tabulate_state<T: Copy + From<u8> + BitOr<Output = T> + Shl<usize, Output = T>>(
        self,
        state: usize,
        images: &mut [T],
    ) {
        let (without, with) = images[..2 << state].split_at_mut(1 << state);
        let target = T::from(1) << self.at(state);
        with.iter_mut().zip(without).for_each(|(with, without)| *with = *without | target);
    }

    /// The number of states that lie on its cycles.
    pub fn cyclic(self, states: usize) -> u32 {
        (0..states).fold((1 << states) - 1, |set, _| self.image(set, states)).count_ones()
    }

    /// This map and then `next`.
    #[inline(always)]
    pub fn then(self, next: Self, states: usize) -> Self {
        Self::of((0..states).map(|state| next.at(self.at(state))))
    }

    /// The same map, with each state called as the permutation `names` says.
    #[inline(always)]
    pub fn renamed(self, names: Self, states: usize) -> Self {
        let entry = |state| (names.at(self.at(state)) as u64) << (4 * names.at(state));
        Self((0..states).map(entry).sum())
    }

    /// The number of different targets.
    #[inline(always)]
    pub fn rank(self, states: usize) -> u32 {
        self.image(u32::MAX, states).count_ones()
    }

    /// The map whose targets are the digits of `number` in base `states`, state 0's the highest.
    pub fn numbered(number: u64, states: usize) -> Self {
        Self::of(
            (0..states as u32)
                .rev()
                .map(|power| (number / (states as u64).pow(power)) as usize % states),
        )
    }

    /// The map with the next number.
    #[inline(always)]
    pub fn next(mut self, states: usize) -> Self {
        for state in (0..states).rev() {
            if self.at(state) + 1 < states {
                return Self(self.0 + (1 << (4 * state)));
            }
            self = self.with(state, 0);
        }
        self
    }
}

/// A renaming of the states.
#[from_cuda("maps.cuh")]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Renaming {
    forward: Map,
    backward: Map,
}

impl Renaming {
    pub fn new(forward: Map, states: usize) -> Self {
        Self {
            forward,
            backward: (0..states)
                .fold(Map(0), |backward, state| backward.with(forward.at(state), state)),
        }
    }

    /// Where `map`, with its states renamed, sends `state`.
    #[inline(always)]
    pub fn applied(self, map: Map, state: usize) -> usize {
        self.forward.at(map.at(self.backward.at(state)))
    }
}

/// The automaton with these letters.
pub fn automaton_of(letters: &[Map], states: usize) -> Automaton {
    let row = |state| letters.iter().map(move |letter| letter.at(state).min(states - 1) as u32);
    Automaton::new(letters.len(), (0..states).flat_map(row).collect())
        .expect("a census has small sizes")
}
