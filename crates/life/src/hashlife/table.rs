//! A set of items that all threads add to without a lock. An item keeps its number while it lives.
//!
//! Items lie in the order of their making, and an index with linear probing finds them by their keys.

use std::hint::select_unpredictable;
use std::io;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

use rayon::prelude::*;
use statemill_runtime::memory::pages::prefetch;

use super::pages::Pages;
use crate::cells::quadtree::Id;
use crate::tuning::hashlife::{GROUPS_PER_CLAIM, GROUPS_PER_TASK, LIKELY_SLOTS, SLOTS_PER_ITEM};

/// The numbers that share a word of a bitmap. A capacity is a multiple of it.
pub const GROUP: usize = 64;

/// The keys that can be added at once.
pub const MOST_KEYS: usize = 512;

/// The table has no free number.
pub struct Full;

/// The free numbers that one thread has claimed, and its room to work in.
#[derive(Default)]
pub struct Claim {
    /// Those of the group before `next_group`.
    free: u64,
    next_group: usize,
    end: usize,
    room: Box<Room>,
}

/// What the passes of [`Table::add_all`] leave for each other.
struct Room {
    places: [u16; MOST_KEYS],
    hashes: [u64; MOST_KEYS],
    /// The item that the first slots suggest.
    likely: [Id; MOST_KEYS],
}

impl Default for Room {
    fn default() -> Self {
        Self { places: [0; _], hashes: [0; _], likely: [0; _] }
    }
}

/// It is written often, so it keeps out of the lines of the cache that are read.
#[derive(Default)]
#[repr(align(128))]
struct Cursor(AtomicUsize);

/// Item 0 is all zeros, and is not in the index.
pub struct Table {
    /// The words of an item, and those at its start that are its key.
    item_words: usize,
    key_words: usize,
    items: Pages<AtomicU64>,
    /// A slot is 0, or has an item's number and above that some bits of its hash.
    index: Pages<AtomicU32>,
    number_mask: u32,
    /// A bit for each number that is in use or claimed.
    taken: Vec<AtomicU64>,
    /// The first group that no thread has looked at.
    unclaimed: Cursor,
    /// Whether several threads may be adding items.
    pub is_shared: bool,
}

impl Table {
    pub fn new(item_words: usize, key_words: usize, capacity: usize) -> io::Result<Self> {
        Ok(Self {
            item_words,
            key_words,
            items: Pages::new(capacity * item_words)?,
            index: Pages::new(capacity * SLOTS_PER_ITEM)?,
            number_mask: capacity.next_power_of_two() as u32 - 1,
            taken: Marks::new(capacity).0,
            unclaimed: Cursor::default(),
            is_shared: false,
        })
    }

    pub fn capacity(&self) -> usize {
        GROUP * self.taken.len()
    }

    /// The numbers that are in use or claimed.
    pub fn len(&self) -> usize {
        self.taken.iter().map(|group| group.load(Relaxed).count_ones() as usize).sum()
    }

    /// Whether a thread has found it [`Full`].
    pub fn is_exhausted(&self) -> bool {
        self.unclaimed.0.load(Relaxed) > self.taken.len()
    }

    /// What each item of the capacity takes, with its bits in two bitmaps rounded up.
    pub fn item_bytes(&self) -> usize {
        size_of::<u64>() * self.item_words + size_of::<u32>() * SLOTS_PER_ITEM + 1
    }

    /// The words of all items, one after another.
    #[inline(always)]
    pub fn items(&self) -> &[AtomicU64] {
        &self.items
    }

    /// The first `len` words of an item.
    #[inline(always)]
    pub fn words(&self, number: Id, len: usize) -> &[AtomicU64] {
        &self.items[number as usize * self.item_words..][..len]
    }

    #[inline(always)]
    fn next_slot(&self, slot: usize) -> usize {
        if slot + 1 == self.index.len() { 0 } else { slot + 1 }
    }

    #[inline(always)]
    pub fn prefetch_item(&self, number: Id) {
        prefetch(self.items.as_ptr().wrapping_add(number as usize * self.item_words));
    }

