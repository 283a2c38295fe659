//! Sweeps on the GPU. An expression is compiled into each kernel, and other functions' values are
//! stored in a buffer for it first.

pub mod avalanche;
pub mod compare;
pub mod distinct;
pub mod error;
pub mod histogram;
pub mod survey;

use std::ops::Range;

use rayon::prelude::*;
use statemill_expr::{Expression, Type, Value, cuda};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Module, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Result};

use crate::cpu::{Blocks, Outputs};
use crate::environment::Environment;
use crate::function::{Body, Function, Home};
use crate::tally::avalanche::Order;
use crate::tuning::{
    FIRST_LAUNCH_INSTRUCTIONS, KERNEL_INSTRUCTIONS, STORED_PER_THREAD, STORED_VALUES,
};

/// The functions of a sweep, as kernels see them.
pub struct Functions(Vec<Function>);

impl Functions {
    fn inlined(function: &Function) -> Option<&Expression> {
        match &function.body {
            Body::Expression(parts) if function.home != Some(Home::Cpu) => Some(&parts.0),
            _ => None,
        }
    }

    fn are_any_stored(&self) -> bool {
        self.0.iter().any(|function| Self::inlined(function).is_none())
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
            let has_bounds =
                Self::inlined(function).is_some_and(|inlined| cuda::outputs(inlined) > 1);
            let ty = if has_bounds { "Bounds" } else { cuda::type_name(function.ty) };
            format!(
                "using {name} = {ty};\n__device__ inline {ty} evaluate_{name}(u32 high, u32 low, const {ty}* stored, u32 first_stored, const u64* tables) {{\n{body}}}\n"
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
    context: Context,
    gpu: Gpu,
    functions: Functions,
    /// For each function, the kernel that stores its values if it is a user's.
    stores: Vec<Option<Kernel>>,
    stored: [Buffer<u8>; 2],
    tables: [Buffer<u64>; 2],
    staging: Vec<u8>,
}

impl Launcher {
    pub fn new(context: &Context, gpu: &Gpu, functions: &[&Function]) -> Result<Self> {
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
        let tables = |function| {
            Buffer::from_slice(gpu, Functions::inlined(function).map_or(&[], Expression::tables))
        };
        Ok(Self {
            context: context.clone(),
            gpu: gpu.clone(),
            functions: Functions(functions.iter().copied().cloned().collect()),
            stores: functions.iter().map(store).collect::<Result<_>>()?,
            stored: [buffer(0)?, buffer(1)?],
            tables: [tables(functions[0])?, tables(functions[functions.len() - 1])?],
            staging: Vec::new(),
        })
    }

    fn most_per_launch(&self) -> u64 {
        if self.functions.are_any_stored() { STORED_VALUES } else { 1 << u32::BITS }
    }

    /// The indices of each launch that `indices` take.
    pub fn pieces(&self, indices: Range<u64>) -> impl Iterator<Item = Range<u64>> + use<> {
        let most = self.most_per_launch();
        indices
            .clone()
            .step_by(most as usize)
            .map(move |first| first..indices.end.min(first + most))
    }

    pub fn smallest_batch(&self) -> u64 {
        (FIRST_LAUNCH_INSTRUCTIONS / (self.functions.cost() + KERNEL_INSTRUCTIONS))
            .next_power_of_two()
            .min(self.most_per_launch())
    }

    /// Stores the values that kernels cannot compute themselves, each in the place of its index.
    pub fn launch_for(&mut self, indices: Range<u64>, order: Order) -> Result<Launch<'_>> {
        let count = indices.end - indices.start;
        for ((function, store), stored) in
            self.functions.0.iter().zip(&self.stores).zip(&mut self.stored)
        {
            if let Some(store) = store {
                let arguments = Store {
                    values: stored.pointer(),
                    first: indices.start as u32,
                    count: count as u32,
                    order,
                };
                // SAFETY: the buffer holds a launch's values.
                unsafe { store.enqueue(store.blocks_for(count), arguments) }?;
            } else if Functions::inlined(function).is_none() {
                evaluate_on_cpu(
                    &self.context,
                    function,
                    indices.clone(),
                    order,
                    &mut self.staging,
                )?;
                stored.write_at(0, &self.staging)?;
            }
        }
        Ok(Launch { first_stored: indices.start, indices, launcher: self })
    }
}

#[from_cuda("user.cu", Arguments)]
#[derive(Clone, Copy)]
struct Store<'a> {
    values: Pointer<'a, u8>,
}

