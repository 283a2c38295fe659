//! A job for each setting of some constants.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::Share;
use statemill_runtime::{Context, Error, Job, Report, Result};

use super::direct::DirectSimulation;
use super::ranges::{self, MAX_POINTS};
use super::source::{Constants, Source};
use crate::chain::Chain;
use crate::simulation::direct::DirectResult;

/// Repeats a job over the lists and ranges that a [`Source`] has for its constants.
///
/// The constants that shape the chain change slowest, so each chain is built once.
///
/// ```
/// use statemill_markov::{Check, Reading, Source, Study};
/// use statemill_runtime::{Context, Job};
///
/// let text = "ctmc const double rate; module m up : bool init true; [] up -> rate : (up'=false); endmodule";
/// let mut source = Source::read("part.sm", text.as_bytes(), &Reading::new())?;
/// source.set_constant("rate", "0.1,0.2");
/// source.set_constant("T", "0:5:10");
/// let points = Study::new(Check::new("P=? [ G<=T up ]")).run(&Context::new(), &mut source)?.answer;
/// let last = points[5].report.answer[0].value.as_ref().unwrap();
/// assert!((last.to_f64() - (-2f64).exp()).abs() < 1e-12);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Study<J> {
    /// What to do with each chain.
    pub job: J,
}

/// The value of one constant.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Setting {
    /// A Boolean.
    Truth(bool),
    /// An integer.
    Whole(i64),
    /// Any other number.
    Number(f64),
}

impl Setting {
    fn parse(text: &str) -> Self {
        let number =
            || crate::chain::parse_fraction(text).map_or(f64::NAN, |value| value.to_f64().value());
        text.parse()
            .map(Self::Truth)
            .or(text.parse().map(Self::Whole))
            .unwrap_or_else(|_| Self::Number(number()))
    }
}

impl std::fmt::Display for Setting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Truth(truth) => truth.fmt(f),
            Self::Whole(whole) => whole.fmt(f),
            Self::Number(number) => write!(f, "{number:?}"),
        }
    }
}

/// One result of a [`Study`].
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Point<T> {
    /// The constants that vary, in the order in which they were given.
    #[serde(serialize_with = "super::describe::as_map", skip_serializing_if = "Vec::is_empty")]
    pub constants: Vec<(String, Setting)>,
    /// What the job found with them.
    #[serde(flatten)]
    pub report: Report<T>,
}

impl<T> Point<T> {
    /// The `report` for some `constants`.
    pub fn new(constants: &[(String, Setting)], report: Report<T>) -> Self {
        Self { constants: constants.into(), report }
    }
}

impl Source {
    /// Fails if constants vary and the `share` is a part of a job, which has just one chain.
    #[doc(hidden)]
    pub fn require_one_chain_for(&self, share: &Share) -> Result<()> {
        if self.varied().next().is_some() && (share.shard.is_some() || share.checkpoint.is_some()) {
            return Err(Error::input(format!(
                "a range of constants cannot go with {} or {}",
                field("shard"),
                field("checkpoint")
            )));
        }
        Ok(())
    }

    /// Calls `visit` with each setting of the constants that vary, and its chain. What was assumed
    /// in making a chain goes to the context's warnings.
    pub fn for_each_chain(
        &mut self,
        context: &Context,
        mut visit: impl FnMut(&[(String, Setting)], &Chain) -> Result<()>,
    ) -> Result<()> {
        let mut warned = Vec::new();
        self.for_each_point(|source, settings, constants| {
            let chain = source.chain_with(context, constants)?;
            if chain.warnings != warned {
                warned.clone_from(&chain.warnings);
                warned.iter().for_each(|warning| Monitor::of(context).warn(warning));
            }
            visit(settings, &chain)
        })
    }

