//! One band of the grid, a tile at a time: copy in with margins, take several generations, copy out.
//!
//! A block of rows goes through all the generations while it is in the first-level cache. Each
//! generation's block lies a little higher than the last one's, where its neighbours are ready.

use std::ops::Range;

use fearless_simd::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use super::tiling::Tiling;
use crate::cells::{Grid, bits};
use crate::kernel::Workspace;

/// Some rows of the window, and the columns of them that are to be stepped.
pub struct Band<'a> {
    pub rows: Range<u64>,
    /// No range is wider than a tile.
    pub tiles: Vec<Range<u64>>,
    /// The band's own words of each plane.
    pub target: Vec<&'a mut [u64]>,
}

pub struct StepBand<'a, 'b> {
    pub tiling: Tiling,
    pub source: &'a Grid,
    pub band: Band<'b>,
    pub generations: u64,
    pub is_odd: bool,
    pub workspace: &'a mut Workspace,
    pub monitor: Monitor<'a>,
}

/// Where a tile lies. Its rows and columns count from its corner, which is in its margins.
struct Tile {
    corner: [i64; 2],
    own_columns: Range<i64>,
    own_rows: Range<i64>,
    /// With the margins, as far as they lie between the walls.
    columns: Range<i64>,
    live_rows: Range<i64>,
    /// The words of each row that hold a wall's cells, and those cells.
    wall_words: Vec<(isize, u64)>,
    /// Whether its rows are the window's, with no sides but a word before and after each.
    is_bare: bool,
}

impl SimdTask for StepBand<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) -> Result<()> {
        for columns in std::mem::take(&mut self.band.tiles) {
            self.monitor.check()?;
            let tile = self.locate(columns);
            self.step(&tile)?;
        }
        Ok(())
    }
}

fn overlap(a: &Range<i64>, b: &Range<i64>) -> Range<i64> {
    a.start.max(b.start)..a.end.min(b.end)
}

fn widened(range: &Range<i64>, by: i64) -> Range<i64> {
    range.start - by..range.end + by
}

impl StepBand<'_, '_> {
    fn locate(&self, columns: Range<u64>) -> Tile {
        let Tiling { window, range, .. } = self.tiling;
        let margin = (self.generations * range) as i64;
        let is_bare = self.tiling.has_bare_rows && columns == (0..window.size[0]);
        let side = if is_bare { 0 } else { self.tiling.side as i64 };
        let corner = [columns.start as i64 - side, self.band.rows.start as i64 - margin];
        let own_columns = side..side + (columns.end - columns.start) as i64;
        let own_rows = margin..margin + (self.band.rows.end - self.band.rows.start) as i64;
        let between_walls = |axis: usize, cells: Range<i64>| match window.walls[axis] {
            true => overlap(&cells, &(-corner[axis]..window.size[axis] as i64 - corner[axis])),
            false => cells,
        };
        let wanted = widened(&own_columns, margin);
        let columns = if is_bare { own_columns.clone() } else { between_walls(0, wanted.clone()) };
        let seen = overlap(&widened(&columns, range as i64), &wanted);
        // A bare row's left wall is in the word before it.
        let wall_words = [seen.start..columns.start, columns.end..seen.end]
            .into_iter()
            .filter(|_| window.walls[0])
            .flat_map(|wall| bits::words_of((wall.start + 64) as u64..(wall.end + 64) as u64))
            .map(|(word, cells)| (word as isize - 1, cells));
        Tile {
            corner,
            wall_words: wall_words.collect(),
            is_bare,
            live_rows: between_walls(1, widened(&own_rows, margin)),
            columns,
            own_columns,
            own_rows,
        }
    }

    /// The first word of a tile's `row`.
    #[inline(always)]
    fn start_of(&self, row: i64) -> usize {
        (row + self.tiling.spare_rows() as i64) as usize * self.tiling.stride
    }

