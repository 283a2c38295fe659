//! `statemill markov simulate` and `race`.

use clap::Args;

use super::Walk;
use crate::Result;
use crate::cli::session::{Describe, Session};
use crate::cli::values::{Seed, parse_count, parse_probability};
use crate::cli::words::{Facts, count, counted, rounded};
use crate::markov::{
    Mean, Race, RaceEnd, RaceResult, Simulation, SimulationResult, race, simulate,
};

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    walk: Walk,
    /// The number of trials
    #[arg(long, value_name = "N", default_value = "100000", value_parser = parse_count::<u64>)]
    trials: u64,
    #[command(flatten)]
    seed: Seed,
    /// The confidence of the intervals
    #[arg(long, value_name = "P", default_value_t = Simulation::DEFAULT_CONFIDENCE, value_parser = parse_probability)]
    confidence: f64,
    /// Count each trial's visits to this state; starting in it is a visit
    #[arg(long, value_name = "STATE", allow_negative_numbers = true)]
    count_visits: Option<String>,
}

impl Simulate {
    pub fn run(self, session: &Session) -> Result<()> {
        let (chain, question) = self.walk.load(session)?;
        let mut job = Simulation::new(question, self.trials, self.seed.or_random()?);
        (job.confidence, job.count_visits) = (self.confidence, self.count_visits);
        session.report(&simulate(&session.context, &chain, &job)?)
    }
}

impl Describe for SimulationResult {
    const WORK: &'static str = "steps";

    fn describe(&self) -> Facts {
        let confidence = rounded(100.0 * self.confidence, 12);
        let estimate = |value: f64, low: Option<f64>, high: Option<f64>| {
            let Some((low, high)) = low.zip(high) else { return rounded(value, 6) };
            // Enough digits to tell the ends apart.
            let digits =
                ((high / (high - low)).log10().ceil() as usize).saturating_add(2).clamp(3, 15);
            let [value, low, high] = [value, low, high].map(|number| rounded(number, digits));
            format!("{value}, {confidence}% interval {low} to {high}")
        };
        let mean = |mean: Mean| {
            format!(
                "mean {}; least {}, most {}",
                estimate(mean.mean, mean.low, mean.high),
                count(mean.min),
                count(mean.max)
            )
        };
        let censored = format!(
            "{}, cut off after {}; --max-steps allows more",
            count(self.censored),
            counted(self.max_steps, "step")
        );
        let probability = self.hit_probability;
        Facts::default()
            .with(
                "trials",
                format!(
                    "{}: {} hit, {} missed",
                    count(self.trials),
                    count(self.hits),
                    count(self.misses)
                ),
            )
            .maybe("censored", (self.censored > 0).then_some(censored))
            .with(
                "hit probability",
                estimate(probability.estimate, Some(probability.low), Some(probability.high)),
            )
            .maybe("steps to hit", self.steps.map(mean))
            .maybe("visits", self.visits.map(mean))
            .with("total steps", count(self.total_steps))
            .with("seed", self.seed)
    }
}

#[derive(Args)]
pub struct RaceRuns {
    #[command(flatten)]
    walk: Walk,
    #[command(flatten)]
    seed: Seed,
    /// Give up after this many runs [default: after a few billion steps]
    #[arg(long, value_name = "N", value_parser = parse_count::<u64>)]
    max_runs: Option<u64>,
}

impl RaceRuns {
    pub fn run(self, session: &Session) -> Result<()> {
        let (chain, question) = self.walk.load(session)?;
        let mut job = Race::new(question, self.seed.or_random()?);
        job.max_runs = self.max_runs;
        session.report(&race(&session.context, &chain, &job)?)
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
