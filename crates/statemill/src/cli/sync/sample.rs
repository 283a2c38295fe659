//! `statemill sync sample`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::parts::Sharing;
use crate::cli::session::{Describe, Session};
use crate::cli::values::{Seed, parse_count};
use crate::cli::words::{Facts, count};
use crate::exhibits::sync::size;
use crate::sync::{Sample, SampleResult};
use crate::{Result, SplitJob};

#[derive(Args)]
pub struct Draw {
    /// The number of states, from 1 to 600
    #[arg(long, value_name = "N")]
    states: usize,
    /// The number of letters
    #[arg(long, value_name = "K", default_value_t = Sample::default().letters)]
    letters: usize,
    /// The number of automata
    #[arg(long, value_name = "N", default_value_t = Sample::default().count, value_parser = parse_count::<u64>)]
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
        let exhibits = session.exhibits(self.csv.as_deref(), self.plot.as_deref())?;
        let share = self.sharing.share(session, exhibits.any())?;
        let job =
            Sample::new(self.states, self.count, self.seed.of(&share)?).with_letters(self.letters);
        let report = self.sharing.finish(session, job.count(&session.context, (), &share)?)?;
        report.map_or(Ok(()), |report| session.report(&report).and(exhibits.save(&report.answer)))
    }
}

impl Describe for SampleResult {
    const WORK: &'static str = "automata";

    fn describe(&self) -> Facts {
        let size = size(self.states, self.letters);
        Facts::default()
            .with("automata", format!("{} with {size}", count(self.total)))
            .with("not synchronizing", count(self.non_synchronizing))
            .with_lengths(&self.histogram, self.mean_length)
            .with("seed", self.seed)
    }
}
