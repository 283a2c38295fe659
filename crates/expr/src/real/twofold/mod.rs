//! Turning an expression in real numbers into one that tells where its value lies among the doubles.
//!
//! The digits come from balls of two doubles. The bounds in one double add what no ball shows: exact
//! values, infinities and NaNs, and which side of a double a value is on that clings to it.

mod functions;
mod scaled;
mod word;

use std::cell::RefCell;

use statemill_runtime::Result;

use self::scaled::{Scaled, power_of_two};
use self::word::Word;
use super::bounds::{self, Bounds};
use super::estimates;
use super::precise::Real;
use super::quick::Number;
use crate::format::Rounding;
use crate::tree::{Arithmetic, Expression, Id, Operator, Unary};
use crate::value::Type;

/// A value is only settled once it is known to this share of an ULP.
pub const MOST_SLACK: f64 = power_of_two(-20);
/// The exponent of the least double.
const LEAST_UNIT: f64 = -1074.0;

/// The expression that [`super::RealFunction::bounds`] describes, for doubles. It calls no device's
/// library, and so has the same bits on all.
pub fn of(
    expression: &Expression,
    constants: &[Option<Real>],
    rounding: Rounding,
) -> Result<Expression> {
    let (builder, bounds) = bounds::of_nodes(expression, constants)?;
    let builder = &RefCell::new(builder);
    let word = |id: Id| Word { id, builder };
    let library = estimates::library(estimates::has_waves(expression));
    let mut balls: Vec<Option<Scaled>> = Vec::new();
    for ((node, own), constant) in expression.nodes.iter().zip(&bounds).zip(constants) {
        let ball = |place: usize| balls[node.operands[place]].expect("it is a double");
        let constant = constant.as_ref().map(|real| Number::of(real).ball());
        let constant = constant.filter(|ball| ball.radius < ball.high.abs() * power_of_two(-95));
        let is_moderate = constant.is_some_and(|ball| ball.high.abs() < power_of_two(1000));
        balls.push((node.ty == Type::F64).then(|| match (node.operator, constant) {
            _ if own.is_exact() => Scaled::exactly(word(own.low)).provided(!word(own.doubt)),
            (_, Some(constant)) if is_moderate => Scaled::exactly(word(own.low)).constant(constant),
            (Operator::Select, _) => {
                let Bounds { low, doubt, .. } = bounds[node.operands[0]];
                Scaled::choose(word(low), ball(1), ball(2)).provided(!word(doubt))
            }
            (Operator::Arithmetic(Arithmetic::Add), _) => ball(0) + ball(1),
            (Operator::Arithmetic(Arithmetic::Subtract), _) => ball(0) - ball(1),
            (Operator::Arithmetic(Arithmetic::Multiply), _) => ball(0) * ball(1),
            (Operator::Arithmetic(_), _) => ball(0) / ball(1),
            (Operator::MultiplyAdd, _) => ball(0) * ball(1) + ball(2),
            (Operator::Negate, _) => -ball(0),
            (Operator::Unary(Unary::Absolute), _) => ball(0).abs(),
            (Operator::Unary(Unary::SquareRoot), _) => ball(0).sqrt(),
            (Operator::Call(routine), _) => {
                functions::call(&library, routine.name, ball(0), ball(routine.arity - 1))
            }
            _ => unreachable!("the bounds of {node:?} are exact"),
        }));
    }
    let root = expression.outputs[0];
    let (ball, Bounds { low, high, doubt, .. }) =
        (balls[root].expect("it is a double"), bounds[root]);
    let outputs = outputs(ball, [word(low), word(high)], !word(doubt), rounding);
    let enclosure = builder.borrow().finish(&outputs.map(|word| word.id));
    Ok(estimates::without_calls(&enclosure))
}

/// Where the size of a ball lies among the doubles.
struct Place<'a> {
    nearest: Word<'a>,
    /// What its centre exceeds that by, in gaps above it.
    rest: Word<'a>,
    /// Its radius in the same gaps, rounded up.
    slack: Word<'a>,
    /// Whether the gap below the nearest double is only half of that above it.
    is_power_of_two: Word<'a>,
}

impl<'a> Place<'a> {
    fn of(size: Scaled<'a>) -> Self {
        let power = size.power.at_least(LEAST_UNIT - 200.0).at_most(1100.0);
        let unit = (power - 52.0).at_least(LEAST_UNIT);
        let factor = (power - unit).exp2();
        let gaps = size.centre.scaled(factor);
        // Only a subnormal number has a part of a gap in its high word.
        let part = gaps.high - gaps.high.rint();
        let rest = part + gaps.low;
        let rounding = (part.is(0.0) | gaps.low.is(0.0)).choose(0.0, rest.abs() * f64::EPSILON);
        let whole = gaps.high.rint() + rest.rint();
        let half_unit = (unit * 0.5).floor();
        Self {
            nearest: whole * half_unit.exp2() * (unit - half_unit).exp2(),
            rest: rest - rest.rint(),
            slack: size.radius * factor * 2.0 + rounding,
            is_power_of_two: whole.is(power_of_two(52)) & unit.gt(LEAST_UNIT),
        }
    }
}

/// The outputs for a value in `ball`, which is also between the `ends` where those `are_trusted`.
fn outputs<'a>(
    ball: Scaled<'a>,
    [low, high]: [Word<'a>; 2],
    are_trusted: Word<'a>,
    rounding: Rounding,
) -> [Word<'a>; 4] {
    const A_LITTLE: f64 = power_of_two(-200);
    let is_negative = ball.is_negative();
    let Place { nearest, rest, slack, is_power_of_two } = Place::of(ball.abs());
    let spans_nearest = rest.abs().le(slack) & slack.gt(0.0);
    let is_above = spans_nearest & are_trusted & nearest.le(is_negative.choose(-high, low));
    let is_below = spans_nearest & are_trusted & is_negative.choose(-low, high).le(nearest);
    let rest =
        is_above.choose(rest.at_least(A_LITTLE), is_below.choose(rest.at_most(-A_LITTLE), rest));
    let has_side = !spans_nearest | is_above | is_below;
    let in_own_gaps = (is_power_of_two & rest.lt(0.0)).choose(2.0, 1.0);
    let (rest, slack) = (rest * in_own_gaps, slack * in_own_gaps);

    let is_finite = nearest.lt(f64::INFINITY);
    let outward = (rest.gt(0.0) & is_finite).choose(nearest.stepped(1), nearest);
    let inward = (rest.lt(0.0) | !is_finite).choose(nearest.stepped(-1), nearest);
    let (rounded, is_clear) = match rounding {
        Rounding::Nearest => (nearest, has_side | !is_power_of_two),
        Rounding::Up => (is_negative.choose(inward, outward), has_side),
        Rounding::Down => (is_negative.choose(outward, inward), has_side),
        Rounding::Zero => (inward, has_side),
    };
    let has_nearest = slack.lt(MOST_SLACK) & ((rest.abs() + slack).lt(0.5) | slack.is(0.0));
    let is_decided = ball.has_a_sign() & (ball.power.gt(1024.0) | has_nearest & is_clear);

    let is_exact = are_trusted & (low.is(high) | !low.is(low) & !high.is(high));
    let signed = |size: Word<'a>| size.negated_if(is_negative);
    // No rounding takes -1 and 1 to one number.
    let end = |unknown: f64| is_exact.choose(low, is_decided.choose(signed(rounded), unknown));
    [is_exact.choose(low, signed(nearest)), end(-1.0), end(1.0), is_exact.choose(0.0, signed(rest))]
}
