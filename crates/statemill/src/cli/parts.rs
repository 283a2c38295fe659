//! `--shard`, `--checkpoint` and `statemill merge`.

use std::io::Read;
use std::path::PathBuf;

use clap::Args;
use statemill_runtime::parts::{Part, Plan, Shard, Share};
use statemill_runtime::stored::{self, Envelope};

use super::expect::Expectations;
use super::session::{Describe, Session};
use super::values::Seed;
use super::{Verdict, files};
use crate::markov::SimulationPlan;
use crate::sweep::{ComparisonPlan, ErrorPlan, HistogramPlan};
use crate::sync::{CensusPlan, SamplePlan};
use crate::{Error, Report, Result};

/// A part with a million bins takes a fiftieth of this.
const MAX_FILE_BYTES: u64 = 1 << 30;

#[derive(Args)]
pub struct Sharing {
    /// Do only part I of N, and print it for `statemill merge`
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Save the progress in this file, and resume from it if it exists
    #[arg(long, value_name = "FILE")]
    checkpoint: Option<PathBuf>,
}

impl Sharing {
    pub fn share(&self) -> Share {
        Share { shard: self.shard, checkpoint: self.checkpoint.clone() }
    }

    /// The seed that all parts of the job have.
    pub fn seed(&self, seed: &Seed) -> Result<u64> {
        if self.shard.is_some() && !seed.is_given() {
            return Err(Error::input("--shard needs --seed, so that all shards are of one job"));
        }
        seed.or_stored(self.checkpoint.as_deref())
    }

    /// The answer if `part` is the whole job. A shard is printed instead.
    pub fn finish<P: Plan>(
        &self,
        session: &Session,
        part: Part<P>,
    ) -> Result<Option<Report<P::Answer>>> {
        if self.shard.is_none() {
            return part.conclude().map(Some);
        }
        session.print(part.to_line()?.as_bytes()).map(|()| None)
    }

    /// Refuses the outputs that need the whole job, if there are any and this is a shard.
    pub fn forbid_outputs(&self, has_outputs: bool) -> Result<()> {
        if has_outputs && self.shard.is_some() {
            return Err(Error::input("a shard has no answer to save or test")
                .with_help("give that flag to `statemill merge`"));
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct Merge {
    /// Files with what the shards printed; - for standard input
    #[arg(required = true)]
    parts: Vec<PathBuf>,
    /// Save the table that the job's own command saves with this flag
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save the job's plot (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    /// Save a census's slowest automata as tables
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    expectations: Expectations,
}

impl Merge {
    pub fn run(self, session: &Session) -> Result<Verdict> {
        let parts = self.read(session)?;
        let (name, first) = &parts[0];
        if self.output.is_some() && first.kind() != CensusPlan::KIND {
            return Err(Error::input("--output is for a census"));
        }
        let exhibits = files::Exhibits::new(self.csv, self.plot)?;
        match first.kind() {
            SimulationPlan::KIND => {
                finish::<SimulationPlan>(session, &parts, &exhibits, &self.expectations)
            }
            SamplePlan::KIND => {
                finish::<SamplePlan>(session, &parts, &exhibits, &self.expectations)
            }
            HistogramPlan::KIND => {
                finish::<HistogramPlan>(session, &parts, &exhibits, &self.expectations)
            }
            ComparisonPlan::KIND => {
                finish::<ComparisonPlan>(session, &parts, &exhibits, &self.expectations)
            }
            ErrorPlan::KIND => finish::<ErrorPlan>(session, &parts, &exhibits, &self.expectations),
            CensusPlan::KIND => {
                let report = Part::<CensusPlan>::merge(&parts)?.conclude()?;
                super::sync::save_slowest(
                    self.output.map(files::Output::new).transpose()?,
                    &report.answer,
                )?;
                self.expectations.present(session, &report, &exhibits)
            }
            _ => Err(stored::damaged().at(name)),
        }
    }

    /// Each line of each file is a part.
    fn read(&self, session: &Session) -> Result<Vec<(String, Envelope)>> {
        let mut parts = Vec::new();
        for path in &self.parts {
            let (name, source) = files::open(session, path)?;
            let mut bytes = Vec::new();
            statemill_runtime::text::Text::new(&name, source)
                .take(MAX_FILE_BYTES + 1)
                .read_to_end(&mut bytes)?;
            if bytes.len() as u64 > MAX_FILE_BYTES {
                return Err(Error::input(format!(
                    "it is longer than the limit of {} GiB",
                    MAX_FILE_BYTES >> 30
                ))
                .at(name));
            }
            let lines: Vec<_> = (1..)
                .zip(bytes.split(|&byte| byte == b'\n'))
                .filter(|(_, line)| !line.trim_ascii().is_empty())
                .collect();
            if lines.is_empty() {
                return Err(Error::input("it is empty, so its shard did not finish").at(name));
            }
            for &(number, line) in &lines {
                let name = if lines.len() == 1 { name.clone() } else { format!("{name}:{number}") };
                parts.push((name.clone(), Envelope::parse(line).map_err(|error| error.at(name))?));
            }
        }
        Ok(parts)
    }
}

fn finish<P: Plan<Answer: Describe + serde::Serialize>>(
    session: &Session,
    parts: &[(String, Envelope)],
    exhibits: &files::Exhibits,
    expectations: &Expectations,
) -> Result<Verdict> {
    expectations.present(session, &Part::<P>::merge(parts)?.conclude()?, exhibits)
}
