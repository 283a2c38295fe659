//! `statemill sync`.

mod census;
mod generate;
mod machine;
mod sample;
mod solve;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use clap::{Args, Subcommand};
use statemill_runtime::memory::parse_bytes;
use statemill_runtime::monitor::Monitor;

use super::Verdict;
use super::session::Session;
use super::words::{Facts, bar, count, rounded};
use crate::Result;
use crate::sync::{Automaton, Drawing, EdgeLabels, LoneNodes, Reader, Search, Stop, parse_seconds};

/// How soon Ctrl-C is heard while a pipe is silent.
const INPUT_POLL: Duration = Duration::from_millis(50);
const BAR_WIDTH: usize = 40;

#[derive(Subcommand)]
pub enum Command {
    /// Find a shortest reset word for each automaton in a file
    Solve(solve::Solve),
    /// Draw random automata, and count their shortest reset lengths
    Sample(sample::Draw),
    /// Count the shortest reset lengths of all automata of one size, or only the slow ones
    Census(census::Enumerate),
    /// Find a shortest input whose outputs tell which state a Mealy or Moore machine ends in
    Homing(machine::FindHoming),
    /// Check that a word resets an automaton; exit with 1 if not
    Verify(machine::Verify),
    /// Write well-known or random automata
    Generate(generate::Generate),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        match self {
            Self::Solve(command) => command.run(session)?,
            Self::Sample(command) => command.run(session)?,
            Self::Census(command) => command.run(session)?,
            Self::Homing(command) => command.run(session)?,
            Self::Verify(command) => return command.run(session),
            Self::Generate(command) => command.run(session)?,
        }
        Ok(Verdict::Passed)
    }
}

/// Automata, and the states to start from.
#[derive(Args)]
struct Source {
    /// Graphviz DOT, KISS, or tables: LETTERS STATES and then the targets from 0, state by state; - for standard input
    file: PathBuf,
    /// Start from only these states, as in s0,s3; may be repeated
    #[arg(long, value_name = "STATES")]
    from: Vec<String>,
    /// Whether a DOT label such as a|b or a-c is a set of letters, or one letter
    #[arg(long, value_name = "sets|literal")]
    labels: Option<EdgeLabels>,
    /// What a DOT node is that has no edge, and is drawn unlike the states
    #[arg(long, value_name = "states|notes")]
    lone_nodes: Option<LoneNodes>,
}

impl Source {
    /// Another thread reads, so that Ctrl-C is heard, and work is saved, while a pipe is silent.
    fn batches(&self, session: &Session) -> Result<impl Iterator<Item = Result<Vec<Automaton>>>> {
        let (name, source) = session.files.open(&self.file)?;
        let (sender, receiver) = mpsc::sync_channel(0);
        let context = session.context.clone();
        let mut drawing = Drawing::default();
        (drawing.labels, drawing.lone_nodes) = (self.labels, self.lone_nodes);
        thread::Builder::new().spawn(move || match Reader::new(&context, &name, source) {
            Ok(reader) => reader.with_drawing(drawing).try_for_each(|batch| sender.send(batch)),
            Err(error) => sender.send(Err(error)),
        })?;
        let monitor = Monitor::of(&session.context);
        Ok(std::iter::from_fn(move || {
            loop {
                // Ctrl-C also ends the pipe's writer, perhaps in the middle of a table.
                match (receiver.recv_timeout(INPUT_POLL), monitor.check()) {
                    (_, Err(interrupted)) => return Some(Err(interrupted)),
                    (Err(RecvTimeoutError::Timeout), _) => {}
                    (batch, _) => return batch.ok(),
                }
            }
        }))
    }

    fn for_each(
        &self,
        session: &Session,
        mut visit: impl FnMut(&Automaton) -> Result<()>,
    ) -> Result<()> {
        self.batches(session)?.try_for_each(|batch| batch?.iter().try_for_each(&mut visit))
    }
}

#[derive(Args)]
struct Budget {
    /// Stop the search of an automaton after this many seconds, with the best that is known
    #[arg(long, value_name = "SECONDS", default_value = Search::DEFAULT_SECONDS.to_string(), value_parser = parse_seconds)]
    time_limit: Duration,
    /// The memory for a search, such as 512MiB or 8G [default: half of what is free]
    #[arg(long, value_name = "BYTES", value_parser = parse_bytes)]
    max_memory: Option<u64>,
}

fn advice(stopped: Option<Stop>) -> &'static str {
    match stopped {
        Some(Stop::TimeLimit) => "; --time-limit allows more",
        Some(Stop::MaxMemory) => "; --max-memory allows more",
        _ => "",
    }
}

impl Facts {
    /// Adds how many automata have each reset length.
    fn with_lengths(self, histogram: &BTreeMap<usize, u128>, mean: Option<f64>) -> Self {
        let most = histogram.values().copied().max().unwrap_or(1);
        let bars = histogram.iter().map(|(length, &automata)| {
            let (width, bar) = (count(most).len(), bar(automata as f64 / most as f64, BAR_WIDTH));
            (format!("length {length}"), format!("{:>width$} {bar}", count(automata)))
        });
        self.maybe("mean length", mean.map(|mean| rounded(mean, 6))).with_all(bars)
    }
}
