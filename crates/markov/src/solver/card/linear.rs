//! A chain's equations for BiCGSTAB on a GPU.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Pointer, Source, WARP_SIZE, from_cuda};

use super::{Card, Totals};
use crate::solver::krylov::{Linear, Pay};
use crate::space::card::RowPointers;
use crate::tuning::{ROWS_PER_STAGE, STAGES};

#[from_cuda("linear.cu")]
#[derive(Clone, Copy)]
struct Sweep<'a> {
    rows: RowPointers<'a>,
}

#[from_cuda("linear.cu")]
#[derive(Clone, Copy)]
struct Combination<'a> {}

pub fn source() -> Source {
    super::source("linear.cu", include_str!("linear.cu"))
        .header("reduce.cuh", include_str!("reduce.cuh"))
}

/// What is solved.
#[derive(Clone, Copy)]
pub enum Equations<'a> {
    /// The long-run mean of these rewards.
    Mean(&'a Buffer<f64>),
    Totals(&'a Totals),
}

pub struct OnCard<'a> {
    card: &'a Card<'a>,
    equations: Equations<'a>,
    sweep: Kernel,
    residuals: Kernel,
    combine: Kernel,
    /// Two numbers from each block.
    pairs: Buffer<f64>,
    lanes_per_row: u64,
}

impl<'a> OnCard<'a> {
    pub fn new(card: &'a Card<'a>, equations: Equations<'a>) -> Result<Self> {
        let (rows, module) = (card.rows, card.rows.gpu.load(&source())?);
        let (residuals, combine) = (module.kernel("residuals")?, module.kernel("combine")?);
        let blocks = [&residuals, &combine].map(|kernel| kernel.resident_blocks_for(u64::MAX));
        // A lane then takes two to four entries.
        let lanes = (rows.entries / rows.rows / 4).next_power_of_two().min(WARP_SIZE as usize);
        Ok(Self {
            card,
            equations,
            sweep: module.kernel("sweep")?,
            residuals,
            combine,
            pairs: Buffer::zeroed(&rows.gpu, 2 * blocks[0].max(blocks[1]) as usize)?,
            lanes_per_row: lanes as u64,
        })
    }

    fn arguments<'s>(
        &'s self,
        [earned, timed]: Pay,
        before: &'s Buffer<f64>,
        states: Range<usize>,
    ) -> Sweep<'s> {
        let (flags, gains, of_hit) = match self.equations {
            Equations::Mean(rewards) => (Pointer::NULL, Some(rewards), 0.0),
            Equations::Totals(own) => (own.flags.pointer(), own.gains.as_ref(), own.of_hit),
        };
        Sweep {
            rows: self.card.rows.pointers(),
            flags,
            gains: gains.map_or(Pointer::NULL, Buffer::pointer),
            before: before.pointer(),
            after: Pointer::NULL,
            pairs: self.pairs.pointer(),
            first: states.start as u64,
            end: states.end as u64,
            earned,
            timed,
            of_hit,
            laziness: 0.0,
            error: self.card.row_error(),
            lanes_per_row: self.lanes_per_row,
        }
    }

    /// What so many `blocks` have found, put together.
    fn joined(&self, blocks: u32, join: fn([f64; 2], [f64; 2]) -> [f64; 2]) -> Result<[f64; 2]> {
        let pairs = self.pairs.read(2 * blocks as usize)?;
        Ok(pairs.as_chunks().0.iter().copied().reduce(join).expect("there is a block"))
    }
}

impl Linear for OnCard<'_> {
    type Vector = Buffer<f64>;

    fn zeros(&self) -> Result<Buffer<f64>> {
        self.card.vector(self.card.rows.states)
    }

    fn entry(&self, vector: &Buffer<f64>, place: usize) -> Result<f64> {
        let mut entry = [0.0];
        vector.read_at(place, &mut entry).map(|()| entry[0])
    }

    fn sweep(
        &self,
        pay: Pay,
        laziness: f64,
        before: &Buffer<f64>,
        after: &mut Buffer<f64>,
    ) -> Result<()> {
        let states = self.card.rows.states;
        let size = states.div_ceil(STAGES).max(ROWS_PER_STAGE[1]);
        for first in (0..states).step_by(size).rev() {
            let stage = first..states.min(first + size);
            let blocks = self.sweep.blocks_for(stage.len() as u64 * self.lanes_per_row);
            let arguments =
                Sweep { after: after.pointer(), laziness, ..self.arguments(pay, before, stage) };
            // SAFETY: the arguments follow `Sweep`, and each array has a place for each state.
            unsafe { self.sweep.enqueue(blocks, arguments) }?;
        }
        self.card.spend(1)
    }

    fn combine(
        &self,
        vector: &mut Buffer<f64>,
        own: f64,
        terms: &[(f64, &Buffer<f64>)],
        other: Option<&Buffer<f64>>,
    ) -> Result<[f64; 2]> {
        debug_assert!(terms.len() <= 2);
        let [(first_factor, first_term), (second_factor, second_term)] = [0, 1].map(|place| {
            terms
                .get(place)
                .map_or((0.0, Pointer::NULL), |(factor, term)| (*factor, term.pointer()))
        });
        let length = self.card.rows.states as u64;
        let arguments = Combination {
            vector: vector.pointer(),
            first_term,
            second_term,
            other: other.map_or(Pointer::NULL, Buffer::pointer),
            pairs: self.pairs.pointer(),
            length,
            own,
            first_factor,
            second_factor,
        };
        let blocks = self.combine.resident_blocks_for(length);
        // SAFETY: the arguments follow `Combination`, and there is a pair for each resident block.
        unsafe { self.combine.enqueue(blocks, arguments) }?;
        self.joined(blocks, |a, b| [a[0] + b[0], a[1] + b[1]])
    }

    fn residuals(&self, pay: Pay, values: &Buffer<f64>) -> Result<[f64; 2]> {
        let states = self.card.rows.states;
        let blocks = self.residuals.resident_blocks_for(states as u64 * self.lanes_per_row);
        // SAFETY: the arguments follow `Sweep`, and there is a pair for each resident block.
        unsafe { self.residuals.enqueue(blocks, self.arguments(pay, values, 0..states)) }?;
        self.card.spend(1)?;
        self.joined(blocks, |a, b| [a[0].min(b[0]), a[1].max(b[1])])
    }
}
