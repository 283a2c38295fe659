//! `statemill sync sample`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::lengths::{self, Lengths};
use crate::Result;
use crate::cli::files::Exhibits;
use crate::cli::parts::Sharing;
use crate::cli::plot::Chart;
use crate::cli::session::{Describe, Session};
use crate::cli::values::{Seed, parse_count};
use crate::cli::words::{Facts, count, counted};
use crate::sync::{Sample, SampleResult};

#[derive(Args)]
pub struct Draw {
    /// The number of states, from 1 to 16
    #[arg(long, value_name = "N")]
    states: usize,
    /// The number of automata
    #[arg(long, value_name = "N", default_value = "1000000", value_parser = parse_count::<u64>)]
    count: u64,
    #[command(flatten)]
    seed: Seed,
    /// Save the histogram as a table
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save it as a plot (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    sharing: Sharing,
}

impl Draw {
    pub fn run(self, session: &Session) -> Result<()> {
        let exhibits = Exhibits::new(self.csv, self.plot)?;
        self.sharing.forbid_outputs(exhibits.any())?;
        let job = Sample::new(self.states, self.count, self.sharing.seed(&self.seed)?);
        let report =
            self.sharing.finish(session, job.part(&session.context, &self.sharing.share())?)?;
        report.map_or(Ok(()), |report| {
            session.report(&report).and(exhibits.save_answer(&report.answer))
        })
    }
}

impl Describe for SampleResult {
    const WORK: &'static str = "automata";

    fn describe(&self) -> Facts {
        let facts = Facts::default().with(
            "automata",
            format!("{} with {}", count(self.total), counted(self.states, "state")),
        );
        Lengths {
            histogram: &self.histogram,
            non_synchronizing: self.non_synchronizing,
            mean: self.mean_length,
        }
        .add_to(facts)
        .with("seed", self.seed)
    }

    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        lengths::write_csv(&self.histogram, target)
    }

    fn chart(&self) -> Result<Chart> {
        Ok(lengths::chart(
            &self.histogram,
            format!("{} random automata with {}", count(self.total), counted(self.states, "state")),
        ))
    }
}
