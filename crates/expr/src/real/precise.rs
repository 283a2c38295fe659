//! Evaluating an expression in real numbers at one input, to a chosen precision.

use std::cmp::Ordering;

use dashu_ratio::RBig;

use super::interval::{Interval, fraction};
use super::transcendental;
use crate::bounding::{self, Side};
use crate::reference;
use crate::tree::{Arithmetic, Expression, Node, Operator, Unary};
use crate::value::{Type, Value};

/// From 2^51 on, an odd double may be a whole number or a tie between two.
pub const COARSE_DOUBLES: f64 = (1u64 << 51) as f64;

#[derive(Clone, Debug)]
pub enum Real {
    /// A number that a C type holds, an infinity or a NaN.
    Plain(Value),
    /// Any other number.
    Within(Interval),
}

impl Real {
    pub fn double(number: f64) -> Self {
        Self::Plain(Value::double(number))
    }

    fn of(interval: Interval, bits: usize) -> Option<Self> {
        let interval = interval.shortened(bits)?;
        let [low, high] = interval.ends();
        Some(if low == high { Self::double(low + 0.0) } else { Self::Within(interval) })
    }

    /// The nearest doubles at or around the number.
    pub fn ends(&self) -> [f64; 2] {
        match self {
            Self::Plain(value) => [value.to_f64(); 2],
            Self::Within(interval) => interval.ends(),
        }
    }

    /// Doubles that round to any narrower format as the least and greatest possible values do.
    pub fn inside(&self) -> [f64; 2] {
        let [low, high] = self.ends();
        [Side::Low, Side::High].map(|side| bounding::inside(side, low, high))
    }

    pub fn nearby(&self) -> f64 {
        match self {
            Self::Plain(value) => value.to_f64(),
            Self::Within(Interval { low, high }) => ((low + high) / RBig::from(2)).to_f64().value(),
        }
    }

    /// Whether this is a zero, an infinity or a NaN, for which IEEE 754 has the rules.
    pub fn is_special(&self) -> bool {
        matches!(self, Self::Plain(value) if value.to_f64() == 0.0 || !value.to_f64().is_finite())
    }

    /// The number must be finite.
    pub fn interval(&self) -> Interval {
        match self {
            Self::Plain(value) => Interval::point(fraction(value.to_f64())),
            Self::Within(interval) => interval.clone(),
        }
    }

    fn negated(&self) -> Self {
        match self {
            Self::Plain(value) => Self::double(-value.to_f64()),
            Self::Within(interval) => Self::Within(interval.clone().negated()),
        }
    }

    /// A double of the same sign, if the sign is known.
    fn like(&self) -> Option<f64> {
        let [low, high] = self.inside();
        (low.is_sign_negative() == high.is_sign_negative()).then_some(low)
    }
}

/// The value of each real operation that is the same at every input.
pub fn constants(expression: &Expression, bits: usize) -> Vec<Option<Real>> {
    let values = evaluate(expression, None, bits).into_iter().zip(&expression.nodes);
    values.map(|(value, node)| value.filter(|_| node.is_real())).collect()
}

/// The value of each node for these `columns`, where `bits` bits suffice to say anything.
pub fn evaluate(
    expression: &Expression,
    columns: Option<&[u64]>,
    bits: usize,
) -> Vec<Option<Real>> {
    let mut values: Vec<Option<Real>> = Vec::with_capacity(expression.nodes.len());
    for node in &expression.nodes {
        let operand = |place: usize| values[node.operands[place]].as_ref();
        let value = if matches!(node.operator, Operator::Input | Operator::Column(_)) {
            columns.map(|columns| {
                Real::Plain(reference::apply(node, |_| unreachable!(), columns, &[]))
            })
        } else if node.operator == Operator::Select {
            operand(0)
                .and_then(|condition| operand(if condition.nearby() != 0.0 { 1 } else { 2 }))
                .cloned()
        } else {
            let operands: Option<Vec<_>> = (0..node.operands.len()).map(operand).collect();
            operands.and_then(|operands| apply(node, &operands, expression.tables(), bits))
        };
        values.push(value);
    }
    values
}

