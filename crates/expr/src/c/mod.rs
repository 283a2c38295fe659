//! Expressions and small functions in the notation of C.

mod arguments;
mod arrays;
mod calls;
mod ctype;
mod cursor;
mod definition;
mod functions;
mod library;
mod limits;
mod literal;
mod parser;
mod pitfalls;
mod scope;
mod statements;
mod token;
mod typing;

use std::str::FromStr;

use statemill_runtime::{Error, Result};

pub use self::arguments::{Argument, Arguments};
pub use self::ctype::CType;
pub use self::library::Library;
pub use self::literal::number;
pub use self::parser::Meaning;
use self::parser::{Names, Parser};
pub use self::pitfalls::{converts_input, is_condition};
use crate::tree::{Builder, Operator, Reading};
use crate::{Expression, Type, identities};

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
    if let Some(wide) =
        arguments.as_ref().filter(|all| all.are_wide() && written.has(Operator::Input))
    {
        return Err(Error::input(format!("`x` does not stand for the bits of `{wide}` here"))
            .with_help("use the names of the arguments"));
    }
    Ok(match reading {
        Reading::Rounded => (written, arguments),
        _ => (identities::apply(&written, reading), arguments),
    })
}

/// A function of the `uint32_t x`.
impl FromStr for Expression {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text, &|name| (name == "x").then_some(Meaning::Input(Type::U32)))
    }
}
