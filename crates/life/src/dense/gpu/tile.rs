//! What the kernels of one generation work on.

use statemill_runtime::gpu::Pointer;

/// A band that has been loaded. Its words have 64 bits.
#[derive(Clone, Copy)]
pub struct Tile<'a> {
    /// The first plane's first own row in both generations, and the first row of its margin.
    pub current: Pointer<'a, u64>,
    pub next: Pointer<'a, u64>,
    pub with_margin: Pointer<'a, u64>,
    pub plane_words: u64,
    pub row_words: u64,
    pub rows: u64,
    /// Whether the x and y of the first own row's first cell have an odd sum.
    pub starts_odd: bool,
}
