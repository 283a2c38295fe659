//! One file a job, and what they are about.

pub mod chain;
pub mod check;
pub mod describe;
pub mod fit;
pub mod race;
mod ranges;
pub mod simulate;
pub mod solve;
pub mod source;
pub mod study;
pub mod subject;
pub mod walk;
