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
    transitions: HashMap<[u32; 2], [u32; 2]>,
    state_outputs: HashMap<u32, u32>,
    has_transition_outputs: bool,
    pub(crate) has_open_bits: bool,
}

impl Builder {
    /// Adds a state, with its `output` if this is a Moore machine.
    pub fn state(&mut self, name: &str, output: Option<&str>) -> Result<()> {
        let state = number_in(&mut self.states, name)?;
        if let Some(output) = output {
            self.state_outputs.insert(state, number_in(&mut self.outputs, output)?);
        }
        Ok(())
    }

    /// Adds a transition, with its `output` if this is a Mealy machine.
    pub fn transition(
        &mut self,
        [from, to]: [&str; 2],
        input: &str,
        output: Option<&str>,
    ) -> Result<()> {
        let key = [number_in(&mut self.states, from)?, number_in(&mut self.letters, input)?];
        let target = number_in(&mut self.states, to)?;
        let value = [target, number_in(&mut self.outputs, output.unwrap_or_default())?];
        check_size(self.letters.len() as u128, self.states.len() as u128)?;
        self.has_transition_outputs |= output.is_some();
        if *self.transitions.entry(key).or_insert(value) != value {
            return Err(Error::input(format!(
                "the machine is nondeterministic: {} has a second transition on {}",
                quote(from),
                quote(input)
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
        for ([state, letter], [target, output]) in self.transitions {
            let place = state as usize * letters.len() + renumbered[letter as usize];
            targets[place] = target;
            of_transitions[place] = of_states.as_ref().map_or(output, |of| of[target as usize]);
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
