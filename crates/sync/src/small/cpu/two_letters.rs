//! The search for two letters, a level at a time, where no short word will do.
//!
//! The vector units map a level's sets under both letters and look for a single state. Only if
//! there is none are the images checked against the visited sets, without a branch.

use fearless_simd::prelude::*;

use super::short_words::ShortWords;
use crate::small::packed::MAX_STATES;
use crate::small::packed::Packed;

/// Room for a vector that starts at the last entry.
const OVERHANG: usize = 16;

type Word = Vec<u32>;

/// The word is only worked out if `WORDS` is set, and is empty otherwise.
pub struct TwoLetterSearch<S: Simd, const WORDS: bool> {
    simd: S,
    short_words: ShortWords<S>,
    /// The visited sets, in the order of the first words that lead to them.
    queue: Vec<u32>,
    /// For each of them, twice its parent's place in the queue, plus the letter.
    origins: Vec<u32>,
    /// For each set of the current level, its image under letter 0, and under letter 1 above that.
    images: Vec<u32>,
    /// A set has been visited if its stamp is the current one, so nothing is cleared between searches.
    stamps: Box<[u8; 1 << MAX_STATES]>,
    stamp: u8,
}

impl<S: Simd, const WORDS: bool> TwoLetterSearch<S, WORDS> {
    #[inline(always)]
    pub fn new(simd: S, max_states: usize) -> Self {
        let capacity = (1 << max_states) + OVERHANG;
        Self {
            simd,
            short_words: ShortWords::new(simd),
            queue: vec![0; capacity],
            origins: vec![0; if WORDS { capacity } else { 0 }],
            images: vec![0; capacity],
            stamps: bytemuck::zeroed_box(),
            stamp: 0,
        }
    }

    #[inline(always)]
    pub fn run(&mut self, automaton: Packed) -> Option<(usize, Word)> {
        let states = automaton.states();
        if states == 1 {
            return Some((0, Word::new()));
        }
        if let Some(word) = self.short_words.find::<WORDS>(automaton) {
            return Some((word.length, if WORDS { word.letters() } else { Word::new() }));
        }
        let mut state_images = [0; MAX_STATES];
        for (state, image) in state_images[..states].iter_mut().enumerate() {
            *image = 1 << automaton.target(state, 0) | 1 << 16 << automaton.target(state, 1);
        }
        self.begin((1 << states) - 1);
        let mut level = 0..1;
        for length in 1.. {
            if self.map_level(&state_images[..states], level.start, level.len()) {
                return Some((length, if WORDS { self.word(level.start) } else { Word::new() }));
            }
            level = level.end..self.enqueue_new_images(level.start, level.end);
            if level.is_empty() {
                break;
            }
        }
        None
    }

    #[inline(always)]
    fn begin(&mut self, all: u32) {
        if self.stamp == u8::MAX {
            self.stamps[..self.queue.len() - OVERHANG].fill(0);
            self.stamp = 0;
        }
        self.stamp += 1;
        self.queue[0] = all;
        self.stamps[all as u16 as usize] = self.stamp;
    }

    /// Fills `images` for the `count` sets from `first` on. Returns whether one is a single state.
    #[inline(always)]
    fn map_level(&mut self, state_images: &[u32], first: usize, count: usize) -> bool {
        let (simd, width) = (self.simd, S::u32s::LEN);
        for done in (0..count).step_by(width) {
            // Each state's bit in turn is moved to the sign, and from there spread over the lane.
            let sets = S::u32s::from_slice(simd, &self.queue[first + done..][..width]);
            let mut pending = sets << (u32::BITS - state_images.len() as u32);
            let mut images = S::u32s::splat(simd, 0);
            for &image in state_images.iter().rev() {
                let is_member: S::u32s = (pending.bitcast::<S::i32s>() >> 31).bitcast();
                images |= is_member & image;
                pending += pending;
            }
            images.store_slice(&mut self.images[done..][..width]);
            let halves: S::u16s = images.bitcast();
            let singles = (halves & (halves - 1)).simd_eq(0).to_bitmask();
            // Lanes past the level hold leftovers.
            if (singles.trailing_zeros() as usize) < 2 * width.min(count - done) {
                return true;
            }
        }
        false
    }

    /// Appends the unvisited images of the level `first..end`. Returns the queue's new length.
    #[inline(always)]
    fn enqueue_new_images(&mut self, first: usize, end: usize) -> usize {
        let (queue, stamps, stamp) = (self.queue.as_mut_slice(), &mut *self.stamps, self.stamp);
        let mut tail = end;
        for (parent, &images) in (first..end).zip(&self.images) {
            for (letter, image) in [images as u16, (images >> 16) as u16].into_iter().enumerate() {
                queue[tail] = image.into();
                if WORDS {
                    self.origins[tail] = (2 * parent + letter) as u32;
                }
                tail +=
                    usize::from(std::mem::replace(&mut stamps[usize::from(image)], stamp) != stamp);
            }
        }
        tail
    }

    /// The word that leads to the first single state among the images of the level at `first`.
    fn word(&self, first: usize) -> Word {
        let mut halves = self.images.iter().flat_map(|&images| [images & 0xffff, images >> 16]);
        let single =
            halves.position(u32::is_power_of_two).expect("the level was found to have one");
        let last = (2 * first + single) as u32;
        let origins = std::iter::successors(Some(last), |&origin| {
            (origin / 2 != 0).then(|| self.origins[origin as usize / 2])
        });
        let mut word: Word = origins.map(|origin| origin % 2).collect();
        word.reverse();
        word
    }
}
