//! What statemill's engines share: devices, random streams, batching and the reading of text.
//!
//! This crate is an implementation detail. Only what the `statemill` crate re-exports is stable.

mod contest;
mod context;
mod device;
mod error;
mod job;
mod notes;
mod report;
mod threads;

pub mod backend;
pub mod counting;
pub mod cpu;
pub mod exact_sum;
pub mod files;
pub mod gpu;
pub mod hardware;
pub mod lenient;
pub mod memory;
pub mod message;
pub mod monitor;
pub mod number;
pub mod offload;
pub mod parts;
pub mod random;
pub mod simd;
pub mod stored;
#[cfg(feature = "testing")]
pub mod testing;
pub mod text;
pub mod tokens;

pub use context::{Context, Progress};
pub use device::{Device, GpuList};
pub use error::{Error, ErrorKind, Result};
pub use job::{Job, SplitJob};
pub use message::Message;
pub use report::{DeviceKind, Report, Run};
