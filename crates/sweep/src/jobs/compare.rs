//! The inputs on which two functions differ.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_expr::Value;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use super::coverage::Coverage;
use super::witnesses::{Witnesses, as_bit_pattern};
use crate::environment::Environment;
use crate::expect::Expectable;
use crate::function::{Function, Home};
use crate::inputs::{self, Between, Bound, selecting_inputs};
use crate::reductions::Sweep;
use crate::reductions::compare::Comparing;
use crate::search::Goal;
use crate::stored::ComparisonPlan;
use crate::subject::Subject;
use crate::tally::compare::{Differences, Equality, Example};

const MAX_EXAMPLES: usize = 1000;

/// Evaluates two functions on every input, and counts where they differ.
///
/// Values of one type, and integers of one width, are compared by their bits, and any NaN equals
/// any NaN. Other values are first widened: to doubles, or to 64 bits if both are integers.
///
/// ```
/// use statemill_runtime::{Context, Job};
/// use statemill_sweep::Comparison;
///
/// let job = Comparison::new("x / 7".parse()?, "x * 9363 >> 16".parse()?).with_inputs(0..=99_999);
/// assert_eq!(job.run(&Context::new(), ())?.answer.first_difference, Some(13_110));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Comparison {
    /// The functions to evaluate.
    pub functions: [Function; 2],
    /// The inputs to try, as bits. Typed arguments end them early.
    #[serde(with = "inputs::as_text")]
    #[setters(skip)]
    pub inputs: RangeInclusive<u32>,
    /// The inputs to try as numbers, in place of those.
    #[setters(skip)]
    pub between: Option<Between>,
    /// Or a range for each of some arguments.
    #[setters(skip)]
    pub bounds: Vec<Bound>,
    /// Try only the edges of those inputs, and so many seeded draws.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub samples: Option<u64>,
    /// The seed of the draws. By default a new one.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub seed: Option<u64>,
    /// A file of hard cases for the sample, with the arguments of one on each line.
    #[setters(into)]
    pub inputs_from: Option<PathBuf>,
    /// The key that the best constants of a [`Function::varying`] make least. By default `differ`.
    #[setters(into)]
    pub minimize: Option<String>,
    /// Let +0 equal -0.
    pub ignore_zero_sign: bool,
    /// How many of the first differences to list, from 1 to 1000.
    #[serde(deserialize_with = "lenient::count")]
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
            between: None,
            bounds: Vec::new(),
            samples: None,
            seed: None,
            inputs_from: None,
            minimize: None,
            ignore_zero_sign: false,
            examples: Self::DEFAULT_EXAMPLES,
        }
    }

    /// An expression on the CPU against the same on the GPU.
    pub fn across_devices(expression: &Function) -> Result<Self> {
        Ok(Self::new(expression.kept_on(Home::Cpu)?, expression.kept_on(Home::Gpu)?))
    }
}

selecting_inputs!(Comparison);

impl Default for Comparison {
    fn default() -> Self {
        Self::new(Function::default(), Function::default())
    }
}

/// What a [`Comparison`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ComparisonResult {
    /// What was compared.
    pub functions: Vec<String>,
    /// Whose maths the values depend on, if they may differ on another device.
    pub device_maths: Option<String>,
    /// The C type that a function was taken to have, if nobody stated one.
    pub assumed_signature: Option<String>,
    /// The number of inputs.
    pub inputs: u64,
    /// Those on which the functions differ.
    pub differ: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_difference: Option<u128>,
    /// The lowest few.
    pub differences: Vec<Difference>,
    /// How the inputs and the constants were chosen.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The typed arguments at each input that this answer names.
    #[serde(flatten)]
    pub witnesses: Witnesses,
}

/// An input on which two functions differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The input.
    #[serde(serialize_with = "as_bit_pattern")]
    pub input: u128,
    /// The value of each function.
    pub values: [Value; 2],
    /// Their bits, in hexadecimal.
    pub bits: [String; 2],
}

impl Job for Comparison {
    type Input<'a> = ();
    type Answer = ComparisonResult;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<ComparisonResult>> {
        self.count(context, (), &Share::default())?.conclude()
    }
}

impl SplitJob for Comparison {
    type Plan = ComparisonPlan;

    fn count(&self, context: &Context, (): (), share: &Share) -> Result<Counted<ComparisonPlan>> {
        let _standard = Environment::STANDARD.enter();
        let Self { ignore_zero_sign, examples, .. } = *self;
        if !(1..=MAX_EXAMPLES).contains(&examples) {
            return Err(Error::input(format!(
                "a comparison lists 1 to {MAX_EXAMPLES} differences, not {examples}"
            )));
        }
        let subject =
            Subject::new(context, &self.functions.each_ref(), &self.selection().seeded(share)?)?;
        let types = self.functions.each_ref().map(|function| function.ty);
        let reduction =
            Comparing { equality: Equality::of(types, ignore_zero_sign), types, examples };
        let goal = Goal {
            job: self,
            minimize: self.minimize.as_deref(),
            default_key: Some("differ"),
            find_hurt: Some(&|subject, key, differences| {
                reduction.find_hurt(subject, key, differences)
            }),
        };
        subject.run(false, &goal, share, |subject| {
            let plan =
                ComparisonPlan { subject: subject.identity.clone(), ignore_zero_sign, examples };
            subject.count(plan, &Sweep::new(subject, reduction), share)
        })
    }
}

impl Expectable for Comparison {
    fn keys(&self) -> Vec<String> {
        const KEYS: &str = "inputs differ first_difference differences.#.input differences.#.values.# \
            differences.#.bits.#";
        Coverage::keys_after(KEYS, &self.functions.each_ref())
    }

    fn depends_on_device(&self) -> bool {
        self.functions.iter().any(Function::uses_device_maths)
            && self.functions.iter().all(|function| function.home.is_none())
    }
}

impl Plan for ComparisonPlan {
    const KIND: &'static str = "sweep compare";
    type Tally = Differences;
    type Answer = ComparisonResult;

    fn indices(&self) -> Range<u64> {
        self.subject.indices()
    }

    fn work(&self, _: &Differences) -> f64 {
        self.subject.work()
    }

    fn conclude(
        self,
        Differences { count, examples, .. }: Differences,
    ) -> Result<ComparisonResult> {
        let (subject, locate) = (&self.subject, self.subject.locator(&[]));
        let difference = |&Example { input, bits }: &Example| {
            let values = [0, 1].map(|function| subject.types[function].value(bits[function]));
            Difference { input: locate(input), values, bits: values.map(Value::to_hex) }
        };
        let differences = Vec::from_iter(examples.iter().map(difference));
        let named = differences.iter().map(|difference| difference.input);
        Ok(ComparisonResult {
            inputs: subject.count(),
            differ: count,
            first_difference: named.clone().next(),
            functions: subject.functions.clone(),
            device_maths: subject.device_maths.clone(),
            assumed_signature: subject.assumed_signature.clone(),
            coverage: Coverage::of(subject),
            witnesses: Witnesses::new(subject.arguments.clone(), named),
            differences,
        })
    }
}
