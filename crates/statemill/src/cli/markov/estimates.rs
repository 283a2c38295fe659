//! What simulations find, as people read it.

use serde::Serialize;

use super::report_point;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, count, counted, rounded};
use crate::markov::{
    DirectResult, Headline, Mean, Point, RewardMean, Setting, SimulationResult, Test, Trace,
};
use crate::{Report, Result};

/// A report shows about this many of a trace's times.
const TIMES_SHOWN: usize = 10;

#[derive(Serialize)]
struct Traced<'a> {
    trace: &'a Trace,
}

/// Prints each estimate of `report`, and then its trace.
pub fn show_direct(
    session: &Session,
    constants: &[(String, Setting)],
    report: &Report<DirectResult>,
) -> Result<()> {
    let estimates = &report.answer.estimates;
    for estimate in estimates {
        let point = Point::new(constants, Report::new(estimate.clone(), report.run.clone()));
        report_point(session, &point, |result| {
            let title = result.name.as_ref().or(result.property.as_ref());
            let title = title.filter(|_| estimates.len() > 1).map(|title| format!("{title}  "));
            title.unwrap_or_default() + &in_brief(result.headline(), result)
        })?;
    }
    show_trace(session, constants, report)
}

pub fn show_trace(
    session: &Session,
    constants: &[(String, Setting)],
    report: &Report<DirectResult>,
) -> Result<()> {
    let Some(trace) = &report.answer.trace else { return Ok(()) };
    let point = Point::new(constants, Report::new(Traced { trace }, report.run.clone()));
    report_point(session, &point, |traced| format!("\n{}", traced.describe()))
}

fn with_interval(confidence: f64, value: f64, low: Option<f64>, high: Option<f64>) -> String {
    let Some((low, high)) = low.zip(high) else { return rounded(value, 6) };
    // Enough digits to tell the ends apart.
    let digits =
        ((high.abs() / (high - low)).log10().ceil() as usize).saturating_add(2).clamp(3, 15);
    let [value, low, high] = [value, low, high].map(|number| rounded(number, digits));
    format!("{value}, {}% interval {low} to {high}", rounded(100.0 * confidence, 12))
}

fn estimate(Headline { value, low, high, .. }: Headline, result: &SimulationResult) -> String {
    match value {
        Some(value) => with_interval(result.confidence, value, low, high),
        None if result.misses == 0 => "unknown, since some trials were cut off".into(),
        None => "unknown, since some trials did not hit".into(),
    }
}

fn verdict(test: Test) -> String {
    match test.holds {
        Some(holds) => format!("{holds}, with an error probability of at most {}", test.error),
        None => "undecided, since the bound lies in the interval".into(),
    }
}

pub fn in_brief(headline: Headline, result: &SimulationResult) -> String {
    format!(
        "{}{} {}  ({}, seed {})",
        result.test.map(|test| verdict(test) + "; ").unwrap_or_default(),
        headline.name,
        estimate(headline, result),
        counted(result.trials, "trial"),
        result.seed
    )
}

impl Describe for SimulationResult {
    const WORK: &'static str = "steps";

    fn describe(&self) -> Facts {
        let interval = |value, low, high| with_interval(self.confidence, value, low, high);
        let of_reals =
            |mean: RewardMean| format!("mean {}", interval(mean.mean, mean.low, mean.high));
        let of_counts = |Mean { mean, low, high, min, max, .. }: Mean| {
            format!("mean {}; least {}, most {}", interval(mean, low, high), count(min), count(max))
        };
        let censored = format!(
            "{}, cut off after {}; --max-steps allows more",
            count(self.censored),
            counted(self.max_steps, "step")
        );
        let name = self.name.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        let title = self.property.as_ref().map(|property| Facts::under(name + property));
        let mut facts = title.unwrap_or_default().maybe("test", self.test.map(verdict));
        let [trials, hits, misses] = [self.trials, self.hits, self.misses].map(count);
        let trials = match self.reward {
            _ if self.has_hitting_time() => format!("{trials}: {hits} hit, {misses} missed"),
            None if self.hits + self.misses > 0 => {
                format!("{trials}: {hits} held, {misses} failed")
            }
            _ => trials,
        };
        facts =
            facts.with("trials", trials).maybe("censored", (self.censored > 0).then_some(censored));
        if self.has_hitting_time() {
            let probability = self.hit_probability;
            let no_hit = format!(
                "the probability is at most {}; `statemill markov solve` computes it",
                rounded(probability.high, 3)
            );
            facts = facts
                .with(
                    "hit probability",
                    interval(probability.estimate, Some(probability.low), Some(probability.high)),
                )
                .maybe("time to hit", self.time.map(of_reals))
                .maybe("steps to hit", self.steps.map(of_counts))
                .maybe("visits", self.visits.map(of_counts))
                .maybe("reward to hit", self.reward.map(of_reals))
                .maybe("no hit", (self.hits == 0).then_some(no_hit));
        } else {
            facts = facts
                .with(self.headline().name, estimate(self.headline(), self))
                .maybe("visits", self.visits.map(of_counts));
        }
        let is_decided = self.test.is_some_and(|test| test.holds.is_some());
        facts
            .maybe(
                "precision",
                (self.precision_reached == Some(false) && !is_decided).then_some(
                    "not reached; see the misses and censored trials, or raise --trials",
                ),
            )
            .with("total steps", count(self.total_steps))
            .with("seed", self.seed)
    }
}

impl Describe for Traced<'_> {
    const WORK: &'static str = "steps";

    fn describe(&self) -> Facts {
        let Trace { times, trials, series, is_continuous, seed, .. } = self.trace;
        let last = times.len() - 1;
        let stride = last.div_ceil(TIMES_SHOWN).max(1);
        let shown = Vec::from_iter((0..last).step_by(stride).chain([last]));
        let mut rows = vec![String::new(); shown.len() + 1];
        for series in series {
            let cell = |&point: &usize| {
                let spread = series.standard_deviation[point].unwrap_or_default();
                format!("{} ({})", rounded(series.mean[point], 4), rounded(spread, 3))
            };
            let cells =
                Vec::from_iter([series.name.clone()].into_iter().chain(shown.iter().map(cell)));
            let width = cells.iter().map(|cell| cell.chars().count()).max().unwrap_or(0);
            rows.iter_mut().zip(cells).for_each(|(row, cell)| *row += &format!("{cell:width$}  "));
        }
        let clock = if *is_continuous { "at time" } else { "at step" };
        let labels =
            [clock.into()].into_iter().chain(shown.iter().map(|&point| rounded(times[point], 6)));
        let facts = Facts::under("means (and standard deviations)");
        let facts =
            labels.zip(&rows).fold(facts, |facts, (label, row)| facts.with(label, row.trim_end()));
        facts.with("trials", count(trials[0])).with("seed", seed)
    }
}
