//! One pass: the awake blocks go onto sheets, take some steps there, and come back.

use fearless_simd::prelude::*;
use fearless_simd::u64x4;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use super::tile::{
    BLOCKS, Block, COLUMNS, LENT, OWN, PASS, REACH, Side, Tile, run, stretches, twice, widened,
};
use super::{ENDS, Field, Stepper, Stretch};
use crate::tuning::soups::SHEET_BLOCKS;

/// The blocks that are copied at once. The last vector of a stretch overlaps the one before.
const VECTOR: usize = 4;

struct Advance<'a> {
    field: &'a mut Field,
    stepper: &'a Stepper,
    monitor: Monitor<'a>,
}

impl SimdTask for Advance<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Result<()> {
        let Self { field, stepper, monitor } = self;
        let mut stretches = std::mem::take(&mut field.stretches);
        field.lay_out(simd, stepper, &mut stretches)?;
        let is_observed = field.is_tracing || field.populations.is_some();
        for on_sheet in stretches.chunk_by(|a, b| a.sheet == b.sheet) {
            let Stretch { sheet, start, len, .. } = on_sheet[on_sheet.len() - 1];
            for generation in 0..PASS {
                field.sheets[sheet].step(generation % 2, start + len + REACH, monitor)?;
                for stretch in on_sheet.iter().take_while(|_| is_observed) {
                    field.observe(stretch, generation);
                }
            }
        }
        for stretch in &stretches {
            if field.planes == 1 {
                field.take_back(simd, stretch);
            } else {
                field.take_back_planes(stretch);
            }
        }
        field.stretches = stretches;
        Ok(())
    }
}

impl Field {
    /// Runs [`PASS`] generations, always with the same `stepper`.
    pub fn advance(&mut self, stepper: &Stepper, monitor: Monitor) -> Result<()> {
        if self.is_asleep() {
            return Ok(());
        }
        stepper.vectorized(Advance { field: self, stepper, monitor })
    }

    /// Copies the awake blocks to the sheets, and puts them to sleep.
    #[inline(always)]
    fn lay_out<S: Simd>(
        &mut self,
        simd: S,
        stepper: &Stepper,
        laid: &mut Vec<Stretch>,
    ) -> Result<()> {
        laid.clear();
        let mut sheet = 0;
        let mut filled = 0;
        for &id in &self.awake {
            let id = id as usize;
            let awake = std::mem::take(&mut self.tiles[id].awake);
            // A gap that two margins would fill is as cheap to step.
            let gaps = !widened(!widened(awake)) & !ENDS;
            for (first, len) in stretches(awake | gaps) {
                let with_margins = len + 2 * REACH;
                if filled + with_margins > SHEET_BLOCKS {
                    sheet += 1;
                    filled = 0;
                }
                if sheet == self.sheets.len() {
                    self.sheets.push(stepper.sheet(self.planes)?);
                }
                for plane in 0..self.planes {
                    let target = &mut self.sheets[sheet].plane(0, plane)[filled..][..with_margins];
                    copy_with_margins(simd, &self.tiles, [id, plane], first, target);
                }
                laid.push(Stretch { tile: id, first, len, sheet, start: filled + REACH });
                filled += with_margins;
            }
        }
        self.awake.clear();
        Ok(())
    }

    #[inline(always)]
    fn observe(&mut self, stretch: &Stretch, generation: usize) {
        let Stretch { first, len, .. } = *stretch;
        let tile = &mut self.tiles[stretch.tile];
        let sheet = &mut self.sheets[stretch.sheet];
        let stepped = sheet.live(1 - generation % 2, stretch.start..stretch.start + len);
        if self.is_tracing {
            for (traced, block) in tile.envelope[first..].iter_mut().zip(stepped) {
                *traced |= block & twice(OWN);
            }
        }
        if let Some(totals) = &mut self.populations {
            for (counted, block) in tile.populations[first..].iter_mut().zip(stepped) {
                let now = (block & twice(OWN)).count_ones();
                let before = std::mem::replace(&mut counted[generation], now as u8);
                totals[generation] = totals[generation] + now - u32::from(before);
            }
        }
    }

