//! The files that chains are read from and written to.

mod dot;
mod edge_list;
mod explicit;
mod market;
mod matrix;
mod rewards;
pub mod sheet;

use std::io::Read;

use statemill_runtime::text::Text;
use statemill_runtime::{Context, Error, Result};

use crate::chain::{Chain, ChainBuilder};
use crate::prism;

/// How to make a chain of a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Reading {
    /// Scale every row to sum to 1, however far off it is.
    pub normalize: bool,
    /// Take a matrix's columns as the sources.
    pub transpose: bool,
    /// Names and values for the open constants of a PRISM model and its properties.
    pub constants: Vec<(String, String)>,
    /// The bytes that a PRISM model's states and transitions may take. By default, half of what is free.
    pub max_memory: Option<u64>,
}

impl Reading {
    /// Takes the file as it is.
    pub fn new() -> Self {
        Self::default()
    }
}

impl Chain {
    /// Reads an edge list, a matrix, a Matrix Market or `.tra` file, or a PRISM model.
    ///
    /// The contents tell which it is. Messages call it `name`.
    pub fn read(
        context: &Context,
        name: &str,
        source: impl Read,
        reading: &Reading,
    ) -> Result<Self> {
        let mut text = Text::new(name, source);
        let start = String::from_utf8_lossy(text.lookahead()?).into_owned();
        if prism::is_model(name, &start) {
            return prism::build(context, text, reading);
        }
        let builder = if market::is_market(&start) {
            market::read(text, reading)?
        } else if explicit::is_transitions(name, &start) {
            explicit::read(text, reading)?
        } else if let Some(header) = edge_list::Header::find(&start) {
            edge_list::read(text, &header, reading)?
        } else {
            matrix::read(text, &start, reading)?
        };
        builder.finish(reading).map_err(|error| error.at(name))
    }
}

fn builder_for(mut builder: ChainBuilder, reading: &Reading) -> ChainBuilder {
    builder.takes_weights = reading.normalize;
    builder
}

/// Calls `visit` with the words of each line that is not empty or a comment.
fn for_each_line(text: Text, mut visit: impl FnMut(&[&str]) -> Result<()>) -> Result<()> {
    sheet::for_each_row(text, b' ', |words| {
        if words[0].starts_with(['%', '#']) { Ok(()) } else { visit(words) }
    })
}

fn expected(what: &str, words: &[&str]) -> Error {
    Error::input(format!(
        "expected {what}, not {}",
        statemill_runtime::text::quote(&words.join(" "))
    ))
}
