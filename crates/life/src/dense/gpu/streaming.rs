//! Tuning and launching `stream.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, WARP_SIZE, from_cuda};

use super::stage;
use super::window::{RawWindow, source};
use crate::circuit::Circuit;
use crate::circuit::schedule::Schedule;
use crate::topology::{Surface, Window};
use crate::tuning::{
    GROUP_COLUMNS, KEPT_REGISTERS, LONE_STAGE_REGISTERS, LOOP_GATES, MARGINS_PER_SHORT_BAND,
    MAX_ADDER_GATES, MAX_STREAM_DEPTH, PREFETCH_ROWS, WORDS_FOR_A_LONE_WARP,
};

/// The kernel numbers rows, and the bytes within one, with 32 bits.
const MAX_ROWS: u64 = 1 << 30;
const MAX_COLUMNS: u64 = 1 << 23;
/// The outer lanes of a warp only supply their neighbours.
const OWNING_LANES: u64 = WARP_SIZE as u64 - 2;
const SCHEDULERS_PER_MULTIPROCESSOR: u64 = 4;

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
    /// None if a stage is too large, or if padding would dwarf so thin a grid.
    pub fn new(circuit: &Circuit, window: Window) -> Option<Self> {
        if circuit.gateless.is_some() {
            return None;
        }
        let schedule = Schedule::new(circuit);
        let registers = schedule.registers().max(1);
        let gates = circuit.gates().max(1) as u32;
        let range = circuit.range;
        let unroll = if schedule.memory() <= 2 { schedule.memory() + 1 } else { 1 };
        let deepest = |words: u32| {
            let limits = [
                KEPT_REGISTERS / (registers * words),
                LOOP_GATES / (gates * words * unroll),
                31 * words / range,
            ];
            limits.into_iter().fold(MAX_STREAM_DEPTH, u32::min)
        };
        // More words need fewer shifts, but must leave registers for a deep pipeline.
        // A wide rule is quicker here than interpreted, even if its rows spill from the registers.
        let narrowest = if 2 * registers <= LONE_STAGE_REGISTERS { 2 } else { 1 };
        let (words, _) = [(8, 6), (4, 1), (2, 1)]
            .into_iter()
            .find(|&(words, depth)| deepest(words) >= depth)
            .or((range < 32 && gates <= MAX_ADDER_GATES as u32).then_some((narrowest, 1)))?;
        let is_deep = window.margins_evolve_alike(circuit.mirrors);
        let depth = if is_deep { deepest(words).max(1) } else { 1 };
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

    /// Whether the lanes at the ends of a row can read each other's columns as they are.
    fn closes_rows(self) -> bool {
        self.window.has_closed_rows() && self.window.size[0].is_multiple_of(self.lane_cells())
    }

    fn lane_cells(self) -> u64 {
        32 * u64::from(self.words)
    }

    fn spare_columns(self) -> u64 {
        if self.closes_rows() { 0 } else { self.margin() }
    }

    fn columns(self) -> u64 {
        (self.window.size[0] + 2 * self.spare_columns()).div_ceil(self.lane_cells())
    }

    /// The lanes that go down a band.
    fn lanes(self) -> u64 {
        self.columns() + if self.closes_rows() { 2 } else { 0 }
    }

    /// The rows in each of as many bands as `warps` can take at once.
    fn band_rows(self, warps: u64) -> u64 {
        self.rows().div_ceil((warps * OWNING_LANES / self.lanes()).max(1))
    }

    fn rows(self) -> u64 {
        self.window.size[1] + 2 * self.spare_rows()
    }

    /// A bit for each of a lane's words that can hold a cell within range of a side wall.
    fn wall_words(self) -> u32 {
        let range = u64::from(self.range);
        let west = self.margin();
        let east = west + self.window.size[0];
        let cells = (west - range..west).chain(east..east + range).filter(|_| self.window.walls[0]);
        cells.fold(0, |words, cell| words | 1 << (cell % u64::from(self.words)))
    }

    pub fn source(self, circuit: &Circuit) -> Source {
        source("stream.cu", include_str!("stream.cu"))
            .header("layout.cuh", include_str!("layout.cuh"))
            .header("reorder.cuh", include_str!("reorder.cuh"))
            .header("row.cuh", include_str!("row.cuh"))
            .header("stage.cuh", stage::to_cuda(circuit))
            .constant("u32 PLANES", circuit.planes())
            .constant("u32 RANGE", self.range)
            .constant("u32 WORDS", self.words)
            .constant("u32 GROUP_COLUMNS", GROUP_COLUMNS)
            .constant("u32 DEPTH", self.depth)
            .constant("bool CLOSES_ROWS", self.closes_rows())
            .constant("u32 UNROLL", self.unroll)
            .constant("u32 PREFETCH_ROWS", PREFETCH_ROWS)
            .constant("u32 WALL_WORDS", self.wall_words())
            .constant("bool END_WALLS", self.window.walls[1])
            .constant("i64 SPARE_ROWS", self.spare_rows())
    }
}

