//! The windows that the soups of a search go through.

use statemill_runtime::gpu::WARP_SIZE;

use crate::circuit::Circuit;
use crate::circuit::schedule::Schedule;
use crate::soups::fate::Limits;
use crate::tuning::soups::{CELLS_PER_STRETCH, OTHER_REGISTERS, WINDOW_REGISTERS, WINDOWS};

/// What a kernel may declare, less its few small variables.
const SHARED_BYTES: u32 = 45 << 10;
/// Those of a multiprocessor, and its schedulers.
const REGISTERS: u32 = 1 << 16;
const SCHEDULERS: u32 = 4;

/// A block of threads that holds a soup in registers.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// A thread has this many words of 32 cells in each of this many rows and planes.
    pub words: u32,
    pub rows: u32,
    pub planes: u32,
    pub warps: u32,
    /// The live cells that it has room to list.
    pub cells: u32,
    /// So many should fit on a multiprocessor, which bounds a thread's registers.
    pub blocks: u32,
}

impl Window {
    /// From the smallest to the one of `limits`. If `all_fill_it`, each soup is as large as those
    /// limits allow for, and so the smaller windows are stretched like the last.
    pub fn all(circuit: &Circuit, limits: Limits, all_fill_it: bool) -> Vec<Self> {
        let most = limits.window.map(|side| side as u32 / 32);
        let stretch = limits.window.map(|side| (side - Limits::WINDOW) as u32 / 32);
        let window = |(side, cells): (u32, u32)| {
            let is_stretched = all_fill_it || 32 * side == Limits::WINDOW as u32;
            let [wider, higher] = if is_stretched { stretch } else { [0; 2] };
            let cells = cells + CELLS_PER_STRETCH * (wider + higher);
            Self::new(circuit, [side + wider, side + higher], most[1], cells)
        };
        WINDOWS.into_iter().map(window).collect()
    }

    /// About `height` times 32 rows, and no more than `most_height` times.
    fn new(circuit: &Circuit, [words, height]: [u32; 2], most_height: u32, cells: u32) -> Self {
        let planes = circuit.planes() as u32;
        let most_rows = (WINDOW_REGISTERS / (words * planes)).max(1);
        let rows = height.div_ceil(height.div_ceil(most_rows));
        let warps = height.div_ceil(rows).min(most_height / rows);
        let passing = Schedule::new(circuit).registers() + 2 * planes;
        let registers = (words * (rows * planes + passing) + OTHER_REGISTERS).clamp(64, 256);
        let resident = REGISTERS / (SCHEDULERS * WARP_SIZE * registers) * SCHEDULERS;
        Self { words, rows, planes, warps, cells, blocks: (resident / warps).max(1) }
    }

    pub fn threads(self) -> u32 {
        self.warps * WARP_SIZE
    }

    /// `Row` in `row.cuh` has an even number of words.
    fn row_words(self) -> u32 {
        self.words.next_multiple_of(2) * self.planes
    }

    pub fn snapshot_words(self) -> u32 {
        self.row_words() * self.rows * self.threads()
    }

    pub fn is_snapshot_shared(self) -> bool {
        let seams_and_patch = 4 * self.warps * self.row_words() + WARP_SIZE * self.planes;
        4 * (self.snapshot_words() + self.cells + seams_and_patch) <= SHARED_BYTES
    }
}
