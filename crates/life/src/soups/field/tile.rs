//! A tall, narrow piece of the plane.

use crate::soups::shape::{ALIVE, Cell, Place, Rect};

/// The generations in a pass, and so the cells that a tile borrows on each side.
pub const PASS: usize = 4;
pub const COLUMNS: i32 = 32 - 2 * PASS as i32;
pub const BLOCKS: usize = 64;
pub const BLOCK_ROWS: usize = 2;
pub const ROWS: i32 = (BLOCK_ROWS * BLOCKS) as i32;
/// The blocks that a change can cross in a pass.
pub const REACH: usize = PASS / BLOCK_ROWS;
/// The bits of a row that are its own.
pub const OWN: u32 = ((1 << COLUMNS) - 1) << PASS;
/// Those that the tiles to the left and to the right borrow.
pub const LENT: [u32; 2] = [0xf << PASS, 0xf << COLUMNS];

/// Two rows, the upper one in the low half.
pub type Block = u64;

/// `columns` in both rows of a block.
#[inline(always)]
pub const fn twice(columns: u32) -> Block {
    (columns as u64) << 32 | columns as u64
}

#[inline(always)]
pub fn rows_of(blocks: &mut [Block]) -> &mut [u32] {
    bytemuck::cast_slice_mut(blocks)
}

#[derive(Clone, Copy)]
pub enum Side {
    Left,
    Right,
    Up,
    Down,
}

impl Side {
    pub const ALL: [Self; 4] = [Self::Left, Self::Right, Self::Up, Self::Down];

    pub fn opposite(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    pub fn offset(self) -> [i32; 2] {
        [[-COLUMNS, 0], [COLUMNS, 0], [0, -ROWS], [0, ROWS]][self as usize]
    }
}

/// Each mask has a bit for each block.
#[repr(C, align(64))]
pub struct Tile {
    /// The cells that are not in state 0, which all here are called live.
    pub blocks: [Block; BLOCKS],
    /// The bits of their states. With two states there are none, since `blocks` says it all.
    pub planes: Box<[[Block; BLOCKS]]>,
    pub corner: Place,
    /// The tile on each [`Side`]. Tile 0 is empty, and stands for all that do not exist.
    pub neighbours: [u32; 4],
    /// The blocks that have live cells.
    pub live: u64,
    /// Those that the next pass may change.
    pub awake: u64,
    /// Those that have ever been awake.
    pub touched: u64,
    /// Every cell that was alive during a traced pass.
    pub envelope: [Block; BLOCKS],
    /// Each block's population after each generation of the last pass that counted it.
    pub populations: [[u8; PASS]; BLOCKS],
}

impl Tile {
    pub fn new(corner: Place, planes: usize) -> Self {
        Self {
            blocks: [0; BLOCKS],
            planes: vec![[0; BLOCKS]; if planes > 1 { planes } else { 0 }].into(),
            corner,
            neighbours: [0; 4],
            live: 0,
            awake: 0,
            touched: 0,
            envelope: [0; BLOCKS],
            populations: [[0; PASS]; BLOCKS],
        }
    }

    /// The corner of the tile that holds a place.
    #[inline(always)]
    pub fn corner_for([x, y]: Place) -> Place {
        // The grid is placed so that the middle of a soup is the middle of a tile's edge.
        [x - (x - 8).rem_euclid(COLUMNS), y - (y - 8 + ROWS / 2).rem_euclid(ROWS)]
    }

    pub fn clear(&mut self) {
        let blocks = self.touched.trailing_zeros() as usize..=self.touched.ilog2() as usize;
        self.blocks[blocks.clone()].fill(0);
        self.planes.iter_mut().for_each(|plane| plane[blocks.clone()].fill(0));
        self.envelope[blocks.clone()].fill(0);
        self.populations[blocks].fill([0; PASS]);
        self.live = 0;
        self.awake = 0;
        self.touched = 0;
    }

    /// The rectangle from the first of `blocks` to the last. There must be some.
    pub fn rect_of(&self, blocks: u64) -> Rect {
        let [x, y] = self.corner;
        let [first, end] = [blocks.trailing_zeros(), blocks.ilog2() + 1]
            .map(|block| BLOCK_ROWS as i32 * block as i32);
        Rect { low: [x, y + first], high: [x + COLUMNS - 1, y + end - 1] }
    }

    #[inline(always)]
    pub fn plane(&self, plane: usize) -> &[Block; BLOCKS] {
        self.planes.get(plane).unwrap_or(&self.blocks)
    }

    /// The place of `bit` of `row`.
    #[inline(always)]
    pub fn place(&self, row: usize, bit: u32) -> Place {
        [self.corner[0] + bit as i32 - PASS as i32, self.corner[1] + row as i32]
    }

    /// The live cell there.
    #[inline(always)]
    pub fn cell(&self, row: usize, bit: u32) -> Cell {
        let [x, y] = self.place(row, bit);
        let shift = 32 * (row % BLOCK_ROWS) as u32 + bit;
        let bits =
            self.planes.iter().rev().map(|plane| (plane[row / BLOCK_ROWS] >> shift & 1) as i32);
        [x, y, bits.reduce(|state, bit| 2 * state + bit).unwrap_or(ALIVE)]
    }

    /// Calls `visit` with each block that has live cells in `rect`, and those cells. `rect` must
    /// overlap the tile.
    #[inline(always)]
    pub fn blocks_within(&self, rect: Rect, mut visit: impl FnMut(usize, Block)) {
        let place = |end: Place, axis: usize, len: i32| {
            (end[axis] - self.corner[axis]).clamp(0, len - 1) as usize
        };
        let [left, right] = [place(rect.low, 0, COLUMNS), place(rect.high, 0, COLUMNS)];
        let [top, bottom] = [place(rect.low, 1, ROWS), place(rect.high, 1, ROWS)];
        let columns = twice((run(left, right - left + 1) << PASS) as u32);
        let first = top / BLOCK_ROWS;
        let last = bottom / BLOCK_ROWS;
        for block in members(self.live & run(first, last - first + 1)) {
            let from_top = u64::MAX << (32 * usize::from(BLOCK_ROWS * block < top));
            let to_bottom = u64::MAX >> (32 * usize::from(BLOCK_ROWS * block == bottom));
            let cells = self.blocks[block] & columns & from_top & to_bottom;
            if cells != 0 {
                visit(block, cells);
            }
        }
    }
}

/// `len` set bits from `first` on, and at least one.
#[inline(always)]
pub fn run(first: usize, len: usize) -> u64 {
    u64::MAX >> (64 - len) << first
}

/// The numbers of the set bits.
#[inline(always)]
pub fn members(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lowest
    })
}

/// Each stretch of set bits, as its first bit and its length.
#[inline(always)]
pub fn stretches(mut mask: u64) -> impl Iterator<Item = (usize, usize)> {
    std::iter::from_fn(move || {
        let first = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        let len = (mask >> first).trailing_ones() as usize;
        mask &= mask.wrapping_add(1 << first);
        Some((first, len))
    })
}

/// The set bits, and those within two places of one.
#[inline(always)]
pub fn widened(mask: u64) -> u64 {
    let once = mask | mask << 1 | mask >> 1;
    once | once << 1 | once >> 1
}
