//! Independent trials of a chain's table, on any device.

mod alias;
pub mod course;
mod cpu;
mod gpu;
mod guide;
mod plan;
pub mod reference;
mod result;
mod statistics;
mod tally;
pub mod trials;
mod walk_table;

pub use self::plan::{Settings, SimulationPlan};
pub use self::result::{SimulationResult, StepBin};
pub use self::statistics::{Mean, Proportion, RewardMean};
