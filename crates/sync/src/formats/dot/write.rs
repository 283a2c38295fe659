//! A machine as DOT that reads back as the same machine.

use std::io::Write;

use statemill_runtime::Result;
use statemill_runtime::text::quote_for_dot;

use super::labels;
use crate::automaton::{Automaton, NOWHERE};

impl Automaton {
    /// Writes the automaton in Graphviz's DOT, with its names and outputs.
    pub fn write_dot(&self, mut target: impl Write) -> Result<()> {
        let name = |state| quote_for_dot(&self.state_name(state));
        let outputs = self.outputs();
        let of_states = outputs.and_then(|outputs| outputs.of_states.as_ref());
        let output = |number: u32| outputs.map(|outputs| &*outputs.names[number as usize]);
        writeln!(target, "digraph {{\n  node [shape=circle];")?;
        if outputs.is_some_and(|outputs| outputs.has_open_bits) {
            writeln!(target, "  openbits=true;")?;
        }
        for state in 0..self.states() as u32 {
            match of_states.and_then(|of_states| output(of_states[state as usize])) {
                Some(shown) => {
                    let label = [&*self.state_name(state), shown].map(with_entities).join("|");
                    writeln!(target, "  {} [label=\"{label}\"];", name(state))?
                }
                None => writeln!(target, "  {};", name(state))?,
            }
        }
        for (place, &to) in self.targets.iter().enumerate().filter(|&(_, &to)| to != NOWHERE) {
            let [from, letter] = [place / self.letters(), place % self.letters()].map(|n| n as u32);
            let of_edge = outputs.filter(|_| of_states.is_none());
            let shown = of_edge.and_then(|outputs| output(outputs.of_transitions[place]));
            let label = edge_label(&self.letter_name(letter), shown);
            writeln!(target, "  {} -> {} [label={label}];", name(from), name(to))?;
        }
        Ok(writeln!(target, "}}")?)
    }
}

/// Other programs do not decode entities, so a label has them only if it would be misread without.
fn edge_label(input: &str, output: Option<&str>) -> String {
    let parts = Vec::from_iter([input].into_iter().chain(output));
    let plain = parts.join(" / ");
    let action = (input.to_owned(), output.map(String::from));
    let is_simple = parts.iter().all(|part| part.chars().all(char::is_alphanumeric));
    if is_simple || labels::of_text(&plain).is_ok_and(|actions| actions == [action]) {
        return quote_for_dot(&plain);
    }
    format!("\"{}\"", Vec::from_iter(parts.into_iter().map(with_entities)).join(" / "))
}

/// `text` for a string in DOT, without the signs that mean something in a label.
fn with_entities(text: &str) -> String {
    let is_sign = |c: char| "\"\\&,/|()[]{}".contains(c) || c.is_control();
    let spell = |c: char| if is_sign(c) { format!("&#{};", u32::from(c)) } else { c.into() };
    text.chars().map(spell).collect()
}
