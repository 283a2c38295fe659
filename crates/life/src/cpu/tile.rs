//! One band of the grid, a tile at a time: copy in with margins, take several generations, copy out.

use std::ops::Range;

use fearless_simd::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use super::workspace::Workspace;
use crate::cells::{Grid, bits};
use crate::circuit::Circuit;
use crate::topology::{Surface, Window};

/// With these sizes both generations of a tile fit a second-level cache of 512 KiB.
const TILE_WORDS: u64 = 70;
const BAND_ROWS: u64 = 256;
/// How far the spoilt margin may creep into a tile before it is copied out.
const MARGIN: u64 = 16;

/// How a window is cut into tiles.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub window: Window,
    pub range: u64,
    pub depth: u64,
    /// A multiple of 64, so that no two bands share a word of the grid.
    pub band_rows: u64,
    pub tile_width: u64,
    /// The cells to the left of a tile's own, a whole number of words. There are none if a row
    /// of a torus is whole vectors, whose ends can then read each other.
    pub side: u64,
    pub stride: usize,
    pub is_conway: bool,
}

impl Tiling {
    /// Rows of Conway's Life are padded to a whole number of vectors of `vector_words`.
    pub fn new(circuit: &Circuit, window: Window, threads: u64, vector_words: usize) -> Self {
        let ([width, height], range) = (window.size, u64::from(circuit.range));
        let margin = if window.walls[1] { MARGIN } else { MARGIN.min(height / 4) };
        let depth = if window.tiles_the_plane() { (margin / range).max(1) } else { 1 };
        let closes_rows = circuit.is_conway
            && window.surface == Surface::TORUS
            && !window.walls[0]
            && width <= 64 * TILE_WORDS
            && width.is_multiple_of(64 * vector_words as u64);
        let side = if closes_rows { 0 } else { (depth * range).next_multiple_of(64) };
        let tile_width = width.div_ceil(width.div_ceil(64 * TILE_WORDS)).next_multiple_of(64);
        let most_rows = (BAND_ROWS / circuit.planes() as u64).max(4 * depth * range);
        // A small grid is one band, which the calling thread takes without waking the others.
        let bands = match height.div_ceil(most_rows) {
            1 => 1,
            bands => bands.next_multiple_of(threads),
        };
        let words = ((tile_width + 2 * side) / 64) as usize;
        Self {
            window,
            range,
            depth,
            band_rows: height.div_ceil(bands).max(2 * depth * range).next_multiple_of(64),
            tile_width,
            side,
            stride: if circuit.is_conway { words.next_multiple_of(vector_words) } else { words },
            is_conway: circuit.is_conway,
        }
    }

    /// The words in one plane of a tile.
    pub fn plane_len(self) -> usize {
        (self.band_rows.min(self.window.size[1]) + 2 * self.depth * self.range) as usize
            * self.stride
    }
}

pub struct StepBand<'a> {
    pub tiling: Tiling,
    pub source: &'a Grid,
    /// The band's own words of each plane.
    pub target: Vec<&'a mut [u64]>,
    pub top: u64,
    pub generations: u64,
    pub is_odd: bool,
    pub workspace: &'a mut Workspace,
    pub monitor: Monitor<'a>,
}

impl SimdTask for StepBand<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Result<()> {
        let Tiling { window, tile_width, side, stride, .. } = self.tiling;
        let [width, height] = window.size;
        let (rows, margin) =
            (self.tiling.band_rows.min(height - self.top), self.generations * self.tiling.range);
        for left in (0..width).step_by(tile_width as usize) {
            self.monitor.check()?;
            let columns = tile_width.min(width - left);
            let corner = [left as i64 - side as i64, self.top as i64 - margin as i64];
            if side == 0 {
                self.load_whole_rows(corner[1], rows + 2 * margin);
            } else {
                self.load(corner, side - margin..side + columns + margin, rows + 2 * margin);
            }
            self.step(simd, corner, rows + 2 * margin)?;
            for (number, plane) in self.target.iter_mut().enumerate() {
                let tile = self.workspace.plane(number);
                if side == 0 {
                    plane.copy_from_slice(&tile[margin as usize * stride..][..plane.len()]);
                    continue;
                }
                for row in 0..rows {
                    bits::copy(
                        plane,
                        row * width + left,
                        tile,
                        64 * stride as u64 * (margin + row) + side,
                        columns,
                    );
                }
            }
        }
        Ok(())
    }
}

