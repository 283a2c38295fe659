//! Which second letters go with one first letter, so that each automaton is met once. `census.cu`
//! is the same on the GPU.

use std::cmp::Ordering;

use super::maps::{Map, Renaming, symmetries};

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
    pub states: usize,
    pub rank: u32,
    pub symmetries: Vec<Renaming>,
    pub strongly_connected: bool,
}

impl Sieve {
    pub fn new(first: Map, states: usize, strongly_connected: bool) -> Self {
        Self {
            first,
            states,
            rank: first.rank(states),
            symmetries: symmetries(first, states),
            strongly_connected,
        }
    }

    /// A second letter passes if its rank is no higher than the first's, and no symmetry of the first makes it less.
    #[inline(always)]
    pub fn weigh(&self, second: Map) -> Option<Weight> {
        let rank = second.rank(self.states);
        (rank <= self.rank).then_some(())?;
        let mut symmetries = 1;
        for renaming in &self.symmetries[1..] {
            let differences = (0..self.states)
                .map(|state| renaming.applied(second, state).cmp(&second.at(state)));
            match differences.into_iter().find(|order| order.is_ne()) {
                Some(Ordering::Less) => return None,
                Some(_) => {}
                None => symmetries += 1,
            }
        }
        self.is_wanted(second)
            .then_some(Weight { orders: 1 + u32::from(rank < self.rank), symmetries })
    }

    #[inline(always)]
    pub fn is_wanted(&self, second: Map) -> bool {
        if !self.strongly_connected {
            return true;
        }
        // The states that state 0 leads to, and those that lead to it.
        let mut reached = [1u32; 2];
        loop {
            let before = reached;
            for state in 0..self.states {
                let targets = 1 << self.first.at(state) | 1 << second.at(state);
                reached[0] |= targets * (reached[0] >> state & 1);
                reached[1] |= u32::from(reached[1] & targets != 0) << state;
            }
            if reached == before {
                return reached == [(1 << self.states) - 1; 2];
            }
        }
    }
}
