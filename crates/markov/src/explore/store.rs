//! The states that a search has met.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::{DefaultHashBuilder, HashTable};

use crate::space::State;

/// The number of a state that is not in the store.
pub const UNKNOWN: State = State::MAX;

/// The states so far, by number and by value.
pub struct Store {
    words: usize,
    pub valuations: Vec<u64>,
    numbers: HashTable<State>,
    hasher: DefaultHashBuilder,
}

impl Store {
    pub fn new(words: usize) -> Self {
        let hasher = DefaultHashBuilder::default();
        Self { words, valuations: Vec::new(), numbers: HashTable::new(), hasher }
    }

    pub fn len(&self) -> usize {
        self.numbers.len()
    }

    pub fn states(&self, numbers: Range<usize>) -> &[u64] {
        &self.valuations[numbers.start * self.words..numbers.end * self.words]
    }

    #[inline]
    pub fn find(&self, state: &[u64]) -> State {
        let is_same = |&number: &State| same(&self.valuations, number, state);
        self.numbers.find(hash(&self.hasher, state), is_same).copied().unwrap_or(UNKNOWN)
    }

    #[inline]
    pub fn number(&mut self, state: &[u64]) -> State {
        let Self { words, valuations, numbers, hasher } = self;
        let next = numbers.len() as State;
        let rehash =
            |&number: &State| hash(hasher, &valuations[number as usize * *words..][..*words]);
        let number = *numbers
            .entry(hash(hasher, state), |&number| same(valuations, number, state), rehash)
            .or_insert(next)
            .get();
        if number == next {
            valuations.extend(state.iter().copied());
        }
        number
    }
}

#[inline]
fn hash(hasher: &DefaultHashBuilder, state: &[u64]) -> u64 {
    state[1..].iter().fold(hasher.hash_one(state[0]), |hash, word| hasher.hash_one(hash ^ word))
}

#[inline]
fn same(valuations: &[u64], number: State, state: &[u64]) -> bool {
    valuations[number as usize * state.len()..].iter().zip(state).all(|(a, b)| a == b)
}
