//! Sweeps on one core, a block of inputs at a time.

pub mod avalanche;
pub mod compare;
pub mod distinct;
pub mod error;
pub mod histogram;
pub mod survey;

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Zeroable;
use statemill_expr::blocks::{Block, Inputs, LANES, Program};
use statemill_expr::{Type, Value};
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use crate::function::lane::{Lane, with_lanes};
use crate::function::{Body, Caller, Function};
use crate::tally::avalanche::Order;

/// Some consecutive indices. They never straddle a multiple of [`LANES`].
#[derive(Clone, Copy)]
pub struct Span {
    pub first: u32,
    pub len: usize,
}

/// The values of one or two functions over a range of indices, which are the inputs unless an
/// [`Order`] is given.
#[derive(Clone)]
pub struct Blocks<'a> {
    pub cpu: &'a Cpu,
    pub monitor: Monitor<'a>,
    evaluators: Vec<Evaluator<'a>>,
    /// Two expressions as one program, which runs in the first one's blocks.
    joint: Option<Arc<Program>>,
    indices: Range<u64>,
    /// Whether single spans are being looked at again, so that nothing should be computed ahead.
    is_revisiting: bool,
    /// No span straddles a multiple of this power of two.
    alignment: u64,
    /// With the input of each place in a block.
    order: Option<(Order, Box<[u32; LANES]>)>,
}

struct Evaluator<'a> {
    function: &'a Function,
    scratch: Vec<Block>,
    caller: Option<Caller<'a>>,
}

impl<'a> Evaluator<'a> {
    fn new(function: &'a Function) -> Self {
        Self { function, scratch: vec![Block::zeroed()], caller: function.caller() }
    }
}

impl Clone for Evaluator<'_> {
    fn clone(&self) -> Self {
        Self::new(self.function)
    }
}

impl<'a> Blocks<'a> {
    pub fn new(
        cpu: &'a Cpu,
        functions: &[&'a Function],
        indices: Range<u64>,
        monitor: Monitor<'a>,
    ) -> Self {
        let joint = match functions {
            [
                Function { body: Body::Expression(first), .. },
                Function { body: Body::Expression(second), .. },
            ] => Some(Arc::new(Program::keeping_outputs(&first.0.joined(&second.0)))),
            _ => None,
        };
        Self {
            cpu,
            monitor,
            joint,
            evaluators: functions.iter().copied().map(Evaluator::new).collect(),
            indices,
            is_revisiting: false,
            alignment: LANES as u64,
            order: None,
        }
    }

    /// For any but the plain order, the indices must start at a multiple of [`LANES`].
    pub fn in_order(self, order: Order) -> Self {
        let offsets = || Box::new(std::array::from_fn(|lane| order.input(lane as u32)));
        Self { order: (order != Order::PLAIN).then(|| (order, offsets())), ..self }
    }

    /// Keeps each span within the indices that share their bits from `shift` up.
    pub fn aligned(self, shift: u32) -> Self {
        Self { alignment: self.alignment.min(1 << shift), ..self }
    }

    /// Evaluates every function on the next span.
    #[inline(always)]
    pub fn advance(&mut self) -> Result<Option<Span>> {
        self.monitor.check()?;
        let first = self.indices.start;
        if first >= self.indices.end {
            return Ok(None);
        }
        self.indices.start = self.indices.end.min((first | (self.alignment - 1)) + 1);
        let span = Span { first: first as u32, len: (self.indices.start - first) as usize };
        let inputs = match &self.order {
            Some((order, offsets)) => Inputs::Spread(order.input(span.first), offsets),
            None => Inputs::From(span.first),
        };
        if let Some(joint) = &self.joint {
            joint.evaluate(self.cpu, &mut self.evaluators[0].scratch, inputs, span.len);
            return Ok(Some(span));
        }
        for Evaluator { function, scratch, caller } in &mut self.evaluators {
            match (&function.body, caller) {
                (Body::Expression(parts), _) => {
                    parts.1.evaluate(self.cpu, scratch, inputs, span.len)
                }
                (_, Some(caller)) => {
                    let order = self.order.as_ref().map_or(Order::PLAIN, |(order, _)| *order);
                    let wanted = first..self.indices.start;
                    let end = if self.is_revisiting { wanted.end } else { self.indices.end };
                    let values = caller.values(order, wanted, end, self.monitor)?;
                    bytemuck::bytes_of_mut(&mut scratch[0])[..values.len()].copy_from_slice(values);
                }
                _ => unreachable!("its home is the GPU"),
            }
        }
        Ok(Some(span))
    }

    /// Goes back to the span that starts at `first`.
    pub fn return_to(&mut self, first: u32) {
        self.indices.start = first.into();
        self.is_revisiting = true;
    }

    pub fn ty(&self, function: usize) -> Type {
        self.evaluators[function].function.ty
    }

    /// The last span's values of an output of a function.
    #[inline(always)]
    pub fn output(&self, function: usize, output: usize) -> &Block {
        if let Some(joint) = &self.joint {
            // The first function has one output.
            return joint.output(&self.evaluators[0].scratch, function + output);
        }
        let Evaluator { function, scratch, .. } = &self.evaluators[function];
        match &function.body {
            Body::Expression(parts) => parts.1.output(scratch, output),
            _ => &scratch[0],
        }
    }

    #[inline(always)]
    pub fn values(&self, function: usize) -> &Block {
        self.output(function, 0)
    }

    pub fn value(&self, function: usize, lane: usize) -> Value {
        let (ty, block) = (self.ty(function), self.values(function));
        ty.value(if ty.width() == 32 {
            block.lanes::<u32>()[lane].into()
        } else {
            block.lanes::<u64>()[lane]
        })
    }

    /// The first `len` values of a function, each as the nearest double. They may be put in `room`.
    #[inline(always)]
    fn doubles<'b>(&'b self, function: usize, len: usize, room: &'b mut [f64; LANES]) -> &'b [f64] {
        if self.ty(function) == Type::F64 {
            return &self.values(function).lanes()[..len];
        }
        self.write_doubles(function, &mut room[..len]);
        &room[..len]
    }

    #[inline(always)]
    fn write_doubles(&self, function: usize, numbers: &mut [f64]) {
        with_lanes!(self.ty(function), self.values(function), numbers.len(), |values| {
            for (number, value) in numbers.iter_mut().zip(values) {
                *number = value.number();
            }
        });
    }
}
