//! Lists of live cells, and rectangles.

/// A column and a row.
pub type Cell = [i32; 2];

#[inline(always)]
pub fn moved([x, y]: Cell, [dx, dy]: [i32; 2]) -> Cell {
    [x + dx, y + dy]
}

/// Sorts `cells`, and moves the corner of their bounds to the origin. Returns where that was.
pub fn normalize(cells: &mut [Cell]) -> Cell {
    let corner = Rect::around(cells).map_or([0; 2], |bounds| bounds.low);
    cells.iter_mut().for_each(|cell| *cell = moved(*cell, [-corner[0], -corner[1]]));
    cells.sort_unstable_by_key(|&[x, y]| (x as u64) << 32 | y as u64);
    corner
}

/// How far sorted cells have moved from `before` to `after`, if they have only moved.
pub fn displacement(before: &[Cell], after: &[Cell]) -> Option<[i32; 2]> {
    let [from, to] = [before.first()?, after.first()?];
    let shift = [to[0] - from[0], to[1] - from[1]];
    before.iter().map(|&cell| moved(cell, shift)).eq(after.iter().copied()).then_some(shift)
}

/// A rectangle by its first and last cell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rect {
    pub low: Cell,
    pub high: Cell,
}

impl Rect {
    pub fn around(cells: &[Cell]) -> Option<Self> {
        cells.iter().map(|&cell| Self { low: cell, high: cell }).reduce(Self::union)
    }

    pub fn union(self, other: Self) -> Self {
        Self {
            low: [0, 1].map(|axis| self.low[axis].min(other.low[axis])),
            high: [0, 1].map(|axis| self.high[axis].max(other.high[axis])),
        }
    }

    pub fn grown(self, by: i32) -> Self {
        Self { low: moved(self.low, [-by; 2]), high: moved(self.high, [by; 2]) }
    }

    pub fn longer_side(self) -> i32 {
        (self.high[0] - self.low[0]).max(self.high[1] - self.low[1]) + 1
    }

    /// The steps of a king from one to the other, which is not above 0 if they overlap.
    pub fn distance_to(self, other: Self) -> i32 {
        let along = |axis: usize| {
            (other.low[axis] - self.high[axis]).max(self.low[axis] - other.high[axis])
        };
        along(0).max(along(1))
    }
}
