//! Discrete-time Markov chains: how likely is a target state, and how long does it take?

mod alias;
mod chain;
mod course;
mod cpu;
mod formats;
mod gpu;
mod race;
mod reference;
mod simulate;
mod statistics;
mod tally;
mod trials;
mod walk_table;

pub use chain::Chain;
pub use course::Question;
pub use race::{Race, RaceEnd, RaceResult, race};
pub use simulate::{Simulation, SimulationResult, simulate};
pub use statistics::{Mean, Proportion};
