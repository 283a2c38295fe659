//! Synchronizing automata: which word sends every state to the same one?

mod automaton;
mod budget;
mod census;
mod findings;
mod formats;
mod homing;
mod jobs;
mod large;
mod lengths;
mod medium;
mod reference;
mod sampling;
mod sets;
mod slices;
mod small;
mod tuning;

#[doc(hidden)]
pub use automaton::Builder;
pub use automaton::{Automaton, Word};
pub use budget::Stop;
pub use census::UpTo;
pub use formats::{Drawing, EdgeLabels, Format, LoneNodes, Reader};
pub use jobs::batch::{Batch, Solved, Summary};
pub use jobs::census::{Census, CensusResult};
pub use jobs::generate::{Generation, Series};
pub use jobs::homing::{Homing, HomingSearch, Response};
pub use jobs::sample::{Sample, SampleResult};
pub use jobs::solve::{Search, Solution};
pub use jobs::verify::{Verification, WordCheck};
#[doc(hidden)]
pub use jobs::{census::CensusPlan, sample::SamplePlan, seconds::parse_seconds};
pub use large::Method;
