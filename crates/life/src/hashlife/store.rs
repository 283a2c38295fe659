//! Squares of cells, each stored once, with what is known of their futures.

use hashbrown::HashTable;

use super::Halt;
use crate::cells::quadtree::{Id, Level};
use crate::setup::Setup;

/// A leaf is 16x16 cells, so that the smallest step is worth a vector.
pub const LEAF_LEVEL: Level = 4;
/// One plane of a leaf, a row to a word.
pub type LeafPlane = [u16; 16];
/// Set in a leaf's number. So children tell their parent's level, and it need not be stored.
const LEAF_MARK: Id = 1 << 31;
/// Stands for a future that has not been worked out.
pub const UNKNOWN: Id = Id::MAX;

#[derive(Clone, Copy)]
#[repr(align(32))]
pub struct Branch {
    pub children: [Id; 4],
    /// The centre, a quarter of the side's generations later.
    pub distant: Id,
    /// The centre after the shorter step that `near_step` names.
    pub near: Id,
    pub near_step: u32,
    /// Kept so that the table can grow without hashing again.
    hash: u32,
}

/// Number 0 is the empty square of every level.
pub struct Store {
    planes: usize,
    branches: Vec<Branch>,
    branch_table: HashTable<Id>,
    leaves: Vec<LeafPlane>,
    leaf_table: HashTable<Id>,
}

impl Store {
    pub fn new(planes: usize) -> Self {
        let empty = Branch { children: [0; 4], distant: 0, near: 0, near_step: 0, hash: 0 };
        Self {
            planes,
            branches: vec![empty],
            branch_table: HashTable::new(),
            leaves: vec![[0; 16]; planes],
            leaf_table: HashTable::new(),
        }
    }

    /// The memory in use, with a place in a half-full table for each square.
    pub fn bytes(&self) -> u128 {
        const TABLE_BYTES: usize = 2 * (size_of::<Id>() + 1);
        (self.branches.len() * (size_of::<Branch>() + TABLE_BYTES)
            + self.leaves.len() * (size_of::<LeafPlane>() + TABLE_BYTES)) as u128
    }

    /// Makes sure that `more` squares of either kind can be added, if the job may have them.
    pub fn reserve(&mut self, more: usize, setup: &Setup) -> Result<(), Halt> {
        let Self { planes, branches, branch_table, leaves, leaf_table } = self;
        let has_room = branches.len().max(leaves.len()) + more < LEAF_MARK as usize
            && branches.try_reserve(more).is_ok()
            && leaves.try_reserve(more * *planes).is_ok()
            && branch_table.try_reserve(more, |&id| spread(branches[id as usize].hash)).is_ok()
            && leaf_table.try_reserve(more, |&id| hash_leaf(leaf_in(leaves, *planes, id))).is_ok();
        if has_room && setup.memory.allows(self.bytes()) { Ok(()) } else { Err(Halt::Full) }
    }

    #[inline(always)]
    pub fn branch(&mut self, id: Id) -> &mut Branch {
        &mut self.branches[id as usize]
    }

    #[inline(always)]
    pub fn children(&self, id: Id) -> [Id; 4] {
        self.branches[id as usize].children
    }

    #[inline(always)]
    pub fn leaf(&self, id: Id) -> &[LeafPlane] {
        leaf_in(&self.leaves, self.planes, id)
    }

    #[inline(always)]
    pub fn join(&mut self, children: [Id; 4]) -> Id {
        if children == [0; 4] {
            return 0;
        }
        let [north, south] = bytemuck::cast::<_, [u64; 2]>(children);
        let hash = mix(north, south) as u32;
        let branches = &mut self.branches;
        if let Some(&id) =
            self.branch_table.find(spread(hash), |&id| branches[id as usize].children == children)
        {
            return id;
        }
        let id = branches.len() as Id;
        branches.push(Branch {
            children,
            distant: UNKNOWN,
            near: UNKNOWN,
            near_step: u32::MAX,
            hash,
        });
        self.branch_table.insert_unique(spread(hash), id, |&id| spread(branches[id as usize].hash));
        id
    }

    #[inline(always)]
    pub fn add_leaf(&mut self, leaf: &[LeafPlane]) -> Id {
        if leaf.iter().all(|plane| *plane == [0; 16]) {
            return 0;
        }
        let hash = hash_leaf(leaf);
        let leaves = &mut self.leaves;
        let planes = self.planes;
        if let Some(&id) = self
            .leaf_table
            .find(hash, |&id| leaf_in(leaves, planes, id).iter().zip(leaf).all(|(a, b)| a == b))
        {
            return id;
        }
        let id = LEAF_MARK | (leaves.len() / planes) as Id;
        leaves.extend_from_slice(leaf);
        self.leaf_table.insert_unique(hash, id, |&id| hash_leaf(leaf_in(leaves, planes, id)));
        id
    }
}

#[inline(always)]
fn leaf_in(leaves: &[LeafPlane], planes: usize, id: Id) -> &[LeafPlane] {
    &leaves[(id & !LEAF_MARK) as usize * planes..][..planes]
}

#[inline(always)]
fn hash_leaf(leaf: &[LeafPlane]) -> u64 {
    leaf.iter().fold(0, |hash, &plane| {
        let [a, b, c, d] = bytemuck::cast::<_, [u64; 4]>(plane);
        mix(mix(a ^ hash, b), mix(c, d))
    })
}

/// A folded product. The constants, digits of π, keep small numbers from giving small products.
#[inline(always)]
fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x1319_8a2e_0370_7344);
    product as u64 ^ (product >> 64) as u64
}

/// The table takes its bucket from the lowest bits of a hash and its tag from the highest.
#[inline(always)]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
