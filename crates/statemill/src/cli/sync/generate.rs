//! `statemill sync generate`.

use std::path::PathBuf;

use clap::Args;
use statemill_runtime::monitor::Monitor;

use crate::Result;
use crate::cli::session::Session;
use crate::cli::values::{Seed, parse_count};
use crate::sync::{Format, Generation, Series};

#[derive(Args)]
pub struct Generate {
    /// random, or a slow series: cerny, wielandt, rystsov, kari, roman, or agv-b, agv-d1, agv-d2, agv-e, agv-f, agv-g or agv-h
    series: Series,
    /// The number of states
    #[arg(long, value_name = "N", value_parser = parse_count::<usize>)]
    states: Option<usize>,
    /// The number of letters of random automata
    #[arg(long, value_name = "N", default_value_t = Generation::default().letters, value_parser = parse_count::<usize>)]
    letters: usize,
    /// The number of random automata
    #[arg(long, value_name = "N", default_value_t = Generation::default().count, value_parser = parse_count::<u64>)]
    count: u64,
    #[command(flatten)]
    seed: Seed,
    /// table or dot [default: dot for a file named .dot or .gv, and else table]
    #[arg(long)]
    format: Option<Format>,
    /// Where to save the automata; - for standard output
    #[arg(long, short, value_name = "FILE", default_value = "-")]
    output: PathBuf,
}

impl Generate {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = session.files.output(&self.output, Format::EXTENSIONS)?;
        let format = self.format.unwrap_or(Format::of(&output));
        output.require(if format == Format::Dot { &["dot", "gv"] } else { &["txt"] })?;
        let mut job = Generation::default()
            .with_series(self.series)
            .with_letters(self.letters)
            .with_count(self.count)
            .with_seed(self.seed.or_random()?);
        job.states = self.states;
        let mut automata = job.automata().peekable();
        output.write(|target| {
            let is_sound = automata.peek().is_some_and(Result::is_ok);
            if is_sound && self.series == Series::Random && !self.seed.is_given() {
                writeln!(target, "# seed {}", job.seed)?;
            }
            automata.try_for_each(|automaton| {
                Monitor::of(&session.context).check()?;
                format.write(&automaton?, &mut *target)
            })
        })
    }
}
