//! Between HashLife's store and the quadtrees of files, whose leaves are a level smaller.

use hashbrown::HashMap;

use super::Halt;
use super::future::MAX_PLANES;
use super::store::{LEAF_LEVEL, Store};
use crate::cells::bits;
use crate::cells::quadtree::{Id, Level, Quadtree};
use crate::setup::Setup;

/// A store with just the squares of `tree`, and its root's number there.
pub fn import(tree: &Quadtree, setup: &Setup) -> Result<(Store, Id), Halt> {
    const SQUARES_PER_CHECK: usize = 1024;
    let planes = setup.circuit.planes();
    let mut store = Store::new(planes);
    let mut ids = vec![0];
    for branch in tree.branches.iter().skip(1) {
        if ids.len().is_multiple_of(SQUARES_PER_CHECK) {
            setup.monitor().check()?;
            store.reserve(SQUARES_PER_CHECK, setup)?;
        }
        let id = if branch.level == LEAF_LEVEL {
            let mut leaf = [[0; 16]; MAX_PLANES];
            for (quarter, child) in branch.children.into_iter().enumerate() {
                for (row, &states) in tree.leaves[child as usize].as_chunks().0.iter().enumerate() {
                    for (bit, plane) in leaf[..planes].iter_mut().enumerate() {
                        let cells = u16::from(bits::gather(states, bit));
                        plane[8 * (quarter / 2) + row] |= cells << (8 * (quarter % 2));
                    }
                }
            }
            store.add_leaf(&leaf[..planes])
        } else {
            store.join(branch.children.map(|child| ids[child as usize]))
        };
        ids.push(id);
    }
    Ok((store, ids[tree.root as usize]))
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
        let children = match level {
            LEAF_LEVEL => [0, 1, 2, 3].map(|quarter| self.quarter_of_leaf(id, quarter)),
            _ => self.store.children(id).map(|child| self.square(child, level - 1)),
        };
        let branch = self.tree.add_branch(level, children);
        self.ids.insert(id, branch);
        branch
    }

    fn quarter_of_leaf(&mut self, id: Id, quarter: usize) -> Id {
        let mut rows = [0u64; 8];
        for (bit, plane) in self.store.leaf(id).iter().enumerate() {
            for (states, cells) in rows.iter_mut().zip(&plane[8 * (quarter / 2)..]) {
                *states |= bits::spread((cells >> (8 * (quarter % 2))) as u8) << bit;
            }
        }
        self.tree.add_leaf(bytemuck::cast(rows.map(u64::to_le_bytes)))
    }
}
