//! Sweeps on one core. The functions and as much of a tally as fits in registers are one program.

pub mod avalanche;
pub mod compare;
pub mod distinct;
pub mod error;
pub mod histogram;
pub mod steps;
pub mod survey;

use std::ops::Range;

use statemill_expr::blocks::{Block, Fold, Inputs, LANES, Program};
use statemill_expr::tree::{Builder, Id, Operator};
use statemill_expr::{Type, Value};
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use crate::function::{Caller, Function};
use crate::space::page::{Feed, Page};

/// The outputs of a sweep's functions, from which each reduction makes its programs.
#[derive(Clone)]
pub struct Outputs {
    pub builder: Builder,
    pub ids: Vec<Id>,
    /// The sign and exponent of the first argument, if the lanes of a page differ in those.
    pub binade: Option<Id>,
}

impl Outputs {
    /// The values of machine code are the column with its function's number.
    pub fn new(functions: &[&Function], feed: &Feed) -> Self {
        let mut builder = Builder::default();
        let columns = feed.nodes(&mut builder);
        let binade = feed.binade_node(&mut builder);
        let mut ids = Vec::new();
        for (number, function) in functions.iter().enumerate() {
            match function.on_cpu() {
                Some(expression) => ids.extend(expression.applied_to(&mut builder, &columns)),
                None => ids.push(builder.add(Operator::Column(number), &[], function.ty)),
            }
        }
        Self { builder, ids, binade }
    }

    pub fn program(&self, stored: &[Id], totals: &[(Fold, Id)]) -> Program {
        let (folds, folded): (Vec<_>, Vec<_>) = totals.iter().copied().unzip();
        Program::with_totals(&self.builder.finish(&[stored, &folded].concat()), &folds)
    }

    /// The program that stores the value of the C `formula`, in which the first function's is `value`.
    pub fn storing(mut self, formula: &'static str) -> Program {
        let result = self.builder.formula(formula, &[("value", self.ids[0])]);
        self.program(&[result], &[])
    }
}

/// Some consecutive indices.
#[derive(Clone, Copy)]
pub struct Span {
    pub first: u32,
    pub len: usize,
}

impl Span {
    fn indices(self) -> Range<u64> {
        self.first.into()..u64::from(self.first) + self.len as u64
    }

    /// Its parts that each fit in a block.
    pub fn blocks(self) -> impl Iterator<Item = Self> {
        let mut indices = self.indices();
        std::iter::from_fn(move || Self::take(&mut indices, LANES as u64))
    }

    /// Takes the `indices` up to the next multiple of `alignment`, which is a power of two.
    #[inline(always)]
    fn take(indices: &mut Range<u64>, alignment: u64) -> Option<Self> {
        let first = indices.start;
        indices.start = indices.end.min((first | (alignment - 1)) + 1);
        (first < indices.end)
            .then(|| Self { first: first as u32, len: (indices.start - first) as usize })
    }
}

/// Runs programs over the lanes of a page. They must have been made for its feed.
pub struct Blocks<'a> {
    pub cpu: &'a Cpu,
    pub monitor: Monitor<'a>,
    pub page: Page<'a>,
    functions: &'a [&'a Function],
    /// For each function that is machine code.
    callers: Vec<(usize, Caller<'a>)>,
    scratch: Vec<Block>,
    indices: Range<u64>,
    /// No span straddles a multiple of this power of two.
    alignment: u64,
}

impl<'a> Blocks<'a> {
    pub fn new(
        cpu: &'a Cpu,
        functions: &'a [&'a Function],
        page: Page<'a>,
        monitor: Monitor<'a>,
    ) -> Self {
        let callers = (0..functions.len())
            .filter_map(|number| Some((number, functions[number].caller(Some(cpu))?)));
        Self {
            cpu,
            monitor,
            functions,
            callers: callers.collect(),
            scratch: Vec::new(),
            indices: page.lanes.clone(),
            page,
            alignment: LANES as u64,
        }
    }

    /// Another pass over what is left.
    pub fn again(&self) -> Self {
        Self::new(
            self.cpu,
            self.functions,
            self.page.with_lanes(self.indices.clone()),
            self.monitor,
        )
    }

    /// Keeps each span within the indices that share their bits from `shift` up. It is only longer
    /// than a block if no function needs one.
    pub fn aligned(self, shift: u32) -> Self {
        let most = if self.callers.is_empty() { u64::MAX } else { LANES as u64 };
        Self { alignment: most.min(1 << shift), ..self }
    }

    #[inline(always)]
    pub fn advance(&mut self) -> Result<Option<Span>> {
        self.monitor.check()?;
        Ok(Span::take(&mut self.indices, self.alignment))
    }

    /// Runs `program` on `span`, which may be an earlier one, and returns the bits of its totals.
    #[inline(always)]
    pub fn run<const N: usize>(&mut self, program: &Program, span: Span) -> Result<[u64; N]> {
        let mut totals = [0; N];
        self.run_into(program, span, &mut totals).map(|()| totals)
    }

    fn run_into(&mut self, program: &Program, span: Span, totals: &mut [u64]) -> Result<()> {
        let wanted = span.indices();
        // Only after the latest span are more of its neighbours wanted.
        let end = if wanted.end == self.indices.start { self.indices.end } else { wanted.end };
        for (number, caller) in &mut self.callers {
            let values = caller.values(&self.page, wanted.clone(), end, self.monitor)?;
            if let Some(block) = program.column(&mut self.scratch, *number) {
                bytemuck::bytes_of_mut(block)[..values.len()].copy_from_slice(values);
            }
        }
        let inputs =
            Inputs { lanes: span.len, first: span.first, parameters: &self.page.parameters };
        program.evaluate(self.cpu, &mut self.scratch, inputs, totals);
        Ok(())
    }

    /// Runs a `program` without totals on the next span.
    #[inline(always)]
    pub fn next_of(&mut self, program: &Program) -> Result<Option<Span>> {
        let Some(span) = self.advance()? else { return Ok(None) };
        self.run(program, span).map(|[]| Some(span))
    }

    pub fn ty(&self, function: usize) -> Type {
        self.functions[function].ty
    }

    /// What the last program stored as its output numbered `output`.
    #[inline(always)]
    pub fn output(&self, output: usize) -> &Block {
        &self.scratch[output]
    }

    /// One lane of that, which has the type `ty`.
    pub fn value(&self, output: usize, ty: Type, lane: usize) -> Value {
        let block = self.output(output);
        ty.value(if ty.width() == 32 {
            block.lanes::<u32>()[lane].into()
        } else {
            block.lanes::<u64>()[lane]
        })
    }
}
