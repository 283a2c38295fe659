//! `statemill sync census`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::parts::Sharing;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, count};
use crate::exhibits::sync::{population, save_automata};
use crate::sync::{Census, CensusResult, Format, UpTo};
use crate::{Result, SplitJob};

#[derive(Args)]
pub struct Enumerate {
    /// The number of states: up to 11 with two letters, 12 for their tail, and otherwise 7
    #[arg(long, value_name = "N")]
    states: usize,
    /// The number of letters, from 1 to 12
    #[arg(long, value_name = "K", default_value_t = Census::default().letters)]
    letters: usize,
    /// The renamings under which automata count as one: nothing, states or states-and-letters
    #[arg(long, value_name = "WHAT", default_value = "states-and-letters")]
    up_to: UpTo,
    /// Count only those in which every state leads to every other
    #[arg(long)]
    strongly_connected: bool,
    /// Count only those in which no letter is the identity or equals another
    #[arg(long)]
    basic: bool,
    /// Count only those that have no reset word once any letter is dropped
    #[arg(long)]
    irreducible: bool,
    /// Count only the tail: those that reset, and in no fewer than L letters
    #[arg(long, value_name = "L")]
    min_length: Option<usize>,
    /// Save the tail, or else the slowest automata, as tables or as DOT (.dot, .gv)
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Save the histogram as a table
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save it as a plot (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    sharing: Sharing,
}

impl Enumerate {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = session.files.optional_output(self.output.as_deref(), Format::EXTENSIONS)?;
        let exhibits = session.exhibits(self.csv.as_deref(), self.plot.as_deref())?;
        let share = self.sharing.share(session, output.is_some() || exhibits.any())?;
        let mut job = Census::new(self.states, self.up_to)
            .with_letters(self.letters)
            .with_strongly_connected(self.strongly_connected)
            .with_basic(self.basic)
            .with_irreducible(self.irreducible);
        job.min_length = self.min_length;
        output.iter().try_for_each(|_| job.require_listed())?;
        let counted = job.count(&session.context, (), &share)?;
        let Some(report) = self.sharing.finish(session, counted)? else { return Ok(()) };
        session
            .report(&report)
            .and(save_automata(output.as_ref(), &report.answer))
            .and(exhibits.save(&report.answer))
    }
}

impl Describe for CensusResult {
    const WORK: &'static str = "automata";

    fn describe(&self) -> Facts {
        let longest = self.histogram.keys().next_back().copied().unwrap_or(0);
        let gaps: Vec<_> = (self.min_length.unwrap_or(1)..longest)
            .filter(|length| !self.histogram.contains_key(length))
            .map(|length| length.to_string())
            .collect();
        Facts::default()
            .with("automata", population(self))
            .maybe(
                "not synchronizing",
                self.min_length.is_none().then(|| count(self.non_synchronizing)),
            )
            .with_lengths(&self.histogram, self.mean_length)
            .maybe("gaps", (!gaps.is_empty()).then(|| gaps.join(", ")))
    }
}
