//! Counting flipped bits on one core, with carry-save adders that count in every bit of a vector at once.

use std::ops::Range;

use fearless_simd::prelude::*;
use statemill_expr::blocks::{LANES, Program};
use statemill_runtime::Result;
use statemill_runtime::simd::{SimdTask, gate, has_three_input_gates};

use super::Blocks;
use crate::tally::avalanche::{BITS_PER_PASS, Flips, LANE_BITS, TILE, WORD_BITS};

/// A word holds two values.
const TILE_WORDS: usize = TILE as usize / 2;
/// The vectors that the adders take before they carry.
const GROUP: usize = 16;
const LOW_BIT_OF_EACH_BYTE: u64 = u64::MAX / 0xff;

/// The second half is only there so that a tile's length can be read from anywhere in the first.
#[repr(align(64))]
struct Tile([u64; 2 * TILE_WORDS]);

pub struct CountFlips<'a> {
    pub blocks: Blocks<'a>,
    /// It stores the low 32 bits of the values.
    pub program: &'a Program,
    pub input_bits: Range<u32>,
    pub flips: &'a mut Flips,
}

impl SimdTask for CountFlips<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Result<()> {
        let mut tile = Box::new(Tile([0; _]));
        let zero = S::u64s::splat(simd, 0);
        let mut counters =
            [Counter::<S> { digits: [zero; _], carries: [zero; _] }; BITS_PER_PASS as usize];
        let counters = &mut counters[..self.input_bits.len()];
        let groups_per_tile = TILE_WORDS / 2 / (GROUP * S::u64s::LEN);
        let mut groups = 0;
        while self.fill(&mut tile)? {
            for (bit, counter) in counters.iter_mut().enumerate() {
                match bit {
                    0 => counter.add_pairs::<0>(simd, &tile),
                    1 => counter.add_pairs::<1>(simd, &tile),
                    2 => counter.add_pairs::<2>(simd, &tile),
                    3 => counter.add_pairs::<3>(simd, &tile),
                    4 => counter.add_pairs::<4>(simd, &tile),
                    5 => counter.add_pairs::<5>(simd, &tile),
                    6 => counter.add_pairs::<6>(simd, &tile),
                    _ => counter.add_pairs::<7>(simd, &tile),
                }
            }
            groups += groups_per_tile;
            if groups + groups_per_tile > u8::MAX.into() {
                groups = 0;
                for (bit, counter) in self.input_bits.clone().zip(&mut *counters) {
                    counter.move_carries(simd, self.flips.row(bit));
                }
            }
        }
        for (bit, counter) in self.input_bits.zip(counters) {
            counter.move_carries(simd, self.flips.row(bit));
            counter.add_digits_to(self.flips.row(bit));
        }
        Ok(())
    }
}

impl CountFlips<'_> {
    /// Takes the low 32 bits of the next tile's values, if there is one.
    #[inline(always)]
    fn fill(&mut self, tile: &mut Tile) -> Result<bool> {
        for out in
            bytemuck::cast_slice_mut::<u64, u32>(&mut tile.0[..TILE_WORDS]).chunks_exact_mut(LANES)
        {
            if self.blocks.next_of(self.program)?.is_none() {
                return Ok(false);
            }
            out.copy_from_slice(self.blocks.output(0).lanes());
        }
        Ok(true)
    }
}

/// A count for each bit of a vector.
#[derive(Clone, Copy)]
struct Counter<S: Simd> {
    /// Its low binary digits.
    digits: [S::u64s; GROUP.ilog2() as usize],
    /// The multiples of [`GROUP`], in the byte of that bit, in the vector for its place in the byte.
    carries: [S::u64s; 8],
}

impl<S: Simd> Counter<S> {
    /// Counts the differences within each pair of the tile for the pass's bit numbered `BIT`.
    #[inline(always)]
    fn add_pairs<const BIT: u32>(&mut self, simd: S, tile: &Tile) {
        let distance = 1 << (LANE_BITS + BIT - 1);
        let lower_of = |pair: usize| pair + (pair & !(distance - 1));
        let [mut ones, mut twos, mut fours, mut eights] = self.digits;
        for first in (0..TILE_WORDS / 2).step_by(GROUP * S::u64s::LEN) {
            let words = &tile.0[lower_of(first)..][..TILE_WORDS];
            let mut eights_carries = [ones; 2];
            for (half, eights_carry) in eights_carries.iter_mut().enumerate() {
                let mut fours_carries = [ones; 2];
                for (quarter, fours_carry) in fours_carries.iter_mut().enumerate() {
                    let mut flipped = [ones; 4];
                    for (vector, flipped) in flipped.iter_mut().enumerate() {
                        let lower = lower_of((8 * half + 4 * quarter + vector) * S::u64s::LEN);
                        let [a, b] = [&words[lower..], &words[lower + distance..]];
                        *flipped = S::u64s::from_slice(simd, &a[..S::u64s::LEN])
                            ^ S::u64s::from_slice(simd, &b[..S::u64s::LEN]);
                    }
                    let twos_carries = [
                        add(simd, &mut ones, [flipped[0], flipped[1]]),
                        add(simd, &mut ones, [flipped[2], flipped[3]]),
                    ];
                    *fours_carry = add(simd, &mut twos, twos_carries);
                }
                *eights_carry = add(simd, &mut fours, fours_carries);
            }
            let carry = add(simd, &mut eights, eights_carries);
            for (place, bytes) in (0..).zip(&mut self.carries) {
                *bytes += (carry >> place) & S::u64s::splat(simd, LOW_BIT_OF_EACH_BYTE);
            }
        }
        self.digits = [ones, twos, fours, eights];
    }

    #[inline(always)]
    fn move_carries(&mut self, simd: S, row: &mut [u64]) {
        for (place, bytes) in self.carries.iter_mut().enumerate() {
            for word in bytes.as_slice() {
                for (byte, count) in word.to_le_bytes().into_iter().enumerate() {
                    row[(8 * byte + place) % WORD_BITS] += GROUP as u64 * u64::from(count);
                }
            }
            *bytes = S::u64s::splat(simd, 0);
        }
    }

    #[inline(always)]
    fn add_digits_to(&self, row: &mut [u64]) {
        for (digit, bits) in self.digits.iter().enumerate() {
            for word in bits.as_slice() {
                (0..2 * WORD_BITS)
                    .for_each(|bit| row[bit % WORD_BITS] += (word >> bit & 1) << digit);
            }
        }
    }
}

/// Adds two vectors of bits to `digit`, and returns the carries.
#[inline(always)]
fn add<S: Simd>(simd: S, digit: &mut S::u64s, [a, b]: [S::u64s; 2]) -> S::u64s {
    const PARITY: i32 = 0x96;
    const MAJORITY: i32 = 0xe8;
    let old = *digit;
    if has_three_input_gates(simd) {
        *digit = gate::<PARITY, S>(simd, old, a, b);
        return gate::<MAJORITY, S>(simd, old, a, b);
    }
    let odd = a ^ b;
    *digit = old ^ odd;
    (a & b) | (old & odd)
}
