//! The unbounded plane, for patterns that are small and mostly at rest.
//!
//! A pass takes four generations, and only steps the blocks near one that the last pass changed.
//! So still lifes and blinkers cost nothing. Unlike `sparse`, it is finer than a soup, starts in
//! nanoseconds, and lets cells be taken out and put back.

mod clusters;
mod pass;
mod sheet;
mod tile;

use std::hash::{BuildHasher, Hasher};

use hashbrown::{DefaultHashBuilder, HashMap};

use self::sheet::Sheet;
pub use self::sheet::Stepper;
pub use self::tile::PASS;
use self::tile::{
    BLOCK_ROWS, BLOCKS, COLUMNS, LENT, REACH, ROWS, Side, Tile, members, run, stretches, twice,
    widened,
};
use super::shape::{Cell, Place, Rect, moved, place_of};
use crate::tuning::soups::KEPT_TILES;

const TILE_BYTES: u64 = size_of::<Tile>() as u64;
/// The blocks that borrow rows from the tile above or below.
const ENDS: u64 = 0b11 | 0b11 << (BLOCKS - REACH);

/// Awake blocks of one tile, which lie on a sheet with a margin at either end.
#[derive(Clone, Copy)]
struct Stretch {
    tile: usize,
    first: usize,
    len: usize,
    sheet: usize,
    /// Where the first of them is on the sheet.
    start: usize,
}

pub struct Field {
    /// The bits in a state.
    planes: usize,
    sheets: Vec<Sheet>,
    tiles: Vec<Tile>,
    by_corner: HashMap<Place, u32>,
    /// The tiles that have touched blocks, and those that have awake ones.
    used: Vec<u32>,
    awake: Vec<u32>,
    stretches: Vec<Stretch>,
    /// The population after each generation of the last pass, if they are counted.
    populations: Option<[u32; PASS]>,
    is_tracing: bool,
    hasher: DefaultHashBuilder,
}

impl Field {
    pub fn new(planes: usize) -> Self {
        Self {
            planes,
            sheets: Vec::new(),
            tiles: vec![Tile::new([0; 2], planes)],
            by_corner: HashMap::new(),
            used: Vec::new(),
            awake: Vec::new(),
            stretches: Vec::new(),
            populations: None,
            is_tracing: false,
            hasher: DefaultHashBuilder::default(),
        }
    }

    /// Starts again with only `cells` alive.
    pub fn restart(&mut self, cells: &[Cell]) {
        if self.tiles.len() > KEPT_TILES {
            self.tiles = vec![Tile::new([0; 2], self.planes)];
            self.by_corner = HashMap::new();
            self.sheets.truncate(1);
        } else {
            self.used.iter().for_each(|&tile| self.tiles[tile as usize].clear());
        }
        self.used.clear();
        self.awake.clear();
        self.populations = None;
        self.is_tracing = false;
        self.set(cells, true);
    }

    /// Gives `cells` their states, or makes them dead.
    pub fn set(&mut self, cells: &[Cell], is_alive: bool) {
        let mut rest = cells;
        while let Some(&first) = rest.first() {
            let corner = Tile::corner_for(place_of(first));
            let id = self.tile_at(corner);
            let tile = &mut self.tiles[id];
            let mut changed = 0;
            while let Some((&[x, y, state], later)) = rest.split_first() {
                let [column, row] = [x - corner[0], y - corner[1]].map(|offset| offset as usize);
                if column >= COLUMNS as usize || row >= ROWS as usize {
                    break;
                }
                let block = &mut tile.blocks[row / BLOCK_ROWS];
                let bit = 32 * (row % BLOCK_ROWS) + PASS + column;
                *block = *block & !(1 << bit) | u64::from(is_alive) << bit;
                for (number, plane) in tile.planes.iter_mut().enumerate() {
                    let block = &mut plane[row / BLOCK_ROWS];
                    let is_set = is_alive && state >> number & 1 == 1;
                    *block = *block & !(1 << bit) | u64::from(is_set) << bit;
                }
                changed |= 1 << (row / BLOCK_ROWS);
                rest = later;
            }
            let live = members(changed).filter(|&block| tile.blocks[block] != 0);
            tile.live = live.fold(tile.live & !changed, |live, block| live | 1 << block);
            self.wake_near(id, changed, [changed; 2]);
        }
    }

    /// Whether the last pass changed nothing, so that no later one will.
    pub fn is_asleep(&self) -> bool {
        self.awake.is_empty()
    }

    /// The memory that this pattern has needed.
    pub fn bytes(&self) -> u64 {
        self.used.len() as u64 * (TILE_BYTES + size_of_val(&*self.tiles[0].planes) as u64)
    }

