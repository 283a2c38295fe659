//! One pass over some tiles. Each is stepped in the rows that a change can reach and cells can fill.

use std::ops::Range;

use fearless_simd::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use super::tiles::{Id, MARGIN, MARKED_COLUMNS, Marks, OWN, Plane, SIDE, Tiles};
use crate::kernel::Workspace;
use crate::tuning::SPARSE_DEPTH;

const OWN_ROWS: Range<usize> = MARGIN..MARGIN + SIDE;

/// All that decides what a pass makes of a tile, besides the cells.
#[derive(Clone, Copy, PartialEq)]
pub struct Pass {
    pub generations: usize,
    pub is_odd: bool,
    /// Whether the population is counted after each generation.
    pub counts: bool,
}

/// What a pass did to a tile.
#[derive(Clone, Copy, Default)]
pub struct Outcome {
    pub changes: Marks,
    pub counts: [u16; SPARSE_DEPTH],
    /// The rows that were stepped, in all generations.
    pub rows: u16,
    pub is_empty: bool,
}

pub struct StepTiles<'a> {
    pub tiles: &'a Tiles,
    pub ids: &'a [Id],
    pub pass: Pass,
    /// For each tile, its next planes and its outcome.
    pub planes: &'a mut [Plane],
    pub outcomes: &'a mut [Outcome],
    pub workspace: &'a mut Workspace,
    pub monitor: Monitor<'a>,
}

impl SimdTask for StepTiles<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Result<()> {
        let Self { tiles, ids, pass, planes, outcomes, workspace, monitor } = self;
        let planes = planes.chunks_mut(tiles.planes(0).len());
        for ((&id, next), outcome) in ids.iter().zip(planes).zip(outcomes) {
            let occupied = gather(simd, tiles, id, workspace);
            // A count needs all the cells, also those that will come out as they did before.
            let wanted = match pass.counts {
                true => OWN_ROWS,
                false => {
                    overlap(around(tiles.tiles[id as usize].stirred, pass.generations), OWN_ROWS)
                }
            };
            *outcome = Outcome::default();
            for generation in 1..=pass.generations {
                let margin = pass.generations - generation;
                let needed = wanted.start - margin..wanted.end + margin;
                let rows = overlap(needed, around(occupied, generation));
                let side = generation % 2;
                workspace.step(1 - side, rows.clone(), pass.is_odd == (side == 1), monitor)?;
                outcome.rows += rows.len() as u16;
                if pass.counts {
                    let rows = overlap(rows, OWN_ROWS);
                    outcome.counts[generation - 1] = count(workspace, side, next.len(), rows);
                }
            }
            take_rows(
                simd,
                workspace,
                pass.generations % 2,
                wanted,
                tiles.planes(id),
                next,
                outcome,
            );
        }
        Ok(())
    }
}

#[inline(always)]
fn overlap(a: Range<usize>, b: Range<usize>) -> Range<usize> {
    let start = a.start.max(b.start);
    start..a.end.min(b.end).max(start)
}

/// The rows from the first of `rows` to the last, and `reach` more at either end.
#[inline(always)]
fn around(rows: u64, reach: usize) -> Range<usize> {
    match rows {
        0 => 0..0,
        _ => {
            (rows.trailing_zeros() as usize).saturating_sub(reach)
                ..rows.ilog2() as usize + 1 + reach
        }
    }
}

/// A bit for each word of `cells` that is not 0.
#[inline(always)]
fn occupied_lanes<S: Simd>(simd: S, cells: S::u64s) -> u64 {
    cells.simd_eq(S::u64s::splat(simd, 0)).to_bitmask() ^ !(!0 << S::u64s::LEN)
}

/// Puts a tile with its margins on side 0, and clears side 1. Returns the rows that have cells.
#[inline(always)]
fn gather<S: Simd>(simd: S, tiles: &Tiles, id: Id, workspace: &mut Workspace) -> u64 {
    let neighbours = tiles.tiles[id as usize].neighbours;
    let width = S::u64s::LEN;
    let mut occupied = 0;
    for plane in 0..tiles.planes(id).len() {
        workspace.plane(1, plane)[..64].fill(0);
        let square = &mut workspace.plane(0, plane)[..64];
        let rows_of = |direction: usize| &tiles.planes(neighbours[direction])[plane];
        let mut add = {
            #[inline(always)]
            |west: usize, rows: Range<usize>, top: usize| {
                let [west, own, east] = [rows_of(west), rows_of(west + 1), rows_of(west + 2)];
                for done in (0..rows.len()).step_by(width) {
                    let row = rows.start + done;
                    let cells = S::u64s::from_slice(simd, &west[row..][..width]) >> SIDE as u32
                        | S::u64s::from_slice(simd, &own[row..][..width])
                        | S::u64s::from_slice(simd, &east[row..][..width]) << SIDE as u32;
                    cells.store_slice(&mut square[top + done..][..width]);
                    occupied |= occupied_lanes(simd, cells) << (top + done);
                }
            }
        };
        add(0, SIDE - MARGIN..SIDE, 0);
        add(3, 0..SIDE, MARGIN);
        add(6, 0..MARGIN, MARGIN + SIDE);
    }
    occupied
}

#[inline(always)]
fn count(workspace: &mut Workspace, side: usize, planes: usize, rows: Range<usize>) -> u16 {
    if planes == 1 {
        let cells = workspace.plane(side, 0).get(rows).unwrap_or_default();
        return cells.iter().map(|row| (row & OWN).count_ones()).sum::<u32>() as u16;
    }
    let mut population = 0;
    for row in rows {
        let cells = (0..planes).fold(0, |cells, plane| cells | workspace.plane(side, plane)[row]);
        population += (cells & OWN).count_ones() as u16;
    }
    population
}

/// Makes `next` of the `wanted` rows of `side` and the other rows of `old`, and notes the changes.
#[inline(always)]
fn take_rows<S: Simd>(
    simd: S,
    workspace: &mut Workspace,
    side: usize,
    wanted: Range<usize>,
    old: &[Plane],
    next: &mut [Plane],
    outcome: &mut Outcome,
) {
    /// From the right place on, it has the tile's own columns in each row before any given one.
    const OWN_THEN_NONE: [[u64; SIDE]; 2] = [[OWN; SIDE], [0; SIDE]];
    let before = |row: usize| {
        &OWN_THEN_NONE.as_flattened()[SIDE - (row.min(OWN_ROWS.end) - MARGIN)..][..SIDE]
    };
    let [before_start, before_end] = [before(wanted.start), before(wanted.end)];
    let width = S::u64s::LEN;
    let mut any_cells = S::u64s::splat(simd, 0);
    for (plane, (old, next)) in old.iter().zip(next).enumerate() {
        let stepped = &workspace.plane(side, plane)[OWN_ROWS];
        for row in (0..SIDE).step_by(width) {
            let is_wanted = S::u64s::from_slice(simd, &before_end[row..][..width])
                ^ S::u64s::from_slice(simd, &before_start[row..][..width]);
            let cells = S::u64s::from_slice(simd, &old[row..][..width]);
            let changed = (cells ^ S::u64s::from_slice(simd, &stepped[row..][..width])) & is_wanted;
            (cells ^ changed).store_slice(&mut next[row..][..width]);
            any_cells |= cells ^ changed;
            for (marks, columns) in outcome.changes.iter_mut().zip(MARKED_COLUMNS) {
                let changed = changed & S::u64s::splat(simd, columns);
                *marks |= occupied_lanes(simd, changed) << (MARGIN + row);
            }
        }
    }
    outcome.is_empty = occupied_lanes(simd, any_cells) == 0;
}
