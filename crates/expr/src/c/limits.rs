//! How large a text may be.

/// The most bytes of text.
pub const MAX_LENGTH: usize = 100_000;
/// The most levels of parentheses, casts, signs, `?:`, blocks and calls inside one another.
pub const MAX_NESTING: usize = 256;
/// The most distinct operations and constants.
pub const MAX_NODES: usize = 4000;
/// The most tokens, once macros and calls are written out.
pub const MAX_TOKENS: usize = 1_000_000;