    /// Makes every later pass count the cells.
    pub fn start_counting(&mut self) {
        self.populations.get_or_insert([0; PASS]);
        self.wake_all();
    }

    /// The population after each generation of the last pass, if they are counted.
    pub fn populations(&self) -> Option<[u32; PASS]> {
        self.populations
    }

    /// Makes every later pass note where cells are alive, for [`Self::take_clusters`].
    pub fn start_tracing(&mut self) {
        self.is_tracing = true;
        self.wake_all();
    }

    /// `lent` has those of the `changed` blocks whose change the left and the right tile can see.
    #[inline(always)]
    fn wake_near(&mut self, id: usize, changed: u64, lent: [u64; 2]) {
        if changed == 0 {
            return;
        }
        self.wake_widened(id, changed);
        if lent[0] != 0 {
            let left = self.neighbour(id, Side::Left);
            self.wake_widened(left, lent[0]);
        }
        if lent[1] != 0 {
            let right = self.neighbour(id, Side::Right);
            self.wake_widened(right, lent[1]);
        }
    }

    #[inline(always)]
    fn wake_widened(&mut self, id: usize, blocks: u64) {
        self.wake(id, widened(blocks));
        if widened(blocks) & ENDS != 0 {
            self.wake_beyond_ends(id, blocks);
        }
    }

    /// This also makes the tiles through which a margin finds its corners.
    #[cold]
    fn wake_beyond_ends(&mut self, id: usize, blocks: u64) {
        let above = (blocks << (BLOCKS - 1)) | (blocks << (BLOCKS - 2));
        let below = (blocks >> (BLOCKS - 1)) | (blocks >> (BLOCKS - 2));
        let is_near = [widened(blocks) << (BLOCKS - REACH), widened(blocks) >> (BLOCKS - REACH)];
        for ((side, reached), is_near) in
            [(Side::Up, above), (Side::Down, below)].into_iter().zip(is_near)
        {
            if is_near != 0 {
                let neighbour = self.neighbour(id, side);
                if reached != 0 {
                    self.wake(neighbour, reached);
                }
            }
        }
    }

    #[inline(always)]
    fn wake(&mut self, id: usize, blocks: u64) {
        let tile = &mut self.tiles[id];
        if tile.touched == 0 {
            self.used.push(id as u32);
        }
        if tile.awake == 0 {
            self.awake.push(id as u32);
        }
        tile.awake |= blocks;
        tile.touched |= blocks;
    }

    /// Wakes every block that could have a live cell during the next pass.
    fn wake_all(&mut self) {
        for place in 0..self.used.len() {
            let id = self.used[place] as usize;
            let tile = &self.tiles[id];
            let lent = LENT.map(|columns| {
                let lends = |&block: &usize| tile.blocks[block] & twice(columns) != 0;
                members(tile.live).filter(lends).fold(0, |blocks, block| blocks | 1 << block)
            });
            self.wake_near(id, tile.live, lent);
        }
    }

    #[inline(always)]
    fn neighbour(&mut self, id: usize, side: Side) -> usize {
        match self.tiles[id].neighbours[side as usize] {
            0 => self.tile_at(moved(self.tiles[id].corner, side.offset())),
            known => known as usize,
        }
    }

    /// The tile with `corner`, which is made if need be.
    fn tile_at(&mut self, corner: Place) -> usize {
        if let Some(&id) = self.by_corner.get(&corner) {
            return id as usize;
        }
        let id = self.tiles.len();
        self.tiles.push(Tile::new(corner, self.planes));
        self.by_corner.insert(corner, id as u32);
        for side in Side::ALL {
            if let Some(&other) = self.by_corner.get(&moved(corner, side.offset())) {
                self.tiles[id].neighbours[side as usize] = other;
                self.tiles[other as usize].neighbours[side.opposite() as usize] = id as u32;
            }
        }
        id
    }

    fn used_tiles(&self) -> impl Iterator<Item = &Tile> {
        self.used.iter().map(|&id| &self.tiles[id as usize])
    }

    fn awake_tiles(&self) -> impl Iterator<Item = &Tile> {
        self.awake.iter().map(|&id| &self.tiles[id as usize])
    }

    pub fn population(&self) -> u64 {
        let blocks =
            self.used_tiles().flat_map(|tile| members(tile.live).map(|at| tile.blocks[at]));
        blocks.map(|block| u64::from(block.count_ones())).sum()
    }

    /// A rectangle that holds the live cells, with some to spare.
    pub fn extent(&self) -> Option<Rect> {
        let live = self.used_tiles().filter(|tile| tile.live != 0);
        live.map(|tile| tile.rect_of(tile.live)).reduce(Rect::union)
    }

