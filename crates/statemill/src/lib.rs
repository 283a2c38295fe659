//! Brute-force answers about finite-state systems, with the same bits on a GPU and on a CPU.
//!
//! Each engine is a module. A job is a plain value, a [`Context`] says where it runs, and a
//! [`Report`] holds its answer.
//!
//! ```
//! use statemill::{Context, Job, life};
//!
//! let acorn = life::Pattern::read("acorn", "bo$3bo$2o2b3o!".as_bytes())?;
//! let report = life::Evolution::new(acorn, 1 << 40).run(&Context::new(), ())?;
//! assert_eq!(report.answer.population.to_u128(), Some(633));
//! # Ok::<(), statemill::Error>(())
//! ```

#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod exhibits;

#[doc(inline)]
pub use statemill_runtime::hardware;
pub use statemill_runtime::parts::{Part, Shard, Share};
pub use statemill_runtime::simd::InstructionSet;
pub use statemill_runtime::{
    Context, Device, DeviceKind, Error, ErrorKind, GpuList, Job, Message, Progress, Report, Result,
    Run, SplitJob,
};
#[doc(inline)]
pub use {
    statemill_life as life, statemill_markov as markov, statemill_sweep as sweep,
    statemill_sync as sync,
};
