//! The worst errors of a function against a more precise reference.

use std::ops::{Range, RangeInclusive};

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_expr::real::RealFunction;
use statemill_expr::{Format, Grid, LIBRARY_ERROR, Rounding, Type};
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
use crate::reductions::Sweep;
use crate::reductions::error::{Measuring, refuse_a_vague_reference};
use crate::stored::ErrorPlan;
use crate::subject::Subject;
use crate::tally::error::{Binades, ErrorTally, Measure, Record, Standard};

/// A reference that is not exact is trusted to be within so many ULP of its own type.
const TRUSTED_ULP: f64 = LIBRARY_ERROR / f64::EPSILON;

/// Measures a function against its reference on every input.
///
/// ```
/// use statemill_runtime::{Context, Job};
/// use statemill_sweep::{Between, ErrorSweep};
///
/// let job = ErrorSweep::new("sqrtf(as_float(x))".parse()?, "sqrt(as_float(x))".parse()?)
///     .with_inputs(Between::from(1.0..1.125));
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
    /// What it should give. An expression is read as arithmetic on real numbers.
    pub reference: Function,
    /// The inputs to try, as bits. Typed arguments end them early.
    #[serde(with = "inputs::as_text")]
    #[setters(skip)]
    pub inputs: RangeInclusive<u32>,
    /// The inputs to try as numbers, in place of those.
    #[setters(skip)]
    pub between: Option<Between>,
    /// Whether to find exactly how the reference rounds at every input. By default that is done
    /// wherever it can be. `true` refuses a job where it cannot, and `false` trusts doubles.
    pub exact: Option<bool>,
    /// The mode that a library's function is called in, and that values are judged by.
    /// Any but the nearest makes the sweep exact, since a double misleads there on whole ranges.
    #[serde(deserialize_with = "lenient::parsed")]
    pub rounding: Rounding,
}

/// What came of trying to sweep exactly.
enum Attempt {
    Exact(Box<Counted<ErrorPlan>>),
    /// With the reason.
    Inexact(Error),
}

/// How a reference that is not exact is computed. `ErrorPlan` explains both fields.
#[derive(Clone, Copy, Default)]
struct Doubles {
    widened: bool,
    may_cancel: bool,
}

impl ErrorSweep {
    /// `function` against `reference`, on all inputs.
    pub fn new(function: Function, reference: Function) -> Self {
        Self {
            function,
            reference,
            inputs: 0..=u32::MAX,
            between: None,
            exact: None,
            rounding: Rounding::Nearest,
        }
    }

    /// Tries only these inputs.
    #[must_use]
    pub fn with_inputs(self, inputs: impl Into<Inputs>) -> Self {
        let (inputs, between) = inputs.into().into_fields();
        Self { inputs, between, ..self }
    }

    /// The setting that insists on an exact sweep, if one does.
    fn insistence(&self) -> Result<Option<String>> {
        let rounding = field("rounding").is(self.rounding);
        match (self.exact, self.rounding) {
            (Some(true), _) => Ok(Some(field("exact").on().to_string())),
            (_, Rounding::Nearest) => Ok(None),
            (None, _) => Ok(Some(rounding.to_string())),
            (Some(false), _) => Err(Error::input(format!("{rounding} needs an exact sweep"))),
        }
    }

    /// The reference in real numbers with its bounds, or why the sweep cannot be exact.
    pub(super) fn real_reference(&self) -> Result<(RealFunction, Function)> {
        if self.function.ty.width() > 32 {
            return Err(Error::input(format!(
                "only values of up to 32 bits are judged exactly, and the function gives a {}",
                self.function.ty.name()
            )));
        }
        self.reference.in_real_numbers(self.rounding).map_err(|error| error.at("in the reference"))
    }

