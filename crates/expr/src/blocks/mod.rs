//! Evaluating an expression for a block of inputs, one operator at a time.
//!
//! Each operator is a plain loop over blocks that stay in the first-level cache, which the
//! compiler vectorizes.

mod lane;
mod loops;

use bytemuck::{Pod, Zeroable};
use fearless_simd::Simd;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::simd::SimdTask;

use crate::tree::{Arithmetic, Expression, Id, Node, Operator};
use crate::value::Type;

/// The most inputs in a block.
pub const LANES: usize = 1024;
/// Blocks that lay a multiple of 4 KiB apart would have their loads and stores mistaken for each other's.
const PADDING: usize = 40;

/// Room for [`LANES`] values of any type.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block([u64; LANES + PADDING]);

impl Block {
    /// The block's values, taken as a `T` each.
    #[inline(always)]
    pub fn lanes<T: Pod>(&self) -> &[T] {
        &bytemuck::cast_slice(&self.0)[..LANES]
    }

    /// The bytes of the block's values, whatever their type.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// The values, to be written.
    #[inline(always)]
    pub fn lanes_mut<T: Pod>(&mut self) -> &mut [T] {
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
    /// The last operand's bits if it is a constant that needs no block.
    constant: Option<u64>,
    result: usize,
    /// The outputs that this is the value of.
    outputs: Vec<usize>,
}

/// The steps of an expression.
pub struct Program {
    steps: Vec<Step>,
    blocks: usize,
}

/// Where a program finds its columns and leaves its outputs.
pub trait Exchange {
    /// Fills `block` with the column numbered `column`.
    fn load(&mut self, column: usize, block: &mut Block);

    /// Takes the values of the output numbered `output`.
    fn emit(&mut self, output: usize, block: &Block);
}

impl Program {
    /// Plans the steps of `expression`, reusing each block as soon as its value is dead.
    pub fn new(expression: &Expression) -> Self {
        let nodes = &expression.nodes;
        let mut outputs = vec![Vec::new(); nodes.len()];
        expression.outputs.iter().enumerate().for_each(|(output, &id)| outputs[id].push(output));
        let mut last_uses: Vec<Id> = (0..nodes.len()).collect();
        for (id, node) in nodes.iter().enumerate() {
            operands_in_blocks(nodes, node).iter().for_each(|&operand| last_uses[operand] = id);
        }
        let (mut program, mut free) = (Self { steps: Vec::new(), blocks: 0 }, Vec::new());
        let mut block_of = vec![0; nodes.len()];
        for (id, (node, outputs)) in nodes.iter().zip(outputs).enumerate() {
            if last_uses[id] == id && outputs.is_empty() {
                continue;
            }
            block_of[id] = free.pop().unwrap_or(program.blocks);
            program.blocks = program.blocks.max(block_of[id] + 1);
            program.steps.push(Step::new(nodes, id, &block_of, outputs));
            for &used in operands_in_blocks(nodes, node).iter().chain([&id]) {
                if last_uses[used] == id {
                    last_uses[used] = Id::MAX;
                    free.push(block_of[used]);
                }
            }
        }
        program
    }

    /// The values of a function of `x` for the inputs from `first` on, which wrap around.
    pub fn evaluate<'a>(&self, cpu: &Cpu, scratch: &'a mut Vec<Block>, first: u32) -> &'a Block {
        cpu.vectorized(Run { program: self, scratch, lanes: LANES, first, exchange: None });
        &scratch[self.steps[self.steps.len() - 1].result]
    }

    /// Computes every output for the first `lanes` rows of the columns.
    pub fn run(
        &self,
        cpu: &Cpu,
        scratch: &mut Vec<Block>,
        lanes: usize,
        exchange: &mut dyn Exchange,
    ) {
        cpu.vectorized(Run { program: self, scratch, lanes, first: 0, exchange: Some(exchange) });
    }
}

struct Run<'a> {
    program: &'a Program,
    scratch: &'a mut Vec<Block>,
    lanes: usize,
    first: u32,
    exchange: Option<&'a mut dyn Exchange>,
}

impl SimdTask for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) {
        if self.scratch.len() < self.program.blocks {
            self.scratch.resize(self.program.blocks, Block::zeroed());
        }
        for step in &self.program.steps {
            let (before, rest) = self.scratch.split_at_mut(step.result);
            let (result, after) = rest.split_first_mut().expect("the step has a block");
            let block = |index: usize| match index.checked_sub(step.result + 1) {
                Some(later) => &after[later],
                None => &before[index],
            };
            let out = loops::Out { block: result, lanes: self.lanes };
            loops::run(step, self.first, |operand| block(step.operands[operand]), out);
            if let Some(exchange) = &mut self.exchange {
                if let Operator::Column(column) = step.operator {
                    exchange.load(column, result);
                }
                step.outputs.iter().for_each(|&output| exchange.emit(output, result));
            }
        }
    }
}

impl Step {
    fn new(nodes: &[Node], id: Id, block_of: &[usize], outputs: Vec<usize>) -> Self {
        let node = &nodes[id];
        let (last, in_blocks) =
            (node.operands.last().map_or(node, |&id| &nodes[id]), operands_in_blocks(nodes, node));
        // Most processors convert signed integers in one instruction, and unsigned ones in five.
        let as_signed = node.operator == Operator::Convert && is_below_2_to_31(nodes, last);
        Self {
            operator: node.operator,
            ty: node.ty,
            operand_type: if as_signed { Type::I32 } else { last.ty },
            operands: std::array::from_fn(|place| {
                in_blocks.get(place).map_or(0, |&id| block_of[id])
            }),
            constant: constant_of(last).filter(|_| in_blocks.len() < node.operands.len()),
            result: block_of[id],
            outputs,
        }
    }
}

/// All operands but a constant on the right of a binary operator.
fn operands_in_blocks<'a>(nodes: &[Node], node: &'a Node) -> &'a [Id] {
    let is_binary = matches!(node.operator, Operator::Arithmetic(_) | Operator::Compare(_));
    if is_binary && constant_of(&nodes[node.operands[1]]).is_some() {
        &node.operands[..1]
    } else {
        &node.operands
    }
}

fn constant_of(node: &Node) -> Option<u64> {
    if let Operator::Constant(bits) = node.operator { Some(bits) } else { None }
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
