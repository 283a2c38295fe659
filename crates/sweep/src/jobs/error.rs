//! The worst errors of a function against a more precise reference.

use std::ops::{Range, RangeInclusive};

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_expr::{Format, Grid, Rounding};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::number::serialize_real;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use super::witnesses::{Witnesses, as_bit_pattern};
use crate::environment::Environment;
use crate::expect::Expectable;
use crate::function::Function;
use crate::inputs::{self, Between, Inputs};
use crate::stored::ErrorPlan;
use crate::subject::Subject;
use crate::tally::error::{Binades, ErrorTally, Record, Standard};
use crate::tasks::Sweep;
use crate::tasks::error::{Measuring, refuse_a_vague_reference};

/// Measures a function against its reference on every input.
///
/// ```
/// use statemill_runtime::{Context, Job};
/// use statemill_sweep::{Between, ErrorSweep};
///
/// let job = ErrorSweep::new("sqrtf(as_float(x))".parse()?, "sqrt(as_float(x))".parse()?)
///     .with_inputs(Between::from(1.0..1.125))
///     .with_exact(true);
/// assert_eq!(job.run(&Context::new(), ())?.answer.correctly_rounded, Some(true));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct ErrorSweep {
    /// The function to measure.
    pub function: Function,
    /// What it should give, usually in doubles.
    pub reference: Function,
    /// The inputs to try, as bits. Typed arguments end them early.
    #[serde(with = "inputs::as_text")]
    #[setters(skip)]
    pub inputs: RangeInclusive<u32>,
    /// The inputs to try as numbers, in place of those.
    #[setters(skip)]
    pub between: Option<Between>,
    /// Read the reference as real arithmetic, and find exactly how it rounds at every input.
    pub exact: bool,
    /// The mode that a library's function is called in, and that values are judged by.
    /// Any but the nearest makes the sweep exact, since a double misleads there on whole ranges.
    #[serde(deserialize_with = "lenient::parsed")]
    pub rounding: Rounding,
}

impl ErrorSweep {
    /// `function` against `reference`, on all inputs.
    pub fn new(function: Function, reference: Function) -> Self {
        Self {
            function,
            reference,
            inputs: 0..=u32::MAX,
            between: None,
            exact: false,
            rounding: Rounding::Nearest,
        }
    }

    /// Tries only these inputs.
    #[must_use]
    pub fn with_inputs(self, inputs: impl Into<Inputs>) -> Self {
        let (inputs, between) = inputs.into().into_fields();
        Self { inputs, between, ..self }
    }

    fn is_exact(&self) -> bool {
        self.exact || self.rounding != Rounding::Nearest
    }

    /// The function as it is to be called.
    fn function_in_mode(&self, context: &Context) -> Function {
        if self.rounding == Rounding::Nearest {
            return self.function.clone();
        }
        self.function.rounding(self.rounding).unwrap_or_else(|| {
            Monitor::of(context).warn(format!(
                "only a function of a library or a C file is called with {}; this one is judged so, but its own arithmetic rounds to nearest",
                field("rounding").is(self.rounding)
            ));
            self.function.clone()
        })
    }
}

impl Default for ErrorSweep {
    fn default() -> Self {
        Self::new(Function::default(), Function::default())
    }
}

/// What [`error`] found. Errors are measured where the value and the rounded reference are both finite.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ErrorResult {
    /// What was measured.
    pub function: String,
    /// What it was measured against.
    pub reference: String,
    /// Whose maths the values depend on, if they may differ on another device.
    pub device_maths: Option<String>,
    /// The C type that a function was taken to have, if nobody stated one.
    pub assumed_signature: Option<String>,
    /// The number of inputs.
    pub inputs: u64,
    /// The C type or the narrow format of the function's values.
    pub output_type: &'static str,
    /// The C type of the reference's.
    pub reference_type: &'static str,
    /// The worst error in units in the last place: the gap between values of the function's type at the reference.
    pub max_ulp: Option<Worst>,
    /// The worst error as a share of the reference.
    pub max_relative: Option<Worst>,
    /// The worst difference.
    pub max_absolute: Option<Worst>,
    /// The inputs whose value is not the rounded reference, the sign of a zero included.
    pub misrounded: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_misrounded: Option<u32>,
    /// The inputs for which only one of the two is NaN.
    pub nan_mismatches: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_nan_mismatch: Option<u32>,
    /// The inputs for which one is infinite, and the other is a different number.
    pub inf_mismatches: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_inf_mismatch: Option<u32>,
    /// The worst error for each sign and exponent of the first argument, or else of the input as a `float`.
    pub by_exponent: Vec<ExponentError>,
    /// Whether the reference was read as real arithmetic, so that `misrounded` is a proof.
    pub exact: bool,
    /// How the reference was rounded.
    pub rounding: Rounding,
    /// Whether every value is the true one, rounded. Only an exact sweep knows.
    pub correctly_rounded: Option<bool>,
    /// The typed arguments at each input that this answer names.
    #[serde(flatten)]
    pub witnesses: Witnesses,
}

/// A greatest error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Worst {
    /// Its size.
    #[serde(serialize_with = "serialize_real")]
    pub error: f64,
    /// The lowest input that has it.
    #[serde(serialize_with = "as_bit_pattern")]
    pub input: u32,
    /// The function's value there.
    pub value: f64,
    /// The reference's.
    pub reference: f64,
}

