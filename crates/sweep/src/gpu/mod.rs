//! Sweeps on the GPU. An expression is compiled into each kernel, and other functions' values are
//! stored in a buffer for it first.

pub mod avalanche;
pub mod compare;
pub mod distinct;
pub mod error;
mod functions;
pub mod histogram;
pub mod steps;
pub mod survey;

use std::ops::Range;

use rayon::prelude::*;
use statemill_expr::{Expression, Value};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Module, Pointer, Source, from_cuda};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Result};

use self::functions::Functions;
use crate::cpu::{Blocks, Outputs};
use crate::environment::Environment;
use crate::function::{Body, Function};
use crate::space::page::{Feed, Page, SLOTS};
use crate::tally::avalanche::Order;
use crate::tuning::{
    FIRST_LAUNCH_INSTRUCTIONS, KERNEL_INSTRUCTIONS, STORED_PER_THREAD, STORED_VALUES,
};

/// Feeds the kernels of one sweep.
pub struct Launcher {
    context: Context,
    gpu: Gpu,
    functions: Functions,
    /// For each function, the kernel that stores its values if it is a user's.
    stores: Vec<Option<Kernel>>,
    /// The kernel that stores their columns, if the inputs are no range of `x`.
    decoder: Option<Kernel>,
    columns: Buffer<u64>,
    stored: [Buffer<u8>; 2],
    /// Those of both functions, and of the place.
    tables: [Buffer<u64>; 3],
    staging: Vec<u8>,
}

fn columns_source(functions: &Functions) -> Source {
    functions.source("columns.cu", include_str!("columns.cu"))
}

impl Launcher {
    pub fn new(context: &Context, gpu: &Gpu, functions: &[&Function], feed: &Feed) -> Result<Self> {
        let store = |function: &&Function| match &function.body {
            Body::Cuda(source) => gpu.load(source)?.kernel("statemill_store").map(Some),
            _ => Ok(None),
        };
        let stores = functions.iter().map(store).collect::<Result<Vec<_>>>()?;
        let functions = Functions::new(functions, feed);
        let decodes = functions.is_decoded && stores.iter().any(Option::is_some);
        let decoder = || gpu.load(&columns_source(&functions))?.kernel("store_columns");
        let buffer = |number: usize| {
            let is_stored = functions.inlined.get(number).is_some_and(Option::is_none);
            Buffer::zeroed(gpu, usize::from(is_stored) * size_of::<u64>() * STORED_VALUES as usize)
        };
        let tables = |inlined: Option<&Expression>| {
            Buffer::from_slice(gpu, inlined.map_or(&[], Expression::tables))
        };
        let [first, second] = functions.both().map(|number| functions.inlined[number].as_ref());
        Ok(Self {
            context: context.clone(),
            gpu: gpu.clone(),
            stores,
            decoder: decodes.then(decoder).transpose()?,
            columns: Buffer::zeroed(gpu, usize::from(decodes) * 2 * STORED_VALUES as usize)?,
            stored: [buffer(0)?, buffer(1)?],
            tables: [tables(first)?, tables(second)?, tables(Some(&functions.place))?],
            staging: Vec::new(),
            functions,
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

    /// Stores the values that kernels cannot compute themselves, each in the place of its lane.
    pub fn launch_for<'a>(&'a mut self, page: Page<'a>) -> Result<Launch<'a>> {
        let (first_stored, count) = (page.lanes.start, page.lanes.end - page.lanes.start);
        if let Some(decoder) = &self.decoder {
            let launch = Launch { page: page.clone(), first_stored, launcher: self };
            // SAFETY: the buffer holds a launch's columns.
            unsafe {
                run(
                    decoder,
                    Decoding { functions: launch.values(), columns: self.columns.pointer() },
                )
            }?;
        }
        for (number, (store, stored)) in self.stores.iter().zip(&mut self.stored).enumerate() {
            if let Some(store) = store {
                let arguments = Store {
                    values: stored.pointer(),
                    columns: self.columns.pointer(),
                    has_columns: self.decoder.is_some().into(),
                    first: first_stored as u32,
                    count: count as u32,
                    order: if let Feed::Rotated(order) = page.feed { *order } else { Order::PLAIN },
                };
                // SAFETY: the buffer holds a launch's values.
                unsafe { store.enqueue(store.blocks_for(count), arguments) }?;
            } else if self.functions.inlined[number].is_none() {
                evaluate_on_cpu(
                    &self.context,
                    &self.functions.all[number],
                    &page,
                    &mut self.staging,
                )?;
                stored.write_at(0, &self.staging)?;
            }
        }
        Ok(Launch { page, first_stored, launcher: self })
    }
}

#[from_cuda("columns.cu", Arguments)]
#[derive(Clone, Copy)]
struct Decoding<'a> {
    functions: Values<'a>,
}

#[from_cuda("user.cu", Arguments)]
#[derive(Clone, Copy)]
struct Store<'a> {
    values: Pointer<'a, u8>,
}

fn evaluate_on_cpu(
    context: &Context,
    function: &Function,
    page: &Page,
    bytes: &mut Vec<u8>,
) -> Result<()> {
    let indices = &page.lanes;
    let cpu = Cpu::of(context)?;
    let width = function.ty.width() as usize / 8;
    bytes.resize((indices.end - indices.start) as usize * width, 0);
    let program = Outputs::new(&[function], page.feed).storing("value");
    let fill = |(piece, mut bytes): (usize, &mut [u8])| {
        let _standard = Environment::STANDARD.enter();
        let first = indices.start + (piece * STORED_PER_THREAD) as u64;
        let own = first..first + (bytes.len() / width) as u64;
        let functions = [function];
        let mut blocks = Blocks::new(&cpu, &functions, page.with_lanes(own), Monitor::of(context));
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

/// A page whose values kernels can get.
#[derive(Clone)]
pub struct Launch<'a> {
    page: Page<'a>,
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
            first_input: self.page.lanes.start,
            end_input: self.page.lanes.end,
            first_stored: self.first_stored,
            first_values: self.launcher.stored[0].pointer(),
            second_values: self.launcher.stored[1].pointer(),
            first_tables: self.launcher.tables[0].pointer(),
            second_tables: self.launcher.tables[1].pointer(),
            place_tables: self.launcher.tables[2].pointer(),
            parameters: self.page.parameters,
        }
    }

