//! Nodes with Rust's operators, and sums of two of them.

use std::cell::RefCell;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

use crate::c::Library;
use crate::real::ball::Ball;
use crate::tree::{Arithmetic, Builder, Comparison, Id, Operator, Unary};
use crate::value::{Type, Value};

/// Adding this leaves a whole number in the low bits of a double.
const WHOLE: f64 = (3u64 << 51) as f64;

/// A node that is a double, a truth or the bits of a double. Operations with a constant 0 fall away.
#[derive(Clone, Copy)]
pub struct Word<'a> {
    pub id: Id,
    pub builder: &'a RefCell<Builder>,
}

/// A word or a constant.
pub trait Operand<'a>: Copy {
    fn beside(self, other: Word<'a>) -> Word<'a>;
}

impl<'a> Operand<'a> for Word<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Word<'a>) -> Word<'a> {
        other.made(|builder| builder.constant(Value::double(self)))
    }
}

impl<'a> Word<'a> {
    fn made(self, make: impl FnOnce(&mut Builder) -> Id) -> Self {
        Self { id: make(&mut self.builder.borrow_mut()), ..self }
    }

    pub fn is_always_zero(self) -> bool {
        self.builder.borrow().value_of(self.id).is_some_and(|value| value.to_f64() == 0.0)
    }

    fn arithmetic(self, operation: Arithmetic, other: Self) -> Self {
        self.made(|builder| {
            builder.arithmetic(operation, builder.type_of(self.id), self.id, other.id)
        })
    }

    pub fn unary(self, function: Unary) -> Self {
        self.made(|builder| builder.add(Operator::Unary(function), &[self.id], Type::F64))
    }

    pub fn abs(self) -> Self {
        self.unary(Unary::Absolute)
    }

    pub fn floor(self) -> Self {
        self.unary(Unary::Floor)
    }

    pub fn rint(self) -> Self {
        self.unary(Unary::RoundToEven)
    }

    pub fn mul_add(self, factor: impl Operand<'a>, term: impl Operand<'a>) -> Self {
        let (factor, term) = (factor.beside(self), term.beside(self));
        if [self, factor, term].iter().any(|word| word.is_always_zero()) {
            return self * factor + term;
        }
        let operands = [self.id, factor.id, term.id];
        self.made(|builder| builder.add(Operator::MultiplyAdd, &operands, Type::F64))
    }

    fn compare(self, comparison: Comparison, other: Self) -> Self {
        self.made(|builder| builder.compare(comparison, self.id, other.id))
    }

    pub fn lt(self, other: impl Operand<'a>) -> Self {
        self.compare(Comparison::Less, other.beside(self))
    }

    pub fn gt(self, other: impl Operand<'a>) -> Self {
        other.beside(self).lt(self)
    }

    pub fn le(self, other: impl Operand<'a>) -> Self {
        self.compare(Comparison::LessOrEqual, other.beside(self))
    }

    pub fn is(self, other: impl Operand<'a>) -> Self {
        self.compare(Comparison::Equal, other.beside(self))
    }

    /// C's `?:`.
    pub fn choose(self, then: impl Operand<'a>, otherwise: impl Operand<'a>) -> Self {
        let (then, otherwise) = (then.beside(self), otherwise.beside(self));
        self.made(|builder| builder.conditional(self.id, then.id, otherwise.id))
    }

    /// A NaN stays one.
    pub fn at_least(self, least: impl Operand<'a>) -> Self {
        self.lt(least).choose(least, self)
    }

    /// Likewise.
    pub fn at_most(self, greatest: impl Operand<'a>) -> Self {
        self.gt(greatest).choose(greatest, self)
    }

    pub fn negated_if(self, condition: Self) -> Self {
        if self.is_always_zero() { self } else { condition.choose(-self, self) }
    }

    /// The double whose bits are `operation` of its own and `bits`.
    fn on_bits(self, operation: Arithmetic, bits: u64) -> Self {
        self.made(|builder| {
            let own = builder.add(Operator::RawBits, &[self.id], Type::U64);
            let bits = builder.constant(Type::U64.value(bits));
            let result = builder.arithmetic(operation, Type::U64, own, bits);
            builder.add(Operator::FromBits, &[result], Type::F64)
        })
    }

    /// The double that is so many `steps` further from zero.
    pub fn stepped(self, steps: i64) -> Self {
        self.on_bits(Arithmetic::Add, steps as u64)
    }

    /// Two to the power of a whole number from -1022 to 1023.
    pub fn exp2(self) -> Self {
        (self + (WHOLE + 1023.0)).on_bits(Arithmetic::ShiftLeft, 52)
    }

