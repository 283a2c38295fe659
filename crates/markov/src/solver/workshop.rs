//! Running a task in ever more exact numbers, until its bounds are narrow enough.

use std::sync::OnceLock;
use std::time::Duration;

use dashu::rational::RBig;
use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::message::field;
use statemill_runtime::{Context, Device, Error, Result, Run, lenient};

use super::Solver;
use crate::chain::{Chain, MAX_EXACT_TRANSITIONS};
use crate::number::{Number, Precise, TINY, Twofold};
use crate::quantity::{PROMISE, Quantity};

/// The relative error to aim for on chains of up to [`SMALL_CHAIN`] states.
const SMALL_PROMISE: f64 = 1e-9;
const SMALL_CHAIN: usize = 300;
/// A task that took more operations is not repeated just for the digits of a tiny value.
const OPERATIONS_WORTH_REPEATING: u64 = 100_000_000;

/// Where the solver gives up.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Limits {
    /// The bytes that elimination may fill. By default, half of what is free.
    #[serde(deserialize_with = "lenient::optional_bytes")]
    pub max_memory: Option<u64>,
    /// The multiplications to spend on one value, roughly.
    #[serde(deserialize_with = "lenient::count")]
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
pub trait Task {
    fn run<N: Number>(&self, solver: &Solver<N>) -> Result<Vec<Quantity>>;
}

/// What tasks are run with.
pub struct Workshop<'a> {
    pub context: &'a Context,
    pub chain: &'a Chain,
    pub(super) limits: Limits,
    pub(super) backend: Backend,
    /// The GPU, once it has multiplied.
    pub(super) used_gpu: OnceLock<Gpu>,
}

impl<'a> Workshop<'a> {
    /// One that uses the device of `context`, which may be a GPU only if `what` it does `has_bounds`.
    pub fn new(
        context: &'a Context,
        chain: &'a Chain,
        limits: Limits,
        what: &str,
        has_bounds: bool,
    ) -> Result<Self> {
        let backend = match has_bounds || context.device() == Device::Reference {
            true => Backend::of(context)?,
            false => Backend::without_gpu(context, what)?,
        };
        Ok(Self { context, chain, limits, backend, used_gpu: OnceLock::new() })
    }

    /// One for the formulas of a job that has its own use for the device.
    pub fn on_cpu(context: &'a Context, chain: &'a Chain) -> Result<Self> {
        let backend = Backend::Cpu(Cpu::of(context)?);
        Ok(Self { context, chain, limits: Limits::default(), backend, used_gpu: OnceLock::new() })
    }

    /// The record of what really ran.
    pub fn record(&self, elapsed: Duration) -> Result<Run> {
        let backend = match (self.used_gpu.get(), &self.backend) {
            (Some(gpu), _) => Backend::Gpu(gpu.clone()),
            (None, Backend::Reference) => Backend::Reference,
            (None, _) => Backend::Cpu(Cpu::of(self.context)?),
        };
        Ok(backend.run(elapsed, self.chain.matrix.len() as f64))
    }

    /// The results of `task`, as fractions if they are to be `exact`.
    pub fn run(&self, task: &impl Task, exact: bool) -> Result<Vec<Quantity>> {
        if !exact {
            return self.bounded(task, true);
        }
        if self.chain.written.is_none() {
            return Err(Error::input(format!(
                "fractions need a matrix or an edge list of at most {MAX_EXACT_TRANSITIONS} entries"
            )));
        }
        task.run(&Solver::<RBig>::new(self)?)
    }

    /// The results of `task`, within the promised error. Only one that `wants_tiny` values gets
    /// their digits.
    pub fn bounded(&self, task: &impl Task, wants_tiny: bool) -> Result<Vec<Quantity>> {
        let aim = if self.chain.matrix.len() <= SMALL_CHAIN { SMALL_PROMISE } else { PROMISE };
        let is_tiny = |result: &Quantity| result.margin <= 4.0 * TINY;
        let worst = |results: &[Quantity]| {
            let others = results.iter().filter(|result| !is_tiny(result));
            others.map(|result| result.error).fold(0.0, f64::max)
        };
        let solver = Solver::<f64>::new(self)?;
        let mut results = task.run(&solver)?;
        let wants_tiny = wants_tiny && solver.spent() <= OPERATIONS_WORTH_REPEATING;
        drop(solver);
        let is_in_range =
            results.iter().all(|result| result.value.is_finite() || result.error == 0.0);
        let refine = |results: Vec<Quantity>, better: Result<Vec<Quantity>>| match better {
            Err(error) if error.is_limit() && worst(&results) <= PROMISE => Ok(results),
            better => better,
        };
        if worst(&results) > aim && is_in_range {
            results = refine(results, task.run(&Solver::<Twofold>::new(self)?))?;
        }
        if worst(&results) > aim || wants_tiny && results.iter().any(|result| result.error > aim) {
            results = refine(results, task.run(&Solver::<Precise>::new(self)?))?;
        }
        match worst(&results) {
            error if error > PROMISE => Err(Error::limit(format!(
                "the relative error could only be bounded by {error:.1e}, not by {PROMISE:e}"
            ))
            .with_help(format!("{} gives fractions for a small chain", field("exact").on()))),
            _ => Ok(results),
        }
    }
}
