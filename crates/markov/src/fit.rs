//! The chain that makes some observed sequences most likely.

use std::collections::BTreeMap;
use std::io::{Read, Write};
use std::time::Instant;

use indexmap::IndexSet;
use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::text::Text;
use statemill_runtime::{Context, Error, Report, Result};

use crate::formats::sheet::{self, SEPARATORS};

/// What [`fit`] found.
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
}

#[derive(Default)]
struct Observations {
    states: IndexSet<String>,
    counts: BTreeMap<(usize, usize), u64>,
    sequences: u64,
}

impl Observations {
    /// Notes a step from `previous` to `name`, or else the start of a sequence.
    fn see(&mut self, previous: Option<usize>, cell: &str) -> Option<usize> {
        let name = sheet::unescape(cell);
        let state = self
            .states
            .get_index_of(name)
            .unwrap_or_else(|| self.states.insert_full(name.into()).0);
        match previous {
            Some(previous) => *self.counts.entry((previous, state)).or_default() += 1,
            None => self.sequences += 1,
        }
        Some(state)
    }
}

/// Counts the steps in a file with one sequence of states a line, which messages call `name`.
///
/// A file with one state a line is a single sequence. So is the column `state` of a table, unless
/// a column `sequence` or `id` tells several apart.
pub fn fit(context: &Context, name: &str, source: impl Read) -> Result<Report<Fit>> {
    let (backend, start) = (Backend::without_gpu(context, "fitting a chain")?, Instant::now());
    let mut text = Text::new(name, source);
    let ahead = String::from_utf8_lossy(text.lookahead()?).into_owned();
    let lines = || ahead.lines().filter(|line| !line.starts_with('#'));
    let occurs = |separator: &u8| {
        let is_one =
            |c: char| c == char::from(*separator) || (*separator == b' ' && c.is_whitespace());
        lines().any(|line| line.trim().contains(is_one))
    };
    let separator = SEPARATORS.into_iter().find(occurs).unwrap_or(b',');
    let header = lines().take(sheet::MAX_TITLE_LINES).position(|line| {
        sheet::split(line, separator).iter().any(|title| sheet::plain(title) == "state")
    });
    let is_column = lines().all(|line| sheet::split(line, separator).len() <= 1);

    let (mut seen, mut latest) =
        (Observations::default(), BTreeMap::<String, Option<usize>>::new());
    let mut columns: Option<(usize, Option<usize>)> =
        (is_column && header.is_none()).then_some((0, None));
    sheet::for_each_row(text, separator, |cells| {
        let find =
            |names: &[&str]| cells.iter().position(|title| names.contains(&&*sheet::plain(title)));
        match columns {
            _ if cells[0].starts_with('#') => {}
            Some((state, id)) => {
                let id = id.and_then(|id| cells.get(id)).copied().unwrap_or_default();
                let previous = latest.entry(id.into()).or_default();
                // A gap in the record is no step.
                *previous = cells
                    .get(state)
                    .filter(|name| !name.is_empty())
                    .and_then(|name| seen.see(*previous, name));
            }
            None if header.is_some() => {
                columns = find(&["state"]).map(|state| (state, find(&["sequence", "id"])))
            }
            None => {
                let see = |previous: Option<usize>, name: &&str| {
                    if name.is_empty() { None } else { seen.see(previous, name) }
                };
                cells.iter().fold(None, see);
            }
        }
        Ok(())
    })?;
    let counts: Vec<_> =
        seen.counts.into_iter().map(|((from, to), count)| (from, to, count)).collect();
    let steps = counts.iter().map(|&(.., count)| count).sum();
    if steps == 0 {
        return Err(Error::input("no sequence in it has two states").at(name));
    }
    let answer =
        Fit { sequences: seen.sequences, steps, states: Vec::from_iter(seen.states), counts };
    Ok(Report::new(answer, backend.run(start.elapsed(), steps as f64)))
}

impl Fit {
    /// Writes the chain as an edge list. Each probability is the step's share of those from its state.
    pub fn write_csv(&self, target: impl Write) -> Result<()> {
        let mut writer = csv::Writer::from_writer(target);
        writer.write_record(["from", "to", "probability", "count"]).map_err(Error::system)?;
        for row in self.counts.chunk_by(|a, b| a.0 == b.0) {
            let total: u64 = row.iter().map(|&(.., count)| count).sum();
            for &(from, to, count) in row {
                let [from, to] = [from, to].map(|state| sheet::escape(&self.states[state]));
                let probability = format!("{:?}", count as f64 / total as f64);
                writer
                    .write_record([from, to, probability, count.to_string()])
                    .map_err(Error::system)?;
            }
        }
        Ok(writer.flush()?)
    }
}
