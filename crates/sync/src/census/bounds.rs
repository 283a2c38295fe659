//! How long a reset word can be at most, given a part of the automaton.

/// For each size of a set: if a word of fewer letters than this gives such a set, the automaton
/// resets in fewer than `min_length` letters or not at all.
///
/// In an automaton that resets, any `size` of n states shrink within C(n - size + 2, 2) letters
/// (Frankl, 1982; Pin, 1983).
#[derive(Clone, Copy)]
pub struct Deadlines([u8; 16]);

impl Deadlines {
    pub fn new(states: usize, min_length: usize) -> Self {
        let mut deadlines = [0; 16];
        let mut left = min_length;
        for (size, deadline) in deadlines.iter_mut().enumerate().take(states + 1).skip(1) {
            *deadline = left.min(u8::MAX.into()) as u8;
            left = left.saturating_sub((states - size + 1) * (states - size) / 2);
        }
        Self(deadlines)
    }

    /// Whether reaching `set` by `length` letters rules the automaton out.
    #[inline(always)]
    pub fn is_early(&self, set: u32, length: usize) -> bool {
        length < self.0[set.count_ones() as usize % 16].into()
    }

    /// A byte for each size from 1 to 7, and a zero for all larger ones.
    pub fn packed(&self) -> u64 {
        self.0[1..8].iter().rfold(0, |packed, &deadline| packed << 8 | u64::from(deadline))
    }
}

/// An automaton with a state that no letter leaves resets within this many letters, or not at all
/// (Rystsov, 1997): of any k other states, one is at most n - k letters from it.
pub fn longest_with_sink(states: usize) -> usize {
    states * (states - 1) / 2
}
