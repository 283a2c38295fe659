//! The exact number of different values.
//!
//! Values of 32 bits each have a bit in one table. Wider ones go into a hash table, and when they
//! are too many for it, the inputs are swept once for each slice of the hashes.

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::Tally;

/// Odd, so that multiplying by it loses nothing.
pub const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// A hash that no two values share.
#[inline]
pub fn mix(bits: u64) -> u64 {
    let round = |bits: u64| (bits ^ bits >> 32).wrapping_mul(MIXER);
    let mixed = round(round(bits));
    mixed ^ mixed >> 32
}

/// The hashes that start with the `bits` bits of `prefix`.
#[derive(Clone, Copy)]
pub struct Slice {
    pub bits: u32,
    pub prefix: u64,
}

impl Slice {
    #[inline]
    pub fn contains(self, hash: u64) -> bool {
        hash.unbounded_shr(64 - self.bits) == self.prefix
    }
}

/// What some inputs added to a table.
pub struct NewValues {
    pub count: u64,
    /// The least bits of a value that was there already, or else all ones.
    pub least_repeated: u64,
    pub overflowed: bool,
}

impl Default for NewValues {
    fn default() -> Self {
        Self { count: 0, least_repeated: u64::MAX, overflowed: false }
    }
}

impl NewValues {
    #[inline]
    pub fn note_repeat(&mut self, bits: u64) {
        self.least_repeated = self.least_repeated.min(bits);
    }
}

impl super::Located for NewValues {}

impl Tally for NewValues {
    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.note_repeat(later.least_repeated);
        self.overflowed |= later.overflowed;
    }
}

/// The first two inputs that give some value.
#[derive(Default)]
pub struct FirstTwo(pub Vec<u64>);

impl super::Located for FirstTwo {
    fn move_by(&mut self, origin: u64) {
        self.0.iter_mut().for_each(|lane| *lane += origin);
    }
}

impl Tally for FirstTwo {
    fn merge(&mut self, later: Self) {
        self.0.extend(later.0);
        self.0.truncate(2);
    }
}

/// The repeated value with the least bits, and its first two inputs.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Repeat {
    pub bits: u64,
    pub inputs: [u64; 2],
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Distinct {
    pub count: u64,
    pub repeat: Option<Repeat>,
}
