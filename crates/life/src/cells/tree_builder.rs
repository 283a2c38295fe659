//! Growing a quadtree from runs in reading order, with one band of squares open at each level.

use std::collections::BTreeMap;

use statemill_runtime::{Result, memory};

use super::quadtree::{Id, LEAF_LEVEL, Leaf, Level, Quadtree, root_corner};
use super::{BoundingBox, Run};

/// The squares of one level that start in one row, by their column among such squares.
struct Band<T> {
    row: i128,
    squares: BTreeMap<i128, T>,
}

pub struct TreeBuilder {
    tree: Quadtree,
    leaves: Band<Leaf>,
    /// From the level above the leaves up to the root's.
    branches: Vec<Band<[Id; 4]>>,
}

impl TreeBuilder {
    /// Makes room for cells within `bounds`.
    pub fn new(bounds: BoundingBox) -> Self {
        let holds = |&level: &Level| {
            let [x, y] = root_corner(level);
            let root = BoundingBox { x, y, width: 1 << level, height: 1 << level };
            root.union(bounds) == root
        };
        let level = (LEAF_LEVEL + 1..).find(holds).expect("coordinates are limited");
        let branches =
            (LEAF_LEVEL..level).map(|_| Band { row: 0, squares: BTreeMap::new() }).collect();
        Self {
            tree: Quadtree { level, ..Quadtree::default() },
            leaves: Band { row: 0, squares: BTreeMap::new() },
            branches,
        }
    }

    pub fn add(&mut self, run: Run) -> Result<()> {
        let [left, top] = root_corner(self.tree.level);
        let (mut x, y) = (run.x - left, run.y - top);
        if y / 8 != self.leaves.row {
            self.close_bands_above(y);
        }
        let end = x + i128::from(run.len);
        // An open leaf takes about twice its size in the map, for eight cells of a row.
        memory::require(
            "a row of the pattern",
            u128::from(run.len) / 4 * size_of::<Leaf>() as u128,
        )?;
        while x < end {
            let len = (8 - x % 8).min(end - x);
            let leaf = self.leaves.squares.entry(x / 8).or_insert([0; 64]);
            leaf[(8 * (y % 8) + x % 8) as usize..][..len as usize].fill(run.state);
            x += len;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Quadtree {
        // No band holds this row, so all are closed.
        self.close_bands_above(-1);
        self.tree
    }

    /// Closes every band that does not hold row `y`, and hands its squares to the level above.
    fn close_bands_above(&mut self, y: i128) {
        let (mut row, tree) =
            (std::mem::replace(&mut self.leaves.row, y >> LEAF_LEVEL), &mut self.tree);
        let leaves = std::mem::take(&mut self.leaves.squares).into_iter();
        let mut closed: Vec<_> =
            leaves.map(|(column, leaf)| (column, tree.add_leaf(leaf))).collect();
        for (level, band) in (LEAF_LEVEL + 1..).zip(&mut self.branches) {
            for (column, id) in closed {
                band.squares.entry(column / 2).or_default()
                    [(2 * (row % 2) + column % 2) as usize] = id;
            }
            if band.row == y >> level {
                return;
            }
            row = std::mem::replace(&mut band.row, y >> level);
            let squares = std::mem::take(&mut band.squares).into_iter();
            closed = squares
                .map(|(column, children)| (column, tree.add_branch(level, children)))
                .collect();
        }
        tree.root = closed.first().map_or(0, |&(_, root)| root);
    }
}
