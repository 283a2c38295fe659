//! How a window is cut into bands of rows, and those into tiles.

use statemill_runtime::cpu::Cpu;

use crate::circuit::Circuit;
use crate::circuit::program::ALIGNMENT;
use crate::kernel;
use crate::topology::Window;
use crate::tuning::{
    BAND_ROWS, DEPTHS, FEWEST_BAND_CELLS, ROWS_FOR_A_DOUBLE_PASS, ROWS_PER_MARGIN_ROW, TILE_WORDS,
};

#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub window: Window,
    pub range: u64,
    /// The generations in a whole pass.
    pub depth: u64,
    /// The same or twice that, for a pass over a busy grid.
    pub busy_depth: u64,
    /// A multiple of 64, so that no two bands share a word of the grid.
    pub band_rows: u64,
    pub tile_width: u64,
    /// The cells to the left of a tile's own, a whole number of words.
    pub side: u64,
    /// Whether a tile as wide as the window needs no sides: beyond each end of a row lies a wall,
    /// or the word at its other end.
    pub has_bare_rows: bool,
    /// The words from one row of a tile to the next.
    pub stride: usize,
    /// The rows that generated code steps at once. The interpreter takes any number.
    pub block_rows: Option<usize>,
}

impl Tiling {
    pub fn new(cpu: &Cpu, circuit: &Circuit, window: Window) -> Self {
        let width = window.size[0];
        let range = u64::from(circuit.range);
        let block_rows = kernel::is_generated(cpu, circuit).then(|| kernel::block_rows(circuit));
        // The interpreter goes over a whole tile in each generation, so that must stay cached.
        let most_rows = match block_rows {
            Some(_) => BAND_ROWS,
            None => (BAND_ROWS / 4 / circuit.planes() as u64).max(4 * range),
        };
        let band_rows = band_rows(window, most_rows, cpu.threads() as u64);
        let depth = depth(circuit, window, band_rows);
        let has_room = band_rows.min(window.size[1]) >= ROWS_FOR_A_DOUBLE_PASS;
        let busy_depth = if has_room && depth > 1 { 2 * depth } else { depth };
        let side = (busy_depth * range).next_multiple_of(64);
        let side_words = 2 * side / 64;

        let tiles = width.div_ceil(64 * TILE_WORDS);
        let line = ALIGNMENT as u64;
        let own_words = width.div_ceil(tiles).div_ceil(64);
        let mut stride = (own_words + side_words).next_multiple_of(line);
        let tile_width = 64 * (stride - side_words);
        if block_rows.is_some() {
            // A block must not write the word before the row below it. And rows that lie an even
            // number of lines apart would crowd into few sets of the cache.
            stride = stride.max(own_words.next_multiple_of(line) + line) | line;
        }
        let joins_whole_words = width.is_multiple_of(64) && window.has_closed_rows();
        Self {
            window,
            range,
            depth,
            busy_depth,
            band_rows,
            tile_width,
            side,
            has_bare_rows: range <= 64 && (window.walls[0] || joins_whole_words),
            stride: stride as usize,
            block_rows,
        }
    }

    /// The rows above a tile's first and below its last that a block may reach into.
    pub fn spare_rows(self) -> usize {
        self.block_rows.unwrap_or(0) + 1
    }

    /// The words in one plane of a tile.
    pub fn plane_len(self) -> usize {
        let rows = self.band_rows.min(self.window.size[1]) + 2 * self.busy_depth * self.range;
        (rows as usize + 2 * self.spare_rows()) * self.stride
    }
}

fn band_rows(window: Window, most_rows: u64, threads: u64) -> u64 {
    let height = window.size[1];
    // A small grid is one band, which the calling thread takes without waking the others.
    let busy_threads = (window.cells() / u128::from(FEWEST_BAND_CELLS)).clamp(1, threads.into());
    let bands = height.div_ceil(most_rows).next_multiple_of(busy_threads as u64);
    height.div_ceil(bands).next_multiple_of(64)
}

fn depth(circuit: &Circuit, window: Window, band_rows: u64) -> u64 {
    if !window.margins_evolve_alike(circuit.mirrors) {
        return 1;
    }
    let height = window.size[1];
    let is_one_walled_band = window.walls[1] && band_rows >= height;
    let room = if is_one_walled_band { u64::MAX } else { band_rows.min(height) };
    let widest_margin = (room / ROWS_PER_MARGIN_ROW).min(DEPTHS[0]);
    let fits = |depth: &u64| depth * u64::from(circuit.range) <= widest_margin;
    DEPTHS.into_iter().find(fits).unwrap_or(1)
}
