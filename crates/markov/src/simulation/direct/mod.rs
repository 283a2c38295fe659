//! Trials that need no state space: a model's commands become code, with its variables in registers.
//!
//! A [`System`] holds the terms of a model and of the questions about it. `reference.rs` follows it
//! one command at a time, and `step/` turns it into one expression that `cpu.rs` and `gpu/` run.
//! In continuous time, `network/` takes the same steps without looking at every command.

mod counting;
mod cpu;
mod draws;
mod gpu;
mod network;
mod observer;
mod reference;
mod start;
mod stay;
mod step;
mod system;
mod traced;
mod trials;
mod vocabulary;

pub use self::observer::has_hitting_time;
pub use self::reference::Walker;
pub use self::system::{Request, System};
pub use self::trials::DirectTrials;
