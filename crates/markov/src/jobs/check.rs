//! The values of PRISM's properties.

use std::cell::RefCell;
use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::number::serialize_real;
use statemill_runtime::offload::Offload;
use statemill_runtime::{Context, Device, DeviceKind, Error, Job, Report, Result, lenient};

use super::source::Source;
use super::subject::Subject;
use crate::check::{Checker, Need, Question, Scope, Starts};
use crate::explore::Extent;
use crate::formats::policy::Policy;
use crate::formats::prism::{self, append_property, parse_properties, prepend_properties};
use crate::model::Model;
use crate::property::{Formula, Measure, Properties, Property};
use crate::quantity::{Quantity, worst_error, worst_margin};
use crate::solver::{Driver, Limits};
use crate::space::{Built, Held, Plan, Space, State};
use crate::tuning::FIRST_PART;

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
    /// One property or several, as in a property file. Names pick from a JANI file's own, and nothing means all of those.
    pub properties: String,
    /// What messages call that text.
    pub name: String,
    /// The states to start in, in place of the chain's initial states.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub start: Option<String>,
    /// Also find a policy that achieves the value of each property of a decision process.
    pub policy: bool,
    /// Give fractions, from the numbers as they were written.
    pub exact: bool,
    /// How good a value must be, and where to give up.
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
    /// In a decision process, the number of all its states' choices.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub choices: Option<usize>,
    /// If it was asked for, a policy that achieves the value from every state.
    #[serde(skip)]
    pub policy: Option<Policy>,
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
            policy: false,
            exact: false,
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

    /// Asks for a policy, and fails unless there will be just one.
    #[doc(hidden)]
    pub fn want_one_policy(&mut self, source: &Source) -> Result<()> {
        self.policy = true;
        if source.varied().next().is_none() && self.model_and_properties(source)?.1.list.len() == 1
        {
            return Ok(());
        }
        Err(Error::input(format!(
            "{} takes one property, and one value for each constant",
            field("save_policy")
        )))
    }

    fn model_and_properties(&self, subject: &dyn Subject) -> Result<(Model, Properties)> {
        let model = subject.model()?;
        let own = model.own_properties(&self.properties)?;
        if own.is_none() && self.properties.is_empty() {
            return Err(Error::input(format!(
                "this needs {} or {}, since the file has none of its own",
                field("property"),
                field("properties")
            )));
        }
        Ok((model, parse_properties(own.as_ref().unwrap_or(&self.properties), &self.name)?))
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
        self.limits.validate()?;
        let (model, properties) = self.model_and_properties(subject)?;
        let backend = Backend::of(context)?;
        let scope =
            Scope::new(model.for_gpu(), properties, self.start.iter().chain([&self.properties]))?;
        if self.policy {
            scope
                .properties
                .list
                .iter()
                .try_for_each(|own| require_policy(subject, &own.formula))?;
        }
        let mut whole = None;
        for property in &scope.properties.list {
            let start = Instant::now();
            let check = |context: &Context, space: Held, cut: &[State], neighbours| {
                let mut driver = Driver::new(context, space, backend.clone(), self.limits);
                driver.plan = self.policy.then(RefCell::default);
                let mut checker = Checker::new(&scope, driver)?;
                (checker.neighbours, checker.cut) = (neighbours, cut);
                if self.exact {
                    checker.want_fractions();
                }
                match result(&checker, property) {
                    Err(error) if checker.wants_more.get() => Ok(Err(error)),
                    result => Ok(Ok(Report::new(result?, checker.driver.record(start.elapsed())?))),
                }
            };
            let need = scope
                .need(&property.formula)
                .filter(|_| self.start.is_none() && !self.policy && !self.exact);
            visit(context.noting(|own| {
                if let Some(report) = in_part(own, subject, &scope, need, &|space, cut| {
                    check(own, space.into(), cut, None)
                })? {
                    return Ok(report);
                }
                let neighbours = subject.neighbours().filter(|_| !self.policy);
                let space = match whole.take() {
                    Some(space) => space,
                    None => self.whole_space(context, subject, &scope)?,
                };
                let held = whole.insert(space).held();
                let mut offload = Offload::new(own, matches!(held, Held::Card(_)).then_some(()));
                check(own, held, &[], neighbours).or_else(|error| {
                    offload.recover(own, error)?;
                    let on_cpu = &own.clone().with_device(Device::Cpu);
                    let space = whole.insert(self.whole_space(on_cpu, subject, &scope)?);
                    check(on_cpu, space.held(), &[], neighbours)
                })?
            })?)?;
        }
        Ok(())
    }

    /// All the states, with its own as the initial ones.
    fn whole_space(
        &self,
        context: &Context,
        subject: &dyn Subject,
        scope: &Scope,
    ) -> Result<Built> {
        if self.start.is_none() && !self.exact {
            return subject.built(context, &scope.model);
        }
        let mut space = subject.space(context, &scope.model)?;
        if self.exact {
            space = scope.with_fractions(context, &space)?.into();
        }
        let Some(states) = &self.start else { return Ok(Built::Host(space)) };
        let question = Question::default().with_start(states);
        let Starts { states, shares: None } =
            Starts::new(&Checker::on_cpu(context, scope, &space)?, &question)?
        else {
            return Err(Error::input(format!(
                "only {} takes a distribution of starts",
                job("markov solve")
            )));
        };
        Arc::make_mut(&mut space).labels.insert("init".into(), states);
        Ok(Built::Host(space))
    }
}

