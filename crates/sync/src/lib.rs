//! Synchronizing automata: which word sends every state to the same one?

mod automaton;
mod cpu;
mod formats;
mod gpu;
mod lengths;
mod packed;
mod reference;
mod sample;
mod solve;

pub use automaton::Automaton;
pub use formats::table::TableReader;
pub use sample::{Histogram, Sample, sample};
pub use solve::{Solution, solve};
