//! Conway's Life, compiled in: sums stay in registers, which no interpreted circuit can match.

use fearless_simd::prelude::*;
use statemill_runtime::simd::{gate, has_three_input_gates};

use crate::circuit::conway::{EXACTLY_ONE, LIVES, MAY_LIVE, PAIRED};
use crate::circuit::{CARRY, SUM};

/// A vector of cells, with what the rows above and below and the cells themselves need of it.
#[derive(Clone, Copy)]
struct Line<S: Simd> {
    cells: S::u64s,
    /// The left and right neighbours, or without three-input gates the two bits of their sum.
    sides: [S::u64s; 2],
    /// The two bits of the sum of each cell and both those neighbours.
    sum: [S::u64s; 2],
}

impl<S: Simd> Line<S> {
    #[inline(always)]
    fn new(simd: S, left: S::u64s, cells: S::u64s, right: S::u64s) -> Self {
        if has_three_input_gates(simd) {
            let sum = [
                gate::<{ SUM as i32 }, S>(simd, left, cells, right),
                gate::<{ CARRY as i32 }, S>(simd, left, cells, right),
            ];
            return Self { cells, sides: [left, right], sum };
        }
        let [low, high] = [left ^ right, left & right];
        Self { cells, sides: [low, high], sum: [low ^ cells, high | (low & cells)] }
    }

    /// The next generation of this line.
    #[inline(always)]
    fn next(self, simd: S, above: [S::u64s; 2], below: [S::u64s; 2]) -> S::u64s {
        let [a, b] = self.sides;
        if has_three_input_gates(simd) {
            let may_live = gate::<{ MAY_LIVE as i32 }, S>(
                simd,
                below[0],
                gate::<{ SUM as i32 }, S>(simd, above[0], a, b),
                self.cells,
            );
            let paired = gate::<{ PAIRED as i32 }, S>(
                simd,
                may_live,
                self.cells,
                gate::<{ CARRY as i32 }, S>(simd, above[0], a, b),
            );
            let exactly_one = gate::<{ EXACTLY_ONE as i32 }, S>(simd, paired, above[1], below[1]);
            return gate::<{ LIVES as i32 }, S>(simd, may_live, paired, exactly_one);
        }
        let outer = above[0] ^ below[0];
        let carry = (above[0] & below[0]) | (outer & a);
        let exactly_one_pair =
            (above[1] ^ below[1] ^ b ^ carry) & ((above[1] | below[1]) ^ (b | carry));
        exactly_one_pair & ((outer ^ a) | self.cells)
    }
}

/// A column of vectors goes down this many rows before the next, so the rows stay in the first cache.
const BURST_ROWS: usize = 24;

/// Steps `rows` rows of `stride` words, a whole number of vectors.
///
/// `next` starts at the first of them, and `current` a row and a word before it.
#[inline(always)]
pub fn step_rows<S: Simd>(simd: S, current: &[u64], next: &mut [u64], stride: usize, rows: usize) {
    let width = S::u64s::LEN;
    assert!(
        stride.is_multiple_of(width)
            && current.len() >= (rows + 2) * stride + 2
            && next.len() >= rows * stride
    );
    for top in (0..rows).step_by(BURST_ROWS) {
        let end = rows.min(top + BURST_ROWS) * stride;
        for mut word in (top * stride..(top + 1) * stride).step_by(width) {
            // SAFETY: by the assertion, a vector and its two neighbours fit in every row read here.
            let (mut above, mut own) =
                unsafe { (load(simd, current, word).sum, load(simd, current, word + stride)) };
            while word < end {
                // SAFETY: as above.
                let below = unsafe { load(simd, current, word + 2 * stride) };
                // SAFETY: by the assertion, `word` is a vector's place in one of the rows.
                own.next(simd, above, below.sum)
                    .store_slice(unsafe { next.get_unchecked_mut(word..word + width) });
                (above, own, word) = (own.sum, below, word + stride);
            }
        }
    }
}

/// The line that starts one word after `before`.
///
/// # Safety
///
/// `words` must hold a vector and two more words from `before` on.
#[inline(always)]
unsafe fn load<S: Simd>(simd: S, words: &[u64], before: usize) -> Line<S> {
    // SAFETY: the caller vouches for the length.
    let words = unsafe { words.get_unchecked(before..before + S::u64s::LEN + 2) };
    let previous = S::u64s::from_slice(simd, &words[..S::u64s::LEN]);
    let cells = S::u64s::from_slice(simd, &words[1..=S::u64s::LEN]);
    let following = S::u64s::from_slice(simd, &words[2..]);
    Line::new(simd, cells << 1 | previous >> 63, cells, cells >> 1 | following << 63)
}

/// Steps a square of 32x32 cells, between two spare rows. One more ring is spoilt each generation.
#[inline(always)]
pub fn step_square<S: Simd>(simd: S, rows: &mut [u32; 34], generations: u32) {
    let width = S::u32s::LEN;
    for _ in 0..generations {
        let before = *rows;
        for top in (0..32).step_by(width) {
            let above = square_line(simd, &before[top..][..width]).sum;
            let below = square_line(simd, &before[top + 2..][..width]).sum;
            let next = square_line(simd, &before[top + 1..][..width]).next(simd, above, below);
            next.bitcast::<S::u32s>().store_slice(&mut rows[top + 1..][..width]);
        }
    }
}

#[inline(always)]
fn square_line<S: Simd>(simd: S, rows: &[u32]) -> Line<S> {
    let cells: S::u64s = S::u32s::from_slice(simd, rows).bitcast();
    Line::new(simd, cells << 1, cells, cells >> 1)
}
