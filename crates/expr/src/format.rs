//! Floating-point formats, and rounding to them.

use serde::{Deserialize, Serialize};
use statemill_runtime::Error;
use statemill_runtime::text::not_one_of;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::value::{FLOAT_NAN, Type};

const EXPONENT_BITS: u64 = 0x7ff << 52;
const FLOAT_SIGN: u32 = 1 << 31;
const FLOAT_FRACTION_BITS: u32 = 23;

/// A floating-point format that is narrower than `float`. Its numbers are held as `float`s.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, IntoStaticStr)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// IEEE 754's binary16.
    Half,
    /// The upper half of a `float`.
    Bfloat16,
    /// Eight bits that reach 448. It has no infinity, so what overflows is NaN.
    E4m3,
    /// The upper half of a `half`.
    E5m2,
    /// Four bits that reach 6. Past that they saturate, and a NaN becomes -0.
    E2m1,
    /// Six bits that reach 7.5, likewise.
    E2m3,
    /// Six bits that reach 28, likewise.
    E3m2,
    /// A power of two from 2^-127 to 2^127. Zero, negative numbers and what overflows are NaN.
    E8m0,
    /// Eight bits that reach 240. The bits of -0 are its NaN, which is also what overflows.
    E4m3fnuz,
    /// Eight bits that reach 57344, likewise.
    E5m2fnuz,
}

/// Which bit patterns of a format are no finite numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// Those of the greatest exponent, as in IEEE 754.
    InfinityAndNan,
    /// Only all ones, of either sign.
    Nan,
    /// The same, in a format without a sign or a zero.
    UnsignedNan,
    NanForMinusZero,
    None,
}

struct Parameters {
    width: u32,
    fraction_bits: u32,
    bias: u32,
    greatest: f32,
    specials: Specials,
}

impl Format {
    /// Every format.
    pub const ALL: [Self; 10] = [
        Self::Half,
        Self::Bfloat16,
        Self::E4m3,
        Self::E5m2,
        Self::E2m1,
        Self::E2m3,
        Self::E3m2,
        Self::E8m0,
        Self::E4m3fnuz,
        Self::E5m2fnuz,
    ];

    /// As the ml_dtypes package has them.
    #[inline(always)]
    fn parameters(self) -> Parameters {
        let (width, fraction_bits, bias, greatest, specials) = match self {
            Self::Half => (16, 10, 15, 65504.0, Specials::InfinityAndNan),
            Self::Bfloat16 => (16, 7, 127, f32::from_bits(0x7f7f_0000), Specials::InfinityAndNan),
            Self::E4m3 => (8, 3, 7, 448.0, Specials::Nan),
            Self::E5m2 => (8, 2, 15, 57344.0, Specials::InfinityAndNan),
            Self::E2m1 => (4, 1, 1, 6.0, Specials::None),
            Self::E2m3 => (6, 3, 1, 7.5, Specials::None),
            Self::E3m2 => (6, 2, 3, 28.0, Specials::None),
            Self::E8m0 => (8, 0, 127, f32::from_bits(0x7f00_0000), Specials::UnsignedNan),
            Self::E4m3fnuz => (8, 3, 8, 240.0, Specials::NanForMinusZero),
            Self::E5m2fnuz => (8, 2, 16, 57344.0, Specials::NanForMinusZero),
        };
        Parameters { width, fraction_bits, bias, greatest, specials }
    }

    /// The format's name as a type in C text.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The number of bits.
    #[inline(always)]
    pub fn width(self) -> u32 {
        self.parameters().width
    }

    /// The number of bits after the leading one.
    pub fn fraction_bits(self) -> u32 {
        self.parameters().fraction_bits
    }

    /// What the exponent's bits exceed the exponent by.
    pub fn bias(self) -> u32 {
        self.parameters().bias
    }

    /// Whether its highest bit is a sign.
    pub fn has_sign(self) -> bool {
        self.parameters().specials != Specials::UnsignedNan
    }

