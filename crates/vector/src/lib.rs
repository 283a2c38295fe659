//! Straight-line code on lanes of numbers, compiled at run time to AVX2, AVX-512 or NEON.
//!
//! A [`Builder`] makes a [`Program`], which says what happens in one lane. [`Code`] is a loop of
//! machine instructions for it. A [`Kernel`] interprets it until that loop is worth making, and for
//! good on a system that forbids generated code. All of them give the same bits, but for those of a NaN.
//!
//! This crate is an implementation detail. Only what the `statemill` crate re-exports is stable.

mod builder;
mod interpreter;
mod kernel;
mod machine;
mod program;
mod target;

pub use builder::{Builder, Truth};
pub use kernel::Kernel;
pub use machine::{Code, can_generate};
pub use program::{
    Address, Arguments, Binary, Comparison, Fold, Lane, MAX_ROUND, Program, STREAMS, Scalar, Unary,
    Value, compose,
};
