//! What the solver may use.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use derive_setters::Setters;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Result, lenient, memory};

use super::digits::Digits;
use crate::number::Number;
use crate::quantity::PROMISE;

/// How good a value must be, and where the solver gives up.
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
    /// The bound on each value's relative error that is wanted, from 1e-12 to 0.1. By default it is 1e-6.
    pub precision: f64,
}

impl Limits {
    /// The default of [`Self::max_operations`]: some minutes' worth.
    pub const DEFAULT_MAX_OPERATIONS: u64 = 100_000_000_000;

    pub(crate) fn validate(&self) -> Result<()> {
        if (1e-12..=0.1).contains(&self.precision) {
            return Ok(());
        }
        Err(Error::input(format!(
            "{} is a bound on the relative error from 1e-12 to 0.1, not {}",
            field("precision"),
            self.precision
        )))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_memory: None, max_operations: Self::DEFAULT_MAX_OPERATIONS, precision: PROMISE }
    }
}

pub struct Resources<'a> {
    pub context: &'a Context,
    pub limits: Limits,
    pub backend: Backend,
    /// The GPU, once it has multiplied.
    pub used_gpu: OnceLock<Gpu>,
}

/// The threads, the memory and the operations that go into one value.
#[derive(Clone)]
pub struct Effort<'a> {
    pub resources: &'a Resources<'a>,
    pub cpu: Cpu,
    pub monitor: Monitor<'a>,
    pub memory: memory::Limit,
    pub max_operations: u64,
    /// The relative error that a value must not pass, and the one that it aims for.
    pub promise: f64,
    aim: f64,
    /// What the value will be rounded to, if anything.
    pub digits: Option<Digits>,
    /// What an operation counts as.
    cost: u64,
    operations: Arc<AtomicU64>,
}

impl<'a> Effort<'a> {
    pub fn new(resources: &'a Resources<'a>, cost: u64, aim: f64) -> Result<Self> {
        Ok(Self {
            resources,
            cpu: Cpu::of(resources.context)?,
            monitor: Monitor::of(resources.context),
            memory: memory::Limit::new(resources.limits.max_memory),
            max_operations: resources.limits.max_operations,
            promise: resources.limits.precision,
            aim,
            digits: None,
            cost,
            operations: Arc::default(),
        })
    }

    /// The same, with an aim that is narrower by this `factor`.
    pub fn finer(&self, factor: f64) -> Self {
        Self { aim: self.aim * factor, ..self.clone() }
    }

    /// The relative error that one iteration aims for. Those of many add up.
    pub fn tolerance<N: Number>(&self) -> f64 {
        N::TOLERANCE.map_or(0.0, |usual| usual * self.aim / PROMISE)
    }

    /// Whether to do without vectors and threads.
    pub fn is_plain(&self) -> bool {
        matches!(self.resources.backend, Backend::Reference)
    }

    /// Calls `work` with each chunk of `items` and its first place, on all threads if there are several.
    pub fn for_chunks<T: Send>(
        &self,
        items: &mut [T],
        size: usize,
        work: impl Fn(usize, &mut [T]) + Sync,
    ) {
        let work = |(number, chunk): (usize, &mut [T])| work(number * size, chunk);
        if items.len() <= size || self.cpu.threads() == 1 || self.is_plain() {
            items.chunks_mut(size).enumerate().for_each(work);
        } else {
            self.cpu.in_parallel(|| items.par_chunks_mut(size).enumerate().for_each(work));
        }
    }

    pub fn spend(&self, operations: u64) {
        let operations = operations.saturating_mul(self.cost).min(1 << 62);
        let before = self.operations.fetch_add(operations, Ordering::Relaxed);
        self.monitor.report(u128::from(before) + u128::from(operations), None, "operations");
    }

    pub fn spent(&self) -> u64 {
        self.operations.load(Ordering::Relaxed)
    }

    pub fn can_afford(&self, operations: u64) -> bool {
        let total = self.spent().saturating_add(operations.saturating_mul(self.cost));
        total <= self.max_operations
    }

    /// The error for when the operations are used up, which says how things stand.
    pub fn out_of_effort(&self, standing: String) -> Error {
        let most = self.max_operations;
        Error::limit(format!("no value could be bounded within {most} operations: {standing}"))
            .with_help(format!(
                "{} and {} raise the limits",
                field("max_operations"),
                field("max_memory")
            ))
    }
}
