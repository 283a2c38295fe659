//! The size of a grid, and what lies beyond its edges.

mod notation;

use crate::cells::BoundingBox;

/// The longest side of a grid. No memory holds even one row of it.
pub const MAX_SIDE: u64 = 1 << 48;

/// How a cell's coordinate along one axis changes when it crosses the ends of the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Seam {
    pub twisted: bool,
    pub shift: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Surface {
    /// Beyond the edges all is dead.
    Plane,
    /// Opposite edges are joined. The first seam acts on x, the second on y.
    Joined([Seam; 2]),
    /// The top edge is joined to the left one, and the bottom edge to the right one.
    Sphere,
}

impl Surface {
    pub const TORUS: Self = Self::Joined([Seam { twisted: false, shift: 0 }; 2]);
}

/// A grid as Golly describes it. A side of 0 is unbounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Topology {
    pub size: [u64; 2],
    pub surface: Surface,
}

impl Topology {
    pub const UNBOUNDED: Self = Self { size: [0; 2], surface: Surface::Plane };

    /// Whether either side is bounded.
    pub fn is_limited(self) -> bool {
        self.size != [0; 2]
    }

    /// Whether both sides are.
    pub fn is_finite(self) -> bool {
        !self.size.contains(&0)
    }

    /// The first coordinate along a bounded `axis`. As in Golly, the grid is centred on the origin.
    pub fn start(self, axis: usize) -> i128 {
        -i128::from(self.size[axis] / 2)
    }

    pub fn holds(self, area: BoundingBox) -> bool {
        (0..2).filter(|&axis| self.size[axis] != 0).all(|axis| {
            area.first()[axis] >= self.start(axis)
                && area.last()[axis] < self.start(axis) + i128::from(self.size[axis])
        })
    }

    /// A finite window of `size` on this grid. It has walls where the grid is unbounded.
    pub fn window(self, size: [u64; 2]) -> Window {
        let walls = self.size.map(|side| side == 0 || self.surface == Surface::Plane);
        Window { size, walls, surface: self.surface }
    }
}

/// The finite grid that a dense engine steps, with its corner at (0, 0).
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub size: [u64; 2],
    /// For each axis, whether all is dead beyond its ends.
    pub walls: [bool; 2],
    pub surface: Surface,
}

/// Cells side by side, which may be outside a window, as the cells of one of its rows.
pub struct Stretch {
    pub first: [u64; 2],
    pub len: u64,
    /// Whether the others lie to the left of the first.
    pub is_reversed: bool,
}

impl Window {
    pub fn cells(self) -> u128 {
        u128::from(self.size[0]) * u128::from(self.size[1])
    }

    /// Whether copies of the grid tile the plane unmirrored, so that a copy evolves as the grid does.
    pub fn tiles_the_plane(self) -> bool {
        match self.surface {
            Surface::Plane => true,
            Surface::Joined(seams) => seams.iter().all(|seam| !seam.twisted),
            Surface::Sphere => false,
        }
    }

    /// Whether the two ends of each row are neighbours.
    pub fn has_closed_rows(self) -> bool {
        !self.walls[0]
            && matches!(self.surface, Surface::Joined([_, seam]) if seam == Seam::default())
    }

    /// Whether the cells that stand around the window go on as their sources do, so that a margin
    /// lasts for several generations. `mirrors` are the axes that the rule may be reversed in.
    pub fn margins_evolve_alike(self, mirrors: [bool; 2]) -> bool {
        match self.surface {
            Surface::Plane => true,
            Surface::Joined(seams) => (0..2).all(|axis| mirrors[axis] || !seams[axis].twisted),
            Surface::Sphere => false,
        }
    }

    /// The cells that stand at `point` and to its right, for as long as they follow one another.
    #[inline(always)]
    pub fn stretch(self, point: [i64; 2]) -> Option<Stretch> {
        let [width, height] = self.size;
        let [x, y] = point.map(|coordinate| coordinate as u64);
        if x < width && y < height {
            return Some(Stretch { first: [x, y], len: width - x, is_reversed: false });
        }
        let first = self.source(point)?;
        let Surface::Joined([seam, _]) = self.surface else {
            return Some(Stretch { first, len: 1, is_reversed: false });
        };
        let is_reversed = seam.twisted && point[1].div_euclid(height as i64) % 2 != 0;
        let in_source = if is_reversed { first[0] + 1 } else { width - first[0] };
        let in_this_copy = width - point[0].rem_euclid(width as i64) as u64;
        Some(Stretch { first, len: in_source.min(in_this_copy), is_reversed })
    }

    /// The cell that stands at `point`, which may be outside. `source_of` in `window.cuh` is the same.
    #[inline]
    pub fn source(self, point: [i64; 2]) -> Option<[u64; 2]> {
        let size = self.size.map(|side| side as i64);
        let is_outside = [0, 1].map(|axis| !(0..size[axis]).contains(&point[axis]));
        if is_outside == [false; 2] {
            return Some(point.map(|coordinate| coordinate as u64));
        }
        if (is_outside[0] && self.walls[0]) || (is_outside[1] && self.walls[1]) {
            return None;
        }
        let Surface::Joined(seams) = self.surface else {
            let [x, y] = point.map(|coordinate| coordinate.clamp(0, size[0] - 1) as u64);
            return Some(if is_outside == [true; 2] { [x, y] } else { [y, x] });
        };
        Some([0, 1].map(|axis| {
            let seam = seams[axis];
            let crossings = point[1 - axis].div_euclid(size[1 - axis]);
            let moved = match (seam.twisted, crossings % 2) {
                (false, _) => point[axis] + crossings * seam.shift,
                (true, 0) => point[axis],
                (true, _) => -1 - seam.shift - point[axis],
            };
            moved.rem_euclid(size[axis]) as u64
        }))
    }
}
