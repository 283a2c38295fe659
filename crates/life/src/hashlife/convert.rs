//! Between HashLife's store and the quadtrees of files, whose leaves are a level smaller.

use hashbrown::HashMap;

use super::Halt;
use super::future::MAX_PLANES;
use super::store::{LEAF_LEVEL, Store};
use crate::cells::quadtree::{Id, Level, Quadtree};
use crate::world::World;

/// Multiplying by this gathers the low bits of eight bytes in the top byte.
const GATHER: u64 = 0x0102_0408_1020_4080;
const LOW_BITS: u64 = 0x0101_0101_0101_0101;

/// A store with just the squares of `tree`, and its root's number there.
pub fn import(tree: &Quadtree, world: &World) -> Result<(Store, Id), Halt> {
    const SQUARES_PER_CHECK: usize = 1024;
    let planes = world.circuit.planes();
    let (mut store, mut ids) = (Store::new(planes), vec![0]);
    for branch in tree.branches.iter().skip(1) {
        if ids.len().is_multiple_of(SQUARES_PER_CHECK) {
            world.monitor().check()?;
            store.reserve(SQUARES_PER_CHECK, world)?;
        }
        let id = if branch.level == LEAF_LEVEL {
            let mut leaf = [[0; 16]; MAX_PLANES];
            for (quarter, child) in branch.children.into_iter().enumerate() {
                for (row, &states) in tree.leaves[child as usize].as_chunks().0.iter().enumerate() {
                    for (bit, plane) in leaf[..planes].iter_mut().enumerate() {
                        let cells = (u64::from_le_bytes(states) >> bit & LOW_BITS)
                            .wrapping_mul(GATHER)
                            >> 56;
                        plane[8 * (quarter / 2) + row] |= (cells as u16) << (8 * (quarter % 2));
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
        let mut states = [0; 64];
        for (bit, plane) in self.store.leaf(id).iter().enumerate() {
            for (states, cells) in states.chunks_mut(8).zip(&plane[8 * (quarter / 2)..]) {
                for (column, state) in states.iter_mut().enumerate() {
                    *state |= ((cells >> (8 * (quarter % 2) + column)) as u8 & 1) << bit;
                }
            }
        }
        self.tree.add_leaf(states)
    }
}
