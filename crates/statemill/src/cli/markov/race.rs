//! `statemill markov race`.

use clap::Args;

use super::Route;
use crate::cli::session::{Describe, Session};
use crate::cli::values::{Seed, parse_count};
use crate::cli::words::{Facts, count, counted};
use crate::markov::{Race, RaceEnd, RaceResult, Simulation};
use crate::{Job, Result};

#[derive(Args)]
pub struct RaceRuns {
    #[command(flatten)]
    route: Route,
    /// Cut a run off after this many steps
    #[arg(long, value_name = "N", default_value_t = Simulation::DEFAULT_MAX_STEPS, value_parser = parse_count::<u64>)]
    max_steps: u64,
    #[command(flatten)]
    seed: Seed,
    /// Give up after this many runs [default: after a few billion steps]
    #[arg(long, value_name = "N", value_parser = parse_count::<u64>)]
    max_runs: Option<u64>,
}

impl RaceRuns {
    pub fn run(self, session: &Session) -> Result<()> {
        let (source, question) = self.route.open(session, None)?;
        let mut job = Race::new(question, self.seed.or_random()?);
        job.max_runs = self.max_runs;
        job.max_steps = self.max_steps;
        session.report(&job.run(&session.context, &source)?)
    }
}

impl Describe for RaceResult {
    const WORK: &'static str = "steps";

    fn describe(&self) -> Facts {
        let failed = counted(self.failed_runs, "run");
        let headline = match (self.runs, self.end) {
            (Some(runs), _) => format!("It took {} to reach the target.", counted(runs, "run")),
            (_, RaceEnd::Unreachable) => "No path leads from the start to the target.".into(),
            (_, RaceEnd::MaxSteps) => format!(
                "Unknown: {failed} failed, and the next was cut off. --max-steps allows more."
            ),
            _ => format!("Unknown: {failed} failed. --max-runs allows more."),
        };
        Facts::under(headline)
            .maybe("steps of that run", self.steps.map(count))
            .with("seed", self.seed)
    }
}
