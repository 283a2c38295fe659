//! Sample paths.

use std::ops::Range;
use std::time::Instant;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient, memory};

use super::subject::Subject;
use crate::check::{Question, Reachability, Scope};
use crate::simulation::direct::{self, Request, System};
use crate::simulation::paths::Paths;
use crate::simulation::table::{self, Setup};
use crate::simulation::tally::Ending;
use crate::simulation::trace::Tracing;
use crate::solver::Components;
use crate::space::{Names, State};

/// Takes some paths. Each ends at a target, in an absorbing state, or after its steps.
///
/// ```
/// use statemill_markov::{Chain, Question, Walk};
/// use statemill_runtime::{Context, Job};
///
/// let chain = Chain::from_edges([("a", "b", 1.0), ("b", "a", 1.0)])?;
/// let job = Walk::new(Question::default().with_start("a"), 3, 1);
/// let paths = job.run(&Context::new(), &chain)?.answer;
/// assert_eq!(paths.iter().next().unwrap().to_line(), "a,b,a,b\n");
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Walk {
    /// Where paths start and end. It may lack a target.
    pub question: Question,
    /// The number of paths. Path n is trial n of a simulation with the same seed.
    #[serde(deserialize_with = "lenient::count")]
    pub paths: u64,
    /// The number of the first path, from 0.
    #[serde(deserialize_with = "lenient::count")]
    pub trial: u64,
    /// The most steps in a path.
    #[serde(deserialize_with = "lenient::count")]
    pub steps: u64,
    /// In continuous time, when a path ends at the latest.
    #[serde(deserialize_with = "lenient::optional_real")]
    pub within: Option<f64>,
    /// Take the trials of a direct simulation, and build no states.
    pub direct: bool,
    /// What decides the draws.
    #[serde(deserialize_with = "lenient::count")]
    pub seed: u64,
}

impl Default for Walk {
    fn default() -> Self {
        Self::new(Question::default(), Self::DEFAULT_STEPS, 0)
    }
}

impl Walk {
    /// The default of [`Self::steps`].
    pub const DEFAULT_STEPS: u64 = 100;

    /// One path of at most `steps` steps.
    pub fn new(question: Question, steps: u64, seed: u64) -> Self {
        Self { question, paths: 1, trial: 0, steps, within: None, direct: false, seed }
    }

    fn table_paths(
        &self,
        context: &Context,
        subject: &dyn Subject,
        scope: &Scope,
        trials: Range<u64>,
    ) -> Result<Paths> {
        let space = subject.space_for_trials(context, &scope.model)?;
        let asked = Reachability::new(context, scope, &space, &self.question)?;
        let (matrix, open, goal) = (&space.matrix, asked.path.undecided(), asked.path.goal.clone());
        let setup = Setup::new(&space, asked, self.steps)?;
        let goes_on = |state: State| open[state as usize] && matrix.successors(state) != [state];
        let met = Components::find(matrix, goes_on, &[setup.start]);
        let mut onward = met.states().iter().flat_map(|&state| matrix.successors(state));
        if goes_on(setup.start) && onward.all(|&to| goes_on(to)) {
            Paths::require_room(self.paths.saturating_mul(setup.max_steps + 1))?;
        }
        let mut walker = table::Walker::new(&setup, self.seed);
        let mut paths = Paths::new(space.names.clone(), false, self.seed);
        for trial in trials {
            let mut state = setup.start;
            for step in 0.. {
                Monitor::of(context).check()?;
                paths.push(state, 0.0)?;
                if step == setup.max_steps || !goes_on(state) {
                    break;
                }
                state = walker.step(state, trial, step);
            }
            paths.end_path(goal[state as usize]);
        }
        Ok(paths)
    }

    fn direct_paths(
        &self,
        context: &Context,
        subject: &dyn Subject,
        scope: &Scope,
        trials: Range<u64>,
    ) -> Result<Paths> {
        let tracing = &Tracing::default();
        let request = Request {
            question: &self.question,
            tracing,
            max_steps: self.steps,
            reward_range: None,
        };
        let system = System::new(context, scope, subject.rows(context, &scope.model)?, request)?;
        let has_goal = !system.observers.is_empty();
        let memory = memory::Limit::default();
        let variables = &scope.model.variables;
        let named = |valuations| match &system.rows {
            Some(space) => space.names.clone(),
            None => Names::Valuations(variables.clone(), valuations).into(),
        };
        let mut paths = Paths::new(named(Vec::new()), scope.model.is_continuous(), self.seed);
        let mut valuations = Vec::new();
        for trial in trials {
            let mut walker = direct::Walker::new(&system, self.seed, trial);
            paths.fault = loop {
                Monitor::of(context).check()?;
                if system.rows.is_some() {
                    paths.push(walker.state[0] as State, walker.time)?;
                } else {
                    paths.push(paths.size() as State, walker.time)?;
                    valuations.extend(variables.pack(&walker.state));
                }
                if !memory.allows(size_of_val(&valuations[..]) as u128) {
                    return Err(Error::limit("the states of these paths do not fit in memory"));
                }
                if let Err(fault) = walker.look() {
                    break Some(fault);
                }
                let is_cut = walker.steps == system.max_steps
                    || self.within.is_some_and(|last| walker.leaves > last);
                if is_cut || walker.is_stuck() || (has_goal && walker.is_decided()) {
                    break None;
                }
                if let Err(fault) = walker.go() {
                    break Some(fault);
                }
            };
            paths.end_path(
                has_goal && walker.findings.iter().all(|found| found.ending == Ending::Hit),
            );
            if paths.fault.is_some() {
                break;
            }
        }
        paths.names = named(valuations);
        paths.seed_version = system.seed_version();
        Ok(paths)
    }
}

impl Job for Walk {
    type Input<'a> = &'a dyn Subject;
    type Answer = Paths;

    /// If a direct walk finds the model at fault, the paths end there and have a [`Paths::fault`].
    fn compute(&self, context: &Context, subject: &dyn Subject) -> Result<Report<Paths>> {
        let backend = Backend::without_gpu(context, "a sample path")?;
        let scope = self.question.scope(subject.model()?)?;
        match self.within {
            Some(_) if !scope.model.is_continuous() => {
                return Err(Error::input(format!(
                    "in discrete time {} limits a path",
                    field("steps")
                )));
            }
            Some(time) if time.is_nan() || time < 0.0 => {
                return Err(Error::input(format!("a path has no time {time}")));
            }
            _ => Paths::require_room(self.paths)?,
        }
        let end = self.trial.checked_add(self.paths);
        let trials =
            self.trial..end.ok_or_else(|| Error::input("trials have numbers below 2^64 - 1"))?;
        let start = Instant::now();
        let paths = if let Some(reason) = scope.reason_for_direct(self.direct) {
            log::info!("the paths of direct trials, since {reason}");
            self.direct_paths(context, subject, &scope, trials)?
        } else {
            log::info!("the paths of a walk through a table, since time is discrete");
            self.table_paths(context, subject, &scope, trials)?
        };
        let run = backend.run(start.elapsed(), paths.size() as f64);
        Ok(Report::new(paths, run))
    }
}
