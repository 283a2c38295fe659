//! Comparing two functions on one core.

use fearless_simd::Simd;
use statemill_expr::blocks::LANES;
use statemill_runtime::Result;
use statemill_runtime::simd::SimdTask;

use super::{Blocks, Lane, Span, value_in, with_lanes};
use crate::compare::{Differences, Equality, Example};

pub struct FindDifferences<'a> {
    pub blocks: Blocks<'a>,
    pub equality: Equality,
    pub examples: usize,
}

impl SimdTask for FindDifferences<'_> {
    type Output = Result<Differences>;

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) -> Result<Differences> {
        let mut differences = Differences { room: self.examples, ..Differences::default() };
        let mut keys = [[0; LANES]; 2];
        while let Some(span) = self.blocks.next_span()? {
            for (function, keys) in keys.iter_mut().enumerate() {
                let (ty, block) = self.blocks.evaluate(function, span);
                with_lanes!(ty, block, span.len, |values| write_keys(self.equality, values, keys));
            }
            let mut count = 0;
            for (first, second) in keys[0][..span.len].iter().zip(&keys[1]) {
                count += u64::from(first != second);
            }
            differences.count += count;
            let room = if count > 0 { differences.room - differences.examples.len() } else { 0 };
            for lane in (0..span.len).filter(|&lane| keys[0][lane] != keys[1][lane]).take(room) {
                differences.examples.push(self.example(span.first + lane as u32));
            }
        }
        Ok(differences)
    }
}

impl FindDifferences<'_> {
    fn example(&mut self, input: u32) -> Example {
        Example::new(
            input,
            [0, 1].map(|function| {
                let (ty, block) = self.blocks.evaluate(function, Span { first: input, len: 1 });
                value_in(block, ty, 0)
            }),
        )
    }
}

/// Gives values the same key if and only if they are equal.
#[inline(always)]
fn write_keys<T: Lane>(equality: Equality, values: &[T], keys: &mut [u64]) {
    if matches!(equality, Equality::Words | Equality::Integers) && !T::TYPE.is_float() {
        let mask = if equality == Equality::Words { u32::MAX.into() } else { u64::MAX };
        for (key, value) in keys.iter_mut().zip(values) {
            *key = value.integer() & mask;
        }
        return;
    }
    // Adding +0 turns -0 into +0, and adding -0 changes nothing.
    let zero = if equality == Equality::RealsWithOneZero { 0.0 } else { -0.0 };
    for (key, value) in keys.iter_mut().zip(values) {
        *key = if value.number().is_nan() { u64::MAX } else { (value.number() + zero).to_bits() };
    }
}
