//! The answer of an error sweep, and how a tally becomes one.

use std::ops::Range;

use serde::Serialize;
use statemill_expr::{Format, Grid, LIBRARY_ERROR, Rounding, Type};
use statemill_runtime::Result;
use statemill_runtime::number::serialize_real;
use statemill_runtime::parts::Plan;

use super::coverage::Coverage;
#[cfg(doc)]
use super::error::ErrorSweep;
use super::witnesses::{Witnesses, as_bit_pattern};
use crate::function::Function;
use crate::stored::ErrorPlan;
use crate::tally::error::{Binades, ErrorTally, Measure, Record};

/// A reference that is not exact is trusted to be within so many ULP of its own type.
const TRUSTED_ULP: f64 = LIBRARY_ERROR / f64::EPSILON;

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
    pub first_misrounded: Option<u128>,
    /// The inputs for which only one of the two is NaN.
    pub nan_mismatches: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_nan_mismatch: Option<u128>,
    /// The inputs for which one is infinite, and the other is a different number.
    pub inf_mismatches: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_inf_mismatch: Option<u128>,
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
    /// Whether every value is the true one, rounded. Only an exact sweep knows, and a sample only if not.
    pub correctly_rounded: Option<bool>,
    /// How the inputs and the constants were chosen.
    #[serde(flatten)]
    pub coverage: Coverage,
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
    pub input: u128,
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

impl ErrorPlan {
    /// Whether its reference was computed with C's floats, as the first releases did.
    fn rounded_in_floats(&self) -> bool {
        let reference =
            || Function::varying(&self.subject.functions[1], self.subject.arguments.as_ref(), &[]);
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

impl Plan for ErrorPlan {
    const KIND: &'static str = "sweep error";
    type Tally = ErrorTally;
    type Answer = ErrorResult;

    fn indices(&self) -> Range<u64> {
        self.subject.indices()
    }

    fn work(&self, _: &ErrorTally) -> f64 {
        self.subject.work()
    }

    fn conclude(
        self,
        ErrorTally { worst, faults, by_binade, climbs }: ErrorTally,
    ) -> Result<ErrorResult> {
        let margins = self.margins(&worst);
        let locate = self.subject.locator(&climbs);
        let of_record = |Record { error, values: [value, reference] }| Worst {
            error: f64::from_bits(error.key),
            input: locate(error.input),
            value,
            reference,
        };
        let Self { ref subject, format, exact, rounding, .. } = self;
        let binades = Binades::of(subject.arguments.as_ref());
        let of_binade = |(binade, bits): (u32, u64)| {
            let (negative, exponent) = binades.sign_and_exponent(binade)?;
            Some(ExponentError { negative, exponent, max_ulp: f64::from_bits(bits) })
        };
        let worst = worst.map(|record| record.map(of_record));
        let firsts = faults.map(|marked| marked.first.map(&locate));
        let named =
            worst.iter().flatten().map(|worst| worst.input).chain(firsts.into_iter().flatten());
        let [max_ulp, max_relative, max_absolute] = worst;
        let [misrounded, nan, infinity] = faults;
        let [first_misrounded, first_nan_mismatch, first_inf_mismatch] = firsts;
        let coverage = Coverage::of(subject);
        Ok(ErrorResult {
            function: subject.functions[0].clone(),
            reference: subject.functions[1].clone(),
            inputs: subject.count()
                + subject.sample().map_or(0, |sample| climbs.len() as u64 * sample.round()),
            device_maths: subject.device_maths.clone(),
            assumed_signature: subject.assumed_signature.clone(),
            output_type: format.map_or(subject.types[0].name(), Format::name),
            reference_type: subject.types[1].name(),
            max_ulp,
            max_relative,
            max_absolute,
            margins,
            misrounded: misrounded.count,
            first_misrounded,
            nan_mismatches: nan.count,
            first_nan_mismatch,
            inf_mismatches: infinity.count,
            first_inf_mismatch,
            by_exponent: by_binade.into_iter().filter_map(of_binade).collect(),
            sample: Vec::new(),
            exact,
            rounding,
            correctly_rounded: exact
                .then_some(misrounded.count == 0)
                .filter(|&is_so| coverage.exhaustive || !is_so),
            coverage,
            witnesses: Witnesses::new(subject.arguments.clone(), named),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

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
