//! What is known of a value before any trial.

use serde::{Deserialize, Serialize};

/// The numbers from `low` to `high`. JSON has null for an end that is infinite.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "[Option<f64>; 2]", into = "[f64; 2]")]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub const ANY: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    pub const NOT_NEGATIVE: Self = Self::new(0.0, f64::INFINITY);
    pub const ZERO: Self = Self::new(0.0, 0.0);

    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// The narrowest that holds all `values`, or just 0 if there are none.
    pub fn around(values: impl IntoIterator<Item = f64>) -> Self {
        values
            .into_iter()
            .map(|value| Self::new(value, value))
            .reduce(Self::join)
            .unwrap_or(Self::ZERO)
    }

    /// That of an integer. An end near the limit of 32 bits comes from a variable without a range.
    pub fn of_integers(range: statemill_expr::ranges::Range) -> Self {
        let end = |end: i128| end as f64 * if end.abs() < 1 << 30 { 1.0 } else { f64::INFINITY };
        Self::new(end(range.low).min(range.low as f64), end(range.high).max(range.high as f64))
    }

    pub fn is_bounded(self) -> bool {
        self.low.is_finite() && self.high.is_finite()
    }

    pub fn join(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    pub fn meet(self, other: Self) -> Self {
        Self::new(self.low.max(other.low), self.high.min(other.high))
    }

    pub fn plus(self, other: Self) -> Self {
        Self::new(self.low + other.low, self.high + other.high)
    }

    /// Earning nothing for any length of time is nothing.
    pub fn times(self, other: Self) -> Self {
        let products = [self.low, self.high].map(|a| [other.low, other.high].map(|b| a * b));
        Self::around(products.concat().into_iter().map(|end| if end.is_nan() { 0.0 } else { end }))
    }

    /// The nearest of its numbers to `value`.
    pub fn nearest(self, value: f64) -> f64 {
        value.max(self.low).min(self.high)
    }
}

impl From<[Option<f64>; 2]> for Interval {
    fn from([low, high]: [Option<f64>; 2]) -> Self {
        Self::new(low.unwrap_or(Self::ANY.low), high.unwrap_or(Self::ANY.high))
    }
}

impl From<Interval> for [f64; 2] {
    fn from(Interval { low, high }: Interval) -> Self {
        [low, high]
    }
}
