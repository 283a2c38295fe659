//! Typed arguments, side by side in the bits of the input.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result, lenient};

use super::ctype::CType;
use super::cursor::Cursor;
use crate::value::{Type, Value};

/// Named arguments of up to 128 bits in all, such as `half a, half b`. The first has the high bits.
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
    /// Where the arguments are wide, the column of an expression that has its bits.
    pub column: Option<usize>,
}

impl Argument {
    /// All the bits of its type.
    #[inline(always)]
    pub fn mask(&self) -> u64 {
        u64::MAX >> (u64::BITS - self.ty.width())
    }

    /// Its own bits, out of those of `input`.
    pub fn bits(&self, input: u128) -> u64 {
        (input >> self.shift) as u64 & self.mask()
    }

    /// Its own bits at each of many inputs, which are given as [`Arguments::columns`].
    #[inline(always)]
    pub fn bits_in<'a>(&self, columns: &[&'a [u64]]) -> impl Iterator<Item = u64> + use<'a> {
        let (shift, mask) = (if self.column.is_some() { 0 } else { self.shift }, self.mask());
        columns[self.column.unwrap_or(0)].iter().map(move |word| word >> shift & mask)
    }

    /// Its value if it has these `bits`.
    #[inline(always)]
    pub fn value(&self, bits: u64) -> Value {
        self.ty.promoted().value(self.ty.promote(bits))
    }

    /// The unsigned type that holds its bits.
    pub fn word_type(&self) -> Type {
        if self.ty.width() > u32::BITS { Type::U64 } else { Type::U32 }
    }
}

impl Arguments {
    /// The arguments with these types and names.
    #[doc(hidden)]
    pub fn new<'a>(all: impl IntoIterator<Item = (CType, &'a str)>) -> Result<Self> {
        let all = Vec::from_iter(all);
        let mut shift: u32 = all.iter().map(|(ty, _)| ty.width()).sum();
        if shift > u128::BITS {
            let limit = u128::BITS;
            return Err(Error::limit(format!(
                "the arguments have {shift} bits in all, and a sweep takes {limit}"
            )));
        }
        let is_wide = shift > u32::BITS;
        let mut arguments: Vec<Argument> = Vec::new();
        for (ty, name) in all {
            if arguments.iter().any(|earlier| earlier.name == name) {
                return Err(Error::input(format!("two arguments are called {}", quote(name))));
            }
            shift -= ty.width();
            let column = is_wide.then_some(arguments.len());
            arguments.push(Argument { name: name.into(), ty, shift, column });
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

    /// Whether they have more bits than the `uint32_t x`.
    #[doc(hidden)]
    pub fn are_wide(&self) -> bool {
        self.bits() > u32::BITS
    }

    /// What an expression reads for `input`: the bits of each argument if they are wide, or else `x`.
    #[doc(hidden)]
    pub fn columns(&self, input: u128) -> Vec<u64> {
        if self.are_wide() {
            self.0.iter().map(|argument| argument.bits(input)).collect()
        } else {
            vec![input as u64]
        }
    }

    /// The input that has these [`Self::columns`].
    #[doc(hidden)]
    pub fn input(&self, columns: &[u64]) -> u128 {
        if !self.are_wide() {
            return columns[0].into();
        }
        self.0.iter().zip(columns).map(|(argument, &bits)| u128::from(bits) << argument.shift).sum()
    }

    /// The name and the value of each at `input`.
    pub fn values(&self, input: u128) -> impl Iterator<Item = (&str, Value)> {
        self.0.iter().map(move |one| (one.name.as_str(), one.value(one.bits(input))))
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