    /// The bits of the `float` that equals the number with the low bits of `bits`.
    #[inline(always)]
    pub fn widen(self, bits: u32) -> u32 {
        let Parameters { width, fraction_bits, bias, greatest, specials } = self.parameters();
        let sign_bit = 1 << (width - 1);
        let size = bits & (sign_bit - 1);
        let moved = size << (FLOAT_FRACTION_BITS - fraction_bits);
        let normal = moved + ((127 - bias) << FLOAT_FRACTION_BITS);
        let widened = match (specials, bits as u8) {
            (Specials::UnsignedNan, 0) => return (f32::MIN_POSITIVE / 2.0).to_bits(),
            (Specials::UnsignedNan, u8::MAX) => return FLOAT_NAN,
            (Specials::UnsignedNan, exponent) => return u32::from(exponent) << FLOAT_FRACTION_BITS,
            (Specials::NanForMinusZero, 0x80) => FLOAT_NAN,
            _ if self == Self::Bfloat16 => moved,
            _ if size >> fraction_bits == 0 => {
                let gap = f32::from_bits((128 - bias - fraction_bits) << FLOAT_FRACTION_BITS);
                (size as f32 * gap).to_bits()
            }
            _ if normal > greatest.to_bits() => moved | f32::INFINITY.to_bits(),
            _ => normal,
        };
        widened | bits << (32 - width) & FLOAT_SIGN
    }

    fn grid(self) -> Grid {
        let Parameters { fraction_bits, bias, greatest, specials, .. } = self.parameters();
        let power = |exponent: i32| f64::from_bits(((1023 + exponent) as u64) << 52);
        let ieee = Grid::of_floats(
            power(1 - bias as i32),
            greatest.into(),
            power(-(fraction_bits as i32)),
        );
        let nan = Grid { overflow: f64::NAN, ..ieee };
        let half_normal = ieee.least_binade / 2.0;
        match specials {
            Specials::InfinityAndNan => ieee,
            Specials::Nan => nan,
            Specials::UnsignedNan => Grid { least_binade: half_normal, least: half_normal, ..nan },
            Specials::NanForMinusZero => Grid { zero: 0.0, ..nan },
            Specials::None => Grid { overflow: greatest.into(), for_nan: -0.0, ..ieee },
        }
    }
}

/// Which neighbour stands for a number that a format does not hold.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    Display,
    EnumString,
    VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<Rounding>)]
#[non_exhaustive]
pub enum Rounding {
    /// The nearer one, and of two the even one.
    #[default]
    Nearest,
    /// The greater one.
    Up,
    /// The lesser one.
    Down,
    /// The one that is nearer to zero.
    Zero,
}

/// The numbers of a type or a format. Within a binade they are `epsilon` times that binade apart.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// Lesser binades have this one's gap.
    pub(crate) least_binade: f64,
    /// Greater binades have this one's gap.
    pub(crate) greatest_binade: f64,
    pub(crate) epsilon: f64,
    pub(crate) greatest: f64,
    /// What stands for a number past the greatest.
    pub(crate) overflow: f64,
    /// Adding this leaves one zero where there is only one, and changes nothing otherwise.
    pub(crate) zero: f64,
    /// Above 0, it is the least number, and what is not positive is NaN.
    pub(crate) least: f64,
    /// What stands for a NaN.
    pub(crate) for_nan: f64,
}

impl Grid {
    /// The numbers of `format` if there is one, or else of `ty`. Integers have no end.
    pub fn of(ty: Type, format: Option<Format>) -> Self {
        match (format, ty) {
            (Some(format), _) => format.grid(),
            (_, Type::F32) => {
                Self::of_floats(f32::MIN_POSITIVE.into(), f32::MAX.into(), f32::EPSILON.into())
            }
            (_, Type::F64) => Self::of_floats(f64::MIN_POSITIVE, f64::MAX, f64::EPSILON),
            _ => Self { greatest_binade: 1.0, zero: 0.0, ..Self::of_floats(1.0, f64::MAX, 1.0) },
        }
    }

