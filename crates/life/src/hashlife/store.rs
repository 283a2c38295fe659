//! Squares of cells, each stored once, with what is known of their futures.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use statemill_runtime::memory::Limit;

use super::leaves::Leaves;
use super::table::{Claim, Full, GROUP, Table};
use crate::cells::quadtree::Id;
use crate::tuning::hashlife::{FIRST_CAPACITY, QUICK_GROWTH_BYTES};

/// Set in a leaf's number. So children tell their parent's level, and it need not be stored.
const LEAF_MARK: Id = 1 << 31;
const MAX_CAPACITY: usize = LEAF_MARK as usize - GROUP;

/// The places of the two tables.
pub const BRANCHES: usize = 0;
pub const LEAVES: usize = 1;
/// What a thread has claimed of each.
pub type Claims = [Claim; 2];

/// Number 0 is the empty square of every level.
pub struct Store {
    pub leaves: Leaves,
    /// A branch has two words of children, and then two [`Future`]s.
    pub tables: [Table; 2],
}

impl Store {
    pub fn new(leaves: Leaves, limit: &Limit) -> io::Result<Self> {
        let capacity =
            if limit.allows(1024 * FIRST_CAPACITY as u128) { FIRST_CAPACITY } else { GROUP };
        let words = leaves.words();
        Ok(Self {
            leaves,
            tables: [Table::new(4, 2, capacity)?, Table::new(words, words, capacity)?],
        })
    }

    /// The table of a square, and its number there.
    #[inline(always)]
    pub fn place(id: Id) -> (usize, Id) {
        (if id & LEAF_MARK == 0 { BRANCHES } else { LEAVES }, id & !LEAF_MARK)
    }

    #[inline(always)]
    pub fn branches(&self) -> Branches<'_> {
        Branches(self.tables[BRANCHES].items().as_chunks().0)
    }

    #[inline(always)]
    pub fn children(&self, id: Id) -> [Id; 4] {
        self.branches().children(id)
    }

    #[inline(always)]
    pub fn futures(&self, id: Id) -> [Future<'_>; 2] {
        self.branches().futures(id)
    }

    /// The first `len` words of a leaf.
    #[inline(always)]
    pub fn leaf(&self, id: Id, len: usize) -> &[u64] {
        let words = self.tables[LEAVES].words(id & !LEAF_MARK, len);
        // SAFETY: a leaf is only written before it has a number, and only freed by way of `&mut`.
        unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), len) }
    }

    #[inline(always)]
    pub fn prefetch(&self, id: Id) {
        let (table, number) = Self::place(id);
        self.tables[table].prefetch_item(number);
    }

    pub fn join(&self, children: [Id; 4], claims: &mut Claims) -> Result<Id, Full> {
        let mut id = [0];
        self.join_all(&[children], &mut id, claims).map(|()| id[0])
    }

    pub fn add_leaf(&self, leaf: &[u64], claims: &mut Claims) -> Result<Id, Full> {
        let mut id = [0];
        self.add_leaves(leaf, leaf.len(), &mut id, claims).map(|()| id[0])
    }

    /// Fills `ids` with the squares that have `blocks` as their children.
    #[inline(never)]
    pub fn join_all(
        &self,
        blocks: &[[Id; 4]],
        ids: &mut [Id],
        claims: &mut Claims,
    ) -> Result<(), Full> {
        let key = |place: usize| bytemuck::cast::<_, [u64; 2]>(blocks[place]);
        self.tables[BRANCHES].add_all(key, 0, ids, &mut claims[BRANCHES])
    }

    /// Fills `ids` with the leaves whose `words` follow one another, `len` for each.
    #[inline(always)]
    pub fn add_leaves(
        &self,
        words: &[u64],
        len: usize,
        ids: &mut [Id],
        claims: &mut Claims,
    ) -> Result<(), Full> {
        let key = |place: usize| &words[place * len..][..len];
        self.tables[LEAVES].add_all(key, LEAF_MARK, ids, &mut claims[LEAVES])
    }

    pub fn take_back(&mut self, claims: &mut Claims) {
        self.tables.iter_mut().zip(claims).for_each(|(table, claim)| table.take_back(claim));
    }

    fn bytes(&self) -> usize {
        self.tables.iter().map(|table| table.capacity() * table.item_bytes()).sum()
    }

    /// Enlarges the tables in proportion to their use. Says whether each has room again.
    pub fn grow(&mut self, limit: &Limit) -> bool {
        let used =
            |table: &Table| if table.is_exhausted() { table.capacity() } else { table.len() };
        let used_bytes: usize = self.tables.iter().map(|it| used(it) * it.item_bytes()).sum();
        let factor = if used_bytes < QUICK_GROWTH_BYTES { 4 } else { 2 };
        let most_bytes = factor * self.bytes();
        let most_bytes =
            if limit.allows(most_bytes as u128) { most_bytes } else { limit.bytes() as usize };
        let factor = (most_bytes as f64 / used_bytes as f64).min(factor as f64);
        for place in [BRANCHES, LEAVES] {
            let spare_bytes = most_bytes.saturating_sub(self.bytes());
            let table = &mut self.tables[place];
            let affordable = table.capacity() + spare_bytes / table.item_bytes();
            let wanted = (used(table) as f64 * factor) as usize;
            let capacity = wanted.min(affordable).min(MAX_CAPACITY) / GROUP * GROUP;
            // Less would not repay a new index.
            if capacity > table.capacity() + table.capacity() / 16 && table.grow(capacity).is_err()
            {
                return false;
            }
        }
        !self.tables.iter().any(Table::is_exhausted)
    }
}

