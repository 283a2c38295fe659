//! What each sweep makes of one input. These are the definitions that the fast paths follow.

use statemill_expr::{Type, Value};

use crate::compare::Equality;
use crate::error::{ErrorTally, Fault, Measure};
use crate::histogram::binning::Binning;
use crate::histogram::census::Census;
use crate::histogram::survey::Survey;
use crate::witness::{Extreme, Marked};
use statemill_runtime::counting::Tally;

pub fn count_value(census: &mut Census, binning: Binning, ty: Type, input: u32, value: Value) {
    census.bins.resize(binning.bins as usize, 0);
    census.count(value.to_f64(), input, 1, binning);
    if !value.to_f64().is_nan() {
        let extreme = Some(Extreme { key: ty.order_key(value.to_bits()), input });
        census.note_extremes(extreme, extreme);
    }
}

pub fn survey_value(survey: &mut Survey, value: Value) {
    if value.to_f64().is_finite() {
        survey.sum.add(value.to_f64());
        survey.widen([value.to_f64(); 2]);
    }
}

/// The bits that tell distinct values apart. All NaNs are one value.
pub fn distinct_bits(ty: Type, value: Value) -> u64 {
    if value.to_f64().is_nan() { u64::MAX >> (64 - ty.width()) } else { value.to_bits() }
}

pub fn are_equal(equality: Equality, types: &[Type], [first, second]: [Value; 2]) -> bool {
    let [a, b] = [first, second].map(Value::to_f64);
    let extended = |value: Value, ty: Type| {
        if ty == Type::I32 { value.to_bits() as i32 as u64 } else { value.to_bits() }
    };
    match equality {
        Equality::Words => first.to_bits() == second.to_bits(),
        Equality::Integers => extended(first, types[0]) == extended(second, types[1]),
        Equality::Reals => a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan()),
        Equality::RealsWithOneZero => a == b || (a.is_nan() && b.is_nan()),
    }
}

pub fn measure_error(tally: &mut ErrorTally, ty: Type, input: u32, [value, reference]: [Value; 2]) {
    let (value, reference) = (value.to_f64(), reference.to_f64());
    let rounded = match ty {
        Type::F32 => f64::from(reference as f32),
        Type::F64 => reference,
        _ => reference.round_ties_even() + 0.0,
    };
    let has_nan = value.is_nan() || rounded.is_nan();
    let mut note = |fault: Fault, applies: bool| {
        tally.faults[fault as usize].merge(Marked::of(input, applies.into()))
    };
    note(
        Fault::Misrounded,
        value.to_bits() != rounded.to_bits() && !(value.is_nan() && rounded.is_nan()),
    );
    note(Fault::Nan, value.is_nan() != rounded.is_nan());
    note(
        Fault::Infinity,
        !has_nan && (value.is_infinite() || rounded.is_infinite()) && value != rounded,
    );
    if !value.is_finite() || !rounded.is_finite() {
        return;
    }
    // The gap between the numbers of the function's type in the reference's binade.
    let binade = f64::from_bits(reference.abs().to_bits() >> 52 << 52);
    let ulp = match ty {
        Type::F32 => binade.max(f32::MIN_POSITIVE.into()) * f64::from(f32::EPSILON),
        Type::F64 => binade.max(f64::MIN_POSITIVE) * f64::EPSILON,
        _ => 1.0,
    };
    let absolute = (value - reference).abs();
    let relative = if absolute == 0.0 { 0.0 } else { absolute / reference.abs() };
    for (measure, error) in [
        (Measure::Ulp, absolute / ulp),
        (Measure::Relative, relative),
        (Measure::Absolute, absolute),
    ] {
        tally.note_error(measure, Extreme { key: error.to_bits(), input }, [value, reference]);
    }
    tally.note_binade(input, (absolute / ulp).to_bits());
}
