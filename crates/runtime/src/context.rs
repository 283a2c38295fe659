//! Where and how jobs run.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use crate::cpu::Cpu;
use crate::gpu::Cards;
use crate::simd::InstructionSet;
use crate::{Device, Message, Result};

/// How far a job has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The units of work that are finished.
    pub done: u128,
    /// The units of work in all, if that is known.
    pub total: Option<u128>,
    /// What is being counted, in the plural: "trials", "generations".
    pub unit: &'static str,
}

type ProgressListener = Arc<dyn Fn(Progress) + Send + Sync>;
type WarningListener = Arc<dyn Fn(Message) + Send + Sync>;

/// The settings that decide how fast a job runs, and never what it answers.
///
/// Threads and GPUs are started when a job first needs them, and are kept for later jobs.
#[derive(Clone, Default)]
pub struct Context {
    pub(crate) device: Device,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) instruction_set: Option<InstructionSet>,
    pub(crate) cancel: Arc<AtomicBool>,
    pub(crate) progress: Option<ProgressListener>,
    pub(crate) warnings: Option<WarningListener>,
    pub(crate) cpu: Arc<OnceLock<Result<Cpu>>>,
    pub(crate) cards: Arc<Cards>,
}

impl Context {
    /// Picks the device by the job's size, and uses every core and the widest vectors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs jobs on `device`.
    #[must_use]
    pub fn with_device(self, device: Device) -> Self {
        Self { device, ..self }
    }

    /// Uses this many CPU threads.
    #[must_use]
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Self { threads: Some(threads), cpu: Arc::default(), ..self }
    }

    /// Forces an instruction set. A CPU job fails if the processor lacks it.
    #[must_use]
    pub fn with_instruction_set(self, instruction_set: InstructionSet) -> Self {
        Self { instruction_set: Some(instruction_set), cpu: Arc::default(), ..self }
    }

    /// Makes jobs fail with [`crate::ErrorKind::Interrupted`] within a second of `flag` being set.
    #[must_use]
    pub fn with_cancel_flag(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: flag, ..self }
    }

    /// The device that jobs are to run on.
    pub fn device(&self) -> Device {
        self.device
    }

    /// Calls `listener` as a job advances, a few times a second.
    #[must_use]
    pub fn with_progress(self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(listener)), ..self }
    }

    /// Calls `listener` with each thing that a job's user should know, but that does not stop it.
    #[must_use]
    pub fn with_warnings(self, listener: impl Fn(Message) + Send + Sync + 'static) -> Self {
        Self { warnings: Some(Arc::new(listener)), ..self }
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("device", &self.device)
            .field("threads", &self.threads)
            .field("instruction_set", &self.instruction_set)
            .finish_non_exhaustive()
    }
}
