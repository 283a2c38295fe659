//! Measuring a function against its reference on one core.

use fearless_simd::Simd;
use statemill_expr::blocks::LANES;
use statemill_expr::{Grid, Rounding, Type};
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::simd::SimdTask;

use super::{Blocks, Span};
use crate::reference;
use crate::tally::error::{ErrorTally, Measure, Standard};
use crate::tally::witness::{Extreme, Marked};

/// The bits of an error rise with it. This is below them all.
const NOT_MEASURED: i64 = -1;

pub struct MeasureErrors<'a> {
    pub blocks: Blocks<'a>,
    pub standard: &'a Standard,
}

/// What is known about each input of a block.
struct Columns {
    rounded: [f64; LANES],
    /// All ones where the bounds tell how the reference rounds.
    is_decided: [i64; LANES],
    /// The bits of each [`Measure`].
    errors: [[i64; LANES]; 3],
    /// A bit for each [`crate::tally::error::Fault`].
    faults: [i64; LANES],
}

impl SimdTask for MeasureErrors<'_> {
    type Output = Result<ErrorTally>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Result<ErrorTally> {
        let standard = self.standard;
        let mut blocks = self.blocks.aligned(standard.binades.shift);
        let mut tally = ErrorTally::default();
        let mut room = Box::new([[0.0; LANES]; 2]);
        let mut columns = Box::new(Columns {
            rounded: [0.0; _],
            is_decided: [!0; _],
            errors: [[0; _]; _],
            faults: [0; _],
        });
        while let Some(span) = blocks.advance()? {
            let [for_values, for_references] = &mut *room;
            let values = blocks.doubles(0, span.len, for_values);
            let references = blocks.doubles(1, span.len, for_references);
            let ends = standard
                .real
                .as_ref()
                .map(|_| [1, 2].map(|output| &blocks.output(1, output).lanes::<f64>()[..span.len]));
            // Most functions are flat for very small and very large inputs.
            let is_flat = is_constant(values)
                && is_constant(references)
                && ends.is_none_or(|[low, high]| is_constant(low) && is_constant(high));
            let (len, repeats) = if is_flat { (1, span.len as u64) } else { (span.len, 1) };
            let is_all_decided = columns.round(standard, &references[..len], ends);
            columns.measure(standard.grid, &values[..len], references);
            columns.add_faults(&mut tally, Span { len, ..span }, repeats);
            columns.add_errors(&mut tally, standard, span.first, &values[..len], references);
            for lane in (0..if is_all_decided { 0 } else { span.len })
                .filter(|&lane| columns.is_decided[lane % len] == 0)
            {
                blocks.monitor.check()?;
                reference::settle(&mut tally, standard, span.first + lane as u32, values[lane])?;
            }
        }
        Ok(tally)
    }
}

#[inline(always)]
fn is_constant(column: &[f64]) -> bool {
    let first = column[0].to_bits();
    if first != column[column.len() - 1].to_bits() {
        return false;
    }
    let mut differences = 0;
    for value in column {
        differences |= value.to_bits() ^ first;
    }
    differences == 0
}

impl Columns {
    /// Returns whether every lane is decided. Each mode is named so that its loop is compiled on its own.
    #[inline(always)]
    fn round(
        &mut self,
        standard: &Standard,
        references: &[f64],
        ends: Option<[&[f64]; 2]>,
    ) -> bool {
        let grid = standard.grid;
        match standard.rounding {
            _ if grid.is_of_doubles() => self.round_by(references, ends, |number| number),
            Rounding::Nearest if grid == Grid::of(Type::F32, None) => {
                self.round_by(references, ends, |number| f64::from(number as f32))
            }
            Rounding::Up => self.round_by(
                references,
                ends,
                #[inline(always)]
                |number| grid.round(number, Rounding::Up),
            ),
            Rounding::Down => self.round_by(
                references,
                ends,
                #[inline(always)]
                |number| grid.round(number, Rounding::Down),
            ),
            Rounding::Zero => self.round_by(
                references,
                ends,
                #[inline(always)]
                |number| grid.round(number, Rounding::Zero),
            ),
            _ => self.round_by(
                references,
                ends,
                #[inline(always)]
                |number| grid.round(number, Rounding::Nearest),
            ),
        }
    }

