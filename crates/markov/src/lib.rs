//! Markov chains in discrete and continuous time: how likely is a state, and how long does it take?
//!
//! Each job is about a [`Chain`], or about the [`Source`] that one is built from. A [`Study`] repeats a
//! job over the constants of a source.

// Each room uses only those after it.
mod jobs;

mod simulation;

mod check;

mod solver;

mod explore;

mod formats;

mod space;

mod property;

mod model;
mod number;
mod quantity;
mod tuning;

pub use check::Question;
pub use formats::observations::{DateOrder, Gaps};
pub use formats::policy::Policy;
pub use formats::{Layout, Reading};
pub use jobs::chain::Chain;
pub use jobs::check::{Check, CheckResult};
pub use jobs::describe::{Describe, Description};
pub use jobs::fit::{Fit, Fitting};
pub use jobs::race::{Race, RaceEnd, RaceResult};
pub use jobs::simulate::{DirectSimulation, Simulation};
pub use jobs::solve::{Solution, Solve};
#[doc(hidden)]
pub use jobs::source::Opener;
pub use jobs::source::Source;
pub use jobs::study::{Point, Setting, Study};
pub use jobs::subject::Subject;
pub use jobs::walk::Walk;
pub use quantity::Quantity;
pub use simulation::paths::{PathView, Paths};
pub use simulation::result::{Estimates, SimulationResult, StepBin, Test, TimeBin};
pub use simulation::statistics::{Mean, Proportion, RewardMean};
pub use simulation::trace::{Series, Trace, TracedPath, Tracing};
#[doc(hidden)]
pub use simulation::{plan::SimulationPlan, result::Headline};
pub use solver::Limits;
