//! Launching `interpret.cu`: a generation at a time, in bands of whole rows.
//!
//! A rule without gates has its own kernels between the loading and the storing of a band.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;

use super::lookup::LookupStep;
use super::sums::SumsStep;
use super::tile::Tile;
use super::window::{self, RawWindow, plain_words};
use crate::circuit::program::{Array, Operation, Place, Program};
use crate::circuit::{Circuit, Gateless};
use crate::dense::Frame;
use crate::tuning::INTERPRETED_BAND_WORDS;

pub fn source() -> Source {
    window::source("interpret.cu", include_str!("interpret.cu"))
}

#[from_cuda("interpret.cu")]
#[derive(Clone, Copy)]
struct Transfer<'a> {
    window: RawWindow,
    plane: Pointer<'a, u64>,
    tile: Pointer<'a, u64>,
}

#[from_cuda("interpret.cu", Operation)]
#[derive(Clone, Copy)]
struct RawOperation<'a>;

enum Step {
    Program,
    Lookup(LookupStep),
    Sums(Box<SumsStep>),
}

pub struct Interpreter {
    gpu: Gpu,
    frame: Frame,
    step: Step,
    program: Program,
    load_tile: Kernel,
    store_tile: Kernel,
    gate: Kernel,
    shift: Kernel,
    /// The current planes, the next ones and the temporaries, each with the program's reach around it.
    scratch: Buffer<u64>,
    array_len: usize,
    planes: usize,
    /// The rows above a band and below it.
    margin: i64,
    side: u64,
    stride: u64,
    band_rows: u64,
}

impl Interpreter {
    pub fn new(gpu: &Gpu, circuit: &Circuit, frame: Frame) -> Result<Self> {
        let [width, height] = frame.window.size;
        let [side, margin] = match &circuit.gateless {
            Some(Gateless::Sums(sums)) => sums.margins,
            _ => [circuit.range.into(); 2],
        };
        let side = side.next_multiple_of(32);
        let stride = (width + 2 * side).div_ceil(64);
        let band_rows = (INTERPRETED_BAND_WORDS / stride).max(2 * margin).min(height);
        let mut program = Program::new(circuit, 64 * stride as usize);
        program.reach = program.reach.max((margin * stride) as usize + 1);
        let array_len = (band_rows * stride) as usize + 2 * program.reach;
        let words = (2 * circuit.planes() + program.temporaries) * array_len;
        gpu.require_memory("this rule's workspace", words as u128 * 8)?;
        let module = gpu.load(&source())?;
        let step = match &circuit.gateless {
            None => Step::Program,
            Some(Gateless::Lookup(lookup)) => Step::Lookup(LookupStep::new(gpu, lookup)?),
            Some(Gateless::Sums(sums)) => {
                Step::Sums(Box::new(SumsStep::new(gpu, sums.clone(), 64 * array_len)?))
            }
        };
        Ok(Self {
            gpu: gpu.clone(),
            frame,
            step,
            program,
            load_tile: module.kernel("load_tile")?,
            store_tile: module.kernel("store_tile")?,
            gate: module.kernel("gate")?,
            shift: module.kernel("shift")?,
            scratch: Buffer::zeroed(gpu, words)?,
            array_len,
            planes: circuit.planes(),
            margin: margin as i64,
            side,
            stride,
            band_rows,
        })
    }

    /// Takes one generation from `source` to `target`, which must have been cleared.
    ///
    /// # Safety
    ///
    /// Both buffers must hold all planes of the window.
    pub unsafe fn pass(
        &self,
        source: &Buffer<u64>,
        target: &Buffer<u64>,
        is_odd: bool,
        monitor: Monitor,
    ) -> Result<()> {
        let height = self.frame.window.size[1];
        for top in (0..height).step_by(self.band_rows as usize) {
            let rows = top..height.min(top + self.band_rows);
            // SAFETY: the caller vouches for the buffers, and an array has room for the margins.
            unsafe {
                self.transfer(&self.load_tile, source, Array::Current, rows.clone(), self.margin)?;
                match &self.step {
                    Step::Program => {
                        self.run_program((rows.end - top) * self.stride, is_odd, monitor)
                    }
                    Step::Lookup(lookup) => lookup.step(self.tile(rows.clone())),
                    Step::Sums(sums) => sums.step(self.tile(rows.clone())),
                }?;
                self.transfer(&self.store_tile, target, Array::Next, rows, 0)?;
            }
            // Keeps the queue short enough for Ctrl-C.
            self.gpu.wait()?;
        }
        Ok(())
    }

    /// Runs `kernel` between each plane of `grid` and its `array`, for `rows` and a `margin`.
    unsafe fn transfer(
        &self,
        kernel: &Kernel,
        grid: &Buffer<u64>,
        array: fn(usize) -> Array,
        rows: Range<u64>,
        margin: i64,
    ) -> Result<()> {
        for plane in 0..self.planes {
            let offset = -(margin * self.stride as i64) as isize;
            let job = Transfer {
                window: RawWindow::new(self.frame.window),
                plane: grid.pointer().offset(plane * plain_words(self.frame.window.size)),
                tile: self.pointer(Place { array: array(plane), offset }),
                stride: 2 * self.stride,
                side: self.side,
                top: rows.start as i64 - margin,
                rows: rows.end - rows.start + 2 * margin as u64,
            };
            // SAFETY: both kernels take this struct, and the caller vouches for the sizes.
            unsafe { kernel.enqueue(kernel.blocks_for(job.rows * job.stride), job) }?;
        }
        Ok(())
    }

    fn tile(&self, rows: Range<u64>) -> Tile<'_> {
        let start = |array, rows: i64| {
            self.pointer(Place { array, offset: (rows * self.stride as i64) as isize })
        };
        Tile {
            current: start(Array::Current(0), 0),
            next: start(Array::Next(0), 0),
            with_margin: start(Array::Current(0), -self.margin),
            plane_words: self.array_len as u64,
            row_words: self.stride,
            rows: rows.end - rows.start,
            // The side is an even number of cells.
            starts_odd: self.frame.is_odd([0, rows.start]),
        }
    }

    fn run_program(&self, words: u64, is_odd: bool, monitor: Monitor) -> Result<()> {
        for pass in &self.program.passes {
            monitor.check()?;
            let (kernel, detail, inputs) = match pass.operation {
                Operation::Gate(table, inputs) => (&self.gate, table.into(), inputs),
                Operation::Shift(bits, input) => (&self.shift, bits.into(), [input; 3]),
                Operation::Parity => (&self.gate, if is_odd { 0xff } else { 0 }, [pass.result; 3]),
            };
            let job = RawOperation {
                result: self.pointer(pass.result),
                inputs: inputs.map(|input| self.pointer(input)),
                count: words + pass.extra as u64,
                detail,
            };
            // SAFETY: both kernels take this struct, and no pass goes beyond the program's reach.
            unsafe { kernel.enqueue(kernel.blocks_for(job.count), job) }?;
        }
        Ok(())
    }

    fn pointer(&self, place: Place) -> Pointer<'_, u64> {
        let array = match place.array {
            Array::Current(plane) => plane,
            Array::Next(plane) => self.planes + plane,
            Array::Temporary(number) => 2 * self.planes + number,
        };
        let start = array * self.array_len + self.program.reach;
        self.scratch.pointer().offset(start.wrapping_add_signed(place.offset))
    }
}
