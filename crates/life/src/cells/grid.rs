//! A rectangle of cells, a bit plane for each bit of their states.

use statemill_runtime::{Result, memory};

use super::{BoundingBox, Run, bits};

/// Rows follow one another without padding, so even a grid one cell wide takes a bit a cell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Grid {
    pub width: u64,
    pub height: u64,
    pub planes: Vec<Vec<u64>>,
}

impl Grid {
    pub fn new([width, height]: [u64; 2], planes: usize) -> Result<Self> {
        let planes = (0..planes).map(|_| memory::zeroed((width * height).div_ceil(64) as usize));
        Ok(Self { width, height, planes: planes.collect::<Result<_>>()? })
    }

    /// The cells whose `states` are listed row by row, in as few planes as they need.
    pub fn from_states(size: [u64; 2], states: &[u8]) -> Result<Self> {
        let used_bits = states.iter().fold(1u8, |bits, state| bits | state);
        let mut grid = Self::new(size, used_bits.ilog2() as usize + 1)?;
        let (whole_words, rest) = states.as_chunks::<64>();
        let mut last_word = [0; 64];
        last_word[..rest.len()].copy_from_slice(rest);
        for (bit, plane) in grid.planes.iter_mut().enumerate() {
            for (word, states) in plane.iter_mut().zip(whole_words.iter().chain([&last_word])) {
                let eights = states.as_chunks().0;
                *word =
                    u64::from_le_bytes(std::array::from_fn(|byte| bits::gather(eights[byte], bit)));
            }
        }
        Ok(grid)
    }

    /// Fills `states` with those of the cells from (`x`, `y`) rightwards.
    pub fn read_states(&self, [x, y]: [u64; 2], states: &mut [u8]) {
        for (from, states) in (y * self.width + x..).step_by(64).zip(states.chunks_mut(64)) {
            let mut eights = [0u64; 8];
            for (bit, plane) in self.planes.iter().enumerate() {
                let cells = bits::read(plane, from, states.len() as u64).to_le_bytes();
                for (eight, cells) in eights.iter_mut().zip(cells) {
                    *eight |= bits::spread(cells) << bit;
                }
            }
            states.copy_from_slice(&eights.map(u64::to_le_bytes).as_flattened()[..states.len()]);
        }
    }

    pub fn get(&self, [x, y]: [u64; 2]) -> u8 {
        self.state_at(y * self.width + x)
    }

    /// Gives `len` cells from (`x`, `y`) rightwards the state `state`.
    pub fn fill(&mut self, [x, y]: [u64; 2], len: u64, state: u8) {
        let start = y * self.width + x;
        for (bit, plane) in self.planes.iter_mut().enumerate() {
            bits::fill(plane, start..start + len, state >> bit & 1 == 1);
        }
    }

    /// Copies the rectangle `area` of `source` so that its corner lands at `corner`.
    pub fn copy_from(&mut self, corner: [u64; 2], source: &Self, area: BoundingBox) {
        for (plane, source_plane) in self.planes.iter_mut().zip(&source.planes) {
            for row in 0..area.height as u64 {
                let from = (area.y as u64 + row) * source.width + area.x as u64;
                bits::copy(
                    plane,
                    (corner[1] + row) * self.width + corner[0],
                    source_plane,
                    from,
                    area.width as u64,
                );
            }
        }
    }

    #[inline(always)]
    pub fn population(&self) -> u64 {
        if let [plane] = &self.planes[..] {
            return plane.iter().map(|word| u64::from(word.count_ones())).sum();
        }
        (0..self.planes[0].len()).map(|word| u64::from(self.occupied(word).count_ones())).sum()
    }

    /// The cells in `columns` of row `y` that are not in state 0.
    pub fn population_in(&self, columns: std::ops::Range<u64>, y: u64) -> u64 {
        bits::count(y * self.width + columns.start..y * self.width + columns.end, |word| {
            self.occupied(word)
        })
    }

    pub fn highest_state(&self) -> u8 {
        if let [plane] = &self.planes[..] {
            return plane.iter().any(|&word| word != 0).into();
        }
        // Of the cells still in the running, those with the next bit set win if there are any.
        let highest_in = |word: usize| {
            let narrow = |(state, cells): (u8, u64), plane: &Vec<u64>| match cells & plane[word] {
                0 => (state << 1, cells),
                winners => (state << 1 | 1, winners),
            };
            self.planes.iter().rev().fold((0, !0), narrow).0
        };
        (0..self.planes[0].len()).map(highest_in).max().unwrap_or(0)
    }

    pub fn bounds(&self) -> Option<BoundingBox> {
        let all = 0..self.width * self.height;
        let occupied = |word| self.occupied(word);
        let first = bits::first_set(all.clone(), occupied)?;
        let last = bits::last_set(all, occupied)?;
        let top = first / self.width;
        let bottom = last / self.width;
        let mut left = first % self.width;
        let mut right = first % self.width;
        for start in (top..=bottom).map(|y| y * self.width) {
            left = bits::first_set(start..start + left, occupied).map_or(left, |bit| bit - start);
            right = bits::last_set(start + right + 1..start + self.width, occupied)
                .map_or(right, |bit| bit - start);
        }
        Some(BoundingBox::from_corners(
            [left, top].map(i128::from),
            [right, bottom].map(i128::from),
        ))
    }

    pub fn for_each_run(&self, visit: &mut dyn FnMut(Run) -> Result<()>) -> Result<()> {
        let mut next = 0;
        let cells = self.width * self.height;
        while let Some(start) = bits::first_set(next..cells, |word| self.occupied(word)) {
            let x = start % self.width;
            let y = start / self.width;
            let state = self.state_at(start);
            let differs = |word: usize| {
                let planes = self.planes.iter().enumerate();
                planes.fold(0, |bits, (bit, plane)| {
                    bits | plane[word] ^ u64::from(state >> bit & 1).wrapping_neg()
                })
            };
            let row_end = start - x + self.width;
            next = bits::first_set(start..row_end, differs).unwrap_or(row_end);
            visit(Run { x: x.into(), y: y.into(), len: next - start, state })?;
        }
        Ok(())
    }

    fn state_at(&self, cell: u64) -> u8 {
        let bit_of = |plane: &Vec<u64>| (plane[(cell / 64) as usize] >> (cell % 64)) as u8 & 1;
        self.planes.iter().rev().fold(0, |state, plane| state << 1 | bit_of(plane))
    }

    #[inline(always)]
    fn occupied(&self, word: usize) -> u64 {
        self.planes.iter().fold(0, |bits, plane| bits | plane[word])
    }
}
