//! The three ways in which cells are held, behind one type.

pub mod bits;
mod grid;
mod measures;
pub mod quadtree;
mod run;
mod run_list;
mod tree_builder;

use std::sync::Arc;

pub use grid::Grid;
pub(crate) use measures::Measures;
pub use measures::{BoundingBox, Population};
use quadtree::Quadtree;
pub use run::Run;
pub use run_list::RunList;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use tree_builder::TreeBuilder;

/// No file may place a cell further than this from the origin.
pub const MAX_COORDINATE: i128 = 1 << 112;
/// No pattern may be older than this, so none travels much further.
pub const MAX_GENERATION: u128 = 1 << 110;

#[derive(Clone, Debug)]
pub enum Store {
    /// As text files list them.
    Runs(Arc<RunList>),
    /// As the dense engines step them.
    Grid(Arc<Grid>),
    /// As HashLife steps them.
    Tree(Arc<Quadtree>),
}

#[derive(Clone, Debug)]
pub struct Cells {
    pub store: Store,
    /// Where the store's own (0, 0) lies.
    pub origin: [i128; 2],
}

impl Default for Cells {
    fn default() -> Self {
        Store::Runs(Arc::default()).into()
    }
}

impl From<Store> for Cells {
    fn from(store: Store) -> Self {
        Self { store, origin: [0; 2] }
    }
}

impl Cells {
    pub fn moved(&self, by: [i128; 2]) -> Self {
        Self { store: self.store.clone(), origin: [0, 1].map(|axis| self.origin[axis] + by[axis]) }
    }

    pub fn bounds(&self) -> Option<BoundingBox> {
        let bounds = match &self.store {
            Store::Runs(runs) => runs.bounds(),
            Store::Grid(grid) => grid.bounds(),
            Store::Tree(tree) => tree.bounds(),
        };
        bounds.map(|bounds| bounds.moved(self.origin))
    }

    pub fn is_too_far(&self) -> bool {
        let corners = self.bounds().into_iter().flat_map(|bounds| [bounds.first(), bounds.last()]);
        corners.flatten().any(|coordinate| coordinate.abs() > MAX_COORDINATE)
    }

    pub fn population(&self) -> Population {
        Population(match &self.store {
            Store::Runs(runs) => runs.population().into(),
            Store::Grid(grid) => grid.population().into(),
            Store::Tree(tree) => tree.population(),
        })
    }

    pub(crate) fn measures(&self) -> Measures {
        Measures { population: self.population(), bounds: self.bounds() }
    }

    pub fn highest_state(&self) -> u8 {
        match &self.store {
            Store::Runs(runs) => runs.highest_state(),
            Store::Tree(tree) => tree.highest_state(),
            Store::Grid(grid) => grid.highest_state(),
        }
    }

    /// Visits the runs in reading order, until `visit` fails.
    pub fn for_each_run(&self, mut visit: impl FnMut(Run) -> Result<()>) -> Result<()> {
        let moved = &mut |run: Run| {
            visit(Run { x: run.x + self.origin[0], y: run.y + self.origin[1], ..run })
        };
        match &self.store {
            Store::Runs(runs) => runs.for_each_run(moved),
            Store::Grid(grid) => grid.for_each_run(moved),
            Store::Tree(tree) => tree.for_each_run(moved),
        }
    }

    /// Puts the states of `area` into `states`, row by row. They must be zeros.
    pub fn read_states(&self, area: BoundingBox, states: &mut [u8]) -> Result<()> {
        // The part of a run that lies in the area: its first column, and its states.
        let clip = |x: i128, y: i128, len: u64| {
            let row = u128::try_from(y - area.y).ok().filter(|&row| row < area.height)?;
            let [start, end] = [x, x + i128::from(len)]
                .map(|edge| (edge - area.x).clamp(0, area.width as i128) as usize);
            let row_start = (row * area.width) as usize;
            (start < end).then(|| (area.x + start as i128, row_start + start..row_start + end))
        };
        let Store::Grid(grid) = &self.store else {
            return self.for_each_run(|run| {
                if let Some((_, places)) = clip(run.x, run.y, run.len) {
                    states[places].fill(run.state);
                }
                Ok(())
            });
        };
        let [left, top] = self.origin;
        for y in 0..grid.height {
            if let Some((x, places)) = clip(left, top + i128::from(y), grid.width) {
                grid.read_states([(x - left) as u64, y], &mut states[places]);
            }
        }
        Ok(())
    }

    /// Whether the same cells are in the same states.
    pub fn same_as(&self, other: &Self) -> Result<bool> {
        if let (Store::Grid(own), Store::Grid(others)) = (&self.store, &other.store)
            && self.origin == other.origin
            && own == others
        {
            return Ok(true);
        }
        let own = self.to_tree(|| Ok(()))?.canonical();
        let others = other.to_tree(|| Ok(()))?.canonical();
        Ok(own.leaves.iter().eq(&others.leaves) && own.branches.iter().eq(&others.branches))
    }

    /// The cells on a grid of `size` whose corner is at `corner`. All of them must lie on it.
    pub fn to_grid(
        &self,
        corner: [i128; 2],
        size: [u64; 2],
        planes: usize,
        monitor: Monitor,
    ) -> Result<Grid> {
        let mut grid = Grid::new(size, planes)?;
        let place = |x: i128, y: i128| [(x - corner[0]) as u64, (y - corner[1]) as u64];
        if let Store::Grid(source) = &self.store {
            if let Some(area) = source.bounds() {
                grid.copy_from(
                    place(area.x + self.origin[0], area.y + self.origin[1]),
                    source,
                    area,
                );
            }
        } else {
            self.for_each_run(|run| {
                monitor.check().map(|()| grid.fill(place(run.x, run.y), run.len, run.state))
            })?;
        }
        Ok(grid)
    }

    /// `check` is called all along, so that it can stop the work.
    pub fn to_tree(&self, check: impl Fn() -> Result<()>) -> Result<Arc<Quadtree>> {
        if let (Store::Tree(tree), [0, 0]) = (&self.store, self.origin) {
            return Ok(tree.clone());
        }
        let Some(bounds) = self.bounds() else { return Ok(Arc::default()) };
        let mut builder = TreeBuilder::new(bounds);
        self.for_each_run(|run| check().map(|()| builder.add(run)))?;
        Ok(Arc::new(builder.finish()))
    }
}
