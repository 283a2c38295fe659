//! The tiles that hold cells or border on a change, each linked to its neighbours.

use hashbrown::HashMap;
use statemill_runtime::Result;

use crate::cells::{BoundingBox, Measures, Run, RunList};
use crate::tuning::SPARSE_DEPTH;

/// A tile is stepped with this many of its neighbours' cells on each side, 64x64 in all.
pub const MARGIN: usize = SPARSE_DEPTH;
pub const SIDE: usize = 64 - 2 * MARGIN;
/// Of those 64 columns, or rows, the tile's own.
pub const OWN: u64 = !0 >> (2 * MARGIN) << MARGIN;

/// One bit of the states of a tile's cells. A row is a word, with the margins' bits clear.
pub type Plane = [u64; SIDE];
/// Tile 0 stays empty, and stands for every neighbour that is missing.
pub type Id = u32;
/// The place among its neighbours, row by row, where a tile has itself.
const ITSELF: usize = 4;

/// The rows in which something is found: near the west edge, anywhere, and near the east edge.
pub type Marks = [u64; 3];
pub const MARKED_COLUMNS: [u64; 3] = [OWN & !(OWN << MARGIN), OWN, OWN & !(OWN >> MARGIN)];

#[derive(Clone, Default)]
pub struct Tile {
    /// Its first cell, divided by [`SIDE`].
    place: [i128; 2],
    pub neighbours: [Id; 9],
    /// The rows, margins included, that the last pass changed.
    pub stirred: u64,
    /// Its population after each generation of the last pass that counted it.
    pub counts: [u16; SPARSE_DEPTH],
}

pub struct Tiles {
    plane_count: usize,
    pub tiles: Vec<Tile>,
    planes: Vec<Plane>,
    ids: HashMap<[i128; 2], Id>,
    unused: Vec<Id>,
    /// The tiles that have been stirred.
    pub awake: Vec<Id>,
    /// The places that tiles have ever had.
    hull: Option<BoundingBox>,
}

impl Tiles {
    pub fn new(plane_count: usize) -> Self {
        Self {
            plane_count,
            tiles: vec![Tile::default()],
            planes: vec![[0; SIDE]; plane_count],
            ids: HashMap::new(),
            unused: Vec::new(),
            awake: Vec::new(),
            hull: None,
        }
    }

