//! The values of PRISM's properties.

mod checker;
mod measure;

use std::time::Instant;

use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, Report, Result};

pub(crate) use self::checker::Checker;
use crate::prism::parse_properties;
use crate::quantity::{Quantity, worst_error};
use crate::solver::Workshop;
use crate::{Chain, Limits};

/// A job for [`check`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Check {
    /// One property or several, as in a property file.
    pub properties: String,
    /// What messages call that text.
    pub name: String,
    /// Where to give up.
    pub limits: Limits,
}

impl Check {
    /// The most bytes in [`Self::properties`].
    pub const MAX_LENGTH: usize = crate::prism::MAX_LENGTH;

    /// A check of `properties`.
    pub fn new(properties: impl Into<String>) -> Self {
        Self { properties: properties.into(), name: "property".into(), limits: Limits::default() }
    }
}

/// What [`check`] found for one property.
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
    /// A bound on the relative error of these values.
    pub relative_error: f64,
    /// The number of the chain's states.
    pub states: usize,
    /// The number of its transitions.
    pub transitions: usize,
    /// What was assumed in order to decide the property.
    pub warnings: Vec<String>,
}

/// Finds the value of each of the properties of `job` on `chain`.
pub fn check(context: &Context, chain: &Chain, job: &Check) -> Result<Vec<Report<CheckResult>>> {
    let backend = Backend::without_gpu(context, "checking a property")?;
    let mut definitions = chain.model.syntax.definitions.clone();
    let properties = parse_properties(&job.properties, &job.name, &mut definitions)?;
    if let Some(name) =
        chain.model.given.keys().find(|name| !definitions.constants.contains_key(*name))
    {
        return Err(Error::input(format!(
            "there is no constant {} for --const to set",
            quote(name)
        )));
    }
    let workshop = Workshop { context, chain, limits: job.limits };
    let check_one = |property: crate::prism::syntax::Property| {
        let (start, checker) = (Instant::now(), Checker::new(workshop, &definitions)?);
        let [least, greatest] = checker.initial_range(&property.expr)?;
        let relative_error = worst_error([&least, &greatest]);
        let is_shared = least.to_bool().is_some()
            || greatest.value <= least.value * (1.0 + 2.0 * relative_error);
        let result = CheckResult {
            property: property.text,
            name: property.name,
            value: is_shared.then(|| least.clone()),
            range: (!is_shared).then_some([least, greatest]),
            relative_error,
            states: chain.matrix.len(),
            transitions: chain.transitions(),
            warnings: checker.warnings.take(),
        };
        Ok(Report::new(result, backend.run(start.elapsed(), chain.matrix.len() as f64)))
    };
    properties.into_iter().map(check_one).collect()
}
