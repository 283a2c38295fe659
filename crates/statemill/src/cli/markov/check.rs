//! `statemill markov check`.

use std::path::PathBuf;

use clap::Args;
use statemill_runtime::text::quote;

use super::{Effort, Source, accuracy, digits_of, report_point, size};
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, counted};
use crate::exhibits::markov::StudyTable;
use crate::markov::{Check, CheckResult, Study};
use crate::{Error, Result};

#[derive(Args)]
pub struct CheckProperties {
    #[command(flatten)]
    source: Source,
    /// A file of properties
    #[arg(value_name = "PROPERTIES")]
    file: Option<PathBuf>,
    /// The same, by a flag
    #[arg(long, conflicts_with = "file", value_name = "FILE")]
    properties: Option<PathBuf>,
    /// A property such as 'P=? [ F "done" ]', or the name of one in a JANI file; may be repeated [default: all of a JANI file's]
    #[arg(long)]
    property: Vec<String>,
    /// The states to start in [default: the chain's initial states]
    #[arg(long, value_name = "STATES", allow_negative_numbers = true)]
    start: Option<String>,
    /// Give fractions, for up to 100,000 transitions
    #[arg(long)]
    exact: bool,
    /// Save the results as a table
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save them as curves over the first constant that has a range (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// For a decision process, save a policy that achieves the value (.csv)
    #[arg(long, value_name = "FILE")]
    save_policy: Option<PathBuf>,
    #[command(flatten)]
    effort: Effort,
}

impl CheckProperties {
    pub fn run(self, session: &Session) -> Result<()> {
        let exhibits = session.exhibits(self.csv.as_deref(), self.plot.as_deref())?;
        let saved = session.files.optional_output(self.save_policy.as_deref(), &["csv"])?;
        let mut job = Check::default().with_limits(self.effort.limits(&self.source));
        (job.start, job.exact) = (self.start, self.exact);
        self.property.iter().for_each(|property| job.add_property(property));
        if let Some(path) = self.file.or(self.properties) {
            if !path.exists() && path.to_string_lossy().contains(['[', '=', '"']) {
                let message = format!("there is no file {}", quote(&path.to_string_lossy()));
                return Err(Error::input(message)
                    .with_help("to give a property itself, put --property before it"));
            }
            let (name, contents) = session.files.open(&path)?;
            job.read_properties(&name, contents)?;
        }
        let source = self.source.open(session)?;
        saved.iter().try_for_each(|_| job.want_one_policy(&source))?;
        let mut table = StudyTable::over_constants(&source, &exhibits)?;
        let outcome = Study::new(job).for_each_property(&session.context, &source, |point| {
            table.add_check(&point);
            if let Some((file, policy)) = saved.as_ref().zip(point.report.answer.policy.as_ref()) {
                file.write(|target| policy.write_csv(target))?;
            }
            report_point(session, &point, |result| {
                let accuracy = accuracy(result.relative_error, result.absolute_error);
                format!(
                    "{}  {}  ({accuracy})",
                    result.name.as_ref().unwrap_or(&result.property),
                    value_of(result)
                )
            })
        });
        table.save(&exhibits, outcome)
    }
}

fn value_of(result: &CheckResult) -> String {
    match (&result.value, &result.range) {
        (_, Some([least, greatest])) => format!("{} to {}", digits_of(least), digits_of(greatest)),
        (value, _) => value.iter().map(digits_of).collect(),
    }
}

impl Describe for CheckResult {
    const WORK: &'static str = "states";

    fn describe(&self) -> Facts {
        let is_over_starts = self.range.is_some() && !self.property.starts_with("filter");
        let name = self.name.as_ref().map(|name| format!("{name}: "));
        let kind = if self.choices.is_some() { "process" } else { "chain" };
        let choices =
            String::from_iter(self.choices.map(|own| format!(", {}", counted(own, "choice"))));
        let printed = self.printed.iter().flatten();
        Facts::under(name.unwrap_or_default() + &self.property)
            .with_all(printed.map(|(state, value)| (format!("  {state}"), digits_of(value))))
            .with(
                "value",
                value_of(self) + if is_over_starts { ", over the initial states" } else { "" },
            )
            .with("accuracy", accuracy(self.relative_error, self.absolute_error))
            .with(kind, size(self.states, self.transitions) + &choices)
    }
}
