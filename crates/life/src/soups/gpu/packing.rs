//! Cells and shapes as a GPU has them.

use crate::soups::shape::{Cell, Place, normalize};

/// The 32 rows of live cells whose corner is at the origin, each with a word for each plane. Bit 0
/// is the leftmost.
pub type Shape = [u32];

#[derive(Clone, Copy)]
pub struct Packing {
    /// The bits in a state.
    pub planes: usize,
}

impl Packing {
    pub fn coordinate_bits(self) -> u32 {
        (32 - self.planes as u32) / 2
    }

    fn state_bits(self) -> u32 {
        32 - 2 * self.coordinate_bits()
    }

    pub fn shape_words(self) -> usize {
        32 * self.planes
    }

    /// `Cell` in `soup.cuh`. The origin goes to the middle of its coordinates.
    pub fn pack(self, [x, y, state]: Cell) -> u32 {
        let bits = self.coordinate_bits();
        let [x, y] = [x, y].map(|place| (place + (1 << (bits - 1))) as u32);
        (y << bits | x) << self.state_bits() | state as u32
    }

    /// The cell, somewhere else, unless it is dead in this phase.
    pub fn unpack(self, cell: u32) -> Option<Cell> {
        let (place, state) = (cell >> self.state_bits(), cell % (1 << self.state_bits()));
        let side = 1 << self.coordinate_bits();
        (state != 0).then(|| [place % side, place / side, state].map(|number| number as i32))
    }

    pub fn cells_of(self, shape: &Shape) -> Vec<Cell> {
        let mut cells = Vec::new();
        for (y, row) in (0..).zip(shape.chunks(self.planes)) {
            let live = row.iter().fold(0, |live, word| live | word);
            for x in (0..32 - live.leading_zeros()).filter(|x| live >> x & 1 == 1) {
                let state = row.iter().rev().fold(0, |state, word| 2 * state + (word >> x & 1));
                cells.push([x as i32, y, state as i32]);
            }
        }
        cells
    }

    /// The shape of `cells`, and where its corner is.
    pub fn shape_of(self, cells: &[Cell]) -> (Vec<u32>, Place) {
        let mut cells = cells.to_vec();
        let corner = normalize(&mut cells);
        let mut shape = vec![0; self.shape_words()];
        for [x, y, state] in cells {
            for (plane, word) in
                shape[y as usize * self.planes..][..self.planes].iter_mut().enumerate()
            {
                *word |= (state as u32 >> plane & 1) << x;
            }
        }
        (shape, corner)
    }
}
