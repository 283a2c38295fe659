//! `statemill markov fit`.

use std::path::PathBuf;

use clap::Args;

use crate::Result;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, count};
use crate::markov::{Fit, fit};

#[derive(Args)]
pub struct FitChain {
    /// One sequence of states a line, one state a line, or a table with a `state` column; - for standard input
    sequences: PathBuf,
    /// Save the chain as an edge list [default: print it]
    #[arg(long, short, alias = "csv", value_name = "FILE")]
    output: Option<PathBuf>,
}

impl FitChain {
    pub fn run(self, session: &Session) -> Result<()> {
        let (output, (name, source)) = (
            session.files.optional_output(self.output.as_deref())?,
            session.open(&self.sequences)?,
        );
        let (report, mut csv) = (fit(&session.context, &name, source)?, Vec::new());
        report.answer.write_csv(&mut csv)?;
        match output {
            Some(output) => output.write(|target| Ok(target.write_all(&csv)?))?,
            None if !session.settings.json => return session.print(&String::from_utf8_lossy(&csv)),
            None => {}
        }
        session.report(&report)
    }
}

impl Describe for Fit {
    const WORK: &'static str = "steps";

    fn describe(&self) -> Facts {
        Facts::default()
            .with("sequences", count(self.sequences))
            .with("steps", count(self.steps))
            .with("chain", super::size(self.states.len(), self.counts.len()))
    }
}
