//! Sample paths, kept compactly.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use statemill_runtime::files::escape_cell;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Error, Result};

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
    pub(crate) seed_version: u32,
}

/// One of some [`Paths`].
#[derive(Clone, Copy, Debug)]
pub struct PathView<'a> {
    all: &'a Paths,
    states: &'a [State],
    times: Option<&'a [f64]>,
    hit: bool,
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
            seed_version: SEED_VERSION,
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

    /// In continuous time, when it enters each of its states.
    pub fn times(self) -> Option<&'a [f64]> {
        self.times
    }

    /// The states as a line of CSV, which [`crate::Fitting`] reads. With times, a cell is like `up@2.5`.
    pub fn to_line(self) -> String {
        let cells = self.states().enumerate().map(|(place, name)| match self.times {
            Some(times) => format!("{}@{}", escape_cell(&name), times[place]),
            None => escape_cell(&name).into(),
        });
        let mut writer = csv::WriterBuilder::new().buffer_capacity(64).from_writer(Vec::new());
        writer.write_record(cells).expect("memory takes any record");
        String::from_utf8(writer.into_inner().expect("memory takes any record"))
            .expect("the names are text")
    }
}

impl Serialize for PathView<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Path<'a> {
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
        let Self { times, hit, all, .. } = *self;
        Path { states: *self, times, hit, seed: all.seed, seed_version: all.seed_version }
            .serialize(serializer)
    }
}
