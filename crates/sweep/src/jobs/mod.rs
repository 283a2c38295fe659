//! One file a job: its fields, its answer, and the few lines that run it.

pub mod avalanche;
pub mod compare;
pub mod coverage;
pub mod distance;
pub mod error;
pub mod error_result;
mod error_sample;
pub mod histogram;
pub mod preset;
pub mod witnesses;
