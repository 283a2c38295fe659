//! Independent trials on any device: of a chain's table, or `direct`ly of a model's commands.

mod alias;
pub mod course;
mod cpu;
pub mod direct;
mod gpu;
mod guide;
pub mod paths;
mod plan;
pub mod reference;
mod result;
mod statistics;
mod tally;
pub mod trials;
mod walk_table;

pub use self::plan::{Aim, Settings, SimulationPlan};
pub use self::result::{Headline, SimulationResult, StepBin, Test, TimeBin};
pub use self::statistics::{Mean, Proportion, RewardMean};