    /// Fills `numbers` with those of the items with each `key`, plus `mark`, or 0 for a key of zeros.
    ///
    /// It goes through the keys in passes, so that their cache misses overlap. Only the last pass has
    /// branches, since no processor could foresee which keys are zeros, or new.
    #[inline(always)]
    pub fn add_all<K: AsRef<[u64]>>(
        &self,
        key: impl Fn(usize) -> K,
        mark: Id,
        numbers: &mut [Id],
        claim: &mut Claim,
    ) -> Result<(), Full> {
        let Room { places, hashes, likely } = &mut *claim.room;
        let (index, items, item_words, number_mask) =
            (&*self.index, &*self.items, self.item_words, self.number_mask);
        let mut count = 0;
        for (place, number) in numbers.iter_mut().enumerate() {
            *number = 0;
            places[count % MOST_KEYS] = place as u16;
            count += usize::from(key(place).as_ref().iter().fold(0, |bits, word| bits | word) != 0);
        }
        for (hash, &place) in hashes.iter_mut().zip(&places[..count]) {
            *hash = hash_of(key(place.into()).as_ref().as_chunks().0.iter().copied());
            prefetch(index.as_ptr().wrapping_add(first_slot(*hash, index.len())));
        }
        for (likely, &hash) in likely.iter_mut().zip(&hashes[..count]) {
            let first = first_slot(hash, index.len()).min(index.len() - LIKELY_SLOTS);
            let slots = index[first..][..LIKELY_SLOTS].iter();
            let untagged = slots.map(|slot| slot.load(Acquire) ^ hash as u32 & !number_mask);
            let least = untagged.fold(u32::MAX, u32::min);
            *likely = select_unpredictable(least > number_mask, 0, least);
            prefetch(items.as_ptr().wrapping_add(*likely as usize * item_words));
        }
        let mut missed = 0;
        for turn in 0..count {
            let (place, hash, number) = (places[turn], hashes[turn], likely[turn]);
            numbers[usize::from(place)] = mark | number;
            (places[missed % MOST_KEYS], hashes[missed % MOST_KEYS]) = (place, hash);
            let item = &items[number as usize * item_words..];
            missed += usize::from(!starts_with(item, key(place.into()).as_ref()));
        }
        for turn in 0..missed {
            let (place, hash) = (claim.room.places[turn], claim.room.hashes[turn]);
            numbers[usize::from(place)] =
                mark | self.add(key(place.into()).as_ref(), hash, claim)?;
        }
        Ok(())
    }

    /// The number of the item with `key`. A new one ends in zeros.
    #[inline(always)]
    fn add(&self, key: &[u64], hash: u64, claim: &mut Claim) -> Result<Id, Full> {
        let tag = hash as u32 & !self.number_mask;
        let mut slot = first_slot(hash, self.index.len());
        loop {
            let mut entry = self.index[slot].load(Acquire);
            if entry == 0 {
                let number = self.write_item(key, claim)?;
                entry = self.fill(slot, tag | number);
                if entry == 0 {
                    claim.free &= claim.free - 1;
                    return Ok(number);
                }
            }
            let number = entry & self.number_mask;
            if entry ^ number == tag && starts_with(self.words(number, key.len()), key) {
                return Ok(number);
            }
            slot = self.next_slot(slot);
        }
    }

    /// Puts `entry` in a slot that was empty. Returns 0, or what another thread has put there first.
    #[inline(always)]
    fn fill(&self, slot: usize, entry: u32) -> u32 {
        if self.is_shared {
            let swap = self.index[slot].compare_exchange(0, entry, AcqRel, Acquire);
            return swap.unwrap_or_else(|rival| rival);
        }
        // A locked instruction would make a lone thread wait for all its cache misses.
        self.index[slot].store(entry, Relaxed);
        0
    }

    /// Fills the first free item of `claim`, which stays free.
    #[inline(always)]
    fn write_item(&self, key: &[u64], claim: &mut Claim) -> Result<Id, Full> {
        if claim.free == 0 {
            self.renew(claim)?;
        }
        let number = (GROUP * (claim.next_group - 1)) as Id + claim.free.trailing_zeros();
        let (own_key, rest) = self.words(number, self.item_words).split_at(key.len());
        own_key.iter().zip(key).for_each(|(word, &value)| word.store(value, Relaxed));
        rest.iter().for_each(|word| word.store(0, Relaxed));
        Ok(number)
    }

    #[cold]
    fn renew(&self, claim: &mut Claim) -> Result<(), Full> {
        while claim.free == 0 {
            if claim.next_group == claim.end {
                let groups = (self.taken.len() / GROUPS_PER_TASK).clamp(1, GROUPS_PER_CLAIM);
                let first = self.unclaimed.0.fetch_add(groups, Relaxed);
                if first >= self.taken.len() {
                    return Err(Full);
                }
                (claim.next_group, claim.end) = (first, self.taken.len().min(first + groups));
            }
            claim.free = !self.taken[claim.next_group].swap(!0, Relaxed);
            claim.next_group += 1;
        }
        Ok(())
    }

