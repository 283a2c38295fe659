//! Sample paths.

use std::time::Instant;

use derive_setters::Setters;
use serde::{Deserialize, Serialize, Serializer};
use statemill_runtime::backend::Backend;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::{SEED_VERSION, Stream};
use statemill_runtime::{Context, Error, Job, Report, Result, lenient, memory};

use crate::chain::{Chain, State};
use crate::check::{Question, Route};
use crate::formats::table::escape;
use crate::simulation::course::Course;
use crate::simulation::reference::Walker;
use crate::solver::{Components, Span};

/// The most states in all the paths of a job.
const MAX_STATES: u64 = 50_000_000;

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
        Self { question, paths: 1, steps, within: None, seed }
    }

    /// When a path in continuous time ends at the latest.
    fn last_time(&self, chain: &Chain, route: &Route) -> Result<f64> {
        match (self.within, route.deadline) {
            (Some(_), _) if !chain.is_continuous() => {
                Err(Error::input(format!("in discrete time {} limits a path", field("steps"))))
            }
            (Some(time), _) if time.is_nan() || time < 0.0 => {
                Err(Error::input(format!("a path has no time {time}")))
            }
            (within, Some(Span::Time(time))) => Ok(within.unwrap_or(time).min(time)),
            (within, _) => Ok(within.unwrap_or(f64::INFINITY)),
        }
    }
}

/// What [`Walk`] found, in four bytes a state.
#[derive(Clone, Debug)]
pub struct Paths {
    chain: Chain,
    goal: Vec<bool>,
    states: Vec<State>,
    times: Vec<f64>,
    ends: Vec<u32>,
    seed: u64,
}

/// One of some [`Paths`]. Its JSON is a [`Path`]'s.
#[derive(Clone, Copy, Debug)]
pub struct PathView<'a> {
    all: &'a Paths,
    states: &'a [State],
    times: Option<&'a [f64]>,
}

/// One path, on its own.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Path {
    /// The names of its states, from the start on.
    pub states: Vec<String>,
    /// In continuous time, when it enters each of them.
    pub times: Option<Vec<f64>>,
    /// Whether it ends at a target.
    pub hit: bool,
    /// The job's seed.
    pub seed: u64,
    /// The version of the mapping from seeds to steps.
    pub seed_version: u32,
}

/// No time is NaN.
impl Eq for Path {}

impl Path {
    /// The states as a line of CSV, which [`crate::fit`] reads. With times, a cell is like `up@2.5`.
    pub fn to_line(&self) -> String {
        to_line(self.states.iter(), self.times.as_deref())
    }
}

fn to_line(names: impl Iterator<Item: AsRef<str>>, times: Option<&[f64]>) -> String {
    let cells = names.enumerate().map(|(place, name)| match times {
        Some(times) => format!("{}@{}", escape(name.as_ref()), times[place]),
        None => escape(name.as_ref()),
    });
    let mut writer = csv::WriterBuilder::new().buffer_capacity(64).from_writer(Vec::new());
    writer.write_record(cells).expect("memory takes any record");
    String::from_utf8(writer.into_inner().expect("memory takes any record"))
        .expect("the names are text")
}

impl Paths {
    /// The paths in their order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = PathView<'_>> {
        self.ends.array_windows().map(|&[start, end]| {
            let span = start as usize..end as usize;
            PathView { all: self, states: &self.states[span.clone()], times: self.times.get(span) }
        })
    }

    /// Each on its own, if there is room for that.
    pub fn to_vec(&self) -> Result<Vec<Path>> {
        const BYTES_PER_NAME: usize = 64;
        let bytes = self.states.len() * BYTES_PER_NAME + self.ends.len() * size_of::<Path>();
        memory::require("a list of these paths", bytes as u128)?;
        Ok(self.iter().map(PathView::to_path).collect())
    }
}

