//! A machine with names, from a list of its transitions.

use std::sync::Arc;

use hashbrown::HashMap;
use indexmap::IndexSet;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::{Automaton, Labels, NOWHERE, Outputs, check_size};

/// Collects a machine. States are numbered as they first appear, and letters by their names.
#[derive(Default)]
pub struct Builder {
    states: IndexSet<String>,
    letters: IndexSet<String>,
    outputs: IndexSet<String>,
    /// By state and letter, the target and the output.
    transitions: Vec<Vec<[u32; 2]>>,
    state_outputs: HashMap<u32, u32>,
    has_transition_outputs: bool,
    pub(crate) has_open_bits: bool,
}

impl Builder {
    /// Adds a state, with its `output` if this is a Moore machine. Returns its number.
    pub fn state(&mut self, name: &str, output: Option<&str>) -> Result<u32> {
        let state = number_in(&mut self.states, name)?;
        check_size(self.letters.len().max(1) as u128, self.states.len() as u128)?;
        self.transitions.resize_with(self.states.len(), Vec::new);
        if let Some(output) = output {
            self.state_outputs.insert(state, number_in(&mut self.outputs, output)?);
        }
        Ok(state)
    }

    /// Adds a transition, with its `output` if this is a Mealy machine.
    pub fn transition(&mut self, ends: [&str; 2], input: &str, output: Option<&str>) -> Result<()> {
        let ends = [self.state(ends[0], None)?, self.state(ends[1], None)?];
        let action = self.action(input, output)?;
        self.link(ends, action)
    }

    /// The numbers of an input and its output, for [`Self::link`].
    pub(crate) fn action(&mut self, input: &str, output: Option<&str>) -> Result<[u32; 2]> {
        let letter = number_in(&mut self.letters, input)?;
        check_size(self.letters.len() as u128, self.states.len() as u128)?;
        self.has_transition_outputs |= output.is_some();
        Ok([letter, number_in(&mut self.outputs, output.unwrap_or_default())?])
    }

    /// [`Self::transition`] by numbers.
    pub(crate) fn link(&mut self, [from, to]: [u32; 2], [letter, output]: [u32; 2]) -> Result<()> {
        let row = &mut self.transitions[from as usize];
        row.resize(row.len().max(letter as usize + 1), [NOWHERE, 0]);
        let earlier = std::mem::replace(&mut row[letter as usize], [to, output]);
        if earlier[0] != NOWHERE && earlier != [to, output] {
            return Err(Error::input(format!(
                "the machine is nondeterministic: {} has a second transition on {}",
                quote(&self.states[from as usize]),
                quote(&self.letters[letter as usize])
            )));
        }
        Ok(())
    }

    /// The machine. It has outputs if some transition has one, or else if every state has.
    pub fn finish(self) -> Result<Automaton> {
        let Self { states, letters: given, state_outputs, has_transition_outputs, .. } = self;
        check_size(given.len() as u128, states.len() as u128)?;
        // Numbers go by their values, so that a table keeps its letters.
        let mut letters = given.clone();
        letters.sort_by_cached_key(|name| (name.parse().unwrap_or(u64::MAX), name.clone()));
        let renumbered = Vec::from_iter(given.iter().filter_map(|name| letters.get_index_of(name)));
        let of_states: Option<Vec<u32>> = (0..states.len() as u32)
            .map(|state| state_outputs.get(&state).copied().filter(|_| !has_transition_outputs))
            .collect();
        let mut targets = vec![NOWHERE; states.len() * letters.len()];
        let mut of_transitions = vec![0; targets.len()];
        for (state, row) in self.transitions.into_iter().enumerate() {
            for ([target, output], letter) in row.into_iter().zip(&renumbered) {
                let place = state * letters.len() + letter;
                let shown = of_states.as_ref().and_then(|of| of.get(target as usize).copied());
                (targets[place], of_transitions[place]) = (target, shown.unwrap_or(output));
            }
        }
        let are_bits = |name: &String| {
            name.len() == self.outputs[0].len() && name.bytes().all(|bit| b"01-".contains(&bit))
        };
        if self.has_open_bits && !self.outputs.iter().all(are_bits) {
            return Err(Error::input(
                "outputs with open bits must be equally long rows of 0, 1 and -",
            ));
        }
        let outputs = (has_transition_outputs || of_states.is_some()).then_some(Outputs {
            names: self.outputs,
            of_transitions,
            of_states,
            has_open_bits: self.has_open_bits,
        });
        let mut automaton = Automaton::with_gaps(letters.len(), targets)?;
        automaton.labels = Some(Arc::new(Labels { states, letters, outputs }));
        Ok(automaton)
    }
}

fn number_in(names: &mut IndexSet<String>, name: &str) -> Result<u32> {
    if let Some(number) = names.get_index_of(name) {
        return Ok(number as u32);
    }
    // Names that differ only in such bytes would become one.
    if name.contains(char::REPLACEMENT_CHARACTER) {
        return Err(Error::input(format!("the name {} is not UTF-8", quote(name)))
            .with_help("save the file as UTF-8"));
    }
    Ok(names.insert_full(name.to_owned()).0 as u32)
}
