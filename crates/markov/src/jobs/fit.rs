//! The chain that makes some observed sequences most likely.

use std::io::{Read, Write};
use std::time::Instant;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::files::Table;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Job, Report, Result};

use super::chain::Chain;
use crate::formats::builder::{ChainBuilder, Meaning};
use crate::formats::observations::{self, DateOrder, Gaps, Settings};
use crate::formats::{Layout, spellings};

/// Counts the steps in a file of observations: one sequence a line, one state a line, or a table
/// with a column of states and perhaps of ids and times.
///
/// Its input is what messages call the file, and its contents. A missing value breaks a sequence.
///
/// ```
/// use statemill_markov::{Fitting, Layout};
/// use statemill_runtime::{Context, Job};
///
/// let log = "pump,day,mode\nA,2,worn\nA,1,good\nB,1,good\nB,2,good\n";
/// let job = Fitting::default().with_layout(Layout::default().with_columns("state=mode,id=pump,time=day"));
/// let fit = job.run(&Context::new(), ("log", &mut log.as_bytes()))?.answer;
/// assert_eq!((fit.sequences, fit.steps, fit.to_chain()?.states().len()), (2, 2, 2));
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Fitting {
    /// What the file does not show by itself.
    pub layout: Layout,
    /// What an uneven step means. Without this, observations that have one are refused.
    pub gaps: Option<Gaps>,
    /// How to read a date such as `1/2/24`. Without this, it is refused if the order matters.
    pub dates: Option<DateOrder>,
}

/// What [`Fitting`] found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Fit {
    /// The number of sequences.
    pub sequences: u64,
    /// The number of steps in them.
    pub steps: u64,
    /// The states, in the order in which they first appeared.
    pub states: Vec<String>,
    /// How often each step was seen: the places in `states` of its ends, and its count.
    pub counts: Vec<(usize, usize, u64)>,
    /// The titles of the columns that were read as `state`, `id` and `time`.
    #[serde(serialize_with = "super::describe::as_map")]
    pub used_columns: Vec<(String, String)>,
    /// The titles of the others.
    pub ignored_columns: Vec<String>,
}

impl Job for Fitting {
    type Input<'a> = (&'a str, &'a mut dyn Read);
    type Answer = Fit;

    fn compute(&self, context: &Context, (name, source): Self::Input<'_>) -> Result<Report<Fit>> {
        let backend = Backend::without_gpu(context, "fitting a chain")?;
        let start = Instant::now();
        let monitor = Monitor::of(context);
        let settings = Settings { layout: &self.layout, gaps: self.gaps, dates: self.dates };
        let seen = observations::read(name, source, settings, monitor)?;
        if !self.layout.distinct_names {
            spellings::check(&seen.states).map_err(|error| error.at(name))?;
        }
        monitor.note_all(&seen.notes);
        let steps = seen.counts.values().sum();
        if steps == 0 {
            return Err(Error::input("no sequence in it has two states").at(name));
        }
        let answer = Fit {
            sequences: seen.sequences,
            steps,
            states: seen.states.into_iter().map(String::from).collect(),
            counts: seen.counts.into_iter().map(|((from, to), count)| (from, to, count)).collect(),
            used_columns: seen
                .used_columns
                .into_iter()
                .map(|(role, title)| (role.into(), title))
                .collect(),
            ignored_columns: seen.ignored_columns,
        };
        Ok(Report::new(answer, backend.run(start.elapsed(), steps as f64)))
    }
}

impl Fit {
    /// Each step's ends, its count, and the count of all steps from its state.
    fn shares(&self) -> impl Iterator<Item = ([&str; 2], u64, u64)> {
        self.counts.chunk_by(|a, b| a.0 == b.0).flat_map(move |row| {
            let total = row.iter().map(|&(.., count)| count).sum();
            row.iter().map(move |&(from, to, count)| {
                ([from, to].map(|state| &*self.states[state]), count, total)
            })
        })
    }

    /// The chain in which each step has its share of those from its state.
    pub fn to_chain(&self) -> Result<Chain> {
        let mut builder = ChainBuilder::named(Meaning::Probabilities);
        for (ends, count, total) in self.shares() {
            let [from, to] = ends.map(|name| builder.state(name));
            builder.add(from, to, count as f64 / total as f64, &format!("{count}/{total}"))?;
        }
        builder.finish(false).map(Chain::listed)
    }

    /// Writes that chain as an edge list.
    pub fn write_csv(&self, target: impl Write) -> Result<()> {
        let mut table = Table::new(target, ["from", "to", "probability", "count"])?;
        for ([from, to], count, total) in self.shares() {
            let probability = format!("{:?}", count as f64 / total as f64);
            table.row(&[&from, &to, &probability, &count])?;
        }
        table.finish()
    }
}
