//! The tables and plots of Markov jobs.

mod distribution;
mod simulation;
mod study;
mod trace;

pub use self::simulation::SimulationExhibits;
pub use self::study::StudyTable;
