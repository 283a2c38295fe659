//! Launching `sample.cu`.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;

use crate::automaton::targets_per_draw;
use crate::lengths::{COUNTS, LengthCounts, MAX_LENGTH};
use crate::tuning::medium::{
    self, LETTERS_PER_STATE, MOST_TABLE_BYTES, MOST_TABLE_BYTES_WITH_SLICES, automata_per_launch,
    block_size,
};

/// The bytes of one letter's tables, in both directions.
fn table_bytes(states: usize) -> usize {
    2 * if states <= 64 {
        states.div_ceil(4) * 16 * size_of::<u64>()
    } else {
        states * size_of::<u128>()
    }
}

/// The most letters whose tables fit in shared memory.
pub fn most_letters(states: usize) -> usize {
    (if states <= 64 { MOST_TABLE_BYTES } else { MOST_TABLE_BYTES_WITH_SLICES })
        / table_bytes(states)
}

/// Few states have few sets, and every block has three levels.
fn widest_level(states: usize, letters: usize) -> usize {
    let widest = medium::widest_level(states);
    if states <= 40 { widest.min((letters * states * states).next_power_of_two()) } else { widest }
}

fn source(states: usize, letters: usize) -> Source {
    Source::new("sample.cu", include_str!("sample.cu"))
        .constant("u32 STATES", states)
        .constant("u32 LETTERS", letters)
        .constant("u32 TARGETS_PER_DRAW", targets_per_draw(states))
        .constant("u32 MAX_LENGTH", MAX_LENGTH)
        .constant("u32 LONGEST_WORD", LETTERS_PER_STATE * states)
        .constant("u32 WIDEST_LEVEL", widest_level(states, letters))
        .constant("u32 BLOCK_SIZE", block_size(states))
        .constant("u32 REMEMBERED_SETS", 4 * block_size(states))
        .constant(
            "bool HAS_SLICES",
            states > 40 && letters * table_bytes(states) <= MOST_TABLE_BYTES_WITH_SLICES,
        )
        .header("set.cuh", include_str!("set.cuh"))
        .header("meeting.cuh", include_str!("meeting.cuh"))
}

#[from_cuda("sample.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    levels: Pointer<'a, u64>,
}

pub struct Sampler {
    kernel: Kernel,
    blocks: u32,
    per_launch: u64,
    seed: u64,
    levels: Buffer<u64>,
    totals: Buffer<u64>,
    tickets: Buffer<u32>,
    deferred: Buffer<u32>,
}

impl Sampler {
    pub fn new(gpu: &Gpu, states: usize, letters: usize, seed: u64) -> Result<Self> {
        let kernel = gpu.load(&source(states, letters))?.kernel("sample_by_blocks")?;
        let words_per_block = 3 * widest_level(states, letters) * states.div_ceil(64);
        // The levels take no more than an eighth of the memory.
        let fitting = gpu.info().memory_bytes / 8 / (8 * words_per_block as u64);
        let blocks = kernel.resident_blocks_for(u64::MAX).min(fitting.max(1) as u32);
        let per_launch = automata_per_launch(states);
        Ok(Self {
            kernel,
            blocks,
            per_launch,
            seed,
            levels: Buffer::zeroed(gpu, blocks as usize * words_per_block)?,
            totals: Buffer::zeroed(gpu, COUNTS)?,
            tickets: Buffer::zeroed(gpu, 1)?,
            deferred: Buffer::zeroed(gpu, 1 + per_launch as usize)?,
        })
    }

    /// The lengths of the automata numbered `indices`, and the numbers of those that it gave up on.
    pub fn sample(
        &mut self,
        indices: Range<u64>,
        monitor: Monitor,
    ) -> Result<(LengthCounts, Vec<u64>)> {
        let mut left_over = Vec::new();
        self.totals.clear()?;
        for first_index in indices.clone().step_by(self.per_launch as usize) {
            monitor.check()?;
            self.tickets.clear()?;
            self.deferred.write_at(0, &[0])?;
            let arguments = Arguments {
                seed: self.seed,
                first_index,
                levels: self.levels.pointer(),
                totals: self.totals.pointer(),
                tickets: self.tickets.pointer(),
                deferred: self.deferred.pointer(),
                count: (indices.end - first_index).min(self.per_launch) as u32,
            };
            // SAFETY: each block has its levels, and `deferred` has room for a launch.
            unsafe { self.kernel.enqueue(self.blocks, arguments) }?;
            let deferred = self.deferred.read(1 + self.deferred.read(1)?[0] as usize)?;
            left_over.extend(deferred[1..].iter().map(|&offset| first_index + u64::from(offset)));
        }
        let mut counts = LengthCounts::default();
        counts.add_from_kernel(&self.totals.read(COUNTS)?, 1);
        Ok((counts, left_over))
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_the_search_by_blocks() {
    // These take the most shared memory: without slices, with them, and with sets of two words.
    for (states, letters) in [(1, most_letters(1)), (64, 8), (64, 6), (128, most_letters(128))] {
        statemill_runtime::testing::assert_compiles(&source(states, letters));
    }
}
