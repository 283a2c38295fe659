//! The values of PRISM's properties.

use std::io::Read;
use std::time::{Duration, Instant};

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::field;
use statemill_runtime::number::serialize_real;
use statemill_runtime::text::{Text, quote};
use statemill_runtime::{Context, DeviceKind, Error, Job, Report, Result, lenient};

use crate::chain::Chain;
use crate::check::{Checker, define_given};
use crate::formats::prism::{self, parse_properties};
use crate::model::syntax::{Definitions, Property};
use crate::quantity::{Quantity, worst_error, worst_margin};
use crate::solver::{Limits, Workshop};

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
    /// What was assumed in order to decide the property.
    #[serde(skip)]
    pub warnings: Vec<String>,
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
        let own = std::mem::replace(
            &mut self.properties,
            Text::new(name, source).read_to_string(Self::MAX_LENGTH)?,
        );
        self.name = name.into();
        self.add_property(&own);
        Ok(())
    }

    /// Adds one more property.
    pub fn add_property(&mut self, property: &str) {
        if !self.properties.is_empty() && !property.is_empty() {
            self.properties += "\n;";
        }
        self.properties += property;
    }

    /// Fails if the properties have a mistake in their syntax, which is better known before a model
    /// is built.
    pub fn validate(&self) -> Result<()> {
        parse_properties(&self.properties, &self.name, &mut Definitions::default()).map(drop)
    }

    /// Calls `visit` with each property's result as soon as it is known.
    pub fn for_each(
        &self,
        context: &Context,
        chain: &Chain,
        mut visit: impl FnMut(Report<CheckResult>) -> Result<()>,
    ) -> Result<()> {
        let mut definitions = chain.model.syntax.definitions.clone();
        let properties = parse_properties(&self.properties, &self.name, &mut definitions)?;
        let texts = [&*self.properties, self.start.as_deref().unwrap_or_default()];
        if let Some(name) = define_given(&mut definitions, &chain.model.given, &texts) {
            return Err(Error::input(format!(
                "there is no constant {} for {} to set",
                quote(name),
                field("const")
            )));
        }
        let mut chain = chain.clone();
        if let Some(start) = &self.start {
            chain.set_initial(context, start)?;
        }
        let has_bounds = properties.iter().any(|property| property.has_bounds);
        for property in properties {
            let start = Instant::now();
            let workshop = Workshop::new(
                context,
                &chain,
                self.limits,
                "a property without a bound on its steps or time",
                has_bounds,
            )?;
            let result = result(&Checker::new(&workshop, &definitions)?, property)?;
            visit(context.noting(|context| {
                statemill_runtime::monitor::Monitor::of(context).note_all(&result.warnings);
                Ok(Report::new(result, workshop.record(start.elapsed())?))
            })?)?;
        }
        Ok(())
    }
}

fn result(checker: &Checker, Property { name, text, expr, .. }: Property) -> Result<CheckResult> {
    let [least, greatest] = checker.initial_range(&expr)?;
    let printed = checker.printed.take();
    let all = || printed.iter().flatten().map(|(_, value)| value).chain([&least, &greatest]);
    let is_shared = least.to_bool().is_some()
        || least.value.is_nan()
        || greatest.value <= least.value + least.margin + greatest.margin;
    let chain = checker.scope().chain;
    Ok(CheckResult {
        property: text,
        name,
        relative_error: worst_error(all()),
        absolute_error: worst_margin(all()),
        value: is_shared.then(|| least.clone()),
        range: (!is_shared).then_some([least, greatest]),
        printed,
        states: chain.matrix.len(),
        transitions: chain.transitions(),
        warnings: checker.warnings.take(),
    })
}

impl Job for Check {
    type Input<'a> = &'a Chain;
    type Answer = Vec<CheckResult>;

    fn compute(&self, context: &Context, chain: &Chain) -> Result<Report<Self::Answer>> {
        let reports = check(context, chain, self)?;
        let on_gpu = reports.iter().find(|report| report.run.device == DeviceKind::Gpu);
        let mut run = on_gpu.unwrap_or(&reports[0]).run.clone();
        run.seconds = reports.iter().map(|report| report.run.seconds).sum();
        run.rate = (reports.len() * chain.matrix.len()) as f64
            / run.seconds.max(Duration::from_nanos(1).as_secs_f64());
        Ok(Report::new(reports.into_iter().map(|report| report.answer).collect(), run))
    }
}

/// Runs `job`, with a report for each of its properties.
pub fn check(context: &Context, chain: &Chain, job: &Check) -> Result<Vec<Report<CheckResult>>> {
    let mut reports = Vec::new();
    job.for_each(context, chain, |report| {
        reports.push(report);
        Ok(())
    })?;
    Ok(reports)
}