/// The worst error over the floats of one sign and exponent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct ExponentError {
    /// Their sign.
    pub negative: bool,
    /// Their exponent: in a `float`, -127 for subnormal numbers and zero, and 128 for infinity and NaN.
    pub exponent: i32,
    /// The error in units in the last place.
    #[serde(serialize_with = "serialize_real")]
    pub max_ulp: f64,
}

/// Runs `job`.
pub fn error(context: &Context, job: &ErrorSweep) -> Result<Report<ErrorResult>> {
    job.run(context, ())
}

impl Job for ErrorSweep {
    type Input<'a> = ();
    type Answer = ErrorResult;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<ErrorResult>> {
        self.count(context, (), &Share::default())?.conclude()
    }
}

impl SplitJob for ErrorSweep {
    type Plan = ErrorPlan;

    fn count(&self, context: &Context, (): (), share: &Share) -> Result<Counted<ErrorPlan>> {
        let _standard = Environment::STANDARD.enter();
        let (exact, rounding) = (self.is_exact(), self.rounding);
        let mention = if self.exact { field("exact").on() } else { field("rounding").is(rounding) };
        if exact && self.function.ty.width() > 32 {
            let ty = self.function.ty.name();
            return Err(Error::input(format!(
                "{mention} judges values of up to 32 bits, and the function gives a {ty}"
            )));
        }
        let real = exact.then(|| self.reference.in_real_numbers(rounding)).transpose();
        let (real, bounds) =
            real.map_err(|error| error.at(format_args!("{mention}, in the reference")))?.unzip();
        let function = self.function_in_mode(context);
        let functions = [&function, bounds.as_ref().unwrap_or(&self.reference)];
        let subject = &Subject::new(context, &functions, &self.inputs, self.between)?;
        let grid = Grid::of(function.ty, function.format);
        let standard = Standard {
            grid,
            rounding,
            binades: Binades::of(subject.identity.arguments.as_ref()),
            real,
        };
        if exact {
            refuse_a_vague_reference(subject, &standard)?;
        }
        subject.run(false, |subject| {
            let plan = ErrorPlan {
                subject: subject.identity.clone(),
                format: function.format,
                exact,
                rounding,
            };
            Counted::count(
                &subject.context,
                plan,
                &Sweep { subject, task: Measuring(&standard) },
                share,
            )
        })
    }
}

impl Expectable for ErrorSweep {
    fn keys(&self) -> Vec<&'static str> {
        const KEYS: &str = "inputs misrounded first_misrounded nan_mismatches first_nan_mismatch \
            inf_mismatches first_inf_mismatch max_ulp.error max_ulp.input max_ulp.value max_ulp.reference \
            max_relative.error max_relative.input max_relative.value max_relative.reference \
            max_absolute.error max_absolute.input max_absolute.value max_absolute.reference \
            by_exponent.#.negative by_exponent.#.exponent by_exponent.#.max_ulp exact";
        KEYS.split(' ').chain(self.is_exact().then_some("correctly_rounded")).collect()
    }

    fn depends_on_device(&self) -> bool {
        let uses_it = self.function.uses_device_maths()
            || self.reference.uses_device_maths() && !self.is_exact();
        uses_it && self.function.home.or(self.reference.home).is_none()
    }
}

impl Plan for ErrorPlan {
    const KIND: &'static str = "sweep error";
    type Tally = ErrorTally;
    type Answer = ErrorResult;

    fn indices(&self) -> Range<u64> {
        self.subject.indices()
    }

    fn work(&self, _: &ErrorTally) -> f64 {
        self.subject.count() as f64
    }

    fn conclude(self, ErrorTally { worst, faults, by_binade }: ErrorTally) -> Result<ErrorResult> {
        let Self { subject, format, exact, rounding } = self;
        let of_record = |Record { error, values: [value, reference] }| Worst {
            error: f64::from_bits(error.key),
            input: error.input,
            value,
            reference,
        };
        let exponent_bits = Binades::of(subject.arguments.as_ref()).exponent_bits;
        let of_binade = |(binade, bits): (u32, u64)| {
            let all_ones = (1 << exponent_bits?) - 1;
            Some(ExponentError {
                negative: binade > all_ones,
                exponent: (binade & all_ones) as i32 - (all_ones / 2) as i32,
                max_ulp: f64::from_bits(bits),
            })
        };
        let named = worst.iter().flatten().map(|record| record.error.input);
        let named = named.chain(faults.iter().filter_map(|marked| marked.first));
        let [max_ulp, max_relative, max_absolute] = worst.map(|record| record.map(of_record));
        let [misrounded, nan, infinity] = faults;
        Ok(ErrorResult {
            function: subject.functions[0].clone(),
            reference: subject.functions[1].clone(),
            inputs: subject.count(),
            device_maths: subject.device_maths,
            assumed_signature: subject.assumed_signature,
            output_type: format.map_or(subject.types[0].name(), Format::name),
            reference_type: subject.types[1].name(),
            max_ulp,
            max_relative,
            max_absolute,
            misrounded: misrounded.count,
            first_misrounded: misrounded.first,
            nan_mismatches: nan.count,
            first_nan_mismatch: nan.first,
            inf_mismatches: infinity.count,
            first_inf_mismatch: infinity.first,
            by_exponent: by_binade.into_iter().filter_map(of_binade).collect(),
            exact,
            rounding,
            correctly_rounded: exact.then_some(misrounded.count == 0),
            witnesses: Witnesses::new(subject.arguments, named),
        })
    }
}
