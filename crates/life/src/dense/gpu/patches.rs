//! Choosing and launching `patches.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, WARP_SIZE, from_cuda};

use super::stage;
use super::window::plain_words;
use crate::circuit::Circuit;
use crate::circuit::schedule::Schedule;
use crate::topology::{Surface, Window};
use crate::tuning::{
    LOOP_GATES, MOST_PATCH_ROWS, PATCH_GENERATIONS, PATCH_LOOP_GATES, PATCH_REGISTERS, PATCH_WARPS,
    PATCH_WAVES, PATCH_WORDS, PATCHED_CELLS,
};

/// The cells around a patch, and so the generations of a pass.
pub const DEPTH: u64 = 32;
const MAX_CELLS: u128 = 1 << 30;

/// A thread has this many words in each of this many rows.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    window: Window,
    words: u32,
    rows: u32,
}

impl Shape {
    /// The quickest, unless the grid is too large for the chip or its edges are not plain.
    pub fn new(circuit: &Circuit, window: Window, multiprocessors: u32) -> Option<Self> {
        let is_plain = window.walls == [true; 2]
            || (window.walls == [false; 2] && window.surface == Surface::TORUS);
        if circuit.gateless.is_some()
            || circuit.range > 1
            || !is_plain
            || window.size.iter().any(|&side| side < DEPTH)
            || window.cells() > MAX_CELLS.min(PATCHED_CELLS * u128::from(multiprocessors))
        {
            return None;
        }
        let planes = circuit.planes() as u32;
        let passing = Schedule::new(circuit).registers() + planes;
        let fits = |shape: &Self| {
            shape.words * (shape.rows * planes + passing) <= PATCH_REGISTERS
                && shape.words * shape.rows * circuit.gates() as u32 <= LOOP_GATES
        };
        let waves = |shape: &Self| shape.patches().div_ceil(multiprocessors.into());
        let with_words =
            |words| (1..=MOST_PATCH_ROWS).map(move |rows| Self { window, words, rows });
        let shapes = PATCH_WORDS.into_iter().flat_map(with_words).filter(fits);
        // The rows above and below a thread's own cost about half of one.
        let cost = |shape: &Self| waves(shape) * u64::from(shape.words * (2 * shape.rows + 1));
        shapes.min_by_key(cost).filter(|shape| waves(shape) <= PATCH_WAVES)
    }

    fn patches_across(self) -> u64 {
        self.window.size[0].div_ceil(32 * u64::from(self.words) - 2 * DEPTH)
    }

    fn patches(self) -> u64 {
        let own_rows = u64::from(self.rows * PATCH_WARPS * WARP_SIZE) - 2 * DEPTH;
        self.patches_across() * self.window.size[1].div_ceil(own_rows)
    }

    pub fn source(self, circuit: &Circuit) -> Source {
        let gates = self.words * self.rows * circuit.gates().max(1) as u32;
        let unroll = (PATCH_LOOP_GATES / gates).clamp(1, PATCH_GENERATIONS);
        stage::resident(Source::new("patches.cu", include_str!("patches.cu")), circuit)
            .constant("u32 WORDS", self.words)
            .constant("u32 WORD_BITS", self.words.ilog2())
            .constant("u32 ROWS", self.rows)
            .constant("u32 WARPS", PATCH_WARPS)
            .constant("u32 UNROLL", 1 << unroll.ilog2())
            .constant("bool HAS_WALLS", self.window.walls[0])
            .constant("bool HAS_WHOLE_WORDS", self.window.size[0].is_multiple_of(32))
    }
}

#[from_cuda("patches.cu")]
#[derive(Clone, Copy)]
struct Patches<'a> {
    source: Pointer<'a, u64>,
    target: Pointer<'a, u64>,
}

pub struct PatchStepper {
    shape: Shape,
    kernel: Kernel,
}

impl PatchStepper {
    pub fn new(gpu: &Gpu, circuit: &Circuit, shape: Shape) -> Result<Self> {
        Ok(Self { shape, kernel: gpu.load(&shape.source(circuit))?.early_kernel("step_patches")? })
    }

    /// Takes up to [`DEPTH`] `generations` from `source` to `target`.
    ///
    /// # Safety
    ///
    /// Both buffers must hold all planes of the shape's window in the plain order.
    pub unsafe fn pass(
        &self,
        source: &Buffer<u64>,
        target: &Buffer<u64>,
        generations: u32,
        is_odd: bool,
    ) -> Result<()> {
        let size = self.shape.window.size;
        let job = Patches {
            source: source.pointer(),
            target: target.pointer(),
            width: size[0] as u32,
            height: size[1] as u32,
            plane_words: 2 * plain_words(size) as u32,
            patches_across: self.shape.patches_across() as u32,
            generations,
            parity: is_odd.into(),
        };
        // SAFETY: the kernel takes this struct, and the caller vouches for the sizes.
        unsafe { self.kernel.enqueue(self.shape.patches() as u32, job) }
    }
}