#[from_cuda("reorder.cuh")]
#[derive(Clone, Copy)]
struct Orders<'a> {
    window: RawWindow,
    plain: Pointer<'a, u64>,
    stored: Pointer<'a, u64>,
}

#[from_cuda("stream.cu")]
#[derive(Clone, Copy)]
struct Bands;

#[from_cuda("stream.cu")]
#[derive(Clone, Copy)]
struct Pass<'a> {
    source: Pointer<'a, u64>,
    target: Pointer<'a, u64>,
}

pub struct Streamer {
    pub plan: Plan,
    stream: Kernel,
    stream_once: Kernel,
    interleave: Kernel,
    deinterleave: Kernel,
    fill_margins: Kernel,
    bands: Bands,
}

impl Streamer {
    pub fn new(gpu: &Gpu, circuit: &Circuit, plan: Plan) -> Result<Self> {
        let module = gpu.load(&plan.source(circuit))?;
        let stream = module.kernel("stream")?;
        // As many bands as fill the GPU once: each further one repeats the rows at its ends.
        let mut band_rows = plan.band_rows(stream.resident_threads() / u64::from(WARP_SIZE));
        if plan.words == WORDS_FOR_A_LONE_WARP && band_rows < MARGINS_PER_SHORT_BAND * plan.margin()
        {
            let schedulers = SCHEDULERS_PER_MULTIPROCESSOR * u64::from(gpu.info().multiprocessors);
            band_rows = band_rows.max(plan.band_rows(schedulers));
        }
        Ok(Self {
            plan,
            stream,
            stream_once: module.kernel("stream_once")?,
            interleave: module.kernel("interleave")?,
            deinterleave: module.kernel("deinterleave")?,
            fill_margins: module.kernel("fill_margins")?,
            bands: Bands {
                columns: plan.columns() as u32,
                rows: plan.rows() as u32,
                band_rows: band_rows as u32,
            },
        })
    }

    fn orders<'a>(&self, plain: Pointer<'a, u64>, stored: &'a Buffer<u64>) -> Orders<'a> {
        let Bands { columns, rows, .. } = self.bands;
        let window = RawWindow::new(self.plan.window);
        Orders { window, plain, stored: stored.pointer(), columns, rows }
    }

    /// Copies the cells of `plain` to `stored`, or back to a cleared `plain` if `back` is set.
    ///
    /// # Safety
    ///
    /// Both buffers must hold all planes of the plan's window in either order.
    pub unsafe fn reorder(
        &self,
        back: bool,
        plain: &Buffer<u64>,
        stored: &Buffer<u64>,
    ) -> Result<()> {
        let kernel = if back { &self.deinterleave } else { &self.interleave };
        let blocks = kernel.blocks_for(self.plan.columns() * self.plan.rows());
        // SAFETY: both kernels take this struct, and the caller vouches for the sizes.
        unsafe { kernel.enqueue(blocks, self.orders(plain.pointer(), stored)) }
    }

    /// Takes `depth` generations from `source` to `target`.
    ///
    /// # Safety
    ///
    /// As for [`Self::reorder`], and `depth` must be 1 or the plan's.
    pub unsafe fn pass(
        &self,
        source: &Buffer<u64>,
        target: &Buffer<u64>,
        depth: u32,
        is_odd: bool,
    ) -> Result<()> {
        let Self { plan, bands, .. } = *self;
        let width = plan.window.size[0];
        let cells = 2 * (plan.spare_columns() * plan.rows() + plan.spare_rows() * width);
        if !plan.window.walls[0] && cells > 0 {
            let blocks = self.fill_margins.blocks_for(cells);
            // SAFETY: the kernel takes this struct, and the caller vouches for the sizes.
            unsafe { self.fill_margins.enqueue(blocks, self.orders(Pointer::NULL, source)) }?;
        }
        let lanes = u64::from(bands.rows.div_ceil(bands.band_rows)) * plan.lanes();
        let kernel = if depth == plan.depth { &self.stream } else { &self.stream_once };
        let blocks = kernel.blocks_for(lanes.div_ceil(OWNING_LANES) * u64::from(WARP_SIZE));
        let parity = is_odd.into();
        let job = Pass { source: source.pointer(), target: target.pointer(), width, bands, parity };
        // SAFETY: both kernels take this struct, and the caller vouches for the sizes.
        unsafe { kernel.enqueue(blocks, job) }
    }
}
