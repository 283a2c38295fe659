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
mod small;
mod tuning;

#[doc(hidden)]
pub use automaton::Builder;
pub use automaton::{Automaton, Word};
pub use budget::Stop;
pub use census::UpTo;
pub use formats::{Format, Reader};
pub use jobs::batch::{Batch, Solved, Summary};
pub use jobs::census::{Census, CensusResult, census};
pub use jobs::generate::{Generation, Series};
pub use jobs::homing::{Homing, HomingSearch, homing};
pub use jobs::sample::{Sample, SampleResult, sample};
pub use jobs::solve::{Search, Solution, solve};
pub use jobs::verify::{Verification, WordCheck, verify};
#[doc(hidden)]
pub use jobs::{census::CensusPlan, sample::SamplePlan, seconds::parse_seconds};
pub use large::Method;
