//! Markov chains in discrete and continuous time: how likely is a state, and how long does it take?
//!
//! Each job is about a [`Chain`]. A [`Study`] repeats one over the constants of a [`Source`].

// Each room uses only those after it.
mod jobs;

mod simulation;

mod check;

mod explore;
mod solver;

mod formats;

mod chain;

mod model;
mod number;
mod quantity;
mod tuning;

pub use chain::Chain;
pub use check::Question;
pub use formats::observations::{DateOrder, Gaps};
pub use formats::{Layout, Reading};
pub use jobs::check::{Check, CheckResult, check};
pub use jobs::describe::{Describe, Description, describe};
pub use jobs::direct::DirectSimulation;
pub use jobs::fit::{Fit, Fitting};
pub use jobs::race::{Race, RaceEnd, RaceResult, race};
pub use jobs::simulate::{Simulation, simulate};
pub use jobs::solve::{Solution, Solve, solve};
#[doc(hidden)]
pub use jobs::source::Opener;
pub use jobs::source::Source;
pub use jobs::study::{Point, Setting, Study};
pub use jobs::walk::{Walk, walk};
pub use quantity::Quantity;
#[doc(hidden)]
pub use simulation::direct::DirectPlan;
pub use simulation::direct::{DirectResult, Series, Trace, Tracing};
pub use simulation::paths::{Path, PathView, Paths};
#[doc(hidden)]
pub use simulation::{Headline, SimulationPlan};
pub use simulation::{Mean, Proportion, RewardMean, SimulationResult, StepBin, Test, TimeBin};
pub use solver::Limits;

/// `name` as a cell of CSV that a spreadsheet will not run as a formula.
#[doc(hidden)]
pub use statemill_runtime::files::escape_cell;