    /// The exponent of a number that is not negative. That of 0 is -1023.
    pub fn exponent(self) -> Self {
        let biased = self.on_bits(Arithmetic::ShiftRight, 52);
        biased.on_bits(Arithmetic::Or, WHOLE.to_bits()) - (WHOLE + 1023.0)
    }

    /// The function `name` of `library`, of this word and then some `constants`.
    pub fn call(self, library: &Library, name: &str, constants: &[u64]) -> Self {
        self.made(|builder| {
            let mut arguments = vec![self.id];
            arguments.extend(constants.iter().map(|&bits| builder.constant(Type::I32.value(bits))));
            library.call(builder, name, &arguments)
        })
    }
}

impl<'a, T: Operand<'a>> Add<T> for Word<'a> {
    type Output = Self;

    fn add(self, other: T) -> Self {
        match other.beside(self) {
            zero if zero.is_always_zero() => self,
            other if self.is_always_zero() => other,
            other => self.arithmetic(Arithmetic::Add, other),
        }
    }
}

impl<'a, T: Operand<'a>> Sub<T> for Word<'a> {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        match other.beside(self) {
            zero if zero.is_always_zero() => self,
            other => self.arithmetic(Arithmetic::Subtract, other),
        }
    }
}

impl<'a, T: Operand<'a>> Mul<T> for Word<'a> {
    type Output = Self;

    fn mul(self, other: T) -> Self {
        let factors = [self, other.beside(self)];
        let zero = factors.into_iter().find(|factor| factor.is_always_zero());
        zero.unwrap_or_else(|| self.arithmetic(Arithmetic::Multiply, factors[1]))
    }
}

impl Div for Word<'_> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        self.arithmetic(Arithmetic::Divide, other)
    }
}

impl Neg for Word<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.made(|builder| builder.negated(self.id, Type::F64))
    }
}

impl BitAnd for Word<'_> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        self.arithmetic(Arithmetic::And, other)
    }
}

impl BitOr for Word<'_> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        self.arithmetic(Arithmetic::Or, other)
    }
}

impl Not for Word<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.made(|builder| builder.compare_with_zero(Comparison::Equal, self.id))
    }
}

/// A double word. Each operation is within 2^-100 of its result (Joldes, Muller and Popescu, 2017).
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub high: Word<'a>,
    pub low: Word<'a>,
}

impl<'a> Pair<'a> {
    pub fn of(high: Word<'a>) -> Self {
        Self { high, low: 0.0.beside(high) }
    }

    pub fn constant(ball: Ball, beside: Word<'a>) -> Self {
        Self { high: ball.high.beside(beside), low: ball.low.beside(beside) }
    }

    /// The exact sum.
    pub fn sum(a: Word<'a>, b: Word<'a>) -> Self {
        let high = a + b;
        if a.is_always_zero() || b.is_always_zero() {
            return Self::of(high);
        }
        let of_b = high - a;
        Self { high, low: (a - (high - of_b)) + (b - of_b) }
    }

    /// The same, if `a` is the greater in size.
    pub fn ordered_sum(a: Word<'a>, b: Word<'a>) -> Self {
        if b.is_always_zero() { Self::of(a) } else { Self { high: a + b, low: b - (a + b - a) } }
    }

    /// The product, whose low word may be a little too large.
    pub fn loose_product(self, other: Self) -> Self {
        let high = self.high * other.high;
        let low = self.high.mul_add(other.high, -high);
        Self { high, low: self.high.mul_add(other.low, self.low.mul_add(other.high, low)) }
    }

    /// `factor` must be a power of two.
    pub fn scaled(self, factor: Word<'a>) -> Self {
        Self { high: self.high * factor, low: self.low * factor }
    }
}

impl Neg for Pair<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        Self { high: -self.high, low: -self.low }
    }
}

impl Add for Pair<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let (highs, lows) = (Self::sum(self.high, other.high), Self::sum(self.low, other.low));
        if lows.high.is_always_zero() {
            return highs;
        }
        let most = Self::ordered_sum(highs.high, highs.low + lows.high);
        Self::ordered_sum(most.high, most.low + lows.low)
    }
}

impl Mul for Pair<'_> {
    type Output = Self;

    fn mul(self, other: Self) -> Self {
        let Self { high, low } = self.loose_product(other);
        Self::ordered_sum(high, low)
    }
}

impl Div for Pair<'_> {
    type Output = Self;

    fn div(self, other: Self) -> Self {
        let high = self.high / other.high;
        let left = (-high).mul_add(other.high, self.high) + (-high).mul_add(other.low, self.low);
        Self::ordered_sum(high, left / other.high)
    }
}
