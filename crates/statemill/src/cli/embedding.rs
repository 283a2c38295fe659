//! Running a command for another program, which hands over values where a shell would name files.

use std::cell::{Cell, RefCell};
use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Parser;

use super::session::Session;
use super::{Arguments, Verdict};
use crate::{Error, Result, life, sync};

/// What a command takes in place of its main file.
pub enum Input {
    /// Cells.
    Pattern(Box<life::Pattern>),
    /// A transition matrix: its number of states, and each entry's row, column and probability.
    Matrix(usize, Vec<(usize, usize, f64)>),
    /// Transition tables.
    Automata(Vec<sync::Automaton>),
    /// What the shards of a job printed.
    Parts(Vec<u8>),
}

/// What a command made besides its text.
pub enum Handover {
    /// The cells at the end of a run.
    Universe(Box<life::Universe>),
    /// The answers for [`Input::Automata`], which are not printed.
    Solutions(crate::Report<Vec<sync::Solution>>),
}

/// All that a command would have shown.
#[derive(Default)]
pub struct Outcome {
    /// Its standard output.
    pub output: Vec<u8>,
    /// Its warnings.
    pub warnings: Vec<String>,
    /// What else it made.
    pub handover: Option<Handover>,
    /// Whether it would have exited with 1.
    pub has_failed: bool,
}

pub(super) struct Embedding {
    pub cancel: Arc<AtomicBool>,
    pub input: Cell<Option<Input>>,
    pub outcome: RefCell<Outcome>,
}

/// Runs the command that `arguments` spell, without touching the standard streams or the signals.
pub fn embed(
    arguments: Vec<OsString>,
    input: Option<Input>,
    cancel: Arc<AtomicBool>,
) -> Result<Outcome> {
    let Arguments { command, settings } = Arguments::try_parse_from(
        ["statemill".into()].into_iter().chain(arguments),
    )
    .map_err(|error| {
        let text = error.to_string();
        Error::input(text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default())
    })?;
    let session = Session::start(
        settings,
        Some(Embedding { cancel, input: input.into(), outcome: RefCell::default() }),
    )?;
    let has_failed = command.run(&session)? == Verdict::Failed;
    Ok(Outcome {
        has_failed,
        ..session.embedding.as_ref().map(|embedding| embedding.outcome.take()).unwrap_or_default()
    })
}

impl Session {
    pub(super) fn take_input(&self) -> Option<Input> {
        self.embedding.as_ref()?.input.take()
    }

    pub(super) fn hand_over(&self, handover: Handover) {
        if let Some(embedding) = &self.embedding {
            embedding.outcome.borrow_mut().handover = Some(handover);
        }
    }
}
