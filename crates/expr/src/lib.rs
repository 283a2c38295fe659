//! One typed expression tree, evaluated plainly, in SIMD blocks, or as CUDA C, with the same bits.
//!
//! This crate is an implementation detail. Only what the `statemill` crate re-exports is stable.

pub mod blocks;
mod bounding;
pub mod c;
pub mod cuda;
mod format;
mod identities;
pub mod library;
mod operator;
mod portable;
pub mod ranges;
pub mod real;
mod reference;
mod simplify;
mod stand_in;
pub mod tree;
mod value;

pub use format::{Format, Grid, Rounding};
pub use library::Maths;
pub use tree::Expression;
pub use value::{Type, Value};
