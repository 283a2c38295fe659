//! A constant of an expression whose best value is sought.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use statemill_expr::Type;
use statemill_expr::c::{Argument, Arguments, CType};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, lenient};

use super::bound::{Bound, parse_whole};
use super::ends_of;
use crate::space::axis::Axis;

/// A name and its candidates, as in `K=0x5f300000..0x5f400000` or `double C=1.5..1.5000001`.
///
/// Without a type it is a `float`, or else the first of `int32_t`, `uint32_t`, `int64_t` and
/// `uint64_t` that holds its whole numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constant {
    pub(crate) argument: Argument,
    /// The candidates in order of value.
    pub(crate) axis: Axis,
    text: String,
}

fn type_for(range: &str) -> Option<Type> {
    let (ends, includes_high) = ends_of(range);
    let [Some(first), Some(end)] = ends.map(parse_whole) else {
        return ends.iter().all(|end| !end.is_empty()).then_some(Type::F32);
    };
    let holds_them = |&ty: &Type| {
        let least = if ty.is_signed_integer() { -i128::from(ty.sign_bit()) } else { 0 };
        least <= first && end - i128::from(!includes_high) < least + (1 << ty.width())
    };
    [Type::I32, Type::U32, Type::I64, Type::U64].into_iter().find(holds_them)
}

impl FromStr for Constant {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            let examples = "K=0x100..0x200, C=1.4..1.6 or 'uint64_t K=1..99'";
            Error::input(format!(
                "{} is not a constant with its range, like {examples}",
                quote(text)
            ))
        };
        let bound: Bound = text.parse().map_err(|_| malformed())?;
        let name = bound.name.as_deref().ok_or_else(malformed)?;
        let declaration = match type_for(&bound.range) {
            _ if name.contains(char::is_whitespace) => name.to_owned(),
            ty => format!("{} {name}", ty.ok_or_else(malformed)?.name()),
        };
        let arguments: Arguments = declaration.parse().map_err(|_| malformed())?;
        let [argument @ Argument { ty: CType::Full(_), .. }] = arguments.all() else {
            return Err(Error::input(
                "a constant is a float, a double, or an integer of 32 or 64 bits",
            ));
        };
        let axis = bound.axis(argument)?.in_order(argument).unless_empty(argument, &bound.range)?;
        Ok(Self { argument: argument.clone(), axis, text: text.trim().into() })
    }
}

impl fmt::Display for Constant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Serialize for Constant {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        target.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Constant {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        lenient::parsed(source)
    }
}
