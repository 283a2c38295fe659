//! The choice between one window around all the cells and tiles where they change.

use statemill_runtime::backend::Backend;

use crate::cells::Measures;
use crate::dense::{Dense, Frame};
use crate::setup::Setup;
use crate::sparse::Sparse;
use crate::tuning::{
    AWAKE_SHARE_FOR_BANDS, CELLS_PER_LIVE_CELL, CELLS_PER_THREAD, CHANGING_SHARE_FOR_TILES,
    CORE_GATES_PER_SECOND, GENERATIONS_AWAY_FROM_TILES, GPU_GATES_PER_SECOND, SMALL_WINDOW_CELLS,
    STEPPED_PER_LIVE_CELL,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Window,
    Tiles,
}

pub struct Layouts {
    may_use_window: bool,
    may_use_tiles: bool,
    /// A GPU only steps windows.
    is_on_gpu: bool,
    /// Tiles count their cells in passing, which outweighs all else.
    is_counting: bool,
    /// Whether the last window was left because little in it changed.
    was_quiet: bool,
    /// Tiles that proved too busy are not tried before this generation, nor for this long next time.
    tiles_from: u128,
    next_absence: u128,
}

impl Layouts {
    pub fn new(may_use_tiles: bool) -> Self {
        Self {
            may_use_window: true,
            may_use_tiles,
            is_on_gpu: false,
            is_counting: false,
            was_quiet: false,
            tiles_from: 0,
            next_absence: GENERATIONS_AWAY_FROM_TILES,
        }
    }

    /// What a window would take on the CPU, before it has been measured.
    pub fn window_seconds(setup: &Setup, frame: Frame, backend: &Backend) -> f64 {
        let threads = if let Backend::Cpu(cpu) = backend { cpu.threads() } else { 1 };
        // Rows are stepped in whole vectors.
        let cells = (frame.window.size[0] + 256) as f64 * frame.window.size[1] as f64;
        let busy_threads = (cells / CELLS_PER_THREAD).clamp(1.0, threads as f64);
        gates(setup, cells) / CORE_GATES_PER_SECOND / busy_threads
    }

    /// What the better layout would take on the CPU: for ever, if neither fits the memory.
    pub fn seconds_per_generation(
        &self,
        setup: &Setup,
        measures: &Measures,
        backend: &Backend,
    ) -> f64 {
        let frame = Frame::around(setup, measures.bounds);
        let stepped = measures.population.to_f64() * STEPPED_PER_LIVE_CELL;
        let window =
            self.window_fits(setup, frame).then(|| Self::window_seconds(setup, frame, backend));
        let tiles = self
            .tiles_may_fit(setup, measures)
            .then(|| gates(setup, stepped) / CORE_GATES_PER_SECOND);
        window.into_iter().chain(tiles).fold(f64::INFINITY, f64::min)
    }

    /// The layout for some cells, unless none fits the memory.
    pub fn choose(
        &mut self,
        setup: &Setup,
        measures: &Measures,
        generation: u128,
    ) -> Option<Layout> {
        let frame = Frame::around(setup, measures.bounds);
        let cells = frame.window.cells();
        let suits_tiles = std::mem::take(&mut self.was_quiet)
            || cells < SMALL_WINDOW_CELLS
            || cells as f64 > measures.population.to_f64() * CELLS_PER_LIVE_CELL;
        let prefers_tiles =
            !self.is_on_gpu && (self.is_counting || (suits_tiles && generation >= self.tiles_from));
        let window = self.window_fits(setup, frame).then_some(Layout::Window);
        let tiles = self.tiles_may_fit(setup, measures).then_some(Layout::Tiles);
        if prefers_tiles { tiles.or(window) } else { window.or(tiles) }
    }

    pub fn leaves_window(&mut self, dense: &Dense, generation: u128) -> bool {
        self.was_quiet = self.allows_tiles()
            && generation >= self.tiles_from
            && dense.changing_share() < CHANGING_SHARE_FOR_TILES;
        self.was_quiet
    }

    pub fn leaves_tiles(&mut self, setup: &Setup, sparse: &Sparse, generation: u128) -> bool {
        let Some(hull) = sparse.hull().filter(|_| !self.is_counting) else { return false };
        let cells = hull.width.saturating_mul(hull.height);
        let leaves = cells >= SMALL_WINDOW_CELLS
            && sparse.awake_cells() > AWAKE_SHARE_FOR_BANDS * cells as f64
            && self.window_fits(setup, Frame::around(setup, Some(hull)));
        if leaves {
            self.tiles_from = generation.saturating_add(self.next_absence);
            self.next_absence = self.next_absence.saturating_mul(2);
        }
        leaves
    }

    /// Whether a GPU might step a whole window in less than the `seconds` that the tiles take.
    pub fn gpu_may_beat(&self, setup: &Setup, sparse: &Sparse, seconds: f64) -> bool {
        let frame = Frame::around(setup, sparse.hull());
        gates(setup, frame.window.cells() as f64) / GPU_GATES_PER_SECOND < seconds
            && self.window_fits(setup, frame)
    }

    pub fn allows_tiles(&self) -> bool {
        self.may_use_tiles && !self.is_on_gpu
    }

    pub fn insist_on_tiles(&mut self) {
        self.is_counting = true;
    }

    pub fn set_on_gpu(&mut self, is_on_gpu: bool) {
        self.is_on_gpu = is_on_gpu;
    }

    pub fn rule_out(&mut self, layout: Layout) {
        match layout {
            Layout::Window => self.may_use_window = false,
            Layout::Tiles => self.may_use_tiles = false,
        }
    }

    fn window_fits(&self, setup: &Setup, frame: Frame) -> bool {
        self.may_use_window && setup.memory.allows(frame.bytes(setup))
    }

    fn tiles_may_fit(&self, setup: &Setup, measures: &Measures) -> bool {
        self.may_use_tiles
            && setup.memory.allows(Sparse::least_bytes(setup, measures.population.to_f64()))
    }
}

/// The gates that a generation of `cells` takes.
fn gates(setup: &Setup, cells: f64) -> f64 {
    cells * setup.circuit.cost() as f64
}
