//! A small two-letter automaton in three words, and how a seed draws one.

use statemill_runtime::random::Stream;

use crate::automaton::Automaton;

/// A target takes four bits.
pub const MAX_STATES: usize = 16;
const LETTERS: usize = 2;

/// The targets that each half of a block of random bits gives.
const TARGETS_PER_DRAW: usize = 8;

#[derive(Clone, Copy, Debug)]
pub struct Packed {
    /// For each letter, four bits a state.
    targets: [u64; LETTERS],
    states: u64,
}

impl Packed {
    #[inline(always)]
    pub fn new(maps: [u64; LETTERS], states: usize) -> Self {
        Self { targets: maps, states: states as u64 }
    }

    pub fn maps(self) -> [u64; LETTERS] {
        self.targets
    }

    /// [`Automaton::random`] with two letters.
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

/// The targets of `letter` in a small automaton, four bits a state.
#[inline]
pub fn map_of(automaton: &Automaton, letter: u32) -> u64 {
    automaton
        .targets
        .iter()
        .skip(letter as usize)
        .step_by(automaton.letters())
        .rfold(0, |map, &target| map << 4 | u64::from(target))
}

impl From<&Automaton> for Packed {
    #[inline]
    fn from(automaton: &Automaton) -> Self {
        Self::new([0, 1].map(|letter| map_of(automaton, letter)), automaton.states())
    }
}

impl From<Packed> for Automaton {
    fn from(packed: Packed) -> Self {
        let row = |state| (0..LETTERS).map(move |letter| packed.target(state, letter));
        Self::new(LETTERS, (0..packed.states()).flat_map(row).collect())
            .expect("it was valid when packed")
    }
}
