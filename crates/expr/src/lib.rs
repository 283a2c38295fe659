//! One typed expression tree, evaluated plainly, in SIMD blocks, or as CUDA C, with the same bits.
//!
//! This crate is an implementation detail. Only what the `statemill` crate re-exports is stable.

pub mod blocks;
pub mod c;
pub mod cuda;
pub mod library;
mod reference;
pub mod tree;
mod value;

pub use library::Maths;
pub use tree::Expression;
pub use value::{Type, Value};
