//! Launching `soups.cu`, once for each size of window.

use bytemuck::{Pod, Zeroable};
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, WARP_SIZE, from_cuda};

use super::catalogue::{Catalogue, Entry, MAX_SHIP_CELLS, SCALE, SLOT_BITS, Shape, Tables};
use crate::circuit::Circuit;
use crate::dense::stage;
use crate::soups::searcher::Searcher;
use crate::soups::seed::Bits;
use crate::soups::settle::{CROWD_INTERVAL, Limits};
use crate::tuning::soups::{
    CATALOGUE_ENTRIES, QUIET_SNAPSHOTS, ROOM_TO_GROW, SIGHTINGS, SNAPSHOT_GENERATIONS,
    UNROLLED_GENERATIONS, WAITING_WORDS, WINDOWS, Window,
};

/// A coordinate has 15 bits, and a soup starts in their middle. In this many generations not even
/// light gets from there to a window's width from their ends.
const ORIGIN: i32 = 1 << 14;
const MAX_GENERATION: u64 = 15_000;
const MAX_SHIPS: usize = 64;

fn source(circuit: &Circuit, limits: Limits, window: Window) -> Source {
    Source::new("soups.cu", include_str!("soups.cu"))
        .header("clusters.cuh", include_str!("clusters.cuh"))
        .header("row.cuh", include_str!("row.cuh"))
        .header("ships.cuh", include_str!("ships.cuh"))
        .header("soup.cuh", include_str!("soup.cuh"))
        .header("stage.cuh", stage::to_cuda(circuit))
        .header("window.cuh", include_str!("window.cuh"))
        .constant("u32 PLANES", 1)
        .constant("u32 WORDS", window.words)
        .constant("u32 ROWS", window.rows)
        .constant("u32 WARPS", window.warps)
        .constant("u32 BLOCKS", window.blocks)
        .constant("u32 UNROLL", UNROLLED_GENERATIONS)
        .constant("u32 MAX_CELLS", window.cells)
        .constant("u32 MAX_SHIPS", MAX_SHIPS)
        .constant("u32 MAX_POPULATION", limits.population - (MAX_SHIPS * MAX_SHIP_CELLS) as u64)
        .constant("u32 CROWD_INTERVAL", CROWD_INTERVAL)
        .constant("u32 SNAPSHOT_GENERATIONS", SNAPSHOT_GENERATIONS)
        .constant("u32 QUIET_SNAPSHOTS", QUIET_SNAPSHOTS)
        .constant("i32 ROOM_TO_GROW", ROOM_TO_GROW)
        .constant("u32 SLOT_BITS", SLOT_BITS)
        .constant("i32 SCALE", SCALE)
}

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Progress;

/// `Waiting` and `Placement` in `soup.cuh`.
type Pair = [u32; 2];

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy)]
struct Queue<'a> {
    waiting: Pointer<'a, Pair>,
}

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy)]
struct Evolution<'a> {
    source: Queue<'a>,
    larger: Queue<'a>,
    hashes: Pointer<'a, Bits>,
    placements: Pointer<'a, Pair>,
    shapes: Pointer<'a, Shape>,
    sighted_shapes: Pointer<'a, Shape>,
}

/// What a launch found. Its soups are numbered from 0.
pub struct LaunchResult {
    /// For each soup that was counted, one more than the most that its lifespan can be. Else 0.
    pub ends: Vec<u32>,
    /// The number of each entry of the catalogue.
    pub counts: Vec<u32>,
    /// The other clusters, and the soup of each.
    pub shapes: Vec<Shape>,
    pub soups: Vec<u32>,
}

pub struct Launcher {
    kernels: Vec<(Kernel, Window)>,
    tables: Tables,
    placements: Buffer<Pair>,
    placement_count: u32,
    max_generation: u32,
    /// The soups that the buffers have room for.
    capacity: u64,
    hashes: Buffer<Bits>,
    progress: Buffer<Progress>,
    /// One window reads from one of them and writes to the other.
    queues: [(Buffer<Pair>, Buffer<u32>); 2],
    counts: Buffer<u32>,
    sightings: Buffer<u32>,
    sighted_soups: Buffer<u32>,
    sighted_shapes: Buffer<Shape>,
    ends: Buffer<u32>,
}

