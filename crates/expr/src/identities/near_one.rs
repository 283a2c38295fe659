//! Differences and logarithms of numbers near 1, from their excess over 1.

use super::{MAX_DEPTH, Rewriter};
use crate::tree::Arithmetic::{Add, Divide, Multiply, Subtract};
use crate::tree::{Id, Operator, Unary};
use crate::value::Type;

/// `c` where `a` and `b` are near 1, and otherwise `d`, the written form. That stays in use further
/// away, where it is as good and keeps exact values such as `exp2(3) - 1` exact.
const WHERE_NEAR_ONE: &str = "a > 0.875 & a < 1.125 & b > 0.875 & b < 1.125 ? c : d";

impl Rewriter<'_> {
    pub(super) fn without_cancelling(&mut self, id: Id) -> Option<Id> {
        match (self.operation(id), self.call(id)) {
            (Some((Add, a, b)), _) if self.number(b) == Some(1.0) => self.one_plus(a, false),
            (Some((Add, a, b)), _) if self.number(b) == Some(-1.0) => self.difference(id, a, None),
            (Some((Subtract, a, b)), _) if self.number(a) == Some(1.0) => {
                self.one_plus(b, true).or_else(|| self.difference(id, a, Some(b)))
            }
            (Some((Subtract, a, b)), _) => {
                self.difference(id, a, Some(b).filter(|&b| self.number(b) != Some(1.0)))
            }
            (_, Some((name, argument))) => self.logarithm(id, name, argument),
            _ => None,
        }
    }

    /// 1 plus or minus a function that has a counterpart for just that.
    fn one_plus(&mut self, term: Id, is_minus: bool) -> Option<Id> {
        let root = match (self.operation(term), self.call(term)) {
            (Some((Multiply, a, b)), _) if a == b => Some(a),
            (_, Some(("pow", a))) if self.number(self.nodes[term].operands[1]) == Some(2.0) => {
                Some(a)
            }
            _ => None,
        };
        let (name, argument) = self.call(root.unwrap_or(term))?;
        let formula = match (name, is_minus) {
            ("tanh", true) if root.is_some() => "1 / cosh(a) / cosh(a)",
            _ if root.is_some() => return None,
            ("erf", false) => "erfc(-a)",
            ("erf", true) => "erfc(a)",
            ("tanh", false) => "2 / (1 + exp(-2 * a))",
            ("tanh", true) => "2 / (1 + exp(2 * a))",
            ("exp", true) => "a == 0 ? 1.0 - 1.0 : -expm1(a)",
            _ => return None,
        };
        Some(self.formula(formula, &[self.copies[argument]]))
    }

    /// The node `id`, which is `a` minus `b`, or minus 1.
    fn difference(&mut self, id: Id, a: Id, b: Option<Id>) -> Option<Id> {
        if let (Some(("exp", exponent)), None) = (self.call(a), b) {
            return Some(self.formula("a == 0 ? 1.0 - 1.0 : expm1(a)", &[self.copies[exponent]]));
        }
        let mut excess = self.excess(a, MAX_DEPTH)?;
        if let Some(b) = b {
            let of_b = self.excess(b, MAX_DEPTH)?;
            excess = self.arithmetic(Subtract, excess, of_b);
        }
        // A zero must have the sign of a difference.
        let near = self.formula("a == 0 ? 1.0 - 1.0 : a", &[excess]);
        let [a, b, written] = [a, b.unwrap_or(a), id].map(|id| self.copies[id]);
        Some(self.formula(WHERE_NEAR_ONE, &[a, b, near, written]))
    }

    fn logarithm(&mut self, id: Id, name: &str, argument: Id) -> Option<Id> {
        let formula = match name {
            "log" => "a == 0 ? 0.0 : log1p(a)",
            "log2" => "a == 0 ? 0.0 : log1p(a) / M_LN2",
            "log10" => "a == 0 ? 0.0 : log1p(a) / M_LN10",
            _ => return None,
        };
        let excess = self.excess(argument, MAX_DEPTH)?;
        let near = self.formula(formula, &[excess]);
        let is_one_plus = match self.operation(argument) {
            Some((Add, _, one) | (Subtract, one, _)) => self.number(one) == Some(1.0),
            _ => false,
        };
        if name == "log" && is_one_plus {
            return Some(near);
        }
        let [argument, written] = [argument, id].map(|id| self.copies[id]);
        Some(self.formula(WHERE_NEAR_ONE, &[argument, argument, near, written]))
    }

    /// A new node for the written node `id` minus 1, if it can be had without that subtraction.
    fn excess(&mut self, id: Id, depth: u32) -> Option<Id> {
        let depth = depth.checked_sub(1)?;
        if let Some(number) = self.number(id) {
            return (number == 1.0).then(|| self.constant(0.0));
        }
        let operands = &self.nodes[id].operands;
        if let Some((name, first)) = self.call(id) {
            let formula = match name {
                "exp" => "expm1(a)",
                "exp2" => "expm1(a * M_LN2)",
                "exp10" => "expm1(a * M_LN10)",
                "pow" if self.number(first).is_some_and(|base| base > 0.0 && base.is_finite()) => {
                    "expm1(b * log(a))"
                }
                "cos" => "-2 * sin(a / 2) * sin(a / 2)",
                "cosh" => "2 * sinh(a / 2) * sinh(a / 2)",
                _ => return None,
            };
            return Some(
                self.formula(formula, &Vec::from_iter(operands.iter().map(|&id| self.copies[id]))),
            );
        }
        if self.nodes[id].operator == Operator::Unary(Unary::SquareRoot) && self.nodes[id].is_real()
        {
            let excess = self.excess(operands[0], depth)?;
            return Some(self.formula("a / (b + 1)", &[excess, self.copies[id]]));
        }
        let (operation, a, b) = self.operation(id)?;
        let [of_a, of_b] = [a, b].map(|operand| self.excess(operand, depth));
        let [a_is_one, b_is_one] = [a, b].map(|operand| self.number(operand) == Some(1.0));
        let [a, b] = [a, b].map(|id| self.copies[id]);
        Some(match (operation, of_a, of_b) {
            (Add, ..) if b_is_one => a,
            (Subtract, ..) if a_is_one => self.builder.negated(b, Type::F64),
            (Add | Subtract, Some(of_a), _) => self.arithmetic(operation, of_a, b),
            (Add, _, Some(of_b)) => self.arithmetic(Add, a, of_b),
            (Multiply, Some(of_a), Some(of_b)) => self.formula("a + b + a * b", &[of_a, of_b]),
            (Divide, Some(of_a), Some(of_b)) => self.formula("(a - b) / c", &[of_a, of_b, b]),
            _ => return None,
        })
    }
}