    fn count_exactly(&self, context: &Context, share: &Share) -> Result<Attempt> {
        let (real, bounds) = match self.real_reference() {
            Ok(both) => both,
            Err(obstacle) => return Ok(Attempt::Inexact(obstacle)),
        };
        let function = self.function_in_mode(context);
        let subject = Subject::new(context, &[&function, &bounds], &self.inputs, self.between)?;
        let standard = self.standard(&subject, Some(real));
        let is_stored = share.shard.is_some() || share.checkpoint.is_some();
        let measured = match refuse_a_vague_reference(&subject, &standard) {
            // What has been stored as exact must stay so.
            Ok(()) if is_stored => Ok(measure(&subject, &standard, share, Doubles::default())?),
            Ok(()) => measure(&subject, &standard, share, Doubles::default()),
            Err(error) => Err(error),
        };
        match measured {
            Ok(counted) => Ok(Attempt::Exact(Box::new(counted))),
            Err(obstacle) if obstacle.is_limit() => Ok(Attempt::Inexact(obstacle)),
            Err(error) => Err(error),
        }
    }

    pub(super) fn standard(&self, subject: &Subject, real: Option<RealFunction>) -> Standard {
        Standard {
            grid: Grid::of(self.function.ty, self.function.format),
            rounding: self.rounding,
            binades: Binades::of(subject.identity.arguments.as_ref()),
            real,
        }
    }

