//! Launching `interpret.cu`: a generation at a time, in bands of whole rows.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Argument, Buffer, Gpu, Kernel, Source};
use statemill_runtime::monitor::Monitor;

use super::RawWindow;
use crate::circuit::Circuit;
use crate::circuit::program::{Array, Operation, Place, Program};
use crate::topology::Window;

/// A band of this many words hides a launch, and a few arrays of it stay in the second-level cache.
const BAND_WORDS: u64 = 1 << 20;

pub fn source() -> Source {
    super::source("interpret.cu", include_str!("interpret.cu"))
}

pub struct Interpreter {
    gpu: Gpu,
    program: Program,
    /// `load_tile`, `store_tile`, `gate` and `shift`.
    kernels: [Kernel; 4],
    /// The current planes, the next ones and the temporaries, each with the program's reach around it.
    scratch: Buffer<u64>,
    array_len: u64,
    planes: u64,
    height: u64,
    range: u64,
    side: u64,
    stride: u64,
    band_rows: u64,
}

impl Interpreter {
    pub fn new(gpu: &Gpu, circuit: &Circuit, window: Window) -> Result<Self> {
        let ([width, height], range, planes) =
            (window.size, u64::from(circuit.range), circuit.planes() as u64);
        let side = range.next_multiple_of(32);
        let stride = (width + 2 * side).div_ceil(64);
        let band_rows = (BAND_WORDS / stride).max(2 * range).min(height);
        let mut program = Program::new(circuit, stride as usize);
        program.reach = program.reach.max((range * stride) as usize);
        let array_len = band_rows * stride + 2 * program.reach as u64;
        let words = (2 * planes + program.temporaries as u64) * array_len;
        gpu.require_memory("this rule's workspace", u128::from(words) * 8)?;
        let module = gpu.load(&source())?;
        let kernels = [
            module.kernel("load_tile")?,
            module.kernel("store_tile")?,
            module.kernel("gate")?,
            module.kernel("shift")?,
        ];
        let scratch = Buffer::zeroed(gpu, words as usize)?;
        Ok(Self {
            gpu: gpu.clone(),
            program,
            kernels,
            scratch,
            array_len,
            planes,
            height,
            range,
            side,
            stride,
            band_rows,
        })
    }

    /// Takes one generation from `source` to `target`, which must have been cleared.
    ///
    /// # Safety
    ///
    /// `window` must be the one that this was made for, and both buffers must hold all its planes.
    pub unsafe fn pass(
        &self,
        window: &Buffer<RawWindow>,
        source: &Buffer<u64>,
        target: &Buffer<u64>,
        is_odd: bool,
        monitor: Monitor,
    ) -> Result<()> {
        let [load_tile, store_tile, ..] = &self.kernels;
        for top in (0..self.height).step_by(self.band_rows as usize) {
            let rows = self.band_rows.min(self.height - top);
            let copy =
                |kernel: &Kernel, grid: &Buffer<u64>, array: fn(usize) -> Array, margin: u64| {
                    let (top, rows, stride) =
                        (top.wrapping_sub(margin), rows + 2 * margin, 2 * self.stride);
                    (0..self.planes as u32).try_for_each(|plane| {
                        let place = self.index(Place {
                            array: array(plane as usize),
                            offset: -((margin * self.stride) as isize),
                        });
                        let arguments: [&dyn Argument; 9] = [
                            window,
                            grid,
                            &plane,
                            &self.scratch,
                            &place,
                            &stride,
                            &self.side,
                            &top,
                            &rows,
                        ];
                        // SAFETY: the arguments follow both kernels, and an array has room for the margins.
                        unsafe { kernel.launch(kernel.blocks_for(rows * stride), &arguments) }
                    })
                };
            copy(load_tile, source, Array::Current, self.range)?;
            self.run_program(rows * self.stride, is_odd, monitor)?;
            copy(store_tile, target, Array::Next, 0)?;
            // Keeps the queue short enough for Ctrl-C.
            self.gpu.wait()?;
        }
        Ok(())
    }

    fn run_program(&self, words: u64, is_odd: bool, monitor: Monitor) -> Result<()> {
        let [.., gate, shift] = &self.kernels;
        for pass in &self.program.passes {
            monitor.check()?;
            let (result, count) = (self.index(pass.result), words + pass.extra as u64);
            let (kernel, detail, inputs) = match pass.operation {
                Operation::Gate(table, inputs) => {
                    (gate, table.into(), inputs.map(|input| self.index(input)).to_vec())
                }
                Operation::Shift(bits, input) => (shift, bits, vec![self.index(input)]),
                Operation::Parity => (gate, if is_odd { 0xff } else { 0 }, vec![result; 3]),
            };
            let mut arguments: Vec<&dyn Argument> = vec![&self.scratch, &result, &count, &detail];
            arguments.extend(inputs.iter().map(|input| input as &dyn Argument));
            // SAFETY: the arguments follow the kernel, and no pass goes beyond the program's reach.
            unsafe { kernel.launch(kernel.blocks_for(count), &arguments) }?;
        }
        Ok(())
    }

    fn index(&self, place: Place) -> u64 {
        let array = match place.array {
            Array::Current(plane) => plane as u64,
            Array::Next(plane) => self.planes + plane as u64,
            Array::Temporary(number) => 2 * self.planes + number as u64,
        };
        (array * self.array_len + self.program.reach as u64)
            .wrapping_add_signed(place.offset as i64)
    }
}
