//! The first of a sequence of runs that reaches the target.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::counting::Counter;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient};

use super::simulate::Simulation;
use super::subject::Subject;
use crate::check::{Question, Reachability};
use crate::simulation::table::{Setup, TableTrials};
use crate::simulation::tally::Ending;

/// Without a limit on runs, a race gives up after the round in which it passes this many steps.
const DEFAULT_STEP_BUDGET: u128 = 2_000_000_000;
/// The runs of the first round. Each later round doubles the runs so far.
const FIRST_ROUND: u64 = 256;

/// Tries runs 1, 2, 3, ... in parallel, and finds the lowest that reaches a target.
///
/// ```
/// use statemill_markov::{Chain, Race};
/// use statemill_runtime::{Context, Job};
///
/// let result = Race::default().with_seed(9).run(&Context::new(), &Chain::nokotan())?.answer;
/// assert_eq!(result.runs, Some(137));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Race {
    /// The walk to attempt. A run also ends when it is back at the start.
    pub question: Question,
    /// What decides the draws.
    #[serde(deserialize_with = "lenient::count")]
    pub seed: u64,
    /// A run that has not ended after this many steps is cut off.
    #[serde(deserialize_with = "lenient::count")]
    pub max_steps: u64,
    /// The most runs to try. Without it the race gives up after a few billion steps.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub max_runs: Option<u64>,
}

impl Default for Race {
    fn default() -> Self {
        Self::new(Question::default(), 0)
    }
}

impl Race {
    /// A race for `question`.
    pub fn new(question: Question, seed: u64) -> Self {
        Self { question, seed, max_steps: Simulation::DEFAULT_MAX_STEPS, max_runs: None }
    }
}

/// Why a race stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum RaceEnd {
    /// A run reached the target.
    Reached,
    /// No path leads from the start to the target.
    Unreachable,
    /// The run after the failed ones was cut off, so the winner is unknown.
    MaxSteps,
    /// All the runs that were allowed have failed.
    MaxRuns,
}

/// What [`Race`] found.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct RaceResult {
    /// The number, from 1, of the first run that reaches the target, if that is known.
    pub runs: Option<u64>,
    /// The steps of that run.
    pub steps: Option<u64>,
    /// The number of runs, from the first one on, that are known to fail.
    pub failed_runs: u64,
    /// Why the race stopped.
    pub end: RaceEnd,
    /// The job's seed.
    pub seed: u64,
    /// The version of the mapping from seeds to steps.
    pub seed_version: u32,
}

impl Job for Race {
    type Input<'a> = &'a dyn Subject;
    type Answer = RaceResult;

    fn compute(&self, context: &Context, subject: &dyn Subject) -> Result<Report<RaceResult>> {
        let scope = self.question.scope(subject.model()?)?;
        if scope.model.is_continuous() {
            return Err(Error::input("a race in continuous time is not supported"));
        }
        let space = subject.chain_space(context, &scope.model)?;
        let asked = Reachability::new(context, &scope, &space, &self.question)?.with_goal()?;
        let mut setup = Setup::new(&space, asked, self.max_steps)?;
        if setup.last_step.is_some() {
            return Err(Error::input("a race's property cannot have a last step"));
        }
        setup.on_arrival[setup.start as usize].get_or_insert(Ending::Miss);
        let reachable = setup.at_start != Some(Ending::Miss);
        let work = TableTrials::new(setup, self.seed)?;
        let mut counter = Counter::new(context, &work, None)?;

        let mut result = RaceResult {
            runs: None,
            steps: None,
            failed_runs: 0,
            end: if reachable { RaceEnd::MaxRuns } else { RaceEnd::Unreachable },
            seed: self.seed,
            seed_version: SEED_VERSION,
        };
        let mut total_steps = 0;
        let may_go_on = |failed_runs: u64, total_steps: u128| match self.max_runs {
            Some(max_runs) => failed_runs < max_runs,
            None => total_steps < DEFAULT_STEP_BUDGET,
        };
        // Rounds end at fixed run counts, so the budget runs out at the same one on every device.
        while result.end == RaceEnd::MaxRuns && may_go_on(result.failed_runs, total_steps) {
            let end = result
                .failed_runs
                .saturating_mul(2)
                .max(FIRST_ROUND)
                .min(self.max_runs.unwrap_or(u64::MAX));
            let round = counter.count(result.failed_runs..end)?.measures.remove(0);
            total_steps += round.total_steps;
            result.failed_runs = round.first_not_missed.unwrap_or(end);
            if result.failed_runs < end {
                let decisive =
                    counter.count(result.failed_runs..result.failed_runs + 1)?.measures.remove(0);
                let hit = decisive.censored == 0;
                result.end = if hit { RaceEnd::Reached } else { RaceEnd::MaxSteps };
                result.runs = hit.then_some(result.failed_runs + 1);
                result.steps = hit.then_some(decisive.hit_steps.max);
            }
        }
        Ok(Report::new(result, counter.run(total_steps as f64)))
    }
}
