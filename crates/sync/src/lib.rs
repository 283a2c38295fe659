//! Synchronizing automata: which word sends every state to the same one?

mod automaton;
mod census;
mod cpu;
mod formats;
mod gpu;
mod homing;
mod large;
mod reference;
mod sample;
mod series;
mod small;
mod solve;
mod verify;

pub use automaton::{Automaton, Word};
pub use census::{Census, CensusResult, UpTo, census};
pub use formats::Reader;
pub use homing::{Homing, homing};
pub use sample::{Sample, SampleResult, sample};
pub use solve::{Method, Search, Solution, Stop, solve};
pub use verify::{Verification, verify};
#[doc(hidden)]
pub use {census::CensusPlan, sample::SamplePlan};
