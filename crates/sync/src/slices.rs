//! A block of sets turned on its side: for each state, a bit for each set.
//!
//! One vector operation then works on all the sets, and a preimage is only another order of the slices.

use bytemuck::{Pod, Zeroable};
use fearless_simd::prelude::*;
use fearless_simd::u64x8;
use rayon::prelude::*;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::memory::pages;
use statemill_runtime::simd::SimdTask;

use crate::sets::Sets;

const WORDS: usize = 8;
/// The sets in a block.
pub const BLOCK: usize = 64 * WORDS;

/// A bit for each set of a block.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Slice(pub [u64; WORDS]);

impl Slice {
    #[inline(always)]
    pub fn zip(mut self, other: &Self, combine: impl Fn(u64, u64) -> u64) -> Self {
        for word in 0..WORDS {
            self.0[word] = combine(self.0[word], other.0[word]);
        }
        self
    }

    /// Left to itself, the compiler would turn a loop over several slices into gathers.
    #[inline(always)]
    pub fn vector<S: Simd>(&self, simd: S) -> u64x8<S> {
        u64x8::simd_from(simd, self.0)
    }
}

#[inline(always)]
pub fn is_empty<S: Simd>(slice: u64x8<S>) -> bool {
    slice.simd_eq(0).all_true()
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

/// Some sets as blocks of slices. Each block ends with an empty slice.
pub struct Sliced {
    pub slices: Vec<Slice>,
    per_block: usize,
}

impl Sliced {
    pub fn new(cpu: &Cpu, sets: &Sets) -> Self {
        let per_block = 64 * sets.words + 1;
        let mut slices = pages::zeroed(sets.len().div_ceil(BLOCK) * per_block);
        let blocks = slices.par_chunks_mut(per_block).zip(sets.bits.par_chunks(BLOCK * sets.words));
        blocks.with_min_len(8).for_each(|(slices, sets)| {
            cpu.vectorized(SliceBlock { sets, slices: &mut slices[..per_block - 1] })
        });
        Self { slices, per_block }
    }

    pub fn blocks(&self) -> usize {
        self.slices.len() / self.per_block
    }

    pub fn block(&self, number: usize) -> &[Slice] {
        &self.slices[number * self.per_block..][..self.per_block]
    }

    /// The place in a block of each of `states`. What is no state gets the empty slice.
    pub fn view(&self, states: impl IntoIterator<Item = u32>) -> Vec<u32> {
        states.into_iter().map(|state| state.min(self.per_block as u32 - 1)).collect()
    }
}

struct SliceBlock<'a> {
    sets: &'a [u64],
    slices: &'a mut [Slice],
}

impl SimdTask for SliceBlock<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, _: S) {
        slice(self.sets, self.slices);
    }
}

/// Pairs of states. A set that holds the first gives a set that holds the second.
pub type Relation = Vec<[u32; 2]>;

/// Each of `sets` under the first of `relations`, then each under the second, and so on.
pub fn map(cpu: &Cpu, sets: &Sets, relations: &[Relation]) -> Sets {
    let (words, mut bits) = (sets.words, pages::zeroed(sets.bits.len() * relations.len()));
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
