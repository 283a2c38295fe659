//! Expressions as lists of typed operations, and the builder that simplifies them.

use std::collections::HashMap;

use indexmap::IndexSet;

use crate::reference;
use crate::value::{Type, Value};

/// A node's place in its list. Operands always come before their users.
pub(crate) type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operator {
    Input,
    Constant(u64),
    /// Two operands of the node's type.
    Arithmetic(Arithmetic),
    /// Two operands of one type. The result is 0 or 1.
    Compare(Comparison),
    /// An `int32_t`, then the results for when it is not zero and for when it is.
    Select,
    /// Flips the sign of a floating-point number.
    Negate,
    /// C's conversion to the node's type.
    Convert,
    /// The floating-point number with the bits of an integer.
    FromBits,
    /// The bits of a floating-point number. Devices make different NaNs, so all give one pattern.
    ToBits,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub operator: Operator,
    pub operands: Vec<Id>,
    pub ty: Type,
}

/// A function of the 32-bit input `x`. Parse one from its text in C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expression {
    /// Each is needed for the result, which is the last.
    pub(crate) nodes: Vec<Node>,
}

impl Expression {
    /// The value for the input `x`.
    pub fn evaluate(&self, x: u32) -> Value {
        let mut values: Vec<Value> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            values.push(reference::apply(node, |operand| values[node.operands[operand]], x));
        }
        values[values.len() - 1]
    }
}

impl Type {
    /// The type of `expression`'s values.
    pub fn of(expression: &Expression) -> Self {
        expression.nodes[expression.nodes.len() - 1].ty
    }
}

/// Folds constants, and gives a repeated subexpression a single node.
#[derive(Default)]
pub(crate) struct Builder {
    nodes: IndexSet<Node>,
    bits_of: HashMap<Id, Id>,
}

impl Builder {
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn type_of(&self, id: Id) -> Type {
        self.nodes[id].ty
    }

    pub fn constant(&mut self, value: Value) -> Id {
        self.nodes
            .insert_full(Node {
                operator: Operator::Constant(value.bits),
                operands: vec![],
                ty: value.ty,
            })
            .0
    }

    pub fn add(&mut self, operator: Operator, operands: &[Id], ty: Type) -> Id {
        let node = Node { operator, operands: operands.to_vec(), ty };
        let constants: Option<Vec<Value>> = operands.iter().map(|&id| self.value_of(id)).collect();
        match constants {
            Some(values) if operator != Operator::Input => {
                self.constant(reference::apply(&node, |operand| values[operand], 0))
            }
            _ => self.nodes.insert_full(node).0,
        }
    }

    fn value_of(&self, id: Id) -> Option<Value> {
        let Node { operator: Operator::Constant(bits), ty, .. } = self.nodes[id] else {
            return None;
        };
        Some(ty.value(bits))
    }

    pub fn convert(&mut self, id: Id, ty: Type) -> Id {
        if self.type_of(id) == ty { id } else { self.add(Operator::Convert, &[id], ty) }
    }

    /// Both operands are converted to `ty` first.
    pub fn arithmetic(&mut self, operation: Arithmetic, ty: Type, left: Id, right: Id) -> Id {
        use Arithmetic::*;
        let mut operands = [self.convert(left, ty), self.convert(right, ty)];
        // The block evaluator is quickest with a constant on the right.
        if matches!(operation, Add | Multiply | And | Or | Xor)
            && self.value_of(operands[0]).is_some()
        {
            operands.reverse();
        }
        self.add(Operator::Arithmetic(operation), &operands, ty)
    }

    /// The bits of a floating-point node. A NaN that was only moved or negated keeps its own.
    pub fn bits(&mut self, id: Id) -> Id {
        if let Some(&bits) = self.bits_of.get(&id) {
            return bits;
        }
        let Node { operator, operands, ty: float } = self.nodes[id].clone();
        let ty = if float == Type::F32 { Type::U32 } else { Type::U64 };
        let bits = match operator {
            Operator::Constant(bits) => self.constant(ty.value(bits)),
            Operator::FromBits => operands[0],
            Operator::Negate => {
                let (bits, sign) = (self.bits(operands[0]), self.constant(ty.value(ty.sign_bit())));
                self.arithmetic(Arithmetic::Xor, ty, bits, sign)
            }
            Operator::Select => {
                let choices = [operands[0], self.bits(operands[1]), self.bits(operands[2])];
                self.add(Operator::Select, &choices, ty)
            }
            _ => self.add(Operator::ToBits, &[id], ty),
        };
        self.bits_of.insert(id, bits);
        bits
    }

    /// The expression for `result`, without the nodes that it does not need.
    pub fn finish(self, result: Id) -> Expression {
        let mut needed = vec![false; result + 1];
        needed[result] = true;
        for id in (0..=result).rev() {
            if needed[id] {
                self.nodes[id].operands.iter().for_each(|&operand| needed[operand] = true);
            }
        }
        let (mut new_ids, mut nodes) = (Vec::new(), Vec::new());
        for (mut node, needed) in self.nodes.into_iter().zip(needed) {
            new_ids.push(nodes.len());
            if needed {
                node.operands.iter_mut().for_each(|operand| *operand = new_ids[*operand]);
                nodes.push(node);
            }
        }
        Expression { nodes }
    }
}
