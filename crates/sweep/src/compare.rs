//! The inputs on which two functions differ.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};
use statemill_expr::{Type, Value};
use statemill_runtime::counting::Tally;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::{Context, Error, Report, Result};

use crate::cpu::Blocks;
use crate::cpu::compare::FindDifferences;
use crate::function::{Function, Home};
use crate::gpu::compare::Comparer;
use crate::gpu::{Launch, Launcher};
use crate::reference;
use crate::subject::{Identity, Subject, Task};
use crate::witness::as_bit_pattern;

const MAX_EXAMPLES: usize = 1000;

/// A job for [`compare`].
///
/// Values of one type, and integers of one width, are compared by their bits, and any NaN equals
/// any NaN. Other values are first widened: to doubles, or to 64 bits if both are integers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Comparison {
    /// The functions to evaluate.
    pub functions: [Function; 2],
    /// The inputs to try.
    pub inputs: RangeInclusive<u32>,
    /// Let +0 equal -0.
    pub ignore_zero_sign: bool,
    /// How many of the first differences to list, from 1 to 1000.
    pub examples: usize,
}

impl Comparison {
    /// The default of [`Self::examples`].
    pub const DEFAULT_EXAMPLES: usize = 5;

    /// `first` against `second`, on all inputs.
    pub fn new(first: Function, second: Function) -> Self {
        Self {
            functions: [first, second],
            inputs: 0..=u32::MAX,
            ignore_zero_sign: false,
            examples: Self::DEFAULT_EXAMPLES,
        }
    }

    /// An expression on the CPU against the same on the GPU.
    pub fn across_devices(expression: &Function) -> Result<Self> {
        Ok(Self::new(expression.kept_on(Home::Cpu)?, expression.kept_on(Home::Gpu)?))
    }

    #[doc(hidden)]
    pub fn part(&self, context: &Context, share: &Share) -> Result<Counted<ComparisonPlan>> {
        let Self { ignore_zero_sign, examples, .. } = *self;
        if !(1..=MAX_EXAMPLES).contains(&examples) {
            return Err(Error::input(format!(
                "a comparison lists 1 to {MAX_EXAMPLES} differences, not {examples}"
            )));
        }
        let subject = Subject::new(context, &self.functions.each_ref(), &self.inputs)?;
        let types = self.functions.each_ref().map(|function| function.ty);
        let equality = match (types.iter().any(|ty| ty.is_float()), types.map(Type::width)) {
            (true, _) if ignore_zero_sign => Equality::RealsWithOneZero,
            (true, _) => Equality::Reals,
            (false, [32, 32]) => Equality::Words,
            (false, _) => Equality::Integers,
        };
        let plan = ComparisonPlan { subject: subject.identity.clone(), ignore_zero_sign, examples };
        Counted::count(
            &subject.context,
            plan,
            &subject.sweep(&Comparing { equality, types, examples }),
            share,
        )
    }
}

/// What [`compare`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ComparisonResult {
    /// What was compared.
    pub functions: Vec<String>,
    /// Whose maths the values depend on, if they may differ on another device.
    pub device_maths: Option<String>,
    /// The number of inputs.
    pub inputs: u64,
    /// Those on which the functions differ.
    pub differ: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_difference: Option<u32>,
    /// The lowest few.
    pub differences: Vec<Difference>,
}

/// An input on which two functions differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The input.
    #[serde(serialize_with = "as_bit_pattern")]
    pub input: u32,
    /// The value of each function.
    pub values: [Value; 2],
    /// Their bits, in hexadecimal.
    pub bits: [String; 2],
}

/// Evaluates both functions of `job` on every input.
pub fn compare(context: &Context, job: &Comparison) -> Result<Report<ComparisonResult>> {
    job.part(context, &Share::default())?.conclude()
}

/// When two values count as the same. `Equality` in `compare.cu`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Equality {
    Words,
    Integers,
    Reals,
    RealsWithOneZero,
}

#[derive(Serialize, Deserialize)]
pub struct Example {
    pub input: u32,
    bits: [u64; 2],
}

impl Example {
    pub fn new(input: u32, values: [Value; 2]) -> Self {
        Self { input, bits: values.map(|value| value.with_canonical_nan().to_bits()) }
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Differences {
    pub count: u64,
    pub examples: Vec<Example>,
    /// The most examples to keep.
    pub room: usize,
}

impl Tally for Differences {
    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.room = self.room.max(later.room);
        self.examples.extend(later.examples);
        self.examples.truncate(self.room);
    }
}

/// A comparison as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct ComparisonPlan {
    #[serde(flatten)]
    subject: Identity,
    ignore_zero_sign: bool,
    examples: usize,
}

impl Plan for ComparisonPlan {
    const KIND: &'static str = "sweep compare";
    type Tally = Differences;
    type Answer = ComparisonResult;

    fn indices(&self) -> Range<u64> {
        self.subject.inputs.clone()
    }

    fn work(&self, _: &Differences) -> f64 {
        self.subject.count() as f64
    }

    fn conclude(
        self,
        Differences { count, examples, .. }: Differences,
    ) -> Result<ComparisonResult> {
        let difference = |&Example { input, bits }: &Example| {
            let values = [0, 1].map(|function| self.subject.types[function].value(bits[function]));
            Difference { input, values, bits: values.map(Value::to_hex) }
        };
        Ok(ComparisonResult {
            inputs: self.subject.count(),
            differ: count,
            first_difference: examples.first().map(|example| example.input),
            differences: examples.iter().map(difference).collect(),
            functions: self.subject.functions,
            device_maths: self.subject.device_maths,
        })
    }
}

struct Comparing {
    equality: Equality,
    types: [Type; 2],
    examples: usize,
}

impl Task for Comparing {
    type Tally = Differences;
    type OnGpu = Comparer;

    fn count_plainly(&self, differences: &mut Differences, input: u32, values: &[Value]) {
        let values = [values[0], values[1]];
        if !reference::are_equal(self.equality, &self.types, values) {
            differences.merge(Differences {
                count: 1,
                examples: vec![Example::new(input, values)],
                room: self.examples,
            });
        }
    }

    fn count_on_cpu(&self, blocks: Blocks) -> Result<Differences> {
        blocks.cpu.vectorized(FindDifferences {
            blocks,
            equality: self.equality,
            examples: self.examples,
        })
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Comparer> {
        Comparer::new(launcher, self.equality, self.examples)
    }

    fn count_on_gpu(&self, comparer: &mut Comparer, launch: &Launch) -> Result<Differences> {
        comparer.compare(launch)
    }
}
