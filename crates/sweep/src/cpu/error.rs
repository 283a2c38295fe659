//! Measuring a function against its reference on one core.

use fearless_simd::Simd;
use statemill_expr::Type;
use statemill_expr::blocks::LANES;
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::simd::SimdTask;

use super::{Blocks, Span};
use crate::error::{ErrorTally, Measure, Spacing};
use crate::witness::{Extreme, Marked};

const EXPONENT_BITS: u64 = 0x7ff << 52;
/// The bits of an error rise with it. This is below them all.
const NOT_MEASURED: i64 = -1;

pub struct MeasureErrors<'a>(pub Blocks<'a>);

/// What is known about each input of a block.
struct Columns {
    values: [f64; LANES],
    references: [f64; LANES],
    rounded: [f64; LANES],
    /// The bits of each [`Measure`].
    errors: [[i64; LANES]; 3],
    /// A bit for each [`crate::error::Fault`].
    faults: [u64; LANES],
}

impl SimdTask for MeasureErrors<'_> {
    type Output = Result<ErrorTally>;

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) -> Result<ErrorTally> {
        let (mut tally, ty, zeros) = (ErrorTally::default(), self.0.functions[0].ty, [0.0; LANES]);
        let mut columns = Box::new(Columns {
            values: zeros,
            references: zeros,
            rounded: zeros,
            errors: [[0; LANES]; 3],
            faults: [0; LANES],
        });
        while let Some(span) = self.0.next_span()? {
            self.0.evaluate_as_doubles(0, span, &mut columns.values);
            self.0.evaluate_as_doubles(1, span, &mut columns.references);
            // Most functions are flat for very small and very large inputs.
            let is_flat = is_constant(&columns.values) && is_constant(&columns.references);
            let (len, repeats) = if is_flat { (1, span.len as u64) } else { (span.len, 1) };
            columns.measure(ty, len);
            columns.add_to(&mut tally, Span { len, ..span }, repeats);
        }
        Ok(tally)
    }
}

#[inline(always)]
fn is_constant(column: &[f64; LANES]) -> bool {
    let mut differences = 0;
    for value in column {
        differences |= value.to_bits() ^ column[0].to_bits();
    }
    differences == 0
}

impl Columns {
    #[inline(always)]
    fn measure(&mut self, ty: Type, len: usize) {
        for (rounded, &reference) in self.rounded.iter_mut().zip(&self.references[..len]) {
            *rounded = match ty {
                Type::F32 => f64::from(reference as f32),
                Type::F64 => reference,
                _ => reference.round_ties_even() + 0.0,
            };
        }
        let Spacing { least_binade, greatest_binade, epsilon } = Spacing::of(ty);
        for lane in 0..len.min(LANES) {
            let (value, reference, rounded) =
                (self.values[lane], self.references[lane], self.rounded[lane]);
            let (is_measured, has_nan) =
                (value.is_finite() & rounded.is_finite(), value.is_nan() | rounded.is_nan());
            let one_nan = value.is_nan() != rounded.is_nan();
            let differs = (value.to_bits() != rounded.to_bits()) & (one_nan | !has_nan);
            self.faults[lane] = u64::from(differs)
                | u64::from(one_nan) << 1
                | u64::from(differs & !is_measured & !has_nan) << 2;
            let binade = (reference.to_bits() & EXPONENT_BITS)
                .clamp(least_binade.to_bits(), greatest_binade.to_bits());
            let absolute = (value - reference).abs();
            let relative = if absolute == 0.0 { 0.0 } else { absolute / reference.abs() };
            let in_ulps = absolute / (f64::from_bits(binade) * epsilon);
            for (errors, error) in self.errors.iter_mut().zip([in_ulps, relative, absolute]) {
                errors[lane] = if is_measured { error.to_bits() as i64 } else { NOT_MEASURED };
            }
        }
    }

    /// Each lane of `span` stands for `repeats` inputs.
    #[inline(always)]
    fn add_to(&self, tally: &mut ErrorTally, span: Span, repeats: u64) {
        for (bit, marked) in tally.faults.iter_mut().enumerate() {
            let (faults, mut count) = (&self.faults[..span.len], 0);
            for fault in faults {
                count += fault >> bit & 1;
            }
            let lane = (count > 0 && marked.first.is_none())
                .then(|| faults.iter().position(|fault| fault >> bit & 1 == 1));
            marked.merge(Marked::of(
                span.first + lane.flatten().unwrap_or(0) as u32,
                count * repeats,
            ));
        }
        for (measure, errors) in Measure::ALL.into_iter().zip(&self.errors) {
            let mut greatest = NOT_MEASURED;
            for &error in &errors[..span.len] {
                greatest = greatest.max(error);
            }
            let Ok(key) = u64::try_from(greatest) else { return };
            if tally.worst[measure as usize].is_none_or(|worst| key > worst.error.key) {
                let lane =
                    errors.iter().position(|&error| error == greatest).expect("it is one of them");
                tally.note_error(
                    measure,
                    Extreme { key, input: span.first + lane as u32 },
                    [self.values[lane], self.references[lane]],
                );
            }
            if measure == Measure::Ulp {
                tally.note_binade(span.first, key);
            }
        }
    }
}
