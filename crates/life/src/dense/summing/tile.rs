//! One tile, a row at a time. Only the rows of sums that taps can still reach are kept.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd::{mask32x16, u32x16};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;
use statemill_runtime::{Result, memory};

use crate::cells::{Grid, bits};
use crate::circuit::sums::{Direction, Sums};
use crate::dense::frame::Frame;

const MAX_PLANES: usize = 8;
const LANES: usize = 16;
/// A sum reads no further back than this many rows.
const KEPT_ROWS: usize = 2;
const ODD_BITS: u64 = 0xaaaa_aaaa_aaaa_aaaa;

/// The totals of a word of cells.
type Totals<S> = [u32x16<S>; 64 / LANES];

pub struct StepTile<'a, 'b> {
    pub sums: &'a Sums,
    pub frame: Frame,
    pub source: &'a Grid,
    pub columns: Range<u64>,
    pub rows: Range<u64>,
    /// The words of each plane from row `target_top` on.
    pub target: &'a mut [&'b mut [u64]],
    pub target_top: u64,
    /// What it holds does not matter, since the sums may start anywhere.
    pub room: &'a mut Vec<u32>,
    pub monitor: Monitor<'a>,
}

impl SimdTask for StepTile<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Result<()> {
        let Sums { directions, taps, margins, .. } = self.sums;
        let [side, above] = margins.map(|margin| margin as usize);
        let own_words = (self.columns.end - self.columns.start).div_ceil(64) as usize;
        let words = own_words + (2 * side).div_ceil(64);
        let row_len = 64 * words;
        let ring_rows = 2 * above + 1;
        let needed = (ring_rows + KEPT_ROWS * directions.len()) * row_len;
        if self.room.len() < needed {
            *self.room = memory::zeroed(needed + needed / 4)?;
        }
        let mut room = std::mem::take(self.room);
        let (ring, earlier) = room.split_at_mut(ring_rows * row_len);
        let mut planes = vec![vec![0; words]; self.source.planes.len()];
        let mut reads = vec![Vec::new(); taps.len()];

        for entering in 0..(self.rows.end - self.rows.start) as usize + 2 * above {
            self.monitor.check()?;
            let y = self.rows.start as i64 - above as i64 + entering as i64;
            let row = &mut ring[entering % ring_rows * row_len..][..row_len];
            self.load([self.columns.start as i64 - side as i64, y], &mut planes);
            weigh(simd, self.sums, &planes, row);
            for (&direction, kept) in directions.iter().zip(earlier.chunks_mut(KEPT_ROWS * row_len))
            {
                let turn = entering % direction.1.max(1) as usize;
                sum(direction, row, &mut kept[turn * row_len..][..row_len]);
            }
            if entering < 2 * above {
                continue;
            }
            for (reads, taps) in reads.iter_mut().zip(taps) {
                reads.clear();
                reads.extend(taps.iter().map(|tap| {
                    let row = (entering - above).wrapping_add_signed(tap.dy as isize) % ring_rows;
                    (row * row_len + side.wrapping_add_signed(tap.dx as isize), tap.weight as u32)
                }));
            }
            self.step_row(simd, y as u64 - above as u64, ring, &reads, &mut planes);
        }
        *self.room = room;
        Ok(())
    }
}

impl StepTile<'_, '_> {
    /// Fills `planes` with the cells from a point, which may be outside the window, rightwards.
    #[inline(always)]
    fn load(&self, [left, y]: [i64; 2], planes: &mut [Vec<u64>]) {
        let window = self.frame.window;
        let end = left + 64 * planes[0].len() as i64;
        planes.iter_mut().for_each(|words| words.fill(0));
        let mut x = if window.walls[0] { left.max(0) } else { left };
        while x < end
            && let Some(stretch) = window.stretch([x, y])
        {
            let len = stretch.len.min((end - x) as u64);
            let from = stretch.first[1] * window.size[0] + stretch.first[0];
            for (words, plane) in planes.iter_mut().zip(&self.source.planes) {
                bits::copy(words, (x - left) as u64, plane, from, len);
            }
            x += len as i64;
        }
    }

