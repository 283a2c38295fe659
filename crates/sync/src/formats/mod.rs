//! The files that automata are read from and written to.

mod dot;
mod dot_syntax;
mod table;

use std::io::Read;

use statemill_runtime::cpu::Cpu;
use statemill_runtime::text::Text;
use statemill_runtime::{Context, Result};

use self::table::Tables;
use crate::Automaton;

/// The automata of a file of tables or of Graphviz DOT, some at a time, so that any number fit in memory.
///
/// A table is `LETTERS STATES` and then the targets from 0, state by state. The reader ends after
/// the first error.
pub struct Reader<'a> {
    cpu: Cpu,
    source: Option<Source<'a>>,
}

enum Source<'a> {
    Tables(Tables<'a>),
    Dot(Text<'a>),
}

impl<'a> Reader<'a> {
    /// Reads `source`, which messages call `name`.
    pub fn new(context: &Context, name: &str, source: impl Read + 'a) -> Result<Self> {
        let mut text = Text::new(name, source);
        let source = if dot::is_dot(name, text.lookahead()?) {
            Source::Dot(text)
        } else {
            Source::Tables(Tables::new(text)?)
        };
        Ok(Self { cpu: Cpu::of(context)?, source: Some(source) })
    }

    /// All the automata that are left.
    pub fn read_all(self) -> Result<Vec<Automaton>> {
        self.collect::<Result<Vec<_>>>().map(|batches| batches.into_iter().flatten().collect())
    }
}

impl Iterator for Reader<'_> {
    type Item = Result<Vec<Automaton>>;

    fn next(&mut self) -> Option<Self::Item> {
        match self.source.take()? {
            Source::Dot(text) => Some(dot::read(text)),
            Source::Tables(mut tables) => {
                let batch = tables.next_batch(&self.cpu).transpose()?;
                self.source = batch.is_ok().then_some(Source::Tables(tables));
                Some(batch)
            }
        }
    }
}
