//! An expression's nodes, for callers that match them against patterns or take one row at a time.

use crate::reference;
use crate::tree::{Arithmetic, Builder, Expression, Id, Operator};
use crate::value::{Type, Value};

impl Expression {
    /// The number of its nodes.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// The operator, the operands and the type of the node `id`.
    pub fn node(&self, id: Id) -> (Operator, &[Id], Type) {
        let node = &self.nodes[id];
        (node.operator, &node.operands, node.ty)
    }

    /// The node of each output.
    pub fn output_ids(&self) -> &[Id] {
        &self.outputs
    }

    /// As [`Self::evaluate_all`], but it keeps its nodes' `values` where the caller has room for them.
    pub fn evaluate_in<'a>(
        &'a self,
        values: &'a mut Vec<Value>,
        columns: &[u64],
    ) -> impl ExactSizeIterator<Item = Value> + use<'a> {
        values.clear();
        for node in &self.nodes {
            let operand = |place: usize| values[node.operands[place]];
            values.push(reference::apply(node, operand, columns, &self.tables));
        }
        self.outputs.iter().map(|&id| values[id])
    }
}

impl Builder {
    /// The constant that the integer node `new` adds to the node `old`, if that is all it does.
    pub fn offset(&self, new: Id, old: Id) -> Option<i128> {
        let node = self.node(new);
        let (sign, change) = match (node.operator, &node.operands[..]) {
            (Operator::Arithmetic(Arithmetic::Add), &[start, change]) if start == old => {
                (1, change)
            }
            (Operator::Arithmetic(Arithmetic::Subtract), &[start, change]) if start == old => {
                (-1, change)
            }
            _ => return None,
        };
        self.value_of(change).filter(|_| !node.ty.is_float()).map(|own| sign * own.integer())
    }
}
