//! Which cells a picture shows, and how large.

use crate::cells::quadtree::ROOT_CENTRE;
use crate::cells::{BoundingBox, MAX_COORDINATE};
use crate::topology::Topology;

/// A cell is never drawn larger than 2 to this power.
const MAX_MAGNIFICATION: i32 = 4;
/// At this zoom a few hundred pixels span all that a file may hold.
const MAX_ZOOM: i32 = MAX_COORDINATE.ilog2() as i32 - 8;

/// A rectangle of pixels laid over the cells. [`crate::Universe::view_of`] makes one.
///
/// Scales are powers of two, so that a pixel holds whole cells or a cell whole pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct View {
    centre: [i128; 2],
    zoom: i32,
    size: [u16; 2],
    /// A cell at a corner of a pixel: the grid's first, or one where a quadtree's squares meet.
    lattice: [i128; 2],
}

impl View {
    pub(crate) fn fitting(area: BoundingBox, most: [u16; 2], topology: Topology) -> Self {
        let lattice = [0, 1].map(|axis| {
            if topology.size[axis] == 0 { ROOT_CENTRE[axis] } else { topology.start(axis) }
        });
        let at_zoom = |zoom: i32| {
            let [first, last] = [area.first(), area.last()]
                .map(|cell| [0, 1].map(|axis| (cell[axis] - lattice[axis]) >> zoom.max(0)));
            let blocks = [0, 1].map(|axis| last[axis] - first[axis] + 1);
            let centre = [0, 1]
                .map(|axis| lattice[axis] + ((first[axis] + blocks[axis] / 2) << zoom.max(0)));
            let size = [0, 1].map(|axis| {
                (blocks[axis] << (-zoom).max(0)).min(i128::from(most[axis].max(1)) + 1)
            });
            let fits = (0..2).all(|axis| size[axis] <= most[axis].max(2).into());
            (
                fits,
                Self {
                    centre,
                    zoom,
                    size: [0, 1].map(|axis| size[axis].min(most[axis].max(1).into()) as u16),
                    lattice,
                },
            )
        };
        (-MAX_MAGNIFICATION..MAX_ZOOM)
            .map(at_zoom)
            .find(|&(fits, _)| fits)
            .unwrap_or_else(|| at_zoom(MAX_ZOOM))
            .1
    }

    /// The width and height in pixels.
    pub fn size(self) -> [u16; 2] {
        self.size
    }

    /// A pixel's side is 2 to this power, in cells. It is negative when cells are magnified.
    pub fn zoom(self) -> i32 {
        self.zoom
    }

    /// Whether all of `area` is in view.
    pub fn shows(self, area: BoundingBox) -> bool {
        let [width, height] = self.blocks().map(|blocks| (blocks as u128) << self.shrinking());
        let [x, y] = self.corner();
        let shown = BoundingBox { x, y, width, height };
        shown.union(area) == shown
    }

    /// The same centre and scale with another number of pixels.
    #[must_use]
    pub fn with_size(self, size: [u16; 2]) -> Self {
        Self { size, ..self }
    }

    /// The same centre and size at another [`Self::zoom`], as far as that goes.
    #[must_use]
    pub fn with_zoom(self, zoom: i32) -> Self {
        Self { zoom: zoom.clamp(-MAX_MAGNIFICATION, MAX_ZOOM), ..self }
    }

    /// Moved to the right and down by a number of pixels, or by whole cells where they are larger.
    #[must_use]
    pub fn panned(self, pixels: [i16; 2]) -> Self {
        let cells = |pixels: i128| {
            pixels.signum() * (pixels.abs() << self.shrinking() >> self.magnifying()).max(1)
        };
        let moved = |axis: usize| {
            (self.centre[axis] + cells(pixels[axis].into())).clamp(-MAX_COORDINATE, MAX_COORDINATE)
        };
        Self { centre: [0, 1].map(moved), ..self }
    }

    /// The same pixels over cells that have moved `by` so many.
    pub(crate) fn moved(self, by: [i128; 2]) -> Self {
        Self { centre: [0, 1].map(|axis| self.centre[axis] + by[axis]), ..self }
    }

    /// The base-2 logarithm of a block's side in cells. A block is a pixel or a cell, whichever is larger.
    pub(super) fn shrinking(self) -> u32 {
        self.zoom.max(0) as u32
    }

    /// The base-2 logarithm of a block's side in pixels.
    pub(super) fn magnifying(self) -> u32 {
        (-self.zoom).max(0) as u32
    }

    pub(super) fn blocks(self) -> [usize; 2] {
        self.size.map(|side| usize::from(side).div_ceil(1 << self.magnifying()))
    }

    /// The first cell of the first block.
    pub(super) fn corner(self) -> [i128; 2] {
        [0, 1].map(|axis| {
            let central_block = (self.centre[axis] - self.lattice[axis]) >> self.shrinking();
            self.lattice[axis]
                + ((central_block - self.blocks()[axis] as i128 / 2) << self.shrinking())
        })
    }
}
