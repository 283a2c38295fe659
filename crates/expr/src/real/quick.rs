//! Evaluating an expression in real numbers at one input, in balls.

use dashu_ratio::RBig;

use super::ball::Ball;
use super::elementary;
use super::interval::fraction;
use super::precise::Real;
use crate::reference;
use crate::tree::{Arithmetic, Expression, Node, Operator, Unary};
use crate::value::Value;

#[derive(Clone, Copy)]
pub enum Number {
    /// A number that a C type holds.
    Plain(Value),
    Within(Ball),
}

impl Number {
    const UNKNOWN: Self = Self::Within(Ball::UNKNOWN);

    pub fn of(real: &Real) -> Self {
        match real {
            Real::Plain(value) => Self::Plain(*value),
            Real::Within(interval) if real.nearby().is_finite() => {
                let high = real.nearby();
                let nearest = |number: RBig| number.to_f64().value();
                let low = nearest(&interval.low - fraction(high));
                let width = nearest(interval.width()).next_up();
                Self::Within((Ball::of_words(high, low) + 0.0).widened(width))
            }
            Real::Within(_) => Self::UNKNOWN,
        }
    }

    fn plain(self) -> Option<Value> {
        if let Self::Plain(value) = self { Some(value) } else { None }
    }

    pub fn ball(self) -> Ball {
        match self {
            Self::Plain(value) => Ball::exactly(value.to_f64()),
            Self::Within(ball) => ball,
        }
    }
}

/// The value for these `columns`, given those of the nodes that are `constants`, if it has all the
/// digits of a double. It is never exact.
pub fn evaluate(
    expression: &Expression,
    constants: &[Option<Number>],
    columns: &[u64],
) -> Option<Ball> {
    let mut values: Vec<Number> = Vec::with_capacity(constants.len());
    for (node, constant) in expression.nodes.iter().zip(constants) {
        let operand = |place: usize| values[node.operands[place]];
        values.push(constant.unwrap_or_else(|| apply(node, operand, columns, expression.tables())));
    }
    match values[expression.outputs[0]] {
        Number::Within(ball) if ball.radius < ball.high.abs() * f64::EPSILON => Some(ball),
        _ => None,
    }
}

fn apply(
    node: &Node,
    operand: impl Fn(usize) -> Number,
    columns: &[u64],
    tables: &[u64],
) -> Number {
    let plainly = |operand: &dyn Fn(usize) -> Value| {
        Number::Plain(reference::apply(node, operand, columns, tables))
    };
    if node.operator == Operator::Select {
        let chosen = |condition: Value| operand(if condition.to_bits() != 0 { 1 } else { 2 });
        return operand(0).plain().map_or(Number::UNKNOWN, chosen);
    }
    let count = node.operands.len();
    if !node.is_real() && (0..count).all(|place| operand(place).plain().is_some()) {
        return plainly(&|place| operand(place).plain().expect("all are plain"));
    }
    let [a, last] = [0, count - 1].map(|place| operand(place).ball());
    Number::Within(match node.operator {
        Operator::Compare(_) if (a - last).has_a_sign() => {
            return plainly(&|place| Value::double([(a - last).high, 0.0][place]));
        }
        Operator::Negate => -a,
        Operator::Unary(Unary::Absolute) => a.abs(),
        _ if !node.is_real() => Ball::UNKNOWN,
        Operator::Arithmetic(Arithmetic::Add) => a + last,
        Operator::Arithmetic(Arithmetic::Subtract) => a - last,
        Operator::Arithmetic(Arithmetic::Multiply) => a * last,
        Operator::Arithmetic(Arithmetic::Divide) => a / last,
        Operator::MultiplyAdd => a * operand(1).ball() + last,
        Operator::Unary(Unary::SquareRoot) => a.sqrt(),
        Operator::Call(routine) => elementary::call(routine.name, a, last),
        _ => Ball::UNKNOWN,
    })
}
