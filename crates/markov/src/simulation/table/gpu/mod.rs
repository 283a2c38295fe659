//! Launching `walk.cu`.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use statemill_runtime::Result;
use statemill_runtime::exact_sum::{DIGITS, ExactSum};
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::RoundKeys;

use crate::simulation::gpu_tally::{RawTally, with_tally};
use crate::simulation::table::walk_table::{
    FIRST_LIVE_CURSOR, OFFSET_SHIFT, RUNGS, Slot, VISIT_FLAG, WalkTable,
};
use crate::simulation::tally::{BIN_BITS, TrialTally, bin_of};
use crate::tuning::{ROUNDS_PER_LAUNCH, SHARED_SLOT_COUNTS};

#[from_cuda("walk.cu")]
#[derive(Clone, Copy)]
struct Batch<'a>;

/// `Walker` in `walk.cu`. Only the kernel looks inside.
type Walker = [u64; 5];

#[from_cuda("walk.cu")]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Totals {
    tally: RawTally,
    rewards: [[i64; DIGITS]; 2],
}

pub struct Walkers {
    kernel: Kernel,
    slots: Buffer<Slot>,
    threshold_tails: Buffer<u64>,
    rewards: Buffer<f64>,
    step_bins: Buffer<u64>,
    bin_count: usize,
    walkers: Buffer<Walker>,
    totals: Buffer<Totals>,
    slot_count: u32,
    start: u32,
    max_steps: u64,
    whole_blocks: u64,
    seed: RoundKeys,
    rounds_per_launch: u32,
}

/// What a kernel gathers beside its counts: visits, rewards, and bins of steps.
type Extras = [bool; 3];

fn source(shared_slots: usize, steps_per_block: usize, [visits, rewards, bins]: Extras) -> Source {
    with_tally(Source::new("walk.cu", include_str!("walk.cu")))
        .constant("u32 SHARED_SLOTS", shared_slots)
        .constant("u32 STEPS_PER_BLOCK", steps_per_block)
        .constant("bool COUNTS_VISITS", visits)
        .constant("bool HAS_REWARDS", rewards)
        .constant("bool BINS_STEPS", bins)
        .constant("u32 RUNGS", RUNGS)
        .constant("u32 VISIT_FLAG", VISIT_FLAG)
        .constant("u32 OFFSET_SHIFT", OFFSET_SHIFT)
        .constant("u32 FIRST_LIVE_CURSOR", FIRST_LIVE_CURSOR)
}

impl Walkers {
    pub fn new(gpu: &Gpu, table: &WalkTable, seed: u64) -> Result<Self> {
        let shared_slots = SHARED_SLOT_COUNTS.into_iter().find(|&count| count >= table.slots.len());
        let extras = [table.counts_visits, !table.rewards.is_empty(), table.bins_steps];
        let kernel = gpu
            .load(&source(shared_slots.unwrap_or(0), table.draws.steps_per_block(), extras))?
            .kernel("walk")?;
        let bin_count = if table.bins_steps { bin_of::<BIN_BITS>(table.max_steps) + 1 } else { 0 };
        Ok(Self {
            slots: Buffer::from_slice(gpu, &table.slots)?,
            threshold_tails: Buffer::from_slice(gpu, &table.threshold_tails)?,
            rewards: Buffer::from_slice(gpu, &table.rewards)?,
            step_bins: Buffer::zeroed(gpu, bin_count)?,
            bin_count,
            walkers: Buffer::zeroed(gpu, kernel.resident_threads() as usize)?,
            totals: Buffer::zeroed(gpu, 1)?,
            kernel,
            slot_count: table.slots.len() as u32,
            start: table.start,
            max_steps: table.max_steps,
            whole_blocks: table.whole_blocks(),
            seed: RoundKeys::new(seed),
            rounds_per_launch: ROUNDS_PER_LAUNCH[usize::from(shared_slots.is_none())],
        })
    }

    /// The number of trials that run at once.
    pub fn lanes(&self) -> u64 {
        self.kernel.resident_threads()
    }

    pub fn walk(&mut self, trials: Range<u64>, monitor: Monitor) -> Result<TrialTally> {
        let count = trials.end - trials.start;
        let mut totals = Totals { tally: RawTally::empty(), ..Zeroable::zeroed() };
        self.totals.write_at(0, &[totals])?;
        self.walkers.clear()?;
        self.step_bins.clear()?;
        // Walkers keep their place between launches, so no trial is too long for Ctrl-C.
        while totals.tally.ended < count {
            monitor.check()?;
            let batch = Batch {
                slots: self.slots.pointer(),
                threshold_tails: self.threshold_tails.pointer(),
                rewards: self.rewards.pointer(),
                walkers: self.walkers.pointer(),
                totals: self.totals.pointer(),
                step_bins: self.step_bins.pointer(),
                max_steps: self.max_steps,
                whole_blocks: self.whole_blocks,
                first_trial: trials.start,
                trial_count: count,
                seed: self.seed,
                slot_count: self.slot_count,
                start: self.start,
                round_budget: self.rounds_per_launch,
            };
            // SAFETY: it follows `Batch`, and there is a walker for each resident thread.
            unsafe { self.kernel.enqueue(self.kernel.resident_blocks_for(count), batch) }?;
            totals = self.totals.read(1)?[0];
        }
        Ok(TrialTally {
            rewards: totals.rewards.map(|digits| ExactSum::from_digits(&digits)),
            ..totals.tally.with_bins(self.step_bins.read(self.bin_count)?)
        })
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::assert_compiles;

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_every_kind_of_walk() {
        for shared_slots in SHARED_SLOT_COUNTS.into_iter().chain([0]) {
            assert_compiles(&source(shared_slots, 8, [false; 3]));
            assert_compiles(&source(shared_slots, 4, [true; 3]));
        }
    }
}