    /// The memory of one tile, without that of its next generation.
    pub fn bytes_each(plane_count: usize) -> usize {
        plane_count * size_of::<Plane>() + size_of::<Tile>() + 2 * size_of::<([i128; 2], Id)>()
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    /// Whether the system grants the memory for `more` tiles.
    pub fn reserve(&mut self, more: usize) -> bool {
        self.tiles.len() + more < Id::MAX as usize
            && self.tiles.try_reserve(more).is_ok()
            && self.planes.try_reserve(more * self.plane_count).is_ok()
            && self.ids.try_reserve(more).is_ok()
    }

    #[inline(always)]
    pub fn planes(&self, id: Id) -> &[Plane] {
        &self.planes[id as usize * self.plane_count..][..self.plane_count]
    }

    #[inline(always)]
    pub fn planes_mut(&mut self, id: Id) -> &mut [Plane] {
        &mut self.planes[id as usize * self.plane_count..][..self.plane_count]
    }

    /// The cells of row `row` of a tile that are not in state 0.
    fn occupied(&self, id: Id, row: usize) -> u64 {
        self.planes(id).iter().fold(0, |cells, plane| cells | plane[row])
    }

    /// The rectangle that the cells have never left.
    pub fn hull(&self) -> Option<BoundingBox> {
        let BoundingBox { x, y, width, height } = self.hull?;
        let [x, y] = [x, y].map(|place| place * SIDE as i128);
        Some(BoundingBox { x, y, width: width * SIDE as u128, height: height * SIDE as u128 })
    }

    /// The tile at `place`, which is made if there is none.
    fn at(&mut self, place: [i128; 2]) -> Id {
        if let Some(&id) = self.ids.get(&place) {
            return id;
        }
        let id = self.unused.pop().unwrap_or_else(|| {
            self.tiles.push(Tile::default());
            self.planes.resize(self.tiles.len() * self.plane_count, [0; SIDE]);
            self.tiles.len() as Id - 1
        });
        self.ids.insert(place, id);
        let neighbours = std::array::from_fn(|direction| {
            self.ids.get(&towards(place, direction)).copied().unwrap_or(0)
        });
        self.tiles[id as usize] = Tile { place, neighbours, ..Tile::default() };
        self.link(neighbours, id);
        let own = BoundingBox::from_corners(place, place);
        self.hull = Some(self.hull.map_or(own, |hull| hull.union(own)));
        id
    }

    /// Tells the `neighbours` of one place that `id` is there.
    fn link(&mut self, neighbours: [Id; 9], id: Id) {
        for (direction, neighbour) in neighbours.into_iter().enumerate() {
            if neighbour != 0 {
                self.tiles[neighbour as usize].neighbours[2 * ITSELF - direction] = id;
            }
        }
    }

    /// Drops an empty tile, unless it is awake or has cells between two passes.
    pub fn drop_if_idle(&mut self, id: Id) {
        let tile = &self.tiles[id as usize];
        if tile.stirred == 0 && tile.counts == [0; SPARSE_DEPTH] {
            self.ids.remove(&tile.place);
            self.link(tile.neighbours, 0);
            self.unused.push(id);
        }
    }

    /// Wakes every tile that has `marks` of tile `id` in it or in its margins.
    #[inline(always)]
    pub fn stir(&mut self, id: Id, marks: Marks) {
        for (column, rows) in marks.into_iter().enumerate().filter(|&(_, rows)| rows != 0) {
            for (row, rows) in [rows << SIDE, rows, rows >> SIDE].into_iter().enumerate() {
                if rows != 0 {
                    self.stir_neighbour(id, 3 * row + column, rows);
                }
            }
        }
    }

    #[inline(always)]
    fn stir_neighbour(&mut self, id: Id, direction: usize, rows: u64) {
        let tile = &self.tiles[id as usize];
        let neighbour = match tile.neighbours[direction] {
            0 => self.at(towards(tile.place, direction)),
            neighbour => neighbour,
        };
        let stirred = &mut self.tiles[neighbour as usize].stirred;
        if *stirred == 0 {
            self.awake.push(neighbour);
        }
        *stirred |= rows;
    }

    /// The tiles that are in use.
    pub fn ids(&self) -> Vec<Id> {
        (1..self.tiles.len() as Id)
            .filter(|&id| self.tiles[id as usize].neighbours[ITSELF] != 0)
            .collect()
    }

    /// Wakes a tile and those that can see its cells, and forgets its counts.
    pub fn stir_as_new(&mut self, id: Id) {
        self.tiles[id as usize].counts = [0; SPARSE_DEPTH];
        let mut marks = [0, 1 << (MARGIN + SIDE / 2), 0];
        for row in 0..SIDE {
            let cells = self.occupied(id, row);
            for (marks, columns) in marks.iter_mut().zip(MARKED_COLUMNS) {
                *marks |= u64::from(cells & columns != 0) << (MARGIN + row);
            }
        }
        self.stir(id, marks);
    }

    /// Sets as many cells from the start of `run` as lie in one tile, and returns how many.
    pub fn add_start_of(&mut self, run: Run) -> u64 {
        let id = self.at([run.x, run.y].map(|cell| cell.div_euclid(SIDE as i128)));
        let [column, row] = [run.x, run.y].map(|cell| cell.rem_euclid(SIDE as i128) as usize);
        let len = run.len.min((SIDE - column) as u64);
        for (bit, plane) in self.planes_mut(id).iter_mut().enumerate() {
            if run.state >> bit & 1 == 1 {
                plane[row] |= !(!0 << len) << (MARGIN + column);
            }
        }
        len
    }

    pub fn measures(&self) -> Measures {
        let mut population = 0;
        let mut bounds = None;
        for (place, &id) in &self.ids {
            let rows: Plane = std::array::from_fn(|row| self.occupied(id, row));
            let Some(top) = rows.iter().position(|&row| row != 0) else { continue };
            let bottom = rows.iter().rposition(|&row| row != 0).unwrap_or(top);
            let rows = &rows[top..=bottom];
            population += rows.iter().map(|row| u64::from(row.count_ones())).sum::<u64>();
            let columns = rows.iter().fold(0, |columns, row| columns | row) >> MARGIN;
            let own = BoundingBox::from_corners(
                [columns.trailing_zeros().into(), top as i128],
                [columns.ilog2().into(), bottom as i128],
            );
            let own = own.moved(place.map(|place| place * SIDE as i128));
            bounds = Some(bounds.map_or(own, |bounds: BoundingBox| bounds.union(own)));
        }
        Measures { population: population.into(), bounds }
    }

    pub fn to_runs(&self) -> Result<RunList> {
        let mut tiles: Vec<_> = self.ids.iter().map(|(&[x, y], &id)| (y, x, id)).collect();
        tiles.sort_unstable();
        let mut runs = RunList::default();
        let mut open: Option<Run> = None;
        for band in tiles.chunk_by(|a, b| a.0 == b.0) {
            for row in 0..SIDE {
                for &(top, left, id) in band {
                    let mut rest = self.occupied(id, row);
                    while rest != 0 {
                        let column = rest.trailing_zeros();
                        rest &= rest - 1;
                        let bit_of = |plane: &Plane| (plane[row] >> column) as u8 & 1;
                        let planes = self.planes(id).iter().rev();
                        let state = planes.fold(0, |state, plane| state << 1 | bit_of(plane));
                        let x = left * SIDE as i128 + i128::from(column) - MARGIN as i128;
                        let y = top * SIDE as i128 + row as i128;
                        if let Some(ended) = Run::extend(&mut open, [x, y], state) {
                            runs.push(ended)?;
                        }
                    }
                }
            }
        }
        open.map_or(Ok(()), |last| runs.push(last))?;
        Ok(runs)
    }
}

fn towards([x, y]: [i128; 2], direction: usize) -> [i128; 2] {
    [x + (direction % 3) as i128 - 1, y + (direction / 3) as i128 - 1]
}
