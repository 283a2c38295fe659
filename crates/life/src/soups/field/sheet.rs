//! Rows of 32 cells, from anywhere on the plane, laid end to end to be stepped in one loop.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::Fallback;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use super::tile::{BLOCK_ROWS, Block, rows_of};
use crate::kernel::{Kernel, Rows, Workspace};
use crate::rule::dynamics::{block_offsets, weight};
use crate::soups::rule::SoupRule;
use crate::soups::shape::ALIVE;
use crate::tuning::soups::SHEET_BLOCKS;

/// What steps a sheet.
pub enum Stepper {
    Kernel(Cpu, Box<Kernel>),
    /// The reference: a look-up for each cell.
    Plain(Arc<SoupRule>),
}

impl Stepper {
    /// The plain one if there is no `cpu`.
    pub fn new(rule: &Arc<SoupRule>, cpu: Option<&Cpu>) -> Result<Self> {
        let Some(cpu) = cpu else { return Ok(Self::Plain(rule.clone())) };
        let kernel = Kernel::new(cpu, &rule.circuit, Rows::Narrow(32), SHEET_BLOCKS)?;
        Ok(Self::Kernel(cpu.clone(), Box::new(kernel)))
    }

    pub(super) fn vectorized<T: SimdTask>(&self, task: T) -> T::Output {
        match self {
            Self::Kernel(cpu, _) => cpu.vectorized(task),
            Self::Plain(_) => task.run(Fallback::new()),
        }
    }

    pub(super) fn sheet(&self, planes: usize) -> Result<Sheet> {
        let sides = match self {
            Self::Kernel(_, kernel) => Sides::Kernel(kernel.workspace()?),
            Self::Plain(rule) => {
                Sides::Plain(rule.clone(), [(); 2].map(|()| vec![vec![0; SHEET_BLOCKS]; planes]))
            }
        };
        Ok(Sheet { sides, planes, live: Vec::new() })
    }
}

/// Two generations, called sides 0 and 1. Each step spoils one more cell at every edge.
pub(super) struct Sheet {
    sides: Sides,
    planes: usize,
    live: Vec<Block>,
}

enum Sides {
    Kernel(Workspace),
    Plain(Arc<SoupRule>, [Vec<Vec<Block>>; 2]),
}

impl Sides {
    #[inline(always)]
    fn plane(&mut self, side: usize, plane: usize) -> &mut [Block] {
        match self {
            Self::Kernel(workspace) => workspace.plane(side, plane),
            Self::Plain(_, sides) => &mut sides[side][plane],
        }
    }
}

impl Sheet {
    #[inline(always)]
    pub fn plane(&mut self, side: usize, plane: usize) -> &mut [Block] {
        self.sides.plane(side, plane)
    }

    /// The cells of `blocks` that are not in state 0.
    #[inline(always)]
    pub fn live(&mut self, side: usize, blocks: Range<usize>) -> &[Block] {
        if self.planes == 1 {
            return &self.plane(side, 0)[blocks];
        }
        self.live.clear();
        self.live.resize(blocks.len(), 0);
        for plane in 0..self.planes {
            let bits = &self.sides.plane(side, plane)[blocks.clone()];
            self.live.iter_mut().zip(bits).for_each(|(live, bits)| *live |= bits);
        }
        &self.live
    }

    /// Puts the next generation of the first `blocks` of `side` on the other side.
    #[inline(always)]
    pub fn step(&mut self, side: usize, blocks: usize, monitor: Monitor) -> Result<()> {
        match &mut self.sides {
            Sides::Kernel(workspace) => workspace.step(side, 0..blocks, false, monitor),
            Sides::Plain(rule, [even, odd]) => {
                let (from, to) = if side == 0 { (even, odd) } else { (odd, even) };
                step_plainly(rule, from, to, BLOCK_ROWS * blocks);
                Ok(())
            }
        }
    }
}

fn step_plainly(rule: &SoupRule, from: &mut [Vec<Block>], to: &mut [Vec<Block>], rows: usize) {
    let mut states = vec![[0; 32]; rows];
    for (number, plane) in from.iter_mut().enumerate() {
        for (states, row) in states.iter_mut().zip(rows_of(plane)) {
            (0..32).for_each(|x| states[x] |= ((*row >> x & 1) as i32) << number);
        }
    }
    for (y, around) in (1..).zip(states.windows(3)) {
        let state = |x: i32, dy: i32| around[(1 + dy) as usize][x as usize];
        let next: [i32; 30] = std::array::from_fn(|before| {
            let x = before as i32 + 1;
            let alive = |(dx, dy)| weight(dx, dy) * usize::from(state(x + dx, dy) == ALIVE);
            rule.next(state(x, 0), block_offsets().map(alive).sum())
        });
        for (number, plane) in to.iter_mut().enumerate() {
            rows_of(plane)[y] =
                (1..).zip(next).map(|(x, state)| (state as u32 >> number & 1) << x).sum();
        }
    }
}
