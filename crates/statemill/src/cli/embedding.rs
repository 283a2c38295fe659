//! Running a command for another program, which hands over values where a shell would name files.

use std::cell::{Cell, RefCell, RefMut};
use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use clap::Parser;

use super::Arguments;
use super::session::Session;
use crate::{Error, Result};

/// What a command takes in place of files.
pub struct Inputs {
    /// Stands in for its main file.
    pub main: Option<Input>,
    /// The contents of files, by their names.
    pub files: HashMap<PathBuf, Arc<[u8]>>,
}

/// What a command's main file would hold.
pub enum Input {
    /// A transition matrix: its number of states, and each entry's row, column and probability.
    Matrix(usize, Vec<(usize, usize, f64)>),
}

/// All that a command would have shown.
#[derive(Default)]
pub struct Outcome {
    /// Its standard output.
    pub output: Vec<u8>,
    /// Its warnings.
    pub warnings: Vec<String>,
}

pub(super) struct Embedding {
    pub cancel: Arc<AtomicBool>,
    main: Cell<Option<Input>>,
    files: HashMap<PathBuf, Arc<[u8]>>,
    outcome: RefCell<Outcome>,
}

/// Runs the command that `arguments` spell, without touching the standard streams or the signals.
pub fn embed(
    arguments: Vec<OsString>,
    Inputs { main, files }: Inputs,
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
        Some(Embedding { cancel, main: main.into(), files, outcome: RefCell::default() }),
    )?;
    command.run(&session)?;
    Ok(session.outcome().map(|mut outcome| std::mem::take(&mut *outcome)).unwrap_or_default())
}

impl Session {
    pub(super) fn take_input(&self) -> Option<Input> {
        self.embedding.as_ref()?.main.take()
    }

    pub(super) fn given_file(&self, path: &Path) -> Option<Arc<[u8]>> {
        self.embedding.as_ref()?.files.get(path).cloned()
    }

    /// Where results go, if another program runs the command.
    pub(super) fn outcome(&self) -> Option<RefMut<'_, Outcome>> {
        Some(self.embedding.as_ref()?.outcome.borrow_mut())
    }
}
