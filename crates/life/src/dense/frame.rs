//! The window that the dense engine steps, and its place on the grid.

use crate::cells::BoundingBox;
use crate::setup::Setup;
use crate::topology::{MAX_SIDE, Window};
use crate::tuning::{MARGIN_GENERATIONS, SIDES_PER_MARGIN};

/// Where a window lies.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    pub corner: [i128; 2],
    pub window: Window,
}

impl Frame {
    /// The whole grid along a bounded axis, and `bounds` with a margin along an unbounded one.
    pub fn around(setup: &Setup, bounds: Option<BoundingBox>) -> Self {
        let bounds = bounds.unwrap_or_default();
        let [(x, width), (y, height)] = [0, 1].map(|axis| match setup.topology.size[axis] {
            0 => {
                let margin = margin(setup, bounds.size()[axis]);
                // No memory holds the longest side, so a frame that was cut to it is never used.
                let side =
                    (bounds.size()[axis] + 2 * margin).next_multiple_of(64).min(MAX_SIDE.into());
                (bounds.first()[axis] - margin as i128, side as u64)
            }
            side => (setup.topology.start(axis), side),
        });
        Self { corner: [x, y], window: setup.topology.window([width, height]) }
    }

    /// Whether the grid's x and y of a cell of the window have an odd sum.
    pub(super) fn is_odd(self, [x, y]: [u64; 2]) -> bool {
        (self.corner[0] + self.corner[1] + i128::from(x) + i128::from(y)) % 2 != 0
    }

    /// The memory that two generations take.
    pub fn bytes(self, setup: &Setup) -> u128 {
        2 * setup.circuit.planes() as u128 * self.window.cells().div_ceil(8)
    }

    /// How many generations the cells in `bounds` need to reach an edge that is not the grid's.
    pub(super) fn clearance(self, setup: &Setup, bounds: Option<BoundingBox>) -> u128 {
        let Some(bounds) = bounds else { return u128::MAX };
        let gaps = (0..2).filter(|&axis| setup.topology.size[axis] == 0).flat_map(|axis| {
            let end = self.corner[axis] + i128::from(self.window.size[axis]);
            [bounds.first()[axis] - self.corner[axis], end - 1 - bounds.last()[axis]]
        });
        gaps.min().map_or(u128::MAX, |gap| gap as u128 / u128::from(setup.circuit.range))
    }
}

fn margin(setup: &Setup, side: u128) -> u128 {
    let range = u128::from(setup.circuit.range);
    // Wide rules rarely spread at their full range, and their windows are large anyway.
    ((MARGIN_GENERATIONS / range).max(2) * range).max(side / SIDES_PER_MARGIN)
}
