//! The exact sum and the range of the finite values, on one core.

use fearless_simd::Simd;
use statemill_expr::blocks::{LANES, Program};
use statemill_runtime::Result;
use statemill_runtime::simd::SimdTask;

use super::Blocks;
use crate::tally::survey::Survey;
use crate::tuning::SURVEY_WIDTH as WIDTH;

/// The program stores doubles.
pub struct TakeSurvey<'a>(pub Blocks<'a>, pub &'a Program);

impl SimdTask for TakeSurvey<'_> {
    type Output = Result<Survey>;

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut numbers = [0.0; LANES];
        let (mut least, mut greatest) = ([f64::INFINITY; WIDTH], [f64::NEG_INFINITY; WIDTH]);
        while let Some(span) = self.0.next_of(self.1)? {
            numbers.copy_from_slice(self.0.output(0).lanes());
            numbers[span.len..].fill(f64::NAN);
            // Doubles can usually add a block of narrower values without rounding.
            let mut sums = [0.0; WIDTH];
            let mut rounded = [0u64; WIDTH];
            for row in numbers.as_chunks::<WIDTH>().0 {
                for lane in 0..WIDTH {
                    let number = row[lane];
                    let is_finite = number.is_finite();
                    least[lane] =
                        if is_finite & (number < least[lane]) { number } else { least[lane] };
                    greatest[lane] =
                        if is_finite & (number > greatest[lane]) { number } else { greatest[lane] };
                    let term = if is_finite { number } else { 0.0 };
                    let sum = sums[lane] + term;
                    rounded[lane] |=
                        u64::from((sum - term != sums[lane]) | (sum - sums[lane] != term));
                    sums[lane] = sum;
                }
            }
            let terms: &[f64] = if rounded == [0; WIDTH] { &sums } else { &numbers };
            terms.iter().filter(|term| term.is_finite()).for_each(|&term| survey.sum.add(term));
        }
        least.into_iter().zip(greatest).for_each(|ends| survey.widen(ends.into()));
        Ok(survey)
    }
}
