//! Random cells. `soup` in `gpu/grid.cu` is the same on the GPU.

use statemill_runtime::random::Stream;
use statemill_runtime::{Error, Result};

/// A block of random bits holds one binary digit for each of this many cells.
pub const CELLS_PER_GROUP: u64 = 128;

/// A cell is alive if its own random fraction, of 64 binary digits, is below the density.
#[derive(Clone, Copy, Debug)]
pub struct Soup {
    /// The density times 2^64.
    pub threshold: u128,
    pub seed: u64,
}

impl Soup {
    pub fn new(density: f64, seed: u64) -> Result<Self> {
        if !(0.0..=1.0).contains(&density) {
            return Err(Error::input(format!("a density of {density} is not from 0 to 1")));
        }
        Ok(Self { threshold: (density * 2f64.powi(64)) as u128, seed })
    }

    /// Whether the cell numbered `cell` in reading order is alive, worked out plainly.
    pub fn is_alive(self, cell: u64) -> bool {
        for digit in 0..64 {
            let own = self.digits(cell / CELLS_PER_GROUP, digit) >> (cell % CELLS_PER_GROUP) & 1;
            let limit = self.threshold >> (63 - digit) & 1;
            if own != limit {
                return own < limit || self.threshold >> 64 == 1;
            }
        }
        self.threshold >> 64 == 1
    }

    /// The cells of group number `group`. Digits are only drawn while some cell is undecided.
    #[inline(always)]
    pub fn group(self, group: u64) -> u128 {
        let Ok(mut rest) = u64::try_from(self.threshold) else { return !0 };
        let mut alive = 0;
        let mut undecided = !0u128;
        let mut digit = 0;
        while rest != 0 && undecided != 0 {
            let own = self.digits(group, digit);
            let limit = u128::from(rest >> 63).wrapping_neg();
            alive |= undecided & !own & limit;
            undecided &= !(own ^ limit);
            rest <<= 1;
            digit += 1;
        }
        alive
    }

    #[inline(always)]
    fn digits(self, group: u64, digit: u64) -> u128 {
        let words = Stream::Cells.block(self.seed, group, digit);
        words.into_iter().rev().fold(0, |digits, word| digits << 32 | u128::from(word))
    }
}
