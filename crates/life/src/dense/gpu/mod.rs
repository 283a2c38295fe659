//! The dense engine on the GPU: two buffers, and the kernels that go from one to the other.

mod interpreter;
mod lookup;
mod patches;
pub mod stage;
mod streaming;
mod sums;
mod tile;
mod window;

use std::sync::Arc;

use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Result, memory};

use self::interpreter::Interpreter;
use self::patches::{PatchStepper, Shape};
use self::streaming::{Plan, Streamer};
use self::window::{RawWindow, plain_words, source};
use super::frame::Frame;
use super::stepper::{Fill, Pass, Stepper};
use crate::cells::{BoundingBox, Grid, Measures, Population};
use crate::circuit::Circuit;
use crate::topology::Window;

#[from_cuda("grid.cu", Soup)]
#[derive(Clone, Copy)]
struct RawSoup<'a> {
    plane: Pointer<'a, u64>,
}

#[from_cuda("grid.cu")]
#[derive(Clone, Copy)]
struct Measure<'a> {
    window: RawWindow,
    planes: Pointer<'a, u64>,
    totals: Pointer<'a, [u64; 5]>,
}

fn grid_source() -> Source {
    source("grid.cu", include_str!("grid.cu"))
}

enum Method {
    Patches(PatchStepper),
    Streaming(Box<Streamer>),
    Interpreting(Box<Interpreter>),
}

/// Both buffers hold all planes of the window, in the plain order and in the streaming one.
pub struct GpuStepper {
    gpu: Gpu,
    method: Method,
    measure: Kernel,
    planes: usize,
    window: Window,
    current: Buffer<u64>,
    next: Buffer<u64>,
    totals: Buffer<[u64; 5]>,
    /// Whether `current` is in the streaming kernel's order.
    is_interleaved: bool,
}

impl GpuStepper {
    /// The GPU memory that the two buffers take.
    pub fn bytes(circuit: &Circuit, window: Window) -> u128 {
        let stored =
            Plan::new(circuit, window).map_or(0, |plan| u128::from(plan.plane_words().div_ceil(2)));
        2 * 8 * circuit.planes() as u128 * stored.max(window.cells().div_ceil(64))
    }

    /// Compiles and allocates. The cells are dead until [`Self::fill`].
    pub fn new(gpu: Gpu, circuit: &Circuit, frame: Frame) -> Result<Self> {
        let window = frame.window;
        let words = (Self::bytes(circuit, window) / 16) as usize;
        let current = Buffer::zeroed(&gpu, words)?;
        let next = Buffer::zeroed(&gpu, words)?;
        let method = if let Some(shape) = Shape::new(circuit, window, gpu.info().multiprocessors) {
            Method::Patches(PatchStepper::new(&gpu, circuit, shape)?)
        } else if let Some(plan) = Plan::new(circuit, window) {
            Method::Streaming(Box::new(Streamer::new(&gpu, circuit, plan)?))
        } else {
            Method::Interpreting(Box::new(Interpreter::new(&gpu, circuit, frame)?))
        };
        let stepper = Self {
            method,
            measure: gpu.load(&grid_source())?.kernel("measure")?,
            planes: circuit.planes(),
            window,
            current,
            next,
            totals: Buffer::zeroed(&gpu, 1)?,
            is_interleaved: false,
            gpu,
        };
        stepper.gpu.wait().map(|()| stepper)
    }

    pub fn fill(&mut self, fill: Fill) -> Result<()> {
        match fill {
            Fill::Grid(grid) => (0..)
                .zip(&grid.planes)
                .try_for_each(|(number, plane)| self.current.write_at(number * plane.len(), plane)),
            Fill::Soup(soup) => {
                let kernel = self.gpu.load(&grid_source())?.kernel("soup")?;
                let blocks = kernel.resident_blocks_for(plain_words(self.window.size) as u64);
                let job = RawSoup {
                    plane: self.current.pointer(),
                    cells: self.window.cells() as u64,
                    seed: soup.seed,
                    threshold: soup.threshold as u64,
                    is_full: (soup.threshold >> 64) as u64,
                };
                // SAFETY: the kernel takes this struct, and the buffer holds the window.
                unsafe { kernel.enqueue(blocks, job) }
            }
        }
    }

    fn set_interleaved(&mut self, wanted: bool) -> Result<()> {
        if let Method::Streaming(streamer) = &self.method
            && self.is_interleaved != wanted
        {
            if !wanted {
                self.next.clear()?;
            }
            let (plain, stored) =
                if wanted { (&self.current, &self.next) } else { (&self.next, &self.current) };
            // SAFETY: the buffers were made for the plan.
            unsafe { streamer.reorder(!wanted, plain, stored) }?;
            std::mem::swap(&mut self.current, &mut self.next);
            self.is_interleaved = wanted;
        }
        Ok(())
    }
}

