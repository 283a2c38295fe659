//! What each sweep makes of one input. These are the definitions that the fast paths follow.

use statemill_expr::real::{PRECISIONS, Settled};
use statemill_expr::{Type, Value};
use statemill_runtime::counting::Tally;
use statemill_runtime::{Error, Result};

use crate::space::page::Page;
use crate::tally::binning::Binning;
use crate::tally::compare::Equality;
use crate::tally::error::{ErrorTally, Measure, Standard};
use crate::tally::histogram::Counts;
use crate::tally::survey::Survey;
use crate::tally::witness::{Extreme, Marked};

pub fn count_value(counts: &mut Counts, binning: Binning, ty: Type, input: u32, value: Value) {
    counts.bins.resize(binning.bins as usize, 0);
    counts.count(value.to_f64(), input, 1, binning);
    if !value.to_f64().is_nan() {
        let extreme = Some(Extreme { key: ty.order_key(value.to_bits()), input: input.into() });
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
    page: &Page,
    lane: u32,
    outputs: &[Value],
) -> Result<()> {
    let reference = at(standard, page, lane, &outputs[1..])?;
    note_error(tally, standard, page, lane, outputs[0].to_f64(), reference);
    Ok(())
}

/// The reference at an input where it has these `outputs`.
pub fn at(standard: &Standard, page: &Page, lane: u32, outputs: &[Value]) -> Result<Settled> {
    decided(standard, outputs).map_or_else(|| settled(standard, page, lane), Ok)
}

/// The reference with these `outputs`, unless they are bounds that round differently.
pub fn decided(standard: &Standard, outputs: &[Value]) -> Option<Settled> {
    let number = |output: usize| outputs[output].to_f64();
    let ends = if standard.real.is_some() { [number(1), number(2)] } else { [number(0); 2] };
    let (rounded, is_decided) = standard.grid.round_all(ends, standard.rounding);
    let rest = if standard.has_rest() { number(3) } else { 0.0 };
    is_decided.then_some(Settled { nearby: number(0), rest, rounded })
}

/// The reference at an input whose bounds round differently.
fn settled(standard: &Standard, page: &Page, lane: u32) -> Result<Settled> {
    let real = standard.real.as_ref().expect("a plain reference rounds one way");
    real.settle(&page.columns(lane)).ok_or_else(|| {
        let (bits, input) = (PRECISIONS[PRECISIONS.len() - 1], page.input(lane));
        Error::limit(format!("{bits} bits do not tell which way the reference rounds at x = {input:#010x}"))
            .with_help("where only an identity makes it exact, simplify the reference, or treat that input with `?:`")
    })
}

/// Measures the `value` at such an input.
pub fn settle(
    tally: &mut ErrorTally,
    standard: &Standard,
    page: &Page,
    lane: u32,
    value: f64,
) -> Result<()> {
    note_error(tally, standard, page, lane, value, settled(standard, page, lane)?);
    Ok(())
}

/// Whether `value` is misrounded, a NaN mismatch, and a mismatch of infinities.
#[inline]
pub fn faults(value: f64, rounded: f64) -> [bool; 3] {
    let has_nan = value.is_nan() || rounded.is_nan();
    [
        value.to_bits() != rounded.to_bits() && !(value.is_nan() && rounded.is_nan()),
        value.is_nan() != rounded.is_nan(),
        !has_nan && (value.is_infinite() || rounded.is_infinite()) && value != rounded,
    ]
}

/// The error of `value` by each [`Measure`], where it is measured.
#[inline]
pub fn errors(standard: &Standard, value: f64, reference: Settled) -> Option<[f64; 3]> {
    let Settled { nearby, rest, rounded } = reference;
    if !value.is_finite() || !rounded.is_finite() || !standard.grid.reaches(nearby) {
        return None;
    }
    let share = |error: f64, of: f64| if error == 0.0 { 0.0 } else { error / of.abs() };
    if !standard.has_rest() {
        let absolute = (value - nearby).abs();
        return Some([absolute / standard.grid.gap(nearby), share(absolute, nearby), absolute]);
    }
    // Just below a power of two, the gap is that of the next double down.
    let is_inward = rest != 0.0 && rest.is_sign_negative() != nearby.is_sign_negative();
    let gap = standard.grid.gap(f64::from_bits(nearby.to_bits() - u64::from(is_inward)));
    let ulps = ((value - nearby) / gap - rest).abs();
    Some([ulps, share(ulps, nearby / gap + rest), (value - nearby - rest * gap).abs()])
}

fn note_error(
    tally: &mut ErrorTally,
    standard: &Standard,
    page: &Page,
    lane: u32,
    value: f64,
    reference: Settled,
) {
    for (marked, applies) in tally.faults.iter_mut().zip(faults(value, reference.rounded)) {
        marked.merge(Marked::of(lane, applies.into()));
    }
    let Some(errors) = errors(standard, value, reference) else { return };
    for (measure, error) in Measure::ALL.into_iter().zip(errors) {
        let error = Extreme { key: error.to_bits(), input: lane.into() };
        tally.note_error(measure, error, [value, reference.nearby]);
    }
    tally.note_binade(
        standard.binades.at(page.input(lane)),
        errors[Measure::Ulp as usize].to_bits(),
    );
}
