//! `statemill markov check`.

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args};
use statemill_runtime::text::Text;

use super::{Effort, Source, accuracy, digits_of, size};
use crate::Result;
use crate::cli::session::{Describe, Session};
use crate::cli::words::Facts;
use crate::markov::{Check, CheckResult, check};

#[derive(Args)]
#[command(group(ArgGroup::new("asked").required(true).multiple(true)))]
pub struct CheckProperties {
    #[command(flatten)]
    source: Source,
    /// A file of properties
    #[arg(group = "asked", value_name = "PROPERTIES")]
    file: Option<PathBuf>,
    /// The same, by a flag
    #[arg(long, group = "asked", conflicts_with = "file", value_name = "FILE")]
    properties: Option<PathBuf>,
    /// A property such as 'P=? [ F "done" ]'; may be repeated
    #[arg(long, group = "asked")]
    property: Vec<String>,
    /// The states to start in [default: the chain's initial states]
    #[arg(long, value_name = "STATES", allow_negative_numbers = true)]
    start: Option<String>,
    #[command(flatten)]
    effort: Effort,
}

impl CheckProperties {
    pub fn run(self, session: &Session) -> Result<()> {
        let mut job = self
            .file
            .as_ref()
            .or(self.properties.as_ref())
            .map_or(Ok(Check::new("")), |path| read(session, path))?;
        self.property.iter().for_each(|property| {
            job.properties +=
                &format!("{}{property}", if job.properties.is_empty() { "" } else { "\n;" })
        });
        job.limits = self.effort.limits(&self.source);
        let mut chain = self.source.load(session)?;
        if let Some(start) = &self.start {
            chain.set_initial(&session.context, start)?;
        }
        check(&session.context, &chain, &job)?.iter().try_for_each(|report| {
            session.warn(&report.answer.warnings);
            session.report(report)
        })
    }
}

fn read(session: &Session, path: &Path) -> Result<Check> {
    let (name, source) = session.open(path)?;
    let mut job = Check::new(Text::new(&name, source).read_to_string(Check::MAX_LENGTH)?);
    job.name = name;
    Ok(job)
}

impl Describe for CheckResult {
    const WORK: &'static str = "states";

    fn describe(&self) -> Facts {
        let range = |[least, greatest]: &[_; 2]| {
            format!("{} to {}, over the initial states", digits_of(least), digits_of(greatest))
        };
        Facts::under(
            self.name.iter().map(|name| format!("{name}: ")).collect::<String>() + &self.property,
        )
        .maybe("value", self.value.as_ref().map(digits_of).or(self.range.as_ref().map(range)))
        .with("accuracy", accuracy(self.relative_error))
        .with("chain", size(self.states, self.transitions))
    }
}
