//! The time and memory that one search may take, and why it ended early.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use serde::Serialize;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::offload::Offload;
use statemill_runtime::{Context, Error, Result, memory};

/// What ended a search.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// Its time ran out.
    TimeLimit,
    /// Its memory ran out.
    MaxMemory,
    /// It was cancelled. A [`crate::Batch`] and [`crate::HomingSearch::run_until_cancelled`] hand
    /// over such an answer.
    Interrupted,
}

/// Why a search ended early.
pub enum Halt {
    Stopped(Stop),
    Failed(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a search may use.
#[derive(Clone)]
pub struct Budget<'a> {
    pub context: &'a Context,
    pub cpu: Cpu,
    pub monitor: Monitor<'a>,
    deadline: Option<Instant>,
    memory: memory::Limit,
    used_gpu: Arc<OnceLock<Gpu>>,
}

impl<'a> Budget<'a> {
    pub fn new(context: &'a Context, time: Duration, bytes: Option<u64>) -> Result<Self> {
        Ok(Self {
            context,
            used_gpu: Arc::default(),
            cpu: Cpu::of(context)?,
            monitor: Monitor::of(context),
            deadline: Instant::now().checked_add(time),
            memory: memory::Limit::new(bytes),
        })
    }

    /// The first half of the time that is left.
    pub fn halved(&self) -> Self {
        let now = Instant::now();
        let deadline = self.deadline.map(|end| now + end.saturating_duration_since(now) / 2);
        Self { deadline, ..self.clone() }
    }

    pub fn check(&self) -> Result<(), Halt> {
        self.monitor.check().map_err(|_| Halt::Stopped(Stop::Interrupted))?;
        if self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Err(Halt::Stopped(Stop::TimeLimit));
        }
        Ok(())
    }

    pub fn require(&self, bytes: usize) -> Result<(), Halt> {
        if self.memory.allows(bytes as u128) { Ok(()) } else { Err(Halt::Stopped(Stop::MaxMemory)) }
    }

    /// What `prepare` makes on a GPU that the user has asked for, or else room for that.
    pub fn offload<S>(&self, prepare: impl FnOnce(Gpu) -> Result<S>) -> Result<Offload<S>> {
        let asked_for = self.context.device().is_gpu().then(|| prepare(Gpu::of(self.context)?));
        Ok(Offload::new(self.context, asked_for.transpose()?))
    }

    /// [`Offload::attempt`] for work that may be stopped. The CPU also does what a GPU has no room for.
    pub fn attempt<S, T>(
        &self,
        gpu: &mut Offload<S>,
        work: impl FnOnce(&mut S) -> Result<T, Halt>,
    ) -> Result<Option<T>, Halt> {
        let outcome = gpu.attempt(self.context, |gpu| match work(gpu) {
            Err(Halt::Failed(error)) if error.is_limit() => Ok(Ok(None)),
            Err(Halt::Failed(error)) => Err(error),
            outcome => Ok(outcome.map(Some)),
        });
        outcome?.unwrap_or(Ok(None))
    }

    pub fn note_gpu(&self, gpu: &Gpu) {
        self.used_gpu.get_or_init(|| gpu.clone());
    }

    /// The GPU that has done some of the search, if one has.
    pub fn used_gpu(&self) -> Option<Gpu> {
        self.used_gpu.get().cloned()
    }
}