    /// What is left after `input`, which must be one of these.
    fn after(&self, input: u64) -> Self {
        Self { page: self.page.with_lanes(input + 1..self.page.lanes.end), ..*self }
    }

    fn halves(&self) -> [Self; 2] {
        let Range { start, end } = self.page.lanes;
        let middle = start.midpoint(end);
        [start..middle, middle..end]
            .map(|lanes| Self { page: self.page.with_lanes(lanes), ..*self })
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
    fn values(&self, launch: &Launch, input: u64) -> Result<[Value; 2]> {
        let input = input as u32;
        // SAFETY: the buffers are as long as the kernel takes them to be.
        unsafe {
            self.kernel
                .enqueue(1, Probed { functions: launch.values(), bits: self.bits.pointer(), input })
        }?;
        let bits = self.bits.read(1)?[0];
        let functions = &launch.launcher.functions;
        Ok([0, 1].map(|place| functions.all[functions.both()[place]].ty.value(bits[place])))
    }
}

#[cfg(test)]
mod tests {
    use statemill_expr::{Grid, Rounding, Type};
    use statemill_runtime::testing::assert_compiles;

    use super::*;
    use crate::inputs::Selection;
    use crate::space::page::Pager;
    use crate::subject::Subject;
    use crate::tally::binning::Binning;
    use crate::tally::compare::Equality;
    use crate::tally::error::{Binades, Standard};

    fn standard(functions: &Functions, rounding: Rounding) -> Standard {
        let grid = Grid::of(functions.ty(), functions.all[0].format);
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
            let functions = Functions::new(&[&first, &expression(second)], &Feed::PLAIN);
            assert_compiles(&steps::source(&functions));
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
            assert_compiles(&avalanche::source(&Functions::new(&[&hash], &Feed::PLAIN)));
        }
        let reference = expression("v = as_float(x); sqrt(v / 3) * sin(0.1 + v)");
        let bounds = reference.in_real_numbers(Grid::of(Type::F32, None), Rounding::Up).unwrap().1;
        let functions = Functions::new(&[&expression("e4m3(as_half(x))"), &bounds], &Feed::PLAIN);
        assert_compiles(&error::source(&functions, &standard(&functions, Rounding::Up)));
    }

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_a_sample_of_doubles() {
        let function =
            Function::with_arguments("pow(a, b)", &"double a, double b".parse().unwrap()).unwrap();
        let (real, bounds) =
            function.in_real_numbers(Grid::of(Type::F64, None), Rounding::Nearest).unwrap();
        let selection = Selection { samples: Some(100), ..Selection::of_bits(0..=u32::MAX) };
        let subject = Subject::new(&Context::new(), &[&function, &bounds], &selection).unwrap();
        let functions =
            Functions::new(&subject.functions, &Pager::for_gpu(&subject.identity).feeds[0]);
        let standard = Standard { real: Some(real), ..standard(&functions, Rounding::Nearest) };
        assert_compiles(&error::source(&functions, &standard));
        assert_compiles(&columns_source(&functions));
    }
}
