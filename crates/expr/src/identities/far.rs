//! Logarithms and quotients of exponentials that leave the range of doubles.
//!
//! Where all the exponents are multiples of one number `t`, every part of a formula is
//! `factor * exp(rate * |t|)` on each side of zero. The rates are then known beforehand, and cancel.

use super::{MAX_DEPTH, Rewriter};
use crate::tree::Arithmetic::{self, Add, Divide, Multiply, Subtract};
use crate::tree::{Id, Operator, Unary};
use crate::value::Type;

/// `b` or `c` where `a` is far above or below zero, and otherwise `d`, the written form. That also
/// has IEEE 754's answer at infinity.
const WHERE_FAR: &str = "fabs(a) > 16 && !isinf(a) ? a > 0 ? b : c : d";

/// The number `t` on one side of zero.
#[derive(Clone, Copy)]
struct Side {
    /// The written node.
    t: Id,
    sign: f64,
    /// The new node for `|t|`.
    size: Id,
}

#[derive(Clone, Copy)]
struct Scaled {
    factor: Id,
    rate: f64,
}

impl Rewriter<'_> {
    /// The written node `id`, given its form `near` for small exponents.
    pub(super) fn without_overflow(&mut self, id: Id, near: Id) -> Id {
        let is_logarithm = self.call(id).is_some_and(|(name, _)| name.starts_with("log"));
        let may_overflow = is_logarithm || matches!(self.operation(id), Some((Divide, ..)));
        let Some(t) = may_overflow.then(|| self.exponent(id, MAX_DEPTH)).flatten() else {
            return near;
        };
        let size = self.formula("fabs(a)", &[self.copies[t]]);
        match [1.0, -1.0].map(|sign| self.far_form(id, Side { t, sign, size })) {
            [None, None] => near,
            [above, below] => {
                let [above, below] = [above, below].map(|form| form.unwrap_or(near));
                self.formula(WHERE_FAR, &[self.copies[t], above, below, near])
            }
        }
    }

    fn far_form(&mut self, id: Id, side: Side) -> Option<Id> {
        if let Some((_, above, below)) = self.operation(id) {
            let [above, below] = [above, below].map(|id| self.scaled(id, side, MAX_DEPTH));
            return (above.rate != 0.0 && below.rate != 0.0).then(|| {
                let quotient = self.combined(Divide, above, below, side);
                self.factor_at(quotient, 0.0, side)
            });
        }
        let (name, argument) = self.call(id)?;
        let mut argument = self.scaled(argument, side, MAX_DEPTH);
        if name == "log1p" {
            let one = self.scaled_constant(1.0, 0.0);
            argument = self.combined(Add, argument, one, side);
        }
        let formula = match name {
            "log2" => "(a * b + log(c)) / M_LN2",
            "log10" => "(a * b + log(c)) / M_LN10",
            _ => "a * b + log(c)",
        };
        let rate = self.constant(argument.rate);
        (argument.rate != 0.0).then(|| self.formula(formula, &[rate, side.size, argument.factor]))
    }

    /// The `t` of the first exponential at or below `id`.
    fn exponent(&self, id: Id, depth: u32) -> Option<Id> {
        let depth = depth.checked_sub(1)?;
        match self.call(id) {
            Some(("exp" | "expm1" | "sinh" | "cosh", exponent)) => Some(self.multiple(exponent).1),
            _ => self.nodes[id].operands.iter().find_map(|&id| self.exponent(id, depth)),
        }
    }

    /// A written node as a multiple of another. The multiple is short, so sums of them are exact.
    fn multiple(&self, mut id: Id) -> (f64, Id) {
        let mut multiple = 1.0f64;
        loop {
            let node = &self.nodes[id];
            let factor = match (node.operator, self.operation(id)) {
                (Operator::Negate, _) => Some(-1.0),
                (Operator::Convert, _) => (node.ty == Type::F64).then_some(1.0),
                (_, Some((Multiply, _, b))) => self.number(b),
                (_, Some((Divide, _, b))) => (self.number(b) == Some(2.0)).then_some(0.5),
                _ => None,
            };
            let is_short = |number: f64| (16.0 * number).fract() == 0.0 && number.abs() <= 16.0;
            match factor.filter(|&factor| is_short(factor) && is_short(factor * multiple)) {
                Some(factor) => (multiple, id) = (factor * multiple, node.operands[0]),
                None => return (multiple, id),
            }
        }
    }

    fn scaled(&mut self, id: Id, side: Side, depth: u32) -> Scaled {
        self.scaled_from_parts(id, side, depth)
            .unwrap_or(Scaled { factor: self.copies[id], rate: 0.0 })
    }

    fn scaled_from_parts(&mut self, id: Id, side: Side, depth: u32) -> Option<Scaled> {
        let depth = depth.checked_sub(1)?;
        if let Some((operation, a, b)) = self.operation(id) {
            let [a, b] = [a, b].map(|id| self.scaled(id, side, depth));
            return Some(self.combined(operation, a, b, side));
        }
        let node = &self.nodes[id];
        let power = match (node.operator, self.call(id)) {
            (Operator::Negate, _) => Some(1.0),
            (Operator::Unary(Unary::SquareRoot), _) => Some(0.5),
            (_, Some(("pow", _))) => {
                self.number(node.operands[1]).filter(|n| [2.0, 3.0].contains(n))
            }
            _ => None,
        };
        if let Some(power) = power.filter(|_| node.ty == Type::F64) {
            let Scaled { factor, rate } = self.scaled(node.operands[0], side, depth);
            let mut operands = Vec::from_iter(node.operands.iter().map(|&id| self.copies[id]));
            operands[0] = factor;
            let factor = self.builder.add(node.operator, &operands, node.ty);
            return Some(Scaled { factor, rate: rate * power });
        }
        let (name, exponent) = self.call(id)?;
        let (multiple, t) = self.multiple(exponent);
        let rate = (t == side.t).then_some(multiple * side.sign)?;
        let terms = match name {
            "exp" => return Some(self.scaled_constant(1.0, rate)),
            "expm1" => [(1.0, rate), (-1.0, 0.0)],
            "cosh" => [(0.5, rate.abs()), (0.5, -rate.abs())],
            "sinh" => [(0.5, rate), (-0.5, -rate)],
            _ => return None,
        };
        let [a, b] = terms.map(|(factor, rate)| self.scaled_constant(factor, rate));
        Some(self.combined(Add, a, b, side))
    }

    fn scaled_constant(&mut self, factor: f64, rate: f64) -> Scaled {
        Scaled { factor: self.constant(factor), rate }
    }

    fn combined(&mut self, operation: Arithmetic, a: Scaled, b: Scaled, side: Side) -> Scaled {
        let (rate, [a, b]) = match operation {
            Add | Subtract => {
                let rate = a.rate.max(b.rate);
                (rate, [a, b].map(|term| self.factor_at(term, rate, side)))
            }
            Multiply => (a.rate + b.rate, [a.factor, b.factor]),
            _ => (a.rate - b.rate, [a.factor, b.factor]),
        };
        Scaled { factor: self.arithmetic(operation, a, b), rate }
    }

    /// The factor that `number` has at another `rate`.
    fn factor_at(&mut self, number: Scaled, rate: f64, side: Side) -> Id {
        if number.rate == rate {
            return number.factor;
        }
        let spare_rate = self.constant(number.rate - rate);
        self.formula("a * exp(b * c)", &[number.factor, spare_rate, side.size])
    }
}
