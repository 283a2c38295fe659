//! The first letter of a tail's automata, and what a second one must be like to go with it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::OnceLock;

use crate::census::bounds::Deadlines;
use crate::census::maps::{Map, Renaming};
use crate::census::shapes::{common_table, count_if_least, symmetries};
use crate::tuning::census::PRUNING_SYMMETRIES;

pub struct FirstLetter {
    pub map: Map,
    /// The number of states on its cycles. The second letter has no fewer.
    pub cyclic: u32,
    /// Whether any second letter could make a slow automaton of it.
    pub is_promising: bool,
    /// Some of its symmetries, without the identity.
    pub pruning: Vec<Renaming>,
    /// All of them, once a slow automaton needs them.
    symmetries: OnceLock<Vec<Renaming>>,
}

/// What the one automaton of a class that is counted stands for.
pub struct Class {
    /// 1 if swapping its letters only renames its states, and otherwise 2.
    pub orders: u64,
    /// The renamings that leave it as it is.
    pub symmetries: u64,
}

impl FirstLetter {
    pub fn new(shape: Map, states: usize, deadlines: &Deadlines) -> Self {
        let images = images_of_powers(shape, states);
        // The second letter is filled in from state 0 on, and helps soonest in the smallest images.
        let mut order = Vec::from_iter(0..states);
        order.sort_by_key(|state| {
            Reverse(images.iter().filter(|&image| image >> state & 1 == 1).count())
        });
        let map = shape.renamed(Renaming::new(Map::of(order), states).backward, states);
        let cyclic = map.cyclic(states);
        let is_early = (0..).zip(images).any(|(length, image)| deadlines.is_early(image, length));
        // After a permutation, the second letter would be one too.
        let is_promising = !is_early && (cyclic as usize) < states;
        let pruning = if is_promising { some_symmetries(map, states) } else { Vec::new() };
        Self { map, cyclic, is_promising, pruning, symmetries: OnceLock::new() }
    }

    /// The class of the automaton, if this is the one of its tables that is counted.
    pub fn class_with(&self, second: Map, states: usize) -> Option<Class> {
        let cyclic = second.cyclic(states);
        (cyclic >= self.cyclic).then_some(())?;
        let all = self.symmetries.get_or_init(|| symmetries(self.map, states));
        let symmetries = count_if_least(second, all, states)?.into();
        if cyclic > self.cyclic {
            return Some(Class { orders: 2, symmetries });
        }
        let [own, swapped] =
            [[self.map, second], [second, self.map]].map(|pair| common_table(&pair, states));
        (own <= swapped).then_some(Class { orders: 1 + u64::from(own < swapped), symmetries })
    }
}

/// Where the letter takes all states if it is applied 0 times, once, and so on.
fn images_of_powers(map: Map, states: usize) -> Vec<u32> {
    let images =
        std::iter::successors(Some((1 << states) - 1), |&set| Some(map.image(set, states)));
    images.take(states).collect()
}

/// All if they are few, and otherwise one for each first state that moves and where it goes.
fn some_symmetries(map: Map, states: usize) -> Vec<Renaming> {
    let all = symmetries(map, states);
    let mut moves = HashSet::new();
    let mut is_wanted = |forward: Map| {
        let first = (0..states).find(|&state| forward.at(state) != state);
        all.len() <= PRUNING_SYMMETRIES
            || moves.insert(first.map(|state| [state, forward.at(state)]))
    };
    all[1..].iter().filter(|renaming| is_wanted(renaming.forward)).copied().collect()
}
