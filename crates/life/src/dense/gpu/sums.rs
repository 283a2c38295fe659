//! Launching `sums.cu`.

use std::sync::Arc;

use bytemuck::Pod;
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, WARP_SIZE, from_cuda};

use super::tile::Tile;
use crate::circuit::sums::{Sums, Tap};

pub fn source() -> Source {
    Source::new("sums.cu", include_str!("sums.cu"))
}

#[from_cuda("sums.cu")]
#[derive(Clone, Copy)]
struct Planes<'a> {
    words: Pointer<'a, u64>,
}

#[from_cuda("sums.cu")]
#[derive(Clone, Copy)]
struct Weigh<'a> {
    planes: Planes<'a>,
}

#[from_cuda("sums.cu")]
#[derive(Clone, Copy)]
struct Sum<'a>;

#[from_cuda("sums.cu")]
#[derive(Clone, Copy)]
struct List<'a, T>;

#[from_cuda("sums.cu")]
#[derive(Clone, Copy)]
struct Decide<'a> {
    current: Planes<'a>,
    next: Planes<'a>,
    taps: [List<'a, Tap>; 2],
    accepted: [List<'a, [u32; 2]>; 2],
}

/// Two lists, one after the other.
struct Lists<T> {
    buffer: Buffer<T>,
    lens: [usize; 2],
}

impl<T: Pod> Lists<T> {
    fn new(gpu: &Gpu, [first, second]: [&[T]; 2]) -> Result<Self> {
        // Both may be empty, and a buffer may not.
        let buffer = Buffer::from_slice(gpu, &[first, second, &[T::zeroed()]].concat())?;
        Ok(Self { buffer, lens: [first.len(), second.len()] })
    }

    fn raw(&self) -> [List<'_, T>; 2] {
        let items = |list: usize| self.buffer.pointer().offset(list * self.lens[0]);
        [0, 1].map(|list| List { items: items(list), count: self.lens[list] as u64 })
    }
}

pub struct SumsStep {
    plan: Arc<Sums>,
    weigh: Kernel,
    sum_along: Kernel,
    sum_down: Kernel,
    decide: Kernel,
    values: Buffer<u8>,
    taps: Lists<Tap>,
    accepted: Lists<[u32; 2]>,
    sums: Buffer<u32>,
}

impl SumsStep {
    /// For tiles of at most `cells`, with their margins.
    pub fn new(gpu: &Gpu, plan: Arc<Sums>, cells: usize) -> Result<Self> {
        gpu.require_memory("this rule's sums", (cells * size_of::<u32>()) as u128)?;
        let module = gpu.load(&source())?;
        let mut values = plan.values.clone();
        values.resize(1 << plan.planes(), 0);
        Ok(Self {
            weigh: module.kernel("weigh")?,
            sum_along: module.kernel("sum_along")?,
            sum_down: module.kernel("sum_down")?,
            decide: module.kernel("decide")?,
            values: Buffer::from_slice(gpu, &values)?,
            taps: Lists::new(gpu, [0, plan.taps.len() - 1].map(|parity| &plan.taps[parity][..]))?,
            accepted: Lists::new(gpu, plan.accepted.each_ref().map(Vec::as_slice))?,
            sums: Buffer::zeroed(gpu, cells)?,
            plan,
        })
    }

    /// # Safety
    ///
    /// The tile must have the rule's planes and its margins, and no more cells than were promised.
    pub unsafe fn step(&self, tile: Tile) -> Result<()> {
        let [side, above] = self.plan.margins;
        let planes = |words| Planes {
            words,
            stride: 2 * tile.plane_words,
            count: self.plan.planes() as u64,
        };
        let sums = self.sums.pointer();
        let rows = tile.rows + 2 * above;
        let row_cells = 64 * tile.row_words;
        let cells = rows * row_cells;

        let values = self.values.pointer();
        let job = Weigh { planes: planes(tile.with_margin), values, sums, cells };
        // SAFETY: the kernel takes this struct, and the caller vouches for the sizes.
        unsafe { self.weigh.enqueue(self.weigh.resident_blocks_for(cells), job) }?;
        for &(dx, dy) in &self.plan.directions {
            let step = (dy as u64 * row_cells).wrapping_add_signed(dx.into());
            let (kernel, threads) = match dy {
                0 => (&self.sum_along, rows * u64::from(WARP_SIZE)),
                _ => (&self.sum_down, step),
            };
            let job = Sum { sums, cells, row_cells, step };
            // SAFETY: both kernels take this struct, and stay within `cells`.
            unsafe { kernel.enqueue(kernel.blocks_for(threads), job) }?;
        }
        let blocks_per_row = self.decide.blocks_for(row_cells);
        let job = Decide {
            current: planes(tile.current),
            next: planes(tile.next),
            sums: sums.offset((above * row_cells) as usize),
            taps: self.taps.raw(),
            accepted: self.accepted.raw(),
            row_cells,
            blocks_per_row: blocks_per_row.into(),
            states: self.plan.states as u64,
            parity: tile.starts_odd.into(),
            side,
        };
        // SAFETY: the kernel takes this struct, and no tap goes beyond the margins.
        unsafe { self.decide.enqueue(blocks_per_row * tile.rows as u32, job) }
    }
}
