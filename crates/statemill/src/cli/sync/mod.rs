//! `statemill sync`.

mod census;
mod generate;
mod lengths;
mod machine;
mod sample;
mod solve;

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand};
use statemill_runtime::memory::parse_bytes;
use statemill_runtime::text::quote;

pub use self::census::save_slowest;
use super::Verdict;
use super::embedding::Input;
use super::session::Session;
use crate::sync::{Automaton, Reader, Search, Stop};
use crate::{Error, Result};

#[derive(Subcommand)]
pub enum Command {
    /// Find a shortest reset word for each automaton in a file
    Solve(solve::Solve),
    /// Draw random automata, and count their shortest reset lengths
    Sample(sample::Draw),
    /// Count the shortest reset lengths of all two-letter automata of one size
    Census(census::Enumerate),
    /// Find a shortest input whose outputs tell which state a Mealy machine ends in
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
    /// Graphviz DOT, or tables: LETTERS STATES and then the targets from 0, state by state; - for standard input
    file: PathBuf,
    /// Start from only these states, as in s0,s3; may be repeated
    #[arg(long, value_name = "STATES")]
    from: Vec<String>,
}

impl Source {
    fn batches(
        &self,
        session: &Session,
    ) -> Result<Box<dyn Iterator<Item = Result<Vec<Automaton>>>>> {
        if let Some(Input::Automata(automata)) = session.take_input() {
            return Ok(Box::new([Ok(automata)].into_iter()));
        }
        let (name, source) = session.open(&self.file)?;
        Ok(Box::new(Reader::new(&session.context, &name, source)?))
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

fn parse_seconds(text: &str) -> Result<Duration> {
    const LONGEST: f64 = 1e9;
    let seconds = text.trim_end_matches('s').parse::<f64>().ok().filter(|seconds| *seconds >= 0.0);
    seconds
        .map(|seconds| Duration::from_secs_f64(seconds.min(LONGEST)))
        .ok_or_else(|| Error::input(format!("{} is not a number of seconds", quote(text))))
}

impl Budget {
    fn search(&self, source: &Source) -> Search {
        let mut search = Search::default();
        (search.from, search.time_limit, search.max_memory) =
            (source.from.clone(), self.time_limit, self.max_memory);
        search
    }
}

fn advice(stopped: Option<Stop>) -> &'static str {
    match stopped {
        None => "",
        Some(Stop::TimeLimit) => "; --time-limit allows more",
        Some(_) => "; --max-memory allows more",
    }
}
