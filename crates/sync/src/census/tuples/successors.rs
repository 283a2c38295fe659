//! Breadth-first search in which a whole level is one word, with a bit for each set of states.

use super::catalogue::{Entry, MAX_STATES};
use crate::census::bounds::Deadlines;
use crate::census::maps::Map;

const SETS: usize = 1 << MAX_STATES;
/// The sets of one state.
const SINGLES: u128 = 1 << 1 | 1 << 2 | 1 << 4 | 1 << 8 | 1 << 16 | 1 << 32 | 1 << 64;

/// For each set, those that some letters take it to.
pub struct Successors {
    states: usize,
    of_sets: [u128; SETS],
}

#[inline(always)]
fn members(mut level: u128) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let set = (level != 0).then(|| level.trailing_zeros() as usize % SETS);
        level &= level.wrapping_sub(1);
        set
    })
}

impl Successors {
    pub fn of(letters: &[Entry], states: usize) -> Self {
        let mut of_sets = [0; SETS];
        let images = &mut [0u8; SETS][..1 << states];
        for letter in letters {
            letter.map().tabulate(images);
            of_sets.iter_mut().zip(&*images).for_each(|(sets, image)| *sets |= 1 << image);
        }
        Self { states, of_sets }
    }

    /// The sets that the words of each length reach first, if `more` also follow each set.
    #[inline(always)]
    fn levels(&self, more: impl Fn(usize) -> u128) -> impl Iterator<Item = u128> {
        let mut visited = 0;
        let mut level = 1 << ((1 << self.states) - 1);
        let mut has_begun = false;
        std::iter::from_fn(move || {
            if std::mem::replace(&mut has_begun, true) {
                level = members(level).fold(0, |next, set| next | self.of_sets[set] | more(set));
            }
            level &= !visited;
            visited |= level;
            (level != 0).then_some(level)
        })
    }

    /// Whether these letters alone keep any automaton that has them out of the tail.
    pub fn shrink_early(&self, deadlines: &Deadlines) -> bool {
        let is_early =
            |(length, level)| members(level).any(|set| deadlines.is_early(set as u32, length));
        self.levels(|_| 0).enumerate().any(is_early)
    }

    #[inline(always)]
    pub fn reset_length_with(&self, last: Map) -> Option<usize> {
        // The images of the four lowest states, and of the others.
        let mut halves = [[0u8; 16]; 2];
        last.tabulate(&mut halves[0]);
        Map(last.0 >> 16).tabulate(&mut halves[1][..8]);
        let image = |set: usize| 1u128 << ((halves[0][set % 16] | halves[1][set / 16]) % 128);
        self.levels(image).position(|level| level & SINGLES != 0)
    }
}
