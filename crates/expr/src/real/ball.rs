//! Numbers of about 100 bits with a bound on their error: a sum of two doubles, and a radius.
//!
//! Nothing here fails. What is out of range or undefined has a NaN, and so decides nothing.

use std::ops::{Add, Div, Mul, Neg, Sub};

/// The relative error of a sum or a product of double words is below 7 * 2^-106 (Joldes, Muller and
/// Popescu, 2017). This is 2^-102.
const ROUNDING_ERROR: f64 = 4.0 * f64::EPSILON * f64::EPSILON;
/// What a low word may lose to underflow: 2^-1000.
const UNDERFLOW: f64 = f64::from_bits(23 << 52);
/// Makes up for the rounding of the few operations that compute a radius.
const GENEROUS: f64 = 1.0 + 16.0 * f64::EPSILON;

/// The numbers within `radius` of `high + low`, where `high` is the nearest double to that sum.
#[derive(Clone, Copy, Debug)]
pub struct Ball {
    pub high: f64,
    pub low: f64,
    pub radius: f64,
}

/// The nearest double to `a + b`, and the rest.
fn exact_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let of_b = sum - a;
    (sum, (a - (sum - of_b)) + (b - of_b))
}

impl Ball {
    pub const UNKNOWN: Self = Self::exactly(f64::NAN);

    pub const fn exactly(number: f64) -> Self {
        Self { high: number, low: 0.0, radius: 0.0 }
    }

    /// A constant whose two words are each rounded to nearest.
    pub const fn of_words(high: f64, low: f64) -> Self {
        Self { high, low, radius: ROUNDING_ERROR * high.abs() }
    }

    /// The result of an operation whose operands' errors have grown to `radius`.
    fn rounded((high, low): (f64, f64), radius: f64) -> Self {
        let radius = (radius + ROUNDING_ERROR * high.abs() + UNDERFLOW) * GENEROUS;
        Self { high, low, radius }
    }

    pub fn widened(self, margin: f64) -> Self {
        Self { radius: (self.radius + margin) * GENEROUS, ..self }
    }

    /// How far its numbers may be from `high`.
    fn spread(self) -> f64 {
        self.low.abs() + self.radius
    }

    /// No number in it is greater in size.
    pub fn size(self) -> f64 {
        (self.high.abs() + self.spread()) * GENEROUS
    }

    /// Whether all its numbers are well away from zero.
    pub fn has_a_sign(self) -> bool {
        2.0 * self.spread() < self.high.abs()
    }

    pub fn abs(self) -> Self {
        if self.high < 0.0 { -self } else { self }
    }

    /// Doubles that all its numbers are strictly between.
    pub fn ends(self) -> [f64; 2] {
        let below = |Self { high, low, radius }| match low - radius {
            offset if offset > 0.0 => high,
            offset => (high + offset * GENEROUS).next_down(),
        };
        [below(self), -below(-self)]
    }

    /// The quotient to the precision of one double, which is enough for a correction.
    fn roughly_over(self, divisor: Self) -> Self {
        if !divisor.has_a_sign() {
            return Self::UNKNOWN;
        }
        let quotient = self.high / divisor.high;
        let error = (self.spread() + quotient.abs() * divisor.spread() + UNDERFLOW)
            / (divisor.high.abs() - divisor.spread());
        Self::rounded((quotient, 0.0), error + quotient.abs() * f64::EPSILON)
    }

    /// `r + (self - r * r) / (r + sqrt(self))`, for the root `r` of the high word.
    pub fn sqrt(self) -> Self {
        if !self.has_a_sign() {
            return Self::UNKNOWN;
        }
        let root = self.high.sqrt();
        let both = Self::exactly(2.0 * root).widened(self.spread() / root + root * f64::EPSILON);
        (self - Self::exactly(root) * root).roughly_over(both) + root
    }
}

impl From<f64> for Ball {
    fn from(number: f64) -> Self {
        Self::exactly(number)
    }
}

impl Neg for Ball {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low, ..self }
    }
}

impl<T: Into<Self>> Add<T> for Ball {
    type Output = Self;

    fn add(self, other: T) -> Self {
        let other = other.into();
        let (high, carry) = exact_sum(self.high, other.high);
        let (low, rest) = exact_sum(self.low, other.low);
        let (high, low) = exact_sum(high, carry + low);
        Self::rounded(exact_sum(high, low + rest), self.radius + other.radius)
    }
}

impl<T: Into<Self>> Sub<T> for Ball {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + -other.into()
    }
}

impl<T: Into<Self>> Mul<T> for Ball {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let other = other.into();
        let high = self.high * other.high;
        let low =
            self.high.mul_add(other.high, -high) + (self.high * other.low + self.low * other.high);
        let radius = self.size() * other.radius + other.high.abs() * self.radius;
        Self::rounded(exact_sum(high, low), radius)
    }
}

impl<T: Into<Self>> Div<T> for Ball {
    type Output = Self;

    fn div(self, divisor: T) -> Self {
        let divisor = divisor.into();
        let quotient = self.high / divisor.high;
        (self - divisor * quotient).roughly_over(divisor) + quotient
    }
}