impl Launcher {
    pub fn new(gpu: &Gpu, searcher: &Searcher, capacity: u64) -> Result<Self> {
        let kernel = |window: Window| {
            let module = gpu.load(&source(&searcher.rule.circuit, searcher.limits, window))?;
            Ok((module.kernel("settle_soups")?, window))
        };
        let placement = |&(bit, [x, y]): &(u32, [i32; 2])| {
            [bit, ((ORIGIN + y) << 16 | (ORIGIN + x) << 1) as u32]
        };
        let placements = Vec::from_iter(searcher.seeds.placements.iter().map(placement));
        let soups = capacity as usize;
        let queue = || -> Result<_> {
            Ok((Buffer::zeroed(gpu, soups)?, Buffer::zeroed(gpu, soups * WAITING_WORDS as usize)?))
        };
        Ok(Self {
            kernels: WINDOWS.into_iter().map(kernel).collect::<Result<_>>()?,
            tables: Tables::new(gpu)?,
            placements: Buffer::from_slice(gpu, &placements)?,
            placement_count: placements.len() as u32,
            max_generation: searcher.limits.generations.min(MAX_GENERATION) as u32,
            capacity,
            hashes: Buffer::zeroed(gpu, soups)?,
            progress: Buffer::zeroed(gpu, WINDOWS.len() + 1)?,
            queues: [queue()?, queue()?],
            counts: Buffer::zeroed(gpu, CATALOGUE_ENTRIES)?,
            sightings: Buffer::zeroed(gpu, 1)?,
            sighted_soups: Buffer::zeroed(gpu, SIGHTINGS as usize)?,
            sighted_shapes: Buffer::zeroed(gpu, SIGHTINGS as usize)?,
            ends: Buffer::zeroed(gpu, soups)?,
        })
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// Starts on the soups of `hashes`, without waiting for them.
    pub fn start(&mut self, catalogue: &Catalogue, hashes: &[Bits]) -> Result<()> {
        assert!(hashes.len() as u64 <= self.capacity);
        catalogue.upload(&mut self.tables)?;
        self.hashes.write_at(0, hashes)?;
        self.progress.clear()?;
        self.counts.clear()?;
        self.sightings.clear()?;
        self.ends.clear()?;
        for (level, (kernel, window)) in self.kernels.iter().enumerate() {
            let job = Evolution {
                source: self.queue(level),
                larger: self.queue(level + 1),
                hashes: self.hashes.pointer(),
                placements: self.placements.pointer(),
                slots: self.tables.slots.pointer(),
                shapes: self.tables.shapes.pointer(),
                entries: self.tables.entries.pointer(),
                is_common: self.tables.is_common.pointer(),
                counts: self.counts.pointer(),
                sightings: self.sightings.pointer(),
                sighted_soups: self.sighted_soups.pointer(),
                sighted_shapes: self.sighted_shapes.pointer(),
                ends: self.ends.pointer(),
                soups: hashes.len() as u32,
                placement_count: self.placement_count,
                queue_words: (self.capacity * WAITING_WORDS) as u32,
                max_sightings: SIGHTINGS as u32,
                max_generation: self.max_generation,
            };
            let threads = hashes.len() as u64 * u64::from(window.warps * WARP_SIZE);
            // SAFETY: the kernel takes this struct, and each buffer has room for `capacity` soups.
            unsafe { kernel.enqueue(kernel.resident_blocks_for(threads), job) }?;
        }
        Ok(())
    }

    /// The soups that wait for window `level`. None wait for the first, or after the last.
    fn queue(&self, level: usize) -> Queue<'_> {
        let (waiting, words) = &self.queues[level % 2];
        let is_between = (1..self.kernels.len()).contains(&level);
        Queue {
            progress: self.progress.pointer().offset(level),
            waiting: if is_between { waiting.pointer() } else { Pointer::NULL },
            words: words.pointer(),
        }
    }

    /// Waits for the `soups` that were started.
    pub fn finish(&self, soups: usize) -> Result<LaunchResult> {
        let sightings = self.sightings.read(1)?[0].min(SIGHTINGS as u32) as usize;
        Ok(LaunchResult {
            ends: self.ends.read(soups)?,
            counts: self.counts.read(self.tables.len)?,
            shapes: self.sighted_shapes.read(sightings)?,
            soups: self.sighted_soups.read(sightings)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::assert_compiles;

    use super::*;
    use crate::rule::Rule;

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_every_window() {
        let compiles = |rule: &str, window| {
            let circuit = Circuit::new(&rule.parse::<Rule>().unwrap().dynamics);
            assert_compiles(&source(&circuit, Limits::new(0).unwrap(), window));
        };
        WINDOWS.into_iter().for_each(|window| compiles("B3/S23", window));
        compiles("B3/S2-i34q", WINDOWS[0]);
    }
}
