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
    /// An input of which only a part was read.
    Excerpt,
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
    /// Its name may promise no format but those with these `extensions`.
    pub fn output(&self, path: &Path, extensions: &[&str]) -> Result<Output> {
        let output = self.claim_output(Output::new(path)?, path, Role::Output)?;
        output.require(extensions).map(|()| output)
    }

    /// [`Self::output`] for one that may not be wanted.
    pub fn optional_output(
        &self,
        path: Option<&Path>,
        extensions: &[&str],
    ) -> Result<Option<Output>> {
        path.map(|path| self.output(path, extensions)).transpose()
    }

    /// An output whose name must make one of `choices`, and that choice. If `is_successor` holds
    /// for it, the output may replace an input, as a pattern's later generation does.
    pub fn output_by_name<T: Copy>(
        &self,
        path: &Path,
        choices: &[(&str, T)],
        is_successor: impl FnOnce(T) -> bool,
    ) -> Result<(Output, T)> {
        let output = Output::new(path)?;
        let choice = output.choose(choices)?;
        let role = if is_successor(choice) { Role::Successor } else { Role::Output };
        Ok((self.claim_output(output, path, role)?, choice))
    }

    /// Notes that the input at `path` holds more than was read, so that no output may replace it.
    pub fn input_with_more(&self, path: &Path) -> Result<()> {
        let handle = match path == Path::new(STANDARD_STREAM) {
            true => Handle::stdin().ok(),
            false => path.is_file().then(|| Handle::from_path(path)).transpose()?,
        };
        let name = path.display().to_string();
        handle.map_or(Ok(()), |handle| self.claim(&name, Identity::Existing(handle), Role::Excerpt))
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
        let is_written = |claim: &Claim| !matches!(claim.role, Role::Input | Role::Excerpt);
        self.claims()
            .iter()
            .any(|claim| is_written(claim) && claim.identity != Identity::StandardOutput)
    }

    fn claim_output(&self, output: Output, path: &Path, role: Role) -> Result<Output> {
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
        (Role::Input, Role::Successor) | (Role::Successor, Role::Input) => None,
        (Role::Input | Role::Excerpt, Role::Input | Role::Excerpt) => None,
        _ if either(Role::Excerpt) => {
            Some("it holds more than was read, and an output in its place would lose the rest")
        }
        _ if either(Role::Input) && either(Role::Checkpoint) => {
            Some("it is both an input and the checkpoint")
        }
        _ if either(Role::Input) => Some("it is both an input and an output, so it would be lost"),
        _ if either(Role::Checkpoint) => Some("it is both the checkpoint and an output"),
        _ => Some("two outputs would be written to it"),
    }
}
