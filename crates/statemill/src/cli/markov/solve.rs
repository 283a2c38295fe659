//! `statemill markov solve`.

use clap::Args;

use super::{Effort, Route, accuracy, digits_of, size};
use crate::Result;
use crate::cli::session::{Describe, Session};
use crate::cli::values::parse_count;
use crate::cli::words::{Facts, counted};
use crate::markov::{Solution, Solve, solve};

#[derive(Args)]
pub struct SolveChain {
    #[command(flatten)]
    route: Route,
    /// Also find the probability of a hit within K steps
    #[arg(long, value_name = "K", value_parser = parse_count::<u64>)]
    within: Option<u64>,
    /// Find the mean number of visits to these states; starting in one is a visit
    #[arg(long, alias = "visits", value_name = "STATES", allow_negative_numbers = true)]
    count_visits: Option<String>,
    /// Give fractions
    #[arg(long)]
    exact: bool,
    #[command(flatten)]
    effort: Effort,
}

impl SolveChain {
    pub fn run(self, session: &Session) -> Result<()> {
        let (chain, question) = self.route.load(session, self.count_visits)?;
        let mut job = Solve::new(question);
        (job.within, job.exact, job.limits) =
            (self.within, self.exact, self.effort.limits(&self.route.source));
        session.report(&solve(&session.context, &chain, &job)?)
    }
}

impl Describe for Solution {
    const WORK: &'static str = "states";

    fn describe(&self) -> Facts {
        Facts::default()
            .with("chain", size(self.states, self.transitions))
            .with("hit probability", digits_of(&self.hit_probability))
            .maybe(
                &format!("within {}", counted(self.within.unwrap_or(0), "step")),
                self.within_probability.as_ref().map(digits_of),
            )
            .with("mean steps", digits_of(&self.mean_steps))
            .with("variance of steps", digits_of(&self.variance_steps))
            .maybe("mean visits", self.mean_visits.as_ref().map(digits_of))
            .maybe("mean reward", self.mean_reward.as_ref().map(digits_of))
            .with("accuracy", accuracy(self.relative_error))
    }
}
