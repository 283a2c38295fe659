//! HashLife's base case: up to eight generations of 32x32 cells.

use std::sync::Arc;

use fearless_simd::Simd;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use super::conway;
use super::workspace::Workspace;
use crate::circuit::Circuit;
use crate::circuit::program::Program;

/// One plane of the square, a row to a word, between two spare rows.
pub type Square = [u32; 34];

pub struct SquareStepper {
    cpu: Cpu,
    /// Conway's Life needs none.
    workspace: Option<Workspace>,
}

impl SquareStepper {
    pub fn new(cpu: Cpu, circuit: &Circuit) -> Result<Self> {
        let workspace = (!circuit.is_conway)
            .then(|| Workspace::new(Arc::new(Program::new(circuit, 1)), circuit.planes(), 32));
        Ok(Self { cpu, workspace: workspace.transpose()? })
    }

    /// Steps `planes`. One more ring of cells is spoilt each generation.
    pub fn step(
        &mut self,
        planes: &mut [Square],
        generations: u32,
        is_odd: bool,
        monitor: Monitor,
    ) -> Result<()> {
        match &mut self.workspace {
            None => {
                self.cpu.vectorized(Conway(&mut planes[0], generations));
                Ok(())
            }
            Some(workspace) => {
                self.cpu.vectorized(AnyRule { workspace, planes, generations, is_odd, monitor })
            }
        }
    }
}

struct Conway<'a>(&'a mut Square, u32);

impl SimdTask for Conway<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        conway::step_square(simd, self.0, self.1);
    }
}

struct AnyRule<'a> {
    workspace: &'a mut Workspace,
    planes: &'a mut [Square],
    generations: u32,
    is_odd: bool,
    monitor: Monitor<'a>,
}

impl SimdTask for AnyRule<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Result<()> {
        for (number, plane) in self.planes.iter().enumerate() {
            self.workspace
                .plane(number)
                .iter_mut()
                .zip(&plane[1..])
                .for_each(|(word, &row)| *word = row.into());
        }
        for generation in 0..self.generations {
            self.workspace.step(simd, 0..32, self.is_odd != (generation % 2 == 1), self.monitor)?;
        }
        for (number, plane) in self.planes.iter_mut().enumerate() {
            plane[1..]
                .iter_mut()
                .zip(self.workspace.plane(number))
                .for_each(|(row, word)| *row = *word as u32);
        }
        Ok(())
    }
}
