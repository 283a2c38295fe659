//! The dense engine: a device's stepper on a window, which follows the cells where the grid is
//! unbounded.

use std::time::Instant;

use statemill_runtime::backend::Backend;
use statemill_runtime::monitor::Pace;
use statemill_runtime::{Error, Result, memory};

use crate::cells::{BoundingBox, Cells, Census, Store};
use crate::cpu::CpuStepper;
use crate::gpu::GpuStepper;
use crate::reference::PlainStepper;
use crate::soup::Soup;
use crate::stepper::{Fill, Stepper};
use crate::topology::{MAX_SIDE, Window};
use crate::world::World;

/// A margin lasts at least this many generations, which repays copying the cells.
const MARGIN_GENERATIONS: u128 = 32;
/// And it is at least this share of the side, so that a growing pattern is copied ever more rarely.
const SIDES_PER_MARGIN: u128 = 16;

/// Where a window lies.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub corner: [i128; 2],
    pub window: Window,
}

impl Frame {
    /// The whole grid along a bounded axis, and `bounds` with a margin along an unbounded one.
    pub fn around(world: &World, bounds: Option<BoundingBox>) -> Self {
        let bounds = bounds.unwrap_or_default();
        let [(x, width), (y, height)] = [0, 1].map(|axis| match world.topology.size[axis] {
            0 => {
                let margin = margin(world, bounds.size()[axis]);
                // No memory holds the longest side, so a frame that was cut to it is never used.
                let side =
                    (bounds.size()[axis] + 2 * margin).next_multiple_of(64).min(MAX_SIDE.into());
                (bounds.first()[axis] - margin as i128, side as u64)
            }
            side => (world.topology.start(axis), side),
        });
        Self { corner: [x, y], window: world.topology.window([width, height]) }
    }

    /// The memory that two generations take.
    pub fn bytes(self, world: &World) -> u128 {
        2 * world.circuit.planes() as u128 * self.window.cells().div_ceil(8)
    }

    /// How many generations the cells in `bounds` need to reach an edge that is not the grid's.
    fn clearance(self, world: &World, bounds: Option<BoundingBox>) -> u128 {
        let Some(bounds) = bounds else { return u128::MAX };
        let gaps = (0..2).filter(|&axis| world.topology.size[axis] == 0).flat_map(|axis| {
            let end = self.corner[axis] + i128::from(self.window.size[axis]);
            [bounds.first()[axis] - self.corner[axis], end - 1 - bounds.last()[axis]]
        });
        gaps.min().map_or(u128::MAX, |gap| gap as u128 / u128::from(world.circuit.range))
    }
}

fn margin(world: &World, side: u128) -> u128 {
    let range = u128::from(world.circuit.range);
    // Wide rules rarely spread at their full range, and their windows are large anyway.
    ((MARGIN_GENERATIONS / range).max(2) * range).max(side / SIDES_PER_MARGIN)
}

pub struct Dense {
    pub frame: Frame,
    stepper: Box<dyn Stepper>,
    pace: Pace,
    /// The generations that can be taken before the cells must be looked at again.
    clearance: u128,
    /// As measured in the last batch.
    pub seconds_per_generation: Option<f64>,
}

impl Dense {
    pub fn with_cells(world: &World, backend: Backend, cells: &Cells) -> Result<Self> {
        let bounds = cells.bounds();
        let frame = Frame::around(world, bounds);
        let fill = || {
            cells
                .to_grid(frame.corner, frame.window.size, world.circuit.planes(), world.monitor())
                .map(Fill::Grid)
        };
        Self::new(world, backend, frame, frame.clearance(world, bounds), fill)
    }

    /// A random `frame`. It has no clearance unless it is the whole grid.
    pub fn with_soup(world: &World, backend: Backend, frame: Frame, soup: Soup) -> Result<Self> {
        let clearance = if world.topology.is_finite() { u128::MAX } else { 0 };
        Self::new(world, backend, frame, clearance, || Ok(Fill::Soup(soup)))
    }

    fn new(
        world: &World,
        backend: Backend,
        frame: Frame,
        clearance: u128,
        fill: impl FnOnce() -> Result<Fill>,
    ) -> Result<Self> {
        let (World { circuit, rule, .. }, window, bytes) =
            (world, frame.window, frame.bytes(world));
        let what = format!("a grid of {}x{} cells", window.size[0], window.size[1]);
        if !world.allows(bytes) {
            let [needed, limit] = [bytes, world.max_memory().into()].map(memory::describe);
            return Err(Error::input(format!(
                "{what} needs {needed} of memory, and the limit is {limit}"
            )));
        }
        let stepper: Box<dyn Stepper> = match &backend {
            Backend::Reference => {
                memory::require(&what, bytes)?;
                Box::new(PlainStepper::new(
                    rule.dynamics.clone(),
                    window,
                    fill()?,
                    world.monitor(),
                )?)
            }
            Backend::Cpu(cpu) => {
                memory::require(&what, bytes)?;
                Box::new(CpuStepper::new(cpu.clone(), circuit, window, fill()?, world.monitor())?)
            }
            Backend::Gpu(gpu) => {
                gpu.require_memory(&what, GpuStepper::bytes(circuit, window))?;
                let mut stepper = GpuStepper::new(gpu.clone(), circuit, window)?;
                stepper.fill(fill()?)?;
                stepper.wait()?;
                Box::new(stepper)
            }
        };
        Ok(Self {
            frame,
            pace: Pace::new(stepper.depth()),
            stepper,
            clearance,
            seconds_per_generation: None,
        })
    }

    /// Whether the window still suits the cells. If not, they must move to a new one.
    pub fn has_room(&mut self, world: &World) -> Result<bool> {
        if self.clearance == 0 {
            let bounds = self.census()?.bounds;
            let (clearance, fresh) =
                (self.frame.clearance(world, bounds), Frame::around(world, bounds));
            let is_roomy = clearance >= fresh.clearance(world, bounds).div_ceil(2);
            if bounds.is_some() && is_roomy && self.frame.window.cells() <= 4 * fresh.window.cells()
            {
                self.clearance = clearance;
            }
        }
        Ok(self.clearance > 0)
    }

    /// Takes `generation` one batch towards `target`. It stays right if the batch is interrupted.
    pub fn advance(&mut self, world: &World, generation: &mut u128, target: u128) -> Result<()> {
        let size = (target - *generation).min(self.clearance).min(self.pace.batch().into()) as u64;
        let (start, end) = (Instant::now(), *generation + u128::from(size));
        while *generation < end {
            let taken = self.stepper.pass(
                (end - *generation) as u64,
                *generation % 2 == 1,
                world.monitor(),
            )?;
            *generation += u128::from(taken);
            self.clearance -= u128::from(taken);
        }
        self.stepper.wait()?;
        self.pace.record(size, start.elapsed());
        self.seconds_per_generation = Some(start.elapsed().as_secs_f64() / size as f64);
        Ok(())
    }

    pub fn cells(&mut self) -> Result<Cells> {
        Ok(Cells { store: Store::Grid(self.stepper.grid()?), origin: self.frame.corner })
    }

    pub fn census(&mut self) -> Result<Census> {
        let Census { population, bounds } = self.stepper.census()?;
        Ok(Census { population, bounds: bounds.map(|bounds| bounds.moved(self.frame.corner)) })
    }
}
