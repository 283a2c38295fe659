//! A computed number, and how good it is.

use std::fmt;

use serde::{Serialize, Serializer};
use statemill_runtime::number::serialize_real;

/// A number with a bound on its error, or a truth value.
///
/// In JSON it is a number, `true` or `false`, or a string: `"inf"`, an exact fraction, or a decimal
/// that is out of a double's range.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    pub(crate) value: f64,
    pub(crate) error: f64,
    pub(crate) form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Form {
    Double,
    Truth,
    Text(Box<str>),
}

impl Quantity {
    /// A value that the chain's graph has settled.
    pub(crate) fn certain(value: f64) -> Self {
        Self { value, error: 0.0, form: Form::Double }
    }

    pub(crate) fn truth(holds: bool) -> Self {
        Self { value: holds.into(), error: 0.0, form: Form::Truth }
    }

    /// The nearest double. A truth value is 0 or 1.
    pub fn to_f64(&self) -> f64 {
        self.value
    }

    /// The truth value, if this is one.
    pub fn to_bool(&self) -> Option<bool> {
        (self.form == Form::Truth).then_some(self.value == 1.0)
    }

    /// A bound on the relative error. It is 0 for a value that is exact.
    pub fn relative_error(&self) -> f64 {
        self.error
    }

    /// Whether the value is one that only text holds: a fraction, or one out of a double's range.
    pub fn is_text(&self) -> bool {
        matches!(self.form, Form::Text(_))
    }
}

/// The largest error among `quantities`.
pub(crate) fn worst_error<'a>(quantities: impl IntoIterator<Item = &'a Quantity>) -> f64 {
    quantities.into_iter().map(|quantity| quantity.error).fold(0.0, f64::max)
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.form {
            Form::Double => write!(f, "{:?}", self.value),
            Form::Truth => write!(f, "{}", self.value == 1.0),
            Form::Text(text) => f.write_str(text),
        }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.form {
            Form::Double => serialize_real(&self.value, serializer),
            Form::Truth => serializer.serialize_bool(self.value == 1.0),
            Form::Text(text) => serializer.serialize_str(text),
        }
    }
}
