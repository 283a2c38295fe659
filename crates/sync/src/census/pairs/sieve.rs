//! Which second letters go with one first letter, so that each automaton is met once. `pairs.cu`
//! is the same on the GPU.

use crate::census::maps::{Map, Renaming};
use crate::census::population::Population;
use crate::census::shapes::{count_if_least, symmetries};

/// What an automaton that passes stands for.
#[derive(Clone, Copy)]
pub struct Weight {
    /// 2 if it also stands for the automaton with its letters swapped, and otherwise 1.
    pub orders: u32,
    /// The renamings that leave it as it is.
    pub symmetries: u32,
}

pub struct Sieve {
    pub first: Map,
    pub population: Population,
    rank: u32,
    pub symmetries: Vec<Renaming>,
}

impl Sieve {
    pub fn new(first: Map, population: Population) -> Self {
        let states = population.states;
        Self { first, population, rank: first.rank(states), symmetries: symmetries(first, states) }
    }

    /// A second letter passes if its rank is no higher than the first's, and no symmetry of the first makes it less.
    #[inline(always)]
    pub fn weigh(&self, second: Map) -> Option<Weight> {
        let rank = second.rank(self.population.states);
        (rank <= self.rank).then_some(())?;
        let symmetries = count_if_least(second, &self.symmetries, self.population.states)?;
        let weight = Weight { orders: 1 + u32::from(rank < self.rank), symmetries };
        self.population.admits(&[self.first, second]).then_some(weight)
    }
}
