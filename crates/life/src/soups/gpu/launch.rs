//! Launching `soups.cu`, once for each size of window.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};

use super::catalogue::{
    Catalogue, ENVELOPE_MARGIN, Entry, Envelope, MAX_SHIP_CELLS, SCALE, SLOT_BITS, Tables,
};
use super::packing::Packing;
use super::sowing::{Sower, Sowing};
use super::windows::Window;
use crate::circuit::Circuit;
use crate::dense::stage;
use crate::soups::fate::Limits;
use crate::soups::searcher::Searcher;
use crate::soups::settle::CROWD_INTERVAL;
use crate::soups::source;
use crate::tuning::soups::{
    CATALOGUE_ENTRIES, CHECK_GENERATIONS, QUIET_CHECKS, ROOM_TO_GROW, SHOWN_WORDS,
    UNROLLED_GENERATIONS, WAITING_WORDS,
};

/// Until then the distance between two ships, times [`SCALE`], fits in 31 bits.
const MAX_GENERATION: u64 = 60_000;
/// Why a soup is left to the host, in the order of `Verdict` in `soups.cu`.
pub const REASONS: [&str; 4] = ["too large", "too long-lived", "too crowded", "too far out"];

fn source(circuit: &Circuit, limits: Limits, window: Window) -> Source {
    stage::resident(Source::new("soups.cu", include_str!("soups.cu")), circuit)
        .header("ash.cuh", include_str!("ash.cuh"))
        .header("clusters.cuh", include_str!("clusters.cuh"))
        .header("ships.cuh", include_str!("ships.cuh"))
        .header("soup.cuh", include_str!("soup.cuh"))
        .header("sowing.cuh", include_str!("sowing.cuh"))
        .header("window.cuh", include_str!("window.cuh"))
        .constant("u32 COORDINATE_BITS", Packing { planes: circuit.planes() }.coordinate_bits())
        .constant("u32 WORDS", window.words)
        .constant("u32 ROWS", window.rows)
        .constant("u32 WARPS", window.warps)
        .constant("u32 BLOCKS", window.blocks)
        .constant("bool IS_SNAPSHOT_SHARED", window.is_snapshot_shared())
        .constant("u32 UNROLL", UNROLLED_GENERATIONS)
        .constant("u32 MAX_CELLS", window.cells)
        .constant("u32 MAX_SHIPS", Limits::SHIPS)
        .constant("u32 MAX_POPULATION", limits.population - (Limits::SHIPS * MAX_SHIP_CELLS) as u64)
        .constant("u32 CROWD_INTERVAL", CROWD_INTERVAL)
        .constant("u32 CHECK_GENERATIONS", CHECK_GENERATIONS)
        .constant("u32 QUIET_CHECKS", QUIET_CHECKS)
        .constant("i32 ROOM_TO_GROW", ROOM_TO_GROW)
        .constant("u32 SLOT_BITS", SLOT_BITS)
        .constant("i32 ENVELOPE_MARGIN", ENVELOPE_MARGIN)
        .constant("i32 SCALE", SCALE)
}

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Progress;

/// `Waiting` in `soup.cuh`.
type Pair = [u32; 2];

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy)]
struct Queue<'a> {
    waiting: Pointer<'a, Pair>,
}

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy)]
struct Shown<'a>;

#[from_cuda("soup.cuh")]
#[derive(Clone, Copy)]
struct Evolution<'a> {
    source: Queue<'a>,
    larger: Queue<'a>,
    sowing: Sowing<'a>,
    shapes: Pointer<'a, u32>,
    envelopes: Pointer<'a, Envelope>,
    rare_entries: Shown<'a>,
    new_shapes: Shown<'a>,
    left_cells: Shown<'a>,
}

/// The room for items of one kind that a launch shows to the host.
struct Showcase {
    count: Buffer<u64>,
    soups: Buffer<u32>,
    words: Buffer<u32>,
    item_words: usize,
    capacity: u64,
}

