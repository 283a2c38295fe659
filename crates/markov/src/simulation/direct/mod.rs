//! Trials that need no state space: a model's commands become code, with its variables in registers.
//!
//! A [`System`] holds the terms of a model and of the questions about it. `reference.rs` follows it
//! one command at a time, and `step/` turns it into one expression that `cpu.rs` and `gpu/` run.

mod cpu;
mod draws;
mod gpu;
mod measure;
mod plan;
pub mod reference;
mod start;
mod step;
mod system;
mod tally;
mod trace;
mod trials;
mod vocabulary;

pub use self::measure::{Form, forms};
pub use self::plan::{DirectPlan, DirectResult};
pub use self::system::{Request, System};
pub use self::trace::{Series, Trace, Tracing};
pub use self::trials::DirectTrials;