fn apply(node: &Node, operands: &[&Real], tables: &[u64], bits: usize) -> Option<Real> {
    let plainly = |values: &[Value]| reference::apply(node, |place| values[place], &[], tables);
    let plain =
        |operand: &&Real| if let Real::Plain(value) = operand { Some(*value) } else { None };
    let values: Option<Vec<Value>> = operands.iter().map(plain).collect();
    match (node.operator, operands, values) {
        (Operator::Call(routine), ..) if routine.on_cpu.is_none() => None,
        (.., Some(values)) if !node.is_real() => Some(Real::Plain(plainly(&values))),
        (Operator::Arithmetic(Arithmetic::Add), [a, b], _) => sum(a, b, bits),
        (Operator::Arithmetic(Arithmetic::Subtract), [a, b], _) => sum(a, &b.negated(), bits),
        (Operator::Arithmetic(operation), [a, b], _) => scaled(operation, a, b, bits),
        (Operator::MultiplyAdd, [a, b, c], _) => {
            sum(&scaled(Arithmetic::Multiply, a, b, bits)?, c, bits)
        }
        (Operator::Unary(Unary::SquareRoot), ..) => call("sqrt", |x, _| x.sqrt(), operands, bits),
        (Operator::Call(routine), ..) => call(routine.name, routine.on_cpu?.1, operands, bits),
        (Operator::Negate, [a], _) => Some(a.negated()),
        (Operator::Unary(Unary::Absolute), [a], _) => {
            Some(if a.like()? < 0.0 { a.negated() } else { (*a).clone() })
        }
        (Operator::Compare(_), [a, b], _) => {
            let is_itself = node.operands[0] == node.operands[1];
            let difference = if is_itself { 0.0 } else { sum(a, &b.negated(), bits)?.like()? };
            Some(Real::Plain(plainly(&[difference, 0.0].map(Value::double))))
        }
        (Operator::Unary(_) | Operator::Convert | Operator::Narrow(_), [a], _) => {
            let ends = a.inside();
            let [first, last] = ends.map(|end| plainly(&[Value::double(end)]));
            let is_fine = node.ty == Type::F32 || ends[0].abs() < COARSE_DOUBLES;
            let hides_the_middle = first.to_f64().is_nan() && a.like().is_none();
            (first == last && is_fine && !hides_the_middle).then_some(Real::Plain(first))
        }
        _ => None,
    }
}

fn sum(a: &Real, b: &Real, bits: usize) -> Option<Real> {
    let is_finite = |number: &Real| !number.is_special() || number.nearby() == 0.0;
    if is_finite(a) && is_finite(b) && !(a.is_special() && b.is_special()) {
        return Real::of(a.interval().plus(&b.interval()), bits);
    }
    let [a, b] = [a, b].map(|number| if number.is_special() { number.nearby() } else { 1.0 });
    Some(Real::double(a + b))
}

/// A product or a quotient.
fn scaled(operation: Arithmetic, a: &Real, b: &Real, bits: usize) -> Option<Real> {
    let divides = operation == Arithmetic::Divide;
    if a.is_special() || b.is_special() {
        let [a, b] = [a.like()?, b.like()?];
        return Some(Real::double(if divides { a / b } else { a * b }));
    }
    let factor = if divides { b.interval().reciprocal()? } else { b.interval() };
    Real::of(a.interval().times(&factor), bits)
}

/// The function `name`, which is `plainly` in doubles.
fn call(name: &str, plainly: fn(f64, f64) -> f64, operands: &[&Real], bits: usize) -> Option<Real> {
    let x = operands[0];
    let y = operands[operands.len() - 1];
    let ([x_low, x_high], [y_low, y_high]) = (x.inside(), y.inside());
    let plain = plainly(x_low, y_low);
    let are_plain = operands.iter().all(|operand| matches!(operand, Real::Plain(_)));
    if x.is_special() || y.is_special() {
        if name == "hypot" && plain.is_finite() && !are_plain {
            let other = if x.is_special() { y } else { x };
            return Some(if other.like()? < 0.0 { other.negated() } else { other.clone() });
        }
        if plain.total_cmp(&plainly(x_high, y_high)) != Ordering::Equal {
            return None;
        }
        // The angles among these are multiples of a quarter of pi, and the rest are exact.
        let is_angle = matches!(name, "acos" | "atan" | "atan2") && plain.abs() > 0.0;
        return match is_angle {
            true => Real::of(transcendental::nearest_quarter_of_pi(plain, bits), bits),
            false => Some(Real::double(plain)),
        };
    }
    let is_pole = plain.is_infinite() && matches!(name, "log1p" | "atanh" | "tanpi");
    if are_plain && (plain.is_nan() || is_pole) {
        return Some(Real::double(plain));
    }
    match transcendental::enclose(name, &x.interval(), &y.interval(), bits)? {
        // A zero has the sign that the library gives it.
        transcendental::Outcome::Value(interval)
            if interval.is_exact() && interval.low.is_zero() =>
        {
            Some(Real::double(if plain == 0.0 { plain } else { 0.0 }))
        }
        transcendental::Outcome::Value(interval) => Real::of(interval, bits),
        transcendental::Outcome::Undefined => Some(Real::double(f64::NAN)),
    }
}
