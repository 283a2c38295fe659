//! The types of expressions, and their values.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

/// The bits of every `float` NaN that is computed.
pub const FLOAT_NAN: u32 = 0x7fc0_0000;
/// The bits of every `double` NaN that is computed.
pub const DOUBLE_NAN: u64 = 0x7ff8_0000_0000_0000;

/// The type of a value, in the order of C's usual arithmetic conversions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    /// `int32_t`.
    I32,
    /// `uint32_t`.
    U32,
    /// `int64_t`.
    I64,
    /// `uint64_t`.
    U64,
    /// `float`.
    F32,
    /// `double`.
    F64,
}

impl Type {
    /// The number of bits.
    #[inline(always)]
    pub fn width(self) -> u32 {
        if matches!(self, Self::I32 | Self::U32 | Self::F32) { 32 } else { 64 }
    }

    /// Whether this is `float` or `double`.
    pub fn is_float(self) -> bool {
        self >= Self::F32
    }

    /// Whether this is `int32_t` or `int64_t`.
    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    /// The type's name in C.
    pub fn name(self) -> &'static str {
        ["int32_t", "uint32_t", "int64_t", "uint64_t", "float", "double"][self as usize]
    }

    /// The highest bit.
    #[inline(always)]
    pub fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    #[inline(always)]
    fn all_bits(self) -> u64 {
        u64::MAX >> (64 - self.width())
    }

    /// The value of this type with the low bits of `bits`.
    #[inline(always)]
    pub fn value(self, bits: u64) -> Value {
        Value { ty: self, bits: bits & self.all_bits() }
    }

    /// A number that rises with the value. It puts -0 below +0, and NaNs beyond the infinities.
    #[inline(always)]
    pub fn order_key(self, bits: u64) -> u64 {
        match self {
            Self::U32 | Self::U64 => bits,
            Self::F32 | Self::F64 if bits & self.sign_bit() != 0 => bits ^ self.all_bits(),
            _ => bits ^ self.sign_bit(),
        }
    }

    /// The value that has this [`Self::order_key`].
    #[inline(always)]
    pub fn value_of_key(self, key: u64) -> Value {
        self.value(match self {
            Self::U32 | Self::U64 => key,
            Self::F32 | Self::F64 if key & self.sign_bit() == 0 => !key,
            _ => key ^ self.sign_bit(),
        })
    }
}

/// An integer or a floating-point number of 32 or 64 bits. Values are equal when their bits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub(crate) ty: Type,
    pub(crate) bits: u64,
}

impl Value {
    /// Its type.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// The bit pattern, in the low bits.
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.bits
    }

    /// The nearest double.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        match self.ty {
            Type::F32 => f32::from_bits(self.bits as u32).into(),
            Type::F64 => f64::from_bits(self.bits),
            Type::I32 => (self.bits as i32).into(),
            Type::I64 => self.bits as i64 as f64,
            Type::U32 | Type::U64 => self.bits as f64,
        }
    }

    /// The same value, but every NaN as the one that computations give.
    #[doc(hidden)]
    #[inline(always)]
    pub fn with_canonical_nan(self) -> Self {
        let nan = if self.ty == Type::F32 { FLOAT_NAN.into() } else { DOUBLE_NAN };
        if self.to_f64().is_nan() { self.ty.value(nan) } else { self }
    }

    /// The bit pattern in hexadecimal, with as many digits as the type has.
    pub fn to_hex(self) -> String {
        format!("0x{:01$x}", self.bits, self.ty.width() as usize / 4)
    }

    /// The value of an integer.
    pub(crate) fn integer(self) -> i128 {
        match self.ty {
            Type::I32 => (self.bits as i32).into(),
            Type::I64 => (self.bits as i64).into(),
            _ => self.bits.into(),
        }
    }

    pub(crate) fn float(value: f32) -> Self {
        Type::F32.value(value.to_bits().into())
    }

    pub(crate) fn double(value: f64) -> Self {
        Type::F64.value(value.to_bits())
    }
}

/// The fewest digits that identify the value within its type.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ty {
            Type::F32 => write!(f, "{:?}", self.to_f64() as f32),
            Type::F64 => write!(f, "{:?}", self.to_f64()),
            _ => write!(f, "{}", self.integer()),
        }
    }
}

/// A number, or `"inf"`, `"-inf"` or `"NaN"`.
impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.to_f64() {
            _ if !self.ty.is_float() => serializer.serialize_i128(self.integer()),
            number if number.is_finite() => serializer.serialize_f64(number),
            _ => serializer.collect_str(self),
        }
    }
}
