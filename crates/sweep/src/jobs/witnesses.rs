//! The inputs that answers point at.

use std::collections::BTreeMap;

use serde::Serialize;
use statemill_expr::c::Arguments;
use statemill_expr::{Type, Value};

use crate::tally::distinct::Repeat;

/// What the inputs that an answer names are in the sweep's own types.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Witnesses {
    /// The typed arguments, if there are any. A range of floats has the one argument `as_float`.
    pub arguments: Option<Arguments>,
    /// The value of each, by the input in hexadecimal.
    #[serde(rename = "witnesses")]
    pub values: BTreeMap<String, BTreeMap<String, Value>>,
}

impl Witnesses {
    pub(super) fn new(
        arguments: Option<Arguments>,
        inputs: impl IntoIterator<Item = u128>,
    ) -> Self {
        let entry = |input| {
            let values =
                arguments.as_ref()?.values(input).map(|(name, value)| (name.into(), value));
            Some((hexadecimal(input), values.collect()))
        };
        Self { values: inputs.into_iter().filter_map(entry).collect(), arguments }
    }
}

fn hexadecimal(input: u128) -> String {
    format!("{input:#010x}")
}

/// The first two inputs that give one value. Of all repeated values, it has the least bits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Collision {
    /// The two inputs.
    #[serde(serialize_with = "as_bit_patterns")]
    pub inputs: [u128; 2],
    /// What both give.
    pub value: Value,
}

impl Collision {
    pub(super) fn new(
        Repeat { bits, inputs }: Repeat,
        ty: Type,
        locate: impl Fn(u64) -> u128,
    ) -> Self {
        Self { inputs: inputs.map(locate), value: ty.value(bits) }
    }
}

fn as_bit_patterns<S: serde::Serializer>(inputs: &[u128; 2], target: S) -> Result<S::Ok, S::Error> {
    inputs.map(hexadecimal).serialize(target)
}

/// Writes an input, if there is one, in hexadecimal.
pub(super) fn as_bit_pattern<S: serde::Serializer>(
    input: &(impl Copy + Into<Option<u128>>),
    target: S,
) -> Result<S::Ok, S::Error> {
    (*input).into().map(hexadecimal).serialize(target)
}
