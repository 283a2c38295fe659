//! `statemill sync census`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::lengths::{self, Lengths};
use crate::Result;
use crate::cli::parts::Sharing;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, count, counted};
use crate::exhibits::chart::Chart;
use crate::exhibits::{Exhibit, Exhibits};
use crate::sync::{Census, CensusResult, UpTo};
use statemill_runtime::files::Output;

#[derive(Args)]
pub struct Enumerate {
    /// The number of states, from 1 to 11
    #[arg(long, value_name = "N")]
    states: usize,
    /// The renamings under which automata count as one: nothing, states or states-and-letters
    #[arg(long, value_name = "WHAT", default_value = "states-and-letters")]
    up_to: UpTo,
    /// Count only those in which every state leads to every other
    #[arg(long)]
    strongly_connected: bool,
    /// Save the slowest automata as tables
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
        let (output, exhibits) = (
            session.files.optional_output(self.output.as_deref())?,
            Exhibits::new(&session.files, self.csv.as_deref(), self.plot.as_deref())?,
        );
        let share = self.sharing.share(session, output.is_some() || exhibits.any())?;
        let mut job = Census::new(self.states, self.up_to);
        job.strongly_connected = self.strongly_connected;
        let Some(report) = self.sharing.finish(session, job.part(&session.context, &share)?)?
        else {
            return Ok(());
        };
        session
            .report(&report)
            .and(save_slowest(output, &report.answer))
            .and(exhibits.save(&report.answer))
    }
}

pub fn save_slowest(output: Option<Output>, result: &CensusResult) -> Result<()> {
    output.map_or(Ok(()), |output| {
        output.write(|target| {
            result.slowest.iter().try_for_each(|automaton| automaton.write_table(&mut *target))
        })
    })
}

fn population(result: &CensusResult) -> String {
    let connected = if result.strongly_connected { ", strongly connected" } else { "" };
    let up_to = match result.up_to {
        UpTo::Nothing => "",
        UpTo::States => ", up to states",
        _ => ", up to states and letters",
    };
    format!("{} with {}{connected}{up_to}", count(result.total), counted(result.states, "state"))
}

impl Describe for CensusResult {
    const WORK: &'static str = "automata";

    fn describe(&self) -> Facts {
        let lengths = Lengths {
            histogram: &self.histogram,
            non_synchronizing: self.non_synchronizing,
            mean: self.mean_length,
        };
        let longest = self.histogram.keys().next_back().copied().unwrap_or(0);
        let gaps: Vec<_> = (1..longest)
            .filter(|length| !self.histogram.contains_key(length))
            .map(|length| length.to_string())
            .collect();
        lengths
            .add_to(Facts::default().with("automata", population(self)))
            .maybe("gaps", (!gaps.is_empty()).then(|| gaps.join(", ")))
    }
}

impl Exhibit for CensusResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        lengths::write_csv(&self.histogram, target)
    }

    fn chart(&self) -> Result<Chart> {
        Ok(lengths::chart(&self.histogram, population(self)))
    }
}
