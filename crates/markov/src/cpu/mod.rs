//! Many trials side by side on one core.
//!
//! The vector units make a block of draws for every lane. The table look-ups are scalar, and the
//! lanes' independent chains of loads overlap in the pipeline.

use std::ops::Range;

use fearless_simd::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::Stream;
use statemill_runtime::simd::SimdTask;

use crate::alias::{self, STEPS_PER_BLOCK};
use crate::tally::TrialTally;
use crate::walk_table::{self, FIRST_LIVE_CURSOR, WalkTable};

const LANES: usize = 32;
/// Enough to hide a multiplication's latency without running out of registers.
const VECTORS_AT_ONCE: usize = 2;

pub struct Walk<'a> {
    pub table: &'a WalkTable,
    pub seed: u64,
    pub trials: Range<u64>,
    pub monitor: Monitor<'a>,
}

/// The trials in progress. The first `busy` lanes hold one each.
#[derive(Default)]
struct Lanes {
    busy: usize,
    trials: [u64; LANES],
    blocks_done: [u64; LANES],
    cursors: [u32; LANES],
    visits: [u64; LANES],
    draws: [[u64; LANES]; STEPS_PER_BLOCK],
}

impl SimdTask for Walk<'_> {
    type Output = Result<TrialTally>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        if self.table.counts_visits {
            self.walk::<S, true>(simd)
        } else {
            self.walk::<S, false>(simd)
        }
    }
}

impl Walk<'_> {
    #[inline(always)]
    fn walk<S: Simd, const COUNTS_VISITS: bool>(mut self, simd: S) -> Result<TrialTally> {
        let mut tally = TrialTally::default();
        let mut lanes = Lanes::default();
        for trial in self.trials.by_ref().take(LANES) {
            lanes.begin(lanes.busy, trial, self.table.start);
            lanes.busy += 1;
        }
        while lanes.busy > 0 {
            self.monitor.check()?;
            lanes.draw(simd, self.seed);
            let mut unfinished = self.take_blocks::<COUNTS_VISITS>(&mut lanes);
            // From the top down, so that the lane that fills a gap has had its turn.
            while let Some(lane) = unfinished.checked_ilog2() {
                unfinished ^= 1 << lane;
                self.attend_to(&mut lanes, lane as usize, &mut tally);
            }
        }
        Ok(tally)
    }

    /// Takes a block of steps in each lane. Returns the lanes that ended, tied or near the limit.
    ///
    /// The last two kinds stay where they were, to repeat the block with care.
    #[inline(always)]
    fn take_blocks<const COUNTS_VISITS: bool>(&self, lanes: &mut Lanes) -> u32 {
        let whole_blocks = self.table.max_steps.saturating_sub(1) / STEPS_PER_BLOCK as u64;
        let slots = self.table.slots.as_slice();
        let mut unfinished = 0;
        'lanes: for lane in 0..lanes.busy.min(LANES) {
            let (mut cursor, mut visits) = (lanes.cursors[lane], 0);
            if lanes.blocks_done[lane] >= whole_blocks || cursor < FIRST_LIVE_CURSOR {
                unfinished |= 1 << lane;
                continue;
            }
            for draws in &lanes.draws {
                let draw = draws[lane] as u32;
                // SAFETY: the cursor came from the table, whose cursors all lead to its slots.
                let slot = unsafe { slots.get_unchecked(walk_table::slot_index(cursor, draw)) };
                if draw == slot.threshold {
                    std::hint::cold_path();
                    unfinished |= 1 << lane;
                    continue 'lanes;
                }
                cursor = slot.successors[usize::from(draw > slot.threshold)];
                visits += walk_table::visits(cursor);
            }
            lanes.cursors[lane] = cursor;
            lanes.blocks_done[lane] += 1;
            if COUNTS_VISITS {
                lanes.visits[lane] += visits;
            }
            unfinished |= u32::from(cursor < FIRST_LIVE_CURSOR) << lane;
        }
        unfinished
    }

    /// Repeats the lane's block with care if it has to, and replaces its trial if that has ended.
    #[inline(always)]
    fn attend_to(&mut self, lanes: &mut Lanes, lane: usize, tally: &mut TrialTally) {
        let mut steps = lanes.blocks_done[lane] * STEPS_PER_BLOCK as u64;
        if lanes.cursors[lane] >= FIRST_LIVE_CURSOR {
            steps = self.take_block_carefully(lanes, lane);
            if lanes.cursors[lane] >= FIRST_LIVE_CURSOR && steps < self.table.max_steps {
                return;
            }
        }
        let (ending, spare_steps) = walk_table::ending(lanes.cursors[lane]);
        tally.add(lanes.trials[lane], ending, steps - spare_steps, lanes.visits[lane]);
        match self.trials.next() {
            Some(trial) => lanes.begin(lane, trial, self.table.start),
            None => lanes.close(lane),
        }
    }

    /// Breaks ties by the draws' tails, and stops at the step limit. Returns the steps so far.
    #[cold]
    fn take_block_carefully(&self, lanes: &mut Lanes, lane: usize) -> u64 {
        let first = lanes.blocks_done[lane] * STEPS_PER_BLOCK as u64;
        let end = (first + STEPS_PER_BLOCK as u64).min(self.table.max_steps);
        for (step, draws) in (first..end).zip(&lanes.draws) {
            let draw = (draws[lane] as u32, alias::draw_tail(self.seed, lanes.trials[lane], step));
            let index = walk_table::slot_index(lanes.cursors[lane], draw.0);
            let slot = self.table.slots[index];
            let threshold = (slot.threshold, self.table.threshold_tails[index]);
            lanes.cursors[lane] = slot.successors[usize::from(draw >= threshold)];
            lanes.visits[lane] += walk_table::visits(lanes.cursors[lane]);
        }
        lanes.blocks_done[lane] += 1;
        end
    }
}

impl Lanes {
    #[inline(always)]
    fn begin(&mut self, lane: usize, trial: u64, start: u32) {
        self.trials[lane] = trial;
        self.blocks_done[lane] = 0;
        self.cursors[lane] = start;
        self.visits[lane] = walk_table::visits(start);
    }

    /// Moves the last busy lane into `lane`.
    fn close(&mut self, lane: usize) {
        self.busy -= 1;
        self.trials[lane] = self.trials[self.busy];
        self.blocks_done[lane] = self.blocks_done[self.busy];
        self.cursors[lane] = self.cursors[self.busy];
        self.visits[lane] = self.visits[self.busy];
    }

    /// Fills `draws` with each busy lane's next block.
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, seed: u64) {
        let width = S::u64s::LEN;
        for first in (0..self.busy).step_by(width * VECTORS_AT_ONCE) {
            let span = |vector: usize| first + vector * width..first + (vector + 1) * width;
            let mut trials = [S::u64s::splat(simd, 0); VECTORS_AT_ONCE];
            let mut positions = trials;
            for vector in 0..VECTORS_AT_ONCE {
                trials[vector] = S::u64s::from_slice(simd, &self.trials[span(vector)]);
                positions[vector] = S::u64s::from_slice(simd, &self.blocks_done[span(vector)]);
            }
            let blocks = Stream::Steps.blocks::<S, VECTORS_AT_ONCE>(seed, trials, positions);
            for (vector, block) in blocks.iter().enumerate() {
                for (words, draws) in block.iter().zip(&mut self.draws) {
                    words.store_slice(&mut draws[span(vector)]);
                }
            }
        }
    }
}
