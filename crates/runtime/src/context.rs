//! Where and how jobs run.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use indexmap::IndexSet;

use crate::cpu::Cpu;
use crate::gpu::{Cards, Gpu};
use crate::notes::Notes;
use crate::simd::InstructionSet;
use crate::{Device, Message, Report, Result};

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
    pub(crate) notes: Option<Arc<Notes>>,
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

    /// Calls `listener` with each thing that a job's user should know, but that does not stop it:
    /// the [`Report::warnings`] as they arise, and remarks about the device or the time needed.
    #[must_use]
    pub fn with_warnings(self, listener: impl Fn(Message) + Send + Sync + 'static) -> Self {
        Self { warnings: Some(Arc::new(listener)), ..self }
    }

    /// A context that keeps the notes made in it, for every report that is then made in it.
    /// A front end uses one for a whole command, from the reading of its inputs on.
    #[doc(hidden)]
    #[must_use]
    pub fn keeping_notes(self) -> Self {
        Self { notes: Some(Arc::new(Notes::within(self.notes))), ..self }
    }

    /// Does `work`, and gives its report the notes that hold for it.
    #[doc(hidden)]
    pub fn noting<T>(&self, work: impl FnOnce(&Self) -> Result<Report<T>>) -> Result<Report<T>> {
        let context = self.clone().keeping_notes();
        let mut report = work(&context)?;
        context.add_notes_to(&mut report.warnings);
        Ok(report)
    }

    /// Puts the notes that hold here in front of the other `warnings`.
    pub(crate) fn add_notes_to(&self, warnings: &mut Vec<String>) {
        let notes = self.notes.iter().flat_map(|notes| notes.all());
        *warnings = Vec::from_iter(IndexSet::<_>::from_iter(notes.chain(warnings.drain(..))));
    }
}

impl Cpu {
    /// The CPU as `context` wants it used.
    pub fn of(context: &Context) -> Result<Self> {
        context.cpu.get_or_init(|| Self::start(context.threads, context.instruction_set)).clone()
    }
}

impl Gpu {
    /// The first GPU that `context` names. Where it names none in particular, the first that opens.
    pub fn of(context: &Context) -> Result<Self> {
        context.cards.first(context.device)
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
