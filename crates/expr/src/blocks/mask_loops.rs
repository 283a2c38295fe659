//! The loops that make masks and choose by them, which the compiler cannot vectorize by itself.
//!
//! They work on the lanes of a whole word at a time, and so may go beyond those that are wanted.

use bytemuck::Pod;
use fearless_simd::prelude::*;
use fearless_simd::{f32x16, f64x8, i32x16, i64x8, u32x16, u64x8};

use super::block::{Block, GROUP, LANES, Repeated};
use super::loops::Out;
use crate::tree::{Arithmetic, Comparison};
use crate::value::Type;

/// An operand in groups of lanes. A constant is one group, which is read again and again.
#[derive(Clone, Copy)]
pub(super) struct Groups<'a> {
    words: &'a [u64],
    stride: usize,
}

impl<'a> Groups<'a> {
    #[inline(always)]
    pub fn of_block(block: &'a Block) -> Self {
        Self { words: &block.0, stride: 1 }
    }

    #[inline(always)]
    pub fn of_constant(constant: &'a Repeated) -> Self {
        Self { words: &constant.0, stride: 0 }
    }

    #[inline(always)]
    fn get<T: Pod>(self, index: usize) -> &'a [T; GROUP] {
        &bytemuck::cast_slice(self.words).as_chunks().0[index * self.stride]
    }
}

/// Combines whole masks, which is quicker than finding out how much of them is wanted.
#[inline(always)]
pub(super) fn logic(operation: Arithmetic, left: &Block, right: Groups) -> [u64; LANES / GROUP] {
    let mut words = [0; _];
    let right = &right.words[..LANES / GROUP];
    macro_rules! each {
        ($operator:tt) => {
            for word in 0..LANES / GROUP {
                words[word] = left.0[word] $operator right[word];
            }
        };
    }
    match operation {
        Arithmetic::And => each!(&),
        Arithmetic::Or => each!(|),
        _ => each!(^),
    }
    words
}

#[inline(always)]
pub(super) fn compare<S: Simd>(simd: S, how: Comparison, ty: Type, pair: [Groups; 2], out: Out) {
    match ty {
        Type::I32 => compare_as::<S, i32x16<S>>(simd, how, pair, out),
        Type::U32 => compare_as::<S, u32x16<S>>(simd, how, pair, out),
        Type::I64 => compare_as::<S, i64x8<S>>(simd, how, pair, out),
        Type::U64 => compare_as::<S, u64x8<S>>(simd, how, pair, out),
        Type::F32 => compare_as::<S, f32x16<S>>(simd, how, pair, out),
        Type::F64 => compare_as::<S, f64x8<S>>(simd, how, pair, out),
    }
}

#[inline(always)]
fn compare_as<S: Simd, V: SimdBase<S, Element: Pod>>(
    simd: S,
    how: Comparison,
    [left, right]: [Groups; 2],
    out: Out,
) {
    let words = &mut out.block.lanes_mut::<u64>()[..out.lanes.div_ceil(GROUP)];
    macro_rules! each {
        ($holds:ident) => {
            for (index, word) in words.iter_mut().enumerate() {
                let (left, right) = (left.get(index), right.get(index));
                let mut bits = 0;
                for vector in 0..GROUP / V::LEN {
                    let lanes = vector * V::LEN..(vector + 1) * V::LEN;
                    let left = V::from_slice(simd, &left[lanes.clone()]);
                    let holds = left.$holds(V::from_slice(simd, &right[lanes.clone()]));
                    bits |= holds.to_bitmask() << lanes.start;
                }
                *word = bits;
            }
        };
    }
    match how {
        Comparison::Equal => each!(simd_eq),
        Comparison::NotEqual => each!(simd_ne),
        Comparison::Less => each!(simd_lt),
        Comparison::LessOrEqual => each!(simd_le),
    }
}

#[inline(always)]
pub(super) fn select<S: Simd>(simd: S, ty: Type, masks: &Block, choices: [Groups; 2], out: Out) {
    match ty.width() {
        32 => select_as::<S, u32x16<S>>(simd, masks, choices, out),
        _ => select_as::<S, u64x8<S>>(simd, masks, choices, out),
    }
}

#[inline(always)]
fn select_as<S: Simd, V: SimdBase<S, Element: Pod>>(
    simd: S,
    masks: &Block,
    [then, otherwise]: [Groups; 2],
    out: Out,
) {
    let results =
        &mut out.block.lanes_mut().as_chunks_mut::<GROUP>().0[..out.lanes.div_ceil(GROUP)];
    for (index, result) in results.iter_mut().enumerate() {
        let (then, otherwise) = (then.get(index), otherwise.get(index));
        let bytes = &masks.bytes()[index * GROUP / 8..][..2 * GROUP / 8];
        for vector in 0..GROUP / V::LEN {
            let lanes = vector * V::LEN..(vector + 1) * V::LEN;
            // A load goes straight into a vector, which a shifted word would not.
            let bits = bytemuck::pod_read_unaligned(&bytes[lanes.start / 8..][..8]);
            let then = V::from_slice(simd, &then[lanes.clone()]);
            let otherwise = V::from_slice(simd, &otherwise[lanes.clone()]);
            V::Mask::from_bitmask(simd, bits)
                .select(then, otherwise)
                .store_slice(&mut result[lanes]);
        }
    }
}