impl<'a> PathView<'a> {
    /// The names of its states, from the start on.
    pub fn states(self) -> impl ExactSizeIterator<Item = std::borrow::Cow<'a, str>> {
        self.states.iter().map(|&state| self.all.chain.name(state))
    }

    /// Whether it ends at a target.
    pub fn hit(self) -> bool {
        self.all.goal[self.states[self.states.len() - 1] as usize]
    }

    /// As [`Path::to_line`].
    pub fn to_line(self) -> String {
        to_line(self.states(), self.times)
    }

    /// A copy with names of its own.
    pub fn to_path(self) -> Path {
        Path {
            states: self.states().map(String::from).collect(),
            times: self.times.map(Vec::from),
            hit: self.hit(),
            seed: self.all.seed,
            seed_version: SEED_VERSION,
        }
    }
}

impl Serialize for PathView<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Borrowed<'a> {
            #[serde(serialize_with = "names")]
            states: PathView<'a>,
            times: Option<&'a [f64]>,
            hit: bool,
            seed: u64,
            seed_version: u32,
        }
        fn names<S: Serializer>(path: &PathView, serializer: S) -> Result<S::Ok, S::Error> {
            serializer.collect_seq(path.states())
        }
        Borrowed {
            states: *self,
            times: self.times,
            hit: self.hit(),
            seed: self.all.seed,
            seed_version: SEED_VERSION,
        }
        .serialize(serializer)
    }
}

/// How long a walk stays in `state` before step number `step` of `trial`.
fn stay(chain: &Chain, state: State, seed: u64, trial: u64, step: u64) -> f64 {
    let [high, low, ..] = Stream::Stays.block(seed, trial, step);
    let draw = (u64::from(high) << 32 | u64::from(low)) >> 12;
    let uniform = (draw as f64 + 0.5) / (1u64 << 52) as f64;
    -libm::log(uniform) / chain.matrix.row(state).map(|(_, rate)| rate).sum::<f64>()
}

impl Job for Walk {
    type Input<'a> = &'a Chain;
    type Answer = Paths;

    fn run(&self, context: &Context, chain: &Chain) -> Result<Report<Paths>> {
        let backend = Backend::without_gpu(context, "a sample path")?;
        let start = Instant::now();
        let course =
            Course::new(chain, Route::new(context, chain, &self.question, true)?, self.steps);
        let last_time = self.last_time(chain, &course.route)?;
        let goes_on = |state: State| {
            course.route.open[state as usize] && chain.matrix.successors(state) != [state]
        };
        let met = Components::find(&chain.matrix, goes_on, &[course.route.start]);
        let mut onward = met.states().iter().flat_map(|&state| chain.matrix.successors(state));
        let is_endless =
            last_time.is_infinite() && goes_on(course.route.start) && onward.all(|&to| goes_on(to));
        let too_many =
            || Error::limit(format!("the paths have more than {MAX_STATES} states in all"));
        if self.paths.saturating_mul(if is_endless { course.max_steps + 1 } else { 1 }) > MAX_STATES
        {
            return Err(too_many());
        }
        let mut walker = Walker::new(&course, self.seed);
        let mut paths = Paths {
            chain: chain.clone(),
            goal: course.route.goal.clone(),
            states: Vec::new(),
            times: Vec::new(),
            ends: vec![0],
            seed: self.seed,
        };
        for trial in 0..self.paths {
            let mut state = course.route.start;
            let mut time = 0.0;
            for step in 0.. {
                Monitor::of(context).check()?;
                if paths.states.len() as u64 == MAX_STATES {
                    return Err(too_many());
                }
                paths.states.push(state);
                if chain.is_continuous() {
                    paths.times.push(time);
                    time += stay(chain, state, self.seed, trial, step);
                }
                if step == course.max_steps || time > last_time || !goes_on(state) {
                    break;
                }
                state = walker.step(state, trial, step);
            }
            paths.ends.push(paths.states.len() as u32);
        }
        let run = backend.run(start.elapsed(), paths.states.len() as f64);
        Ok(Report::new(paths, run))
    }
}

/// Runs `job`, and gives each path names of its own.
pub fn walk(context: &Context, chain: &Chain, job: &Walk) -> Result<Report<Vec<Path>>> {
    let Report { answer, run, .. } = job.run(context, chain)?;
    Ok(Report::new(answer.to_vec()?, run))
}
