//! The dense engine: a device's stepper on a window, which follows the cells where the grid is
//! unbounded.

mod cpu;
mod frame;
mod gpu;
mod reference;
mod soup;
mod stepper;
mod summing;

use std::time::Instant;

use statemill_runtime::backend::Backend;
use statemill_runtime::monitor::Pace;
use statemill_runtime::{Error, Result, memory};

use self::cpu::CpuStepper;
pub use self::frame::Frame;
use self::gpu::GpuStepper;
pub use self::gpu::stage;
use self::reference::PlainStepper;
pub use self::soup::Soup;
use self::stepper::{Fill, Stepper};
use self::summing::SummingStepper;
use crate::cells::{Cells, Measures, Population, Store};
use crate::circuit::Gateless;
use crate::setup::{Clock, Setup};

/// What a window starts with.
#[derive(Clone)]
pub enum Source {
    Cells(Cells),
    /// All of it is random, so it has no clearance unless it is the whole grid.
    Soup(Soup),
}

pub struct Dense {
    frame: Frame,
    stepper: Box<dyn Stepper>,
    pace: Pace,
    /// The generations that can be taken before the cells must be looked at again.
    clearance: u128,
}

impl Dense {
    pub fn new(setup: &Setup, backend: &Backend, frame: Frame, source: &Source) -> Result<Self> {
        let stepper = new_stepper(setup, backend, frame, source)?;
        let clearance = match source {
            _ if setup.topology.is_finite() => u128::MAX,
            Source::Cells(cells) => frame.clearance(setup, cells.bounds()),
            Source::Soup(_) => 0,
        };
        Ok(Self { frame, pace: Pace::new(stepper.depth()), stepper, clearance })
    }

    /// Whether the window still suits the cells. If not, they must move to a new one.
    pub fn has_room(&mut self, setup: &Setup) -> Result<bool> {
        if self.clearance == 0 {
            let bounds = self.stepper.bounds()?.map(|bounds| bounds.moved(self.frame.corner));
            let clearance = self.frame.clearance(setup, bounds);
            let fresh = Frame::around(setup, bounds);
            let is_roomy = clearance >= fresh.clearance(setup, bounds).div_ceil(2);
            let is_snug = self.frame.window.cells() <= 4 * fresh.window.cells();
            if bounds.is_some() && is_roomy && is_snug {
                self.clearance = clearance;
            }
        }
        Ok(self.clearance > 0)
    }

    /// About what share of the window still changes.
    pub fn changing_share(&self) -> f64 {
        self.stepper.changing_share()
    }

    /// Takes `clock` one batch towards `target`. It stays right if the batch is interrupted.
    pub fn advance(&mut self, setup: &Setup, clock: &mut Clock, target: u128) -> Result<()> {
        let depth = u128::from(self.stepper.depth());
        // Whole passes are quicker, and only they tell what has settled.
        let room = self.clearance - if self.clearance > depth { self.clearance % depth } else { 0 };
        let size = (target - clock.generation).min(room).min(self.pace.batch().into());
        let start = Instant::now();
        let end = clock.generation + size;
        while clock.generation < end {
            let left = target - clock.generation;
            if left >= depth && self.stepper.has_settled() {
                clock.generation += left - left % depth;
                break;
            }
            let at_most = (end - clock.generation) as u64;
            let pass = self.stepper.pass(at_most, clock.is_odd(), setup.monitor())?;
            clock.generation += u128::from(pass.generations);
            clock.cell_updates += pass.cell_updates;
            self.clearance -= u128::from(pass.generations);
        }
        if size == room {
            self.clearance = 0;
        }
        self.stepper.wait()?;
        self.pace.record(size as u64, start.elapsed());
        Ok(())
    }

    pub fn cells(&mut self) -> Result<Cells> {
        Ok(Cells { store: Store::Grid(self.stepper.grid()?), origin: self.frame.corner })
    }

    pub fn population(&mut self) -> Result<Population> {
        self.stepper.population()
    }

    pub fn measures(&mut self) -> Result<Measures> {
        let Measures { population, bounds } = self.stepper.measures()?;
        Ok(Measures { population, bounds: bounds.map(|bounds| bounds.moved(self.frame.corner)) })
    }
}

fn new_stepper(
    setup: &Setup,
    backend: &Backend,
    frame: Frame,
    source: &Source,
) -> Result<Box<dyn Stepper>> {
    let Setup { circuit, rule, .. } = setup;
    let Frame { corner, window } = frame;
    let monitor = setup.monitor();
    let bytes = frame.bytes(setup);
    let what = format!("a grid of {}x{} cells", window.size[0], window.size[1]);
    if !setup.memory.allows(bytes) {
        let [needed, limit] = [bytes, setup.memory.bytes().into()].map(memory::describe);
        return Err(Error::limit(format!(
            "{what} needs {needed} of memory, and the limit is {limit}"
        )));
    }
    let fill = || match source {
        Source::Cells(cells) => {
            cells.to_grid(corner, window.size, circuit.planes(), monitor).map(Fill::Grid)
        }
        Source::Soup(soup) => Ok(Fill::Soup(*soup)),
    };
    Ok(match backend {
        Backend::Reference => {
            memory::require(&what, bytes)?;
            Box::new(PlainStepper::new(rule.dynamics.clone(), frame, fill()?, monitor)?)
        }
        Backend::Cpu(cpu) => {
            memory::require(&what, bytes)?;
            if let Some(Gateless::Sums(sums)) = &circuit.gateless {
                Box::new(SummingStepper::new(cpu.clone(), sums.clone(), frame, fill()?, monitor)?)
            } else {
                Box::new(CpuStepper::new(cpu.clone(), circuit, window, fill()?, monitor)?)
            }
        }
        Backend::Gpu(gpu) => {
            gpu.require_memory(&what, GpuStepper::bytes(circuit, window))?;
            let mut stepper = GpuStepper::new(gpu.clone(), circuit, frame)?;
            stepper.fill(fill()?)?;
            stepper.wait()?;
            Box::new(stepper)
        }
    })
}
