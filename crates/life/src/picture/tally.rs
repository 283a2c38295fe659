//! Counting the cells in each block of a view.

use super::View;
use crate::cells::quadtree::{
    Folded, Id, LEAF_LEVEL, Level, Quadtree, quarter_corner, root_corner,
};
use crate::cells::{Cells, Grid, Run, Store};

/// For each block its live cells, or its state where it is a single cell.
pub struct Tally {
    pub values: Vec<f64>,
    /// In the coordinates of the cells' store.
    corner: [i128; 2],
    blocks: [usize; 2],
    shrinking: u32,
}

impl Tally {
    pub fn new(cells: &Cells, view: View) -> Self {
        let corner = [0, 1].map(|axis| view.corner()[axis] - cells.origin[axis]);
        let blocks = view.blocks();
        let mut tally = Self {
            values: vec![0.0; blocks[0] * blocks[1]],
            corner,
            blocks,
            shrinking: view.shrinking(),
        };
        match &cells.store {
            Store::Grid(grid) => tally.add_grid(grid),
            Store::Tree(tree) => {
                let live =
                    |leaf: &[u8; 64]| leaf.iter().filter(|&&state| state != 0).count() as f64;
                let populations = tree.fold(live, |_, parts: [&f64; 4]| parts.into_iter().sum());
                tally.add_square(
                    tree,
                    &populations,
                    tree.root,
                    tree.level,
                    root_corner(tree.level),
                );
            }
            Store::Runs(runs) => {
                let add = &mut |run| {
                    tally.add_run(run);
                    Ok(())
                };
                runs.for_each_run(add).expect("adding does not fail");
            }
        }
        tally
    }

    /// The blocks along `axis` that `len` cells from `start` touch, each with its share of them.
    fn overlaps(
        &self,
        axis: usize,
        start: i128,
        len: i128,
    ) -> impl Iterator<Item = (usize, std::ops::Range<i128>)> + use<> {
        let corner = self.corner[axis];
        let shrinking = self.shrinking;
        let first = ((start - corner) >> shrinking).max(0);
        let last = ((start + len - 1 - corner) >> shrinking).min(self.blocks[axis] as i128 - 1);
        (first..=last).map(move |block| {
            (
                block as usize,
                start.max(corner + (block << shrinking))
                    ..(start + len).min(corner + ((block + 1) << shrinking)),
            )
        })
    }

    fn add_run(&mut self, run: Run) {
        for (row, _) in self.overlaps(1, run.y, 1) {
            for (column, cells) in self.overlaps(0, run.x, run.len.into()) {
                let value =
                    if self.shrinking == 0 { run.state.into() } else { cells.end - cells.start };
                self.values[row * self.blocks[0] + column] += value as f64;
            }
        }
    }

    fn add_grid(&mut self, grid: &Grid) {
        let columns: Vec<_> = self
            .overlaps(0, 0, grid.width.into())
            .map(|(block, cells)| (block, cells.start as u64..cells.end as u64))
            .collect();
        for (row, cell_rows) in self.overlaps(1, 0, grid.height.into()) {
            for y in cell_rows.start as u64..cell_rows.end as u64 {
                for (column, cells) in &columns {
                    let value = if self.shrinking == 0 {
                        grid.get([cells.start, y]).into()
                    } else {
                        grid.population_in(cells.clone(), y)
                    };
                    self.values[row * self.blocks[0] + column] += value as f64;
                }
            }
        }
    }

    /// Blocks line up with the squares of their size, except with the root, which is centred.
    fn add_square(
        &mut self,
        tree: &Quadtree,
        populations: &Folded<f64>,
        id: Id,
        level: Level,
        corner: [i128; 2],
    ) {
        let [columns, rows] =
            [0, 1].map(|axis| self.overlaps(axis, corner[axis], 1 << level).next());
        let (Some((column, _)), Some((row, _)), 1..) = (columns, rows, id) else { return };
        if level <= self.shrinking && corner != root_corner(level) {
            self.values[row * self.blocks[0] + column] += populations.get(level, id);
        } else if level == LEAF_LEVEL {
            for (cell, &state) in
                (0..).zip(&tree.leaves[id as usize]).filter(|&(_, &state)| state != 0)
            {
                self.add_run(Run {
                    x: corner[0] + cell % 8,
                    y: corner[1] + cell / 8,
                    len: 1,
                    state,
                });
            }
        } else {
            for (quarter, child) in tree.children(id).into_iter().enumerate() {
                self.add_square(
                    tree,
                    populations,
                    child,
                    level - 1,
                    quarter_corner(corner, level, quarter),
                );
            }
        }
    }
}
