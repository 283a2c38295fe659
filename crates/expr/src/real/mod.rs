//! Expressions read as arithmetic on real numbers, and rounded once at the end.
//!
//! [`RealFunction::bounds`] encloses the value in doubles, quickly and on any device. Where its ends
//! round differently, [`RealFunction::settle`] encloses it in a ball of two doubles, and then between
//! fractions of ever more digits. To judge doubles, the first enclosure is already in such balls.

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
mod twofold;

use statemill_runtime::Result;

pub use self::conditioning::is_well_conditioned;
use self::precise::Real;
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
    grid: Grid,
    rounding: Rounding,
}

/// A real number whose rounding is known.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Settled {
    /// A double next to it.
    pub nearby: f64,
    /// Where doubles are judged, what it exceeds that one by, in ULP of its own binade. Otherwise 0.
    pub rest: f64,
    /// What it rounds to.
    pub rounded: f64,
}

impl RealFunction {
    /// `expression` must come from a [`Reading::Real`]. Its values will be rounded to `grid`.
    pub fn new(mut expression: Expression, grid: Grid, rounding: Rounding) -> Result<Self> {
        if grid.is_of_doubles() {
            expression = giving_doubles(&expression);
        }
        if rounding == Rounding::Down {
            expression = cancelling_to_minus_zero(&expression);
        }
        let constants = precise::constants(&expression, PRECISIONS[1]);
        let enclose = if grid.is_of_doubles() { twofold::of } else { bounds::of };
        Ok(Self {
            bounds: enclose(&expression, &constants, rounding)?,
            constants: constants.iter().map(|constant| constant.as_ref().map(Number::of)).collect(),
            expression,
            grid,
            rounding,
        })
    }

    /// A double near the value, and the ends for [`Grid::round_all`]. For the grid of doubles, a
    /// fourth output is [`Settled::rest`].
    pub fn bounds(&self) -> &Expression {
        &self.bounds
    }

    /// The same with library functions of our own, which a CPU computes as vector code.
    pub fn bounds_for_cpu(&self) -> Expression {
        estimates::without_calls(&self.bounds)
    }

    /// The value for these `columns`, unless no precision tells which way it rounds.
    pub fn settle(&self, columns: &[u64]) -> Option<Settled> {
        self.settle_quickly(columns).or_else(|| self.settle_precisely(columns))
    }

    /// The same, if about 100 bits tell. The bounds of a double have had as many.
    pub fn settle_quickly(&self, columns: &[u64]) -> Option<Settled> {
        if self.grid.is_of_doubles() {
            return None;
        }
        let ball = quick::evaluate(&self.expression, &self.constants, columns)?;
        let [low, high] = ball.ends();
        let inside = [Side::Low, Side::High].map(|side| bounding::inside(side, low, high));
        self.settled(inside, ball.high)
    }

    /// The same by fractions alone, which takes a hundred times as long.
    pub fn settle_precisely(&self, columns: &[u64]) -> Option<Settled> {
        PRECISIONS.into_iter().find_map(|bits| {
            let mut values = precise::evaluate(&self.expression, Some(columns), bits);
            match values.swap_remove(self.expression.outputs[0])? {
                Real::Within(interval) if self.grid.is_of_doubles() => {
                    interval.among_doubles(self.rounding)
                }
                value => self.settled(value.inside(), value.nearby()),
            }
        })
    }

    fn settled(&self, inside: [f64; 2], nearest: f64) -> Option<Settled> {
        let grid = self.grid;
        let (rounded, is_decided) = grid.round_all(inside, self.rounding);
        // From a tie, the wrong neighbour would seem to be only half an ULP away.
        let is_tie =
            (nearest - grid.round(nearest, Rounding::Nearest)).abs() == grid.gap(nearest) / 2.0;
        let nearby = if is_tie { inside[0] } else { nearest };
        is_decided.then_some(Settled { nearby, rest: 0.0, rounded })
    }
}

/// A 64-bit integer then keeps all its digits.
fn giving_doubles(expression: &Expression) -> Expression {
    let mut builder = Builder::reading(Reading::Real);
    let outputs = expression.copy_into(&mut builder, |_, _| None);
    let output = builder.convert(outputs[0], Type::F64);
    builder.finish(&[output])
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
