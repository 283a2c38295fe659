//! What a user says about a drawing that could be read in two ways.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::text::not_one_of;
use statemill_runtime::{Error, lenient};
use strum::{Display, EnumString, VariantNames};

/// How to read what a DOT file leaves in doubt. Without the word that it needs, a file is refused.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Drawing {
    /// What an input such as `a | b` or `a-c` is.
    #[serde(deserialize_with = "lenient::optional_parsed")]
    pub labels: Option<EdgeLabels>,
    /// What a node is that has no edge, and is drawn unlike the states.
    #[serde(deserialize_with = "lenient::optional_parsed")]
    pub lone_nodes: Option<LoneNodes>,
}

/// What the signs in an edge's label mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<EdgeLabels>)]
#[non_exhaustive]
pub enum EdgeLabels {
    /// `a | b` and `a-c` stand for several letters.
    Sets,
    /// They are the names of single letters, and so are `ε` and `*`.
    Literal,
}

/// What nodes without edges are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Display, EnumString, VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<LoneNodes>)]
#[non_exhaustive]
pub enum LoneNodes {
    /// States in which no transition is defined.
    States,
    /// No part of the machine.
    Notes,
}
