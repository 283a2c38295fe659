//! What an observer of a machine does not know yet.

use crate::automaton::{Automaton, NOWHERE, Outputs};

/// The sets of states that the machine may be in, one for each sequence of outputs, in order.
pub type Doubt = Vec<Box<[u32]>>;

pub fn is_settled(doubt: &Doubt) -> bool {
    doubt.iter().all(|set| set.len() == 1)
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

    /// The doubt before any input.
    pub fn at_start(self, from: &[u32]) -> Doubt {
        let Some(of_states) = &self.outputs.of_states else { return vec![from.into()] };
        let mut doubt = Doubt::new();
        let shown = from.iter().map(|&state| (of_states[state as usize], state));
        self.outputs.split(shown.collect(), |set| doubt.push(set));
        doubt
    }

    /// The doubt after `letter`, unless it is undefined in one of the states.
    pub fn after(self, doubt: &Doubt, letter: u32) -> Option<Doubt> {
        let mut next = Doubt::new();
        for set in doubt {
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
