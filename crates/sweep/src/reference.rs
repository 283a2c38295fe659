//! What each sweep makes of one input. These are the definitions that the fast paths follow.

use statemill_expr::real::{PRECISIONS, Settled};
use statemill_expr::{Type, Value};
use statemill_runtime::counting::Tally;
use statemill_runtime::{Error, Result};

use crate::tally::binning::Binning;
use crate::tally::compare::Equality;
use crate::tally::error::{ErrorTally, Fault, Measure, Standard};
use crate::tally::histogram::Counts;
use crate::tally::survey::Survey;
use crate::tally::witness::{Extreme, Marked};

pub fn count_value(counts: &mut Counts, binning: Binning, ty: Type, input: u32, value: Value) {
    counts.bins.resize(binning.bins as usize, 0);
    counts.count(value.to_f64(), input, 1, binning);
    if !value.to_f64().is_nan() {
        let extreme = Some(Extreme { key: ty.order_key(value.to_bits()), input });
        counts.note_extremes(extreme, extreme);
    }
}

pub fn survey_value(survey: &mut Survey, value: Value) {
    if value.to_f64().is_finite() {
        survey.sum.add(value.to_f64());
        survey.widen([value.to_f64(); 2]);
    }
}

/// The bits in `mask` that tell distinct values apart. All NaNs are one value.
pub fn distinct_bits(value: Value, mask: u64) -> u64 {
    value.with_canonical_nan().to_bits() & mask
}

/// Adds a pair of inputs with these `values` to the `row` of the bit that they differ in.
pub fn count_flips(row: &mut [u64], values: [Value; 2]) {
    for (bit, count) in row.iter_mut().enumerate() {
        *count += (values[0].to_bits() ^ values[1].to_bits()) >> bit & 1;
    }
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

/// `outputs` are the function's value, and then the reference's or its bounds.
pub fn measure_error(
    tally: &mut ErrorTally,
    standard: &Standard,
    input: u32,
    outputs: &[Value],
) -> Result<()> {
    let number = |output: usize| outputs[output].to_f64();
    let ends = if standard.real.is_some() { [number(2), number(3)] } else { [number(1); 2] };
    match standard.grid.round_all(ends, standard.rounding) {
        (rounded, true) => {
            note_error(tally, standard, input, number(0), Settled { nearby: number(1), rounded })
        }
        (_, false) => settle(tally, standard, input, number(0))?,
    }
    Ok(())
}

/// Measures the `value` at an input whose bounds round differently.
pub fn settle(tally: &mut ErrorTally, standard: &Standard, input: u32, value: f64) -> Result<()> {
    let real = standard.real.as_ref().expect("a plain reference rounds one way");
    let reference = real.settle(input, standard.grid).ok_or_else(|| {
        let bits = PRECISIONS[PRECISIONS.len() - 1];
        Error::limit(format!("{bits} bits do not tell which way the reference rounds at x = {input:#010x}"))
            .with_help("where only an identity makes it exact, simplify the reference, or treat that input with `?:`")
    })?;
    note_error(tally, standard, input, value, reference);
    Ok(())
}

fn note_error(
    tally: &mut ErrorTally,
    standard: &Standard,
    input: u32,
    value: f64,
    reference: Settled,
) {
    let Settled { nearby: reference, rounded } = reference;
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
    if !value.is_finite() || !rounded.is_finite() || !standard.grid.reaches(reference) {
        return;
    }
    let absolute = (value - reference).abs();
    let relative = if absolute == 0.0 { 0.0 } else { absolute / reference.abs() };
    let ulps = absolute / standard.grid.gap(reference);
    for (measure, error) in Measure::ALL.into_iter().zip([ulps, relative, absolute]) {
        tally.note_error(measure, Extreme { key: error.to_bits(), input }, [value, reference]);
    }
    tally.note_binade(input >> standard.binades.shift, ulps.to_bits());
}
