//! Sweeps: what does a function do on every one of its 2^32 inputs?

mod compare;
mod cpu;
mod error;
mod function;
mod gpu;
mod histogram;
mod reference;
mod subject;
mod witness;

pub use compare::{Comparison, ComparisonResult, Difference, compare};
pub use error::{ErrorResult, ErrorSweep, ExponentError, Worst, error};
pub use function::{CudaSource, Function, Output, Preset, Signature};
pub use histogram::{Distance, Histogram, HistogramResult, histogram};
pub use statemill_expr::Value;
#[doc(hidden)]
pub use {compare::ComparisonPlan, error::ErrorPlan, histogram::HistogramPlan};
