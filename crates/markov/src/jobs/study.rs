//! A job for each setting of some constants.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::{Context, Error, ErrorKind, Job, Report, Result};

use super::check::{Check, CheckResult};
use super::ranges::{self, MAX_POINTS};
use super::source::Source;
use super::subject::Subject;
use crate::check::Neighbours;
use crate::formats::prism::parse_constants;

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
/// let points = Study::new(Check::new("P=? [ G<=T up ]")).run(&Context::new(), &source)?.answer;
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
            || crate::space::parse_fraction(text).map_or(f64::NAN, |value| value.to_f64().value());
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

impl<J> Study<J> {
    /// The study of `job`.
    pub fn new(job: J) -> Self {
        Self { job }
    }
}

impl<J: for<'a> Job<Input<'a> = &'a dyn Subject>> Study<J> {
    /// Calls `visit` with each point as soon as it is known. If no constant varies, there is one.
    pub fn for_each(
        &self,
        context: &Context,
        source: &Source,
        mut visit: impl FnMut(Point<J::Answer>) -> Result<()>,
    ) -> Result<()> {
        for_each_setting(source, |settings, source| {
            visit(Point::new(settings, self.job.run(context, source)?))
        })
    }
}

impl Study<Check> {
    /// The same as [`Self::for_each`], but with each property on its own.
    pub fn for_each_property(
        &self,
        context: &Context,
        source: &Source,
        mut visit: impl FnMut(Point<CheckResult>) -> Result<()>,
    ) -> Result<()> {
        for_each_setting(source, |settings, source| {
            self.job.for_each(context, source, |report| visit(Point::new(settings, report)))
        })
    }
}

impl<J: for<'a> Job<Input<'a> = &'a dyn Subject>> Job for Study<J> {
    type Input<'a> = &'a Source;
    type Answer = Vec<Point<J::Answer>>;

    fn compute(&self, context: &Context, source: &Source) -> Result<Report<Self::Answer>> {
        let start = Instant::now();
        let mut points = Vec::new();
        self.for_each(context, source, |point| {
            points.push(point);
            Ok(())
        })?;
        let mut run = Backend::Cpu(Cpu::of(context)?).run(start.elapsed(), points.len() as f64);
        if let Some(Point { report, .. }) = points.last() {
            run.device = report.run.device;
            run.hardware.clone_from(&report.run.hardware);
        }
        Ok(Report::new(points, run))
    }
}

/// Calls `visit` with each setting of the constants that vary, and a source that has it.
fn for_each_setting(
    whole: &Source,
    mut visit: impl FnMut(&[(String, Setting)], &Source) -> Result<()>,
) -> Result<()> {
    if whole.varied().next().is_none() {
        return visit(&[], whole);
    }
    let given = &whole.reading.constants;
    let lists: Vec<Vec<String>> =
        given.iter().map(|(_, text)| ranges::expand(text)).collect::<Result<_>>()?;
    let count = lists.iter().try_fold(1, |count: usize, list| count.checked_mul(list.len()));
    let count = count.filter(|count| (1..=MAX_POINTS).contains(count));
    let count =
        count.ok_or_else(|| Error::limit(format!("a study has from 1 to {MAX_POINTS} points")))?;
    let mut source = whole.clone();
    for ((_, value), list) in source.reading.constants.iter_mut().zip(&lists) {
        value.clone_from(&list[0]);
    }
    let structural = source.model()?.structural_constants()?;
    let mut order = Vec::from_iter(0..given.len());
    order.sort_by_key(|&place| !structural.contains(&given[place].0));
    let constants_of = |mut number: usize| {
        let mut constants = given.clone();
        for &place in order.iter().rev() {
            constants[place].1.clone_from(&lists[place][number % lists[place].len()]);
            number /= lists[place].len();
        }
        constants
    };
    let is_free = |&place: &usize| !structural.contains(&given[place].0);
    let per_space: usize =
        (0..given.len()).filter(is_free).map(|place| lists[place].len()).product();
    for number in 0..count {
        if number % per_space == 0 && per_space > 1 {
            let givens = (number..number + per_space)
                .filter_map(|own| parse_constants(&constants_of(own)).ok());
            source.neighbours = Some(Neighbours::new(givens.collect()).into());
        }
        source.reading.constants = constants_of(number);
        let varied = source
            .reading
            .constants
            .iter()
            .zip(given)
            .filter(|(_, (_, text))| ranges::is_several(text));
        let settings =
            Vec::from_iter(varied.map(|((name, text), _)| (name.clone(), Setting::parse(text))));
        let at_point = |error: Error| match error.kind() {
            ErrorKind::Input | ErrorKind::Limit => {
                let shown = settings.iter().map(|(name, value)| format!("{name}={value}"));
                error.at(format_args!("with {}", Vec::from_iter(shown).join(", ")))
            }
            _ => error,
        };
        visit(&settings, &source).map_err(at_point)?;
    }
    Ok(())
}