impl Stepper for GpuStepper {
    fn pass(&mut self, at_most: u64, is_odd: bool, monitor: Monitor) -> Result<Pass> {
        let is_whole = at_most >= self.depth() || matches!(self.method, Method::Patches(_));
        let generations = if is_whole { self.depth().min(at_most) } else { 1 };
        self.set_interleaved(true)?;
        match &self.method {
            Method::Patches(patches) => {
                // SAFETY: the buffers hold the window.
                unsafe { patches.pass(&self.current, &self.next, generations as u32, is_odd) }?
            }
            Method::Streaming(streamer) => {
                // SAFETY: the buffers were made for the plan.
                unsafe { streamer.pass(&self.current, &self.next, generations as u32, is_odd) }?
            }
            Method::Interpreting(interpreter) => {
                self.next.clear()?;
                // SAFETY: the buffers were made with the interpreter.
                unsafe { interpreter.pass(&self.current, &self.next, is_odd, monitor) }?;
            }
        }
        std::mem::swap(&mut self.current, &mut self.next);
        Ok(Pass::over(self.window.size, generations))
    }

    fn depth(&self) -> u64 {
        match &self.method {
            Method::Patches(_) => patches::DEPTH,
            Method::Streaming(streamer) => streamer.plan.depth.into(),
            Method::Interpreting(_) => 1,
        }
    }

    fn wait(&mut self) -> Result<()> {
        self.gpu.wait()
    }

    fn grid(&mut self) -> Result<Arc<Grid>> {
        self.set_interleaved(false)?;
        memory::require(
            "a copy of the grid",
            8 * (self.planes * plain_words(self.window.size)) as u128,
        )?;
        let mut grid = Grid::new(self.window.size, self.planes)?;
        (0..)
            .zip(&mut grid.planes)
            .try_for_each(|(number, plane)| self.current.read_at(number * plane.len(), plane))?;
        Ok(Arc::new(grid))
    }

    fn population(&mut self) -> Result<Population> {
        Ok(self.measures()?.population)
    }

    fn bounds(&mut self) -> Result<Option<BoundingBox>> {
        Ok(self.measures()?.bounds)
    }

    fn measures(&mut self) -> Result<Measures> {
        self.set_interleaved(false)?;
        self.totals.clear()?;
        let blocks = self.measure.resident_blocks_for(2 * plain_words(self.window.size) as u64);
        let job = Measure {
            window: RawWindow::new(self.window),
            planes: self.current.pointer(),
            totals: self.totals.pointer(),
            plane_count: self.planes as u64,
        };
        // SAFETY: the kernel takes this struct, and the buffer holds the window's planes.
        unsafe { self.measure.enqueue(blocks, job) }?;
        let [population, left, top, right, bottom] = self.totals.read(1)?[0];
        let bounds = BoundingBox::from_corners(
            [!left, !top].map(i128::from),
            [right, bottom].map(i128::from),
        );
        Ok(Measures {
            population: Population(population.into()),
            bounds: (population > 0).then_some(bounds),
        })
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::assert_compiles;

    use super::*;
    use crate::circuit::lookup::Lookup;
    use crate::rule::Rule;
    use crate::rule::dynamics::block_offsets;

    #[test]
    fn only_a_grid_that_gains_by_it_is_cut_into_patches() {
        for (rule, is_patched) in [("B3/S23:T8192,8192", true), ("B3/S23:P16364,16364", false)] {
            let rule: Rule = rule.parse().unwrap();
            let topology = rule.topology.unwrap();
            let shape =
                Shape::new(&Circuit::new(&rule.dynamics), topology.window(topology.size), 132);
            assert_eq!(shape.is_some(), is_patched);
        }
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_every_kind_of_step() {
        assert_compiles(&grid_source());
        assert_compiles(&interpreter::source());
        assert_compiles(&sums::source());
        for (planes, cells_in_a_stage) in [(3, 5), (8, 1)] {
            let block: Vec<_> = block_offsets().collect();
            let stages = block.chunks(cells_in_a_stage).map(<[_]>::to_vec).collect();
            assert_compiles(&lookup::source(&Lookup { planes, stages, entries: Vec::new() }));
        }
        for rule in [
            "B3/S23:T65536,65536",
            "B3/S23:P16364,16364",
            "B03/S23:T99+3,99",
            "B3/S2-i34q:K99*,99",
            "LifeHistory:S99",
            "345/2/256:P99,99",
            "R5,C0,M1,S34..58,B34..45,NM:T99,99",
            "R12,C0,M1,S34..58,B34..45,NM:T99,99",
        ] {
            let rule: Rule = rule.parse().unwrap();
            let circuit = Circuit::new(&rule.dynamics);
            let topology = rule.topology.unwrap();
            assert_compiles(
                &Plan::new(&circuit, topology.window(topology.size)).unwrap().source(&circuit),
            );
        }
        for rule in ["B3/S23:T4096,4096", "/2/3:P99,99"] {
            let rule: Rule = rule.parse().unwrap();
            let circuit = Circuit::new(&rule.dynamics);
            let topology = rule.topology.unwrap();
            let shape = Shape::new(&circuit, topology.window(topology.size), 132).unwrap();
            assert_compiles(&shape.source(&circuit));
        }
    }
}
