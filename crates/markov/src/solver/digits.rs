//! Rounding a value that is known within some bounds, so that the result does not depend on them.
//!
//! Each device solves a large space by the method that suits it, and narrows its bounds until both
//! round to the same digits (Ziv, 1991). So all devices give the same bits.

use crate::number::TINY;
use crate::quantity::Quantity;

/// Values such as 0.99609375 lie just between two roundings, where no bounds would ever settle. So
/// the border between two is this far from the middle, as a share of the finest last digit.
const OFFSET: f64 = 0.0137;

/// A number of significant digits.
#[derive(Clone, Copy, Debug)]
pub struct Digits(i32);

impl Digits {
    /// The fewest that keep the relative error under `precision`.
    pub fn for_precision(precision: f64) -> Self {
        Self(libm::ceil(libm::log10(5.5 / precision)) as i32)
    }

    /// A value's digits, and the size of the last.
    fn of(self, value: f64) -> [f64; 2] {
        let moved = value * (1.0 + OFFSET * libm::pow(10.0, -f64::from(self.0)));
        let text = format!("{moved:.*e}", self.0 as usize - 1);
        let power = text.split_once('e').and_then(|(_, power)| power.parse::<i32>().ok());
        let last = libm::pow(10.0, f64::from(power.unwrap_or(0) + 1 - self.0));
        [text.parse().expect("it is a number"), last]
    }

    /// Whether all that lies from `low` to `high` has the same digits.
    pub fn settles(self, low: f64, high: f64) -> bool {
        low >= TINY && high < 1.0 / TINY && self.of(low) == self.of(high)
    }

    /// The `quantity` with these digits, unless its error leaves them open. What the graph has
    /// settled stays as it is, and so does a value outside the range in which devices agree.
    pub fn round(self, quantity: &Quantity, is_probability: bool) -> Option<Quantity> {
        let Quantity { value, margin, .. } = *quantity;
        if margin == 0.0 || !Self::RANGE.contains(&value) {
            return Some(quantity.clone());
        }
        let [mut rounded, last] = self.of(value);
        let mut error = (0.5 + 2.0 * OFFSET) * last;
        if is_probability && rounded == 1.0 {
            // Only the graph may say 1. The digits below 1 are ten times finer.
            (rounded, error) = (1.0 - 0.03 * last, 0.03 * last);
        }
        let is_settled = self.settles((value - margin).next_down(), (value + margin).next_up());
        is_settled.then(|| Quantity::within_margin(rounded, error))
    }

    pub const RANGE: std::ops::Range<f64> = 1e10 * TINY..1e50;
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::for_all;

    use super::*;

    #[test]
    fn a_rounded_value_holds_the_true_one_within_the_precision() {
        for_all(
            2000,
            (1.0..10.0, -30..30, 1..13, 0.0..1.0),
            |(digits, power, asked, place): (f64, i32, i32, f64)| {
                let (truth, precision) = (digits * 10f64.powi(power), 10f64.powi(-asked));
                let found = Quantity::within_share(
                    truth * (1.0 + place * precision / 50.0),
                    precision / 40.0,
                );
                let Some(rounded) = Digits::for_precision(precision).round(&found, false) else {
                    return;
                };
                assert!(
                    (rounded.value - truth).abs() <= rounded.margin && rounded.error <= precision
                );
                let exact = Quantity::within_share(truth, 1e-16);
                assert_eq!(Digits::for_precision(precision).round(&exact, false), Some(rounded));
            },
        );
    }

    #[test]
    fn short_fractions_settle_and_only_the_graph_gives_1() {
        let round =
            |value| Digits::for_precision(1e-6).round(&Quantity::within_share(value, 1e-11), true);
        assert_eq!(round(0.99609375).unwrap().value, 0.9960938);
        assert_eq!(round(0.5).unwrap().value, 0.5);
        for truth in [0.999999951, 1.0 - 1e-15] {
            let near = round(truth).unwrap();
            assert!(near.value < 1.0 && (near.value - truth).abs() <= near.margin);
        }
    }
}
