//! All maps of a few states in one order, and which sorted tuple of them stands for its class.

use std::cmp::Ordering;
use std::ops::Range;

use bytemuck::{Pod, Zeroable};
use statemill_runtime::gpu::from_cuda;

use crate::census::maps::{Map, Renaming};
use crate::census::shapes::for_each_renaming;

/// Each set of states has a bit among 128.
pub const MAX_STATES: usize = 7;
/// With more, the tables that one launch stands for would not be counted in 64 bits.
pub const MAX_LETTERS: usize = 12;

/// A map, and a renaming `to_first` that makes it the first of its shape. Entries are in the order
/// of their shapes, and then of their maps.
#[from_cuda("tuples.cu")]
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Entry;

impl Entry {
    #[inline(always)]
    pub fn map(self) -> Map {
        Map(self.map.into())
    }
}

pub struct Shape {
    /// The places of its maps.
    pub places: Range<u32>,
    /// Those of its first map.
    pub symmetries: Vec<Map>,
}

/// The renamings of the states that leave a tuple as it is.
#[derive(Clone, Copy)]
pub struct Symmetries {
    /// Those that may also exchange its letters.
    pub of_set: u64,
    pub of_each: u64,
}

pub struct Catalogue {
    states: usize,
    pub entries: Vec<Entry>,
    pub shapes: Vec<Shape>,
}

impl Catalogue {
    /// The shapes with the fewest symmetries come first, so that few tuples start with many.
    pub fn new(states: usize) -> Self {
        let number =
            |map: Map| (0..states).rfold(0, |number, state| number * states + map.at(state));
        let mut renamings = Vec::new();
        for_each_renaming(states, |forward| renamings.push(Renaming::new(forward, states)));
        let mut is_met = vec![false; states.pow(states as u32)];
        let mut classes = Vec::new();
        for least in 0..is_met.len() {
            if is_met[least] {
                continue;
            }
            let first = Map::of((0..states as u32).map(|state| least / states.pow(state) % states));
            let mut members = Vec::new();
            let mut symmetries = Vec::new();
            for renaming in &renamings {
                let map = first.renamed(renaming.forward, states);
                symmetries.extend((map == first).then_some(renaming.forward));
                if !std::mem::replace(&mut is_met[number(map)], true) {
                    members.push([map, renaming.backward].map(|map| map.0 as u32));
                }
            }
            members.sort_unstable();
            classes.push((members, symmetries));
        }
        classes.sort_by_key(|(_, symmetries)| symmetries.len());
        let mut entries = Vec::new();
        let mut shapes = Vec::new();
        for (shape, (members, symmetries)) in (0..).zip(classes) {
            let start = entries.len() as u32;
            entries.extend(members.into_iter().map(|[map, to_first]| Entry {
                shape,
                map,
                to_first,
            }));
            shapes.push(Shape { places: start..entries.len() as u32, symmetries });
        }
        Self { states, entries, shapes }
    }

    /// The symmetries of a sorted tuple that starts with the first map of a shape, unless a
    /// renaming makes it a lesser one.
    #[inline(always)]
    pub fn symmetries_if_least(&self, letters: &[Entry]) -> Option<Symmetries> {
        let shape = letters[0].shape;
        let of_first = &self.shapes[shape as usize].symmetries;
        if of_first.len() == 1 && letters.get(1).is_none_or(|second| second.shape != shape) {
            return Some(Symmetries { of_set: 1, of_each: 1 });
        }
        let key = |letter: &Entry, map: Map| u64::from(letter.shape) << 32 | map.0;
        let own = || letters.iter().map(|letter| key(letter, letter.map()));
        let mut found = Symmetries { of_set: 0, of_each: 0 };
        // A lesser tuple starts with the same map, so some letter of its shape must become that.
        for leader in
            letters.chunk_by(Entry::eq).map(|same| same[0]).take_while(|one| one.shape == shape)
        {
            for &symmetry in of_first {
                let names = Map(leader.to_first.into()).then(symmetry, self.states);
                let renamed = &mut [0; MAX_LETTERS][..letters.len()];
                for (renamed, letter) in renamed.iter_mut().zip(letters) {
                    *renamed = key(letter, letter.map().renamed(names, self.states));
                }
                found.of_each += u64::from(own().eq(renamed.iter().copied()));
                renamed.sort_unstable();
                match renamed.iter().copied().cmp(own()) {
                    Ordering::Less => return None,
                    Ordering::Equal => found.of_set += 1,
                    Ordering::Greater => {}
                }
            }
        }
        Some(found)
    }
}
