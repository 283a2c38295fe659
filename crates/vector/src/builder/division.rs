//! Quotients. No vector unit divides integers, so a constant divisor becomes a factor (Granlund and
//! Montgomery, 1994), and any other goes through doubles or a call.

use super::Builder;
use crate::program::{Binary, Comparison, Lane, Operation, Scalar, Unary, Value};

/// Adding this leaves a small whole number in the low bits of a double.
pub const UNITS_IN_LAST_PLACE: f64 = (3u64 << 51) as f64;

impl Builder {
    /// The reciprocal of a power of two is exact.
    pub(super) fn float_quotient(&mut self, lane: Lane, above: Value, below: u64) -> Value {
        let divisor = lane.number(below);
        if divisor.to_bits() << 12 == 0 && (1e-30..1e30).contains(&divisor.abs()) {
            return self.with_constant(Binary::Multiply, lane, above, lane.bits_of(1.0 / divisor));
        }
        let below = self.constant(lane, below);
        self.add(Operation::Binary(Binary::Divide), lane, &[above, below])
    }

    pub(super) fn quotient(&mut self, lane: Lane, above: Value, below: Value) -> Value {
        if lane.is_wide() && self.fits_narrow(above) && self.fits_narrow(below) {
            let [above, below] = [above, below].map(|value| self.lower_half(value));
            let quotient = self.quotient(Lane::U32, above, below);
            let quotient = self.convert(Lane::U32, lane, quotient);
            return self.unless_over_zero(lane, quotient, (Lane::U32, below));
        }
        match self.bits_of(below) {
            Some(0) => self.constant(lane, u64::MAX),
            Some(divisor) if lane.is_signed() => self.signed_quotient(lane, above, divisor),
            Some(divisor) => self.unsigned_quotient(lane, above, divisor, self.ceiling(above)),
            None if lane == Lane::U64 => {
                self.call(Scalar::Words(|a, b| a.checked_div(b).unwrap_or(!0)), [above, below])
            }
            None if lane == Lane::I64 => {
                let divide =
                    |a, b| if b == 0 { !0 } else { (a as i64).wrapping_div(b as i64) as _ };
                self.call(Scalar::Words(divide), [above, below])
            }
            None => {
                // A double is too fine to round such a quotient across a whole number.
                let [a, b] = [above, below].map(|value| self.convert(lane, Lane::F64, value));
                let quotient = self.binary(Binary::Divide, Lane::F64, a, b);
                let quotient = self.low_word(quotient);
                self.unless_over_zero(lane, quotient, (lane, below))
            }
        }
    }

    /// What dividing two integers leaves, with the sign of the first. Over 0 it is all of that.
    pub fn remainder(&mut self, lane: Lane, above: Value, below: Value) -> Value {
        let divisor =
            self.bits_of(below).filter(|_| !self.unsigned_if_alike(lane, above).is_signed());
        if let Some(power) = divisor.filter(|divisor| divisor.is_power_of_two()) {
            return self.with_constant(Binary::And, lane, above, power - 1);
        }
        let quotient = self.binary(Binary::Divide, lane, above, below);
        let whole = self.binary(Binary::Multiply, lane, quotient, below);
        self.binary(Binary::Subtract, lane, above, whole)
    }

    /// The low 32 bits of the whole part of a double that is less than 2^51 in size.
    pub(super) fn low_word(&mut self, number: Value) -> Value {
        let whole = self.unary(Unary::Truncate, Lane::F64, number);
        let units =
            self.with_constant(Binary::Add, Lane::F64, whole, UNITS_IN_LAST_PLACE.to_bits());
        self.lower_half(units)
    }

    fn unless_over_zero(&mut self, lane: Lane, quotient: Value, below: (Lane, Value)) -> Value {
        if self.bits_of(below.1).is_some_and(|divisor| divisor != 0) {
            return quotient;
        }
        let zero = self.constant(below.0, 0);
        let is_zero = self.compare(Comparison::Equal, below.0, below.1, zero);
        let ones = self.constant(lane, u64::MAX);
        self.select(lane, is_zero, ones, quotient)
    }

    fn signed_quotient(&mut self, lane: Lane, above: Value, divisor: u64) -> Value {
        let is_negative = divisor & lane.sign_bit() != 0;
        let size = if is_negative { divisor.wrapping_neg() & lane.ones() } else { divisor };
        if !is_negative && self.ceiling(above) < lane.sign_bit() {
            return self.unsigned_quotient(lane.unsigned(), above, size, self.ceiling(above));
        }
        let sign = self.shift_right(lane, above, lane.bits() - 1);
        let above = self.negated_by(lane, above, sign);
        let quotient = self.unsigned_quotient(lane.unsigned(), above, size, lane.sign_bit());
        let sign = self.with_constant(Binary::Xor, lane, sign, if is_negative { !0 } else { 0 });
        self.negated_by(lane, quotient, sign)
    }

    /// `value`, negated where `sign` has all bits set. Elsewhere that has none.
    pub(super) fn negated_by(&mut self, lane: Lane, value: Value, sign: Value) -> Value {
        let flipped = self.binary(Binary::Xor, lane, value, sign);
        self.binary(Binary::Subtract, lane, flipped, sign)
    }

    fn unsigned_quotient(&mut self, lane: Lane, above: Value, divisor: u64, ceiling: u64) -> Value {
        if divisor.is_power_of_two() {
            return self.shift_right(lane, above, divisor.ilog2());
        }
        let (width, digits, divisor) = (lane.bits(), divisor.ilog2(), u128::from(divisor));
        for shift in 0..=digits {
            let power = 1u128 << (width + shift);
            let factor = power / divisor + 1;
            // What the factor is too great by never adds up to a whole step.
            if (factor * divisor - power) * u128::from(ceiling) < power {
                let high = self.with_constant(Binary::MultiplyHigh, lane, above, factor as u64);
                return self.shift_right(lane, high, shift);
            }
        }
        // The factor has one bit more than the lane, which is added without overflowing.
        let factor = (((2 << digits) - divisor) << width) / divisor + 1;
        let high = self.with_constant(Binary::MultiplyHigh, lane, above, factor as u64);
        let rest = self.binary(Binary::Subtract, lane, above, high);
        let half = self.shift_right(lane, rest, 1);
        let mean = self.binary(Binary::Add, lane, half, high);
        self.shift_right(lane, mean, digits)
    }
}
