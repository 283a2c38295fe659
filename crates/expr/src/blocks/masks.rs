//! Truths as masks, with one bit a lane.
//!
//! Most of a model's step is conditions. As masks they hardly touch the cache, and one word of logic
//! serves 64 lanes.

use crate::tree::{Arithmetic, Comparison, Expression, Id, Node, Operator};
use crate::value::Type;

/// The nodes of an expression, each also as a mask if it can be a condition. Most are never needed.
///
/// Every `Select` takes a mask.
pub struct Masked {
    pub nodes: Vec<Node>,
    pub are_masks: Vec<bool>,
    pub outputs: Vec<Id>,
}

/// What has become of a node.
#[derive(Clone, Copy)]
struct Forms {
    value: Id,
    /// Where the value is not 0.
    mask: Id,
    /// Whether the value is sure to be 0 or 1.
    is_truth: bool,
}

impl Masked {
    pub fn new(expression: &Expression) -> Self {
        use Arithmetic::{And, Or, Xor};
        let mut masked = Self { nodes: Vec::new(), are_masks: Vec::new(), outputs: Vec::new() };
        let [zero, one, all] = [0, 1, u32::MAX].map(|bits| {
            let operator = Operator::Constant(bits.into());
            masked.add(Node { operator, operands: Vec::new(), ty: Type::I32 }, false)
        });
        let mut forms: Vec<Forms> = Vec::with_capacity(expression.nodes.len());
        for node in &expression.nodes {
            let operands = Vec::from_iter(node.operands.iter().map(|&id| forms[id]));
            let mut values = Vec::from_iter(operands.iter().map(|operand| operand.value));
            let is_zero = |id: Id| expression.nodes[id].operator == Operator::Constant(0);
            let logic = match (node.operator, &operands[..]) {
                (Operator::Arithmetic(operation @ (And | Or | Xor)), &[left, right])
                    if left.is_truth && right.is_truth =>
                {
                    Some(masked.mask(Operator::Arithmetic(operation), [left.mask, right.mask]))
                }
                (Operator::Compare(Comparison::Equal), &[left, _])
                    if left.is_truth && is_zero(node.operands[1]) =>
                {
                    Some(masked.mask(Operator::Arithmetic(Xor), [left.mask, all]))
                }
                (Operator::Compare(Comparison::NotEqual), &[left, _])
                    if left.is_truth && is_zero(node.operands[1]) =>
                {
                    Some(left.mask)
                }
                _ => None,
            };
            let mut operator = node.operator;
            let is_column = |&id: &Id| matches!(expression.nodes[id].operator, Operator::Column(_));
            // Columns are values already, and one step makes a value of them.
            if let Some(mask) = logic.filter(|_| !node.operands.iter().all(is_column)) {
                (operator, values) = (Operator::Select, vec![mask, one, zero]);
            } else if operator == Operator::Select {
                values[0] = operands[0].mask;
            }
            let value = masked.add(Node { operator, operands: values, ty: node.ty }, false);
            let is_comparison = matches!(operator, Operator::Compare(_));
            let mask = logic.unwrap_or_else(|| match is_comparison {
                true => masked.mask(operator, [operands[0].value, operands[1].value]),
                false => masked.mask(Operator::Compare(Comparison::NotEqual), [value, zero]),
            });
            let is_truth = match operator {
                Operator::Column(column) if node.ty == Type::I32 => {
                    expression.truth_columns.contains(&column)
                }
                _ => logic.is_some() || is_comparison,
            };
            forms.push(Forms { value, mask, is_truth });
        }
        masked.outputs = expression.outputs.iter().map(|&id| forms[id].value).collect();
        masked
    }

    fn add(&mut self, node: Node, is_mask: bool) -> Id {
        self.nodes.push(node);
        self.are_masks.push(is_mask);
        self.nodes.len() - 1
    }

    fn mask(&mut self, operator: Operator, operands: [Id; 2]) -> Id {
        self.add(Node { operator, operands: operands.into(), ty: Type::I32 }, true)
    }
}
