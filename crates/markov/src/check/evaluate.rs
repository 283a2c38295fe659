//! The value of an expression in many states, on the device that has them.

use bytemuck::Pod;
use rayon::prelude::*;
use statemill_expr::blocks::{Block, LANES, Program};
use statemill_expr::{Expression, cuda};
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::{Buffer, Pointer, Source, from_cuda};

use crate::explore::columns::{ACTION_COLUMN, Columns};
use crate::space::resident::Resident;
use crate::space::{Held, Space, State};

/// Where values are wanted.
#[derive(Clone, Copy)]
pub enum Over<'a> {
    States,
    These(&'a [State]),
    Rows,
}

/// How a value is kept.
pub trait Kept: Pod + Send {
    /// What an expression gives.
    type Lane: Pod;
    const IN_CUDA: &'static str;

    fn of(lane: Self::Lane) -> Self;
}

/// A truth.
impl Kept for u8 {
    type Lane = i32;
    const IN_CUDA: &'static str = "u8";

    fn of(truth: i32) -> Self {
        truth as u8
    }
}

impl Kept for i32 {
    type Lane = Self;
    const IN_CUDA: &'static str = "i32";

    fn of(code: i32) -> Self {
        code
    }
}

impl Kept for f64 {
    type Lane = Self;
    const IN_CUDA: &'static str = "double";

    fn of(number: f64) -> Self {
        number
    }
}

#[from_cuda("evaluate.cu", Evaluation)]
#[derive(Clone, Copy)]
struct Arguments<'a> {}

/// An expression with one output, over the `words` of a state and then some `truths`.
pub struct Evaluation<'a> {
    pub expression: Expression,
    pub words: usize,
    pub truths: &'a [Vec<bool>],
    pub over: Over<'a>,
}

impl Evaluation<'_> {
    pub fn run<T: Kept>(&self, cpu: &Cpu, held: Held) -> Result<Vec<T>> {
        match held.nearest() {
            Held::Host(space) => Ok(self.on_host(cpu, space)),
            Held::Card(resident) => self.on_card(resident),
        }
    }

    fn on_host<T: Kept>(&self, cpu: &Cpu, space: &Space) -> Vec<T> {
        let Self { words, truths, .. } = *self;
        let program = Program::new(&self.expression);
        let of_rows;
        let owners = match self.over {
            Over::These(states) => Some(states),
            Over::Rows if space.is_process() => {
                of_rows = space.for_rows(&Vec::from_iter(space.graph().states()));
                Some(&of_rows[..])
            }
            Over::States | Over::Rows => None,
        };
        let actions = space.actions.as_ref().filter(|_| matches!(self.over, Over::Rows));
        let valuations = space.names.valuations();
        let mut results = bytemuck::zeroed_vec(owners.map_or(space.len(), <[_]>::len));
        let fill = |scratch: &mut Vec<Block>, (number, results): (usize, &mut [T])| {
            let rows = number * LANES..number * LANES + results.len();
            let actions = actions.map_or(&[][..], |actions| &actions.of_rows[rows.clone()]);
            let states = rows.map(|row| owners.map_or(row, |owners| owners[row] as usize));
            let emit = |_, values: &Block| {
                for (result, &value) in results.iter_mut().zip(values.lanes()) {
                    *result = T::of(value);
                }
            };
            Columns { valuations, words, truths, actions, states, emit }
                .run(&program, cpu, scratch);
        };
        cpu.in_parallel(|| results.par_chunks_mut(LANES).enumerate().for_each_init(Vec::new, fill));
        results
    }

    fn source<T: Kept>(&self) -> Source {
        let column = |column: usize| match column.checked_sub(self.words) {
            _ if column == ACTION_COLUMN => "action".into(),
            None => format!("state[{column}]"),
            Some(truth) => format!("truths[{truth} * stride]"),
        };
        let header = format!(
            "#include \"expression.cuh\"

using Value = {};

__device__ inline Value value_of(const u64* state, const u8* truths, u64 stride, u32 action,
                                 const u64* tables) {{
{}}}
",
            T::IN_CUDA,
            cuda::definitions_over(&self.expression, &column),
        );
        cuda::add_operators(Source::new("evaluate.cu", include_str!("evaluate.cu")))
            .header("value.cuh", header)
            .constant("u32 WORDS", self.words)
    }

    fn on_card<T: Kept>(&self, resident: &Resident) -> Result<Vec<T>> {
        let (rows, gpu) = (&resident.rows, &resident.rows.gpu);
        let kernel = gpu.load(&self.source::<T>())?.kernel("evaluate_states")?;
        let (states, count, length) = match self.over {
            Over::States => (None, rows.states, rows.states),
            Over::These(own) => (Some(Buffer::from_slice(gpu, own)?), own.len(), own.len()),
            Over::Rows => (None, rows.states, rows.rows),
        };
        let truths = Buffer::from_slice(gpu, bytemuck::cast_slice(&self.truths.concat()))?;
        let tables = Buffer::from_slice(gpu, self.expression.tables())?;
        let results = Buffer::<T>::zeroed(gpu, length)?;
        let choices = rows.choices.as_ref().filter(|_| matches!(self.over, Over::Rows));
        let arguments = Arguments {
            valuations: resident.valuations.pointer(),
            truths: truths.pointer(),
            tables: tables.pointer(),
            states: states.as_ref().map_or(Pointer::NULL, Buffer::pointer),
            choices: choices.map_or(Pointer::NULL, Buffer::pointer),
            actions: resident.actions.as_ref().map_or(Pointer::NULL, |own| own.0.pointer()),
            results: results.pointer().cast(),
            state_count: rows.states as u64,
            count: count as u64,
        };
        // SAFETY: the arguments follow `Evaluation`, and there is a result for each row or state.
        unsafe { kernel.enqueue(kernel.blocks_for(count as u64), arguments) }?;
        results.read(length)
    }
}

#[cfg(test)]
mod tests {
    use statemill_expr::Type;
    use statemill_expr::tree::{Builder, Operator};

    use super::*;

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_an_evaluation() {
        let mut builder = Builder::default();
        let truth = builder.add(Operator::Column(1), &[], Type::I32);
        let expression = builder.finish(&[truth]);
        let evaluation = Evaluation { expression, words: 1, truths: &[], over: Over::States };
        statemill_runtime::testing::assert_compiles(&evaluation.source::<u8>());
    }
}
