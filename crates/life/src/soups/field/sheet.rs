//! Rows of 32 cells, from anywhere on the plane, laid end to end to be stepped in one loop.

use std::sync::Arc;

use fearless_simd::Fallback;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use super::tile::{Block, rows_of};
use crate::kernel::{Kernel, Rows, Workspace};
use crate::rule::dynamics::Table;
use crate::soups::rule::SoupRule;
use crate::tuning::soups::SHEET_BLOCKS;

/// What steps a sheet.
pub enum Stepper {
    Kernel(Cpu, Box<Kernel>),
    /// The reference: a look-up for each cell.
    Plain(Arc<Table>),
}

impl Stepper {
    /// The plain one if there is no `cpu`.
    pub fn new(rule: &SoupRule, cpu: Option<&Cpu>) -> Result<Self> {
        let Some(cpu) = cpu else { return Ok(Self::Plain(Arc::new(rule.table))) };
        let kernel = Kernel::new(cpu, &rule.circuit, Rows::Narrow(32), SHEET_BLOCKS)?;
        Ok(Self::Kernel(cpu.clone(), Box::new(kernel)))
    }

    pub(super) fn vectorized<T: SimdTask>(&self, task: T) -> T::Output {
        match self {
            Self::Kernel(cpu, _) => cpu.vectorized(task),
            Self::Plain(_) => task.run(Fallback::new()),
        }
    }

    pub(super) fn sheet(&self) -> Result<Sheet> {
        Ok(match self {
            Self::Kernel(_, kernel) => Sheet::Kernel(kernel.workspace()?),
            Self::Plain(table) => {
                Sheet::Plain(table.clone(), [(); 2].map(|()| vec![0; SHEET_BLOCKS]))
            }
        })
    }
}

/// Two generations, called sides 0 and 1. Each step spoils one more cell at every edge.
pub(super) enum Sheet {
    Kernel(Workspace),
    Plain(Arc<Table>, [Vec<Block>; 2]),
}

impl Sheet {
    #[inline(always)]
    pub fn side(&mut self, side: usize) -> &mut [Block] {
        match self {
            Self::Kernel(workspace) => workspace.plane(side, 0),
            Self::Plain(_, sides) => &mut sides[side],
        }
    }

    /// Puts the next generation of the first `blocks` of `side` on the other side.
    #[inline(always)]
    pub fn step(&mut self, side: usize, blocks: usize, monitor: Monitor) -> Result<()> {
        match self {
            Self::Kernel(workspace) => workspace.step(side, 0..blocks, false, monitor),
            Self::Plain(table, [even, odd]) => {
                let (from, to) = if side == 0 { (even, odd) } else { (odd, even) };
                step_plainly(table, rows_of(&mut from[..blocks]), rows_of(to));
                Ok(())
            }
        }
    }
}

fn step_plainly(table: &Table, rows: &[u32], next: &mut [u32]) {
    for (around, next) in rows.windows(3).zip(&mut next[1..]) {
        let block = |x: u32| {
            let line = |row: &u32| ((row >> (x - 1)).reverse_bits() >> 29) as usize;
            around.iter().fold(0, |block, row| block << 3 | line(row))
        };
        *next = (1..31).map(|x| u32::from(table[block(x)]) << x).sum();
    }
}
