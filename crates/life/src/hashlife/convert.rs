//! Between HashLife's store and the quadtrees of files, whose leaves are 8x8 cells.

use hashbrown::HashMap;

use super::leaves::{BYTE_WORDS, Leaves, MAX_LEAF_WORDS, PLANE_WORDS};
use super::store::{Claims, Store};
use super::table::Full;
use crate::cells::bits;
use crate::cells::quadtree::{Branch, Id, LEAF_LEVEL, Leaf, Level, Quadtree};

/// The numbers in a store of the squares of a tree, as far as they have been added.
pub struct Import<'a> {
    tree: &'a Quadtree,
    /// Only a store whose own leaves are smaller has these.
    leaves: Vec<Id>,
    branches: Vec<Id>,
}

impl<'a> Import<'a> {
    pub fn new(tree: &'a Quadtree) -> Self {
        Self { tree, leaves: Vec::new(), branches: vec![0] }
    }

    /// Adds some more squares. Returns the root once they are all there.
    pub fn advance(&mut self, store: &Store, claims: &mut Claims) -> Result<Option<Id>, Full> {
        const SQUARES_AT_ONCE: usize = 1024;
        let tree = self.tree;
        for _ in 0..SQUARES_AT_ONCE {
            if let (Leaves::Bytes, Some(leaf)) =
                (store.leaves, tree.leaves.get_index(self.leaves.len()))
            {
                self.leaves.push(add_bytes(store, leaf, claims)?);
            } else if let Some(&branch) = tree.branches.get_index(self.branches.len()) {
                self.branches.push(self.add_branch(store, branch, claims)?);
            } else {
                return Ok(Some(self.branches[tree.root as usize]));
            }
        }
        Ok(None)
    }

    fn add_branch(&self, store: &Store, branch: Branch, claims: &mut Claims) -> Result<Id, Full> {
        let is_lowest = branch.level == LEAF_LEVEL + 1;
        let (Leaves::Planes(planes), true) = (store.leaves, is_lowest) else {
            let ids = if is_lowest { &self.leaves } else { &self.branches };
            return store.join(branch.children.map(|child| ids[child as usize]), claims);
        };
        let leaf = &mut [0; MAX_LEAF_WORDS][..planes * PLANE_WORDS];
        let rows: &mut [[u16; 16]] = bytemuck::cast_slice_mut(leaf);
        for (quarter, child) in branch.children.into_iter().enumerate() {
            for (row, &states) in self.tree.leaves[child as usize].as_chunks().0.iter().enumerate()
            {
                for (bit, plane) in rows.iter_mut().enumerate() {
                    let cells = u16::from(bits::gather(states, bit));
                    plane[8 * (quarter / 2) + row] |= cells << (8 * (quarter % 2));
                }
            }
        }
        store.add_leaf(leaf, claims)
    }
}

/// Which four cells of a tree's leaf are that `row` of its `quarter`.
fn half_row(quarter: usize, row: usize) -> usize {
    2 * (quarter / 2 * 4 + row) + quarter % 2
}

fn add_bytes(store: &Store, leaf: &Leaf, claims: &mut Claims) -> Result<Id, Full> {
    let mut quarters = [0; 4];
    for (quarter, id) in quarters.iter_mut().enumerate() {
        let rows = [0, 1, 2, 3].map(|row| leaf.as_chunks::<4>().0[half_row(quarter, row)]);
        *id = store.add_leaf(&bytemuck::cast::<_, [u64; BYTE_WORDS]>(rows), claims)?;
    }
    store.join(quarters, claims)
}

/// The squares that `root` is made of.
pub fn export(store: &Store, root: Id, level: Level) -> Quadtree {
    let mut export = Export {
        store,
        tree: Quadtree { level, ..Quadtree::default() },
        ids: HashMap::from([(0, 0)]),
    };
    export.tree.root = export.square(root, level);
    export.tree
}

struct Export<'a> {
    store: &'a Store,
    tree: Quadtree,
    ids: HashMap<Id, Id>,
}

impl Export<'_> {
    fn square(&mut self, id: Id, level: Level) -> Id {
        if let Some(&known) = self.ids.get(&id) {
            return known;
        }
        let square = if level == LEAF_LEVEL {
            self.leaf_of_bytes(id)
        } else if level == self.store.leaves.level() {
            let children = [0, 1, 2, 3].map(|quarter| self.quarter_of_planes(id, quarter));
            self.tree.add_branch(level, children)
        } else {
            let children = self.store.children(id).map(|child| self.square(child, level - 1));
            self.tree.add_branch(level, children)
        };
        self.ids.insert(id, square);
        square
    }

    fn leaf_of_bytes(&mut self, id: Id) -> Id {
        let mut leaf = [0u32; 16];
        for (quarter, child) in self.store.children(id).into_iter().enumerate() {
            let rows: &[u32] = bytemuck::cast_slice(self.store.leaf(child, BYTE_WORDS));
            (0..4).for_each(|row| leaf[half_row(quarter, row)] = rows[row]);
        }
        self.tree.add_leaf(bytemuck::cast(leaf))
    }

    fn quarter_of_planes(&mut self, id: Id, quarter: usize) -> Id {
        let planes: &[[u16; 16]] =
            bytemuck::cast_slice(self.store.leaf(id, self.store.leaves.words()));
        let mut rows = [0u64; 8];
        for (bit, plane) in planes.iter().enumerate() {
            for (states, cells) in rows.iter_mut().zip(&plane[8 * (quarter / 2)..]) {
                *states |= bits::spread((cells >> (8 * (quarter % 2))) as u8) << bit;
            }
        }
        self.tree.add_leaf(bytemuck::cast(rows.map(u64::to_le_bytes)))
    }
}
