//! `statemill markov fit`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::BoolishValueParser;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::{list, quote};

use super::table::Table;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, count};
use crate::markov::{DateOrder, Fit, Fitting, Gaps};
use crate::{Job, Result};

#[derive(Args)]
pub struct FitChain {
    /// One sequence of states a line, one state a line, or a table with a `state` column; - for standard input
    sequences: PathBuf,
    #[command(flatten)]
    table: Table,
    /// Whether the first row holds titles [default: what the file shows]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// What an uneven step, an empty line or a repeated header means: a break in the sequence, or one step
    #[arg(long, value_name = "break|step")]
    gaps: Option<Gaps>,
    /// The order of the day, the month and the year in a date such as 1/2/24 [default: what the dates show]
    #[arg(long, value_name = "dmy|mdy|ymd")]
    dates: Option<DateOrder>,
    /// Save the chain as an edge list [default: print it]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
}

impl FitChain {
    pub fn run(self, session: &Session) -> Result<()> {
        let output = session.files.optional_output(self.output.as_deref(), &["csv"])?;
        let (name, mut source) = session.files.open(&self.sequences)?;
        let mut job = Fitting::default().with_layout(self.table.layout());
        job.layout.header = self.header;
        (job.gaps, job.dates) = (self.gaps, self.dates);
        let report = job.run(&session.context, (&name, &mut source))?;
        let fit = &report.answer;
        match output {
            Some(output) => output.write(|target| fit.write_csv(target))?,
            None if session.settings.json => {}
            None => {
                // The chain takes the report's place, so what was left out is said beside it.
                if let Some((used, ignored)) = used(fit).zip(ignored(fit)) {
                    Monitor::of(&session.context).warn(format!("used {used}; ignored {ignored}"));
                }
                let mut csv = Vec::new();
                fit.write_csv(&mut csv)?;
                return session.print(&String::from_utf8_lossy(&csv));
            }
        }
        session.report(&report)
    }
}

fn used(fit: &Fit) -> Option<String> {
    let roles =
        fit.used_columns.iter().map(|(role, title)| format!("{} as the {role}", quote(title)));
    roles.reduce(|earlier, role| format!("{earlier}, {role}"))
}

fn ignored(fit: &Fit) -> Option<String> {
    (!fit.ignored_columns.is_empty()).then(|| list(fit.ignored_columns.iter()))
}

impl Describe for Fit {
    const WORK: &'static str = "steps";

    fn describe(&self) -> Facts {
        Facts::default()
            .maybe("used columns", used(self))
            .maybe("ignored columns", ignored(self))
            .with("sequences", count(self.sequences))
            .with("steps", count(self.steps))
            .with("chain", super::size(self.states.len(), self.counts.len()))
    }
}
