//! Sweeps: what does a function do on every one of its 2^32 inputs?

mod binning;
mod census;
mod cpu;
mod gpu;
mod histogram;
mod preset;
mod reference;

pub use histogram::{Histogram, HistogramResult, histogram};
pub use preset::Preset;
pub use statemill_expr::{Expression, Value};
