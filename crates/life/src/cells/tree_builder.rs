//! Growing a quadtree from runs in reading order, with one band of squares open at each level.

use std::collections::BTreeMap;
use std::ops::Range;

use bytemuck::Zeroable;

use super::quadtree::{Id, LEAF_LEVEL, Leaf, Level, Quadtree, root_corner};
use super::{BoundingBox, Run};

/// The squares of one level that start in one row.
struct Band<T> {
    row: i128,
    /// Each stands in all columns from its key up to the next key, so a long run costs little.
    squares: BTreeMap<i128, T>,
}

impl<T: Copy + Zeroable + PartialEq> Band<T> {
    fn new() -> Self {
        Self { row: 0, squares: BTreeMap::new() }
    }

    fn change(&mut self, columns: Range<i128>, change: impl FnMut(&mut T)) {
        if columns.is_empty() {
            return;
        }
        for column in [columns.end, columns.start] {
            match self.squares.range(..=column).next_back() {
                Some((&start, _)) if start == column => {}
                before => {
                    _ = self
                        .squares
                        .insert(column, before.map_or(T::zeroed(), |(_, &square)| square))
                }
            }
        }
        self.squares.range_mut(columns).map(|(_, square)| square).for_each(change);
    }

    /// Empties the band, and returns what `store` makes of each square that has cells.
    fn close(&mut self, mut store: impl FnMut(T) -> Id) -> Vec<(Range<i128>, Id)> {
        let squares = std::mem::take(&mut self.squares);
        (squares.iter().zip(squares.keys().skip(1)))
            .filter(|((_, square), _)| **square != T::zeroed())
            .map(|((&start, &square), &end)| (start..end, store(square)))
            .collect()
    }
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
        let branches = (LEAF_LEVEL..level).map(|_| Band::new()).collect();
        Self { tree: Quadtree { level, ..Quadtree::default() }, leaves: Band::new(), branches }
    }

    pub fn add(&mut self, run: Run) {
        let [left, top] = root_corner(self.tree.level);
        let mut x = run.x - left;
        let y = run.y - top;
        if y / 8 != self.leaves.row {
            self.close_bands_above(y);
        }
        let end = x + i128::from(run.len);
        while x < end {
            let len = (8 - x % 8).min(end - x);
            let leaves = if len == 8 { (end - x) / 8 } else { 1 };
            self.leaves.change(x / 8..x / 8 + leaves, |leaf| {
                leaf[(8 * (y % 8) + x % 8) as usize..][..len as usize].fill(run.state);
            });
            x += leaves * len;
        }
    }

    pub fn finish(mut self) -> Quadtree {
        // No band holds this row, so all are closed.
        self.close_bands_above(-1);
        self.tree
    }

    /// Closes every band that does not hold row `y`, and hands its squares to the level above.
    fn close_bands_above(&mut self, y: i128) {
        let mut row = std::mem::replace(&mut self.leaves.row, y >> LEAF_LEVEL);
        let tree = &mut self.tree;
        let mut closed = self.leaves.close(|leaf| tree.add_leaf(leaf));
        for (level, band) in (LEAF_LEVEL + 1..).zip(&mut self.branches) {
            for (columns, id) in closed {
                for side in [0, 1] {
                    let parents = (columns.start + 1 - side) / 2..(columns.end + 1 - side) / 2;
                    band.change(parents, |children| children[(2 * (row % 2) + side) as usize] = id);
                }
            }
            if band.row == y >> level {
                return;
            }
            row = std::mem::replace(&mut band.row, y >> level);
            closed = band.close(|children| tree.add_branch(level, children));
        }
        tree.root = closed.first().map_or(0, |&(_, root)| root);
    }
}
