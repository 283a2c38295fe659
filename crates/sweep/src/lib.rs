//! Sweeps: what does a function do on every one of its inputs?

mod cpu;
mod environment;
mod expect;
mod function;
mod gpu;
mod inputs;
mod jobs;
mod reductions;
mod reference;
mod search;
mod sources;
mod space;
mod stored;
mod subject;
mod tally;
mod tuning;

pub use expect::{Expectable, Expectations, Outcome};
pub use function::{CSource, CudaSource, Function, Output, Preset, Signature};
pub use inputs::{Between, Bound, Constant, Inputs};
pub use jobs::avalanche::{Avalanche, AvalancheResult, BitPair};
pub use jobs::compare::{Comparison, ComparisonResult, Difference};
pub use jobs::coverage::Coverage;
pub use jobs::distance::Distance;
pub use jobs::error::ErrorSweep;
pub use jobs::error_result::{ErrorResult, ExponentError, Margins, Worst};
pub use jobs::histogram::{Histogram, HistogramResult};
pub use jobs::preset::{PresetResult, PresetSweep};
pub use jobs::witnesses::{Collision, Witnesses};
pub use statemill_expr::c::Arguments;
pub use statemill_expr::{Format, Rounding, Value};
#[doc(hidden)]
pub use {
    inputs::parse_bits,
    sources::Sources,
    stored::{AvalanchePlan, ComparisonPlan, ErrorPlan, HistogramPlan},
};