    /// Frees the rest of `claim`. All must come back before the table grows or is swept.
    pub fn take_back(&mut self, claim: &mut Claim) {
        let Claim { free, next_group, .. } = std::mem::take(claim);
        if free != 0 {
            *self.taken[next_group - 1].get_mut() &= !free;
        }
    }

    pub fn grow(&mut self, capacity: usize) -> io::Result<()> {
        let used_slots = self.index.len();
        self.items.grow(capacity * self.item_words)?;
        self.index.grow(capacity * SLOTS_PER_ITEM)?;
        self.taken.resize_with(capacity / GROUP, AtomicU64::default);
        self.number_mask = capacity.next_power_of_two() as u32 - 1;
        self.rebuild_index(used_slots);
        Ok(())
    }

    /// Frees every item that is not marked.
    pub fn sweep(&mut self, marks: Marks) {
        self.taken = marks.0;
        self.rebuild_index(self.index.len());
    }

    /// The items in use, a group at a time.
    pub fn groups(&self) -> impl ParallelIterator<Item = impl Iterator<Item = Id> + Clone> {
        self.taken.par_iter().enumerate().with_min_len(GROUPS_PER_TASK).map(|(group, taken)| {
            let bits = taken.load(Relaxed) & !u64::from(group == 0);
            let rests = std::iter::successors(Some(bits), |bits| Some(bits & bits.wrapping_sub(1)));
            let first = (GROUP * group) as Id;
            rests.take_while(|&bits| bits != 0).map(move |bits| first + bits.trailing_zeros())
        })
    }

    fn rebuild_index(&mut self, used_slots: usize) {
        (self.unclaimed, self.is_shared) = (Cursor::default(), rayon::current_num_threads() > 1);
        let stretches = self.index[..used_slots].par_chunks(GROUP * GROUPS_PER_TASK);
        stretches.for_each(|slots| slots.iter().for_each(|slot| slot.store(0, Relaxed)));
        self.groups().for_each(|numbers| {
            let mut hashes = [0; GROUP];
            for (hash, number) in hashes.iter_mut().zip(numbers.clone()) {
                let key = self.words(number, self.key_words).as_chunks().0.iter();
                *hash = hash_of(key.map(|pair| pair.each_ref().map(|word| word.load(Relaxed))));
                prefetch(&self.index[first_slot(*hash, self.index.len())]);
            }
            for (hash, number) in hashes.into_iter().zip(numbers) {
                let entry = hash as u32 & !self.number_mask | number;
                let mut slot = first_slot(hash, self.index.len());
                while self.index[slot].load(Relaxed) != 0 || self.fill(slot, entry) != 0 {
                    slot = self.next_slot(slot);
                }
            }
        });
    }
}

/// A bit for each item of a table. That of item 0 is set.
pub struct Marks(Vec<AtomicU64>);

impl Marks {
    pub fn new(capacity: usize) -> Self {
        Self((0..capacity / GROUP).map(|group| u64::from(group == 0).into()).collect())
    }

    #[inline(always)]
    pub fn has(&self, number: Id) -> bool {
        self.0[number as usize / GROUP].load(Relaxed) >> (number as usize % GROUP) & 1 == 1
    }

    /// Sets a mark, and says whether it is new.
    #[inline(always)]
    pub fn set(&self, number: Id) -> bool {
        let bit = 1 << (number as usize % GROUP);
        !self.has(number) && self.0[number as usize / GROUP].fetch_or(bit, Relaxed) & bit == 0
    }
}

#[inline(always)]
fn first_slot(hash: u64, slots: usize) -> usize {
    (((hash >> 32) * slots as u64) >> 32) as usize
}

#[inline(always)]
fn starts_with(item: &[AtomicU64], key: &[u64]) -> bool {
    let pairs = item[..key.len()].iter().zip(key);
    pairs.fold(0, |bits, (own, wanted)| bits | own.load(Relaxed) ^ wanted) == 0
}

/// The hash of a key, from its words in pairs.
#[inline(always)]
fn hash_of(pairs: impl IntoIterator<Item = [u64; 2]>) -> u64 {
    // Folded products. The constants, digits of π, keep small numbers from giving small ones.
    let mix = |a: u64, b: u64| {
        let product = u128::from(a ^ 0x243f_6a88_85a3_08d3) * u128::from(b ^ 0x1319_8a2e_0370_7344);
        product as u64 ^ (product >> 64) as u64
    };
    pairs.into_iter().fold(0, |hash, [a, b]| mix(a ^ hash, b)).wrapping_mul(0xa409_3822_299f_31d1)
}