    fn of_floats(least_binade: f64, greatest: f64, epsilon: f64) -> Self {
        Self {
            least_binade,
            greatest_binade: f64::from_bits(greatest.to_bits() & EXPONENT_BITS),
            epsilon,
            greatest,
            overflow: f64::INFINITY,
            zero: -0.0,
            least: 0.0,
            for_nan: f64::NAN,
        }
    }

    /// Each field, by its name in `expansions.c`.
    pub(crate) fn fields(self) -> [(&'static str, f64); 8] {
        [
            ("LEAST_BINADE", self.least_binade),
            ("GREATEST_BINADE", self.greatest_binade),
            ("EPSILON", self.epsilon),
            ("GREATEST", self.greatest),
            ("OVERFLOW", self.overflow),
            ("ZERO", self.zero),
            ("LEAST", self.least),
            ("FOR_NAN", self.for_nan),
        ]
    }

    /// Whether these are the doubles themselves.
    #[inline(always)]
    pub fn is_of_doubles(self) -> bool {
        self.epsilon == f64::EPSILON
    }

    /// Whether these are the floats.
    pub fn is_of_floats(self) -> bool {
        self.epsilon == f64::from(f32::EPSILON)
    }

    /// Whether a number that it does not [reach](Self::reaches) may round to a finite one.
    pub fn saturates(self, rounding: Rounding) -> bool {
        rounding != Rounding::Nearest || self.overflow.is_finite()
    }

    /// The gap between the numbers in the binade of `number`: its unit in the last place.
    #[inline(always)]
    pub fn gap(self, number: f64) -> f64 {
        let binade = f64::from_bits(number.to_bits() & EXPONENT_BITS);
        let binade = if binade > self.least_binade { binade } else { self.least_binade };
        (if binade < self.greatest_binade { binade } else { self.greatest_binade }) * self.epsilon
    }

    /// One over the gap, which is a power of two. The doubles' own gaps have no reciprocal.
    #[inline(always)]
    fn density(self, number: f64) -> f64 {
        f64::from_bits((2046 << 52) - self.gap(number).to_bits())
    }

    /// Whether `number` is less than a gap past the greatest number.
    #[inline(always)]
    pub fn reaches(self, number: f64) -> bool {
        (number.abs() - self.greatest) < self.greatest_binade * self.epsilon
    }

    /// `number`, rounded once.
    #[inline(always)]
    pub fn round(self, number: f64, rounding: Rounding) -> f64 {
        if self.is_of_doubles() {
            return number;
        }
        let gaps = number * self.density(number);
        let (whole, is_inward) = match rounding {
            Rounding::Nearest => (gaps.round_ties_even(), false),
            Rounding::Up => (gaps.ceil(), number < 0.0),
            Rounding::Down => (gaps.floor(), number > 0.0),
            Rounding::Zero => (gaps.trunc(), true),
        };
        let rounded = whole * self.gap(number) + self.zero;
        let past = if is_inward & number.is_finite() { self.greatest } else { self.overflow };
        match rounded {
            _ if self.least > 0.0 && number <= 0.0 => f64::NAN,
            _ if number.is_nan() => self.for_nan,
            _ if rounded.abs() > self.greatest => past.copysign(number),
            _ if self.least > 0.0 => rounded.max(self.least),
            _ => rounded,
        }
    }

    /// What all numbers between the `ends` round to, and whether they do all round alike.
    #[inline(always)]
    pub fn round_all(self, [low, high]: [f64; 2], rounding: Rounding) -> (f64, bool) {
        let rounded = [self.round(low, rounding), self.round(high, rounding)];
        (rounded[0], Self::agree([low, high], rounded))
    }

    /// Whether two ends that round to these numbers round as all between them do.
    #[inline(always)]
    fn agree([low, high]: [f64; 2], [from_low, from_high]: [f64; 2]) -> bool {
        let are_equal = (from_low == from_high) | (from_low.is_nan() & from_high.is_nan());
        are_equal & (low.is_sign_negative() == high.is_sign_negative())
    }
}
