//! Expressions whose outputs are all stored, each as the 64-bit word with its bits.

use statemill_expr::blocks::{Inputs, LANES, Program};
use statemill_expr::tree::{Builder, Id, Operator};
use statemill_expr::{Expression, Type};
use statemill_runtime::cpu::Cpu;

use super::page::Parameters;

/// A function of the lane and of some parameters.
pub struct Words {
    expression: Expression,
    program: Program,
}

impl Words {
    pub fn new(mut builder: Builder, outputs: &[Id]) -> Self {
        let words = Vec::from_iter(outputs.iter().map(|&id| word_node(&mut builder, id)));
        let expression = builder.finish(&words);
        Self { program: Program::keeping_outputs(&expression), expression }
    }

    /// The outputs at one lane, by the plain algorithm.
    pub fn at(&self, mut parameters: Parameters, lane: u32) -> Vec<u64> {
        parameters[0] = lane.into();
        self.expression.evaluate_all(&parameters).map(|value| value.to_bits()).collect()
    }

    /// Fills a column for each output, from the lane `first` on.
    pub fn fill(&self, cpu: &Cpu, parameters: &Parameters, first: u64, columns: &mut [Vec<u64>]) {
        let (mut scratch, len) = (Vec::new(), columns[0].len());
        for start in (0..len).step_by(LANES) {
            let lanes = (len - start).min(LANES);
            let inputs = Inputs { lanes, first: (first + start as u64) as u32, parameters };
            self.program.evaluate(cpu, &mut scratch, inputs, &mut []);
            for (column, block) in columns.iter_mut().zip(&scratch) {
                column[start..][..lanes].copy_from_slice(&block.lanes()[..lanes]);
            }
        }
    }
}

/// The node for the bits of `id` in a `uint64_t`.
pub fn word_node(builder: &mut Builder, id: Id) -> Id {
    let ty = builder.type_of(id);
    let unsigned = if ty.width() == 32 { Type::U32 } else { Type::U64 };
    let bits = if ty.is_float() {
        builder.add(Operator::RawBits, &[id], unsigned)
    } else {
        builder.convert(id, unsigned)
    };
    builder.convert(bits, Type::U64)
}