    /// Stores the stepped blocks, and wakes what their changes can reach.
    #[inline(always)]
    fn take_back<S: Simd>(&mut self, simd: S, stretch: &Stretch) {
        let Stretch { first, len, .. } = *stretch;
        let tile = &mut self.tiles[stretch.tile];
        let stepped = &self.sheets[stretch.sheet].plane(0, 0)[stretch.start..][..len];
        let blocks = &mut tile.blocks[first..][..len];
        let mut live = 0;
        let mut changed = 0;
        let mut left = 0;
        let mut right = 0;
        if len < VECTOR {
            for (at, (old, new)) in blocks.iter_mut().zip(stepped).enumerate() {
                changed |= u64::from(*old != new & twice(OWN)) << at;
                *old = new & twice(OWN);
                live |= u64::from(*old != 0) << at;
            }
            left = changed;
            right = changed;
        } else {
            for vector in 0..len.div_ceil(VECTOR) {
                let at = (VECTOR * vector).min(len - VECTOR);
                let old = &mut blocks[at..][..VECTOR];
                let new = u64x4::from_slice(simd, &stepped[at..][..VECTOR]) & twice(OWN);
                let difference = new ^ u64x4::from_slice(simd, old);
                new.store_slice(old);
                live |= occupied(new) << at;
                changed |= occupied(difference) << at;
                left |= occupied(difference & twice(LENT[0])) << at;
                right |= occupied(difference & twice(LENT[1])) << at;
            }
        }
        tile.live = tile.live & !run(first, len) | live << first;
        self.wake_near(stretch.tile, changed << first, [left << first, right << first]);
    }

    /// The same with more than two states.
    #[inline(always)]
    fn take_back_planes(&mut self, stretch: &Stretch) {
        let Stretch { first, len, .. } = *stretch;
        let tile = &mut self.tiles[stretch.tile];
        let blocks = &mut tile.blocks[first..][..len];
        blocks.fill(0);
        let differences = &mut [0; BLOCKS][..len];
        for (number, plane) in tile.planes.iter_mut().enumerate() {
            let stepped = &self.sheets[stretch.sheet].plane(0, number)[stretch.start..][..len];
            for (at, old) in plane[first..][..len].iter_mut().enumerate() {
                let new = stepped[at] & twice(OWN);
                differences[at] |= *old ^ new;
                blocks[at] |= new;
                *old = new;
            }
        }
        let having = |blocks: &[Block], columns: u32| {
            let add = |mask, block: &Block| mask << 1 | u64::from(block & twice(columns) != 0);
            blocks.iter().rev().fold(0, add) << first
        };
        tile.live = tile.live & !run(first, len) | having(blocks, OWN);
        let lent = LENT.map(|columns| having(differences, columns));
        self.wake_near(stretch.tile, having(differences, OWN), lent);
    }
}

/// A bit for each block that has a cell.
#[inline(always)]
fn occupied<S: Simd>(blocks: u64x4<S>) -> u64 {
    blocks.simd_eq(0).to_bitmask() ^ run(0, VECTOR)
}

/// Fills `target` with a `plane` of tile `id` from [`REACH`] before `first` on.
#[inline(always)]
fn copy_with_margins<S: Simd>(
    simd: S,
    tiles: &[Tile],
    [id, plane]: [usize; 2],
    first: usize,
    target: &mut [Block],
) {
    if first >= REACH && first + target.len() <= BLOCKS + REACH {
        return copy_blocks(simd, tiles, [id, plane], first - REACH, target);
    }
    let beyond = |side: Side| tiles[id].neighbours[side as usize] as usize;
    let (above, rest) = target.split_at_mut(REACH.saturating_sub(first));
    let first = first.saturating_sub(REACH);
    let (own, below) = rest.split_at_mut(rest.len().min(BLOCKS - first));
    for (id, first, target) in [
        (beyond(Side::Up), BLOCKS - above.len(), above),
        (id, first, own),
        (beyond(Side::Down), 0, below),
    ] {
        copy_blocks(simd, tiles, [id, plane], first, target);
    }
}

/// Fills `target` with blocks from `first` on, with the cells that they borrow on either side.
#[inline(always)]
fn copy_blocks<S: Simd>(
    simd: S,
    tiles: &[Tile],
    [id, plane]: [usize; 2],
    first: usize,
    target: &mut [Block],
) {
    let len = target.len();
    let blocks = |id: usize| &tiles[id].plane(plane)[first..][..len];
    let own = blocks(id);
    let left = blocks(tiles[id].neighbours[Side::Left as usize] as usize);
    let right = blocks(tiles[id].neighbours[Side::Right as usize] as usize);
    if len < VECTOR {
        for (at, target) in target.iter_mut().enumerate() {
            *target = own[at]
                | (left[at] & twice(LENT[1])) >> COLUMNS
                | (right[at] & twice(LENT[0])) << COLUMNS;
        }
        return;
    }
    for vector in 0..len.div_ceil(VECTOR) {
        let at = (VECTOR * vector).min(len - VECTOR);
        let from_left = u64x4::from_slice(simd, &left[at..][..VECTOR]) & twice(LENT[1]);
        let from_right = u64x4::from_slice(simd, &right[at..][..VECTOR]) & twice(LENT[0]);
        let borrowed = from_left >> COLUMNS as u32 | from_right << COLUMNS as u32;
        let rows = u64x4::from_slice(simd, &own[at..][..VECTOR]) | borrowed;
        rows.store_slice(&mut target[at..][..VECTOR]);
    }
}
