//! A small automaton in three words, and how a seed draws one.

use bytemuck::{Pod, Zeroable};
use statemill_runtime::random::Stream;

use crate::automaton::{Automaton, LETTERS};

/// Each half of a block of random bits gives this many targets. Using at most 32 of its 64 bits
/// keeps every automaton's probability within a factor of 1 ± 2^-30 of uniform.
const TARGETS_PER_DRAW: usize = 8;

/// `Automaton` in `automaton.cuh`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Packed {
    /// For each letter, four bits a state.
    targets: [u64; LETTERS],
    states: u64,
}

impl Packed {
    /// The automaton numbered `index` among the random ones of `seed`.
    #[inline(always)]
    pub fn random(states: usize, seed: u64, index: u64) -> Self {
        let mut targets = [0; LETTERS];
        for first in (0..states).step_by(TARGETS_PER_DRAW) {
            let block = Stream::Automata.block(seed, index, (first / TARGETS_PER_DRAW) as u64);
            for (letter, targets) in targets.iter_mut().enumerate() {
                // The targets are the leading digits of a binary fraction, written in base `states`.
                let mut fraction =
                    u64::from(block[2 * letter]) << 32 | u64::from(block[2 * letter + 1]);
                for state in first..states.min(first + TARGETS_PER_DRAW) {
                    let product = u128::from(fraction) * states as u128;
                    *targets |= ((product >> 64) as u64) << (4 * state);
                    fraction = product as u64;
                }
            }
        }
        Self { targets, states: states as u64 }
    }

    #[inline(always)]
    pub fn states(self) -> usize {
        self.states as usize
    }

    #[inline(always)]
    pub fn target(self, state: usize, letter: usize) -> u32 {
        (self.targets[letter] >> (4 * state)) as u32 & 0xf
    }
}

impl From<&Automaton> for Packed {
    fn from(automaton: &Automaton) -> Self {
        let pack = |letter| {
            (0..automaton.states())
                .map(|state| (automaton.target(state, letter) as u64) << (4 * state))
                .sum()
        };
        Self { targets: std::array::from_fn(pack), states: automaton.states() as u64 }
    }
}

impl From<Packed> for Automaton {
    fn from(packed: Packed) -> Self {
        let row = |state| (0..LETTERS).map(move |letter| packed.target(state, letter));
        Self::new(LETTERS, (0..packed.states()).flat_map(row).collect())
            .expect("it was valid when packed")
    }
}
