//! What a job about walks asks, in the user's words.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::{Error, Result, lenient};

use super::scope::Scope;
use crate::formats::prism::parse_properties;
use crate::model::Model;
use crate::property::Properties;

/// A walk on a chain.
///
/// States are given by a name, by names with commas between them, by a label, or for a PRISM model
/// by a formula such as `x>2 & !done`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option, into)]
#[non_exhaustive]
pub struct Question {
    /// The state to start in. By default it is the chain's initial state.
    ///
    /// [`crate::Solve`] also takes several states, `all`, or a distribution such as `a:0.9,b:0.1`.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub start: Option<String>,
    /// In place of that, for [`crate::Solve`]: states with the probability of starting in each.
    pub start_distribution: Vec<(String, f64)>,
    /// A walk hits when it is in any of these states.
    #[serde(alias = "target", deserialize_with = "lenient::texts")]
    pub targets: Vec<String>,
    /// In place of targets and rewards: `P=?` of `F` or `U`, or `R=?` or `T=?` of `F`.
    ///
    /// A simulation takes more: see [`crate::Simulation`].
    pub property: Option<String>,
    /// The name of the chain's rewards to add up until a hit.
    pub rewards: Option<String>,
    /// A state whose visits to count. Starting in it, or ending in it, is a visit.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub count_visits: Option<String>,
}

impl Question {
    /// The walk from `start` to any of `targets`.
    pub fn new(start: impl Into<String>, targets: impl IntoIterator<Item: Into<String>>) -> Self {
        let targets = targets.into_iter().map(Into::into).collect();
        Self { start: Some(start.into()), targets, ..Self::default() }
    }

    /// The walk that a reachability `property` asks about.
    pub fn of_property(property: impl Into<String>) -> Self {
        Self { property: Some(property.into()), ..Self::default() }
    }

    /// Its properties, if it has any. Messages call their text `name`.
    pub(crate) fn properties(&self, name: &str) -> Result<Properties> {
        match &self.property {
            Some(_) if !self.targets.is_empty() => {
                Err(Error::input("a walk has targets or a property, not both"))
            }
            Some(text) => parse_properties(text, name),
            None => Ok(Properties::default()),
        }
    }

    /// All that it says of states.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &String> + Clone {
        self.targets.iter().chain(&self.start).chain(&self.property).chain(&self.count_visits)
    }

    /// Its properties, and the names that it may use.
    pub(crate) fn scope(&self, model: Model) -> Result<Scope> {
        Scope::new(model, self.properties("property")?, self.texts())
    }
}
