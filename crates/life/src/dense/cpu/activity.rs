//! Which patches of a grid can change in the next pass.
//!
//! A pass gives a patch the same cells as the last one did, if that changed nothing within its
//! reach. So what is empty, still, or of a period that divides the depth, needs no stepping.

use std::ops::Range;

use rayon::prelude::*;
use statemill_runtime::cpu::Cpu;

use super::tiling::Tiling;
use crate::cells::{Grid, bits};
use crate::tuning::{SAMPLED_PATCHES, TILES_PER_TASK};

/// The side of a patch.
pub const PATCH: u64 = 64;

/// The columns and the rows of some cells.
type Area = [Range<u64>; 2];

/// A grid before and after a pass.
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub before: &'a Grid,
    pub after: &'a Grid,
}

impl Change<'_> {
    fn patches(self) -> [u64; 2] {
        [self.after.width, self.after.height].map(|side| side.div_ceil(PATCH))
    }

    /// The first column of patch number `patch`, and each of its rows with the cells that differ.
    fn differences(self, patch: u64) -> (u64, impl Iterator<Item = (u64, u64)>) {
        let Grid { width, height, .. } = *self.after;
        let left = patch % self.patches()[0] * PATCH;
        let top = patch / self.patches()[0] * PATCH;
        let of_row = move |y: u64| {
            let cells =
                |plane: &Vec<u64>| bits::read(plane, y * width + left, PATCH.min(width - left));
            let planes = self.before.planes.iter().zip(&self.after.planes);
            (y, planes.fold(0, |differing, (old, new)| differing | cells(old) ^ cells(new)))
        };
        (left, (top..height.min(top + PATCH)).map(of_row).filter(|&(_, cells)| cells != 0))
    }

    /// The smallest area that holds all changes in patch number `patch`.
    fn area_in(self, patch: u64) -> Option<Area> {
        let (left, mut rows) = self.differences(patch);
        let (top, cells) = rows.next()?;
        let (bottom, cells) =
            rows.fold((top, cells), |(_, so_far), (y, cells)| (y, so_far | cells));
        let columns = left + u64::from(cells.trailing_zeros())..left + u64::from(cells.ilog2()) + 1;
        Some([columns, top..bottom + 1])
    }

    /// About what share of the patches changed. The `round` says which of them are looked at.
    pub fn sampled_share(self, round: u64) -> f64 {
        /// Multiples of the golden ratio spread evenly over any range.
        const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
        let patches: u64 = self.patches().iter().product();
        let samples = patches.min(SAMPLED_PATCHES);
        let patch = |sample: u64| match samples == patches {
            true => sample,
            false => {
                let fraction = (round * samples + sample).wrapping_mul(GOLDEN);
                ((u128::from(fraction) * u128::from(patches)) >> 64) as u64
            }
        };
        let has_changed = |&sample: &u64| self.differences(patch(sample)).1.next().is_some();
        (0..samples).filter(has_changed).count() as f64 / samples as f64
    }
}

pub struct Activity {
    patches: [u64; 2],
    /// The numbers of the patches to step, in reading order.
    awake: Vec<u64>,
}

impl Activity {
    /// What follows a whole pass that stepped the patches of `earlier`, or else all.
    pub fn after(cpu: &Cpu, tiling: Tiling, change: Change, earlier: Option<Self>) -> Self {
        let patches = change.patches();
        let stepped =
            earlier.map_or_else(|| (0..patches[0] * patches[1]).collect(), |old| old.awake);
        let area_in = |&patch: &u64| change.area_in(patch);
        let areas: Vec<Area> = if stepped.len() > TILES_PER_TASK && cpu.threads() > 1 {
            cpu.in_parallel(|| stepped.par_iter().filter_map(area_in).collect())
        } else {
            stepped.iter().filter_map(area_in).collect()
        };
        let window = tiling.window;
        let reach = tiling.depth * tiling.range;
        let mut activity = Self { patches, awake: Vec::new() };
        let mut crosses_a_seam = false;
        for area in areas {
            crosses_a_seam |= (0..2).any(|axis| {
                let Range { start, end } = area[axis];
                !window.walls[axis] && (start < reach || end + reach > window.size[axis])
            });
            activity.wake(area.map(|cells| cells.start.saturating_sub(reach)..cells.end + reach));
        }
        // A seam may lead anywhere along the border.
        if crosses_a_seam {
            let [width, height] = window.size;
            activity.wake([0..width, 0..reach]);
            activity.wake([0..width, height.saturating_sub(reach)..height]);
            activity.wake([0..reach, 0..height]);
            activity.wake([width.saturating_sub(reach)..width, 0..height]);
        }
        activity.awake.sort_unstable();
        activity.awake.dedup();
        activity
    }

    /// Wakes the patches that `area` touches. It may go beyond the right and lower edges.
    fn wake(&mut self, area: Area) {
        let [columns, rows] = [0, 1].map(|axis| {
            area[axis].start / PATCH..area[axis].end.div_ceil(PATCH).min(self.patches[axis])
        });
        for row in rows {
            self.awake.extend(columns.clone().map(|column| row * self.patches[0] + column));
        }
    }

    pub fn awake_share(&self) -> f64 {
        self.awake.len() as f64 / (self.patches[0] * self.patches[1]) as f64
    }

    /// The first row of each band of patches that has awake ones, and the tiles that cover those.
    pub fn bands(&self, tiling: Tiling) -> Vec<(u64, Vec<Range<u64>>)> {
        let across = self.patches[0];
        // Two tiles have sides between them, and an interpreted one always has its full width.
        let widest_gap = if tiling.block_rows.is_some() { 4 * PATCH } else { u64::MAX };
        let band = |patches: &[u64]| {
            let mut tiles: Vec<Range<u64>> = Vec::new();
            for left in patches.iter().map(|patch| patch % across * PATCH) {
                let right = tiling.window.size[0].min(left + PATCH);
                match tiles.last_mut() {
                    Some(tile)
                        if left - tile.end <= widest_gap
                            && right - tile.start <= tiling.tile_width =>
                    {
                        tile.end = right;
                    }
                    _ => tiles.push(left..right),
                }
            }
            (patches[0] / across * PATCH, tiles)
        };
        self.awake.chunk_by(|a, b| a / across == b / across).map(band).collect()
    }
}
