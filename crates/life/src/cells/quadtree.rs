//! Cells as a quadtree whose equal squares are stored once, as in a macrocell file.

use dashu_int::UBig;
use indexmap::IndexSet;
use statemill_runtime::Result;

use super::{BoundingBox, Run};

/// A square's side is 2 to the power of its level.
pub type Level = u32;
/// A square's number among the leaves or the branches, as its level says. 0 is an empty square.
pub type Id = u32;
/// The states of 8x8 cells, row by row.
pub type Leaf = [u8; 64];

pub const LEAF_LEVEL: Level = 3;
/// The largest root in a file. It leaves room to grow within an `i128`.
pub const MAX_LEVEL: Level = 120;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Branch {
    pub level: Level,
    /// North-west, north-east, south-west, south-east.
    pub children: [Id; 4],
}

/// A branch's children always have lower numbers than it has.
#[derive(Clone, Debug)]
pub struct Quadtree {
    pub leaves: IndexSet<Leaf, hashbrown::DefaultHashBuilder>,
    pub branches: IndexSet<Branch, hashbrown::DefaultHashBuilder>,
    pub root: Id,
    /// The root's level, which is above that of a leaf.
    pub level: Level,
}

impl Default for Quadtree {
    fn default() -> Self {
        let empty = Branch { level: 0, children: [0; 4] };
        Self {
            leaves: [[0; 64]].into_iter().collect(),
            branches: [empty].into_iter().collect(),
            root: 0,
            level: LEAF_LEVEL + 1,
        }
    }
}

/// Where a root's south-east quarter starts, as in Golly.
pub const ROOT_CENTRE: [i128; 2] = [0, 1];

pub fn root_corner(level: Level) -> [i128; 2] {
    ROOT_CENTRE.map(|centre| centre - (1 << (level - 1)))
}

/// The corner of quarter number `quarter` of the square of `level` at `corner`.
pub fn quarter_corner([x, y]: [i128; 2], level: Level, quarter: usize) -> [i128; 2] {
    [x + ((quarter as i128 % 2) << (level - 1)), y + ((quarter as i128 / 2) << (level - 1))]
}

/// The children of a root's quarter that is empty but for `inner`, at the root's centre.
pub fn facing_the_centre(quarter: usize, inner: Id) -> [Id; 4] {
    std::array::from_fn(|place| if place == 3 - quarter { inner } else { 0 })
}

/// The four of a square's grandchildren that meet at its centre, if the others are empty.
pub fn inner_quarters(quarters: [[Id; 4]; 4]) -> Option<[Id; 4]> {
    let inner = [0, 1, 2, 3].map(|quarter| quarters[quarter][3 - quarter]);
    (0..4)
        .all(|quarter| quarters[quarter] == facing_the_centre(quarter, inner[quarter]))
        .then_some(inner)
}

impl Quadtree {
    pub fn add_leaf(&mut self, leaf: Leaf) -> Id {
        self.leaves.insert_full(leaf).0 as Id
    }

    pub fn add_branch(&mut self, level: Level, children: [Id; 4]) -> Id {
        if children == [0; 4] {
            0
        } else {
            self.branches.insert_full(Branch { level, children }).0 as Id
        }
    }

    pub fn children(&self, branch: Id) -> [Id; 4] {
        self.branches[branch as usize].children
    }

    /// Puts the same cells under a root of twice the side.
    pub fn grow(&mut self) {
        let quarters = self.children(self.root);
        let children = [0, 1, 2, 3].map(|quarter| {
            self.add_branch(self.level, facing_the_centre(quarter, quarters[quarter]))
        });
        self.level += 1;
        self.root = self.add_branch(self.level, children);
    }

    /// The same cells under the smallest root, without unused squares, numbered depth first.
    pub fn canonical(&self) -> Self {
        let mut quarters = self.children(self.root);
        let mut level = self.level;
        while level > LEAF_LEVEL + 1
            && let Some(inner) = inner_quarters(quarters.map(|quarter| self.children(quarter)))
        {
            quarters = inner;
            level -= 1;
        }
        let mut copy = Self { level, ..Self::default() };
        let mut ids = vec![0; self.branches.len()];
        let children =
            quarters.map(|quarter| self.copy_square(level - 1, quarter, &mut copy, &mut ids));
        copy.root = copy.add_branch(level, children);
        copy
    }

