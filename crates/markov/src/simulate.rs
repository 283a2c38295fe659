//! Estimates from many independent trials.

use serde::Serialize;
use statemill_runtime::counting::Counter;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Error, Report, Result};

use crate::chain::Chain;
use crate::course::{Course, Question};
use crate::statistics::{Mean, Proportion};
use crate::trials::Trials;

/// A job for [`simulate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Simulation {
    /// The walk to repeat.
    pub question: Question,
    /// How often to repeat it.
    pub trials: u64,
    /// What decides the draws.
    pub seed: u64,
    /// The confidence of the intervals, above 0 and below 1.
    pub confidence: f64,
    /// A state whose visits to count. Starting in it, or ending in it, is a visit.
    pub count_visits: Option<String>,
}

impl Simulation {
    /// The default of [`Self::confidence`].
    pub const DEFAULT_CONFIDENCE: f64 = 0.95;

    /// `trials` trials of `question`.
    pub fn new(question: Question, trials: u64, seed: u64) -> Self {
        Self { question, trials, seed, confidence: Self::DEFAULT_CONFIDENCE, count_visits: None }
    }
}

/// What [`simulate`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SimulationResult {
    /// The number of trials.
    pub trials: u64,
    /// The trials that reached a target.
    pub hits: u64,
    /// The trials that reached a state from which no path leads to a target.
    pub misses: u64,
    /// The trials that were cut off at `max_steps`.
    pub censored: u64,
    /// The probability of reaching a target. Its interval allows for either fate of a censored trial.
    pub hit_probability: Proportion,
    /// The steps of the trials that hit, if any did.
    pub steps: Option<Mean>,
    /// The visits to the counted state, over all trials.
    pub visits: Option<Mean>,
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
    let Simulation { trials, seed, confidence, .. } = *job;
    if trials == 0 {
        return Err(Error::input("a simulation needs at least 1 trial, not 0 trials"));
    }
    if !(confidence > 0.0 && confidence < 1.0) {
        return Err(Error::input(format!(
            "a confidence of {confidence} is not above 0 and below 1"
        )));
    }
    let mut course = Course::new(chain, &job.question)?;
    course.counted = job.count_visits.as_deref().map(|name| chain.find(name)).transpose()?;
    let work = Trials::new(course, seed)?;
    let mut counter = Counter::new(context, &work, Some(trials))?;
    let tally = counter.count(0..trials)?;

    let (hits, censored) = (tally.hit_steps.count, tally.censored);
    let result = SimulationResult {
        trials,
        hits,
        misses: trials - hits - censored,
        censored,
        hit_probability: Proportion::new(hits, censored, trials, confidence),
        steps: Mean::new(tally.hit_steps, confidence),
        visits: job.count_visits.as_ref().and_then(|_| Mean::new(tally.visits, confidence)),
        total_steps: tally.total_steps,
        confidence,
        max_steps: job.question.max_steps,
        seed,
        seed_version: SEED_VERSION,
    };
    Ok(Report::new(result, counter.run(tally.total_steps as f64)))
}
