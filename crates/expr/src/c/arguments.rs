//! Typed arguments, side by side in the bits of the input.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, lenient};

use super::ctype::CType;
use super::cursor::Cursor;
use crate::value::{Type, Value};

/// Named arguments of up to 32 bits in all, such as `half a, half b`. The first has the high bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Arguments(Vec<Argument>);

/// One of some [`Arguments`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Argument {
    /// What expressions and witnesses call it.
    pub name: String,
    /// Its type.
    pub ty: CType,
    /// The place of its lowest bit in the input.
    pub shift: u32,
}

impl Argument {
    /// Its own bits, out of those of `input`.
    #[inline(always)]
    pub fn bits(&self, input: u32) -> u32 {
        self.reader()(input)
    }

    /// The same for many inputs, with the type looked at once.
    #[doc(hidden)]
    #[inline(always)]
    pub fn reader(&self) -> impl Fn(u32) -> u32 + use<> {
        let (shift, mask) = (self.shift, u32::MAX >> (32 - self.ty.width()));
        move |input| input >> shift & mask
    }

    /// Its value at `input`.
    #[inline(always)]
    pub fn value(&self, input: u32) -> Value {
        self.ty.promoted().value(self.ty.promote(self.bits(input).into()))
    }
}

impl Arguments {
    /// The arguments with these types and names.
    #[doc(hidden)]
    pub fn new<'a>(all: impl IntoIterator<Item = (CType, &'a str)>) -> Result<Self> {
        let all = Vec::from_iter(all);
        let mut shift: u32 = all.iter().map(|(ty, _)| ty.width()).sum();
        if shift > u32::BITS {
            let limit = u32::BITS;
            return Err(Error::input(format!(
                "the arguments have {shift} bits in all, and a sweep takes {limit}"
            )));
        }
        let mut arguments: Vec<Argument> = Vec::new();
        for (ty, name) in all {
            if arguments.iter().any(|earlier| earlier.name == name) {
                return Err(Error::input(format!("two arguments are called {}", quote(name))));
            }
            shift -= ty.width();
            arguments.push(Argument { name: name.into(), ty, shift });
        }
        Ok(Self(arguments))
    }

    /// What a function with these `parameters` is swept over, unless that is the plain `x`.
    #[doc(hidden)]
    pub fn for_parameters(parameters: &[(CType, &str)]) -> Result<Option<Self>> {
        match *parameters {
            [(CType::Full(Type::U32 | Type::I64 | Type::U64), _)] => Ok(None),
            [(CType::Full(Type::F64), name)] => {
                Self::new([(CType::Full(Type::F32), name)]).map(Some)
            }
            _ => Self::new(parameters.iter().copied()).map(Some),
        }
    }

    /// Each of them.
    #[doc(hidden)]
    pub fn all(&self) -> &[Argument] {
        &self.0
    }

    /// The number of bits in all.
    pub fn bits(&self) -> u32 {
        self.0.iter().map(|argument| argument.ty.width()).sum()
    }

    /// The name and the value of each at `input`.
    pub fn values(&self, input: u32) -> impl Iterator<Item = (&str, Value)> {
        self.0.iter().map(move |argument| (argument.name.as_str(), argument.value(input)))
    }
}

impl FromStr for Arguments {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut cursor = Cursor::new(text)?;
        let mut all = vec![cursor.typed_name()?];
        while cursor.accept(",") {
            all.push(cursor.typed_name()?);
        }
        cursor.expect_as("", "`,`")?;
        Self::new(all.into_iter().map(|(ty, name)| (ty, name.text)))
    }
}

impl fmt::Display for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let each = self.0.iter().map(|Argument { name, ty, .. }| format!("{} {name}", ty.name()));
        f.write_str(&Vec::from_iter(each).join(", "))
    }
}

impl Serialize for Arguments {
    fn serialize<S: Serializer>(&self, target: S) -> Result<S::Ok, S::Error> {
        target.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Arguments {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        lenient::parsed(source)
    }
}
