//! Giving an expression's nodes their loops and blocks.
//!
//! A step is bound by its stores, of which many processors do one vector a cycle. So a node that
//! changes no bits gets no step, and some common pairs of nodes share one.

use std::sync::Arc;

use indexmap::IndexSet;

use super::block::Repeated;
use super::masks::Masked;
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
    /// In a step that makes or takes a mask, each constant's place among the program's.
    pub repeated: [Option<usize>; 3],
    pub is_mask: bool,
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
    pub(super) constants: Vec<Repeated>,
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
        let masked = &Masked::new(expression);
        let nodes = &masked.nodes;
        let holders = Vec::from_iter(masked.outputs.iter().map(|&id| holder(nodes, id)));
        let mut outputs = vec![Vec::new(); nodes.len()];
        let mut last_uses: Vec<Option<Id>> = vec![None; nodes.len()];
        for (output, &id) in holders.iter().enumerate() {
            outputs[id].push(output);
            last_uses[id] = keeps_outputs.then_some(nodes.len());
        }
        for id in (0..nodes.len()).rev() {
            if last_uses[id].is_some() || !outputs[id].is_empty() {
                for used in in_blocks(masked, id).flatten().chain([id]) {
                    last_uses[used].get_or_insert(id);
                }
            }
        }
        let tables = expression.tables.clone();
        let mut program = Self {
            steps: Vec::new(),
            blocks: 0,
            results: Vec::new(),
            constants: Vec::new(),
            tables,
        };
        // Masks have blocks of their own, so that values keep to the few that are in the cache.
        let mut free = [Vec::new(), Vec::new()];
        let kind = |id: Id| usize::from(masked.are_masks[id]);
        let mut constants = IndexSet::new();
        let mut block_of = vec![0; nodes.len()];
        for (id, outputs) in outputs.into_iter().enumerate() {
            if last_uses[id].is_none() {
                continue;
            }
            block_of[id] = free[kind(id)].pop().unwrap_or(program.blocks);
            program.blocks = program.blocks.max(block_of[id] + 1);
            program.steps.push(Step::new(masked, id, &block_of, &mut constants, outputs));
            for used in in_blocks(masked, id).flatten().chain([id]) {
                if last_uses[used].take_if(|last| *last == id).is_some() {
                    free[kind(used)].push(block_of[used]);
                }
            }
        }
        program.constants = constants.into_iter().map(Repeated::new).collect();
        program.results = holders.iter().map(|&id| block_of[id]).collect();
        program
    }
}

impl Step {
    fn new(
        masked: &Masked,
        id: Id,
        block_of: &[usize],
        repeated: &mut IndexSet<u64>,
        outputs: Vec<usize>,
    ) -> Self {
        let nodes = &masked.nodes;
        let node = &nodes[id];
        let last = node.operands.last().map_or(node, |&id| &nodes[id]);
        let blocks = Vec::from_iter(in_blocks(masked, id).map(|id| id.map(|id| block_of[id])));
        let last_block = blocks.iter().flatten().next_back().copied().unwrap_or(0);
        // Most processors convert signed integers in one instruction, and unsigned ones in five.
        let as_signed = node.operator == Operator::Convert && is_signed_word(nodes, last);
        Self {
            operator: node.operator,
            ty: node.ty,
            operand_type: if as_signed { Type::I32 } else { last.ty },
            operands: std::array::from_fn(|place| {
                blocks.get(place).copied().flatten().unwrap_or(last_block)
            }),
            constant: right_constant(nodes, node),
            repeated: std::array::from_fn(|place| {
                let has_masks = masked.are_masks[id] || node.operator == Operator::Select;
                let constant = constants(masked, id)[place].filter(|_| has_masks);
                constant.map(|bits| {
                    let is_narrow = nodes[node.operands[place]].ty.width() == 32;
                    repeated.insert_full(if is_narrow { bits << 32 | bits } else { bits }).0
                })
            }),
            is_mask: masked.are_masks[id],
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

/// For each operand of the step for `id`, the node whose block it reads, if any.
fn in_blocks(masked: &Masked, id: Id) -> impl Iterator<Item = Option<Id>> + use<'_> {
    let (nodes, node) = (&masked.nodes, &masked.nodes[id]);
    let operands = match left_of(nodes, node) {
        Left::Input(_) => &[],
        Left::Block => &node.operands[..],
        Left::Converted => &nodes[node.operands[0]].operands[..],
    };
    let operands = operands.iter().zip(constants(masked, id));
    operands.map(|(&id, constant)| constant.is_none().then(|| holder(nodes, id)))
}

/// The bits of those operands of `id` that its loop takes as constants.
fn constants(masked: &Masked, id: Id) -> [Option<u64>; 3] {
    let (nodes, node) = (&masked.nodes, &masked.nodes[id]);
    let bits = |place: usize| bits_of(&nodes[node.operands[place]]);
    match node.operator {
        Operator::Select => [None, bits(1), bits(2)],
        Operator::Compare(_) if masked.are_masks[id] => [bits(0), bits(1), None],
        _ => [None, right_constant(nodes, node), None],
    }
}

fn bits_of(node: &Node) -> Option<u64> {
    if let Operator::Constant(bits) = node.operator { Some(bits) } else { None }
}

/// The bits of a constant on the right of a binary operator.
fn right_constant(nodes: &[Node], node: &Node) -> Option<u64> {
    let is_binary = matches!(node.operator, Operator::Arithmetic(_) | Operator::Compare(_));
    is_binary.then(|| bits_of(&nodes[node.operands[1]]))?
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
