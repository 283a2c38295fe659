//! `statemill markov simulate`.

use std::io::Write;
use std::path::PathBuf;

use clap::Args;

use super::Route;
use super::distribution::Distribution;
use crate::cli::parts::Sharing;
use crate::cli::session::{Describe, Session};
use crate::cli::values::{Seed, parse_count, parse_probability};
use crate::cli::words::{Facts, count, counted, rounded};
use crate::exhibits::chart::Chart;
use crate::exhibits::{Exhibit, Exhibits};
use crate::markov::{Mean, Simulation, SimulationResult};
use crate::{Error, ErrorKind, Result};

const DEFAULT_TRIALS: u64 = 100_000;
const DEFAULT_MAX_TRIALS: u64 = 10_000_000_000;

#[derive(Args)]
pub struct Simulate {
    #[command(flatten)]
    route: Route,
    /// The number of trials [default: 100000, or with --precision at most 1e10]
    #[arg(long, value_name = "N", value_parser = parse_count::<u64>)]
    trials: Option<u64>,
    /// Stop once the interval is no wider than this: the hit probability's, or an R or T property's
    #[arg(long, value_name = "WIDTH")]
    precision: Option<f64>,
    /// Cut a trial off after this many steps
    #[arg(long, value_name = "N", default_value_t = Simulation::DEFAULT_MAX_STEPS, value_parser = parse_count::<u64>)]
    max_steps: u64,
    #[command(flatten)]
    seed: Seed,
    /// The confidence of the intervals
    #[arg(long, value_name = "P", default_value_t = Simulation::DEFAULT_CONFIDENCE, value_parser = parse_probability)]
    confidence: f64,
    /// Count each trial's visits to these states; starting in one is a visit
    #[arg(long, value_name = "STATES", allow_negative_numbers = true)]
    count_visits: Option<String>,
    /// Count the hits by their number of steps, as --csv and --plot do
    #[arg(long)]
    distribution: bool,
    /// Save that distribution beside the exact one, as a table
    #[arg(long, value_name = "FILE")]
    csv: Option<PathBuf>,
    /// Save it as a plot (.svg, .png)
    #[arg(long, value_name = "FILE")]
    plot: Option<PathBuf>,
    #[command(flatten)]
    sharing: Sharing,
}

impl Simulate {
    pub fn run(self, session: &Session) -> Result<()> {
        let exhibits = Exhibits::new(&session.files, self.csv.as_deref(), self.plot.as_deref())?;
        let share = self.sharing.share(session, exhibits.any())?;
        let (chain, question) = self.route.load(session, self.count_visits)?;
        let trials = self.trials.unwrap_or(if self.precision.is_some() {
            DEFAULT_MAX_TRIALS
        } else {
            DEFAULT_TRIALS
        });
        let mut job = Simulation::new(question, trials, self.seed.of(&share)?);
        (job.confidence, job.max_steps, job.precision) =
            (self.confidence, self.max_steps, self.precision);
        job.distribution = self.distribution || exhibits.any();
        let part = job.part(&session.context, &chain, &share)?;
        let Some(report) = self.sharing.finish(session, part)? else { return Ok(()) };
        session.report(&report)?;
        let Some(bins) = report.answer.distribution.as_ref().filter(|_| exhibits.any()) else {
            return Ok(());
        };
        let exact = match job.exact_shares(&session.context, &chain, bins) {
            Err(error) if error.kind() == ErrorKind::Input => {
                session.warn(&[format!("the exact distribution is left out: {error}")]);
                None
            }
            other => Some(other?),
        };
        let distribution = Distribution { result: &report.answer, exact };
        exhibits.save(&distribution)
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
            .maybe(
                "reward to hit",
                self.reward.map(|reward| {
                    format!("mean {}", estimate(reward.mean, reward.low, reward.high))
                }),
            )
            .maybe(
                "no hit",
                (self.hits == 0).then(|| {
                    format!(
                        "the probability is at most {}; `statemill markov solve` computes it",
                        rounded(probability.high, 3)
                    )
                }),
            )
            .maybe(
                "precision",
                (self.precision_reached == Some(false)).then_some(
                    "not reached; see the misses and censored trials, or raise --trials",
                ),
            )
            .with("total steps", count(self.total_steps))
            .with("seed", self.seed)
    }
}

impl Exhibit for SimulationResult {
    fn write_csv(&self, target: &mut dyn Write) -> Result<()> {
        without_chain(self)?.write_csv(target)
    }

    fn chart(&self) -> Result<Chart> {
        without_chain(self)?.chart()
    }
}

fn without_chain(result: &SimulationResult) -> Result<Distribution<'_>> {
    let distribution = result.distribution.as_ref().map(|_| Distribution { result, exact: None });
    distribution.ok_or_else(|| Error::input("the shards were not run with --distribution"))
}