impl StepBand<'_> {
    /// Fills the first `rows` rows of a tile without sides, from row `top` of the window on.
    #[inline(always)]
    fn load_whole_rows(&mut self, top: i64, rows: u64) {
        let Tiling { window, stride, .. } = self.tiling;
        let (tile, mut row) = (self.workspace.plane(0), 0);
        while row < rows {
            let source = window.source([0, top + row as i64]);
            let len = source.map_or(1, |[_, y]| (window.size[1] - y).min(rows - row));
            let words = &mut tile[row as usize * stride..][..len as usize * stride];
            match source {
                Some([_, y]) => words
                    .copy_from_slice(&self.source.planes[0][y as usize * stride..][..words.len()]),
                None => words.fill(0),
            }
            row += len;
        }
    }

    /// Fills `columns` of the first `rows` rows of the tile whose first bit is the cell `corner`.
    #[inline(always)]
    fn load(&mut self, corner: [i64; 2], columns: Range<u64>, rows: u64) {
        let window = self.tiling.window;
        for row in 0..rows {
            let (mut column, y) = (columns.start, corner[1] + row as i64);
            while column < columns.end {
                let x = corner[0] + column as i64;
                let source = window.source([x, y]);
                let len = match source {
                    None if x < 0 => x.unsigned_abs(),
                    None => u64::MAX,
                    Some([from, _])
                        if window.tiles_the_plane() || source == Some([x as u64, y as u64]) =>
                    {
                        window.size[0] - from
                    }
                    Some(_) => 1,
                };
                let (len, to) =
                    (len.min(columns.end - column), 64 * self.tiling.stride as u64 * row + column);
                for (number, plane) in self.source.planes.iter().enumerate() {
                    match source {
                        Some([x, y]) => bits::copy(
                            self.workspace.plane(number),
                            to,
                            plane,
                            y * window.size[0] + x,
                            len,
                        ),
                        None => bits::fill(self.workspace.plane(number), to..to + len, false),
                    }
                }
                column += len;
            }
        }
    }

    #[inline(always)]
    fn step<S: Simd>(&mut self, simd: S, corner: [i64; 2], rows: u64) -> Result<()> {
        let Tiling { window, range, stride, .. } = self.tiling;
        // The part of the tile that lies between the walls, along each axis.
        let inside = |axis: usize, len: u64| match window.walls[axis] {
            true => {
                (-corner[axis]).max(0) as u64
                    ..len.min((window.size[axis] as i64 - corner[axis]) as u64)
            }
            false => 0..len,
        };
        let (columns, live_rows) = (inside(0, 64 * stride as u64), inside(1, rows));
        for generation in 0..self.generations {
            let spoilt = (generation + 1) * range;
            let stepped =
                live_rows.start.max(spoilt) as usize..live_rows.end.min(rows - spoilt) as usize;
            if self.tiling.is_conway {
                self.workspace.step_conway(simd, stepped.clone(), stride, self.tiling.side == 0);
            } else {
                let is_odd = self.is_odd != (generation % 2 == 1);
                self.workspace.step(
                    simd,
                    stepped.start * stride..stepped.end * stride,
                    is_odd,
                    self.monitor,
                )?;
            }
            if generation + 1 < self.generations {
                self.clear_walls(&columns, &live_rows, stepped, rows);
            }
        }
        Ok(())
    }

    /// Kills the cells just outside `columns` and `live_rows`, as far as a cell inside can see.
    #[inline(always)]
    fn clear_walls(
        &mut self,
        columns: &Range<u64>,
        live_rows: &Range<u64>,
        stepped: Range<usize>,
        rows: u64,
    ) {
        let Tiling { range, stride, .. } = self.tiling;
        let walls = |inside: &Range<u64>, len: u64| {
            [
                inside.start.saturating_sub(range)..inside.start,
                inside.end..len.min(inside.end + range),
            ]
        };
        for number in 0..self.target.len() {
            let tile = self.workspace.plane(number);
            for wall in walls(live_rows, rows) {
                tile[wall.start as usize * stride..wall.end as usize * stride].fill(0);
            }
            for (word, mask) in
                walls(columns, 64 * stride as u64).into_iter().flat_map(bits::words_of)
            {
                stepped.clone().for_each(|row| tile[row * stride + word] &= !mask);
            }
        }
    }
}
