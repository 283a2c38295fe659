//! Functions and inputs that reach every special case.

use std::ops::RangeInclusive;

use proptest::prelude::*;

/// Smooth, scattered and constant functions of every type, with every kind of special value.
pub const FUNCTIONS: [&str; 14] = [
    "(float)(x & 0xffffffu) * 0x1p-24f",
    "(float)x * 0x1p-32f + 0x1p-33f",
    "(float)((x * 2654435761u) >> 8) * 0x1p-24f",
    "(float)(int)(x * 2654435761u) * 0x1p-29f",
    "as_float(x)",
    "as_float(x * 0x10001u)",
    "-(double)as_float(x)",
    "1.0 / (int)x",
    "x & 256 ? -0.0f : x & 512 ? 0.0f : NAN",
    "x % 1000u",
    "(int)x / 300",
    "(int64_t)(int)x * 4294967296 - (x & 1)",
    "~0ull - (x >> 9)",
    "1",
];
/// Inputs near which those functions cross zero, one, infinity or a change of sign.
const LANDMARKS: [u32; 7] =
    [0, 0x0100_0000, 0x3f80_0000, 0x7f80_0000, 0x8000_0000, 0xff80_0000, u32::MAX];

pub fn inputs() -> impl Strategy<Value = RangeInclusive<u32>> {
    (prop::sample::select(LANDMARKS.to_vec()), 0..6000u32, 0..6000u32).prop_map(
        |(middle, before, after)| middle.saturating_sub(before)..=middle.saturating_add(after),
    )
}
