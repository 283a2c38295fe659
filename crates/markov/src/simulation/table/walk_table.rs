//! A chain flattened for the fast paths, which take a block of steps without a branch.
//!
//! A walker is one word, a *cursor*, that points at its state's alias columns. A trial that ends
//! in mid-block goes on down a *ladder* of dummy states, one rung a step, so the rung that it
//! stands on after the block says how many steps were spare.

use bytemuck::{Pod, Zeroable};
use statemill_runtime::gpu::from_cuda;
use statemill_runtime::{Error, Result};

use super::setup::Setup;
use crate::simulation::table::alias::{self, Draws, MAX_STEPS_PER_BLOCK, TAIL_BITS};
use crate::simulation::tally::Ending;
use crate::space::State;

/// A cursor's low five bits shift a draw's leading word down to a column number. The next bit
/// says that the step just taken was a counted visit.
pub const VISIT_FLAG: u32 = 1 << 5;
/// The rest is the position of the state's first slot.
pub const OFFSET_SHIFT: u32 = 6;

/// The table starts with the ladder for hits and the ladder for misses, two slots a rung.
const RUNG_SLOTS: u32 = 2;
pub const RUNGS: u32 = MAX_STEPS_PER_BLOCK as u32;
const LADDER_SLOTS: u32 = 2 * RUNGS * RUNG_SLOTS;
/// Cursors below this stand on a ladder.
pub const FIRST_LIVE_CURSOR: u32 = LADDER_SLOTS << OFFSET_SHIFT;

/// An alias column with only the leading bits of its threshold, at the top of a word.
#[from_cuda("gpu/walk.cu")]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Slot;

/// Every cursor in `start` and `slots` leads to a slot in `slots`, whatever the draw.
pub struct WalkTable {
    pub slots: Vec<Slot>,
    /// The rest of each slot's threshold, for ties.
    pub threshold_tails: Vec<u64>,
    /// What a step from each slot earns. Empty if nothing does.
    pub rewards: Vec<f64>,
    pub draws: Draws,
    pub start: u32,
    pub max_steps: u64,
    pub counts_visits: bool,
    pub bins_steps: bool,
}

impl WalkTable {
    /// Whether visits or rewards are wanted.
    pub fn gathers(&self) -> bool {
        self.counts_visits || !self.rewards.is_empty()
    }

    /// The blocks of steps after which a trial is still short of the step limit.
    #[inline]
    pub fn whole_blocks(&self) -> u64 {
        self.max_steps.saturating_sub(1) / self.draws.steps_per_block() as u64
    }

    pub fn new(setup: &Setup) -> Result<Self> {
        let matrix = &setup.space.matrix;
        let draws = setup.draws;
        let states = matrix.states();
        let live = || states.clone().filter(|&state| setup.leaves(state));
        let mut cursors = vec![0; states.len()];
        let mut slot_count = LADDER_SLOTS;
        for state in live() {
            let columns = alias::column_count(matrix.span(state).len()) as u32;
            cursors[state as usize] = cursor(slot_count, columns);
            slot_count = slot_count.saturating_add(columns);
        }
        if slot_count > u32::MAX >> OFFSET_SHIFT {
            return Err(Error::limit("the chain has too many transitions to simulate"));
        }
        let enter = |state: State, ending: Option<Ending>| {
            let cursor = match ending {
                None => cursors[state as usize],
                Some(Ending::Hit) => rung_cursor(0),
                Some(_) => rung_cursor(RUNGS),
            };
            cursor | (setup.visits(state) as u32 * VISIT_FLAG)
        };

        let mut slots = Vec::with_capacity(slot_count as usize);
        for rung in 0..2 * RUNGS {
            let next = if (rung + 1) % RUNGS == 0 { rung } else { rung + 1 };
            slots.extend(
                [Slot { threshold: 0, successors: [rung_cursor(next); 2] }; RUNG_SLOTS as usize],
            );
        }
        let mut threshold_tails = vec![0; slots.len()];
        let mut rewards = Vec::new();
        for state in live() {
            if setup.rewards.is_some() {
                rewards.resize(slots.len(), 0.0);
                rewards.resize(
                    slots.len() + alias::column_count(matrix.span(state).len()),
                    setup.reward(state),
                );
            }
            for column in alias::columns(matrix, state, draws) {
                let successors =
                    column.successors.map(|to| enter(to, setup.on_arrival[to as usize]));
                let threshold =
                    ((column.threshold >> TAIL_BITS) as u32) << (u32::BITS - draws.leading_bits);
                slots.push(Slot { threshold, successors });
                threshold_tails.push(column.threshold as u64);
            }
        }
        Ok(Self {
            slots,
            threshold_tails,
            rewards,
            draws,
            start: enter(setup.start, setup.at_start),
            max_steps: setup.max_steps,
            counts_visits: setup.counted.is_some(),
            bins_steps: setup.bins_steps,
        })
    }
}

fn cursor(first_slot: u32, columns: u32) -> u32 {
    first_slot << OFFSET_SHIFT | (u32::BITS - columns.ilog2())
}

fn rung_cursor(rung: u32) -> u32 {
    cursor(rung * RUNG_SLOTS, RUNG_SLOTS)
}

/// The slot that decides the step from `cursor` when `draw` starts with the draw's leading bits.
#[inline(always)]
pub fn slot_index(cursor: u32, draw: u32) -> usize {
    ((cursor >> OFFSET_SHIFT) + draw.wrapping_shr(cursor)) as usize
}

/// The visits that arriving at `cursor` adds.
#[inline(always)]
pub fn visits(cursor: u32) -> u64 {
    u64::from(cursor & VISIT_FLAG != 0)
}

/// How a trial that stops at `cursor` ended, and how many steps it has taken since.
#[inline(always)]
pub fn ending(cursor: u32) -> (Ending, u64) {
    let rung = (cursor >> OFFSET_SHIFT) / RUNG_SLOTS;
    match rung / RUNGS {
        0 => (Ending::Hit, (rung % RUNGS).into()),
        1 => (Ending::Miss, (rung % RUNGS).into()),
        _ => (Ending::Censored, 0),
    }
}