    /// `ids` holds each branch's number in `copy`, or 0 if it has none yet.
    fn copy_square(&self, level: Level, id: Id, copy: &mut Self, ids: &mut [Id]) -> Id {
        if level == LEAF_LEVEL {
            return copy.add_leaf(self.leaves[id as usize]);
        }
        if id != 0 && ids[id as usize] == 0 {
            let children =
                self.children(id).map(|child| self.copy_square(level - 1, child, copy, ids));
            ids[id as usize] = copy.add_branch(level, children);
        }
        ids[id as usize]
    }

    /// A value for each leaf and for each branch, worked out from the leaves up.
    pub fn fold<T>(
        &self,
        of_leaf: impl Fn(&Leaf) -> T,
        of_branch: impl Fn(Level, [&T; 4]) -> T,
    ) -> Folded<T> {
        let leaves = self.leaves.iter().map(&of_leaf).collect();
        let mut folded = Folded { leaves, branches: vec![of_leaf(&[0; 64])] };
        for branch in self.branches.iter().skip(1) {
            let value = of_branch(
                branch.level,
                branch.children.map(|child| folded.get(branch.level - 1, child)),
            );
            folded.branches.push(value);
        }
        folded
    }

    pub fn population(&self) -> UBig {
        let live = |leaf: &Leaf| leaf.iter().filter(|&&state| state != 0).count().into();
        self.fold(live, |_, parts: [&UBig; 4]| parts.into_iter().sum())
            .get(self.level, self.root)
            .clone()
    }

    pub fn highest_state(&self) -> u8 {
        self.leaves.iter().flatten().copied().max().unwrap_or(0)
    }

    pub fn bounds(&self) -> Option<BoundingBox> {
        let of_leaf = |leaf: &Leaf| {
            let rows = leaf.as_chunks::<8>().0.iter().map(|&row| u64::from_le_bytes(row));
            let top = rows.clone().position(|row| row != 0)?;
            let bottom = rows.clone().rposition(|row| row != 0)?;
            let columns = rows.fold(0, |columns, row| columns | row);
            let [left, right] =
                [columns.trailing_zeros(), columns.ilog2()].map(|bit| i128::from(bit / 8));
            Some(BoundingBox::from_corners([left, top as i128], [right, bottom as i128]))
        };
        let of_branch = |level, parts: [&Option<BoundingBox>; 4]| {
            let moved = (0..4).filter_map(|quarter| {
                Some(parts[quarter].as_ref()?.moved(quarter_corner([0; 2], level, quarter)))
            });
            moved.reduce(BoundingBox::union)
        };
        self.fold(of_leaf, of_branch)
            .get(self.level, self.root)
            .map(|bounds| bounds.moved(root_corner(self.level)))
    }

    pub fn for_each_run(&self, visit: &mut dyn FnMut(Run) -> Result<()>) -> Result<()> {
        let [x, y] = root_corner(self.level);
        self.visit_band(self.level, y, &[(x, self.root)], visit)
    }

    /// Visits the rows of `squares`, which stand side by side from row `y` down.
    fn visit_band(
        &self,
        level: Level,
        y: i128,
        squares: &[(i128, Id)],
        visit: &mut dyn FnMut(Run) -> Result<()>,
    ) -> Result<()> {
        if level == LEAF_LEVEL {
            return (0..8).try_for_each(|row| self.visit_row(y, row, squares, visit));
        }
        for half in 0..2 {
            let mut quarters = Vec::new();
            for &(x, id) in squares {
                let children = [0, 1].map(|side| {
                    (x + ((side as i128) << (level - 1)), self.children(id)[2 * half + side])
                });
                quarters.extend(children.into_iter().filter(|&(_, child)| child != 0));
            }
            if !quarters.is_empty() {
                self.visit_band(level - 1, y + ((half as i128) << (level - 1)), &quarters, visit)?;
            }
        }
        Ok(())
    }

    fn visit_row(
        &self,
        top: i128,
        row: usize,
        leaves: &[(i128, Id)],
        visit: &mut dyn FnMut(Run) -> Result<()>,
    ) -> Result<()> {
        let mut open: Option<Run> = None;
        for &(left, id) in leaves {
            for (x, &state) in (left..)
                .zip(&self.leaves[id as usize][8 * row..][..8])
                .filter(|&(_, &state)| state != 0)
            {
                if let Some(ended) = Run::extend(&mut open, [x, top + row as i128], state) {
                    visit(ended)?;
                }
            }
        }
        open.map_or(Ok(()), visit)
    }
}

/// What [`Quadtree::fold`] worked out.
pub struct Folded<T> {
    leaves: Vec<T>,
    branches: Vec<T>,
}

impl<T> Folded<T> {
    pub fn get(&self, level: Level, id: Id) -> &T {
        &(if level == LEAF_LEVEL { &self.leaves } else { &self.branches })[id as usize]
    }
}
