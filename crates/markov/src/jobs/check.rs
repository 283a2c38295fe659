//! The values of PRISM's properties.

use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::job;
use statemill_runtime::number::serialize_real;
use statemill_runtime::{Context, DeviceKind, Error, Job, Report, Result, lenient};

use super::subject::Subject;
use crate::check::{Checker, Question, Scope, Starts};
use crate::formats::prism::{self, append_property, parse_properties, prepend_properties};
use crate::property::Property;
use crate::quantity::{Quantity, worst_error, worst_margin};
use crate::solver::{Driver, Limits};

/// Finds the values of properties in the PRISM language.
///
/// ```
/// use statemill_markov::{Chain, Check};
/// use statemill_runtime::{Context, Job};
///
/// let chain = Chain::from_rates([("up", "down", 0.001), ("down", "up", 0.499)])?;
/// let job = Check::new(r#"8760 * S=? [ "down" ]"#).with_start("up");
/// let hours = job.run(&Context::new(), &chain)?.answer.remove(0).value.unwrap();
/// assert!((hours.to_f64() - 17.52).abs() <= hours.absolute_error());
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option, into)]
#[non_exhaustive]
pub struct Check {
    /// One property or several, as in a property file.
    pub properties: String,
    /// What messages call that text.
    pub name: String,
    /// The states to start in, in place of the chain's initial states.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub start: Option<String>,
    /// Where to give up.
    pub limits: Limits,
}

impl Default for Check {
    fn default() -> Self {
        Self::new("")
    }
}

/// What [`Check`] found for one property.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct CheckResult {
    /// The property as it was written.
    pub property: String,
    /// Its name, if it was given one.
    pub name: Option<String>,
    /// Its value in the initial state. With several, a Boolean must hold in all, and a number is
    /// only here if they share it.
    pub value: Option<Quantity>,
    /// The least and the greatest value, if there are several initial states.
    pub range: Option<[Quantity; 2]>,
    /// What the filter `print` or `printall` has listed: states with their values.
    #[serde(serialize_with = "super::describe::as_optional_map")]
    pub printed: Option<Vec<(String, Quantity)>>,
    /// A bound on the relative error of these values.
    #[serde(serialize_with = "serialize_real")]
    pub relative_error: f64,
    /// Where terms cancel or a value is tiny, and that is above 1e-6: a bound on the absolute error.
    pub absolute_error: Option<f64>,
    /// The number of the chain's states.
    pub states: usize,
    /// The number of its transitions.
    pub transitions: usize,
}

impl Check {
    /// The most bytes in [`Self::properties`].
    pub const MAX_LENGTH: usize = prism::MAX_LENGTH;

    /// A check of `properties`.
    pub fn new(properties: impl Into<String>) -> Self {
        Self {
            properties: properties.into(),
            name: "property".into(),
            start: None,
            limits: Limits::default(),
        }
    }

    /// Puts the properties of a file before its own. Messages call it `name`.
    pub fn read_properties(&mut self, name: &str, source: impl Read) -> Result<()> {
        self.name = name.into();
        prepend_properties(&mut self.properties, name, source)
    }

    /// Adds one more property.
    pub fn add_property(&mut self, property: &str) {
        append_property(&mut self.properties, property);
    }

    /// Calls `visit` with each property's result as soon as it is known. The time of the first
    /// includes the building of a model's states.
    pub fn for_each(
        &self,
        context: &Context,
        subject: &dyn Subject,
        mut visit: impl FnMut(Report<CheckResult>) -> Result<()>,
    ) -> Result<()> {
        let context = &context.clone().keeping_notes();
        let properties = parse_properties(&self.properties, &self.name)?;
        let what = "a property without a bound on its steps or time";
        let backend = Driver::backend(context, what, properties.has_bounds)?;
        let scope =
            Scope::new(subject.model()?, properties, self.start.iter().chain([&self.properties]))?;
        let mut start = Instant::now();
        let mut space = subject.space(context, &scope.model)?;
        if let Some(states) = &self.start {
            let question = Question::default().with_start(states);
            let Starts { states, shares: None } =
                Starts::new(&Checker::on_cpu(context, &scope, &space)?, &question)?
            else {
                return Err(Error::input(format!(
                    "only {} takes a distribution of starts",
                    job("markov solve")
                )));
            };
            Arc::make_mut(&mut space).labels.insert("init".into(), states);
        }
        for property in &scope.properties.list {
            let checker =
                Checker::new(&scope, Driver::new(context, &space, backend.clone(), self.limits))?;
            visit(context.noting(|_| {
                let result = result(&checker, property)?;
                Ok(Report::new(result, checker.driver.record(start.elapsed())?))
            })?)?;
            start = Instant::now();
        }
        Ok(())
    }
}

fn result(checker: &Checker, Property { name, text, formula }: &Property) -> Result<CheckResult> {
    let [least, greatest] = checker.initial_range(formula)?;
    let printed = checker.printed.take();
    let is_shared = least.to_bool().is_some()
        || least.value.is_nan()
        || greatest.value <= least.value + least.margin + greatest.margin;
    // One value that stands for several must have a bound that holds for each.
    let gap = if least.margin > 0.0 && greatest.value > least.value {
        greatest.value - least.value
    } else {
        0.0
    };
    let value = is_shared.then(|| least.clone().widened(gap));
    let all = || {
        printed.iter().flatten().map(|(_, value)| value).chain(&value).chain([&least, &greatest])
    };
    Ok(CheckResult {
        property: text.clone(),
        name: name.clone(),
        relative_error: worst_error(all()),
        absolute_error: worst_margin(all()),
        value,
        range: (!is_shared).then_some([least, greatest]),
        printed,
        states: checker.space.matrix.len(),
        transitions: checker.space.transitions(),
    })
}

impl Job for Check {
    type Input<'a> = &'a dyn Subject;
    type Answer = Vec<CheckResult>;

    fn compute(&self, context: &Context, subject: &dyn Subject) -> Result<Report<Self::Answer>> {
        let mut reports = Vec::new();
        self.for_each(context, subject, |report| {
            reports.push(report);
            Ok(())
        })?;
        let on_gpu = reports.iter().find(|report| report.run.device == DeviceKind::Gpu);
        let mut run = on_gpu.unwrap_or(&reports[0]).run.clone();
        run.seconds = reports.iter().map(|report| report.run.seconds).sum();
        run.rate = (reports.len() * reports[0].answer.states) as f64
            / run.seconds.max(Duration::from_nanos(1).as_secs_f64());
        Ok(Report::new(reports.into_iter().map(|report| report.answer).collect(), run))
    }
}