    /// The function as it is to be called.
    pub(super) fn function_in_mode(&self, context: &Context) -> Function {
        if self.rounding == Rounding::Nearest {
            return self.function.clone();
        }
        self.function.rounding(self.rounding).unwrap_or_else(|| {
            Monitor::of(context).note(format!(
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

/// What an [`ErrorSweep`] found. Errors are measured where the value and the rounded reference are both finite.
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
    /// How far those three may be off. In an exact sweep they are 0.
    pub margins: Margins,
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
    /// After [`ErrorSweep::add_sample`], some evenly spread inputs: for each its first argument, and
    /// the value less the reference in ULP. It is not in JSON.
    #[serde(skip)]
    pub sample: Vec<[f64; 2]>,
    /// Whether the reference was rounded exactly. If not, `misrounded` is unproved.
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

/// How far each true worst error may be from the measured one, by the reference's own error.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Margins {
    /// For the error in ULP.
    #[serde(serialize_with = "serialize_real")]
    pub max_ulp: f64,
    /// For the relative error.
    #[serde(serialize_with = "serialize_real")]
    pub max_relative: f64,
    /// For the difference.
    #[serde(serialize_with = "serialize_real")]
    pub max_absolute: f64,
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
        let in_doubles =
            self.reference.in_doubles().map_err(|error| error.at(field("reference")))?;
        let insistence = self.insistence()?;
        let share = &share.remembering_job::<ErrorPlan>()?;
        let (in_doubles, widened) = (in_doubles.as_ref(), in_doubles.is_some());
        let doubles = match share.stored_job::<ErrorPlan>()? {
            Some(ErrorPlan { exact: false, widened, may_cancel, .. }) if insistence.is_none() => {
                log::info!("the sweep is not exact, since its checkpoint is not");
                Doubles { widened, may_cancel }
            }
            _ if self.exact == Some(false) => Doubles { widened, may_cancel: false },
            _ => match (self.count_exactly(context, share)?, insistence) {
                (Attempt::Exact(counted), _) => return Ok(*counted),
                (Attempt::Inexact(obstacle), Some(mention)) => return Err(obstacle.at(mention)),
                (Attempt::Inexact(obstacle), None) => {
                    let reason = obstacle.unspelled();
                    Monitor::of(context).note(format!("the sweep is not exact: {reason}"));
                    Doubles {
                        widened,
                        may_cancel: in_doubles.unwrap_or(&self.reference).may_cancel(),
                    }
                }
            },
        };
        let functions =
            [&self.function, in_doubles.filter(|_| doubles.widened).unwrap_or(&self.reference)];
        let subject = Subject::new(context, &functions, &self.inputs, self.between)?;
        measure(&subject, &self.standard(&subject, None), share, doubles)
    }
}

fn measure(
    subject: &Subject,
    standard: &Standard,
    share: &Share,
    Doubles { widened, may_cancel }: Doubles,
) -> Result<Counted<ErrorPlan>> {
    subject.run(false, |subject| {
        let plan = ErrorPlan {
            subject: subject.identity.clone(),
            format: subject.functions[0].format,
            exact: standard.real.is_some(),
            rounding: standard.rounding,
            widened,
            may_cancel,
        };
        subject.count(plan, &Sweep::new(subject, Measuring(standard)), share)
    })
}

impl ErrorPlan {
    /// Whether its reference was computed with C's floats, as the first releases did.
    fn rounded_in_floats(&self) -> bool {
        let reference =
            || Function::of_text(&self.subject.functions[1], self.subject.arguments.as_ref());
        !self.exact
            && !self.widened
            && matches!(reference().and_then(|one| one.in_doubles()), Ok(Some(_)))
    }

    /// How far the reference's own error may move a worst error, which is where it is `reference`.
    fn margin(&self, measure: Measure, reference: f64) -> f64 {
        let [own, theirs] = [0, 1].map(|function| self.subject.types[function]);
        let is_wide_integer = |ty: Type| !ty.is_float() && ty.width() > 32;
        if self.exact || !theirs.is_float() && !is_wide_integer(own) && !is_wide_integer(theirs) {
            return 0.0;
        }
        let theirs = Grid::of(if theirs.is_float() { theirs } else { Type::F64 }, None);
        let gap = match measure {
            Measure::Relative => theirs.gap(1.0),
            Measure::Ulp if own.is_float() => theirs.gap(1.0) / Grid::of(own, self.format).gap(1.0),
            // Such integers are measured as doubles.
            _ if is_wide_integer(own) => theirs.gap(u64::MAX as f64),
            _ => theirs.gap(reference),
        };
        TRUSTED_ULP * gap
    }

    fn margins(&self, worst: &[Option<Record>; 3]) -> Margins {
        let is_unbounded = self.may_cancel || self.rounded_in_floats();
        let [max_ulp, max_relative, max_absolute] = Measure::ALL.map(|measure| {
            let reference = worst[measure as usize].map_or(0.0, |record| record.values[1]);
            if is_unbounded { f64::INFINITY } else { self.margin(measure, reference) }
        });
        Margins { max_ulp, max_relative, max_absolute }
    }
}

impl Expectable for ErrorSweep {
    fn keys(&self) -> Vec<&'static str> {
        const KEYS: &str = "inputs misrounded first_misrounded nan_mismatches first_nan_mismatch \
            inf_mismatches first_inf_mismatch max_ulp.error max_ulp.input max_ulp.value max_ulp.reference \
            max_relative.error max_relative.input max_relative.value max_relative.reference \
            max_absolute.error max_absolute.input max_absolute.value max_absolute.reference \
            by_exponent.#.negative by_exponent.#.exponent by_exponent.#.max_ulp exact correctly_rounded \
            margins.max_ulp margins.max_relative margins.max_absolute";
        KEYS.split(' ').collect()
    }

    fn depends_on_device(&self) -> bool {
        let is_exact = || self.exact != Some(false) && self.real_reference().is_ok();
        let uses_it =
            self.function.uses_device_maths() || self.reference.uses_device_maths() && !is_exact();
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
        let margins = self.margins(&worst);
        let of_record = |Record { error, values: [value, reference] }| Worst {
            error: f64::from_bits(error.key),
            input: error.input,
            value,
            reference,
        };
        let Self { subject, format, exact, rounding, .. } = self;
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
            margins,
            misrounded: misrounded.count,
            first_misrounded: misrounded.first,
            nan_mismatches: nan.count,
            first_nan_mismatch: nan.first,
            inf_mismatches: infinity.count,
            first_inf_mismatch: infinity.first,
            by_exponent: by_binade.into_iter().filter_map(of_binade).collect(),
            sample: Vec::new(),
            exact,
            rounding,
            correctly_rounded: exact.then_some(misrounded.count == 0),
            witnesses: Witnesses::new(subject.arguments, named),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_reference_in_floats_has_no_bound() {
        let margin = |reference: &str| {
            let plan = serde_json::json!({
                "functions": ["v*v-1", reference], "types": ["f32", "f64"], "arguments": "float v",
                "inputs": {"start": 0, "end": 1}, "device_maths": null,
            });
            ErrorPlan::deserialize(plan).unwrap().margins(&[None; 3]).max_ulp
        };
        assert_eq!(["v*v-1.0", "(double)v*v-1"].map(margin), [f64::INFINITY, 2f64.powi(-24)]);
    }
}
