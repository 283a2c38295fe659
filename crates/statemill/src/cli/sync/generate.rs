//! `statemill sync generate`.

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use statemill_runtime::monitor::Monitor;

use crate::cli::session::Session;
use crate::cli::values::{Seed, parse_count};
use crate::sync::Automaton;
use crate::{Error, Result};

const BYTES_PER_WRITE: usize = 1 << 16;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Series {
    /// Černý's, which takes (n - 1)² letters to reset
    Cerny,
    /// Wielandt's, which takes n² - 3n + 3
    Wielandt,
    /// Each target drawn uniformly
    Random,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Table,
    Dot,
}

#[derive(Args)]
pub struct Generate {
    /// The kind of automaton
    #[arg(ignore_case = true)]
    series: Series,
    /// The number of states
    #[arg(long, value_name = "N", value_parser = parse_count::<usize>)]
    states: usize,
    /// The number of letters of random automata
    #[arg(long, value_name = "N", default_value_t = 2, value_parser = parse_count::<usize>)]
    letters: usize,
    /// The number of random automata
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = parse_count::<u64>)]
    count: u64,
    #[command(flatten)]
    seed: Seed,
    /// What to write [default: dot for a file named .dot or .gv, and else table]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Save the automata [default: print them]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl Generate {
    pub fn run(self, session: &Session) -> Result<()> {
        if self.series != Series::Random && (self.letters, self.count) != (2, 1) {
            return Err(Error::input("--letters and --count are for random automata"));
        }
        let Some(output) = session.files.optional_output(self.output.as_deref())? else {
            return self.write(session, self.format.unwrap_or(Format::Table), |bytes| {
                session.print(&String::from_utf8_lossy(bytes))
            });
        };
        let by_name = output
            .choose(&[("txt", Format::Table), ("dot", Format::Dot), ("gv", Format::Dot)])
            .unwrap_or(Format::Table);
        output.write(|target| {
            self.write(
                session,
                self.format.unwrap_or(by_name),
                |bytes| Ok(target.write_all(bytes)?),
            )
        })
    }

    fn write(
        &self,
        session: &Session,
        format: Format,
        mut flush: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<()> {
        let (seed, mut bytes) = (self.seed.or_random()?, Vec::new());
        if self.series == Series::Random && !self.seed.is_given() {
            writeln!(bytes, "# seed {seed}")?;
        }
        for index in 0..self.count {
            let automaton = match self.series {
                Series::Cerny => Automaton::cerny(self.states),
                Series::Wielandt => Automaton::wielandt(self.states),
                Series::Random => Automaton::random(self.letters, self.states, seed, index),
            }?;
            match format {
                Format::Table => automaton.write_table(&mut bytes),
                Format::Dot => automaton.write_dot(&mut bytes),
            }?;
            if bytes.len() >= BYTES_PER_WRITE {
                Monitor::of(&session.context).check().and_then(|()| flush(&bytes))?;
                bytes.clear();
            }
        }
        flush(&bytes)
    }
}
