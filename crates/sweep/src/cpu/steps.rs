//! Rises and falls on one core.

use fearless_simd::Simd;
use statemill_expr::blocks::Program;
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::simd::SimdTask;

use super::Blocks;
use crate::function::lane::with_lanes;
use crate::tally::steps::{Ends, Steps};
use crate::tally::witness::Marked;

/// The program stores the values.
pub struct CountSteps<'a>(pub Blocks<'a>, pub &'a Program);

impl SimdTask for CountSteps<'_> {
    type Output = Result<Steps>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Result<Steps> {
        let Self(mut blocks, program) = self;
        let (mut steps, ty) = (Steps::default(), blocks.ty(0));
        while let Some(span) = blocks.next_of(program)? {
            let [rises, falls] = with_lanes!(ty, blocks.output(0), span.len, |values| [
                count_less(values, &values[1..], span.first, steps.rises),
                count_less(&values[1..], values, span.first, steps.falls),
            ]);
            let ends = [0, span.len - 1].map(|lane| blocks.value(0, ty, lane));
            let ends = Some(Ends::new(ends, span.first + (span.len - 1) as u32));
            steps.merge(Steps { rises, falls, ends });
        }
        Ok(steps)
    }
}

/// Where one of `lesser` is less than its partner. The first is only sought if there is none `so_far`.
#[inline(always)]
fn count_less<T: PartialOrd>(lesser: &[T], greater: &[T], first: u32, so_far: Marked) -> Marked {
    let mut count = 0u32;
    for (a, b) in lesser.iter().zip(greater) {
        count = count.wrapping_add((a < b).into());
    }
    let is_sought = count > 0 && so_far.first.is_none();
    let offset = is_sought.then(|| lesser.iter().zip(greater).position(|(a, b)| a < b)).flatten();
    Marked { count: count.into(), first: offset.map(|offset| u64::from(first) + offset as u64) }
}
