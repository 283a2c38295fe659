//! The sum of two doubles: twice the digits in a double's range, at a tenth of its speed.
//!
//! Joldes, Muller and Popescu (2017) bound the errors of these algorithms.

use dashu_ratio::RBig;

use super::Number;
use crate::quantity::Quantity;

/// The second is what rounding the sum to the first has lost.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub struct Twofold(f64, f64);

#[inline(always)]
fn exact_sum(a: f64, b: f64) -> Twofold {
    let sum = a + b;
    let from_b = sum - a;
    Twofold(sum, (a - (sum - from_b)) + (b - from_b))
}

/// [`exact_sum`], if the first is the larger.
#[inline(always)]
fn ordered_sum(large: f64, small: f64) -> Twofold {
    let sum = large + small;
    Twofold(sum, small - (sum - large))
}

/// Dekker's product, which needs no fused multiply-add.
#[inline(always)]
fn exact_product(a: f64, b: f64) -> Twofold {
    let [[a_high, a_low], [b_high, b_low]] = [a, b].map(|value| {
        let scaled = value * f64::from((1 << 27) + 1);
        let high = scaled - (scaled - value);
        [high, value - high]
    });
    let product = a * b;
    Twofold(product, a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low)
}

impl Number for Twofold {
    /// Division, the worst, is within 16 times a double's rounding squared.
    const ROUNDING: f64 = 2e-31;
    const TOLERANCE: Option<f64> = Some(1e-15);
    const FLOOR: f64 = f64::FLOOR;
    const COST: u64 = 8;

    #[inline(always)]
    fn of(value: f64) -> Self {
        Self(value, 0.0)
    }

    fn of_fraction(fraction: &RBig) -> Self {
        let high = f64::of_fraction(fraction);
        let rest = RBig::try_from(high).map(|high| fraction - high).unwrap_or_default();
        Self(high, f64::of_fraction(&rest))
    }

    #[inline(always)]
    fn plus(&self, other: &Self) -> Self {
        let high = exact_sum(self.0, other.0);
        let low = exact_sum(self.1, other.1);
        let sum = ordered_sum(high.0, high.1 + low.0);
        ordered_sum(sum.0, low.1 + sum.1)
    }

    #[inline(always)]
    fn minus(&self, other: &Self) -> Self {
        self.plus(&Self(-other.0, -other.1))
    }

    #[inline(always)]
    fn times(&self, other: &Self) -> Self {
        let product = exact_product(self.0, other.0);
        ordered_sum(product.0, product.1 + (self.0 * other.1 + self.1 * other.0))
    }

    fn over(&self, other: &Self) -> Self {
        let quotient = self.0 / other.0;
        let rest = self.minus(&other.times(&Self::of(quotient)));
        ordered_sum(quotient, rest.0 / other.0)
    }

    #[inline(always)]
    fn is_zero(&self) -> bool {
        self.0 == 0.0
    }

    #[inline(always)]
    fn to_double(&self) -> f64 {
        self.0
    }

    fn to_quantity(&self, error: f64) -> Quantity {
        self.0.to_quantity(error + f64::EPSILON)
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::for_all;

    use super::*;

    fn exactly(Twofold(high, low): Twofold) -> RBig {
        RBig::try_from(high).unwrap() + RBig::try_from(low).unwrap()
    }

    #[test]
    fn each_operation_is_within_its_rounding() {
        for_all(2000, [1..u64::MAX, 1..u64::MAX, 1..u64::MAX], |[a, b, below]| {
            let [x, y] =
                [a, b].map(|above| Twofold::of_fraction(&(RBig::from(above) / RBig::from(below))));
            let [p, q] = [x, y].map(exactly);
            let found = [x.plus(&y), x.minus(&y), x.times(&y), x.over(&y)];
            for (found, truth) in found.into_iter().zip([&p + &q, &p - &q, &p * &q, &p / &q]) {
                let error = (exactly(found) - &truth).to_f64().value().abs();
                assert!(error <= Twofold::ROUNDING * truth.to_f64().value().abs());
            }
        });
    }
}
