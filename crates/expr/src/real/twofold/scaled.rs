//! Balls with an exponent of their own, so that nothing overflows or underflows on the way.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::word::{Operand, Pair, Word};
use crate::real::ball::Ball;
use crate::tree::Unary;

/// 2^`exponent`.
pub const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// The relative error of an operation on pairs.
pub const ROUNDING_ERROR: f64 = power_of_two(-100);
/// A term with a lesser exponent is raised to this one, and all of it goes into the radius.
const FAINT: i32 = -200;
/// What stays of a greater exponent where a number loses its own.
const LOUD: f64 = 64.0;
/// An infinite exponent stands for one beyond 2^30, which no 4000 exponents below this can cancel.
const MODERATE: f64 = 8192.0;

/// The numbers within `radius` of `centre`, times 2^`power`.
///
/// The greater of the centre's size and the radius is from 1 up to 2, unless both are 0. Radii are
/// rounded to nearest, so whoever relies on one doubles it. With a NaN in either, nothing is known.
/// With an infinite power, only the sign is.
#[derive(Clone, Copy)]
pub struct Scaled<'a> {
    pub centre: Pair<'a>,
    pub radius: Word<'a>,
    pub power: Word<'a>,
}

impl<'a> Scaled<'a> {
    pub fn new(centre: Pair<'a>, radius: Word<'a>, power: Word<'a>) -> Self {
        let size = centre.high.abs();
        let exponent =
            if radius.is_always_zero() { size } else { size.at_least(radius) }.exponent();
        let factor = (-exponent).exp2();
        Self { centre: centre.scaled(factor), radius: radius * factor, power: power + exponent }
    }

    /// An infinity is not known.
    pub fn exactly(number: Word<'a>) -> Self {
        let power = number.abs().gt(1.0).choose(LOUD, -LOUD);
        let high = number * (-power).exp2() + number * 0.0;
        Self::new(Pair::of(high), 0.0.beside(number), power)
    }

    /// A constant of a moderate size.
    pub fn constant(self, ball: impl Into<Ball>) -> Self {
        let (ball, word) = (ball.into(), self.power);
        Self::new(Pair::constant(ball, word), ball.radius.beside(word), 0.0.beside(word))
    }

    /// The centre and the radius as plain numbers. From 2^64 on they only keep their signs.
    pub fn unscaled(self) -> (Pair<'a>, Word<'a>) {
        let factor = self.power.at_least(f64::from(FAINT)).at_most(LOUD).exp2();
        let raised = self.power.lt(f64::from(FAINT)).choose(power_of_two(FAINT + 2), 0.0);
        (self.centre.scaled(factor), self.radius * factor + raised)
    }

    pub fn times_power_of_two(self, exponent: f64) -> Self {
        Self { power: self.power + exponent, ..self }
    }

    pub fn widened(self, margin: impl Operand<'a>) -> Self {
        Self { radius: self.radius + margin, ..self }
    }

    /// Nothing is known unless `condition` holds.
    pub fn provided(self, condition: Word<'a>) -> Self {
        Self { radius: condition.choose(self.radius, f64::NAN), ..self }
    }

    /// Whether all its numbers are well away from zero.
    pub fn has_a_sign(self) -> Word<'a> {
        (self.radius * 4.0).lt(self.centre.high.abs())
    }

    /// Whether its centre is.
    pub fn is_negative(self) -> Word<'a> {
        self.centre.high.lt(0.0)
    }

    pub fn negated_if(self, condition: Word<'a>) -> Self {
        let [high, low] =
            [self.centre.high, self.centre.low].map(|word| word.negated_if(condition));
        Self { centre: Pair { high, low }, ..self }
    }

    pub fn abs(self) -> Self {
        self.negated_if(self.is_negative())
    }

    pub fn choose(condition: Word<'a>, then: Self, otherwise: Self) -> Self {
        let choose = |word: fn(Self) -> Word<'a>| condition.choose(word(then), word(otherwise));
        Self {
            centre: Pair { high: choose(|it| it.centre.high), low: choose(|it| it.centre.low) },
            radius: choose(|it| it.radius),
            power: choose(|it| it.power),
        }
    }

    /// The rounding error of an operation on the two. Without low words that is exact, so ties are seen.
    fn rounding(self, other: Self, result: Pair<'a>, is_whole: Option<Word<'a>>) -> Word<'a> {
        let are_short = (self.centre.low.abs() + other.centre.low.abs()).is(0.0);
        let is_exact = is_whole.map_or(are_short, |is_whole| is_whole & are_short);
        is_exact.choose(0.0, result.high.abs() * ROUNDING_ERROR)
    }

    /// Whether the `combined` powers mean something, though either may be infinite.
    fn combines_with(self, other: Self, combined: Word<'a>) -> Word<'a> {
        let [own, theirs] = [self.power.abs(), other.power.abs()];
        let lesser = own.at_most(theirs);
        let are_alike = (own + theirs).lt(f64::INFINITY) | lesser.is(f64::INFINITY);
        combined.is(combined) & (are_alike | lesser.lt(MODERATE))
    }

    pub fn sqrt(self) -> Self {
        let power = (self.power * 0.5).floor();
        let factor = self.power.is(power * 2.0).choose(1.0, 2.0);
        let square = self.centre.scaled(factor);
        let high = square.high.unary(Unary::SquareRoot);
        let left = (-high).mul_add(high, square.high) + square.low;
        let root = Pair::ordered_sum(high, left / (high * 2.0));
        let radius = self.radius * factor + self.rounding(self, root, Some(left.is(0.0)));
        Self::new(root, radius, power).provided(self.has_a_sign() & power.abs().lt(f64::INFINITY))
    }
}

impl Neg for Scaled<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { centre: -self.centre, ..self }
    }
}

impl Add for Scaled<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let lead = self.power - other.power;
        let [own, theirs] =
            [lead, -lead].map(|lead| lead.at_least(f64::from(FAINT)).at_most(0.0).exp2());
        let sum = self.centre.scaled(own) + other.centre.scaled(theirs);
        let raised = lead.abs().gt(-f64::from(FAINT)).choose(power_of_two(FAINT + 2), 0.0);
        let radius = self.radius * own + other.radius * theirs + raised;
        Self::new(sum, radius + self.rounding(other, sum, None), self.power.at_least(other.power))
            .provided(self.combines_with(other, lead))
    }
}

impl Sub for Scaled<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self + -other
    }
}

impl Mul for Scaled<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let (product, power) = (self.centre * other.centre, self.power + other.power);
        let radius = (self.centre.high.abs() + self.radius) * other.radius
            + other.centre.high.abs() * self.radius;
        Self::new(product, radius + self.rounding(other, product, None), power)
            .provided(self.combines_with(other, power))
    }
}

impl Div for Scaled<'_> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let (quotient, power) = (self.centre / other.centre, self.power - other.power);
        // A divisor with a sign is at least three quarters in size.
        let radius = (self.radius + quotient.high.abs() * other.radius) * 1.5;
        let rounding = self.rounding(other, quotient, Some(quotient.low.is(0.0)));
        Self::new(quotient, radius + rounding, power)
            .provided(other.has_a_sign() & self.combines_with(other, power))
    }
}
