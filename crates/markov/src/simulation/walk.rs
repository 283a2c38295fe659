//! Sample paths.

use std::time::Instant;

use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Error, Report, Result};

use super::course::{Course, Ending};
use crate::formats::sheet;
use crate::question::Route;
use crate::reference::Walker;
use crate::{Chain, Question};

/// The most states in all the paths of a job.
const MAX_STATES: u128 = 50_000_000;

/// A job for [`walk`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Walk {
    /// Where paths start and end. It may lack a target.
    pub question: Question,
    /// The number of paths. Path n is trial n of a simulation with the same seed.
    pub paths: u64,
    /// The most steps in a path.
    pub steps: u64,
    /// What decides the draws.
    pub seed: u64,
}

impl Walk {
    /// One path of at most `steps` steps.
    pub fn new(question: Question, steps: u64, seed: u64) -> Self {
        Self { question, paths: 1, steps, seed }
    }
}

/// One of the paths that [`walk`] took.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Path {
    /// The names of its states, from the start on.
    pub states: Vec<String>,
    /// Whether it ends at a target.
    pub hit: bool,
    /// The job's seed.
    pub seed: u64,
    /// The version of the mapping from seeds to steps.
    pub seed_version: u32,
}

impl Path {
    /// The states as a line of CSV, which [`crate::fit`] reads.
    pub fn to_line(&self) -> String {
        let mut writer = csv::Writer::from_writer(Vec::new());
        writer
            .write_record(self.states.iter().map(|name| sheet::escape(name)))
            .expect("memory takes any record");
        String::from_utf8_lossy(&writer.into_inner().expect("memory takes any record")).into_owned()
    }
}

/// Takes the paths of `job`. Each ends at a target, in an absorbing state, or after its steps.
pub fn walk(context: &Context, chain: &Chain, job: &Walk) -> Result<Report<Vec<Path>>> {
    let (backend, start) = (Backend::without_gpu(context, "a sample path")?, Instant::now());
    let course = Course::new(chain, Route::new(context, chain, &job.question, true)?, job.steps);
    let (mut walker, mut paths, mut total) = (Walker::new(&course, job.seed), Vec::new(), 0);
    for trial in 0..job.paths {
        let (mut state, mut states) = (course.route.start, Vec::new());
        for step in 0.. {
            Monitor::of(context).check()?;
            total += 1;
            if total > MAX_STATES {
                return Err(Error::input(format!(
                    "the paths have more than {MAX_STATES} states in all"
                )));
            }
            states.push(chain.name(state).into_owned());
            if step == course.max_steps
                || !course.route.open[state as usize]
                || chain.matrix.successors(state) == [state]
            {
                break;
            }
            state = walker.step(state, trial, step);
        }
        let hit = course.on_arrival[state as usize] == Some(Ending::Hit);
        paths.push(Path { states, hit, seed: job.seed, seed_version: SEED_VERSION });
    }
    Ok(Report::new(paths, backend.run(start.elapsed(), total as f64)))
}
