//! Where and how jobs run.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use crate::cpu::Cpu;
use crate::gpu::Gpu;
use crate::simd::InstructionSet;
use crate::text::quote;
use crate::{Error, Message, Result};

/// The device that a job should run on. The answer is the same on all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Device {
    /// The CPU, or the first GPU when there is one and the job is long enough to repay its start.
    #[default]
    Auto,
    /// The CPU's cores and vector units.
    Cpu,
    /// The CUDA device with this number. It is an error if that device is missing.
    Gpu(usize),
    /// The engine's plain, slow algorithm on one core, which the other devices are tested against.
    Reference,
}

impl Device {
    /// The GPU that a job on this device would use, if it used one.
    pub(crate) fn gpu_number(self) -> usize {
        if let Self::Gpu(number) = self { number } else { 0 }
    }
}

impl FromStr for Device {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            "reference" => Ok(Self::Reference),
            other => match other.strip_prefix("gpu:").map(str::parse) {
                Some(Ok(number)) => Ok(Self::Gpu(number)),
                _ => Err(Error::input(format!(
                    "{} is not auto, cpu, gpu, gpu:N or reference",
                    quote(text)
                ))),
            },
        }
    }
}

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
/// Threads and the GPU are started when a job first needs them, and are kept for later jobs.
#[derive(Clone, Default)]
pub struct Context {
    pub(crate) device: Device,
    pub(crate) threads: Option<NonZeroUsize>,
    pub(crate) instruction_set: Option<InstructionSet>,
    pub(crate) cancel: Arc<AtomicBool>,
    pub(crate) progress: Option<ProgressListener>,
    pub(crate) warnings: Option<WarningListener>,
    pub(crate) cpu: Arc<OnceLock<Result<Cpu>>>,
    pub(crate) gpu: Arc<OnceLock<Result<Gpu>>>,
}

impl Context {
    /// Picks the device by the job's size, and uses every core and the widest vectors.
    pub fn new() -> Self {
        Self::default()
    }

    /// Runs jobs on `device`.
    #[must_use]
    pub fn with_device(self, device: Device) -> Self {
        let gpu =
            if device.gpu_number() == self.device.gpu_number() { self.gpu } else { Arc::default() };
        Self { device, gpu, ..self }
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
