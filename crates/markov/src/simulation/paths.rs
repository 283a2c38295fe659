//! Sample paths, kept compactly.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use statemill_runtime::files::escape_cell;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Error, Result, memory};

use crate::space::{Names, State};

/// The most states in all the paths of a job.
const MAX_STATES: u64 = 50_000_000;

/// What [`crate::Walk`] found, in four bytes a state.
#[derive(Clone, Debug)]
pub struct Paths {
    /// A direct walk on a model has a state of its own for each visit.
    pub(crate) names: Arc<Names>,
    is_continuous: bool,
    pub(crate) fault: Option<Error>,
    hits: Vec<bool>,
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
    hit: bool,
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
        Some(times) => format!("{}@{}", escape_cell(name.as_ref()), times[place]),
        None => escape_cell(name.as_ref()).into(),
    });
    let mut writer = csv::WriterBuilder::new().buffer_capacity(64).from_writer(Vec::new());
    writer.write_record(cells).expect("memory takes any record");
    String::from_utf8(writer.into_inner().expect("memory takes any record"))
        .expect("the names are text")
}

impl Paths {
    pub(crate) fn new(names: Arc<Names>, is_continuous: bool, seed: u64) -> Self {
        Self {
            names,
            is_continuous,
            fault: None,
            hits: Vec::new(),
            states: Vec::new(),
            times: Vec::new(),
            ends: vec![0],
            seed,
        }
    }

    pub(crate) fn require_room(states: u64) -> Result<()> {
        if states > MAX_STATES {
            return Err(Error::limit(format!(
                "the paths have more than {MAX_STATES} states in all"
            )));
        }
        Ok(())
    }

    /// The number of states in all.
    pub(crate) fn size(&self) -> usize {
        self.states.len()
    }

    /// Adds a state, which is entered at `time`, to the path that is being taken.
    pub(crate) fn push(&mut self, state: State, time: f64) -> Result<()> {
        Self::require_room(self.size() as u64 + 1)?;
        self.states.push(state);
        self.times.extend(self.is_continuous.then_some(time));
        Ok(())
    }

    pub(crate) fn end_path(&mut self, is_hit: bool) {
        self.ends.push(self.size() as u32);
        self.hits.push(is_hit);
    }

    /// What is wrong with the model in the last state of the last path, if a direct walk ended so.
    pub fn fault(&self) -> Option<&Error> {
        self.fault.as_ref()
    }

    /// The paths in their order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = PathView<'_>> {
        self.ends.array_windows().zip(&self.hits).map(|(&[start, end], &hit)| {
            let span = start as usize..end as usize;
            PathView {
                all: self,
                states: &self.states[span.clone()],
                times: self.times.get(span),
                hit,
            }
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
        self.states.iter().map(|&state| self.all.names.of(state))
    }

    /// Whether it ends at a target.
    pub fn hit(self) -> bool {
        self.hit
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
