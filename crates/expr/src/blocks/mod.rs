//! Evaluating an expression for a block of inputs, as vector code that reads and writes blocks.

mod block;
mod lower;

use std::ops::Range;

use bytemuck::Zeroable;
use statemill_runtime::cpu::Cpu;
pub use statemill_vector::Fold;
use statemill_vector::{Arguments, Kernel};

pub use self::block::{Block, LANES};
use self::lower::{Layout, lower};
use crate::Expression;

/// The outputs that are computed before any is handed over. Their blocks take 2 MiB.
const OUTPUTS_AT_ONCE: usize = 256;

/// Where a program finds its columns and leaves its outputs.
pub trait Exchange {
    /// Fills `block` with the column numbered `column`.
    fn load(&mut self, column: usize, block: &mut Block);

    /// Takes the values of the output numbered `output`.
    fn emit(&mut self, output: usize, block: &Block);
}

/// What a program reads besides its columns.
#[derive(Clone, Copy, Default)]
pub struct Inputs<'a> {
    /// The number of lanes. Only a program without columns and stored outputs takes more than [`LANES`].
    pub lanes: usize,
    /// The input of the first lane. Those of the others follow it, and wrap around.
    pub first: u32,
    /// The bits of each parameter.
    pub parameters: &'a [u64],
}

/// An expression that is ready to run. It is interpreted until generating its machine code pays.
pub struct Program {
    stages: Vec<Stage>,
}

/// Some of the outputs. Their blocks come first in the scratch, and then those of their columns.
struct Stage {
    kernel: Kernel,
    outputs: Range<usize>,
    columns: Vec<usize>,
}

impl Stage {
    fn new(expression: &Expression, first_output: usize, folds: &[Fold]) -> Self {
        let mut columns = Vec::from_iter(expression.columns());
        columns.sort_unstable();
        columns.dedup();
        let stored = expression.outputs.len() - folds.len();
        let kernel = Kernel::new(lower(expression, Layout { columns: &columns, stored, folds }));
        Self { kernel, outputs: first_output..first_output + stored, columns }
    }

    #[inline]
    fn column_blocks<'a>(&self, scratch: &'a mut Vec<Block>) -> &'a mut [Block] {
        let blocks = self.outputs.len() + self.columns.len();
        if scratch.len() < blocks {
            scratch.resize(blocks, Block::zeroed());
        }
        &mut scratch[self.outputs.len()..blocks]
    }
}

impl Program {
    /// One for [`Self::run`], which needs few blocks however many outputs it has.
    pub fn new(expression: &Expression) -> Self {
        if expression.outputs.len() <= OUTPUTS_AT_ONCE {
            return Self::keeping_outputs(expression);
        }
        let firsts = (0..).step_by(OUTPUTS_AT_ONCE);
        let stages = (expression.outputs.chunks(OUTPUTS_AT_ONCE).zip(firsts))
            .map(|(outputs, first)| Stage::new(&expression.of_nodes(outputs), first, &[]));
        Self { stages: stages.collect() }
    }

    /// One whose outputs all keep their blocks, for [`Self::output`].
    pub fn keeping_outputs(expression: &Expression) -> Self {
        Self::with_totals(expression, &[])
    }

    /// The same, but each of the last outputs never leaves the registers, and is folded into a total.
    pub fn with_totals(expression: &Expression, folds: &[Fold]) -> Self {
        Self { stages: vec![Stage::new(expression, 0, folds)] }
    }

    /// Generates the machine code now, and returns whether there is any.
    pub fn generate(&self, cpu: &Cpu) -> bool {
        self.stages.iter().all(|stage| stage.kernel.generate(cpu))
    }

    /// Computes every output for the first `lanes` rows of the columns.
    pub fn run(
        &self,
        cpu: &Cpu,
        scratch: &mut Vec<Block>,
        lanes: usize,
        exchange: &mut dyn Exchange,
    ) {
        for stage in &self.stages {
            for (&column, block) in stage.columns.iter().zip(stage.column_blocks(scratch)) {
                exchange.load(column, block);
            }
            let arguments = Arguments { lanes, ..Arguments::default() };
            stage.kernel.run(cpu, bytemuck::cast_slice_mut(scratch), &arguments, &mut []);
            for (output, block) in stage.outputs.clone().zip(&*scratch) {
                exchange.emit(output, block);
            }
        }
    }

    fn only_stage(&self) -> &Stage {
        let [stage] = &self.stages[..] else { panic!("the program does not keep its outputs") };
        stage
    }

    /// The block that [`Self::evaluate`] reads the column numbered `column` from, if it does.
    #[inline]
    pub fn column<'a>(&self, scratch: &'a mut Vec<Block>, column: usize) -> Option<&'a mut Block> {
        let stage = self.only_stage();
        let place = stage.columns.binary_search(&column).ok()?;
        Some(&mut stage.column_blocks(scratch)[place])
    }

    /// Computes every output from the columns in `scratch`, and writes the bits of the `totals`.
    pub fn evaluate(
        &self,
        cpu: &Cpu,
        scratch: &mut Vec<Block>,
        inputs: Inputs,
        totals: &mut [u64],
    ) {
        let (stage, Inputs { lanes, first, parameters }) = (self.only_stage(), inputs);
        stage.column_blocks(scratch);
        let arguments = Arguments { lanes, first, parameters, ..Arguments::default() };
        stage.kernel.run(cpu, bytemuck::cast_slice_mut(scratch), &arguments, totals);
    }

    /// The values that the last run left for the output numbered `output`.
    #[inline(always)]
    pub fn output<'a>(&self, scratch: &'a [Block], output: usize) -> &'a Block {
        &scratch[output]
    }
}