    #[inline(always)]
    fn step(&mut self, tile: &Tile) -> Result<()> {
        let range = self.tiling.range as i64;
        let generations = self.generations as i64;
        let height = tile.own_rows.end + generations * range;
        let block_rows = self.tiling.block_rows.map_or(2 * height, |rows| rows as i64);
        // The generations before the last read a margin that narrows as they go.
        let needed = |generation: i64| widened(&tile.own_rows, (generations - generation) * range);
        let mut loaded = 0;
        for top in (2 * range..height).step_by(block_rows as usize) {
            let fresh = loaded..height.min(top + block_rows);
            loaded = fresh.end;
            self.load(tile, overlap(&fresh, &tile.live_rows));
            self.mend(tile, 0, fresh);
            for generation in 1..=generations {
                let block = top - generation * range..top - generation * range + block_rows;
                let rows = overlap(&block, &needed(generation));
                let side = (generation % 2) as usize;
                let live_rows = overlap(&rows, &tile.live_rows);
                if !live_rows.is_empty() {
                    let words = match self.tiling.block_rows {
                        Some(_) => {
                            let first = self.start_of(block.start);
                            first..first + (tile.columns.end as usize).div_ceil(64)
                        }
                        None => self.start_of(live_rows.start)..self.start_of(live_rows.end),
                    };
                    let is_odd = self.is_odd == (side == 1);
                    self.workspace.step(1 - side, words, is_odd, self.monitor)?;
                }
                if generation < generations {
                    self.mend(tile, side, rows);
                } else {
                    self.store(tile, side, rows);
                }
            }
        }
        Ok(())
    }

    /// Copies `rows` of the tile from the window.
    #[inline(always)]
    fn load(&mut self, tile: &Tile, rows: Range<i64>) {
        let window = self.tiling.window;
        for row in rows {
            let start = 64 * self.start_of(row) as u64;
            let mut column = tile.columns.start;
            while column < tile.columns.end {
                let point = [tile.corner[0] + column, tile.corner[1] + row];
                let stretch = window.stretch(point).expect("the walls lie beyond these cells");
                let len = stretch.len.min((tile.columns.end - column) as u64);
                let from = stretch.first[1] * window.size[0] + stretch.first[0];
                let to = start + column as u64;
                for (number, plane) in self.source.planes.iter().enumerate() {
                    let words = self.workspace.plane(0, number);
                    if stretch.is_reversed {
                        bits::copy_reversed(words, to, plane, from, len);
                    } else {
                        bits::copy(words, to, plane, from, len);
                    }
                }
                column += len as i64;
            }
        }
    }

    /// Makes what lies just outside `rows` of `side` right: dead walls, or a row's other end.
    #[inline(always)]
    fn mend(&mut self, tile: &Tile, side: usize, rows: Range<i64>) {
        if rows.is_empty() {
            return;
        }
        let stride = self.tiling.stride;
        let starts = self.start_of(rows.start)..self.start_of(rows.end);
        let live_starts = self.start_of(tile.live_rows.start)..self.start_of(tile.live_rows.end);
        let row_words = (tile.columns.end / 64) as usize;
        for number in 0..self.source.planes.len() {
            let words = self.workspace.plane(side, number);
            let above = starts.start..starts.end.min(live_starts.start);
            let below = starts.start.max(live_starts.end)..starts.end;
            for wall in [above, below].into_iter().filter(|wall| !wall.is_empty()) {
                // The last word before a bare row is that row's.
                words[wall.start..wall.end - usize::from(tile.is_bare)].fill(0);
            }
            for &(word, cells) in &tile.wall_words {
                let column = &mut words[starts.start.wrapping_add_signed(word)..];
                column.iter_mut().step_by(stride).take(rows.clone().count()).for_each(|word| {
                    *word &= !cells;
                });
            }
            if tile.is_bare && !self.tiling.window.walls[0] {
                for row in words[starts.start - 1..starts.end - 1].chunks_exact_mut(stride) {
                    row[0] = row[row_words];
                    row[row_words + 1] = row[1];
                }
            }
        }
    }

    /// Copies the tile's own cells in `rows` of `side` to the band.
    #[inline(always)]
    fn store(&mut self, tile: &Tile, side: usize, rows: Range<i64>) {
        let width = self.tiling.window.size[0];
        let left = (tile.corner[0] + tile.own_columns.start) as u64;
        let len = (tile.own_columns.end - tile.own_columns.start) as u64;
        for row in rows {
            let from = 64 * self.start_of(row) as u64 + tile.own_columns.start as u64;
            let to = (row - tile.own_rows.start) as u64 * width + left;
            for (number, plane) in self.band.target.iter_mut().enumerate() {
                bits::copy(plane, to, self.workspace.plane(side, number), from, len);
            }
        }
    }
}
