//! The dense engine on the CPU: bands of the grid on all threads.

mod conway;
mod square;
mod tile;
mod workspace;

use std::sync::{Arc, Mutex};

use fearless_simd::prelude::*;
use rayon::prelude::*;
pub use square::{Square, SquareStepper};
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use self::tile::{StepBand, Tiling};
use self::workspace::Workspace;
use crate::cells::{Grid, bits};
use crate::circuit::Circuit;
use crate::circuit::program::Program;
use crate::soup::Soup;
use crate::stepper::{Fill, Stepper};
use crate::topology::Window;

pub struct CpuStepper {
    cpu: Cpu,
    tiling: Tiling,
    program: Arc<Program>,
    current: Arc<Grid>,
    next: Arc<Grid>,
    /// Fresh ones would spend longer on page faults than on a band.
    idle_workspaces: Mutex<Vec<Workspace>>,
}

impl CpuStepper {
    pub fn new(
        cpu: Cpu,
        circuit: &Circuit,
        window: Window,
        fill: Fill,
        monitor: Monitor,
    ) -> Result<Self> {
        let tiling =
            Tiling::new(circuit, window, cpu.threads() as u64, cpu.vectorized(VectorWords));
        let current = match fill {
            Fill::Grid(grid) => grid,
            Fill::Soup(soup) => random_grid(&cpu, window, circuit.planes(), soup, monitor)?,
        };
        Ok(Self {
            cpu,
            tiling,
            program: Arc::new(Program::new(circuit, tiling.stride)),
            current: Arc::new(current),
            next: Arc::new(Grid::new(window.size, circuit.planes())?),
            idle_workspaces: Mutex::default(),
        })
    }
}

impl Stepper for CpuStepper {
    fn pass(&mut self, at_most: u64, is_odd: bool, monitor: Monitor) -> Result<u64> {
        let Self { cpu, tiling, program, current, next, idle_workspaces } = self;
        let (tiling, generations) = (*tiling, at_most.min(tiling.depth));
        let [width, height] = tiling.window.size;
        let mut bands: Vec<Vec<&mut [u64]>> =
            (0..height.div_ceil(tiling.band_rows)).map(|_| Vec::new()).collect();
        for plane in &mut Arc::make_mut(next).planes {
            let parts = plane.chunks_mut((tiling.band_rows / 64 * width) as usize);
            bands.iter_mut().zip(parts).for_each(|(band, part)| band.push(part));
        }
        let idle_workspaces = &*idle_workspaces;
        let idle = || idle_workspaces.lock().expect("nothing panics while it is held");
        let step_band = |(number, target): (usize, Vec<&mut [u64]>)| {
            let reused = idle().pop();
            let fresh = || Workspace::new(program.clone(), target.len(), tiling.plane_len());
            let (mut workspace, top) =
                (reused.map_or_else(fresh, Ok)?, number as u64 * tiling.band_rows);
            cpu.vectorized(StepBand {
                tiling,
                source: current,
                target,
                top,
                generations,
                is_odd,
                workspace: &mut workspace,
                monitor,
            })?;
            idle().push(workspace);
            Result::<()>::Ok(())
        };
        if bands.len() == 1 || cpu.threads() == 1 {
            bands.into_iter().enumerate().try_for_each(step_band)?;
        } else {
            cpu.in_parallel(|| bands.into_par_iter().enumerate().try_for_each(step_band))?;
        }
        std::mem::swap(current, next);
        Ok(generations)
    }

    fn depth(&self) -> u64 {
        self.tiling.depth
    }

    fn grid(&mut self) -> Result<Arc<Grid>> {
        Ok(self.current.clone())
    }
}

fn random_grid(
    cpu: &Cpu,
    window: Window,
    planes: usize,
    soup: Soup,
    monitor: Monitor,
) -> Result<Grid> {
    const GROUPS_PER_TASK: usize = 1 << 12;
    let mut grid = Grid::new(window.size, planes)?;
    let alive = &mut grid.planes[0];
    cpu.in_parallel(|| {
        alive.par_chunks_mut(2 * GROUPS_PER_TASK).enumerate().try_for_each(|(task, words)| {
            for (group, words) in (task * GROUPS_PER_TASK..).zip(words.chunks_mut(2)) {
                let cells = soup.group(group as u64);
                words.copy_from_slice(&[cells as u64, (cells >> 64) as u64][..words.len()]);
            }
            monitor.check()
        })
    })?;
    let end = 64 * alive.len() as u64;
    bits::fill(alive, window.cells() as u64..end, false);
    Ok(grid)
}

struct VectorWords;

impl SimdTask for VectorWords {
    type Output = usize;

    fn run<S: Simd>(self, _: S) -> usize {
        S::u64s::LEN
    }
}
