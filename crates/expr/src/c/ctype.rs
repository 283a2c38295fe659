//! The types that C text can name.

use crate::format::Format;
use crate::value::Type;

/// Words that change nothing about a value.
pub const QUALIFIERS: [&str; 14] = [
    "const",
    "constexpr",
    "volatile",
    "register",
    "static",
    "extern",
    "inline",
    "__inline",
    "__inline__",
    "__forceinline__",
    "__device__",
    "__host__",
    "restrict",
    "__restrict",
];

/// A type that a value can be cast to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CType {
    /// A type that operations are done in.
    Full(Type),
    /// An integer that is promoted to `int` at once.
    Narrow {
        /// Its width.
        bits: u32,
        /// Whether its highest bit is a sign.
        signed: bool,
    },
    /// 0 or 1, likewise.
    Bool,
    /// A number that is promoted to `float` at once.
    NarrowFloat(Format),
}

impl CType {
    /// The type that `words` spell, such as `const unsigned long long`.
    pub fn named(words: &[&str]) -> Option<Self> {
        let mut words =
            Vec::from_iter(words.iter().copied().filter(|word| !QUALIFIERS.contains(word)));
        words.sort_unstable();
        Some(match words.join(" ").as_str() {
            "int32_t" | "int" | "signed" | "int signed" => Self::Full(Type::I32),
            "uint32_t" | "unsigned" | "int unsigned" => Self::Full(Type::U32),
            "int64_t" | "long" | "int long" | "long long" | "int long long" | "long signed"
            | "long long signed" | "ptrdiff_t" | "ssize_t" => Self::Full(Type::I64),
            "uint64_t"
            | "size_t"
            | "long unsigned"
            | "int long unsigned"
            | "long long unsigned"
            | "int long long unsigned" => Self::Full(Type::U64),
            "float" | "float_t" => Self::Full(Type::F32),
            "double" | "double_t" => Self::Full(Type::F64),
            "int8_t" | "char signed" => Self::Narrow { bits: 8, signed: true },
            "uint8_t" | "char unsigned" => Self::Narrow { bits: 8, signed: false },
            "int16_t" | "short" | "int short" | "short signed" => {
                Self::Narrow { bits: 16, signed: true }
            }
            "uint16_t" | "short unsigned" | "int short unsigned" => {
                Self::Narrow { bits: 16, signed: false }
            }
            "_Float16" | "__half" => Self::NarrowFloat(Format::Half),
            "__bf16" | "__nv_bfloat16" => Self::NarrowFloat(Format::Bfloat16),
            "bool" | "_Bool" => Self::Bool,
            name => {
                Self::NarrowFloat(Format::ALL.into_iter().find(|format| format.name() == name)?)
            }
        })
    }

    /// The type's name.
    pub fn name(self) -> &'static str {
        match self {
            Self::Full(ty) => ty.name(),
            Self::Narrow { bits: 8, signed } => ["uint8_t", "int8_t"][usize::from(signed)],
            Self::Narrow { signed, .. } => ["uint16_t", "int16_t"][usize::from(signed)],
            Self::Bool => "bool",
            Self::NarrowFloat(format) => format.name(),
        }
    }

    /// The number of bits that tell its values apart.
    pub fn width(self) -> u32 {
        match self {
            Self::Full(ty) => ty.width(),
            Self::Narrow { bits, .. } => bits,
            Self::Bool => 1,
            Self::NarrowFloat(format) => format.width(),
        }
    }

    /// The bits that C keeps one of its values in.
    pub fn stored_width(self) -> u32 {
        self.width().max(u8::BITS)
    }

    /// The type that its values are held in.
    pub fn promoted(self) -> Type {
        match self {
            Self::Full(ty) => ty,
            Self::Narrow { .. } | Self::Bool => Type::I32,
            Self::NarrowFloat(_) => Type::F32,
        }
    }

    /// The format, if this is a narrow floating-point type.
    pub fn format(self) -> Option<Format> {
        if let Self::NarrowFloat(format) = self { Some(format) } else { None }
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        self.promoted().is_float()
    }

    /// Whether this is an integer type with negative values.
    pub fn is_signed_integer(self) -> bool {
        matches!(self, Self::Full(Type::I32 | Type::I64) | Self::Narrow { signed: true, .. })
    }

    /// The bits in the promoted type of the value that has the low bits of `bits` in this one.
    #[inline(always)]
    pub fn promote(self, bits: u64) -> u64 {
        match self {
            Self::Full(ty) => ty.value(bits).bits,
            Self::NarrowFloat(format) => format.widen(bits as u32).into(),
            Self::Narrow { bits: width, signed: true } => {
                (((bits as i32) << (32 - width) >> (32 - width)) as u32).into()
            }
            Self::Narrow { .. } | Self::Bool => bits & ((1 << self.width()) - 1),
        }
    }
}
