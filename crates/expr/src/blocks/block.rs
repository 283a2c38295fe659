//! The values of a block of inputs.

use bytemuck::{Pod, Zeroable};

/// The most inputs in a block.
pub const LANES: usize = 1024;
/// Blocks that lay a multiple of 4 KiB apart would have their loads and stores mistaken for each other's.
const PADDING: usize = 40;

/// Room for [`LANES`] values of any type.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block([u64; LANES + PADDING]);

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
