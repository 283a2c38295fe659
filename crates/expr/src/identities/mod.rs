//! Textbook formulas that cancel or overflow in doubles, in forms that do not.
//!
//! In real numbers both forms are one, so no rule changes a value. Each looks at the nodes as they
//! were written, and builds on their copies, which earlier rules may have improved.

mod far;
mod near_one;

use crate::library::Maths;
use crate::tree::{Arithmetic, Builder, Expression, Id, Node, Operator, Reading};
use crate::value::{Type, Value};

/// How many operations below a node a rule looks. The work doubles with each.
const MAX_DEPTH: u32 = 6;

pub fn apply(written: &Expression, reading: Reading) -> Expression {
    let mut builder = Builder::reading(reading);
    let outputs = written.copy_into(&mut builder, |builder, copies| {
        let id = copies.len() - 1;
        let nodes = &written.nodes;
        let mut rewriter = Rewriter { nodes, copies, builder };
        nodes[id].is_real().then(|| {
            let near = rewriter.without_pi(id).or_else(|| rewriter.without_cancelling(id));
            rewriter.without_overflow(id, near.unwrap_or(copies[id]))
        })
    });
    builder.finish(&outputs)
}

struct Rewriter<'a> {
    nodes: &'a [Node],
    copies: &'a [Id],
    builder: &'a mut Builder,
}

impl Rewriter<'_> {
    /// The value of a written node, if it is a constant.
    fn number(&self, id: Id) -> Option<f64> {
        let Node { operator: Operator::Constant(bits), ty, .. } = self.nodes[id] else {
            return None;
        };
        Some(ty.value(bits).to_f64())
    }

    /// The function's name and its first argument, if a written node is a call.
    fn call(&self, id: Id) -> Option<(&'static str, Id)> {
        match self.nodes[id].operator {
            Operator::Call(routine) if routine.maths != Maths::Exact => {
                Some((routine.name, self.nodes[id].operands[0]))
            }
            _ => None,
        }
    }

    /// The operation and its operands, if a written node is arithmetic on doubles.
    fn operation(&self, id: Id) -> Option<(Arithmetic, Id, Id)> {
        match (self.nodes[id].operator, &self.nodes[id].operands[..]) {
            (Operator::Arithmetic(operation), &[a, b]) if self.nodes[id].is_real() => {
                Some((operation, a, b))
            }
            _ => None,
        }
    }

    fn constant(&mut self, number: f64) -> Id {
        self.builder.constant(Value::double(number))
    }

    fn arithmetic(&mut self, operation: Arithmetic, a: Id, b: Id) -> Id {
        self.builder.arithmetic(operation, Type::F64, a, b)
    }

    /// `formula`, in which the new nodes `variables` are called `a`, `b`, `c` and `d`.
    fn formula(&mut self, formula: &'static str, variables: &[Id]) -> Id {
        let named = ["a", "b", "c", "d"].into_iter().zip(variables.iter().copied());
        self.builder.formula(formula, &Vec::from_iter(named))
    }

    /// A wave of a multiple of pi. Its zeros are exact, which no precision would show.
    fn without_pi(&mut self, id: Id) -> Option<Id> {
        let (name, angle) = self.call(id)?;
        let formula = match name {
            "sin" => "sinpi(a)",
            "cos" => "cospi(a)",
            "tan" => "sinpi(a) / cospi(a)",
            _ => return None,
        };
        let half_turns = self.over_pi(angle, MAX_DEPTH)?;
        Some(self.formula(formula, &[half_turns]))
    }

    fn over_pi(&mut self, id: Id, depth: u32) -> Option<Id> {
        let depth = depth.checked_sub(1)?;
        if let Some(("acos", cosine)) = self.call(id) {
            return (self.number(cosine) == Some(-1.0)).then(|| self.constant(1.0));
        }
        if self.nodes[id].operator == Operator::Negate {
            let opposite = self.over_pi(self.nodes[id].operands[0], depth)?;
            return Some(self.builder.negated(opposite, Type::F64));
        }
        let (operation, a, b) = self.operation(id)?;
        let orders: &[_] = match operation {
            Arithmetic::Multiply => &[(a, b), (b, a)],
            Arithmetic::Divide => &[(a, b)],
            _ => &[],
        };
        let (factor, other) =
            orders.iter().find_map(|&(a, b)| Some((self.over_pi(a, depth)?, self.copies[b])))?;
        Some(self.arithmetic(operation, factor, other))
    }
}
