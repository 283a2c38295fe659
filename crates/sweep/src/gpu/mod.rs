//! Sweeps on the GPU. An expression is compiled into each kernel, and other functions' values are
//! stored in a buffer for it first.

pub mod compare;
pub mod distinct;
pub mod error;
pub mod histogram;
pub mod survey;

use std::ops::Range;

use rayon::prelude::*;
use statemill_expr::{Expression, Type, Value, cuda};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::{Argument, Buffer, Gpu, Kernel, Module, Source};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Result};

use crate::cpu::Blocks;
use crate::function::{Body, Function, Home};

/// The instructions in a first launch: a few milliseconds on an H100, a tenth of a second on a laptop.
const FIRST_LAUNCH_INSTRUCTIONS: u64 = 1 << 37;
/// What a kernel spends on an input besides evaluating it, at most.
const KERNEL_INSTRUCTIONS: u64 = 28;
/// Up to 32 MiB, which stays in the second-level cache of a large GPU.
const STORED_VALUES: u64 = 1 << 22;
const STORED_PER_THREAD: usize = 1 << 16;

/// The functions of a sweep, as kernels see them.
pub struct Functions(Vec<Function>);

impl Functions {
    fn inlined(function: &Function) -> Option<&Expression> {
        match &function.body {
            Body::Expression(parts) if function.home != Some(Home::Cpu) => Some(&parts.0),
            _ => None,
        }
    }

    fn ty(&self) -> Type {
        self.0[0].ty
    }

    /// Roughly the instructions for one input.
    fn cost(&self) -> u64 {
        self.0.iter().filter_map(Self::inlined).map(cuda::cost).sum::<u64>().max(1)
    }

    /// The file `name`, which finds the functions in `"functions.cuh"`. A lone one stands for both.
    fn source(&self, name: &'static str, text: &'static str) -> Source {
        let definition = |(name, function): (&str, &Function)| {
            let body = Self::inlined(function).map_or_else(
                || "    return stored[high + low - first_stored];\n".into(),
                cuda::definitions,
            );
            let ty = cuda::type_name(function.ty);
            format!(
                "using {name} = {ty};\n__device__ inline {ty} evaluate_{name}(u32 high, u32 low, const {ty}* stored, u32 first_stored) {{\n{body}}}\n"
            )
        };
        let definitions: String =
            ["First", "Second"].into_iter().zip(self.0.iter().cycle()).map(definition).collect();
        cuda::add_operators(Source::new(name, text))
            .header("definitions.cuh", definitions)
            .header("functions.cuh", include_str!("functions.cuh"))
    }
}

/// Feeds the kernels of one sweep.
pub struct Launcher {
    gpu: Gpu,
    functions: Functions,
    /// For each function, the kernel that stores its values if it is a user's.
    stores: Vec<Option<Kernel>>,
    stored: [Buffer<u8>; 2],
    staging: Vec<u8>,
}

impl Launcher {
    pub fn new(gpu: &Gpu, functions: &[&Function]) -> Result<Self> {
        let store = |function: &&Function| match &function.body {
            Body::Cuda(source) => gpu.load(source)?.kernel("statemill_store").map(Some),
            _ => Ok(None),
        };
        let buffer = |number: usize| {
            let is_stored = functions
                .get(number)
                .is_some_and(|function| Functions::inlined(function).is_none());
            Buffer::zeroed(
                gpu,
                if is_stored { size_of::<u64>() * STORED_VALUES as usize } else { 0 },
            )
        };
        Ok(Self {
            gpu: gpu.clone(),
            functions: Functions(functions.iter().copied().cloned().collect()),
            stores: functions.iter().map(store).collect::<Result<_>>()?,
            stored: [buffer(0)?, buffer(1)?],
            staging: Vec::new(),
        })
    }

    pub fn most_per_launch(&self) -> u64 {
        if self.functions.0.iter().all(|function| Functions::inlined(function).is_some()) {
            1 << 32
        } else {
            STORED_VALUES
        }
    }

    pub fn smallest_batch(&self) -> u64 {
        (FIRST_LAUNCH_INSTRUCTIONS / (self.functions.cost() + KERNEL_INSTRUCTIONS))
            .next_power_of_two()
            .min(self.most_per_launch())
    }

