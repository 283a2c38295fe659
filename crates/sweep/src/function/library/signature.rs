//! The C types of the functions that a library may offer.

use std::fmt;
use std::str::FromStr;

use statemill_expr::c::CType;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

pub(super) const MAX_PARAMETERS: usize = 4;
pub(super) const MAX_OPERANDS: usize = 2;

/// The C type of a function of one or two numbers, such as `float(float)` or `half(half, half)`, or
/// of arrays of them, such as `void(const float*, float*, size_t)`.
///
/// Without typed arguments, an integer parameter gets the input, and a `float` or `double` one gets
/// the `float` with the input's bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature {
    /// The type of a value, be it returned or written to an array.
    pub(super) result: CType,
    parameters: [Option<Parameter>; MAX_PARAMETERS],
    /// Whether the code has integers with the bits of its 16-bit floats.
    has_bits: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Parameter {
    Number(CType),
    Source(CType),
    Target(CType),
    /// An array whose numbers the values replace.
    InPlace(CType),
    Length(CType),
}

impl Signature {
    /// A function of numbers. There must be one or two.
    fn of_numbers(result: CType, types: &[CType]) -> Self {
        Self {
            result,
            has_bits: false,
            parameters: std::array::from_fn(|place| {
                types.get(place).copied().map(Parameter::Number)
            }),
        }
    }

    pub(super) fn parameters(&self) -> impl Iterator<Item = Parameter> {
        self.parameters.into_iter().flatten()
    }

    /// The types of the numbers that one value is a function of.
    pub(super) fn operands(&self) -> Vec<CType> {
        let operand = |parameter| match parameter {
            Parameter::Number(ty) | Parameter::Source(ty) | Parameter::InPlace(ty) => Some(ty),
            Parameter::Target(_) | Parameter::Length(_) => None,
        };
        self.parameters().filter_map(operand).collect()
    }

    /// The type that the code has for a `ty`.
    pub(super) fn carrier(&self, ty: CType) -> CType {
        match ty.format() {
            Some(format) if self.has_bits || format.width() <= u8::BITS => {
                CType::Narrow { bits: ty.stored_width(), signed: false }
            }
            _ => ty,
        }
    }

    /// This, if it describes code of the type `found`, which may hold narrow floats in unsigned integers.
    pub(super) fn for_code(self, found: Self) -> Option<Self> {
        let fits = |own: &Self| {
            let carried = own.parameters.map(|parameter| {
                parameter.map(|parameter| match parameter {
                    Parameter::Number(ty) => Parameter::Number(own.carrier(ty)),
                    Parameter::Source(ty) => Parameter::Source(own.carrier(ty)),
                    Parameter::Target(ty) => Parameter::Target(own.carrier(ty)),
                    Parameter::InPlace(ty) => Parameter::InPlace(own.carrier(ty)),
                    length => length,
                })
            });
            (own.carrier(own.result), carried) == (found.result, found.parameters)
        };
        [self, Self { has_bits: true, ..self }].into_iter().find(fits)
    }

    pub(super) fn has_arrays(&self) -> bool {
        self.parameters().any(|parameter| !matches!(parameter, Parameter::Number(_)))
    }

    /// The prototype of a function called `name`.
    pub(super) fn prototype(&self, name: &str) -> String {
        let spelled = self.parameters().map(|parameter| match parameter {
            Parameter::Number(ty) | Parameter::Length(ty) => ty.name().into(),
            Parameter::Source(ty) => format!("const {}*", ty.name()),
            Parameter::Target(ty) | Parameter::InPlace(ty) => format!("{}*", ty.name()),
        });
        let result = if self.has_arrays() { "void" } else { self.result.name() };
        let space = if name.is_empty() { "" } else { " " };
        format!("{result}{space}{name}({})", Vec::from_iter(spelled).join(", "))
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.prototype(""))
    }
}

/// A prototype may have its names, as in `float ldexpf(float v, int n);`.
impl FromStr for Signature {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal = |part: &str, why: &str| {
            let start = part.trim_start().as_ptr().addr() - text.as_ptr().addr();
            let indent = " ".repeat(text[..start].chars().count());
            let shown = text.replace(char::is_control, " ");
            Error::input(format!("{} {why}\n    {shown}\n    {indent}^", quote(part.trim())))
                .with_help("signatures are like float(float), half(half, half) or void(const float*, float*, size_t)")
        };
        let parts = text
            .trim_end()
            .trim_end_matches(';')
            .strip_suffix(')')
            .and_then(|text| text.split_once('('));
        let (result, list) =
            parts.ok_or_else(|| refusal(text, "is not a signature like float(float)"))?;
        let unknown = |part| refusal(part, "is no supported type in a signature");
        let parts = Vec::from_iter(list.split(','));
        let parameters = parts.iter().map(|part| parameter(part).ok_or_else(|| unknown(part)));
        let parameters = parameters.collect::<Result<Vec<_>>>()?;
        let number = |parameter: &Parameter| {
            if let Parameter::Number(ty) = parameter { Some(*ty) } else { None }
        };
        match (parameters.iter().map(number).collect::<Option<Vec<_>>>(), parameter(result)) {
            (Some(types), _) if types.len() > MAX_OPERANDS => {
                Err(refusal(parts[2], "is a third number, and a function may take two"))
            }
            (Some(types), Some(Parameter::Number(result))) => Ok(Self::of_numbers(result, &types)),
            (Some(_), _) => Err(unknown(result)),
            (None, _) => of_arrays(&parameters).ok_or_else(|| {
                refusal(list, "is not one or two `const` arrays, one for the values, and a length")
            }),
        }
    }
}

fn parameter(text: &str) -> Option<Parameter> {
    let words_of = |text| Vec::from_iter(str::split_whitespace(text));
    let (before, after) = text.split_once(['*', '[']).unzip();
    let words = words_of(before.unwrap_or(text));
    let without_name = || {
        let (name, words) = words.split_last()?;
        // Else `long double` would be a `long` that is called "double".
        let is_name = CType::named(&[name]).is_none()
            && !["char", "complex", "_Complex", "__int128"].contains(name);
        CType::named(words).filter(|_| is_name)
    };
    let ty = CType::named(&words).or_else(without_name)?;
    match after {
        None => Some(Parameter::Number(ty)),
        Some(after) if after.contains(['*', '[', '(']) => None,
        Some(_) if words.contains(&"const") => Some(Parameter::Source(ty)),
        Some(_) => Some(Parameter::Target(ty)),
    }
}

fn of_arrays(parameters: &[Parameter]) -> Option<Signature> {
    let count = |kind: fn(&&Parameter) -> bool| parameters.iter().filter(kind).count();
    let sources = count(|parameter| matches!(parameter, Parameter::Source(_)));
    let lengths = count(
        |parameter| matches!(parameter, Parameter::Number(CType::Full(ty)) if !ty.is_float()),
    );
    let result = parameters.iter().find_map(|&parameter| match parameter {
        Parameter::Target(ty) => Some(ty),
        _ => None,
    })?;
    let in_role = |parameter| match parameter {
        Parameter::Number(ty) => Parameter::Length(ty),
        Parameter::Target(ty) if sources == 0 => Parameter::InPlace(ty),
        other => other,
    };
    (sources <= MAX_OPERANDS && lengths == 1 && parameters.len() == sources + 2).then(|| {
        Signature {
            result,
            has_bits: false,
            parameters: std::array::from_fn(|place| parameters.get(place).copied().map(in_role)),
        }
    })
}
