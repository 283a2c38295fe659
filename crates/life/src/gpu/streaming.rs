//! Tuning and launching `stream.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Source, WARP_SIZE};

use super::stage::Stage;
use super::{RawWindow, source};
use crate::circuit::Circuit;
use crate::topology::{Surface, Window};

/// The registers that a lane may spend on the rows that its stages keep.
const KEPT_REGISTERS: u32 = 128;
/// The gates in the unrolled loop. More would not stay in the instruction cache.
const LOOP_GATES: u32 = 2400;
/// Beyond this the margins cost more than the saved memory traffic is worth.
const MAX_DEPTH: u32 = 7;
/// A row is asked for this far ahead. Registers for one row ahead do not hide the memory's latency.
const PREFETCH_ROWS: u32 = 4;
/// The kernel numbers rows, and the bytes within one, with 32 bits.
const MAX_ROWS: u64 = 1 << 30;
const MAX_COLUMNS: u64 = 1 << 23;
/// So many lanes' words are stored side by side, which fills whole sectors of the cache.
const GROUP_COLUMNS: u64 = 4;
/// The outer lanes of a warp only supply their neighbours.
const OWNING_LANES: u64 = WARP_SIZE as u64 - 2;

/// The shape of the kernel and of the stored grid.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    window: Window,
    range: u32,
    /// The words of a row that a lane holds.
    words: u32,
    pub depth: u32,
    unroll: u32,
}

impl Plan {
    /// None if a stage does not fit the registers, or if padding would dwarf so thin a grid.
    pub fn new(circuit: &Circuit, window: Window) -> Option<Self> {
        let stage = Stage::new(circuit);
        let (registers, gates, range) =
            (stage.registers().max(1), circuit.gates().max(1) as u32, circuit.range);
        let unroll = if stage.memory() <= 2 { stage.memory() + 1 } else { 1 };
        let deepest = |words: u32| {
            let limits = [
                KEPT_REGISTERS / (registers * words),
                LOOP_GATES / (gates * words * unroll),
                31 * words / range,
            ];
            limits.into_iter().fold(MAX_DEPTH, u32::min)
        };
        // More words need fewer shifts, but must leave registers for a deep pipeline.
        let (words, _) =
            [(8, 6), (4, 1), (2, 1)].into_iter().find(|&(words, depth)| deepest(words) >= depth)?;
        let depth = if window.tiles_the_plane() { deepest(words) } else { 1 };
        let plan = Self { window, range, words, depth, unroll };
        let is_compact = u128::from(plan.plane_words()) * 32 <= (2 * window.cells()).max(1 << 30);
        (plan.rows() <= MAX_ROWS && plan.columns() <= MAX_COLUMNS && is_compact).then_some(plan)
    }

    /// The 32-bit words in a stored plane.
    pub fn plane_words(self) -> u64 {
        self.columns()
            .next_multiple_of(GROUP_COLUMNS)
            .saturating_mul(self.rows())
            .saturating_mul(self.words.into())
    }

    fn margin(self) -> u64 {
        (self.depth * self.range).into()
    }

    fn spare_rows(self) -> u64 {
        if [Surface::Plane, Surface::TORUS].contains(&self.window.surface) {
            0
        } else {
            self.margin()
        }
    }

    fn columns(self) -> u64 {
        (self.window.size[0] + 2 * self.margin()).div_ceil(32 * u64::from(self.words))
    }

    fn rows(self) -> u64 {
        self.window.size[1] + 2 * self.spare_rows()
    }

    /// A bit for each of a lane's words that can hold a cell within range of a side wall.
    fn wall_words(self) -> u32 {
        let (range, west, east) =
            (u64::from(self.range), self.margin(), self.margin() + self.window.size[0]);
        let cells = (west - range..west).chain(east..east + range).filter(|_| self.window.walls[0]);
        cells.fold(0, |words, cell| words | 1 << (cell % u64::from(self.words)))
    }

