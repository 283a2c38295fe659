//! Floating-point formats, and rounding to them.

use serde::{Deserialize, Serialize};
use statemill_runtime::Error;
use statemill_runtime::text::not_one_of;
use strum::{Display, EnumString, IntoStaticStr, VariantNames};

use crate::value::Type;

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
}

impl Format {
    /// The format's name as a type in C text.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// The number of bits.
    #[inline(always)]
    pub fn width(self) -> u32 {
        [16, 16, 8, 8][self as usize]
    }

    /// The number of bits after the leading one.
    #[inline(always)]
    pub fn fraction_bits(self) -> u32 {
        [10, 7, 3, 2][self as usize]
    }

    #[inline(always)]
    pub(crate) fn greatest(self) -> f32 {
        [65504.0, f32::from_bits(0x7f7f_0000), 448.0, 57344.0][self as usize]
    }

    #[inline(always)]
    pub(crate) fn has_infinity(self) -> bool {
        self != Self::E4m3
    }

    #[inline(always)]
    pub(crate) fn bias(self) -> u32 {
        (1 << (self.width() - self.fraction_bits() - 2)) - 1
    }

    #[inline(always)]
    fn least_normal(self) -> f32 {
        f32::from_bits((128 - self.bias()) << FLOAT_FRACTION_BITS)
    }

    #[inline(always)]
    fn overflow(self) -> f32 {
        if self.has_infinity() { f32::INFINITY } else { f32::NAN }
    }

    /// The nearest number of this format, ties to even.
    #[inline(always)]
    pub(crate) fn narrow(self, number: f32) -> f32 {
        let dropped = FLOAT_FRACTION_BITS - self.fraction_bits();
        let bits = number.to_bits();
        let raised = bits.wrapping_add((1 << (dropped - 1)) - 1 + (bits >> dropped & 1));
        let mut rounded = f32::from_bits(raised >> dropped << dropped);
        if self != Self::Bfloat16 {
            // Adding a number whose last place is the format's does the rounding.
            let offset = self.least_normal() * (1 << dropped) as f32;
            let size = number.abs();
            let size =
                if size < self.least_normal() { size + offset - offset } else { rounded.abs() };
            rounded =
                (if size > self.greatest() { self.overflow() } else { size }).copysign(number);
        }
        if number.is_nan() { number } else { rounded }
    }

    /// The bits of the `float` that equals the number with the low bits of `bits`.
    #[inline(always)]
    pub fn widen(self, bits: u32) -> u32 {
        if self == Self::Bfloat16 {
            return bits << 16;
        }
        let all_ones = (1 << (self.width() - 1)) - 1;
        let size = bits & all_ones;
        let moved = size << (FLOAT_FRACTION_BITS - self.fraction_bits());
        let normal = moved + ((127 - self.bias()) << FLOAT_FRACTION_BITS);
        let gap = self.least_normal() / (1 << self.fraction_bits()) as f32;
        let widened = if size >> self.fraction_bits() == 0 {
            (size as i32 as f32 * gap).to_bits()
        } else if normal > self.greatest().to_bits() {
            moved | f32::INFINITY.to_bits()
        } else {
            normal
        };
        widened | bits << (32 - self.width()) & FLOAT_SIGN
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
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grid {
    /// Lesser binades have this one's gap.
    pub(crate) least_binade: f64,
    /// Greater binades have this one's gap.
    pub(crate) greatest_binade: f64,
    pub(crate) epsilon: f64,
    pub(crate) greatest: f64,
    /// What stands for a number past the greatest.
    pub(crate) overflow: f64,
    /// Adding this leaves one zero for integers, and changes nothing otherwise.
    pub(crate) zero: f64,
}

impl Grid {
    /// The numbers of `format` if there is one, or else of `ty`. Integers have no end.
    #[inline(always)]
    pub fn of(ty: Type, format: Option<Format>) -> Self {
        let floats = |least_binade: f64, greatest: f64, epsilon: f64, overflow: f64| Self {
            least_binade,
            greatest_binade: f64::from_bits(greatest.to_bits() & EXPONENT_BITS),
            epsilon,
            greatest,
            overflow,
            zero: -0.0,
        };
        match (format, ty) {
            (Some(format), _) => floats(
                format.least_normal().into(),
                format.greatest().into(),
                1.0 / f64::from(1 << format.fraction_bits()),
                format.overflow().into(),
            ),
            (_, Type::F32) => floats(
                f32::MIN_POSITIVE.into(),
                f32::MAX.into(),
                f32::EPSILON.into(),
                f64::INFINITY,
            ),
            (_, Type::F64) => floats(f64::MIN_POSITIVE, f64::MAX, f64::EPSILON, f64::INFINITY),
            _ => Self {
                greatest_binade: 1.0,
                zero: 0.0,
                ..floats(1.0, f64::MAX, 1.0, f64::INFINITY)
            },
        }
    }

    /// Whether these are the doubles themselves.
    #[inline(always)]
    pub fn is_of_doubles(self) -> bool {
        self.epsilon == f64::EPSILON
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
    pub fn density(self, number: f64) -> f64 {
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
        if rounded.abs() > self.greatest { past.copysign(number) } else { rounded }
    }

    /// What all numbers between the `ends` round to, and whether they do all round alike.
    #[inline(always)]
    pub fn round_all(self, [low, high]: [f64; 2], rounding: Rounding) -> (f64, bool) {
        let rounded = [self.round(low, rounding), self.round(high, rounding)];
        (rounded[0], Self::agree([low, high], rounded))
    }

    /// Whether two ends that round to these numbers round as all between them do.
    #[inline(always)]
    pub fn agree([low, high]: [f64; 2], [from_low, from_high]: [f64; 2]) -> bool {
        let are_equal = (from_low == from_high) | (from_low.is_nan() & from_high.is_nan());
        are_equal & (low.is_sign_negative() == high.is_sign_negative())
    }
}
