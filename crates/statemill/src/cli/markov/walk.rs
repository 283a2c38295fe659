//! `statemill markov walk`.

use clap::Args;

use super::Route;
use crate::cli::session::Session;
use crate::cli::values::{Seed, parse_count};
use crate::markov::{Walk, walk};
use crate::{Report, Result};

#[derive(Args)]
pub struct WalkPaths {
    #[command(flatten)]
    route: Route,
    /// The number of paths
    #[arg(long, alias = "count", value_name = "N", default_value_t = 1, value_parser = parse_count::<u64>)]
    paths: u64,
    /// The most steps in a path
    #[arg(long, alias = "max-steps", value_name = "N", default_value_t = 100, value_parser = parse_count::<u64>)]
    steps: u64,
    #[command(flatten)]
    seed: Seed,
}

impl WalkPaths {
    pub fn run(self, session: &Session) -> Result<()> {
        let (chain, question) = self.route.load(session, None)?;
        let mut job = Walk::new(question, self.steps, self.seed.or_random()?);
        job.paths = self.paths;
        let Report { answer, run, .. } = walk(&session.context, &chain, &job)?;
        if !session.settings.json {
            session.print(&format!("# seed {}\n", job.seed))?;
        }
        answer
            .iter()
            .try_for_each(|path| session.emit(&Report::new(path, run.clone()), || path.to_line()))
    }
}