/// A loop keeps this in registers, where it would read the store's fields again after each atomic load.
#[derive(Clone, Copy)]
pub struct Branches<'a>(&'a [[AtomicU64; 4]]);

impl<'a> Branches<'a> {
    #[inline(always)]
    pub fn children(self, id: Id) -> [Id; 4] {
        let [north, south, ..] = &self.0[id as usize];
        bytemuck::cast([north.load(Relaxed), south.load(Relaxed)])
    }

    /// The centre after a quarter of the side's generations, and after some shorter step.
    #[inline(always)]
    pub fn futures(self, id: Id) -> [Future<'a>; 2] {
        let [.., distant, near] = &self.0[id as usize];
        [Future(distant), Future(near)]
    }
}

/// Says which step a future is the result of.
pub type Stamp = u16;

/// From its lowest bits up, a word has a square, its stamp, and the times that it has been of use.
#[derive(Clone, Copy)]
pub struct Future<'a>(&'a AtomicU64);

impl Future<'_> {
    pub const MOST_USES: u64 = 7;
    const USE: u64 = 1 << 48;
    /// The word while a thread is working it out. No step has this stamp, or 0.
    const BUSY: u64 = (Stamp::MAX as u64) << 32;

    /// Its square at whatever step, and whether that is the step with this `stamp`. That counts as a use.
    #[inline(always)]
    pub fn look(self, stamp: Stamp) -> (Id, bool) {
        let word = self.0.load(Acquire);
        let is_known = (word >> 32) as Stamp == stamp;
        if is_known & (word < Self::MOST_USES * Self::USE) {
            self.0.store(word + Self::USE, Release);
        }
        (word as Id, is_known)
    }

    /// All threads that work a future out find the same square, so it does not matter which is last.
    #[inline(always)]
    pub fn set(self, stamp: Stamp, square: Id) {
        self.0.store(u64::from(stamp) << 32 | u64::from(square), Release);
    }

    /// Tells the other threads that this one will work it out, unless one has or is doing so.
    pub fn undertake(self, stamp: Stamp) -> bool {
        let word = self.0.load(Relaxed);
        word != Self::BUSY
            && (word >> 32) as Stamp != stamp
            && self.0.compare_exchange(word, Self::BUSY, Relaxed, Relaxed).is_ok()
    }

    /// Leaves it to the others, unless one has found it meanwhile.
    pub fn give_up(self) {
        self.0.compare_exchange(Self::BUSY, 0, Relaxed, Relaxed).ok();
    }

    pub fn forget(self) {
        self.0.store(0, Relaxed);
    }

    /// Its square at whatever step, or 0.
    #[inline(always)]
    pub fn square(self) -> Id {
        self.0.load(Acquire) as Id
    }

    pub fn uses(self) -> u64 {
        self.0.load(Relaxed) / Self::USE
    }

    pub fn forget_uses(self) {
        self.0.store(self.0.load(Relaxed) % Self::USE, Relaxed);
    }
}
