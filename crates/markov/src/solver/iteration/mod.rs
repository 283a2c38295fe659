//! Iterations that bound their own error.

pub mod spreading;
pub mod sweeps;

use super::resources::Effort;
use super::system::Bounded;
use crate::number::Number;

pub trait Iteration<N: Number> {
    fn sweep(&mut self, effort: &Effort);

    /// The best that is known so far, if anything.
    fn bounds(&mut self) -> Option<Bounded<N>>;

    /// Roughly what the error was when `bounds` last found none. It shows how fast one is coming.
    fn unproven_error(&self) -> f64 {
        f64::INFINITY
    }

    /// The part of the error that more sweeps cannot remove.
    fn rounding_error(&self) -> f64;
}
