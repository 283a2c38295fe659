//! Estimates from many independent trials.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::parts::{Counted, Share};
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use super::direct::DirectSimulation;
use crate::chain::Chain;
use crate::check::{Question, Route};
use crate::number::Number;
use crate::quantity::Quantity;
use crate::simulation::course::Course;
use crate::simulation::trials::Trials;
use crate::simulation::{Aim, Headline, Settings, SimulationPlan, SimulationResult, StepBin};
use crate::solver::{Solver, Task, Workshop};

/// Estimates how likely a target is and how long it takes, from many trials.
///
/// It walks through a table of the chain. In continuous time, or for a property other than
/// reachability, it runs as a [`DirectSimulation`].
///
/// ```
/// use statemill_markov::{Chain, Simulation};
/// use statemill_runtime::{Context, Job};
///
/// let job = Simulation::default().with_trials(1000).with_seed(1);
/// let steps = job.run(&Context::new(), &Chain::nokotan())?.answer.steps.unwrap();
/// assert!(steps.low.unwrap() < 1688.0 && 1688.0 < steps.high.unwrap());
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Simulation {
    /// The walk to repeat.
    pub question: Question,
    /// How often to repeat it. With a precision, how often at most.
    #[serde(deserialize_with = "lenient::count")]
    pub trials: u64,
    /// What decides the draws.
    #[serde(deserialize_with = "lenient::count")]
    pub seed: u64,
    /// A trial that has not ended after this many steps is cut off.
    #[serde(deserialize_with = "lenient::count")]
    pub max_steps: u64,
    /// The confidence of the intervals, above 0 and below 1.
    #[serde(deserialize_with = "lenient::probability")]
    pub confidence: f64,
    /// Stop once the interval is no wider than this: the hit probability's, or for a property of
    /// `R` or `T` the mean's.
    #[serde(deserialize_with = "lenient::optional_real")]
    pub precision: Option<f64>,
    /// Count the hits by their number of steps, or in continuous time by their time.
    pub distribution: bool,
}

impl Default for Simulation {
    fn default() -> Self {
        Self::new(Question::default(), Self::default_trials(None), 0)
    }
}

impl Simulation {
    /// The default of [`Self::confidence`].
    pub const DEFAULT_CONFIDENCE: f64 = 0.95;
    /// The default of [`Self::max_steps`].
    pub const DEFAULT_MAX_STEPS: u64 = 1_000_000;

    /// `trials` trials of `question`.
    pub fn new(question: Question, trials: u64, seed: u64) -> Self {
        let max_steps = Self::DEFAULT_MAX_STEPS;
        let confidence = Self::DEFAULT_CONFIDENCE;
        Self { question, trials, seed, max_steps, confidence, precision: None, distribution: false }
    }

    /// The trials that suit a job with or without a `precision`.
    pub fn default_trials(precision: Option<f64>) -> u64 {
        if precision.is_some() { 10_000_000_000 } else { 100_000 }
    }

    /// The estimate that the question asks for.
    #[doc(hidden)]
    pub fn headline(&self, result: &SimulationResult) -> Headline {
        match result.reward {
            _ if result.aim.is_some() || !self.question.asks_for_mean() => result.headline(),
            Some(_) => result.estimate_of(Aim::Reward),
            None => result.estimate_of(Aim::Steps),
        }
    }

    fn walks_table(&self, chain: &Chain) -> bool {
        !chain.is_continuous() && self.question.is_route()
    }

    pub(super) fn settings(&self) -> Result<Settings> {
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
        let Self { trials, seed, confidence, precision, distribution, .. } = *self;
        Ok(Settings { trials, seed, confidence, precision, distribution })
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
        let shares = Workshop::on_cpu(context, chain)?.run(&task, false)?;
        Ok(shares.iter().map(Quantity::to_f64).collect())
    }
}

impl Job for Simulation {
    type Input<'a> = &'a Chain;
    type Answer = SimulationResult;

    fn compute(&self, context: &Context, chain: &Chain) -> Result<Report<SimulationResult>> {
        if self.walks_table(chain) {
            return self.count(context, chain, &Share::default())?.conclude();
        }
        let direct = DirectSimulation::new(self.clone());
        let Report { answer, run, .. } =
            direct.count_on(context, chain, &Share::default())?.conclude()?;
        match <[_; 1]>::try_from(answer.estimates) {
            Ok([estimate]) => Ok(Report::new(estimate, run)),
            Err(_) => Err(Error::input("only a DirectSimulation takes several properties")),
        }
    }
}

impl SplitJob for Simulation {
    type Plan = SimulationPlan;

    fn count(
        &self,
        context: &Context,
        chain: &Chain,
        share: &Share,
    ) -> Result<Counted<SimulationPlan>> {
        let settings = self.settings()?;
        if !self.walks_table(chain) {
            return Err(Error::input("only a DirectSimulation does this in parts"));
        }
        let mut course =
            Course::new(chain, Route::new(context, chain, &self.question, false)?, self.max_steps);
        course.bins_steps = self.distribution;
        let plan = SimulationPlan::new(settings, self.question.asks_for_mean(), &course, share);
        Counted::count(context, plan, &Trials::new(course, self.seed)?, share)
    }

    fn is_adaptive(&self) -> bool {
        self.precision.is_some()
    }
}

struct Arrivals(Route, Vec<u64>);

impl Task for Arrivals {
    fn run<N: Number>(&self, solver: &Solver<N>) -> Result<Vec<Quantity>> {
        let Self(Route { open, goal, start, .. }, ends) = self;
        solver.arrivals(open, goal, *start, ends)
    }
}

/// Runs `job`.
pub fn simulate(
    context: &Context,
    chain: &Chain,
    job: &Simulation,
) -> Result<Report<SimulationResult>> {
    job.run(context, chain)
}
