//! Giving an expression's nodes their loops and blocks.
//!
//! A step is bound by its stores, of which many processors do one vector a cycle. So a node that
//! changes no bits gets no step, and some common pairs of nodes share one.

use std::sync::Arc;

use crate::tree::{Arithmetic, Expression, Id, Node, Operator};
use crate::value::Type;

/// A node whose operands and result have been given blocks.
pub struct Step {
    pub operator: Operator,
    pub ty: Type,
    /// The type of the last operand.
    pub operand_type: Type,
    pub operands: [usize; 3],
    /// The last operand's bits if it is a constant that needs no block.
    pub constant: Option<u64>,
    pub left: Left,
    pub result: usize,
    /// The outputs that this is the value of.
    pub outputs: Vec<usize>,
}

/// Where a step finds its one operand that is no constant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Left {
    Block,
    /// It is the input shifted right by this, which is made on the way.
    Input(u32),
    /// It is a block of `int32_t`, which are converted to `float` on the way.
    Converted,
}

/// The steps of an expression.
pub struct Program {
    pub(super) steps: Vec<Step>,
    pub(super) blocks: usize,
    /// The block that each output is left in, if they are kept to the end.
    pub(super) results: Vec<usize>,
    pub(super) tables: Arc<Vec<u64>>,
}

impl Program {
    /// Plans the steps of `expression`, reusing each block as soon as its value is dead.
    pub fn new(expression: &Expression) -> Self {
        Self::plan(expression, false)
    }

    /// The same, but every output keeps its block, for [`Self::output`].
    pub fn keeping_outputs(expression: &Expression) -> Self {
        Self::plan(expression, true)
    }

    fn plan(expression: &Expression, keeps_outputs: bool) -> Self {
        let nodes = &expression.nodes;
        let holders = Vec::from_iter(expression.outputs.iter().map(|&id| holder(nodes, id)));
        let mut outputs = vec![Vec::new(); nodes.len()];
        let mut last_uses: Vec<Option<Id>> = vec![None; nodes.len()];
        for (output, &id) in holders.iter().enumerate() {
            outputs[id].push(output);
            last_uses[id] = keeps_outputs.then_some(nodes.len());
        }
        for (id, node) in nodes.iter().enumerate().rev() {
            if last_uses[id].is_some() || !outputs[id].is_empty() {
                for used in in_blocks(nodes, node).chain([id]) {
                    last_uses[used].get_or_insert(id);
                }
            }
        }
        let tables = expression.tables.clone();
        let mut program = Self { steps: Vec::new(), blocks: 0, results: Vec::new(), tables };
        let mut free = Vec::new();
        let mut block_of = vec![0; nodes.len()];
        for (id, (node, outputs)) in nodes.iter().zip(outputs).enumerate() {
            if last_uses[id].is_none() {
                continue;
            }
            block_of[id] = free.pop().unwrap_or(program.blocks);
            program.blocks = program.blocks.max(block_of[id] + 1);
            program.steps.push(Step::new(nodes, id, &block_of, outputs));
            for used in in_blocks(nodes, node).chain([id]) {
                if last_uses[used].take_if(|last| *last == id).is_some() {
                    free.push(block_of[used]);
                }
            }
        }
        program.results = holders.iter().map(|&id| block_of[id]).collect();
        program
    }
}

impl Step {
    fn new(nodes: &[Node], id: Id, block_of: &[usize], outputs: Vec<usize>) -> Self {
        let node = &nodes[id];
        let last = node.operands.last().map_or(node, |&id| &nodes[id]);
        let blocks = Vec::from_iter(in_blocks(nodes, node).map(|id| block_of[id]));
        // Most processors convert signed integers in one instruction, and unsigned ones in five.
        let as_signed = node.operator == Operator::Convert && is_signed_word(nodes, last);
        Self {
            operator: node.operator,
            ty: node.ty,
            operand_type: if as_signed { Type::I32 } else { last.ty },
            operands: std::array::from_fn(|place| {
                blocks.get(place).or(blocks.last()).copied().unwrap_or(0)
            }),
            constant: right_constant(nodes, node),
            left: left_of(nodes, node),
            result: block_of[id],
            outputs,
        }
    }
}

/// The node whose block has the bits of `id`.
fn holder(nodes: &[Node], mut id: Id) -> Id {
    loop {
        let node = &nodes[id];
        let keeps_bits =
            |from: Type| !from.is_float() && !node.ty.is_float() && from.width() == node.ty.width();
        match (node.operator, &node.operands[..]) {
            (Operator::FromBits, &[bits]) => id = bits,
            (Operator::Convert, &[from]) if keeps_bits(nodes[from].ty) => id = from,
            _ => return id,
        }
    }
}

/// The nodes whose blocks the step for `node` reads.
fn in_blocks<'a>(nodes: &'a [Node], node: &'a Node) -> impl Iterator<Item = Id> + use<'a> {
    let operands = match (right_constant(nodes, node), left_of(nodes, node)) {
        (_, Left::Input(_)) => &[],
        (None, _) => &node.operands[..],
        (_, Left::Block) => &node.operands[..1],
        (_, Left::Converted) => &nodes[node.operands[0]].operands[..],
    };
    operands.iter().map(|&id| holder(nodes, id))
}

/// The bits of a constant on the right of a binary operator.
fn right_constant(nodes: &[Node], node: &Node) -> Option<u64> {
    let is_binary = matches!(node.operator, Operator::Arithmetic(_) | Operator::Compare(_));
    match is_binary.then(|| nodes[node.operands[1]].operator)? {
        Operator::Constant(bits) => Some(bits),
        _ => None,
    }
}

fn left_of(nodes: &[Node], node: &Node) -> Left {
    use Arithmetic::{And, Multiply, ShiftRight};
    let left = node.operands.first().map_or(node, |&id| &nodes[id]);
    match (node.operator, node.ty, right_constant(nodes, node)) {
        (Operator::Arithmetic(And | Multiply | ShiftRight), Type::U32, Some(_))
        | (Operator::Widen(_), ..) => input_shift(nodes, left).map_or(Left::Block, Left::Input),
        (Operator::Arithmetic(Multiply), Type::F32, Some(_))
            if left.operator == Operator::Convert
                && is_signed_word(nodes, &nodes[left.operands[0]]) =>
        {
            Left::Converted
        }
        _ => Left::Block,
    }
}

/// How far `node` shifts the input right, if that is all that it does.
fn input_shift(nodes: &[Node], node: &Node) -> Option<u32> {
    match (node.operator, right_constant(nodes, node)) {
        (Operator::Input, _) => Some(0),
        (Operator::Arithmetic(Arithmetic::ShiftRight), Some(count)) => {
            (nodes[node.operands[0]].operator == Operator::Input)
                .then_some(count as u32 % u32::BITS)
        }
        _ => None,
    }
}

/// Whether an `int32_t` with the bits of `node` has its value.
fn is_signed_word(nodes: &[Node], node: &Node) -> bool {
    match (node.ty, node.operator, right_constant(nodes, node)) {
        (Type::I32, ..) => true,
        (Type::U32, Operator::Arithmetic(Arithmetic::And), Some(mask)) => mask >> 31 == 0,
        (Type::U32, Operator::Arithmetic(Arithmetic::ShiftRight), Some(count)) => count % 32 != 0,
        _ => false,
    }
}
