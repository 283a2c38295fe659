//! The exact sum and the range of the finite values, on one core.

use fearless_simd::Simd;
use statemill_expr::blocks::LANES;
use statemill_runtime::Result;
use statemill_runtime::simd::SimdTask;

use super::Blocks;
use crate::histogram::survey::Survey;

/// The sums that are kept side by side.
const WIDTH: usize = 16;

pub struct TakeSurvey<'a>(pub Blocks<'a>);

impl SimdTask for TakeSurvey<'_> {
    type Output = Result<Survey>;

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) -> Result<Survey> {
        let (mut survey, mut numbers) = (Survey::default(), [0.0; LANES]);
        let (mut least, mut greatest) = ([f64::INFINITY; WIDTH], [f64::NEG_INFINITY; WIDTH]);
        while let Some(span) = self.0.next_span()? {
            self.0.evaluate_as_doubles(0, span, &mut numbers);
            numbers[span.len..].fill(f64::NAN);
            // Doubles can usually add a block of narrower values without rounding.
            let (mut sums, mut rounded) = ([0.0; WIDTH], [0u64; WIDTH]);
            for row in numbers.as_chunks::<WIDTH>().0 {
                for lane in 0..WIDTH {
                    let (number, is_finite) = (row[lane], row[lane].is_finite());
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
