//! Values with a bound on their error.
//!
//! The graph settles what is 0, 1 or infinite. The rest is solved component by component, in
//! doubles first, and again with 128 bits if the bound comes out too wide.

mod bounded;
mod components;
mod elimination;
mod iteration;
mod long_run;
mod number;
mod system;
mod unbounded;

use std::borrow::Cow;
use std::sync::atomic::{AtomicU64, Ordering};

use dashu::rational::RBig;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Result, memory};

pub(crate) use self::components::{Components, MAY_HIT, MAY_MISS, Outlook};
pub(crate) use self::number::{Number, sum};
use self::number::{Precise, row_error};
use self::system::System;
use crate::chain::{Chain, MAX_EXACT_TRANSITIONS, Matrix, State};
use crate::quantity::{Quantity, worst_error};

/// No answer has a larger relative error.
const PROMISE: f64 = 1e-6;
/// The same for chains of up to [`SMALL_CHAIN`] states.
const SMALL_PROMISE: f64 = 1e-9;
const SMALL_CHAIN: usize = 300;

/// Where the solver gives up.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes that elimination may fill. By default, half of what is free.
    pub max_memory: Option<u64>,
    /// The multiplications to spend on one value, roughly.
    pub max_operations: u64,
}

impl Limits {
    /// The default of [`Self::max_operations`]: some minutes' worth.
    pub const DEFAULT_MAX_OPERATIONS: u64 = 100_000_000_000;
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_memory: None, max_operations: Self::DEFAULT_MAX_OPERATIONS }
    }
}

/// Something to compute in any kind of number.
pub(crate) trait Task {
    fn run<N: Number>(&self, solver: &Solver<N>) -> Result<Vec<Quantity>>;
}

/// What tasks are run with.
#[derive(Clone, Copy)]
pub(crate) struct Workshop<'a> {
    pub context: &'a Context,
    pub chain: &'a Chain,
    pub limits: Limits,
}

impl Workshop<'_> {
    /// The results of `task`, within the promised error.
    pub fn bounded(self, task: &impl Task) -> Result<Vec<Quantity>> {
        let promise = if self.chain.matrix.len() <= SMALL_CHAIN { SMALL_PROMISE } else { PROMISE };
        let mut results = task.run(&Solver::<f64>::new(self)?)?;
        if worst_error(&results) > promise {
            results = task.run(&Solver::<Precise>::new(self)?)?;
        }
        match worst_error(&results) {
            error if error > PROMISE => Err(Error::input(format!(
                "the relative error could only be bounded by {error:.1e}, not by {PROMISE:e}"
            ))
            .with_help("--exact gives fractions for a small chain")),
            _ => Ok(results),
        }
    }

    /// The results of `task` as fractions.
    pub fn exact(self, task: &impl Task) -> Result<Vec<Quantity>> {
        if self.chain.fractions.is_none() {
            return Err(Error::input(format!(
                "fractions need a matrix or an edge list of at most {MAX_EXACT_TRANSITIONS} entries"
            )));
        }
        task.run(&Solver::<RBig>::new(self)?)
    }
}

/// A value for each state, with a bound on its relative error.
pub(crate) struct Values<N> {
    pub values: Vec<N>,
    pub errors: Vec<f64>,
}

impl<N: Number> Values<N> {
    pub fn exactly(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<N> = values.into_iter().map(N::of).collect();
        Self { errors: vec![0.0; values.len()], values }
    }

    /// The value of `state`, which is not 0.
    pub fn positive(&self, state: State) -> Quantity {
        self.values[state as usize].to_quantity(self.errors[state as usize] + N::ROUNDING)
    }

    /// The probability of `state`, whose flags say whether it is 0, 1 or between them.
    pub fn probability(&self, state: State, flags: u8) -> Quantity {
        match flags {
            MAY_HIT => certain::<N>(1.0),
            MAY_MISS => certain::<N>(0.0),
            _ => {
                let quantity = self.positive(state);
                Quantity { value: quantity.value.min(1f64.next_down()), ..quantity }
            }
        }
    }
}