/// Those items, and the soup of each.
pub struct Items {
    soups: Vec<u32>,
    words: Vec<u32>,
    item_words: usize,
}

impl Showcase {
    fn new(gpu: &Gpu, item_words: usize, soups: u64) -> Result<Self> {
        // A few soups may well have more than the average.
        let capacity = SHOWN_WORDS * soups.max(1 << 16) / item_words as u64;
        Ok(Self {
            count: Buffer::zeroed(gpu, 1)?,
            soups: Buffer::zeroed(gpu, capacity as usize)?,
            words: Buffer::zeroed(gpu, capacity as usize * item_words)?,
            item_words,
            capacity,
        })
    }

    fn shown(&self) -> Shown<'_> {
        let Self { count, soups, words, capacity, .. } = self;
        Shown {
            count: count.pointer(),
            soups: soups.pointer(),
            words: words.pointer(),
            capacity: *capacity,
        }
    }

    fn read(&self) -> Result<Items> {
        let Self { item_words, .. } = *self;
        let count = self.count.read(1)?[0].min(self.capacity) as usize;
        Ok(Items {
            soups: self.soups.read(count)?,
            words: self.words.read(count * item_words)?,
            item_words,
        })
    }
}

/// What a launch found. Its soups are numbered from 0.
pub struct LaunchResult {
    /// The index of soup 0.
    pub first: u64,
    /// For each soup that was counted, one more than the most that its lifespan can be. Else 0.
    pub ends: Vec<u32>,
    /// The number of each entry of the catalogue.
    pub counts: Vec<u32>,
    /// See `Evolution` in `soup.cuh`.
    pub rare_entries: Items,
    pub new_shapes: Items,
    pub left_cells: Items,
    /// The soups that were given up for each of the [`REASONS`].
    pub given_up: Vec<u32>,
}

impl LaunchResult {
    /// Those of `items` whose soups were counted, each with the index of its soup.
    pub fn counted<'a>(&self, items: &'a Items) -> impl Iterator<Item = (u64, &'a [u32])> {
        let all = items.soups.iter().zip(items.words.chunks(items.item_words));
        all.filter(|&(&soup, _)| self.ends[soup as usize] != 0)
            .map(|(&soup, item)| (self.first + u64::from(soup), item))
    }
}

pub struct Launcher {
    kernels: Vec<(Kernel, Window)>,
    tables: Tables,
    sower: Sower,
    max_generation: u32,
    /// The soups that the buffers have room for.
    capacity: u64,
    progress: Buffer<Progress>,
    /// One window reads from one of them and writes to the other.
    queues: [(Buffer<Pair>, Buffer<u32>); 2],
    counts: Buffer<u32>,
    /// For rare entries, new shapes and left cells.
    showcases: [Showcase; 3],
    ends: Buffer<u32>,
    given_up: Buffer<u32>,
    snapshots: Buffer<u32>,
}

impl Launcher {
    pub fn new(gpu: &Gpu, searcher: &Searcher, packing: Packing, capacity: u64) -> Result<Self> {
        let Searcher { rule, limits, .. } = searcher;
        let kernel = |window: Window| {
            let module = gpu.load(&source(&rule.circuit, *limits, window))?;
            Ok((module.kernel("settle_soups")?, window))
        };
        let windows = Window::all(
            &rule.circuit,
            *limits,
            matches!(searcher.source, source::Source::Seeds(_)),
        );
        let kernels = windows.into_iter().map(kernel).collect::<Result<Vec<_>>>()?;
        let snapshot_words = |(kernel, window): &(Kernel, Window)| {
            let blocks = kernel.resident_blocks_for(capacity * u64::from(window.threads()));
            if window.is_snapshot_shared() {
                0
            } else {
                blocks as usize * window.snapshot_words() as usize
            }
        };
        let soups = capacity as usize;
        let queue = || -> Result<_> {
            Ok((Buffer::zeroed(gpu, soups)?, Buffer::zeroed(gpu, soups * WAITING_WORDS as usize)?))
        };
        let showcase = |item_words| Showcase::new(gpu, item_words, capacity);
        Ok(Self {
            tables: Tables::new(gpu, packing)?,
            sower: Sower::new(gpu, &searcher.source, packing, capacity)?,
            max_generation: limits.generations.min(MAX_GENERATION) as u32,
            capacity,
            progress: Buffer::zeroed(gpu, kernels.len() + 1)?,
            queues: [queue()?, queue()?],
            counts: Buffer::zeroed(gpu, CATALOGUE_ENTRIES)?,
            showcases: [showcase(1)?, showcase(packing.shape_words())?, showcase(1)?],
            ends: Buffer::zeroed(gpu, soups)?,
            given_up: Buffer::zeroed(gpu, REASONS.len())?,
            snapshots: Buffer::zeroed(gpu, kernels.iter().map(snapshot_words).max().unwrap_or(0))?,
            kernels,
        })
    }

