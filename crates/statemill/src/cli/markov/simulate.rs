//! `statemill markov simulate`.

use std::path::PathBuf;

use clap::Args;

use super::{Route, report_point};
use crate::cli::parts::Sharing;
use crate::cli::session::{Describe, Session};
use crate::cli::values::{Seed, parse_count, parse_probability};
use crate::cli::words::{Facts, count, counted, rounded};
use crate::exhibits::Exhibits;
use crate::exhibits::markov::{Distribution, StudyTable};
use crate::markov::{Mean, Point, Simulation, SimulationResult};
use crate::{Job, Result, SplitJob};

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
    /// Save that distribution beside the exact one, or with ranges of constants the estimates, as a table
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
        let (mut source, question) = self.route.open(session, self.count_visits)?;
        let trials = self.trials.unwrap_or(Simulation::default_trials(self.precision));
        let mut job = Simulation::new(question, trials, self.seed.of(&share)?)
            .with_confidence(self.confidence)
            .with_max_steps(self.max_steps)
            .with_distribution(self.distribution);
        job.precision = self.precision;
        let context = &session.context;
        if source.varied().next().is_some() {
            source.require_one_chain_for(&share)?;
            let mut table = StudyTable::over_constants(&source, &exhibits)?;
            let outcome = source.for_each_chain(context, |constants, chain| {
                let report = job.run(context, chain)?;
                table.add_simulation(constants, &job, &report.answer);
                report_point(session, &Point::new(constants, report), |result| {
                    in_brief(&job, result)
                })
            });
            return table.save(&exhibits, outcome);
        }
        let chain = super::build(session, &mut source)?;
        job.distribution |= exhibits.any();
        let counted = job.count(context, &chain, &share)?;
        let Some(report) = self.sharing.finish(session, counted)? else { return Ok(()) };
        session.report(&report)?;
        if exhibits.any() {
            exhibits.save(&Distribution::new(context, &chain, &job, &report.answer)?)?;
        }
        Ok(())
    }
}

fn estimate(result: &SimulationResult, value: f64, low: Option<f64>, high: Option<f64>) -> String {
    let Some((low, high)) = low.zip(high) else { return rounded(value, 6) };
    // Enough digits to tell the ends apart.
    let digits =
        ((high.abs() / (high - low)).log10().ceil() as usize).saturating_add(2).clamp(3, 15);
    let [value, low, high] = [value, low, high].map(|number| rounded(number, digits));
    format!("{value}, {}% interval {low} to {high}", rounded(100.0 * result.confidence, 12))
}

fn in_brief(job: &Simulation, result: &SimulationResult) -> String {
    let (what, [value, low, high]) = job.headline(result);
    let value = value.map_or("unknown, since some trials did not hit".into(), |value| {
        estimate(result, value, low, high)
    });
    format!("{what} {value}  ({}, seed {})", counted(result.trials, "trial"), result.seed)
}

impl Describe for SimulationResult {
    const WORK: &'static str = "steps";

    fn describe(&self) -> Facts {
        let estimate = |value, low, high| estimate(self, value, low, high);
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