/// A result, or why the states that were cut off leave it open.
type Attempt = Result<Report<CheckResult>>;

/// Checks ever more of the states that a property has a `need` for, until they are enough.
fn in_part(
    context: &Context,
    subject: &dyn Subject,
    scope: &Scope,
    need: Option<Need>,
    check: &dyn Fn(&Space, &[State]) -> Result<Attempt>,
) -> Result<Option<Report<CheckResult>>> {
    let Some(Need { open, bears_cuts }) = need else { return Ok(None) };
    log::info!("exploring only what the property needs, since an integer has no range");
    let mut limit = bears_cuts.then_some(FIRST_PART);
    let mut shortfall: Option<Error> = None;
    loop {
        let extent = Extent { open: Some((&open, &scope.definitions)), limit };
        let attempt = subject.part(context, &scope.model, extent).and_then(|part| {
            part.map(|(space, cut)| Ok((check(&space, &cut)?, space.warnings))).transpose()
        });
        match (attempt, shortfall) {
            (Ok(None), _) => return Ok(None),
            (Ok(Some((Ok(report), warnings))), _) => {
                Monitor::of(context).note_all(warnings);
                return Ok(Some(report));
            }
            (Ok(Some((Err(error), _))), _) => shortfall = Some(error),
            (Err(error), Some(earlier)) if error.is_limit() => {
                return Err(error.at(format_args!("{}; beyond them", earlier.unspelled())));
            }
            (Err(error), _) => return Err(error),
        }
        limit = limit.map(|states| 4 * states);
    }
}

/// The operator whose policy `formula` means, if it has just one.
fn deciding(formula: &Formula) -> Option<&Measure> {
    match formula {
        Formula::Operator(operator) => Some(&operator.measure),
        Formula::Filter(filter) => deciding(&filter.property),
        _ => None,
    }
}

fn require_policy(subject: &dyn Subject, formula: &Formula) -> Result<()> {
    if !subject.is_process() {
        return Err(Error::input("this is a chain, which has no choices for a policy to make"));
    }
    match deciding(formula) {
        None | Some(Measure::Exists { .. }) => Err(formula.place().error(
            "a policy needs a property that is one P, R, T or S, such as Pmax=? [ F done ]",
        )),
        Some(measure) if measure.needs_memory() => Err(formula.place().error(
            "a policy for LTL or for a bound on rewards would have to remember the path, which is not supported",
        )),
        Some(_) => Ok(()),
    }
}

fn result(checker: &Checker, Property { name, text, formula }: &Property) -> Result<CheckResult> {
    let [least, greatest] = checker.initial_range(formula)?;
    let (space, printed) = (checker.held, checker.printed.take());
    if checker.wants_fractions && least.margin + greatest.margin > 0.0 {
        return Err(formula.place().error(format!(
            "this value is no fraction, so {} does not fit it",
            field("exact").on()
        )));
    }
    let is_shared = least.is_fraction() && least == greatest
        || !least.is_fraction()
            && (least.to_bool().is_some()
                || least.value.is_nan()
                || greatest.value <= least.value + least.margin + greatest.margin);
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
    let policy = |plan: &RefCell<Plan>| -> Result<Policy> {
        let plan = plan.borrow();
        let counts_steps = plan.len() != 1 || deciding(formula).is_some_and(Measure::has_bound);
        Ok(Policy::of(checker.space()?, &plan, counts_steps))
    };
    Ok(CheckResult {
        property: text.clone(),
        name: name.clone(),
        relative_error: worst_error(all()),
        absolute_error: worst_margin(all(), checker.driver.precision()),
        value,
        range: (!is_shared).then_some([least, greatest]),
        printed,
        states: space.len(),
        transitions: space.transitions(),
        choices: space.is_process().then(|| space.rows()),
        policy: checker.driver.plan.as_ref().map(policy).transpose()?,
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
