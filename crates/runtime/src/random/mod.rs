//! Counter-based random numbers: Philox4x32-10 (Salmon, Moraes, Dror and Shaw, SC 2011).
//!
//! A draw is a pure function of the seed and of what it is for, so no schedule can change it.
//! `philox.cuh` is the same on the GPU, and `docs/seeds.md` says how each engine uses the draws.

use fearless_simd::prelude::*;

use crate::{Error, Result};

/// The version of the mapping from a seed to cells, steps and automata.
pub const SEED_VERSION: u32 = 1;

const PHILOX_ROUNDS: usize = 10;
const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
const LOW_HALF: u64 = 0xffff_ffff;

/// A seed of 32 bits, which are easy to retype and survive programs that read JSON as doubles.
pub fn new_seed() -> Result<u64> {
    getrandom::u32().map(u64::from).map_err(Error::system)
}

/// What draws are for. Each purpose has counters of its own, so none repeats another's draws.
#[derive(Clone, Copy, Debug)]
pub enum Stream {
    /// The cells of a random grid.
    Cells = 0,
    /// The leading bits of each step of a trial.
    Steps = 1,
    /// The trailing 64 bits of each step of a trial.
    StepTails = 2,
    /// The transitions of a random automaton.
    Automata = 3,
    /// The choices and stays of a trial that is simulated directly.
    Direct = 4,
    /// The inputs of a sampled sweep.
    Inputs = 5,
}

impl Stream {
    /// A block's position in its stream has this many bits. The stream's number is above them.
    pub const POSITION_BITS: u32 = 56;

    /// The 128 random bits at `position` in the stream of the item numbered `index`.
    #[inline]
    pub fn block(self, seed: u64, index: u64, position: u64) -> [u32; 4] {
        let place = self.tag() | position;
        philox([place as u32, (place >> 32) as u32, index as u32, (index >> 32) as u32], seed)
    }

    /// [`Self::block`] in every lane of `N` vectors. Each word is the low half of its lane.
    ///
    /// A round is one long chain of dependent instructions, so several vectors go side by side.
    #[inline(always)]
    pub fn blocks<S: Simd, const N: usize>(
        self,
        seed: u64,
        indices: [S::u64s; N],
        positions: [S::u64s; N],
    ) -> [[S::u64s; 4]; N] {
        let mut counters = [[indices[0]; 4]; N];
        for (i, counter) in counters.iter_mut().enumerate() {
            let place = positions[i] | self.tag();
            *counter = [place, place >> 32, indices[i], indices[i] >> 32];
        }
        for round in 0..PHILOX_ROUNDS {
            let key = round_key(seed, round).map(u64::from);
            for counter in &mut counters {
                let [a, b, c, d] = *counter;
                let (first, second) =
                    ((a & LOW_HALF) * MULTIPLIERS[0], (c & LOW_HALF) * MULTIPLIERS[1]);
                *counter = [(second >> 32) ^ b ^ key[0], second, (first >> 32) ^ d ^ key[1], first];
            }
        }
        counters
    }

    #[inline(always)]
    fn tag(self) -> u64 {
        (self as u64) << Self::POSITION_BITS
    }
}

/// Philox4x32-10 of `counter`. The low half of `key` is the first key word.
#[inline]
pub fn philox(counter: [u32; 4], key: u64) -> [u32; 4] {
    (0..PHILOX_ROUNDS).fold(counter, |[a, b, c, d], round| {
        let key = round_key(key, round);
        let (first, second) = (u64::from(a) * MULTIPLIERS[0], u64::from(c) * MULTIPLIERS[1]);
        let (first_high, second_high) = ((first >> 32) as u32, (second >> 32) as u32);
        [second_high ^ b ^ key[0], second as u32, first_high ^ d ^ key[1], first as u32]
    })
}

/// The key of each round, for a kernel that is short of registers.
#[statemill_macros::from_cuda("philox.cuh")]
#[derive(Clone, Copy)]
pub struct RoundKeys;

impl RoundKeys {
    /// The keys of all rounds for `seed`.
    pub fn new(seed: u64) -> Self {
        Self { words: std::array::from_fn(|round| round_key(seed, round)) }
    }
}

#[inline(always)]
fn round_key(key: u64, round: usize) -> [u32; 2] {
    let stepped =
        |word: u64, step: u32| (word as u32).wrapping_add(step.wrapping_mul(round as u32));
    [stepped(key, KEY_STEPS[0]), stepped(key >> 32, KEY_STEPS[1])]
}
