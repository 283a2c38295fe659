//! What an observer of a machine does not know yet.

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
}

impl Machine<'_> {
    /// The output and the target.
    pub fn step(self, state: u32, letter: u32) -> (u32, u32) {
        let place = state as usize * self.automaton.letters() + letter as usize;
        (self.outputs.of_transitions[place], self.automaton.step(state, letter))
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
