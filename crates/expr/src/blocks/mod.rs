//! Evaluating an expression for a block of inputs, one operator at a time.
//!
//! Each operator is a plain loop over blocks that stay in the first-level cache, which the
//! compiler vectorizes. Conditions are masks, and have loops of their own.

mod block;
mod lane;
mod loops;
mod mask_loops;
mod masks;
mod plan;

use bytemuck::Zeroable;
use fearless_simd::Simd;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::simd::SimdTask;

use self::block::Repeated;
pub use self::block::{Block, Inputs, LANES};
use self::mask_loops::Groups;
pub use self::plan::Program;
use self::plan::Step;
use crate::tree::Operator;

/// Where a program finds its columns and leaves its outputs.
pub trait Exchange {
    /// Fills `block` with the column numbered `column`.
    fn load(&mut self, column: usize, block: &mut Block);

    /// Takes the values of the output numbered `output`.
    fn emit(&mut self, output: usize, block: &Block);
}

impl Program {
    /// Evaluates a function of `x` for the first `lanes` of the `inputs`.
    pub fn evaluate(&self, cpu: &Cpu, scratch: &mut Vec<Block>, inputs: Inputs, lanes: usize) {
        cpu.vectorized(Run { program: self, scratch, lanes, inputs, exchange: None });
    }

    /// The values that [`Self::evaluate`] left for the output numbered `output`.
    #[inline(always)]
    pub fn output<'a>(&self, scratch: &'a [Block], output: usize) -> &'a Block {
        &scratch[self.results[output]]
    }

    /// Computes every output for the first `lanes` rows of the columns.
    pub fn run(
        &self,
        cpu: &Cpu,
        scratch: &mut Vec<Block>,
        lanes: usize,
        exchange: &mut dyn Exchange,
    ) {
        let inputs = Inputs::From(0);
        cpu.vectorized(Run { program: self, scratch, lanes, inputs, exchange: Some(exchange) });
    }
}

struct Run<'a> {
    program: &'a Program,
    scratch: &'a mut Vec<Block>,
    lanes: usize,
    inputs: Inputs<'a>,
    exchange: Option<&'a mut dyn Exchange>,
}

impl SimdTask for Run<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        if self.scratch.len() < self.program.blocks {
            self.scratch.resize(self.program.blocks, Block::zeroed());
        }
        for step in &self.program.steps {
            let Program { constants, tables, .. } = self.program;
            if let (true, Operator::Arithmetic(operation)) = (step.is_mask, step.operator) {
                let right = match step.repeated[1] {
                    Some(constant) => Groups::of_constant(&constants[constant]),
                    None => Groups::of_block(&self.scratch[step.operands[1]]),
                };
                let words = mask_loops::logic(operation, &self.scratch[step.operands[0]], right);
                self.scratch[step.result].0[..words.len()].copy_from_slice(&words);
                continue;
            }
            let (before, rest) = self.scratch.split_at_mut(step.result);
            let (result, after) = rest.split_first_mut().expect("the step has a block");
            let operands = Operands { step, before, after, constants };
            let out = loops::Out { block: result, lanes: self.lanes };
            match step.operator {
                Operator::Compare(how) if step.is_mask => {
                    let pair = [operands.groups(0), operands.groups(1)];
                    mask_loops::compare(simd, how, step.operand_type, pair, out);
                }
                Operator::Select => {
                    let choices = [operands.groups(1), operands.groups(2)];
                    mask_loops::select(simd, step.ty, operands.block(0), choices, out);
                }
                _ => loops::run(step, self.inputs, tables, |place| operands.block(place), out),
            }
            if let Some(exchange) = &mut self.exchange {
                if let Operator::Column(column) = step.operator {
                    exchange.load(column, result);
                }
                step.outputs.iter().for_each(|&output| exchange.emit(output, result));
            }
        }
    }
}

/// What a step may read: the blocks on either side of its own, and the constants.
struct Operands<'a> {
    step: &'a Step,
    before: &'a [Block],
    after: &'a [Block],
    constants: &'a [Repeated],
}

impl<'a> Operands<'a> {
    #[inline(always)]
    fn block(&self, place: usize) -> &'a Block {
        let index = self.step.operands[place];
        match index.checked_sub(self.step.result + 1) {
            Some(later) => &self.after[later],
            None => &self.before[index],
        }
    }

    #[inline(always)]
    fn groups(&self, place: usize) -> Groups<'a> {
        match self.step.repeated[place] {
            Some(constant) => Groups::of_constant(&self.constants[constant]),
            None => Groups::of_block(self.block(place)),
        }
    }
}
