//! Comparing two functions on one core.

use fearless_simd::Simd;
use statemill_expr::Type;
use statemill_expr::blocks::LANES;
use statemill_runtime::Result;
use statemill_runtime::simd::SimdTask;

use super::Blocks;
use crate::function::lane::{Lane, with_lanes};
use crate::tally::compare::{Differences, Equality, Example};

pub struct FindDifferences<'a> {
    pub blocks: Blocks<'a>,
    pub equality: Equality,
    pub examples: usize,
}

impl SimdTask for FindDifferences<'_> {
    type Output = Result<Differences>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Result<Differences> {
        let Self { mut blocks, equality, examples } = self;
        let mut differences = Differences { room: examples, ..Differences::default() };
        let mut keys = [[0; LANES]; 2];
        while let Some(span) = blocks.advance()? {
            let room = examples - differences.examples.len();
            let of_words = count_in_words(&blocks, equality, span.len);
            if let Some(count) = of_words.filter(|&count| count == 0 || room == 0) {
                differences.count += u64::from(count);
                continue;
            }
            for (function, keys) in keys.iter_mut().enumerate() {
                with_lanes!(blocks.ty(function), blocks.values(function), span.len, |values| {
                    write_keys(equality, values, keys)
                });
            }
            let count =
                count_pairs(&keys[0][..span.len], &keys[1], |first, second| first != second);
            differences.count += u64::from(count);
            for lane in (0..span.len)
                .filter(|&lane| keys[0][lane] != keys[1][lane])
                .take(room.min(count as usize))
            {
                let values = [0, 1].map(|function| blocks.value(function, lane));
                differences.examples.push(Example::new(span.first + lane as u32, values));
            }
        }
        Ok(differences)
    }
}

/// The differences in the last span, if both functions have values that need no widening.
#[inline(always)]
fn count_in_words(blocks: &Blocks, equality: Equality, len: usize) -> Option<u32> {
    let [first, second] = [blocks.values(0), blocks.values(1)];
    let floats = &first.lanes::<f32>()[..len];
    let has_number = |a: f32, b: f32| !(a.is_nan() & b.is_nan());
    match (equality, [blocks.ty(0), blocks.ty(1)]) {
        (Equality::Words, _) => {
            Some(count_pairs(&first.lanes::<u32>()[..len], second.lanes(), |a, b| a != b))
        }
        (Equality::Reals, [Type::F32, Type::F32]) => {
            Some(count_pairs(floats, second.lanes(), |a, b| {
                (a.to_bits() != b.to_bits()) & has_number(a, b)
            }))
        }
        (_, [Type::F32, Type::F32]) => {
            Some(count_pairs(floats, second.lanes(), |a, b| (a != b) & has_number(a, b)))
        }
        _ => None,
    }
}

#[inline(always)]
fn count_pairs<T: Copy>(first: &[T], second: &[T], differ: impl Fn(T, T) -> bool) -> u32 {
    let mut count = 0u32;
    for (&a, &b) in first.iter().zip(second) {
        count = count.wrapping_add(differ(a, b).into());
    }
    count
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
