//! Automata and machines in Graphviz's DOT, as LearnLib, AALpy and people write them.

mod graph;
mod labels;
mod machine;
mod tokens;

use std::io::Write;

use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::{Position, Text, quote_for_dot};
use statemill_runtime::{Error, Result};

use self::tokens::{Fault, Tokens, skip_blanks};
use super::MAX_MACHINE_BYTES;
use crate::automaton::{Automaton, NOWHERE};

/// Whether `start`, in lower case, is the start of such a file.
pub fn begins(start: &str) -> bool {
    let keywords = ["digraph", "strict ", "graph "];
    start.contains('{') && keywords.iter().any(|keyword| skip_blanks(start).starts_with(keyword))
}

pub fn read(mut text: Text, monitor: Monitor) -> Result<Vec<Automaton>> {
    let whole = text.read_to_string(MAX_MACHINE_BYTES)?;
    machines(&whole, monitor).map_err(|(offset, error)| {
        error.at(format_args!("{}:{}", text.name(), Position::in_text(&whole, offset)))
    })
}

fn machines(text: &str, monitor: Monitor) -> Result<Vec<Automaton>, Fault> {
    let mut tokens = Tokens::new(text)?;
    let mut machines = Vec::new();
    while let Some(graph) = graph::parse(&mut tokens)? {
        machines.push(machine::machine(&graph, monitor)?);
    }
    if machines.is_empty() {
        return Err((0, Error::input("there is no graph in it")));
    }
    Ok(machines)
}

impl Automaton {
    /// Writes the automaton in Graphviz's DOT, without outputs.
    pub fn write_dot(&self, mut target: impl Write) -> Result<()> {
        let name = |state| quote_for_dot(&self.state_name(state));
        let states = 0..self.states() as u32;
        writeln!(target, "digraph {{\n  node [shape=circle];")?;
        states.clone().try_for_each(|state| writeln!(target, "  {};", name(state)))?;
        for from in states {
            for letter in self.alphabet().filter(|&letter| self.step(from, letter) != NOWHERE) {
                let label = quote_for_dot(&self.letter_name(letter));
                let to = name(self.step(from, letter));
                writeln!(target, "  {} -> {to} [label={label}];", name(from))?;
            }
        }
        Ok(writeln!(target, "}}")?)
    }
}
