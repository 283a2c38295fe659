//! Expressions and small functions in the notation of C.

mod arguments;
mod calls;
mod ctype;
mod cursor;
mod definition;
mod functions;
mod literal;
mod parser;
mod pitfalls;
mod scope;
mod statements;
mod token;
mod typing;

use std::str::FromStr;

use statemill_runtime::Result;

pub use self::arguments::{Argument, Arguments};
pub use self::ctype::CType;
pub use self::literal::number;
use self::parser::Parser;
pub use self::pitfalls::{converts_input, is_condition};
use crate::tree::{Builder, Id, Reading};
use crate::{Expression, Type, Value, identities};

/// The most bytes of text.
const MAX_LENGTH: usize = 100_000;
/// The most levels of parentheses, casts, signs, `?:`, blocks and calls inside one another.
const MAX_NESTING: usize = 256;
/// The most distinct operations and constants.
const MAX_NODES: usize = 4000;
/// The most tokens, once macros and calls are written out.
const MAX_TOKENS: usize = 1_000_000;

/// What a name that C does not know stands for.
pub enum Meaning {
    /// The input, which has this type.
    Input(Type),
    /// A constant.
    Value(Value),
    /// A function of the `uint32_t x`, in C. Without an argument it is applied to the input.
    Formula(&'static str),
}

type Names<'a> = &'a dyn Fn(&str) -> Option<Meaning>;

/// Reads `text`: statements, and then the value.
pub fn parse(text: &str, names: Names) -> Result<Expression> {
    parse_function(text, names, None, Reading::Rounded).map(|(expression, _)| expression)
}

/// Reads `text`, which may also use the `arguments` or be the definition of a function.
///
/// Without `arguments`, this also returns those that such a function's parameters stand for.
pub fn parse_function(
    text: &str,
    names: Names,
    arguments: Option<&Arguments>,
    reading: Reading,
) -> Result<(Expression, Option<Arguments>)> {
    let mut builder = Builder::reading(reading);
    let (result, arguments) = Parser::new(text, names, &mut builder)?.program(arguments)?;
    let written = builder.finish(&[result]);
    Ok(match reading {
        Reading::Rounded => (written, arguments),
        _ => (identities::apply(&written, reading), arguments),
    })
}

/// Adds the expression `formula` to `builder`, with a name for each of the `variables`.
pub(crate) fn inline(builder: &mut Builder, formula: &str, variables: &[(&str, Id)]) -> Result<Id> {
    Parser::new(formula, &|_| None, builder)?.formula(variables)
}

/// A function of the `uint32_t x`.
impl FromStr for Expression {
    type Err = statemill_runtime::Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text, &|name| (name == "x").then_some(Meaning::Input(Type::U32)))
    }
}
