//! Expressions in the notation of C.

mod functions;
mod literal;
mod parser;
mod token;
mod typing;

use std::str::FromStr;

use statemill_runtime::{Error, Result};

use crate::{Expression, Type, Value};

/// The most bytes of text.
const MAX_LENGTH: usize = 100_000;
/// The most levels of parentheses, casts, signs and `?:` inside one another.
const MAX_NESTING: usize = 256;
/// The most distinct operations and constants.
const MAX_NODES: usize = 4000;

/// What a name that C does not know stands for.
pub enum Meaning {
    /// The input, which has this type.
    Input(Type),
    /// A constant.
    Value(Value),
    /// A function of the `uint32_t x`, in C. Without an argument it is applied to the input.
    Formula(&'static str),
}

/// Reads `text`: assignments that each end in `;`, and then the value.
pub fn parse(text: &str, names: &dyn Fn(&str) -> Option<Meaning>) -> Result<Expression> {
    if text.len() > MAX_LENGTH {
        return Err(Error::input(format!(
            "an expression may be {MAX_LENGTH} bytes long and nest {MAX_NESTING} deep, and this one is longer"
        )));
    }
    parser::parse(text, names)
}

/// A function of the `uint32_t x`.
impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text, &|name| (name == "x").then_some(Meaning::Input(Type::U32)))
    }
}

/// An error at byte `offset` of `text`, with the text around it and a caret underneath.
fn error_at(text: &str, offset: usize, message: impl std::fmt::Display) -> Error {
    const CONTEXT: usize = 40;
    let column = text[..offset].chars().count();
    let shown = text.chars().skip(column.saturating_sub(CONTEXT)).take(2 * CONTEXT);
    let excerpt: String = shown.map(|c| if c.is_control() { ' ' } else { c }).collect();
    let indent = " ".repeat(column.min(CONTEXT));
    Error::input(format!("{message}\n    {excerpt}\n    {indent}^"))
        .at(format_args!("expression, column {}", column + 1))
}
