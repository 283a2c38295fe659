//! Lists of cells, and rectangles.

use statemill_runtime::Result;

use crate::cells::{Cells, Run, RunList, Store};

/// A column and a row.
pub type Place = [i32; 2];
/// A column, a row and a state, which is never 0.
pub type Cell = [i32; 3];

/// Any higher state is that of a dying cell.
pub const ALIVE: i32 = 1;

#[inline(always)]
pub fn place_of([x, y, _]: Cell) -> Place {
    [x, y]
}

/// A place or a cell, further on.
#[inline(always)]
pub fn moved<const N: usize>(mut point: [i32; N], [dx, dy]: [i32; 2]) -> [i32; N] {
    point[0] += dx;
    point[1] += dy;
    point
}

/// Sorts `cells`, and moves the corner of their bounds to the origin. Returns where that was.
pub fn normalize(cells: &mut [Cell]) -> Place {
    let corner = Rect::around(cells).map_or([0; 2], |bounds| bounds.low);
    cells.iter_mut().for_each(|cell| *cell = moved(*cell, [-corner[0], -corner[1]]));
    cells.sort_unstable_by_key(|&[x, y, _]| (x as u64) << 32 | y as u64);
    corner
}

/// Adds `cells`, whose coordinates must fit, to `list`.
pub fn append(cells: &Cells, list: &mut Vec<Cell>) -> Result<()> {
    cells.for_each_run(|run| {
        let first = [run.x as i32, run.y as i32, run.state.into()];
        list.extend((0..run.len as i32).map(|offset| moved(first, [offset, 0])));
        Ok(())
    })
}

/// The cells of `list`, which may have some twice.
pub fn to_cells(mut list: Vec<Cell>) -> Result<Cells> {
    list.sort_unstable_by_key(|&[x, y, _]| (y, x));
    list.dedup();
    let mut runs = RunList::default();
    for [x, y, state] in list {
        runs.push(Run { x: x.into(), y: y.into(), len: 1, state: state as u8 })?;
    }
    Ok(Store::Runs(runs.into()).into())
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
    pub low: Place,
    pub high: Place,
}

impl Rect {
    pub fn around(cells: &[Cell]) -> Option<Self> {
        cells.iter().map(|&cell| Self::at(place_of(cell))).reduce(Self::union)
    }

    pub fn at(place: Place) -> Self {
        Self { low: place, high: place }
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

    pub fn size(self) -> [i32; 2] {
        [0, 1].map(|axis| self.high[axis] - self.low[axis] + 1)
    }

    pub fn longer_side(self) -> i32 {
        self.size()[0].max(self.size()[1])
    }

    /// The steps of a king from one to the other, which is not above 0 if they overlap.
    pub fn distance_to(self, other: Self) -> i32 {
        let along = |axis: usize| {
            (other.low[axis] - self.high[axis]).max(self.low[axis] - other.high[axis])
        };
        along(0).max(along(1))
    }
}
