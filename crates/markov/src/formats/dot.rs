//! A drawing for Graphviz.

use std::io::Write;

use statemill_runtime::text::quote_for_dot;
use statemill_runtime::{Error, Result};

use crate::space::Space;

/// Graphviz takes minutes beyond this, and nobody could read the result.
const MAX_TRANSITIONS: usize = 5000;

impl Space {
    pub fn write_dot(&self, mut target: impl Write) -> Result<()> {
        if self.transitions() > MAX_TRANSITIONS {
            let count = self.transitions();
            return Err(Error::limit(format!(
                "{count} transitions are more than the {MAX_TRANSITIONS} that a drawing may have"
            )));
        }
        writeln!(target, "digraph {{\n  rankdir=LR;")?;
        for from in self.matrix.states() {
            let is_absorbing = self.matrix.successors(from) == [from];
            let outlines = if is_absorbing { ", peripheries=2" } else { "" };
            writeln!(target, "  s{from} [label={}{outlines}];", quote_for_dot(&self.name(from)))?;
            for (to, weight) in self.matrix.row(from).filter(|_| !is_absorbing) {
                let rounded: f64 = format!("{weight:.5e}").parse().unwrap_or(weight);
                writeln!(target, "  s{from} -> s{to} [label=\"{rounded:?}\"];")?;
            }
        }
        Ok(writeln!(target, "}}")?)
    }
}