    /// `reads` has each tap's place in `ring` for the row's first cell, and its weight.
    #[inline(always)]
    fn step_row<S: Simd>(
        &mut self,
        simd: S,
        y: u64,
        ring: &[u32],
        reads: &[Vec<(usize, u32)>],
        planes: &mut [Vec<u64>],
    ) {
        let Range { start: left, end } = self.columns;
        let odd_cells = if self.frame.is_odd([left, y]) { !ODD_BITS } else { ODD_BITS };
        self.load([left as i64, y as i64], planes);
        for word in 0..(end - left).div_ceil(64) as usize {
            let mut answers = [0; 2];
            for (parity, reads) in reads.iter().enumerate() {
                let totals = totals(simd, &ring[64 * word..], reads);
                let cells = if parity == 0 { !0 } else { odd_cells };
                for (answer, ranges) in answers.iter_mut().zip(&self.sums.accepted) {
                    *answer = *answer & !cells | accepted(simd, totals, ranges) & cells;
                }
            }
            let mut cells = [0; MAX_PLANES];
            cells.iter_mut().zip(&*planes).for_each(|(cells, plane)| *cells = plane[word]);
            next_states(&mut cells[..planes.len()], answers, self.sums.states);
            planes.iter_mut().zip(cells).for_each(|(plane, cells)| plane[word] = cells);
        }
        let to = (y - self.target_top) * self.source.width + left;
        for (target, words) in self.target.iter_mut().zip(planes) {
            bits::copy(target, to, words, 0, end - left);
        }
    }
}

/// Puts what each cell adds to the sums into `row`.
#[inline(always)]
fn weigh<S: Simd>(simd: S, sums: &Sums, planes: &[Vec<u64>], row: &mut [u32]) {
    row.fill(0);
    for (state, &value) in sums.values.iter().enumerate().filter(|&(_, &value)| value != 0) {
        let value = u32x16::splat(simd, value.into());
        for (word, values) in row.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            let mut cells = !0;
            for (bit, plane) in planes.iter().enumerate() {
                cells &= if state >> bit & 1 == 1 { plane[word] } else { !plane[word] };
            }
            if cells == 0 {
                continue;
            }
            for (part, values) in values.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
                let has_state = mask32x16::from_bitmask(simd, cells >> (LANES * part) & 0xffff);
                has_state.select(value, u32x16::from_slice(simd, values)).store_slice(values);
            }
        }
    }
}

/// Makes `row` a running sum. `kept` has the row that lies a step back, and gets this one.
#[inline(always)]
fn sum(direction: Direction, row: &mut [u32], kept: &mut [u32]) {
    match direction {
        (1, 0) => sum_along::<1>(row),
        (_, 0) => sum_along::<2>(row),
        (dx, _) => {
            let behind = &kept[(-dx).max(0) as usize..];
            for (sum, behind) in row[dx.max(0) as usize..].iter_mut().zip(behind) {
                *sum = sum.wrapping_add(*behind);
            }
            kept.copy_from_slice(row);
        }
    }
}

#[inline(always)]
fn sum_along<const STEP: usize>(row: &mut [u32]) {
    let mut running = [0u32; STEP];
    for cells in row.as_chunks_mut::<LANES>().0 {
        for (place, cell) in cells.iter_mut().enumerate() {
            running[place % STEP] = running[place % STEP].wrapping_add(*cell);
            *cell = running[place % STEP];
        }
    }
}

#[inline(always)]
fn totals<S: Simd>(simd: S, ring: &[u32], reads: &[(usize, u32)]) -> Totals<S> {
    let mut totals = [u32x16::splat(simd, 0); 64 / LANES];
    for &(first, weight) in reads {
        let weight = u32x16::splat(simd, weight);
        for (total, sums) in totals.iter_mut().zip(ring[first..][..64].as_chunks::<LANES>().0) {
            *total += u32x16::from_slice(simd, sums) * weight;
        }
    }
    totals
}

/// A bit for each total that is in one of `ranges`.
#[inline(always)]
fn accepted<S: Simd>(simd: S, totals: Totals<S>, ranges: &[[u32; 2]]) -> u64 {
    let mut cells = 0;
    for &[least, more] in ranges {
        for (part, total) in totals.into_iter().enumerate() {
            let is_in = (total - u32x16::splat(simd, least)).simd_le(u32x16::splat(simd, more));
            cells |= is_in.to_bitmask() << (LANES * part);
        }
    }
    cells
}

/// Steps a word of each plane, as `Dynamics::generations` does a cell.
#[inline(always)]
fn next_states(planes: &mut [u64], [is_born, survives]: [u64; 2], states: usize) {
    let dying = planes[1..].iter().fold(0, |cells, plane| cells | plane);
    let lives = !dying & (planes[0] & survives | !planes[0] & is_born);
    let mut carry = (dying | planes[0]) & !lives;
    let mut is_past_the_last = !0;
    for (bit, plane) in planes.iter_mut().enumerate() {
        *plane ^= carry;
        carry &= !*plane;
        is_past_the_last &= if states >> bit & 1 == 1 { *plane } else { !*plane };
    }
    planes.iter_mut().for_each(|plane| *plane &= !is_past_the_last);
    planes[0] |= lives;
}