/// A value that the graph has settled, in the form that `N` gives its answers.
pub(crate) fn certain<N: Number>(value: f64) -> Quantity {
    if N::TOLERANCE.is_none() && value.is_finite() {
        N::of(value).to_quantity(0.0)
    } else {
        Quantity::certain(value)
    }
}

pub(crate) struct Solver<'a, N: Number> {
    pub matrix: &'a Matrix,
    probabilities: Cow<'a, [N]>,
    cpu: Cpu,
    monitor: Monitor<'a>,
    memory: memory::Limit,
    max_operations: u64,
    operations: AtomicU64,
}

impl<'a, N: Number> Solver<'a, N> {
    fn new(Workshop { context, chain, limits }: Workshop<'a>) -> Result<Self> {
        Ok(Self {
            matrix: &chain.matrix,
            probabilities: N::probabilities(chain),
            cpu: Cpu::of(context)?,
            monitor: Monitor::of(context),
            memory: memory::Limit::new(limits.max_memory),
            max_operations: limits.max_operations,
            operations: AtomicU64::new(0),
        })
    }

    fn spend(&self, operations: u64) {
        // Numbers that live on the heap are this much slower.
        let operations =
            operations.saturating_mul(if size_of::<N>() > size_of::<f64>() { 50 } else { 1 });
        let before = self.operations.fetch_add(operations.min(1 << 62), Ordering::Relaxed);
        self.monitor.report(u128::from(before) + u128::from(operations), None, "operations");
    }

    /// Fails once the operations are used up, saying how things stand.
    fn check_effort(&self, standing: impl FnOnce() -> String) -> Result<()> {
        if self.operations.load(Ordering::Relaxed) <= self.max_operations {
            return Ok(());
        }
        Err(Error::input(format!(
            "no value could be bounded within {} operations: {}",
            self.max_operations,
            standing()
        ))
        .with_help("--max-operations and --max-memory raise the limits"))
    }

    /// The mean of `values` one step after `state`.
    #[inline]
    pub fn after_step(&self, state: State, values: &[N]) -> N {
        sum(self.matrix.span(state), &|entry| {
            self.probabilities[entry].times(&values[self.matrix.targets[entry] as usize])
        })
    }

    /// The largest error among the states that `members` lead to, and their own.
    pub fn inherited_error(&self, members: &[State], errors: &[f64]) -> f64 {
        let successors = members.iter().flat_map(|&member| self.matrix.successors(member));
        successors.chain(members).map(|&state| errors[state as usize]).fold(0.0, f64::max)
    }

    /// Turns what a step out of each member earns into all that a walk from it earns, with the
    /// value of the state where it leaves `components`. Each must have a way out.
    pub fn accumulate<'c>(
        &self,
        components: impl Iterator<Item = &'c [State]>,
        Values { values, errors }: &mut Values<N>,
    ) -> Result<()> {
        let mut places = Vec::new();
        for members in components {
            self.monitor.check()?;
            let inherited = self.inherited_error(members, errors);
            if let &[state] = members {
                let gain = std::mem::replace(&mut values[state as usize], N::of(0.0));
                let onward = |entry| {
                    if self.matrix.targets[entry] == state {
                        N::of(0.0)
                    } else {
                        N::clone(&self.probabilities[entry])
                    }
                };
                let leaving = sum(self.matrix.span(state), &onward);
                values[state as usize] = gain.plus(&self.after_step(state, values)).over(&leaving);
                let is_safe = N::of(1.0).over(&leaving).is_moderate();
                errors[state as usize] = if is_safe {
                    inherited + 2.0 * row_error::<N>(self.matrix.span(state).len())
                } else {
                    f64::INFINITY
                };
                continue;
            }
            places.resize(self.matrix.len(), u32::MAX);
            let system = System::new(self, members, values, &mut places);
            let earns = system.gains.iter().any(|gain| !gain.is_zero());
            let (solved, error) = if earns { system.solve(self)? } else { (system.gains, 0.0) };
            for (&member, value) in members.iter().zip(solved) {
                (values[member as usize], errors[member as usize]) = (value, inherited + error);
            }
        }
        Ok(())
    }
}
