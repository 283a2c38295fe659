//! Launching `lookup.cu`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};

use super::tile::Tile;
use crate::circuit::lookup::Lookup;

pub fn source(lookup: &Lookup) -> Source {
    let mut places = 0u64;
    let mut last_of_stage = 0u32;
    let mut levels = 0;
    for stage in &lookup.stages {
        for (dx, dy) in stage {
            places |= ((3 * (dy + 1) + dx + 1) as u64) << (4 * levels);
            levels += 1;
        }
        last_of_stage |= 1 << (levels - 1);
    }
    Source::new("lookup.cu", include_str!("lookup.cu"))
        .constant("u32 PLANES", lookup.planes)
        .constant("u32 LEVELS", levels)
        .constant("u64 PLACES", places)
        .constant("u32 LAST_OF_STAGE", last_of_stage)
}

#[from_cuda("lookup.cu")]
#[derive(Clone, Copy)]
struct LookUp<'a> {
    current: Pointer<'a, u64>,
    next: Pointer<'a, u64>,
    plane_stride: u64,
    row_stride: u64,
}

pub struct LookupStep {
    kernel: Kernel,
    entries: Buffer<u32>,
}

impl LookupStep {
    pub fn new(gpu: &Gpu, lookup: &Lookup) -> Result<Self> {
        let kernel = gpu.load(&source(lookup))?.kernel("look_up")?;
        Ok(Self { kernel, entries: Buffer::from_slice(gpu, &lookup.entries)? })
    }

    /// # Safety
    ///
    /// The tile must have the rule's planes, with a row and a word before and after each.
    pub unsafe fn step(&self, tile: Tile) -> Result<()> {
        let job = LookUp {
            current: tile.current,
            next: tile.next,
            entries: self.entries.pointer(),
            count: 2 * tile.rows * tile.row_words,
            plane_stride: 2 * tile.plane_words,
            row_stride: 2 * tile.row_words,
        };
        // SAFETY: the kernel takes this struct, and the entries have room for any key.
        unsafe { self.kernel.enqueue(self.kernel.blocks_for(job.count), job) }
    }
}
