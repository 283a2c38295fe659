//! Statements that a thread skips where a condition makes their values needless.

use std::collections::HashMap;
use std::fmt::Write;

use super::{cost_of, operation, returned, type_name};
use crate::tree::{Arithmetic, Expression, Id, Operator};

/// A branch costs a few instructions, and keeps the compiler from interleaving the work around it.
const COST_FOR_BRANCH: u64 = 30;

/// The statements of a function of columns, each of which has the text that `column` gives it.
///
/// Its [`Expression::tables`] are at `tables`, and it returns as [`super::definitions`] do.
pub fn definitions_over(expression: &Expression, column: &dyn Fn(usize) -> String) -> String {
    let conditions = conditions(expression);
    let mut printer = Printer { expression, column, waiting: HashMap::new(), text: String::new() };
    for (id, node) in expression.nodes.iter().enumerate() {
        // A condition is the first operand of what it guards, and so is printed first.
        for condition in node.operands.iter().filter_map(|&operand| conditions[operand]) {
            if Some(condition) != conditions[id] {
                printer.release(condition);
            }
        }
        match conditions[id] {
            Some(condition) => printer.waiting.entry(condition).or_default().push(id),
            None => printer.define(id),
        }
    }
    printer.text + &returned(expression)
}

/// For each node, another such that its value only matters where that one is not 0.
fn conditions(expression: &Expression) -> Vec<Option<Id>> {
    // The outer option says whether any user has been seen.
    let mut found: Vec<Option<Option<Id>>> = vec![None; expression.nodes.len()];
    expression.outputs.iter().for_each(|&id| found[id] = Some(None));
    for (id, node) in expression.nodes.iter().enumerate().rev() {
        let outer = found[id].flatten();
        let guards =
            matches!(node.operator, Operator::Select | Operator::Arithmetic(Arithmetic::And));
        for (place, &operand) in node.operands.iter().enumerate() {
            let condition = outer.or((guards && place == 1).then_some(node.operands[0]));
            let is_shared = found[operand].is_none_or(|earlier| earlier == condition);
            found[operand] = Some(condition.filter(|_| is_shared));
        }
    }
    found.into_iter().map(Option::flatten).collect()
}

struct Printer<'a> {
    expression: &'a Expression,
    column: &'a dyn Fn(usize) -> String,
    /// By their condition, the nodes that wait until something outside it needs one of them.
    waiting: HashMap<Id, Vec<Id>>,
    text: String,
}

impl Printer<'_> {
    fn line(&mut self, line: impl std::fmt::Display) {
        writeln!(self.text, "    {line}").expect("strings grow");
    }

    fn value(&self, id: Id) -> String {
        operation(&self.expression.nodes, &self.expression.nodes[id], self.column)
    }

    fn define(&mut self, id: Id) {
        let ty = type_name(self.expression.nodes[id].ty);
        self.line(format_args!("const {ty} v{id} = {};", self.value(id)));
    }

    fn release(&mut self, condition: Id) {
        let nodes = &self.expression.nodes;
        let ids = self.waiting.remove(&condition).unwrap_or_default();
        if ids.iter().map(|&id| cost_of(&nodes[id])).sum::<u64>() < COST_FOR_BRANCH {
            return ids.into_iter().for_each(|id| self.define(id));
        }
        ids.iter()
            .for_each(|&id| self.line(format_args!("{} v{id} = 0;", type_name(nodes[id].ty))));
        self.line(format_args!("if (v{condition}) {{"));
        ids.iter().for_each(|&id| self.line(format_args!("    v{id} = {};", self.value(id))));
        self.line("}");
    }
}
