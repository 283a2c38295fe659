//! What each cell of a wide neighbourhood adds to its total.

use std::ops::RangeInclusive;

/// A rectangle of weights around a cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Weights {
    /// How far it goes to either side, and up and down.
    pub reach: [i32; 2],
    /// Row by row.
    values: Vec<i16>,
}

impl Weights {
    pub fn new(reach: [i32; 2], weight: impl Fn(i32, i32) -> i16) -> Self {
        let mut values = Vec::new();
        for dy in -reach[1]..=reach[1] {
            values.extend((-reach[0]..=reach[0]).map(|dx| weight(dx, dy)));
        }
        Self { reach, values }
    }

    /// Beyond the rectangle it is 0.
    #[inline]
    pub fn at(&self, dx: i32, dy: i32) -> i32 {
        let [across, down] = self.reach;
        if dx.abs() > across || dy.abs() > down {
            return 0;
        }
        self.values[((dy + down) * (2 * across + 1) + dx + across) as usize].into()
    }

    /// The places of the rectangle, row by row.
    pub fn offsets(&self) -> impl Iterator<Item = (i32, i32)> + use<> {
        let [across, down] = self.reach;
        (-down..=down).flat_map(move |dy| (-across..=across).map(move |dx| (dx, dy)))
    }

    pub fn values(&self) -> impl Iterator<Item = i32> {
        self.values.iter().map(|&weight| weight.into())
    }
}

/// Whether the weighted total of the cells around a cell is in some range.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Total {
    pub weights: Weights,
    /// Whether the weights stand upside down around a cell whose x and y have an odd sum.
    pub is_triangular: bool,
    /// A factor for each state. Without them it is 1 for the states that count, and else 0.
    pub state_weights: Option<Vec<u8>>,
    /// The ranges for when the cell itself does not count, and for when it does.
    pub accepted: [Vec<RangeInclusive<i32>>; 2],
}

impl Total {
    pub fn accepts(&self, counts_itself: bool, total: i32) -> bool {
        self.accepted[usize::from(counts_itself)].iter().any(|range| range.contains(&total))
    }

    /// Whether the total is the same sum at every cell, of cells that either count or do not.
    pub fn is_uniform(&self) -> bool {
        !self.is_triangular && self.state_weights.is_none()
    }

    /// Whether adders can work it out.
    pub fn suits_gates(&self) -> bool {
        self.is_uniform() && self.weights.values().all(|weight| weight >= 0)
    }

    /// The total in empty space.
    pub fn of_the_void(&self) -> i32 {
        let sum = |factors: &Vec<u8>| i32::from(factors[0]) * self.weights.values().sum::<i32>();
        self.state_weights.as_ref().map_or(0, sum)
    }

    pub fn is_invariant_under(&self, map: impl Fn(i32, i32) -> (i32, i32)) -> bool {
        // Which way a triangle points is no part of a pattern's shape.
        if self.is_triangular {
            return [map(1, 0), map(0, 1)] == [(1, 0), (0, 1)];
        }
        self.weights.offsets().all(|(dx, dy)| {
            let (x, y) = map(dx, dy);
            self.weights.at(dx, dy) == self.weights.at(x, y)
        })
    }
}
