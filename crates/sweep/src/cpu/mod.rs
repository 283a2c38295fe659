//! Sweeps on one core, a block of inputs at a time.

pub mod compare;
pub mod distinct;
pub mod error;
pub mod histogram;
mod lane;
pub mod survey;

use std::ops::Range;

use bytemuck::Zeroable;
use statemill_expr::blocks::{Block, LANES};
use statemill_expr::{Type, Value};
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

pub use self::lane::Lane;
use self::lane::with_lanes;
use crate::function::{Body, Function};

/// Some consecutive inputs. They never straddle a multiple of [`LANES`].
#[derive(Clone, Copy)]
pub struct Span {
    pub first: u32,
    pub len: usize,
}

/// The values of one or two functions over a range of inputs.
#[derive(Clone)]
pub struct Blocks<'a> {
    pub cpu: &'a Cpu,
    functions: &'a [&'a Function],
    inputs: Range<u64>,
    monitor: Monitor<'a>,
    scratch: Vec<Block>,
}

impl<'a> Blocks<'a> {
    pub fn new(
        cpu: &'a Cpu,
        functions: &'a [&'a Function],
        inputs: Range<u64>,
        monitor: Monitor<'a>,
    ) -> Self {
        Self { cpu, functions, inputs, monitor, scratch: vec![Block::zeroed()] }
    }

    #[inline(always)]
    pub fn next_span(&mut self) -> Result<Option<Span>> {
        self.monitor.check()?;
        let first = self.inputs.start;
        self.inputs.start = self.inputs.end.min((first + 1).next_multiple_of(LANES as u64));
        Ok((self.inputs.start > first)
            .then(|| Span { first: first as u32, len: (self.inputs.start - first) as usize }))
    }

    /// The type and the values of the function numbered `function`.
    pub fn evaluate(&mut self, function: usize, span: Span) -> (Type, &Block) {
        let Function { ty, body, .. } = self.functions[function];
        match body {
            Body::Expression(parts) => {
                return (*ty, parts.1.evaluate(self.cpu, &mut self.scratch, span.first));
            }
            Body::Native(fill) => fill(span.first, span.len, &mut self.scratch[0]),
            Body::Cuda(_) => unreachable!("its home is the GPU"),
        }
        (*ty, &self.scratch[0])
    }

    /// Writes the same values to `numbers`, each as the nearest double.
    #[inline(always)]
    fn evaluate_as_doubles(&mut self, function: usize, span: Span, numbers: &mut [f64]) {
        let (ty, block) = self.evaluate(function, span);
        with_lanes!(ty, block, span.len, |values| for (number, value) in
            numbers.iter_mut().zip(values)
        {
            *number = value.number();
        });
    }
}

pub fn value_in(block: &Block, ty: Type, lane: usize) -> Value {
    ty.value(if ty.width() == 32 {
        block.lanes::<u32>()[lane].into()
    } else {
        block.lanes::<u64>()[lane]
    })
}
