//! Discrete-time Markov chains: how likely is a target state, and how long does it take?

mod chain;
mod check;
mod cpu;
mod describe;
mod fit;
mod formats;
mod gpu;
mod prism;
mod quantity;
mod question;
mod reference;
mod simulation;
mod solve;
mod solver;

pub use chain::Chain;
pub use check::{Check, CheckResult, check};
pub use describe::{Describe, Description, describe};
pub use fit::{Fit, fit};
pub use formats::Reading;
pub use quantity::Quantity;
pub use question::Question;
#[doc(hidden)]
pub use simulation::SimulationPlan;
pub use simulation::{
    Mean, Path, Proportion, Race, RaceEnd, RaceResult, RewardMean, Simulation, SimulationResult,
    StepBin, Walk, race, simulate, walk,
};
pub use solve::{Solution, Solve, solve};
pub use solver::Limits;
