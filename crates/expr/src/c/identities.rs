//! Textbook formulas that cancel in doubles, as functions that do not. In real numbers both are one.

use super::ctype::CType;
use crate::tree::{Builder, Id, Operator, Reading};
use crate::value::Type;

/// `1 + f(a)`, in terms of `a`. `f` is odd, so `1 - f(a)` is this for `-a`.
const ONE_PLUS: [(&str, &str); 2] = [("erf", "erfc(-a)"), ("tanh", "2 / (1 + exp(-2 * a))")];

impl Builder {
    fn is_one(&self, id: Id) -> bool {
        self.value_of(id).is_some_and(|value| value.to_f64() == 1.0)
    }

    /// The argument, if `id` is a call of the function `name`.
    fn argument_of(&self, id: Id, name: &str) -> Option<Id> {
        let node = self.node(id);
        matches!(node.operator, Operator::Call(routine) if routine.name == name)
            .then(|| node.operands[0])
    }

    /// For `left + right` or `left - right`: the other operand if it is 1 and that, and its sign.
    fn beside_one(&self, symbol: &str, left: Id, right: Id) -> Option<(Id, bool)> {
        match symbol {
            _ if self.reading == Reading::Rounded => None,
            "+" if self.is_one(right) => Some((left, false)),
            "+" | "-" if self.is_one(left) => Some((right, symbol == "-")),
            _ => None,
        }
    }

    /// A sum or a difference of real numbers, if it has a form that does not cancel.
    pub(super) fn without_cancelling(&mut self, symbol: &str, left: Id, right: Id) -> Option<Id> {
        if self.reading != Reading::Rounded && symbol == "-" && self.is_one(right) {
            let a = self.argument_of(left, "exp")?;
            return Some(self.formula("a == 0 ? 1.0 - 1.0 : expm1(a)", &[("a", a)]));
        }
        let (other, is_negated) = self.beside_one(symbol, left, right)?;
        let (a, formula) = ONE_PLUS
            .into_iter()
            .find_map(|(name, formula)| Some((self.argument_of(other, name)?, formula)))?;
        let a = if is_negated { self.negated(a, Type::F64) } else { a };
        Some(self.formula(formula, &[("a", a)]))
    }

    /// Remembers what `result` is one more than, if it is such a sum.
    pub(super) fn note_excess(&mut self, symbol: &str, [left, right]: [Id; 2], result: Id) {
        if let Some((other, is_negated)) =
            self.beside_one(symbol, left, right).filter(|_| self.type_of(result) == Type::F64)
        {
            let other = self.cast(other, CType::Full(Type::F64));
            let excess = if is_negated { self.negated(other, Type::F64) } else { other };
            self.excess_over_one.insert(result, excess);
        }
    }

    /// The logarithm of such a sum.
    pub(super) fn logarithm_near_one(&mut self, sum: Id) -> Option<Id> {
        let a = *self.excess_over_one.get(&sum)?;
        Some(self.formula("a == 0 ? 0.0 : log1p(a)", &[("a", a)]))
    }
}
