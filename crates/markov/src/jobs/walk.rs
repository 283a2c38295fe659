//! Sample paths.

use std::ops::Range;
use std::time::Instant;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Job, Report, Result, lenient, memory};

use super::source::Source;
use crate::chain::{Chain, State};
use crate::check::{Question, Route};
use crate::simulation::course::{Course, Ending};
use crate::simulation::direct::{self, Request, System, Tracing};
use crate::simulation::paths::{Path, Paths};
use crate::simulation::reference::Walker;
use crate::solver::Components;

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
        Self { question, paths: 1, trial: 0, steps, within: None, seed }
    }

    /// Whether only [`Self::run_directly`] can do this for `source`.
    pub fn must_be_direct_for(&self, source: &Source) -> bool {
        source.is_continuous() || !self.question.is_route()
    }

    /// Takes the trials of a [`crate::DirectSimulation`], without building a model's states.
    ///
    /// If the model is at fault in one, the paths end there and have a [`Paths::fault`].
    pub fn run_directly(&self, context: &Context, source: &Source) -> Result<Report<Paths>> {
        self.report(context, &source.unexplored()?, Self::direct_paths)
    }

    fn report(
        &self,
        context: &Context,
        chain: &Chain,
        take: fn(&Self, &Context, &Chain, Range<u64>) -> Result<Paths>,
    ) -> Result<Report<Paths>> {
        let backend = Backend::without_gpu(context, "a sample path")?;
        match self.within {
            Some(_) if !chain.is_continuous() => {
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
        let end = end.ok_or_else(|| Error::input("trials have numbers below 2^64 - 1"))?;
        let start = Instant::now();
        let paths = take(self, context, chain, self.trial..end)?;
        let run = backend.run(start.elapsed(), paths.size() as f64);
        Ok(Report::new(paths, run))
    }

    fn table_paths(&self, context: &Context, chain: &Chain, trials: Range<u64>) -> Result<Paths> {
        let course =
            Course::new(chain, Route::new(context, chain, &self.question, true)?, self.steps);
        let goes_on = |state: State| {
            course.route.open[state as usize] && chain.matrix.successors(state) != [state]
        };
        let met = Components::find(&chain.matrix, goes_on, &[course.route.start]);
        let mut onward = met.states().iter().flat_map(|&state| chain.matrix.successors(state));
        if goes_on(course.route.start) && onward.all(|&to| goes_on(to)) {
            Paths::require_room(self.paths.saturating_mul(course.max_steps + 1))?;
        }
        let mut walker = Walker::new(&course, self.seed);
        let mut paths = Paths::new(chain, self.seed);
        for trial in trials {
            let mut state = course.route.start;
            for step in 0.. {
                Monitor::of(context).check()?;
                paths.push(state, 0.0)?;
                if step == course.max_steps || !goes_on(state) {
                    break;
                }
                state = walker.step(state, trial, step);
            }
            paths.end_path(course.route.goal[state as usize]);
        }
        Ok(paths)
    }

    fn direct_paths(&self, context: &Context, chain: &Chain, trials: Range<u64>) -> Result<Paths> {
        let tracing = &Tracing::default();
        let request =
            Request { question: &self.question, name: "property", tracing, max_steps: self.steps };
        let system = System::new(context, chain, request)?;
        let has_goal = !system.measures.is_empty();
        let memory = memory::Limit::default();
        let mut paths = Paths::new(chain, self.seed);
        let mut valuations = Vec::new();
        for trial in trials {
            let mut walker = direct::reference::Walker::new(&system, self.seed, trial);
            paths.fault = loop {
                Monitor::of(context).check()?;
                if chain.is_listed() {
                    paths.push(walker.state[0] as State, walker.time)?;
                } else {
                    paths.push(paths.size() as State, walker.time)?;
                    valuations.extend(system.packed(&walker.state));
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
        paths.chain.valuations = valuations.into();
        Ok(paths)
    }
}

impl Job for Walk {
    type Input<'a> = &'a Chain;
    type Answer = Paths;

    fn compute(&self, context: &Context, chain: &Chain) -> Result<Report<Paths>> {
        let is_direct = chain.is_continuous() || !self.question.is_route();
        self.report(context, chain, if is_direct { Self::direct_paths } else { Self::table_paths })
    }
}

/// Runs `job`, and gives each path names of its own.
pub fn walk(context: &Context, chain: &Chain, job: &Walk) -> Result<Report<Vec<Path>>> {
    let Report { answer, run, .. } = job.run(context, chain)?;
    answer.fault().cloned().map_or(Ok(()), Err)?;
    Ok(Report::new(answer.to_vec()?, run))
}
