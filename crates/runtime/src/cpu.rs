//! The CPU as a device: a pool of threads and an instruction set.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use fearless_simd::Level;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::simd::{self, InstructionSet, SimdTask};
use crate::{Error, Result};

/// More threads than this are a slip of the keyboard, and would take long just to start.
pub const MAX_THREADS: usize = 1024;

/// Threads and an instruction set that the processor is known to have.
#[derive(Clone)]
pub struct Cpu {
    pool: Arc<ThreadPool>,
    instruction_set: InstructionSet,
    level: Level,
}

impl Cpu {
    pub(crate) fn start(
        threads: Option<NonZeroUsize>,
        instruction_set: Option<InstructionSet>,
    ) -> Result<Self> {
        let instruction_set = instruction_set.unwrap_or_else(InstructionSet::best);
        let level = instruction_set.level().ok_or_else(|| {
            Error::system(format!("this processor cannot run {instruction_set} code"))
                .with_help(format!("its best instruction set is {}", InstructionSet::best()))
        })?;
        let threads = threads.map_or_else(core_count, NonZeroUsize::get);
        if threads > MAX_THREADS {
            return Err(Error::input(format!(
                "{threads} threads is past the limit of {MAX_THREADS}"
            )));
        }
        let pool = ThreadPoolBuilder::new()
            .num_threads(threads)
            .build()
            .map_err(|error| Error::system(format!("cannot start {threads} threads: {error}")))?;
        Ok(Self { pool: Arc::new(pool), instruction_set, level })
    }

    /// The number of threads in the pool.
    pub fn threads(&self) -> usize {
        self.pool.current_num_threads()
    }

    /// The instructions that its jobs use.
    pub fn instruction_set(&self) -> InstructionSet {
        self.instruction_set
    }

    /// Runs `work` so that rayon's parallel iterators inside it use this CPU's threads.
    pub fn in_parallel<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        self.pool.install(work)
    }

    /// Runs `task` on this thread, compiled for this CPU's instruction set.
    pub fn vectorized<T: SimdTask>(&self, task: T) -> T::Output {
        simd::dispatch(self.level, task)
    }
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.threads() == 1 { "" } else { "s" };
        write!(f, "{} CPU thread{plural}, {}", self.threads(), self.instruction_set)
    }
}

/// The number of threads that jobs use by default.
pub fn core_count() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get).min(MAX_THREADS)
}

/// The processor's name, as its maker gives it.
pub fn model_name() -> Option<String> {
    let mut system = sysinfo::System::new().ok()?;
    system.refresh_cpu_list(sysinfo::CpuRefreshKind::nothing());
    Some(system.cpus().first()?.brand().trim().to_owned())
}
