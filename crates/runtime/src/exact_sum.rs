//! Sums of doubles without rounding, so that the order of the terms does not matter.

use serde::{Deserialize, Serialize};

use crate::counting::Tally;

const DIGIT_BITS: u32 = 32;
/// Enough for every exponent, and for the carries of 2^64 terms.
pub const DIGITS: usize = 68;
/// The power of two that the lowest digit counts.
const LOWEST_POWER: i32 = -1074;
/// A digit takes this many terms before it could overflow.
const TERMS_PER_CARRY: u32 = 1 << 30;

/// A sum of finite doubles as one long fixed-point number. `exact_sum.cuh` is the same on the GPU.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ExactSum {
    /// The lowest first. Empty until something is added.
    digits: Vec<i64>,
    terms_since_carry: u32,
}

impl ExactSum {
    /// The sum that a kernel left as `digits`.
    pub fn from_digits(digits: &[i64]) -> Self {
        let mut sum = Self { digits: digits.to_vec(), terms_since_carry: 0 };
        sum.carry();
        sum
    }

    /// Adds `term`. An infinity counts as 2^1024.
    #[inline]
    pub fn add(&mut self, term: f64) {
        if self.digits.is_empty() || self.terms_since_carry == TERMS_PER_CARRY {
            self.carry();
        }
        self.terms_since_carry += 1;
        let (exponent, fraction) =
            ((term.to_bits() >> 52) as u32 & 0x7ff, term.to_bits() << 12 >> 12);
        let place = exponent.max(1) - 1;
        let shifted = u128::from(fraction | u64::from(exponent > 0) << 52) << (place % DIGIT_BITS);
        let sign = if term < 0.0 { -1 } else { 1 };
        for (digit, part) in self.digits[(place / DIGIT_BITS) as usize..].iter_mut().zip(0..3) {
            *digit += sign * i64::from((shifted >> (part * DIGIT_BITS)) as u32);
        }
    }

    /// Leaves every digit from -2^31 to below 2^31, which is a unique form.
    fn carry(&mut self) {
        self.digits.resize(DIGITS, 0);
        self.terms_since_carry = 0;
        let mut carry = 0;
        for digit in &mut self.digits {
            let total = *digit + carry;
            *digit = (total as i32).into();
            carry = (total - *digit) >> DIGIT_BITS;
        }
    }

    /// The sum divided by `count`, to about one unit in the last place.
    pub fn divided_by(&self, count: u64) -> f64 {
        let digits = Self::from_digits(&self.digits).digits;
        let top = digits.iter().rposition(|&digit| digit != 0).unwrap_or(0);
        let lowest = top.saturating_sub(3);
        let leading = digits[lowest..=top]
            .iter()
            .rev()
            .fold(0.0, |sum, &digit| sum * 2f64.powi(32) + digit as f64);
        let power = LOWEST_POWER + (lowest as u32 * DIGIT_BITS) as i32;
        // In two halves, since the power of two may be out of a double's range.
        leading / count as f64 * 2f64.powi(power / 2) * 2f64.powi(power - power / 2)
    }
}

impl Tally for ExactSum {
    fn merge(&mut self, mut later: Self) {
        if !later.digits.is_empty() {
            later.carry();
            self.carry();
            self.digits.iter_mut().zip(later.digits).for_each(|(digit, more)| *digit += more);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(terms: &[f64]) -> ExactSum {
        let mut sum = ExactSum::default();
        terms.iter().for_each(|&term| sum.add(term));
        sum
    }

    #[test]
    fn nothing_is_lost_to_cancellation() {
        for small in [0.1, -3.0, 5e-324, 1e300, 0.0] {
            let mut total = sum(&[f64::MAX, small, f64::MAX]);
            total.merge(sum(&[-f64::MAX, -f64::MAX]));
            assert_eq!(total.divided_by(1), small);
        }
        assert_eq!(sum(&[f64::MAX; 4]).divided_by(4), f64::MAX);
    }
}
