//! How many cells there are, and where.

use std::fmt;

use dashu_int::UBig;
use serde::{Serialize, Serializer};
use serde_json::value::RawValue;

/// A rectangle of cells. `x` grows to the right and `y` downwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct BoundingBox {
    /// The leftmost column.
    pub x: i128,
    /// The top row.
    pub y: i128,
    /// The number of columns.
    pub width: u128,
    /// The number of rows.
    pub height: u128,
}

/// The cell at the origin.
impl Default for BoundingBox {
    fn default() -> Self {
        Self { x: 0, y: 0, width: 1, height: 1 }
    }
}

impl BoundingBox {
    pub(crate) fn from_corners(first: [i128; 2], last: [i128; 2]) -> Self {
        let [width, height] = [0, 1].map(|axis| last[axis].abs_diff(first[axis]) + 1);
        Self { x: first[0], y: first[1], width, height }
    }

    pub(crate) fn first(self) -> [i128; 2] {
        [self.x, self.y]
    }

    pub(crate) fn last(self) -> [i128; 2] {
        [self.x + self.width as i128 - 1, self.y + self.height as i128 - 1]
    }

    pub(crate) fn size(self) -> [u128; 2] {
        [self.width, self.height]
    }

    pub(crate) fn moved(self, [dx, dy]: [i128; 2]) -> Self {
        Self { x: self.x + dx, y: self.y + dy, ..self }
    }

    /// The smallest rectangle that holds both.
    #[must_use]
    pub fn union(self, other: Self) -> Self {
        let first = [0, 1].map(|axis| self.first()[axis].min(other.first()[axis]));
        Self::from_corners(first, [0, 1].map(|axis| self.last()[axis].max(other.last()[axis])))
    }
}

/// A number of cells that are not in state 0, however large.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Population(pub(crate) UBig);

impl Population {
    /// The number, if it fits.
    pub fn to_u128(&self) -> Option<u128> {
        u128::try_from(&self.0).ok()
    }

    /// The nearest double.
    pub fn to_f64(&self) -> f64 {
        self.0.to_f64().value()
    }
}

#[doc(hidden)]
impl From<u64> for Population {
    fn from(cells: u64) -> Self {
        Self(cells.into())
    }
}

impl fmt::Display for Population {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// In JSON a plain integer, with all its digits.
impl Serialize for Population {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.to_u128() {
            Some(number) => serializer.serialize_u128(number),
            None => RawValue::from_string(self.to_string())
                .map_err(serde::ser::Error::custom)?
                .serialize(serializer),
        }
    }
}

/// The population and the smallest rectangle around it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Measures {
    pub population: Population,
    pub bounds: Option<BoundingBox>,
}
