//! The files that automata are read from and written to.

mod dot;
mod drawing;
mod kiss;
mod table;

use std::io::{Read, Write};

use statemill_runtime::cpu::Cpu;
use statemill_runtime::files::Output;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::text::{Text, not_one_of};
use statemill_runtime::{Context, Error, Result};
use strum::{Display, EnumString, VariantNames};

pub use self::drawing::{Drawing, EdgeLabels, LoneNodes};
use self::table::Tables;
use crate::automaton::Automaton;

/// The most that a DOT or KISS file may take, since it is read whole.
const MAX_MACHINE_BYTES: usize = 1 << 28;

/// A format that automata can be written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, VariantNames)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
#[strum(parse_err_ty = Error, parse_err_fn = not_one_of::<Format>)]
#[non_exhaustive]
pub enum Format {
    /// `LETTERS STATES`, and then the targets.
    #[default]
    Table,
    /// Graphviz's DOT.
    Dot,
}

impl Format {
    /// The extensions of the files that automata are written to.
    #[doc(hidden)]
    pub const EXTENSIONS: &[&str] = &["txt", "dot", "gv"];

    /// DOT for a name that ends in `.dot` or `.gv`, and tables for any other.
    #[doc(hidden)]
    pub fn of(output: &Output) -> Self {
        output
            .choose(&[("txt", Self::Table), ("dot", Self::Dot), ("gv", Self::Dot)])
            .unwrap_or_default()
    }

    /// Writes `automaton`. A file may hold any number of them.
    pub fn write(self, automaton: &Automaton, target: impl Write) -> Result<()> {
        match self {
            Self::Table => automaton.write_table(target),
            Self::Dot => automaton.write_dot(target),
        }
    }
}

/// The automata of a file of tables, DOT or KISS, some at a time, so that any number fit in memory.
///
/// A table is `LETTERS STATES` and then the targets from 0, state by state. The reader ends after
/// the first error.
pub struct Reader<'a> {
    context: Context,
    drawing: Drawing,
    source: Option<Source<'a>>,
}

enum Source<'a> {
    Tables(Tables<'a>, Cpu),
    Dot(Text<'a>),
    Kiss(Text<'a>),
}

impl<'a> Reader<'a> {
    /// Reads `source`, which messages call `name`.
    pub fn new(context: &Context, name: &str, source: impl Read + 'a) -> Result<Self> {
        let mut text = Text::new(name, source);
        let start = String::from_utf8_lossy(text.lookahead()?).to_lowercase();
        let name = name.to_lowercase();
        let is_named = |endings: [&str; 2]| {
            endings.iter().any(|ending| name.trim_end_matches(".gz").ends_with(ending))
        };
        let source = if dot::begins(&start) || is_named([".dot", ".gv"]) {
            Source::Dot(text)
        } else if kiss::begins(&start) || is_named([".kiss", ".kiss2"]) {
            Source::Kiss(text)
        } else {
            Source::Tables(Tables::new(text)?, Cpu::of(context)?)
        };
        Ok(Self { context: context.clone(), drawing: Drawing::default(), source: Some(source) })
    }

    /// Settles what a DOT file leaves in doubt.
    #[must_use]
    pub fn with_drawing(self, drawing: Drawing) -> Self {
        Self { drawing, ..self }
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
            Source::Dot(mut text) => {
                Some(text.read_to_string(MAX_MACHINE_BYTES).and_then(|whole| {
                    dot::read(text.name(), &whole, self.drawing, Monitor::of(&self.context))
                }))
            }
            Source::Kiss(mut text) => Some(
                text.read_to_string(MAX_MACHINE_BYTES)
                    .and_then(|whole| Ok(vec![kiss::read(text.name(), &whole)?])),
            ),
            Source::Tables(mut tables, cpu) => {
                let batch = tables.next_batch(&cpu).transpose()?;
                self.source = batch.is_ok().then_some(Source::Tables(tables, cpu));
                Some(batch)
            }
        }
    }
}
