//! The worst errors of a function against a more precise reference.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};
use statemill_expr::{Type, Value};
use statemill_runtime::counting::Tally;
use statemill_runtime::number::serialize_real;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::{Context, Report, Result};

use crate::cpu::Blocks;
use crate::cpu::error::MeasureErrors;
use crate::gpu::error::ErrorMeter;
use crate::gpu::{Launch, Launcher};
use crate::subject::{Identity, Subject, Task};
use crate::witness::{Extreme, Marked, as_bit_pattern};
use crate::{Function, reference};

/// The inputs that share their bits above these are the floats of one sign and exponent.
pub const FRACTION_BITS: u32 = 23;

/// A job for [`error`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ErrorSweep {
    /// The function to measure.
    pub function: Function,
    /// What it should give, usually in doubles.
    pub reference: Function,
    /// The inputs to try.
    pub inputs: RangeInclusive<u32>,
}

impl ErrorSweep {
    /// `function` against `reference`, on all inputs.
    pub fn new(function: Function, reference: Function) -> Self {
        Self { function, reference, inputs: 0..=u32::MAX }
    }

    #[doc(hidden)]
    pub fn part(&self, context: &Context, share: &Share) -> Result<Counted<ErrorPlan>> {
        let subject = Subject::new(context, &[&self.function, &self.reference], &self.inputs)?;
        Counted::count(
            &subject.context,
            ErrorPlan(subject.identity.clone()),
            &subject.sweep(&Measuring(self.function.ty)),
            share,
        )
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
    /// The number of inputs.
    pub inputs: u64,
    /// The C type of the function's values.
    pub output_type: &'static str,
    /// The C type of the reference's.
    pub reference_type: &'static str,
    /// The worst error in units in the last place: the gap between values of the function's type at the reference.
    pub max_ulp: Option<Worst>,
    /// The worst error as a share of the reference.
    pub max_relative: Option<Worst>,
    /// The worst difference.
    pub max_absolute: Option<Worst>,
    /// The inputs whose value is not the reference rounded to the nearest, the sign of a zero included.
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
    /// The worst error for each sign and exponent that the input has as a `float`.
    pub by_exponent: Vec<ExponentError>,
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
    /// Their exponent: -127 for subnormal numbers and zero, and 128 for infinity and NaN.
    pub exponent: i32,
    /// The error in units in the last place.
    #[serde(serialize_with = "serialize_real")]
    pub max_ulp: f64,
}

/// Evaluates the function of `job` and its reference on every input.
pub fn error(context: &Context, job: &ErrorSweep) -> Result<Report<ErrorResult>> {
    job.part(context, &Share::default())?.conclude()
}

/// `Measure` in `error.cu`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Measure {
    Ulp,
    Relative,
    Absolute,
}

impl Measure {
    pub const ALL: [Self; 3] = [Self::Ulp, Self::Relative, Self::Absolute];
}

/// `Fault` in `error.cu`.
#[derive(Clone, Copy)]
pub enum Fault {
    Misrounded,
    Nan,
    Infinity,
}

/// A type's values in a binade, kept between these two, are `epsilon` times that binade apart.
pub struct Spacing {
    pub least_binade: f64,
    pub greatest_binade: f64,
    pub epsilon: f64,
}

impl Spacing {
    pub fn of(ty: Type) -> Self {
        let (least_binade, greatest_binade, epsilon) = match ty {
            Type::F32 => (f32::MIN_POSITIVE.into(), f64::MAX, f32::EPSILON.into()),
            Type::F64 => (f64::MIN_POSITIVE, f64::MAX, f64::EPSILON),
            _ => (1.0, 1.0, 1.0),
        };
        Self { least_binade, greatest_binade, epsilon }
    }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Record {
    /// The key is the error's bits.
    pub error: Extreme,
    /// The function's and the reference's.
    values: [f64; 2],
}

#[derive(Default, Serialize, Deserialize)]
pub struct ErrorTally {
    pub worst: [Option<Record>; 3],
    pub faults: [Marked; 3],
    /// The bits of the worst error in ULP, by the input's sign and exponent.
    by_binade: BTreeMap<u32, u64>,
}

impl ErrorTally {
    /// Inputs must come in rising order.
    pub fn note_error(&mut self, measure: Measure, error: Extreme, values: [f64; 2]) {
        let worst = &mut self.worst[measure as usize];
        if worst.is_none_or(|worst| error.key > worst.error.key) {
            *worst = Some(Record { error, values });
        }
    }

    pub fn note_binade(&mut self, input: u32, ulp_bits: u64) {
        let worst = self.by_binade.entry(input >> FRACTION_BITS).or_default();
        *worst = ulp_bits.max(*worst);
    }
}

impl Tally for ErrorTally {
    fn merge(&mut self, later: Self) {
        for (measure, record) in Measure::ALL.into_iter().zip(later.worst) {
            record
                .into_iter()
                .for_each(|Record { error, values }| self.note_error(measure, error, values));
        }
        self.faults.iter_mut().zip(later.faults).for_each(|(marked, more)| marked.merge(more));
        later
            .by_binade
            .into_iter()
            .for_each(|(binade, bits)| self.note_binade(binade << FRACTION_BITS, bits));
    }
}

/// An error sweep as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct ErrorPlan(Identity);

impl Plan for ErrorPlan {
    const KIND: &'static str = "sweep error";
    type Tally = ErrorTally;
    type Answer = ErrorResult;

    fn indices(&self) -> Range<u64> {
        self.0.inputs.clone()
    }

    fn work(&self, _: &ErrorTally) -> f64 {
        self.0.count() as f64
    }

    fn conclude(
        self,
        ErrorTally { worst, faults: [misrounded, nan, infinity], by_binade }: ErrorTally,
    ) -> Result<ErrorResult> {
        let of_record = |Record { error, values: [value, reference] }| Worst {
            error: f64::from_bits(error.key),
            input: error.input,
            value,
            reference,
        };
        let of_binade = |(binade, bits): (u32, u64)| ExponentError {
            negative: binade > 0xff,
            exponent: (binade & 0xff) as i32 - 127,
            max_ulp: f64::from_bits(bits),
        };
        let [max_ulp, max_relative, max_absolute] = worst.map(|record| record.map(of_record));
        Ok(ErrorResult {
            function: self.0.functions[0].clone(),
            reference: self.0.functions[1].clone(),
            inputs: self.0.count(),
            device_maths: self.0.device_maths,
            output_type: self.0.types[0].name(),
            reference_type: self.0.types[1].name(),
            max_ulp,
            max_relative,
            max_absolute,
            misrounded: misrounded.count,
            first_misrounded: misrounded.first,
            nan_mismatches: nan.count,
            first_nan_mismatch: nan.first,
            inf_mismatches: infinity.count,
            first_inf_mismatch: infinity.first,
            by_exponent: by_binade.into_iter().map(of_binade).collect(),
        })
    }
}

struct Measuring(Type);

impl Task for Measuring {
    type Tally = ErrorTally;
    type OnGpu = ErrorMeter;

    fn count_plainly(&self, tally: &mut ErrorTally, input: u32, values: &[Value]) {
        reference::measure_error(tally, self.0, input, [values[0], values[1]]);
    }

    fn count_on_cpu(&self, blocks: Blocks) -> Result<ErrorTally> {
        blocks.cpu.vectorized(MeasureErrors(blocks))
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<ErrorMeter> {
        ErrorMeter::new(launcher)
    }

    fn count_on_gpu(&self, meter: &mut ErrorMeter, launch: &Launch) -> Result<ErrorTally> {
        meter.measure(launch)
    }
}