    /// Calls `visit` with each setting of the constants that vary, and a source that has it.
    pub fn for_each_setting(
        &mut self,
        mut visit: impl FnMut(&[(String, Setting)], &Self) -> Result<()>,
    ) -> Result<()> {
        self.for_each_point(|source, settings, constants| {
            let lists = std::mem::replace(&mut source.reading.constants, constants);
            let outcome = visit(settings, source);
            source.reading.constants = lists;
            outcome
        })
    }

    fn for_each_point(
        &mut self,
        mut visit: impl FnMut(&mut Self, &[(String, Setting)], Constants) -> Result<()>,
    ) -> Result<()> {
        let given = self.reading.constants.clone();
        let lists: Vec<Vec<String>> =
            given.iter().map(|(_, text)| ranges::expand(text)).collect::<Result<_>>()?;
        let count = lists.iter().try_fold(1, |count: usize, list| count.checked_mul(list.len()));
        let count = count.filter(|count| (1..=MAX_POINTS).contains(count));
        let count = count
            .ok_or_else(|| Error::limit(format!("a study has from 1 to {MAX_POINTS} points")))?;
        let mut constants = Vec::from_iter(
            given.iter().zip(&lists).map(|((name, _), list)| (name.clone(), list[0].clone())),
        );
        let structural = if count > 1 { self.structural(&constants)? } else { Default::default() };
        let mut order = Vec::from_iter(0..given.len());
        order.sort_by_key(|&place| !structural.contains(&given[place].0));
        for mut number in 0..count {
            for &place in order.iter().rev() {
                constants[place].1.clone_from(&lists[place][number % lists[place].len()]);
                number /= lists[place].len();
            }
            let varied =
                constants.iter().zip(&given).filter(|(_, (_, text))| ranges::is_several(text));
            let settings = Vec::from_iter(
                varied.map(|((name, text), _)| (name.clone(), Setting::parse(text))),
            );
            let at_point = |error: Error| match error.kind() {
                statemill_runtime::ErrorKind::Input | statemill_runtime::ErrorKind::Limit
                    if !settings.is_empty() =>
                {
                    let shown = settings.iter().map(|(name, value)| format!("{name}={value}"));
                    error.at(format_args!("with {}", Vec::from_iter(shown).join(", ")))
                }
                _ => error,
            };
            visit(self, &settings, constants.clone()).map_err(at_point)?;
        }
        Ok(())
    }
}

impl<J> Study<J> {
    /// The study of `job`.
    pub fn new(job: J) -> Self {
        Self { job }
    }
}

impl<J: for<'a> Job<Input<'a> = &'a Chain>> Job for Study<J> {
    type Input<'a> = &'a mut Source;
    type Answer = Vec<Point<J::Answer>>;

    fn compute(&self, context: &Context, source: &mut Source) -> Result<Report<Self::Answer>> {
        let start = Instant::now();
        let mut points = Vec::new();
        source.for_each_chain(context, |constants, chain| {
            points.push(Point::new(constants, self.job.run(context, chain)?));
            Ok(())
        })?;
        report(context, start, points)
    }
}

impl Job for Study<DirectSimulation> {
    type Input<'a> = &'a mut Source;
    type Answer = Vec<Point<DirectResult>>;

    fn compute(&self, context: &Context, source: &mut Source) -> Result<Report<Self::Answer>> {
        let start = Instant::now();
        let mut points = Vec::new();
        source.for_each_setting(|constants, source| {
            points.push(Point::new(constants, self.job.run(context, source)?));
            Ok(())
        })?;
        report(context, start, points)
    }
}

fn report<T>(
    context: &Context,
    start: Instant,
    points: Vec<Point<T>>,
) -> Result<Report<Vec<Point<T>>>> {
    let mut run = Backend::Cpu(Cpu::of(context)?).run(start.elapsed(), points.len() as f64);
    if let Some(Point { report, .. }) = points.last() {
        run.device = report.run.device;
        run.hardware.clone_from(&report.run.hardware);
    }
    Ok(Report::new(points, run))
}
