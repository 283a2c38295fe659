//! All the files of one job, so that none is written over another.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use same_file::Handle;

use super::{Output, STANDARD_STREAM, atomic};
use crate::{Error, Result};

/// The files that a job reads and writes. They may be named in any order, but before the work.
#[derive(Default)]
pub struct Files(Mutex<Vec<Claim>>);

struct Claim {
    identity: Identity,
    role: Role,
}

/// What a file is under any of its names.
#[derive(PartialEq)]
enum Identity {
    Existing(Handle),
    Future(PathBuf),
    StandardOutput,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Input,
    Output,
    /// An output that is meant to take an input's place.
    Successor,
    Checkpoint,
}

impl Files {
    /// What messages call the input at `path`, and its contents. `-` is standard input.
    pub fn open(&self, path: &Path) -> Result<(String, Box<dyn Read + Send>)> {
        if path == Path::new(STANDARD_STREAM) {
            let name = String::from("standard input");
            // A shell may have redirected it from a file.
            if let Ok(handle) = Handle::stdin() {
                self.claim(&name, Identity::Existing(handle), Role::Input)?;
            }
            return Ok((name, Box::new(io::stdin())));
        }
        let name = path.display().to_string();
        let file = File::open(path).map_err(|error| Error::from(error).at(&name))?;
        self.input(path)?;
        Ok((name, Box::new(file)))
    }

    /// Notes an input that something else opens, such as a shared library.
    pub fn input(&self, path: &Path) -> Result<()> {
        if path.is_file() { self.claim_path(path, Role::Input) } else { Ok(()) }
    }

    /// The output at `path`, which may be no other file of the job. `-` is standard output.
    pub fn output(&self, path: &Path) -> Result<Output> {
        self.claim_output(path, Role::Output)
    }

    /// [`Self::output`] for one that may not be wanted.
    pub fn optional_output(&self, path: Option<&Path>) -> Result<Option<Output>> {
        path.map(|path| self.output(path)).transpose()
    }

    /// An output that may replace an input, as a pattern's later generation does.
    pub fn output_in_place(&self, path: &Path) -> Result<Output> {
        self.claim_output(path, Role::Successor)
    }

    /// Notes the checkpoint, which must be a plain file that can be written.
    pub fn checkpoint(&self, path: &Path) -> Result<()> {
        if Output::new(path)?.is_stream() {
            return Err(Error::input("a checkpoint must be a plain file").at(path.display()));
        }
        self.claim_path(path, Role::Checkpoint)
    }

    /// Whether an output takes standard output for itself.
    pub fn takes_standard_output(&self) -> bool {
        self.claims().iter().any(|claim| claim.identity == Identity::StandardOutput)
    }

    /// Whether the job has a file to write, and so is worth finishing though nobody listens.
    pub fn has_file_to_write(&self) -> bool {
        let is_written = |claim: &Claim| claim.role != Role::Input;
        self.claims()
            .iter()
            .any(|claim| is_written(claim) && claim.identity != Identity::StandardOutput)
    }

    fn claim_output(&self, path: &Path, role: Role) -> Result<Output> {
        let output = Output::new(path)?;
        if output.is_standard_output() {
            self.claim(&output.name(), Identity::StandardOutput, role)?;
        } else if !output.is_stream() {
            self.claim_path(path, role)?;
        }
        Ok(output)
    }

    fn claim_path(&self, path: &Path, role: Role) -> Result<()> {
        let name = path.display().to_string();
        let identity = Handle::from_path(path)
            .map(Identity::Existing)
            .or_else(|_| atomic::destination(path).map(Identity::Future))
            .map_err(|error| Error::from(error).at(&name))?;
        self.claim(&name, identity, role)
    }

    fn claim(&self, name: &str, identity: Identity, role: Role) -> Result<()> {
        let mut claims = self.claims();
        let mut same = claims.iter().filter(|claim| claim.identity == identity);
        if let Some(clash) = same.find_map(|claim| clash(claim.role, role)) {
            return Err(Error::input(clash).at(name).with_help("give each a name of its own"));
        }
        claims.push(Claim { identity, role });
        Ok(())
    }

    fn claims(&self) -> MutexGuard<'_, Vec<Claim>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Why one file cannot have both roles.
fn clash(one: Role, other: Role) -> Option<&'static str> {
    let either = |role| one == role || other == role;
    match (one, other) {
        (Role::Input, Role::Input | Role::Successor) | (Role::Successor, Role::Input) => None,
        _ if either(Role::Input) && either(Role::Checkpoint) => {
            Some("it is both an input and the checkpoint")
        }
        _ if either(Role::Input) => Some("it is both an input and an output, so it would be lost"),
        _ if either(Role::Checkpoint) => Some("it is both the checkpoint and an output"),
        _ => Some("two outputs would be written to it"),
    }
}
