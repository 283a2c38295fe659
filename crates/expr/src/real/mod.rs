//! Expressions read as arithmetic on real numbers, and rounded once at the end.
//!
//! [`RealFunction::bounds`] encloses the value in doubles, quickly and on any device. Where its ends
//! round differently, [`RealFunction::settle`] encloses it in a ball of two doubles, and then between
//! fractions of ever more digits.

mod ball;
mod bounds;
mod conditioning;
mod elementary;
mod estimates;
mod facts;
mod interval;
mod precise;
mod quick;
mod transcendental;

use statemill_runtime::Result;

pub use self::conditioning::is_well_conditioned;
use self::quick::Number;
use crate::bounding::{self, Side};
use crate::format::{Grid, Rounding};
use crate::tree::{Arithmetic, Builder, Expression, Operator, Reading};
use crate::value::Type;

/// The precisions of the fractions, in bits. The last tells 1 from 1 plus the square of any double.
pub const PRECISIONS: [usize; 4] = [128, 384, 1152, 2560];

/// A function of `x` whose values are real numbers.
pub struct RealFunction {
    expression: Expression,
    constants: Vec<Option<Number>>,
    bounds: Expression,
    rounding: Rounding,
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
    /// `expression` must come from a [`Reading::Real`].
    pub fn new(mut expression: Expression, rounding: Rounding) -> Result<Self> {
        if rounding == Rounding::Down {
            expression = cancelling_to_minus_zero(&expression);
        }
        let constants = precise::constants(&expression, PRECISIONS[1]);
        Ok(Self {
            bounds: bounds::of(&expression, &constants, rounding)?,
            constants: constants.iter().map(|constant| constant.as_ref().map(Number::of)).collect(),
            expression,
            rounding,
        })
    }

    /// Three doubles: one near the value, and the ends for [`Grid::round_all`].
    pub fn bounds(&self) -> &Expression {
        &self.bounds
    }

    /// The same with library functions of our own, which a CPU computes as vector code.
    pub fn bounds_for_cpu(&self) -> Expression {
        estimates::without_calls(&self.bounds)
    }

    /// The value at `input`, unless no precision tells which way it rounds.
    pub fn settle(&self, input: u32, grid: Grid) -> Option<Settled> {
        self.settle_quickly(input, grid).or_else(|| self.settle_precisely(input, grid))
    }

    /// The value at `input`, if about 100 bits tell which way it rounds.
    pub fn settle_quickly(&self, input: u32, grid: Grid) -> Option<Settled> {
        let ball = quick::evaluate(&self.expression, &self.constants, input)?;
        let [low, high] = ball.ends();
        let inside = [Side::Low, Side::High].map(|side| bounding::inside(side, low, high));
        self.settled(inside, ball.high, grid)
    }

    /// The same by fractions alone, which takes a hundred times as long.
    pub fn settle_precisely(&self, input: u32, grid: Grid) -> Option<Settled> {
        PRECISIONS.into_iter().find_map(|bits| {
            let mut values = precise::evaluate(&self.expression, Some(input), bits);
            let value = values.swap_remove(self.expression.outputs[0])?;
            self.settled(value.inside(), value.nearby(), grid)
        })
    }

    fn settled(&self, inside: [f64; 2], nearest: f64, grid: Grid) -> Option<Settled> {
        let (rounded, is_decided) = grid.round_all(inside, self.rounding);
        // From a tie, the wrong neighbour would seem to be only half an ULP away.
        let is_tie =
            (nearest - grid.round(nearest, Rounding::Nearest)).abs() == grid.gap(nearest) / 2.0;
        is_decided.then_some(Settled { nearby: if is_tie { inside[0] } else { nearest }, rounded })
    }
}

/// When IEEE 754 rounds down, a sum that cancels is -0. So is the opposite of the opposites' sum.
fn cancelling_to_minus_zero(expression: &Expression) -> Expression {
    let mut builder = Builder::reading(Reading::Real);
    let outputs = expression.copy_into(&mut builder, |builder, copies| {
        let node = expression.nodes.get(copies.len() - 1).filter(|node| node.is_real())?;
        let terms = match node.operator {
            Operator::Arithmetic(Arithmetic::Add | Arithmetic::Subtract) => [0, 1],
            Operator::MultiplyAdd => [0, 2],
            _ => return None,
        };
        let mut operands = Vec::from_iter(node.operands.iter().map(|&id| copies[id]));
        for place in terms {
            operands[place] = builder.negated(operands[place], Type::F64);
        }
        let opposite = builder.add(node.operator, &operands, Type::F64);
        Some(builder.negated(opposite, Type::F64))
    });
    builder.finish(&outputs)
}
