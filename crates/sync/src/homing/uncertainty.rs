//! What an observer of a machine does not know yet.

use hashbrown::{HashMap, HashSet};

use crate::automaton::{Automaton, NOWHERE, Outputs};

/// The sets of states that the machine may be in, one for each sequence of outputs, in order.
pub type Uncertainty = Vec<Box<[u32]>>;

pub fn is_settled(uncertainty: &Uncertainty) -> bool {
    uncertainty.iter().all(|set| set.len() == 1)
}

#[derive(Clone, Copy)]
pub struct Machine<'a> {
    pub automaton: &'a Automaton,
    pub outputs: &'a Outputs,
    /// The letters to try.
    pub letters: &'a [u32],
}

/// The first of each group of letters that have the same targets, and whose outputs tell the same states apart.
pub fn distinct_letters(automaton: &Automaton, outputs: &Outputs) -> Vec<u32> {
    let machine = Machine { automaton, outputs, letters: &[] };
    let action = |letter| {
        let mut first_with = HashMap::new();
        Vec::from_iter((0..automaton.states() as u32).map(|state| {
            let (output, target) = machine.step(state, letter);
            (
                if outputs.has_open_bits {
                    output
                } else {
                    *first_with.entry(output).or_insert(state)
                },
                target,
            )
        }))
    };
    let mut actions = HashSet::new();
    automaton.alphabet().filter(|&letter| actions.insert(action(letter))).collect()
}

impl Machine<'_> {
    /// The output and the target.
    pub fn step(self, state: u32, letter: u32) -> (u32, u32) {
        let place = state as usize * self.automaton.letters() + letter as usize;
        (self.outputs.of_transitions[place], self.automaton.step(state, letter))
    }

    /// Nothing if `letter` is undefined in one of two states. Otherwise the two that it leads to,
    /// unless it merges them or tells them apart.
    pub fn after_pair(self, pair: [u32; 2], letter: u32) -> Option<Option<[u32; 2]>> {
        let [(one_output, one), (other_output, other)] = pair.map(|state| self.step(state, letter));
        let stay_together = || one != other && self.outputs.look_alike(one_output, other_output);
        (one != NOWHERE && other != NOWHERE)
            .then(|| stay_together().then(|| [one.min(other), one.max(other)]))
    }

    /// The uncertainty before any input.
    pub fn at_start(self, from: &[u32]) -> Uncertainty {
        let Some(of_states) = &self.outputs.of_states else { return vec![from.into()] };
        let mut uncertainty = Uncertainty::new();
        let shown = from.iter().map(|&state| (of_states[state as usize], state));
        self.outputs.split(shown.collect(), |set| uncertainty.push(set));
        uncertainty
    }

    /// The uncertainty after `letter`, unless it is undefined in one of the states.
    pub fn after(self, uncertainty: &Uncertainty, letter: u32) -> Option<Uncertainty> {
        let mut next = Uncertainty::new();
        for set in uncertainty {
            let shown = Vec::from_iter(set.iter().map(|&state| self.step(state, letter)));
            if shown.iter().any(|&(_, target)| target == NOWHERE) {
                return None;
            }
            self.outputs.split(shown, |set| next.push(set));
        }
        // A state that is known only matters where it could meet an undefined transition.
        next.retain(|set| set.len() > 1 || !self.automaton.is_complete());
        next.sort_unstable();
        next.dedup();
        Some(next)
    }
}
