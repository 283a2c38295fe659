//! JANI's JSON as serde reads it. Expressions stay text until they are wanted, and so keep their place.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;
use statemill_runtime::text::quote;

pub type Json<'a> = &'a RawValue;

/// The members that an object has besides its own. One that might change its meaning is refused.
#[derive(Deserialize)]
#[serde(try_from = "BTreeMap<String, IgnoredAny>")]
pub struct Remarks;

pub fn is_remark(member: &str) -> bool {
    ["comment", "metadata"].contains(&member) || member.starts_with("x-")
}

impl TryFrom<BTreeMap<String, IgnoredAny>> for Remarks {
    type Error = String;

    fn try_from(members: BTreeMap<String, IgnoredAny>) -> Result<Self, String> {
        match members.keys().find(|member| !is_remark(member)) {
            Some(member) => Err(format!("the member {} is not supported here", quote(member))),
            None => Ok(Self),
        }
    }
}

/// What says whether the rest can be read.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Header {
    pub jani_version: u64,
    pub r#type: String,
    #[serde(default)]
    pub features: Vec<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Network<'a> {
    #[serde(default, borrow)]
    pub constants: Vec<Json<'a>>,
    #[serde(default)]
    pub variables: Vec<Json<'a>>,
    #[serde(default)]
    pub functions: Vec<Json<'a>>,
    pub restrict_initial: Option<Wrapped<'a>>,
    #[serde(default)]
    pub properties: Vec<Json<'a>>,
    pub automata: Vec<Automaton<'a>>,
    pub system: Json<'a>,
}

/// An expression that has room for a comment.
#[derive(Clone, Copy, Deserialize)]
pub struct Wrapped<'a> {
    #[serde(borrow)]
    pub exp: Json<'a>,
}

/// A constant, a variable, a function or one of its parameters.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Declared<'a> {
    pub name: String,
    #[serde(borrow)]
    pub r#type: Json<'a>,
    #[serde(alias = "initial-value", alias = "body")]
    pub value: Option<Json<'a>>,
    #[serde(default)]
    pub transient: bool,
    #[serde(default)]
    pub parameters: Vec<Json<'a>>,
    #[serde(flatten)]
    _remarks: Remarks,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct CompoundType<'a> {
    pub kind: String,
    #[serde(borrow)]
    pub base: Option<Json<'a>>,
    pub lower_bound: Option<Json<'a>>,
    pub upper_bound: Option<Json<'a>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Automaton<'a> {
    pub name: String,
    #[serde(default, borrow)]
    pub variables: Vec<Json<'a>>,
    #[serde(default)]
    pub functions: Vec<Json<'a>>,
    pub restrict_initial: Option<Wrapped<'a>>,
    pub locations: Vec<Json<'a>>,
    pub initial_locations: Vec<Json<'a>>,
    pub edges: Vec<Json<'a>>,
    #[serde(flatten)]
    _remarks: Remarks,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Location<'a> {
    pub name: String,
    #[serde(default, borrow)]
    pub transient_values: Vec<Assignment<'a>>,
    #[serde(flatten)]
    _remarks: Remarks,
}

#[derive(Deserialize)]
pub struct Edge<'a> {
    #[serde(borrow)]
    pub location: Json<'a>,
    pub action: Option<String>,
    pub rate: Option<Wrapped<'a>>,
    pub guard: Option<Wrapped<'a>>,
    pub destinations: Vec<Destination<'a>>,
    #[serde(flatten)]
    _remarks: Remarks,
}

#[derive(Deserialize)]
pub struct Destination<'a> {
    #[serde(borrow)]
    pub location: Json<'a>,
    pub probability: Option<Wrapped<'a>>,
    #[serde(default)]
    pub assignments: Vec<Assignment<'a>>,
    #[serde(flatten)]
    _remarks: Remarks,
}

#[derive(Deserialize)]
pub struct Assignment<'a> {
    #[serde(borrow)]
    pub r#ref: Json<'a>,
    pub value: Json<'a>,
    #[serde(default)]
    pub index: i64,
    #[serde(flatten)]
    _remarks: Remarks,
}

#[derive(Deserialize)]
pub struct Composition {
    pub elements: Vec<Element>,
    #[serde(default)]
    pub syncs: Vec<Sync>,
    #[serde(flatten)]
    _remarks: Remarks,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Element {
    pub automaton: String,
    #[serde(default)]
    pub input_enable: Vec<String>,
}

#[derive(Deserialize)]
pub struct Sync {
    pub synchronise: Vec<Option<String>>,
    pub result: Option<String>,
}

#[derive(Deserialize)]
pub struct Property<'a> {
    pub name: String,
    #[serde(borrow)]
    pub expression: Json<'a>,
}
