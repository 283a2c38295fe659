//! The values of a block of inputs, and those inputs.

use bytemuck::{Pod, Zeroable};

pub const GROUP: usize = u64::BITS as usize;
/// The most inputs in a block.
pub const LANES: usize = 1024;
/// Blocks that lay a multiple of 4 KiB apart would have their loads and stores mistaken for each other's.
const PADDING: usize = 40;

/// Room for [`LANES`] values of any type.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub(super) [u64; LANES + PADDING]);

impl Block {
    /// The block's values, taken as a `T` each.
    #[inline(always)]
    pub fn lanes<T: Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.0)[..LANES]
    }

    /// The bytes of the block's values, whatever their type.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// The values, to be written.
    #[inline(always)]
    pub fn lanes_mut<T: Pod>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.0)[..LANES]
    }
}

/// The inputs of a block.
#[derive(Clone, Copy)]
pub enum Inputs<'a> {
    /// Those from this one on, which wrap around.
    From(u32),
    /// The bits of each offset, joined with these.
    Spread(u32, &'a [u32; LANES]),
}

impl Inputs<'_> {
    /// Fills `out` with the first inputs.
    #[inline(always)]
    pub fn write(self, out: &mut [u32]) {
        self.map(out, |input| input);
    }

    #[inline(always)]
    pub(super) fn map(self, out: &mut [u32], function: impl Fn(u32) -> u32) {
        match self {
            Self::From(mut next) => {
                for input in out {
                    *input = function(next);
                    next = next.wrapping_add(1);
                }
            }
            Self::Spread(base, offsets) => {
                out.iter_mut()
                    .zip(offsets)
                    .for_each(|(input, offset)| *input = function(base | offset));
            }
        }
    }
}

/// A constant in every lane of a group.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Repeated(pub [u64; GROUP]);

impl Repeated {
    /// A constant of 32 bits is in both halves of `word`.
    pub fn new(word: u64) -> Self {
        Self([word; _])
    }
}
