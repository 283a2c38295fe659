//! A list of sets of states, a bit a state.

use rayon::prelude::*;
use statemill_runtime::memory::pages;

#[derive(Clone)]
pub struct Sets {
    pub words: usize,
    pub bits: Vec<u64>,
}

impl Sets {
    pub fn new(states: usize) -> Self {
        Self { words: states.div_ceil(64), bits: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.bits.len() / self.words
    }

    pub fn bytes(&self) -> usize {
        8 * self.bits.len()
    }

    #[inline]
    pub fn get(&self, place: usize) -> &[u64] {
        &self.bits[place * self.words..][..self.words]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u64]> {
        self.bits.chunks_exact(self.words)
    }

    pub fn push(&mut self, members: &[u32]) {
        let first = self.bits.len();
        self.bits.resize(first + self.words, 0);
        members
            .iter()
            .for_each(|&member| self.bits[first + member as usize / 64] |= 1 << (member % 64));
    }

    /// The sets at `places`, in that order.
    pub fn select(&self, places: &[u32]) -> Self {
        let mut bits = pages::zeroed::<u64>(places.len() * self.words);
        bits.par_chunks_exact_mut(self.words).zip(places).with_min_len(4096).for_each(
            |(set, &place)| {
                set.iter_mut().zip(self.get(place as usize)).for_each(|(word, bits)| *word = *bits);
            },
        );
        Self { words: self.words, bits }
    }

    /// The first place of each distinct set. Sets that share their lowest members come together.
    pub fn sorted_places(&self) -> Vec<u32> {
        // Sparse sets often agree in their first word, so a key has two.
        let mut keys: Vec<[u64; 3]> = pages::zeroed(self.len());
        keys.par_iter_mut().enumerate().with_min_len(4096).for_each(|(place, key)| {
            let word =
                |number| self.get(place).get(number).map_or(0, |word: &u64| word.reverse_bits());
            *key = [word(0), word(1), place as u64];
        });
        keys.par_sort_unstable_by_key(|&[first, second, _]| {
            u128::from(first) << 64 | u128::from(second)
        });
        let later_words = |key: &[u64; 3]| {
            self.get(key[2] as usize).iter().skip(2).map(|word| word.reverse_bits())
        };
        let ties = keys.par_chunk_by_mut(|a, b| a[..2] == b[..2]).filter(|same| same.len() > 1);
        ties.for_each(|same| {
            same.par_sort_unstable_by(|a, b| {
                later_words(a).cmp(later_words(b)).then(a[2].cmp(&b[2]))
            })
        });
        let is_first = |&rank: &usize| {
            let [before, key] = [rank.saturating_sub(1), rank].map(|rank| &keys[rank]);
            rank == 0 || before[..2] != key[..2] || later_words(before).ne(later_words(key))
        };
        let ranks = (0..keys.len()).into_par_iter().with_min_len(4096).filter(is_first);
        ranks.map(|rank| keys[rank][2] as u32).collect()
    }

    /// For each state, the share of the sets that hold it, going by a sample.
    pub fn frequencies(&self, states: usize) -> Vec<f64> {
        const SAMPLE: usize = 1024;
        let (sample, mut counts) = (self.iter().step_by(self.len() / SAMPLE + 1), vec![0; states]);
        let size = sample.len().max(1) as f64;
        sample.flat_map(members).for_each(|member| counts[member] += 1);
        counts.into_iter().map(|count| f64::from(count) / size).collect()
    }
}

#[inline(always)]
pub fn size(set: &[u64]) -> u32 {
    let mut size = 0;
    for word in set {
        size += word.count_ones();
    }
    size
}

pub fn members(set: &[u64]) -> impl Iterator<Item = usize> {
    set.iter().enumerate().flat_map(|(place, &word)| {
        let rests = std::iter::successors(Some(word), |rest| Some(rest & rest.wrapping_sub(1)));
        rests
            .take_while(|&rest| rest != 0)
            .map(move |rest| 64 * place + rest.trailing_zeros() as usize)
    })
}

#[inline]
pub fn contains_all(set: &[u64], subset: &[u64]) -> bool {
    set.iter().zip(subset).all(|(set, subset)| subset & !set == 0)
}

/// The same on every machine.
#[inline]
pub fn digest(set: &[u64]) -> u64 {
    set.iter().fold(0, |digest: u64, &word| {
        let product = u128::from(digest ^ word ^ 0x243f_6a88_85a3_08d3) * 0x9e37_79b9_7f4a_7c15;
        product as u64 ^ (product >> 64) as u64
    })
}
