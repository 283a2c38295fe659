//! One typed expression tree, evaluated plainly, as vector code, or as CUDA C, with the same bits.
//!
//! This crate is an implementation detail. Only what the `statemill` crate re-exports is stable.

pub mod blocks;
mod bounding;
pub mod c;
pub mod cuda;
mod expand;
mod format;
mod identities;
mod inspect;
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

pub use bounding::LIBRARY_ERROR;
pub use format::{Format, Grid, Rounding};
pub use library::Maths;
pub use tree::Expression;
pub use value::{Type, Value};
