//! A block of sets turned on its side: for each state, a bit for each set.
//!
//! One vector operation then works on all the sets, and a preimage is only another order of the slices.

use fearless_simd::Simd;
use rayon::prelude::*;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::simd::SimdTask;

use super::sets::Sets;

const WORDS: usize = 8;
/// The sets in a block.
pub const BLOCK: usize = 64 * WORDS;

/// A bit for each set of a block.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Slice(pub [u64; WORDS]);

impl Slice {
    /// The first `count` sets.
    pub fn first(count: usize) -> Self {
        Self(std::array::from_fn(|word| {
            u64::MAX.checked_shr(64 - count.saturating_sub(64 * word).min(64) as u32).unwrap_or(0)
        }))
    }

    #[inline(always)]
    pub fn zip(mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        for word in 0..WORDS {
            self.0[word] = combine(self.0[word], other.0[word]);
        }
        self
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.iter().fold(0, |any, word| any | word) == 0
    }

    pub fn has(&self, set: usize) -> bool {
        self.0[set / 64] >> (set % 64) & 1 == 1
    }
}

/// Transposes 64 x 64 bits in each lane, by swapping ever smaller quarters.
#[inline(always)]
fn transpose(rows: &mut [Slice; 64]) {
    let mut mask = u64::MAX;
    for width in [32, 16, 8, 4, 2, 1] {
        mask ^= mask << width;
        for pair in 0..32 {
            let upper = pair / width * 2 * width + pair % width;
            let swapped = rows[upper]
                .zip(&rows[upper + width], |upper, lower| (upper >> width ^ lower) & mask);
            rows[upper] = rows[upper].zip(&swapped, |upper, swapped| upper ^ swapped << width);
            rows[upper + width] =
                rows[upper + width].zip(&swapped, |lower, swapped| lower ^ swapped);
        }
    }
}

/// Fills `slices`, 64 for each word of a set, from the up to [`BLOCK`] sets in `bits`.
#[inline(always)]
pub fn slice(bits: &[u64], slices: &mut [Slice]) {
    let words = slices.len() / 64;
    if bits.len() < BLOCK * words {
        slices.fill(Slice::default());
    }
    for (place, set) in bits.chunks_exact(words).enumerate() {
        for (word, &bits) in set.iter().enumerate() {
            slices[64 * word + place % 64].0[place / 64 % WORDS] = bits;
        }
    }
    for square in slices.as_chunks_mut().0 {
        transpose(square);
    }
}

/// The reverse of [`slice`]. It spoils the slices.
#[inline(always)]
fn unslice(slices: &mut [Slice], bits: &mut [u64]) {
    for square in slices.as_chunks_mut().0 {
        transpose(square);
    }
    for (place, set) in bits.chunks_exact_mut(slices.len() / 64).enumerate() {
        for (word, bits) in set.iter_mut().enumerate() {
            *bits = slices[64 * word + place % 64].0[place / 64 % WORDS];
        }
    }
}

/// Pairs of states. A set that holds the first gives a set that holds the second.
pub type Relation = Vec<[u32; 2]>;

/// Each of `sets` under the first of `relations`, then each under the second, and so on.
pub fn map(cpu: &Cpu, sets: &Sets, relations: &[Relation]) -> Sets {
    let (words, mut bits) = (sets.words, vec![0; sets.bits.len() * relations.len()]);
    bits.par_chunks_mut(sets.bits.len().max(1)).zip(relations).for_each(|(images, relation)| {
        let blocks = images
            .par_chunks_mut(BLOCK * words)
            .zip(sets.bits.par_chunks(BLOCK * words))
            .with_min_len(8);
        let scratch = || vec![Slice::default(); 2 * 64 * words];
        blocks.for_each_init(scratch, |scratch, (images, sets)| {
            cpu.vectorized(MapBlock { sets, relation, images, scratch })
        });
    });
    Sets { words, bits }
}

struct MapBlock<'a> {
    sets: &'a [u64],
    relation: &'a Relation,
    images: &'a mut [u64],
    scratch: &'a mut [Slice],
}

impl SimdTask for MapBlock<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        let (before, after) = self.scratch.split_at_mut(self.scratch.len() / 2);
        slice(self.sets, before);
        after.fill(Slice::default());
        for &[from, to] in self.relation {
            after[to as usize] = after[to as usize].zip(&before[from as usize], |a, b| a | b);
        }
        unslice(after, self.images);
    }
}
