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

use crate::simulation::table::alias;
use crate::simulation::table::guide::{Guide, UNSETTLED};
use crate::simulation::table::walk_table::{self, FIRST_LIVE_CURSOR, WalkTable};
use crate::simulation::tally::{Trial, TrialTally};
use crate::tuning::{LANES_AT_ONCE, VECTORS_AT_ONCE, WALK_LANES as LANES};

pub struct Walk<'a> {
    pub table: &'a WalkTable,
    pub guide: Option<&'a Guide>,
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
    places: [Place; LANES],
    /// Each word of each lane's block, in the low half.
    draws: [[u64; LANES]; 4],
}

#[derive(Clone, Copy, Default)]
struct Place {
    cursor: u32,
    visits: u64,
    reward: f64,
}

impl SimdTask for Walk<'_> {
    type Output = Result<TrialTally>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        match (self.table.draws.steps_per_block(), self.table.gathers()) {
            (8, false) => self.walk::<S, 8, false>(simd),
            (8, true) => self.walk::<S, 8, true>(simd),
            (_, false) => self.walk::<S, 4, false>(simd),
            (_, true) => self.walk::<S, 4, true>(simd),
        }
    }
}

/// The draws that equal a threshold in their leading bits are at most this far above it.
const fn tie_span(steps_per_block: usize) -> u32 {
    if steps_per_block == 8 { 0xffff } else { 0 }
}

