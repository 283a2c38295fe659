//! One typed expression tree, evaluated plainly, in SIMD blocks, or as CUDA C, with the same bits.
//!
//! This crate is an implementation detail. Only what the `statemill` crate re-exports is stable.

pub mod blocks;
mod c;
pub mod cuda;
mod reference;
mod tree;
mod value;

pub use tree::Expression;
pub use value::{Type, Value};