    /// One that holds every cell that has been alive.
    pub fn past_extent(&self) -> Option<Rect> {
        let touched = self.used_tiles().map(|tile| tile.rect_of(tile.touched));
        touched.reduce(Rect::union).map(|rect| rect.grown(PASS as i32))
    }

    /// Equal at two times if the cells are, and were a pass earlier.
    pub fn fingerprint(&self) -> u64 {
        let of_tile = |tile: &Tile| {
            let mut hasher = self.hasher.build_hasher();
            hasher.write_u64(bytemuck::cast(tile.corner));
            for block in members(tile.awake & tile.live) {
                hasher.write_u128(u128::from(tile.blocks[block]) << 64 | block as u128);
                tile.planes.iter().for_each(|plane| hasher.write_u64(plane[block]));
            }
            hasher.finish()
        };
        self.awake_tiles().map(of_tile).fold(0, u64::wrapping_add)
    }

    /// The places where something changes. With `most_rows`, only those that seem to be no higher
    /// than that, and to be away from other changes.
    pub fn restless_places(&self, most_rows: Option<i32>) -> Vec<Rect> {
        let mut places = Vec::new();
        for tile in self.awake_tiles() {
            let beside = |side: Side| self.tiles[tile.neighbours[side as usize] as usize].awake;
            for (first, len) in stretches(tile.awake | beside(Side::Left) | beside(Side::Right)) {
                let blocks = run(first, len) & tile.awake & tile.live;
                // A change wakes some blocks above it and below.
                let rows = (BLOCK_ROWS * len) as i32 - 2 * PASS as i32;
                if blocks != 0 && most_rows.is_none_or(|most| rows <= most) {
                    places.push(tile.rect_of(blocks));
                }
            }
        }
        places
    }

    /// The least rectangle that holds the live cells.
    pub fn bounds(&self) -> Option<Rect> {
        self.bounds_within(self.extent()?)
    }

    /// The least rectangle that holds the live cells of `rect`.
    pub fn bounds_within(&self, rect: Rect) -> Option<Rect> {
        let mut bounds = None;
        self.tiles_within(rect, |tile| {
            let mut columns = 0;
            let mut rows = [usize::MAX, 0];
            tile.blocks_within(rect, |block, cells| {
                columns |= cells as u32 | (cells >> 32) as u32;
                let first = BLOCK_ROWS * block + usize::from(cells as u32 == 0);
                rows = [rows[0].min(first), BLOCK_ROWS * block + usize::from(cells >> 32 != 0)];
            });
            if columns != 0 {
                let low = tile.place(rows[0], columns.trailing_zeros());
                let own = Rect { low, high: tile.place(rows[1], columns.ilog2()) };
                bounds = Some(bounds.map_or(own, |bounds: Rect| bounds.union(own)));
            }
        });
        bounds
    }

    pub fn cells_within(&self, rect: Rect) -> Vec<Cell> {
        let mut found = Vec::new();
        self.tiles_within(rect, |tile| list(tile, rect, &mut found));
        found
    }

    /// The live cells, sorted.
    pub fn cells(&self) -> Vec<Cell> {
        let mut found = Vec::new();
        self.used_tiles().for_each(|tile| list(tile, tile.rect_of(!0), &mut found));
        found.sort_unstable();
        found
    }

    #[inline(always)]
    fn tiles_within(&self, rect: Rect, mut visit: impl FnMut(&Tile)) {
        let [width, height] = rect.size();
        if (width / COLUMNS + 1) as usize * (height / ROWS + 1) as usize > self.used.len() {
            let overlaps = |tile: &&Tile| tile.live != 0 && tile.rect_of(!0).distance_to(rect) <= 0;
            return self.used_tiles().filter(overlaps).for_each(visit);
        }
        let [left, mut y] = Tile::corner_for(rect.low);
        while y <= rect.high[1] {
            let mut id = 0;
            let mut x = left;
            while x <= rect.high[0] {
                id = match id {
                    0 => self.by_corner.get(&[x, y]).copied().unwrap_or(0),
                    _ => self.tiles[id as usize].neighbours[Side::Right as usize],
                };
                if self.tiles[id as usize].live != 0 {
                    visit(&self.tiles[id as usize]);
                }
                x += COLUMNS;
            }
            y += ROWS;
        }
    }
}

fn list(tile: &Tile, rect: Rect, found: &mut Vec<Cell>) {
    tile.blocks_within(rect, |block, cells| {
        let cell = |bit: usize| tile.cell(BLOCK_ROWS * block + bit / 32, bit as u32 % 32);
        found.extend(members(cells).map(cell));
    });
}
