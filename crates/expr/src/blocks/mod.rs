//! Evaluating an expression for a block of consecutive inputs, one operator at a time.
//!
//! Each operator is a plain loop over blocks that stay in the first-level cache, which the
//! compiler vectorizes. So [`Evaluator::evaluate`] must be called inside a `SimdTask`.

mod lane;
mod loops;

use bytemuck::{Pod, Zeroable};

use crate::tree::{Arithmetic, Expression, Node, Operator};
use crate::value::Type;

/// The number of inputs in a block.
pub const LANES: usize = 1024;

/// Room for [`LANES`] values of any type.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block([u64; LANES]);

impl Block {
    /// The block's values, taken as a `T` each.
    #[inline(always)]
    pub fn lanes<T: Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.0)[..LANES]
    }

    #[inline(always)]
    fn lanes_mut<T: Pod>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.0)[..LANES]
    }
}

/// A node whose operands and result have been given blocks.
struct Step {
    operator: Operator,
    ty: Type,
    /// The type of the last operand.
    operand_type: Type,
    operands: [usize; 3],
    /// The last operand's bits if it is a constant, which saves reading its block.
    constant: Option<u64>,
    result: usize,
}

/// An expression and the blocks for its intermediate values.
pub struct Evaluator {
    steps: Vec<Step>,
    blocks: Vec<Block>,
    result: usize,
}

impl Evaluator {
    /// Plans the steps of `expression`, reusing each block as soon as its value is dead.
    pub fn new(expression: &Expression) -> Self {
        let nodes = &expression.nodes;
        let mut last_uses = vec![usize::MAX; nodes.len()];
        for (id, node) in nodes.iter().enumerate() {
            node.operands.iter().for_each(|&operand| last_uses[operand] = id);
        }
        let (mut steps, mut blocks) = (Vec::new(), Vec::new());
        let (mut block_of, mut free) = (Vec::<usize>::new(), Vec::new());
        for (id, node) in nodes.iter().enumerate() {
            // A constant is filled in once, so it shares its block with nothing.
            let reused = if constant_of(node).is_some() { None } else { free.pop() };
            let result = reused.unwrap_or_else(|| {
                blocks.push(filled_with(node));
                blocks.len() - 1
            });
            block_of.push(result);
            if constant_of(node).is_none() {
                steps.push(Step::new(nodes, node, &block_of, result));
            }
            for &operand in &node.operands {
                let is_dead = last_uses[operand] == id && constant_of(&nodes[operand]).is_none();
                if is_dead && !free.contains(&block_of[operand]) {
                    free.push(block_of[operand]);
                }
            }
        }
        Self { steps, blocks, result: block_of[nodes.len() - 1] }
    }

    /// The values for the inputs from `first` on. Inputs past the last one wrap around.
    #[inline(always)]
    pub fn evaluate(&mut self, first: u32) -> &Block {
        for step in &self.steps {
            let (before, rest) = self.blocks.split_at_mut(step.result);
            let (result, after) = rest.split_first_mut().expect("the step has a block");
            let block = |index: usize| match index.checked_sub(step.result + 1) {
                Some(later) => &after[later],
                None => &before[index],
            };
            loops::run(step, first, |operand| block(step.operands[operand]), result);
        }
        &self.blocks[self.result]
    }
}

impl Step {
    fn new(nodes: &[Node], node: &Node, block_of: &[usize], result: usize) -> Self {
        let last = node.operands.last().map_or(node, |&id| &nodes[id]);
        // Most processors convert signed integers in one instruction, and unsigned ones in five.
        let as_signed = node.operator == Operator::Convert && is_below_2_to_31(nodes, last);
        Self {
            operator: node.operator,
            ty: node.ty,
            operand_type: if as_signed { Type::I32 } else { last.ty },
            operands: std::array::from_fn(|place| {
                node.operands.get(place).map_or(0, |&id| block_of[id])
            }),
            constant: constant_of(last),
            result,
        }
    }
}

fn constant_of(node: &Node) -> Option<u64> {
    if let Operator::Constant(bits) = node.operator { Some(bits) } else { None }
}

fn filled_with(node: &Node) -> Block {
    let bits = constant_of(node).unwrap_or(0);
    Block([if node.ty.width() == 32 { bits << 32 | bits } else { bits }; LANES])
}

fn is_below_2_to_31(nodes: &[Node], node: &Node) -> bool {
    let (Type::U32, Operator::Arithmetic(operation)) = (node.ty, node.operator) else {
        return false;
    };
    match (operation, constant_of(&nodes[node.operands[1]])) {
        (Arithmetic::And, Some(mask)) => mask >> 31 == 0,
        (Arithmetic::ShiftRight, Some(count)) => count % 32 != 0,
        _ => false,
    }
}
