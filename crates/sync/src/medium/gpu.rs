//! Launching `sample.cu`.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;

use crate::automaton::targets_per_draw;
use crate::lengths::{COUNTS, LengthCounts, MAX_LENGTH};
use crate::tuning::medium::{
    AUTOMATA_PER_LAUNCH, LETTERS_PER_STATE, MOST_TABLE_BYTES, WIDEST_LEVEL, block_size,
};

/// The most letters whose tables fit in shared memory.
pub fn most_letters(states: usize) -> usize {
    MOST_TABLE_BYTES / (2 * states.div_ceil(4) * 16 * size_of::<u64>())
}

/// Few states have few sets, and every block has three levels.
fn widest_level(states: usize, letters: usize) -> usize {
    (letters * states * states).next_power_of_two().min(WIDEST_LEVEL)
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
}

#[from_cuda("sample.cu")]
#[derive(Clone, Copy)]
struct Arguments<'a>;

pub struct Sampler {
    kernel: Kernel,
    seed: u64,
    levels: Buffer<u64>,
    totals: Buffer<u64>,
    tickets: Buffer<u32>,
    deferred: Buffer<u32>,
}

impl Sampler {
    pub fn new(gpu: &Gpu, states: usize, letters: usize, seed: u64) -> Result<Self> {
        let kernel = gpu.load(&source(states, letters))?.kernel("sample_by_blocks")?;
        let blocks = kernel.resident_blocks_for(u64::MAX) as usize;
        Ok(Self {
            kernel,
            seed,
            levels: Buffer::zeroed(gpu, blocks * 3 * widest_level(states, letters))?,
            totals: Buffer::zeroed(gpu, COUNTS)?,
            tickets: Buffer::zeroed(gpu, 1)?,
            deferred: Buffer::zeroed(gpu, 1 + AUTOMATA_PER_LAUNCH as usize)?,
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
        for first_index in indices.clone().step_by(AUTOMATA_PER_LAUNCH as usize) {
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
                count: (indices.end - first_index).min(AUTOMATA_PER_LAUNCH) as u32,
            };
            // SAFETY: each resident block has its levels, and `deferred` has room for a launch.
            unsafe { self.kernel.enqueue(self.kernel.resident_blocks_for(u64::MAX), arguments) }?;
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
    for states in [1, 64] {
        statemill_runtime::testing::assert_compiles(&source(states, most_letters(states)));
    }
}
