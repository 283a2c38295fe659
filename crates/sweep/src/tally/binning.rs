//! Which bin a value falls in.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_expr::Type;
use statemill_runtime::{Error, Result};

/// Every thread has counters of its own, so this keeps them at 8 MiB.
const MAX_BINS: usize = 1 << 20;
pub const DEFAULT_BINS: usize = 1024;

/// Equal bins from `low` up to `high`, which is not included.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Binning {
    pub bins: u32,
    pub low: f64,
    pub high: f64,
}

impl Binning {
    pub fn new(bins: usize, range: &Range<f64>) -> Result<Self> {
        let Range { start: low, end: high } = *range;
        if !(1..=MAX_BINS).contains(&bins) {
            return Err(Error::input(format!("a histogram has 1 to {MAX_BINS} bins, not {bins}")));
        }
        if !(low < high && ((high - low) * bins as f64).is_finite()) {
            return Err(Error::input(format!(
                "the range {low:?}..{high:?} is empty or too wide for bins"
            )));
        }
        Ok(Self { bins: bins as u32, low, high })
    }

    /// Bins that hold the values from `least` to `greatest`. By default integers get one each, if they are few.
    pub fn around(bins: Option<usize>, ty: Type, [least, greatest]: [f64; 2]) -> Result<Self> {
        let is_spread = ty.is_float() && least < greatest;
        let end = greatest.next_up().max(if is_spread { greatest } else { greatest + 1.0 });
        let most =
            if ty.is_float() { DEFAULT_BINS } else { DEFAULT_BINS.min((end - least) as usize) };
        Self::new(bins.unwrap_or(most), &(least..end))
    }

    /// Where the bin numbered `bin` starts.
    pub fn edge(self, bin: u32) -> f64 {
        if bin == self.bins {
            self.high
        } else {
            self.low + (self.high - self.low) * f64::from(bin) / f64::from(self.bins)
        }
    }

    #[inline(always)]
    pub fn contains(self, value: f64) -> bool {
        (value >= self.low) & (value < self.high)
    }

    /// How many bins `value` is past `low`. Dividing last keeps whole edges exact.
    #[inline(always)]
    pub fn position(self, value: f64) -> f64 {
        (value - self.low) * f64::from(self.bins) / (self.high - self.low)
    }

    pub fn bin(self, value: f64) -> Option<usize> {
        self.contains(value).then(|| self.bin_within(value))
    }

    /// The bin of a value that is in the range.
    #[inline(always)]
    pub fn bin_within(self, value: f64) -> usize {
        (self.position(value) as u32).min(self.bins - 1) as usize
    }

    /// The power of two that takes a float straight to its [`Self::position`], if there is one.
    pub fn float_scale(self, output: Type) -> Option<f32> {
        let scale = (f64::from(self.bins) / self.high) as f32;
        let is_power_of_two = scale.is_normal() && scale.to_bits() << 9 == 0;
        let is_exact = f64::from(self.bins as f32 / scale) == self.high;
        (output == Type::F32 && self.low == 0.0 && is_power_of_two && is_exact).then_some(scale)
    }
}
