//! Conway's Life, compiled in: sums stay in registers, which no interpreted circuit can match.

use std::ops::Range;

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
/// `next` starts at the first of them, and `current` a row and a word before it. With
/// `closes_rows` the two ends of a row are neighbours.
#[inline(always)]
pub fn step_rows<S: Simd>(
    simd: S,
    current: &[u64],
    next: &mut [u64],
    stride: usize,
    rows: usize,
    closes_rows: bool,
) {
    let width = S::u64s::LEN;
    assert!(
        stride.is_multiple_of(width)
            && current.len() >= (rows + 2) * stride + 2
            && next.len() >= rows * stride
    );
    for top in (0..rows).step_by(BURST_ROWS) {
        for left in (0..stride).step_by(width) {
            let words = top * stride + left..rows.min(top + BURST_ROWS) * stride;
            let column = Column { simd, current, stride };
            // SAFETY: by the assertion, both slices hold the rows, and `left` is a vector's place in one.
            unsafe {
                match (closes_rows && left == 0, closes_rows && left + width == stride) {
                    (false, false) => column.step::<false, false>(next, words),
                    (false, true) => column.step::<false, true>(next, words),
                    (true, false) => column.step::<true, false>(next, words),
                    (true, true) => column.step::<true, true>(next, words),
                }
            }
        }
    }
}

/// One vector of each row. If it is the `FIRST` or the `LAST`, its outer neighbour is the row's other end.
#[derive(Clone, Copy)]
struct Column<'a, S> {
    simd: S,
    current: &'a [u64],
    stride: usize,
}

impl<S: Simd> Column<'_, S> {
    /// # Safety
    ///
    /// `next` must hold the rows of `words`, and `current` a row and a word more on either side.
    #[inline(always)]
    unsafe fn step<const FIRST: bool, const LAST: bool>(
        self,
        next: &mut [u64],
        words: Range<usize>,
    ) {
        let (Self { simd, stride, .. }, mut word) = (self, words.start);
        // SAFETY: the caller vouches for these rows, and for those above and below them.
        unsafe {
            let (mut above, mut own) =
                (self.line::<FIRST, LAST>(word).sum, self.line::<FIRST, LAST>(word + stride));
            while word < words.end {
                let below = self.line::<FIRST, LAST>(word + 2 * stride);
                own.next(simd, above, below.sum)
                    .store_slice(next.get_unchecked_mut(word..word + S::u64s::LEN));
                (above, own, word) = (own.sum, below, word + stride);
            }
        }
    }

    /// The line that starts one word after `before`.
    ///
    /// # Safety
    ///
    /// `current` must hold its whole row, and a word more on either side.
    #[inline(always)]
    unsafe fn line<const FIRST: bool, const LAST: bool>(self, before: usize) -> Line<S> {
        let (Self { simd, current, stride }, width) = (self, S::u64s::LEN);
        // SAFETY: the caller vouches for the length.
        let (words, last, first) = unsafe {
            (
                current.get_unchecked(before..before + width + 2),
                if FIRST { *current.get_unchecked(before + stride) } else { 0 },
                if LAST { *current.get_unchecked(before + 1 + width - stride) } else { 0 },
            )
        };
        let cells = S::u64s::from_slice(simd, &words[1..=width]);
        let previous = if FIRST {
            cells.shift_elements_right::<1>(last)
        } else {
            S::u64s::from_slice(simd, &words[..width])
        };
        let following = if LAST {
            cells.shift_elements_left::<1>(first)
        } else {
            S::u64s::from_slice(simd, &words[2..])
        };
        Line::new(simd, cells << 1 | previous >> 63, cells, cells >> 1 | following << 63)
    }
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
