//! Bounds on what is earned until the open states are left, by value iteration on a GPU.
//!
//! Two vectors rise from 0. The first stays below the solution. The second is inflated in each sweep,
//! so once it rises by far less than that, a true step would lower it. It is then above the solution,
//! and stays so without the inflation. Neither depends on which new values a thread happens to see.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Kernel, Pointer, Source, from_cuda};

use super::{Card, Totals};
use crate::property::Optimum;
use crate::space::State;
use crate::space::card::RowPointers;

/// As a share of the precision.
const INFLATION: f64 = 1e-3;

#[from_cuda("enclose.cu", Enclosure)]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    rows: RowPointers<'a>,
}

pub fn source() -> Source {
    super::source("enclose.cu", include_str!("enclose.cu"))
}

pub struct Enclosure<'a> {
    card: &'a Card<'a>,
    totals: &'a Totals,
    optimum: Optimum,
    kernel: Kernel,
    bounds: Buffer<f64>,
    has_risen: Buffer<u32>,
    is_proven: bool,
}

impl<'a> Enclosure<'a> {
    pub fn new(card: &'a Card<'a>, totals: &'a Totals, optimum: Optimum) -> Result<Self> {
        let (gpu, states) = (&card.rows.gpu, card.rows.states);
        let module = gpu.load(&source())?;
        let enclosure = Self {
            card,
            totals,
            optimum,
            kernel: module.kernel("enclose")?,
            bounds: card.vector(2 * states)?,
            has_risen: Buffer::zeroed(gpu, 1)?,
            is_proven: false,
        };
        enclosure.launch(&module.kernel("settle")?, 0..states).map(|()| enclosure)
    }

    /// Bounds that settle the digits of all `roots`, if so many `rounds` find them.
    ///
    /// A pass level by level takes a graph without cycles at once. Where there are many levels,
    /// each round spends as much again on sweeps of all states together, which suit cycles.
    pub fn run(&mut self, roots: &[State], rounds: usize) -> Result<Option<Vec<[f64; 2]>>> {
        let (card, rows) = (self.card, self.card.rows);
        for _ in 0..rounds {
            card.spend(2 * card.sweeps_per_pass() - 1)?;
            for _ in 1..card.sweeps_per_pass() {
                self.launch(&self.kernel, 0..rows.states)?;
            }
            self.has_risen.clear()?;
            for level in rows.levels().rev() {
                self.launch(&self.kernel, level)?;
            }
            self.is_proven |= self.has_risen.read(1)? == [0];
            if self.is_proven {
                let bounds: Vec<_> =
                    roots.iter().map(|&root| self.of(root)).collect::<Result<_>>()?;
                if card.are_enough(&bounds)? {
                    return Ok(Some(bounds));
                }
            }
        }
        Ok(None)
    }

    fn of(&self, state: State) -> Result<[f64; 2]> {
        let mut bounds = [0.0; 2];
        self.bounds.read_at(2 * state as usize, &mut bounds).map(|()| bounds)
    }

    fn launch(&self, kernel: &Kernel, states: Range<usize>) -> Result<()> {
        let error = self.card.row_error();
        let inflation = (INFLATION * self.card.effort.promise).max(8.0 * error);
        let Totals { flags, gains, of_hit, of_miss } = self.totals;
        let arguments = Arguments {
            rows: self.card.rows.pointers(),
            flags: flags.pointer(),
            gains: gains.as_ref().map_or(Pointer::NULL, Buffer::pointer),
            bounds: self.bounds.pointer(),
            has_risen: self.has_risen.pointer(),
            first: states.start as u64,
            end: states.end as u64,
            of_hit: *of_hit,
            of_miss: *of_miss,
            low_factor: 1.0 - error,
            high_factor: 1.0 + if self.is_proven { error } else { inflation },
            calm_factor: 1.0 + inflation / 2.0,
            is_max: (self.optimum == Optimum::Max).into(),
        };
        // SAFETY: the arguments follow `Enclosure`, with flags and bounds for each state and a gain for each row.
        unsafe { kernel.enqueue(kernel.blocks_for(states.len() as u64), arguments) }
    }
}
