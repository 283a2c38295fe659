//! Expressions read as arithmetic on real numbers, and rounded once at the end.
//!
//! [`RealFunction::bounds`] encloses the value in doubles, quickly and on any device. Where its ends
//! round differently, [`RealFunction::settle`] encloses it in ever more digits.

mod bounds;
mod conditioning;
mod facts;
mod interval;
mod precise;
mod transcendental;

use statemill_runtime::Result;

use crate::format::{Grid, Rounding};
use crate::tree::Expression;

/// The precisions that are tried, in bits. The last tells 1 from 1 plus the square of any double.
pub const PRECISIONS: [usize; 4] = [80, 384, 1152, 2560];

/// A function of `x` whose values are real numbers.
pub struct RealFunction {
    expression: Expression,
    bounds: Expression,
}

/// A real number whose rounding is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settled {
    /// A double next to it.
    pub nearby: f64,
    /// What it rounds to.
    pub rounded: f64,
}

impl RealFunction {
    /// `expression` must come from a [`crate::tree::Reading::Real`] with this `rounding`.
    pub fn new(expression: Expression, rounding: Rounding) -> Result<Self> {
        Ok(Self { bounds: bounds::of(&expression, rounding)?, expression })
    }

    /// Three doubles: one near the value, and the ends for [`Grid::round_all`].
    pub fn bounds(&self) -> &Expression {
        &self.bounds
    }

    /// The value at `input`, unless no precision tells which way it rounds.
    pub fn settle(&self, input: u32, grid: Grid, rounding: Rounding) -> Option<Settled> {
        PRECISIONS.into_iter().find_map(|bits| {
            let mut values = precise::evaluate(&self.expression, input, bits);
            let value = values.swap_remove(self.expression.outputs[0])?;
            let (rounded, is_decided) = grid.round_all(value.inside(), rounding);
            is_decided.then(|| Settled { nearby: value.nearby(), rounded })
        })
    }
}
