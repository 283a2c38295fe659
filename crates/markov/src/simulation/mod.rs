//! Estimates from many independent trials.

pub(crate) mod alias;
pub(crate) mod course;
pub(crate) mod guide;
mod plan;
mod race;
mod statistics;
pub(crate) mod tally;
mod trials;
mod walk;
pub(crate) mod walk_table;

use serde::Serialize;
use statemill_runtime::parts::{Counted, Share};
use statemill_runtime::{Context, Error, Report, Result};

use self::course::Course;
pub use self::plan::SimulationPlan;
pub use self::race::{Race, RaceEnd, RaceResult, race};
pub use self::statistics::{Mean, Proportion, RewardMean};
use self::trials::Trials;
pub use self::walk::{Path, Walk, walk};
use crate::question::Route;
use crate::solver::{Limits, Number, Solver, Task, Workshop};
use crate::{Chain, Quantity, Question};

/// A job for [`simulate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Simulation {
    /// The walk to repeat.
    pub question: Question,
    /// How often to repeat it. With a precision, how often at most.
    pub trials: u64,
    /// What decides the draws.
    pub seed: u64,
    /// A trial that has not ended after this many steps is cut off.
    pub max_steps: u64,
    /// The confidence of the intervals, above 0 and below 1.
    pub confidence: f64,
    /// Stop once the interval is no wider than this: the hit probability's, or for a property of
    /// `R` or `T` the mean's.
    pub precision: Option<f64>,
    /// Count the hits by their number of steps.
    pub distribution: bool,
}

impl Simulation {
    /// The default of [`Self::confidence`].
    pub const DEFAULT_CONFIDENCE: f64 = 0.95;
    /// The default of [`Self::max_steps`].
    pub const DEFAULT_MAX_STEPS: u64 = 1_000_000;

    /// `trials` trials of `question`.
    pub fn new(question: Question, trials: u64, seed: u64) -> Self {
        let (max_steps, confidence) = (Self::DEFAULT_MAX_STEPS, Self::DEFAULT_CONFIDENCE);
        Self { question, trials, seed, max_steps, confidence, precision: None, distribution: false }
    }

    #[doc(hidden)]
    pub fn part(
        &self,
        context: &Context,
        chain: &Chain,
        share: &Share,
    ) -> Result<Counted<SimulationPlan>> {
        if self.trials == 0 {
            return Err(Error::input("a simulation needs at least 1 trial, not 0 trials"));
        }
        if !(self.confidence > 0.0 && self.confidence < 1.0) {
            return Err(Error::input(format!(
                "a confidence of {} is not above 0 and below 1",
                self.confidence
            )));
        }
        if let Some(precision) =
            self.precision.filter(|precision| !(precision.is_finite() && *precision > 0.0))
        {
            return Err(Error::input(format!("a precision of {precision} is not a width above 0")));
        }
        let mut course =
            Course::new(chain, Route::new(context, chain, &self.question, false)?, self.max_steps);
        course.bins_steps = self.distribution;
        let plan = SimulationPlan::new(self, &course, share);
        Counted::count(context, plan, &Trials::new(course, self.seed)?, share)
    }

    /// For each of `bins`, which must follow each other from step 0, the exact probability that a
    /// trial hits after that many steps.
    pub fn exact_shares(
        &self,
        context: &Context,
        chain: &Chain,
        bins: &[StepBin],
    ) -> Result<Vec<f64>> {
        let task = Arrivals(
            Route::new(context, chain, &self.question, false)?,
            bins.iter().map(|bin| bin.last).collect(),
        );
        let shares = Workshop { context, chain, limits: Limits::default() }.bounded(&task)?;
        Ok(shares.iter().map(Quantity::to_f64).collect())
    }
}

struct Arrivals(Route, Vec<u64>);

impl Task for Arrivals {
    fn run<N: Number>(&self, solver: &Solver<N>) -> Result<Vec<Quantity>> {
        let Self(Route { open, goal, start, .. }, ends) = self;
        Ok(solver.arrivals(open, goal, *start, ends)?.into_iter().map(Quantity::certain).collect())
    }
}

/// The trials that hit after a number of steps from `first` to `last`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct StepBin {
    /// The fewest steps.
    pub first: u64,
    /// The most steps. Below 4096 a bin holds one number, and above it a 2048th of a doubling.
    pub last: u64,
    /// The number of those trials.
    pub hits: u64,
}

/// What [`simulate`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SimulationResult {
    /// The number of trials.
    pub trials: u64,
    /// The trials that reached a target.
    pub hits: u64,
    /// The trials that could no longer reach a target, or not by the property's last step.
    pub misses: u64,
    /// The trials that were cut off at `max_steps`.
    pub censored: u64,
    /// The probability of reaching a target. Its interval allows for either fate of a censored trial.
    pub hit_probability: Proportion,
    /// The steps of the trials that hit, if any did.
    pub steps: Option<Mean>,
    /// The visits to the counted state, over all trials.
    pub visits: Option<Mean>,
    /// The rewards of the trials that hit.
    pub reward: Option<RewardMean>,
    /// The hits by their steps, if that was asked for.
    pub distribution: Option<Vec<StepBin>>,
    /// Whether the interval became as narrow as the job's precision, if it had one.
    pub precision_reached: Option<bool>,
    /// The steps of all trials together.
    pub total_steps: u128,
    /// The confidence of the intervals.
    pub confidence: f64,
    /// The limit on a trial's steps.
    pub max_steps: u64,
    /// The job's seed.
    pub seed: u64,
    /// The version of the mapping from seeds to steps.
    pub seed_version: u32,
}

/// Runs the trials of `job` on `chain`.
pub fn simulate(
    context: &Context,
    chain: &Chain,
    job: &Simulation,
) -> Result<Report<SimulationResult>> {
    job.part(context, chain, &Share::default())?.conclude()
}