/// `STEPS` is the number in a block, and `GATHERS` says whether visits or rewards are wanted.
impl Walk<'_> {
    #[inline(always)]
    fn walk<S: Simd, const STEPS: usize, const GATHERS: bool>(
        mut self,
        simd: S,
    ) -> Result<TrialTally> {
        let mut tally = TrialTally::default();
        // Idle lanes are stepped along with their neighbours, so they too need a cursor of the table's.
        let mut lanes = Lanes {
            places: [Place { cursor: self.table.start, ..Place::default() }; LANES],
            ..Lanes::default()
        };
        for trial in self.trials.by_ref().take(LANES) {
            lanes.begin(lanes.busy, trial, self.table.start);
            lanes.busy += 1;
        }
        let whole_blocks = self.table.whole_blocks();
        while lanes.busy > 0 {
            self.monitor.check()?;
            lanes.draw(simd, self.seed);
            let mut unfinished = self.take_blocks::<STEPS, GATHERS>(&mut lanes, whole_blocks);
            // From the top down, so that the lane that fills a gap has had its turn.
            while let Some(lane) = unfinished.checked_ilog2() {
                unfinished ^= 1 << lane;
                self.attend_to::<STEPS>(&mut lanes, lane as usize, &mut tally);
            }
        }
        Ok(tally)
    }

    /// Takes a block of steps in each lane. Returns the lanes that ended, tied or near the limit.
    ///
    /// The last two kinds stay where they were, to repeat the block with care.
    #[inline(always)]
    fn take_blocks<const STEPS: usize, const GATHERS: bool>(
        &self,
        lanes: &mut Lanes,
        whole_blocks: u64,
    ) -> u32 {
        let mut unfinished = 0;
        for first in (0..lanes.busy.min(LANES)).step_by(LANES_AT_ONCE) {
            let mut places: [Place; LANES_AT_ONCE] =
                std::array::from_fn(|offset| lanes.places[first + offset]);
            let tied = match self.guide {
                Some(guide) if !GATHERS => lanes.follow::<STEPS>(guide, first, &mut places),
                _ => self.look_up::<STEPS, GATHERS>(lanes, first, &mut places),
            };
            for (offset, place) in places.into_iter().enumerate() {
                let lane = first + offset;
                let needs_care = tied >> offset & 1 == 1 || lanes.blocks_done[lane] >= whole_blocks;
                if !needs_care && lanes.places[lane].cursor >= FIRST_LIVE_CURSOR {
                    lanes.places[lane] = if GATHERS {
                        place
                    } else {
                        Place { cursor: place.cursor, ..lanes.places[lane] }
                    };
                    lanes.blocks_done[lane] += 1;
                }
                unfinished |= u32::from(needs_care | (place.cursor < FIRST_LIVE_CURSOR)) << lane;
            }
        }
        unfinished & u32::MAX >> (LANES - lanes.busy)
    }

    /// Moves the `places` of the lanes from `first` on by a block. Returns those that tied.
    #[inline(always)]
    fn look_up<const STEPS: usize, const GATHERS: bool>(
        &self,
        lanes: &Lanes,
        first: usize,
        places: &mut [Place; LANES_AT_ONCE],
    ) -> u32 {
        let mut tied = 0;
        for step in 0..STEPS {
            for (offset, place) in places.iter_mut().enumerate() {
                let draw = lanes.leading::<STEPS>(first + offset, step);
                let index = walk_table::slot_index(place.cursor, draw);
                // SAFETY: the cursor came from the table, whose cursors all lead to its slots.
                let slot = unsafe { self.table.slots.get_unchecked(index) };
                let (distance, is_below) = draw.overflowing_sub(slot.threshold);
                self.step::<GATHERS>(place, index, slot.successors[usize::from(!is_below)]);
                if distance <= tie_span(STEPS) {
                    tied |= std::hint::black_box(1 << offset);
                    std::hint::cold_path();
                }
            }
        }
        tied
    }

    #[inline(always)]
    fn step<const GATHERS: bool>(&self, place: &mut Place, slot: usize, cursor: u32) {
        place.cursor = cursor;
        if GATHERS {
            place.visits += walk_table::visits(cursor);
            place.reward += self.table.rewards.get(slot).unwrap_or(&0.0);
        }
    }

    /// Repeats the lane's block with care if it has to, and replaces its trial if that has ended.
    #[inline(always)]
    fn attend_to<const STEPS: usize>(
        &mut self,
        lanes: &mut Lanes,
        lane: usize,
        tally: &mut TrialTally,
    ) {
        let mut steps = lanes.blocks_done[lane] * STEPS as u64;
        if lanes.places[lane].cursor >= FIRST_LIVE_CURSOR {
            steps = self.take_block_carefully::<STEPS>(lanes, lane);
            if lanes.places[lane].cursor >= FIRST_LIVE_CURSOR && steps < self.table.max_steps {
                return;
            }
        }
        let Place { cursor, visits, reward } = lanes.places[lane];
        let (ending, spare_steps) = walk_table::ending(cursor);
        tally.add(
            Trial {
                number: lanes.trials[lane],
                ending,
                steps: steps - spare_steps,
                visits,
                reward,
            },
            self.table.bins_steps,
        );
        match self.trials.next() {
            Some(trial) => lanes.begin(lane, trial, self.table.start),
            None => lanes.close(lane),
        }
    }

    /// Breaks ties by the draws' tails, and stops at the step limit. Returns the steps so far.
    #[cold]
    fn take_block_carefully<const STEPS: usize>(&self, lanes: &mut Lanes, lane: usize) -> u64 {
        let first = lanes.blocks_done[lane] * STEPS as u64;
        let end = (first + STEPS as u64).min(self.table.max_steps);
        for (in_block, step) in (first..end).enumerate() {
            let draw = lanes.leading::<STEPS>(lane, in_block) & !tie_span(STEPS);
            let index = walk_table::slot_index(lanes.places[lane].cursor, draw);
            let slot = self.table.slots[index];
            let wins_tie = || {
                alias::draw_tail(self.seed, lanes.trials[lane], step)
                    >= self.table.threshold_tails[index]
            };
            let is_second = draw > slot.threshold || (draw == slot.threshold && wins_tie());
            self.step::<true>(
                &mut lanes.places[lane],
                index,
                slot.successors[usize::from(is_second)],
            );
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
        self.places[lane] = Place { cursor: start, visits: walk_table::visits(start), reward: 0.0 };
    }

    /// A word that starts with the leading bits of the draw for step `step` of the lane's block.
    #[inline(always)]
    fn leading<const STEPS: usize>(&self, lane: usize, step: usize) -> u32 {
        let per_word = STEPS / 4;
        (self.draws[step / per_word][lane] as u32) << (16 * (step % per_word))
    }

    /// [`Walk::look_up`] by a guide, for which a step that is not settled counts as a tie.
    #[inline(always)]
    fn follow<const STEPS: usize>(
        &self,
        guide: &Guide,
        first: usize,
        places: &mut [Place; LANES_AT_ONCE],
    ) -> u32 {
        let mut tied = 0;
        for (offset, place) in places.iter_mut().enumerate() {
            let mut row = guide.row(place.cursor);
            for step in 0..STEPS {
                row = guide.step(row, (self.leading::<STEPS>(first + offset, step) >> 24) as u8);
            }
            place.cursor = guide.cursor(row);
            tied |= u32::from(row == UNSETTLED) << offset;
        }
        tied
    }

    /// Moves the last busy lane into `lane`.
    fn close(&mut self, lane: usize) {
        self.busy -= 1;
        self.trials[lane] = self.trials[self.busy];
        self.blocks_done[lane] = self.blocks_done[self.busy];
        self.places[lane] = self.places[self.busy];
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