    pub fn source(self, circuit: &Circuit) -> Source {
        source("stream.cu", include_str!("stream.cu"))
            .header("layout.cuh", include_str!("layout.cuh"))
            .header("reorder.cuh", include_str!("reorder.cuh"))
            .header("row.cuh", include_str!("row.cuh"))
            .header("stage.cuh", Stage::new(circuit).to_cuda())
            .constant("u32 PLANES", circuit.planes())
            .constant("u32 RANGE", self.range)
            .constant("u32 WORDS", self.words)
            .constant("u32 GROUP_COLUMNS", GROUP_COLUMNS)
            .constant("u32 DEPTH", self.depth)
            .constant("u32 UNROLL", self.unroll)
            .constant("u32 PREFETCH_ROWS", PREFETCH_ROWS)
            .constant("u32 WALL_WORDS", self.wall_words())
            .constant("bool END_WALLS", self.window.walls[1])
            .constant("i64 SPARE_ROWS", self.spare_rows())
    }
}

pub struct Streamer {
    pub plan: Plan,
    stream: Kernel,
    stream_once: Kernel,
    interleave: Kernel,
    deinterleave: Kernel,
    fill_margins: Kernel,
    columns: u32,
    rows: u32,
    band_rows: u32,
}

impl Streamer {
    pub fn new(gpu: &Gpu, circuit: &Circuit, plan: Plan) -> Result<Self> {
        let module = gpu.load(&plan.source(circuit))?;
        let stream = module.kernel("stream")?;
        // As many bands as fill the GPU once: each further one repeats the rows at its ends.
        let warps = stream.resident_threads() / u64::from(WARP_SIZE);
        let bands = (warps * OWNING_LANES / plan.columns()).max(1);
        Ok(Self {
            plan,
            stream,
            stream_once: module.kernel("stream_once")?,
            interleave: module.kernel("interleave")?,
            deinterleave: module.kernel("deinterleave")?,
            fill_margins: module.kernel("fill_margins")?,
            columns: plan.columns() as u32,
            rows: plan.rows() as u32,
            band_rows: plan.rows().div_ceil(bands) as u32,
        })
    }

    /// Copies the cells of `plain` to `stored`, or back to a cleared `plain` if `back` is set.
    ///
    /// # Safety
    ///
    /// `window` must be the plan's, and both buffers must hold all planes in either order.
    pub unsafe fn reorder(
        &self,
        back: bool,
        window: &Buffer<RawWindow>,
        plain: &Buffer<u64>,
        stored: &Buffer<u64>,
    ) -> Result<()> {
        let kernel = if back { &self.deinterleave } else { &self.interleave };
        let blocks = kernel.blocks_for(self.plan.columns() * self.plan.rows());
        // SAFETY: the arguments follow both kernels, and the caller vouches for the sizes.
        unsafe { kernel.launch(blocks, &[window, plain, stored, &self.columns]) }
    }

    /// Takes `depth` generations from `source` to `target`.
    ///
    /// # Safety
    ///
    /// As for [`Self::reorder`], and `depth` must be 1 or the plan's.
    pub unsafe fn pass(
        &self,
        window: &Buffer<RawWindow>,
        source: &Buffer<u64>,
        target: &Buffer<u64>,
        depth: u32,
        is_odd: bool,
    ) -> Result<()> {
        let Self { plan, columns, rows, band_rows, .. } = self;
        let width = plan.window.size[0];
        if !plan.window.walls[0] {
            let cells = 2 * (plan.margin() * plan.rows() + plan.spare_rows() * width);
            // SAFETY: the arguments follow `fill_margins`, and the caller vouches for the sizes.
            unsafe {
                self.fill_margins
                    .launch(self.fill_margins.blocks_for(cells), &[window, source, columns, rows])
            }?;
        }
        let warps = (u64::from(rows.div_ceil(*band_rows)) * plan.columns()).div_ceil(OWNING_LANES);
        let kernel = if depth == plan.depth { &self.stream } else { &self.stream_once };
        let blocks = kernel.blocks_for(warps * u64::from(WARP_SIZE));
        // SAFETY: the arguments follow `stream`, and the caller vouches for the sizes.
        unsafe {
            kernel.launch(
                blocks,
                &[source, target, columns, rows, &width, band_rows, &u32::from(is_odd)],
            )
        }
    }
}
