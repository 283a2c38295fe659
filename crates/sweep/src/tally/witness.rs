//! Counts and extremes that remember the lowest input behind them.

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::Tally;

use super::Located;

/// How many inputs have some property, and the first of them.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Marked {
    pub count: u64,
    pub first: Option<u64>,
}

impl Marked {
    pub fn of(first: u32, count: u64) -> Self {
        Self { count, first: (count > 0).then_some(first.into()) }
    }

    /// Reads what `Marked::add_to` in `functions.cuh` wrote.
    pub fn from_kernel([count, inverted_first]: [u64; 2]) -> Self {
        Self::of(!inverted_first as u32, count)
    }
}

impl Located for Marked {
    fn move_by(&mut self, origin: u64) {
        self.first = self.first.map(|lane| origin + lane);
    }
}

impl Tally for Marked {
    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.first = self.first.into_iter().chain(later.first).min();
    }
}

/// A value, as a key that rises with it, and the first input that gives it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Extreme {
    pub key: u64,
    pub input: u64,
}

impl Extreme {
    /// Of equal ones, that with the lower input.
    pub fn least(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).min_by_key(|extreme| (extreme.key, extreme.input))
    }

    /// Likewise.
    pub fn greatest(one: Option<Self>, other: Option<Self>) -> Option<Self> {
        one.into_iter().chain(other).min_by_key(|extreme| (!extreme.key, extreme.input))
    }
}
