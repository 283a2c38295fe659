//! How often flipping each input bit flips each output bit.
//!
//! The two inputs of a pair should be evaluated close together. So a job goes over its indices once
//! for every [`BITS_PER_PASS`] input bits, and each [`Order`] rotates an index into an input so
//! that those bits vary within a tile.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_expr::Type;
use statemill_expr::tree::{Builder, Id, Operator};
use statemill_runtime::counting::{Tally, add_counts};
use statemill_runtime::gpu::from_cuda;

pub const WORD_BITS: usize = u32::BITS as usize;
/// The low bits of an index, which a widest vector spans.
pub const LANE_BITS: u32 = 4;
/// The bits above those, which are flipped.
pub const BITS_PER_PASS: u32 = 8;
/// A tile's values take 16 KiB. It counts for the range that has its first index.
pub const TILE: u64 = 1 << (LANE_BITS + BITS_PER_PASS);

/// Which input each index stands for. Inputs that are too narrow to fill a tile are repeated.
#[from_cuda("../gpu/order.cuh")]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Order;

/// One of a job's rounds over its indices.
pub struct Pass {
    pub order: Order,
    /// The first of these is at [`LANE_BITS`] in an index.
    pub input_bits: Range<u32>,
}

impl Order {
    pub const PLAIN: Self = Self { rotation: 0, index_bits: u32::BITS, mask: u32::MAX };

    pub fn input(self, index: u32) -> u32 {
        let moved = u64::from(index) << self.rotation;
        (moved | moved >> self.index_bits) as u32 & self.mask
    }

    /// The node for [`Self::input`] of an expression's own.
    pub fn node(self, builder: &mut Builder) -> Id {
        let index = builder.add(Operator::Input, &[], Type::U32);
        let [up, down, mask] = [self.rotation, self.index_bits - self.rotation, self.mask]
            .map(|field| builder.constant(Type::U32.value(field.into())));
        let variables = [("index", index), ("up", up), ("down", down), ("mask", mask)];
        builder.formula("(up ? index << up | index >> down : index) & mask", &variables)
    }

    /// Writes the inputs of the indices from `first` on.
    pub fn write(self, first: u32, inputs: &mut [u64]) {
        for (offset, input) in (0..).zip(&mut *inputs) {
            *input = first.wrapping_add(offset).into();
        }
        if self != Self::PLAIN {
            for index in inputs {
                *index = self.input(*index as u32).into();
            }
        }
    }
}

/// The bits of an index, for inputs of `bits` bits.
pub fn index_bits(bits: u32) -> u32 {
    bits.max(TILE.ilog2())
}

pub fn passes(bits: u32) -> impl Iterator<Item = Pass> {
    let index_bits = index_bits(bits);
    (0..bits).step_by(BITS_PER_PASS as usize).map(move |first| Pass {
        order: Order {
            rotation: (first + index_bits - LANE_BITS) % index_bits,
            index_bits,
            mask: u32::MAX >> (u32::BITS - bits),
        },
        input_bits: first..bits.min(first + BITS_PER_PASS),
    })
}

/// The indices of the tiles that count for `indices`.
pub fn whole_tiles(indices: Range<u64>) -> Range<u64> {
    indices.start.next_multiple_of(TILE)..indices.end.next_multiple_of(TILE)
}

#[derive(Default, Serialize, Deserialize)]
pub struct Flips {
    /// For each input bit, a row with the pairs that differ in each of the low 32 bits of the value.
    pub pairs: Vec<u64>,
    /// The first shard finds these alone.
    pub distinct: Option<super::distinct::Distinct>,
}

impl Flips {
    pub fn row(&mut self, input_bit: u32) -> &mut [u64] {
        self.pairs.resize(WORD_BITS * WORD_BITS, 0);
        &mut self.pairs[input_bit as usize * WORD_BITS..][..WORD_BITS]
    }
}

impl Tally for Flips {
    fn merge(&mut self, later: Self) {
        add_counts(&mut self.pairs, &later.pairs);
    }
}
