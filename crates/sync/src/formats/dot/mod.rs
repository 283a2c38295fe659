//! Automata and machines in Graphviz's DOT, as LearnLib, AALpy and people write them.

mod graph;
mod inputs;
mod labels;
mod machine;
mod tokens;
mod write;

use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use self::machine::Picture;
use self::tokens::{File, Tokens, skip_blanks};
use super::drawing::Drawing;
use crate::automaton::{Automaton, MAX_TRANSITIONS};

/// Whether `start`, in lower case, is the start of such a file.
pub fn begins(start: &str) -> bool {
    let keywords = ["digraph", "strict ", "graph "];
    start.contains('{') && keywords.iter().any(|keyword| skip_blanks(start).starts_with(keyword))
}

pub fn read(name: &str, text: &str, drawing: Drawing, monitor: Monitor) -> Result<Vec<Automaton>> {
    let file = File { name, text };
    let mut tokens = Tokens::new(file);
    if tokens.is_at_end() {
        return Err(Error::input("there is no graph in it").at(name));
    }
    let mut left = MAX_TRANSITIONS + text.len();
    let mut spend = |transitions: usize| {
        let message = || format!("its sets of nodes spell more than {MAX_TRANSITIONS} transitions");
        left = left.checked_sub(transitions).ok_or_else(|| Error::limit(message()))?;
        Ok(())
    };
    let mut graphs = Vec::new();
    while !tokens.is_at_end() {
        graphs.push(graph::parse(&mut tokens)?);
    }
    // They take several times the room of the text.
    drop(tokens);
    let machine = |graph| Picture::new(file, &graph)?.machine(drawing, monitor, &mut spend);
    graphs.into_iter().map(machine).collect()
}
