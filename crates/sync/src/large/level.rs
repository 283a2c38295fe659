//! The sets that the words of one length give, and how each came about.

use statemill_runtime::cpu::Cpu;

use super::task::Task;
use crate::automaton::{Automaton, NOWHERE};
use crate::sets::{Sets, contains_all};
use crate::slices::{self, Relation};

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    /// Images of the starting states.
    Forward,
    /// Preimages of single states.
    Backward,
}

pub struct Level {
    pub direction: Direction,
    pub sets: Sets,
    /// For each step so far: the number of sets before it, and each later set's place among their successors.
    origins: Vec<(usize, Vec<u32>)>,
    relations: Vec<Relation>,
    /// For each letter, the states in which it is defined.
    domains: Sets,
}

impl Level {
    pub fn forward(task: Task) -> Self {
        let mut level = Self::new(task.automaton, Direction::Forward);
        level.sets.push(task.from);
        level
    }

    pub fn backward(task: Task) -> Self {
        let mut level = Self::new(task.automaton, Direction::Backward);
        task.goals().for_each(|state| level.sets.push(&[state]));
        level
    }

    fn new(automaton: &Automaton, direction: Direction) -> Self {
        let (mut relations, mut domains) = (Vec::new(), Sets::new(automaton.states()));
        for letter in automaton.alphabet() {
            let defined: Vec<u32> = (0..automaton.states() as u32)
                .filter(|&state| automaton.step(state, letter) != NOWHERE)
                .collect();
            let pair = |&state: &u32| {
                if direction == Direction::Forward {
                    [state, automaton.step(state, letter)]
                } else {
                    [automaton.step(state, letter), state]
                }
            };
            relations.push(defined.iter().map(pair).collect());
            domains.push(&defined);
        }
        Self {
            direction,
            sets: Sets::new(automaton.states()),
            origins: Vec::new(),
            relations,
            domains,
        }
    }

    /// From now on, its sets only hold the states that are `kept`.
    pub fn keep_states(&mut self, kept: impl Fn(u32) -> bool) {
        self.relations.iter_mut().for_each(|relation| relation.retain(|&[_, state]| kept(state)));
    }

    /// The length of its words.
    pub fn depth(&self) -> usize {
        self.origins.len()
    }

    /// The memory that it takes, and that its next step needs.
    pub fn bytes(&self, is_stepping: bool) -> usize {
        // The successors are copied a few times, and each has a key and some nodes of a trie.
        let step = self.relations.len() * (4 * self.sets.bytes() + 64 * self.sets.len());
        self.origins.iter().map(|(_, places)| 4 * places.len()).sum::<usize>()
            + self.sets.bytes()
            + if is_stepping { step } else { 0 }
    }

    /// Every set under letter 0, then under letter 1, and so on.
    pub fn successors(&self, cpu: &Cpu) -> Sets {
        slices::map(cpu, &self.sets, &self.relations)
    }

    /// Whether the successor at `place` has only used defined transitions. A preimage always has.
    pub fn is_defined(&self, place: usize) -> bool {
        self.direction == Direction::Backward
            || contains_all(
                self.domains.get(place / self.sets.len()),
                self.sets.get(place % self.sets.len()),
            )
    }

    /// Moves on to the `successors` at `places`.
    pub fn advance(&mut self, successors: &Sets, places: Vec<u32>) {
        let before = std::mem::replace(&mut self.sets, successors.select(&places));
        self.origins.push((before.len(), places));
    }

    /// The word of the set at `place`.
    pub fn word(&self, mut place: usize) -> Vec<u32> {
        let mut word = Vec::new();
        for (parents, places) in self.origins.iter().rev() {
            word.push(places[place] / *parents as u32);
            place = places[place] as usize % parents;
        }
        if self.direction == Direction::Forward {
            word.reverse();
        }
        word
    }
}
