//! `statemill markov walk`.

use clap::Args;

use super::Route;
use crate::cli::session::Session;
use crate::cli::values::{Seed, parse_count};
use crate::markov::Walk;
use crate::{Error, Job, Result};

/// Lines are printed in batches of about this many bytes.
const BATCH_BYTES: usize = 1 << 16;

#[derive(Args)]
pub struct WalkPaths {
    #[command(flatten)]
    route: Route,
    /// The number of paths
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = parse_count::<u64>)]
    paths: u64,
    /// The number of the first path, which is that trial of `simulate` with the same seed
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = parse_count::<u64>)]
    trial: u64,
    /// Take the trials of `simulate --direct`, and build none of the model's states
    #[arg(long)]
    direct: bool,
    /// The most steps in a path
    #[arg(long, value_name = "N", default_value_t = Walk::DEFAULT_STEPS, value_parser = parse_count::<u64>)]
    steps: u64,
    /// In continuous time, end a path at this time
    #[arg(long, value_name = "T")]
    within: Option<f64>,
    #[command(flatten)]
    seed: Seed,
}

impl WalkPaths {
    pub fn run(self, session: &Session) -> Result<()> {
        let (source, question) = self.route.open(session, None)?;
        let mut job = Walk::new(question, self.steps, self.seed.or_random()?);
        job.paths = self.paths;
        job.within = self.within;
        job.trial = self.trial;
        job.direct = self.direct;
        let report = job.run(&session.context, &source)?;
        let mut text =
            if session.settings.json { String::new() } else { format!("# seed {}\n", job.seed) };
        for path in report.answer.iter() {
            if session.settings.json {
                text += &serde_json::to_string(&report.with_answer(path)).map_err(Error::system)?;
                text += "\n";
            } else {
                text += &path.to_line();
            }
            if text.len() >= BATCH_BYTES {
                statemill_runtime::monitor::Monitor::of(&session.context).check()?;
                session.print(&std::mem::take(&mut text))?;
            }
        }
        session.print(&text)?;
        report.answer.fault().cloned().map_or(Ok(()), Err)
    }
}