    /// Stores the values that kernels cannot compute themselves.
    pub fn launch_for(&mut self, context: &Context, inputs: Range<u64>) -> Result<Launch<'_>> {
        let count = inputs.end - inputs.start;
        for ((function, store), stored) in
            self.functions.0.iter().zip(&self.stores).zip(&mut self.stored)
        {
            if let Some(store) = store {
                // SAFETY: the arguments follow `user.cu`, and the buffer holds a launch's values.
                unsafe {
                    store.launch(
                        store.blocks_for(count),
                        &[&(inputs.start as u32), &(count as u32), &*stored],
                    )
                }?;
            } else if Functions::inlined(function).is_none() {
                evaluate_on_cpu(context, function, inputs.clone(), &mut self.staging)?;
                stored.write_at(0, &self.staging)?;
            }
        }
        Ok(Launch { inputs, launcher: self })
    }
}

fn evaluate_on_cpu(
    context: &Context,
    function: &Function,
    inputs: Range<u64>,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    let (cpu, functions, width) = (Cpu::of(context)?, [function], function.ty.width() as usize / 8);
    bytes.resize((inputs.end - inputs.start) as usize * width, 0);
    let fill = |(piece, mut bytes): (usize, &mut [u8])| {
        let first = inputs.start + (piece * STORED_PER_THREAD) as u64;
        let mut blocks = Blocks::new(
            &cpu,
            &functions,
            first..first + (bytes.len() / width) as u64,
            Monitor::of(context),
        );
        while let Some(span) = blocks.next_span()? {
            let values = &blocks.evaluate(0, span).1.bytes()[..span.len * width];
            bytes
                .split_off_mut(..values.len())
                .expect("the spans fill the piece")
                .copy_from_slice(values);
        }
        Ok(())
    };
    cpu.in_parallel(|| {
        bytes.par_chunks_mut(STORED_PER_THREAD * width).enumerate().try_for_each(fill)
    })
}

/// A range of inputs whose values kernels can get.
pub struct Launch<'a> {
    inputs: Range<u64>,
    launcher: &'a Launcher,
}

impl Launch<'_> {
    /// Queues `kernel` on as many blocks as run at once.
    ///
    /// # Safety
    ///
    /// The kernel must take `SWEEP_PARAMETERS`, and then `arguments`, as for [`Kernel::launch`].
    unsafe fn run(&self, kernel: &Kernel, arguments: &[&dyn Argument]) -> Result<()> {
        let [first, second] = &self.launcher.stored;
        let common: [&dyn Argument; 4] = [&self.inputs.start, &self.inputs.end, first, second];
        // SAFETY: the caller vouches for the rest of the arguments.
        unsafe {
            kernel.launch(kernel.resident_blocks_for(u64::MAX), &[&common, arguments].concat())
        }
    }
}

/// Fetches the values of both functions at one input.
struct Probe {
    kernel: Kernel,
    bits: Buffer<[u64; 2]>,
}

impl Probe {
    fn new(gpu: &Gpu, module: &Module) -> Result<Self> {
        Ok(Self { kernel: module.kernel("probe")?, bits: Buffer::zeroed(gpu, 1)? })
    }

    /// `input` must be one of the launch's.
    fn values(&self, launch: &Launch, input: u32) -> Result<[Value; 2]> {
        // SAFETY: the arguments follow `functions.cuh`.
        unsafe { launch.run(&self.kernel, &[&input, &self.bits]) }?;
        let bits = self.bits.read(1)?[0];
        Ok([0, 1].map(|function| launch.launcher.functions.0[function].ty.value(bits[function])))
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::assert_compiles;

    use super::*;
    use crate::compare::Equality;
    use crate::histogram::binning::Binning;

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_every_kind_of_sweep() {
        let expression = |text: &str| text.parse::<Function>().unwrap();
        for (first, second, bins, equality) in [
            (expression("pytorch_cpu(x)"), "(double)x", 1024, Equality::Reals),
            (
                expression("__expf(as_float(x))"),
                "exp(as_float(x))",
                1000,
                Equality::RealsWithOneZero,
            ),
            (expression("x / 3.0"), "x", 5000, Equality::Reals),
            (expression("(int)x % 7"), "x", 100_000, Equality::Words),
            (expression("(int64_t)x"), "(int)x", 1, Equality::Integers),
            (Function::from_fn("stored", u64::from), "x", 1, Equality::Integers),
        ] {
            let functions = Functions(vec![first, expression(second)]);
            assert_compiles(&histogram::source(
                &functions,
                Binning::new(bins, &(0.0..1.0)).unwrap(),
            ));
            assert_compiles(&survey::source(&functions));
            assert_compiles(&distinct::source(&functions));
            assert_compiles(&compare::source(&functions, equality));
            assert_compiles(&error::source(&functions));
        }
    }
}
