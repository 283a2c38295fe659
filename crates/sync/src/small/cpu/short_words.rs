//! Tries every short word of two letters, one word in each byte of a vector.
//!
//! Most automata have a short reset word, and mapping a set again costs a vector unit less than
//! looking up whether it has been visited.

use fearless_simd::Level;
use fearless_simd::prelude::*;

use crate::small::packed::Packed;
use crate::tuning::small::MOST_VECTORS;

/// A word's letters are the last `length` bits of `letters`, the first one highest.
pub struct ShortWord {
    pub length: usize,
    letters: usize,
}

impl ShortWord {
    pub fn letters(&self) -> Vec<u32> {
        (0..self.length).rev().map(|place| (self.letters >> place) as u32 & 1).collect()
    }
}

/// A set in each lane: states 0 to 7 in the first vector, and the others in the second.
type Sets<S> = [<S as Simd>::u8s; 2];

pub struct ShortWords<S: Simd> {
    simd: S,
    /// A lane is the start of a word. Entry `2i + letter` continues the words of entry `i` >= 1.
    tree: Vec<Sets<S>>,
}

impl<S: Simd> ShortWords<S> {
    const LANE_LETTERS: usize = S::u8s::LEN.ilog2() as usize;

    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { simd, tree: vec![[S::u8s::splat(simd, 0); 2]; 2 * MOST_VECTORS] }
    }

    /// The first shortest reset word of an automaton of two states or more, if it is short.
    /// Its letters are only right if `WORDS` is set.
    #[inline(always)]
    pub fn find<const WORDS: bool>(&mut self, automaton: Packed) -> Option<ShortWord> {
        match automaton.states() {
            // Portable code would look up each byte by itself.
            _ if matches!(self.simd.level(), Level::Fallback(_)) => None,
            ..=8 => self.find_with::<WORDS, 2>(automaton),
            9..=12 => self.find_with::<WORDS, 3>(automaton),
            _ => self.find_with::<WORDS, 4>(automaton),
        }
    }

    #[inline(always)]
    fn find_with<const WORDS: bool, const NIBBLES: usize>(
        &mut self,
        automaton: Packed,
    ) -> Option<ShortWord> {
        let (simd, states) = (self.simd, automaton.states());
        let [first, second] = automaton.maps();
        let letters = [Letter::<S, NIBBLES>::new(simd, first), Letter::new(simd, second)];
        let all = (1u32 << states) - 1;
        let mut sets = [S::u8s::splat(simd, all as u8), S::u8s::splat(simd, (all >> 8) as u8)];
        let lanes = S::u8s::from_fn(simd, |lane| lane as u8);
        for length in 1..=Self::LANE_LETTERS {
            let unused = Self::LANE_LETTERS - length;
            let takes_first = (lanes & (1u8 << unused)).simd_eq(0);
            let (first, second) = (letters[0].images(simd, sets), letters[1].images(simd, sets));
            sets =
                [takes_first.select(first[0], second[0]), takes_first.select(first[1], second[1])];
            if let Some(lane) = first_zero::<S>(surplus::<S>(sets)) {
                return Some(ShortWord { length, letters: lane >> unused });
            }
        }
        self.tree[1] = sets;
        for depth in 1..=states.saturating_sub(4).min(MOST_VECTORS.ilog2() as usize) {
            let (earlier, level) = self.tree[..2 << depth].split_at_mut(1 << depth);
            let mut least = S::u8s::splat(simd, u8::MAX);
            for (&parent, children) in
                earlier[1 << depth >> 1..].iter().zip(level.as_chunks_mut().0)
            {
                *children = [letters[0].images(simd, parent), letters[1].images(simd, parent)];
                least = least.min(surplus::<S>(children[0]).min(surplus::<S>(children[1])));
            }
            if let Some(lane) = first_zero::<S>(least) {
                let mut ending = 0;
                while WORDS && surplus::<S>(level[ending]).as_slice()[lane] != 0 {
                    ending += 1;
                }
                return Some(ShortWord {
                    length: Self::LANE_LETTERS + depth,
                    letters: lane << depth | ending,
                });
            }
        }
        None
    }
}

/// For each four states, a table of the images of their sixteen subsets.
struct Letter<S: Simd, const NIBBLES: usize>([Sets<S>; NIBBLES]);

impl<S: Simd, const NIBBLES: usize> Letter<S, NIBBLES> {
    #[inline(always)]
    fn new(simd: S, map: u64) -> Self {
        let places = S::u8s::from_fn(simd, |lane| lane as u8 % 16);
        let pairs =
            S::u64s::splat(simd, map).bitcast::<S::u8s>().swizzle_dyn_within_blocks(places >> 1);
        let targets = (places & 1).simd_eq(0).select(pairs & 15, pairs >> 4);
        let mut tables = [[S::u8s::splat(simd, 0); 2]; NIBBLES];
        for half in 0..NIBBLES.div_ceil(2) {
            let bits = S::u8s::from_fn(simd, |lane| (1u16 << (lane % 16) >> (8 * half)) as u8);
            let images = bits.swizzle_dyn_within_blocks(targets);
            for (nibble, tables) in tables.iter_mut().enumerate() {
                for member in 0..4 {
                    let image = images
                        .swizzle_dyn_within_blocks(S::u8s::splat(simd, 4 * nibble as u8 + member));
                    let bit = S::u8s::splat(simd, 1 << member);
                    tables[half] |=
                        (places & bit).simd_eq(bit).select(image, S::u8s::splat(simd, 0));
                }
            }
        }
        Self(tables)
    }

    #[inline(always)]
    fn images(&self, simd: S, [low, high]: Sets<S>) -> Sets<S> {
        let mut images = [S::u8s::splat(simd, 0); 2];
        for (tables, subsets) in self.0.iter().zip([low & 15, low >> 4, high & 15, high >> 4]) {
            for half in 0..NIBBLES.div_ceil(2) {
                images[half] |= tables[half].swizzle_dyn_within_blocks(subsets);
            }
        }
        images
    }
}

/// Zero in the lanes whose set is a single state.
#[inline(always)]
fn surplus<S: Simd>([low, high]: Sets<S>) -> S::u8s {
    let either = low | high;
    either & (either - 1) | low & high
}

#[inline(always)]
fn first_zero<S: Simd>(bytes: S::u8s) -> Option<usize> {
    let zeros = bytes.simd_eq(0).to_bitmask();
    (zeros != 0).then_some(zeros.trailing_zeros() as usize)
}