fn evaluate_on_cpu(
    context: &Context,
    function: &Function,
    indices: Range<u64>,
    order: Order,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    let cpu = Cpu::of(context)?;
    let width = function.ty.width() as usize / 8;
    bytes.resize((indices.end - indices.start) as usize * width, 0);
    let program = Outputs::new(&[function], order).storing("value");
    let fill = |(piece, mut bytes): (usize, &mut [u8])| {
        let _standard = Environment::STANDARD.enter();
        let first = indices.start + (piece * STORED_PER_THREAD) as u64;
        let own = first..first + (bytes.len() / width) as u64;
        let functions = [function];
        let mut blocks = Blocks::new(&cpu, &functions, own, Monitor::of(context)).in_order(order);
        while let Some(span) = blocks.next_of(&program)? {
            let values = &blocks.output(0).bytes()[..span.len * width];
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

/// A range of indices whose values kernels can get.
#[derive(Clone)]
pub struct Launch<'a> {
    indices: Range<u64>,
    first_stored: u64,
    launcher: &'a Launcher,
}

/// What every kernel's arguments start with.
#[from_cuda("functions.cuh", Functions)]
#[derive(Clone, Copy)]
struct Values<'a> {
    first_values: Pointer<'a, u8>,
    second_values: Pointer<'a, u8>,
}

impl<'a> Launch<'a> {
    fn values(&self) -> Values<'a> {
        Values {
            first_input: self.indices.start,
            end_input: self.indices.end,
            first_stored: self.first_stored,
            first_values: self.launcher.stored[0].pointer(),
            second_values: self.launcher.stored[1].pointer(),
            first_tables: self.launcher.tables[0].pointer(),
            second_tables: self.launcher.tables[1].pointer(),
        }
    }

    /// What is left after `input`, which must be one of these.
    fn after(&self, input: u32) -> Self {
        Self { indices: u64::from(input) + 1..self.indices.end, ..*self }
    }

    fn halves(&self) -> [Self; 2] {
        let middle = self.indices.start.midpoint(self.indices.end);
        [self.indices.start..middle, middle..self.indices.end]
            .map(|indices| Self { indices, ..*self })
    }
}

/// Queues `kernel` on as many blocks as run at once.
///
/// # Safety
///
/// As for [`Kernel::enqueue`].
unsafe fn run(kernel: &Kernel, arguments: impl Copy) -> Result<()> {
    // SAFETY: the caller vouches for the arguments.
    unsafe { kernel.enqueue(kernel.resident_blocks_for(u64::MAX), arguments) }
}

/// Fetches the values of both functions at one input.
struct Probe {
    kernel: Kernel,
    bits: Buffer<[u64; 2]>,
}

#[from_cuda("functions.cuh")]
#[derive(Clone, Copy)]
struct Probed<'a> {
    functions: Values<'a>,
    bits: Pointer<'a, [u64; 2]>,
}

impl Probe {
    fn new(gpu: &Gpu, module: &Module) -> Result<Self> {
        Ok(Self { kernel: module.kernel("probe")?, bits: Buffer::zeroed(gpu, 1)? })
    }

    /// `input` must be one of the launch's.
    fn values(&self, launch: &Launch, input: u32) -> Result<[Value; 2]> {
        // SAFETY: the buffers are as long as the kernel takes them to be.
        unsafe {
            self.kernel
                .enqueue(1, Probed { functions: launch.values(), bits: self.bits.pointer(), input })
        }?;
        let bits = self.bits.read(1)?[0];
        Ok([0, 1].map(|function| launch.launcher.functions.0[function].ty.value(bits[function])))
    }
}

#[cfg(test)]
mod tests {
    use statemill_expr::{Grid, Rounding};
    use statemill_runtime::testing::assert_compiles;

    use super::*;
    use crate::tally::binning::Binning;
    use crate::tally::compare::Equality;
    use crate::tally::error::{Binades, Standard};

    fn standard(functions: &Functions, rounding: Rounding) -> Standard {
        let grid = Grid::of(functions.ty(), functions.0[0].format);
        Standard { grid, rounding, binades: Binades::of(None), real: None }
    }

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
            assert_compiles(&distinct::source(&functions, u64::MAX));
            assert_compiles(&compare::source(&functions, equality));
            assert_compiles(&error::source(&functions, &standard(&functions, Rounding::Nearest)));
        }
        for hash in [expression("x * 0x9e3779b9u"), Function::from_fn("stored", u64::from)] {
            assert_compiles(&avalanche::source(&Functions(vec![hash])));
        }
        let reference = expression("v = as_float(x); sqrt(v / 3) * sin(0.1 + v)");
        let bounds = reference.in_real_numbers(Rounding::Up).unwrap().1;
        let functions = Functions(vec![expression("e4m3(as_half(x))"), bounds]);
        assert_compiles(&error::source(&functions, &standard(&functions, Rounding::Up)));
    }
}