    #[inline(always)]
    fn round_by(
        &mut self,
        references: &[f64],
        ends: Option<[&[f64]; 2]>,
        round: impl Fn(f64) -> f64,
    ) -> bool {
        let Some([lows, highs]) = ends else {
            for (rounded, &reference) in self.rounded.iter_mut().zip(references) {
                *rounded = round(reference);
            }
            return true;
        };
        let mut all = !0;
        let outputs = self.rounded[..references.len()].iter_mut().zip(&mut self.is_decided);
        for ((rounded, is_decided), (&low, &high)) in outputs.zip(lows.iter().zip(highs)) {
            *rounded = round(low);
            *is_decided = -i64::from(Grid::agree([low, high], [*rounded, round(high)]));
            all &= *is_decided;
        }
        all != 0
    }

    #[inline(always)]
    fn measure(&mut self, grid: Grid, values: &[f64], references: &[f64]) {
        let references = &references[..values.len()];
        for lane in 0..values.len().min(LANES) {
            let value = values[lane];
            let reference = references[lane];
            let rounded = self.rounded[lane];
            let are_finite = value.is_finite() & rounded.is_finite();
            let has_nan = value.is_nan() | rounded.is_nan();
            let one_nan = value.is_nan() != rounded.is_nan();
            let differs = (value.to_bits() != rounded.to_bits()) & (one_nan | !has_nan);
            let faults = i64::from(differs)
                | i64::from(one_nan) << 1
                | i64::from(differs & !are_finite & !has_nan) << 2;
            self.faults[lane] = faults & self.is_decided[lane];
            let absolute = (value - reference).abs();
            let relative = if absolute == 0.0 { 0.0 } else { absolute / reference.abs() };
            let is_measured = are_finite & grid.reaches(reference) & (self.is_decided[lane] != 0);
            for (errors, error) in
                self.errors.iter_mut().zip([absolute / grid.gap(reference), relative, absolute])
            {
                errors[lane] = if is_measured { error.to_bits() as i64 } else { NOT_MEASURED };
            }
        }
    }

    /// Each lane of `span` stands for `repeats` inputs.
    #[inline(always)]
    fn add_faults(&self, tally: &mut ErrorTally, span: Span, repeats: u64) {
        let faults = &self.faults[..span.len];
        let mut kinds = 0;
        for fault in faults {
            kinds |= fault;
        }
        for (bit, marked) in
            tally.faults.iter_mut().enumerate().filter(|(bit, _)| kinds >> bit & 1 == 1)
        {
            let mut count = 0u64;
            for &fault in faults {
                count = count.wrapping_add(fault as u64 >> bit & 1);
            }
            let first = marked.first.unwrap_or_else(|| {
                span.first
                    + faults.iter().position(|fault| fault >> bit & 1 == 1).unwrap_or(0) as u32
            });
            marked.merge(Marked::of(first, count * repeats));
        }
    }

    #[inline(always)]
    fn add_errors(
        &self,
        tally: &mut ErrorTally,
        standard: &Standard,
        first: u32,
        values: &[f64],
        references: &[f64],
    ) {
        for (measure, errors) in Measure::ALL.into_iter().zip(&self.errors) {
            let mut greatest = NOT_MEASURED;
            for &error in &errors[..values.len()] {
                greatest = greatest.max(error);
            }
            let Ok(key) = u64::try_from(greatest) else { return };
            if tally.worst[measure as usize].is_none_or(|worst| key > worst.error.key) {
                let lane =
                    errors.iter().position(|&error| error == greatest).expect("it is one of them");
                tally.note_error(
                    measure,
                    Extreme { key, input: first + lane as u32 },
                    [values[lane], references[lane]],
                );
            }
            if measure == Measure::Ulp {
                tally.note_binade(first >> standard.binades.shift, key);
            }
        }
    }
}
