//! One file a job, and what they are about.

pub mod check;
pub mod describe;
pub mod direct;
pub mod fit;
pub mod race;
mod ranges;
pub mod simulate;
pub mod solve;
pub mod source;
pub mod study;
pub mod walk;
