//! What simulations find, as people read it.

use serde::Serialize;

use super::report_point;
use crate::Result;
use crate::cli::session::{Describe, Session};
use crate::cli::words::{Facts, aligned, count, counted, rounded};
use crate::markov::{
    Estimates, Headline, Mean, Point, RewardMean, Simulation, SimulationResult, Test, Trace,
};

/// A report shows about this many of a trace's times.
const TIMES_SHOWN: usize = 10;

#[derive(Serialize)]
struct Traced<'a> {
    trace: &'a Trace,
    /// Whether no estimate has shown the trials and the seed already.
    #[serde(skip)]
    is_alone: bool,
}

/// Prints each estimate of `point`, and then its trace.
pub fn show_estimates(session: &Session, job: &Simulation, point: &Point<Estimates>) -> Result<()> {
    let estimates = &point.report.answer.estimates;
    for estimate in estimates {
        let own = Point::new(&point.constants, point.report.with_answer(estimate.clone()));
        report_point(session, &own, |result| {
            let title = result.name.as_ref().or(result.property.as_ref());
            let title = title.filter(|_| estimates.len() > 1).map(|title| format!("{title}  "));
            title.unwrap_or_default() + &in_brief(job.headline(result), result)
        })?;
    }
    show_trace(session, point)
}

pub fn show_trace(
    session: &Session,
    Point { constants, report, .. }: &Point<Estimates>,
) -> Result<()> {
    let Some(trace) = &report.answer.trace else { return Ok(()) };
    let point = Point::new(
        constants,
        report.with_answer(Traced { trace, is_alone: report.answer.estimates.is_empty() }),
    );
    report_point(session, &point, |traced| format!("\n{}", traced.describe()))
}

fn end(number: f64, digits: usize) -> String {
    if number.is_finite() { rounded(number, digits) } else { number.to_string() }
}

/// A `value` is not given where trials that were cut off would bias it.
fn with_interval(
    confidence: f64,
    value: Option<f64>,
    ends: [Option<f64>; 2],
    is_approximate: bool,
) -> String {
    let ends = ends[0].zip(ends[1]);
    // Enough digits to tell the ends apart.
    let digits = ends.map_or(6, |(low, high)| {
        ((high.abs() / (high - low)).log10().ceil() as usize).saturating_add(2).clamp(3, 15)
    });
    let value = value
        .map_or("unknown, since some trials were cut off".into(), |value| rounded(value, digits));
    let Some((low, high)) = ends else { return value };
    let kind = if is_approximate { "approximate " } else { "" };
    format!(
        "{value}, {kind}{}% interval {} to {}",
        rounded(100.0 * confidence, 12),
        end(low, digits),
        end(high, digits)
    )
}

fn estimate(
    Headline { value, low, high, is_approximate, .. }: Headline,
    result: &SimulationResult,
) -> String {
    if value.is_none() && result.misses > 0 {
        return "unknown, since some trials did not hit".into();
    }
    with_interval(result.confidence, value, [low, high], is_approximate)
}

fn verdict(test: Test) -> String {
    match test.holds {
        Some(holds) => format!("{holds}, with an error probability of at most {}", test.error),
        None => "undecided, since the bound lies in the interval".into(),
    }
}

fn in_brief(headline: Headline, result: &SimulationResult) -> String {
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
        let interval = |value, ends, is_approximate| {
            with_interval(self.confidence, value, ends, is_approximate)
        };
        let of_mean = |mean: f64, ends, is_approximate| {
            format!("mean {}", interval((self.censored == 0).then_some(mean), ends, is_approximate))
        };
        let of_time = |own: RewardMean| of_mean(own.mean, [own.low, own.high], false);
        let of_reward = |own: RewardMean| of_mean(own.mean, [own.low, own.high], own.approximate);
        let of_counts = |Mean { mean, low, high, min, max, .. }: Mean| {
            format!(
                "{}; least {}, most {}",
                of_mean(mean, [low, high], false),
                count(min),
                count(max)
            )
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
                    interval(
                        Some(probability.estimate),
                        [probability.low, probability.high].map(Some),
                        false,
                    ),
                )
                .maybe("time to hit", self.time.map(of_time))
                .maybe("steps to hit", self.steps.map(of_counts))
                .maybe("visits", self.visits.map(of_counts))
                .maybe("reward to hit", self.reward.map(of_reward))
                .maybe("no hit", (self.hits == 0).then_some(no_hit));
        } else {
            facts = facts
                .with(self.headline().name, estimate(self.headline(), self))
                .maybe("visits", self.visits.map(of_counts));
        }
        let advice = if self.hits == self.trials {
            "not reached; raise --trials, or if all the trials agree, state --reward-range"
        } else {
            "not reached; see the misses and censored trials, or raise --trials"
        };
        let is_decided = self.test.is_some_and(|test| test.holds.is_some());
        facts
            .maybe(
                "precision",
                (self.precision_reached == Some(false) && !is_decided).then_some(advice),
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
        let clock = if *is_continuous { "at time" } else { "at step" };
        let names = series.iter().map(|series| series.name.clone());
        let mut rows = vec![Vec::from_iter([clock.into()].into_iter().chain(names))];
        for point in (0..last).step_by(stride).chain([last]) {
            let cells = series.iter().map(|series| {
                if trials[point] < trials[0] {
                    let [low, high] = [&series.low, &series.high]
                        .map(|ends| end(ends[point].unwrap_or(f64::NAN), 4));
                    return format!("{low} to {high}");
                }
                let spread = series.standard_deviation[point].unwrap_or_default();
                format!("{} ({})", rounded(series.mean[point], 4), rounded(spread, 3))
            });
            rows.push([rounded(times[point], 6)].into_iter().chain(cells).collect());
        }
        let labels = Vec::from_iter(rows.iter_mut().map(|row| row.remove(0)));
        let cut = trials[0] - trials[last];
        let censored = format!(
            "{}, so that later means have only an interval; --max-steps allows more",
            count(cut)
        );
        Facts::under("means (and standard deviations)")
            .with_all(labels.iter().zip(aligned(&rows)))
            .maybe("trials", self.is_alone.then(|| count(trials[0])))
            .maybe("censored", (cut > 0).then_some(censored))
            .maybe("seed", self.is_alone.then_some(seed))
    }
}