    pub fn capacity(&self) -> u64 {
        self.capacity
    }

    /// Starts on the soups with `indices`, without waiting for them.
    pub fn start(&mut self, catalogue: &Catalogue, indices: Range<u64>) -> Result<()> {
        let soups = indices.end - indices.start;
        assert!(soups <= self.capacity);
        catalogue.upload(&mut self.tables)?;
        self.progress.clear()?;
        self.counts.clear()?;
        self.showcases.iter_mut().try_for_each(|showcase| showcase.count.clear())?;
        self.ends.clear()?;
        self.given_up.clear()?;
        let sowing = self.sower.sow(indices.start, soups as u32)?;
        let [rare_entries, new_shapes, left_cells] = self.showcases.each_ref().map(Showcase::shown);
        for (level, (kernel, window)) in self.kernels.iter().enumerate() {
            let job = Evolution {
                source: self.queue(level),
                larger: self.queue(level + 1),
                sowing,
                slots: self.tables.slots.pointer(),
                shapes: self.tables.shapes.pointer(),
                entries: self.tables.entries.pointer(),
                envelopes: self.tables.envelopes.pointer(),
                is_common: self.tables.is_common.pointer(),
                counts: self.counts.pointer(),
                rare_entries,
                new_shapes,
                left_cells,
                ends: self.ends.pointer(),
                given_up: self.given_up.pointer(),
                snapshots: self.snapshots.pointer(),
                soups: soups as u32,
                queue_words: (self.capacity * WAITING_WORDS) as u32,
                max_generation: self.max_generation,
            };
            let threads = soups * u64::from(window.threads());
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

    /// Waits for the soups that were started, which have these `indices`.
    pub fn finish(&self, indices: Range<u64>) -> Result<LaunchResult> {
        let [rare_entries, new_shapes, left_cells] = self.showcases.each_ref().map(Showcase::read);
        Ok(LaunchResult {
            first: indices.start,
            ends: self.ends.read((indices.end - indices.start) as usize)?,
            counts: self.counts.read(self.tables.len)?,
            rare_entries: rare_entries?,
            new_shapes: new_shapes?,
            left_cells: left_cells?,
            given_up: self.given_up.read(REASONS.len())?,
        })
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::assert_compiles;

    use super::*;
    use crate::rule::Rule;
    use crate::tuning::soups::WINDOWS;

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_every_window() {
        let compiles = |rule: &str, size, levels: Range<usize>| {
            let circuit = Circuit::new(&rule.parse::<Rule>().unwrap().dynamics);
            let limits = Limits::new(0, size).unwrap();
            for &window in &Window::all(&circuit, limits, true)[levels] {
                assert_compiles(&source(&circuit, limits, window));
            }
        };
        compiles("B3/S23", [16, 16], 0..WINDOWS.len());
        compiles("B3/S2-i34q", [256, 1], 0..1);
        compiles("23/3/3", [16, 16], 0..1);
        assert_compiles(&crate::soups::gpu::sowing::source());
    }
}
