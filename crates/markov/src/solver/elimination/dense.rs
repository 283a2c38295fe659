//! Eliminating the first states of a dense front.
//!
//! An entry takes its pivots' products one by one, in their order and never fused. So the vector
//! code has the same bits as the plain one.

use fearless_simd::f64x4;
use fearless_simd::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::simd::SimdTask;

use crate::number::{Number, careful_sum};
use crate::solver::resources::Effort;
use crate::tuning::{DENSE_DISCOUNT, MULTIPLICATIONS_PER_THREAD, PANEL};

/// A tile of this many rows and [`TILE_VECTORS`] stays in registers.
const TILE_ROWS: usize = 4;
const TILE_VECTORS: usize = 2;
const LANES: usize = 4;

/// Some finished pivots' rows.
struct Panel<'a, N> {
    rows: &'a [N],
    /// The column of the first of them.
    first: usize,
    width: usize,
}

/// Eliminates the first `pivots` of `size` states, and returns what each one's row was divided by.
///
/// Entries on the diagonal mean nothing. The last column is the exit.
pub fn eliminate<N: Number>(
    effort: &Effort,
    matrix: &mut [N],
    size: usize,
    pivots: usize,
) -> Result<Vec<N>> {
    let width = size + 1;
    let mut totals = Vec::with_capacity(pivots);
    for first in (0..pivots).step_by(PANEL) {
        effort.monitor.check()?;
        let count = PANEL.min(pivots - first);
        let (panel, later) = matrix[first * width..].split_at_mut(count * width);
        for pivot in 0..count {
            let (rows, rest) = panel.split_at_mut(pivot * width);
            Panel { rows, first, width }.bypass(effort, &mut rest[..width]);
            let onward = &mut rest[first + pivot + 1..width];
            // A total that has underflowed shows in the number of steps.
            let total = careful_sum(onward);
            onward.iter_mut().for_each(|share| *share = share.over(&total));
            totals.push(total);
        }
        let per_row = count * (width - first);
        let rows_per_thread = (MULTIPLICATIONS_PER_THREAD / N::COST as usize / per_row + 1)
            .next_multiple_of(TILE_ROWS);
        let panel = Panel { rows: panel, first, width };
        effort.for_chunks(later, rows_per_thread * width, |_, rows| panel.bypass(effort, rows));
        let operations = (per_row * (size - first)) as u64;
        effort.spend(if N::COST == 1 { operations / DENSE_DISCOUNT } else { operations });
    }
    Ok(totals)
}

impl<N: Number> Panel<'_, N> {
    /// Sends what `rows` have for these pivots on to where the pivots lead.
    fn bypass(&self, effort: &Effort, rows: &mut [N]) {
        let Self { first, width, .. } = *self;
        match N::doubles(self.rows).zip(N::doubles_mut(rows)).filter(|_| !effort.is_plain()) {
            Some((pivots, rows)) => {
                effort.cpu.vectorized(Bypass(Panel { rows: pivots, first, width }, rows))
            }
            None => rows.chunks_mut(width).for_each(|row| self.bypass_plainly(row, 0..width)),
        }
    }

    #[inline(always)]
    fn bypass_plainly(&self, row: &mut [N], columns: std::ops::Range<usize>) {
        for (pivot, onward) in (self.first..).zip(self.rows.chunks_exact(self.width)) {
            let sent = row[pivot].clone();
            let columns = columns.start.max(pivot + 1)..columns.end;
            if !sent.is_zero() {
                let entries = row[columns.clone()].iter_mut().zip(&onward[columns]);
                entries.for_each(|(entry, share)| entry.add_product(&sent, share));
            }
        }
    }
}

struct Bypass<'a>(Panel<'a, f64>, &'a mut [f64]);

impl SimdTask for Bypass<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self(panel, rows) = self;
        let after_panel = panel.first + panel.rows.len() / panel.width;
        // The columns that fill no tile go with the panel's own.
        let tiled = after_panel + (panel.width - after_panel) % (TILE_VECTORS * LANES);
        let mut groups = rows.chunks_exact_mut(TILE_ROWS * panel.width);
        for group in &mut groups {
            for row in group.chunks_exact_mut(panel.width) {
                panel.bypass_plainly(row, 0..tiled);
            }
            for column in (tiled..panel.width).step_by(TILE_VECTORS * LANES) {
                update_tile(simd, &panel, group, column);
            }
        }
        for row in groups.into_remainder().chunks_exact_mut(panel.width) {
            panel.bypass_plainly(row, 0..panel.width);
        }
    }
}

#[inline(always)]
fn update_tile<S: Simd>(simd: S, panel: &Panel<f64>, group: &mut [f64], column: usize) {
    let Panel { first, width, .. } = *panel;
    let mut tile = [[f64x4::splat(simd, 0.0); TILE_VECTORS]; TILE_ROWS];
    for (row, vectors) in tile.iter_mut().enumerate() {
        *vectors = load(simd, &group[row * width + column..]);
    }
    for (pivot, onward) in (first..).zip(panel.rows.chunks_exact(width)) {
        let shares = load(simd, &onward[column..]);
        for (row, vectors) in tile.iter_mut().enumerate() {
            let sent = f64x4::splat(simd, group[row * width + pivot]);
            for (vector, share) in vectors.iter_mut().zip(shares) {
                *vector += sent * share;
            }
        }
    }
    for (row, vectors) in tile.iter().enumerate() {
        for (number, vector) in vectors.iter().enumerate() {
            vector.store_slice(&mut group[row * width + column + number * LANES..][..LANES]);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, entries: &[f64]) -> [f64x4<S>; TILE_VECTORS] {
    let entries = &entries[..TILE_VECTORS * LANES];
    [f64x4::from_slice(simd, &entries[..LANES]), f64x4::from_slice(simd, &entries[LANES..])]
}
