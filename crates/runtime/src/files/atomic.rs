//! Replacing a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::Result;

/// The temporary files that are being written.
fn unfinished() -> MutexGuard<'static, Vec<PathBuf>> {
    static UNFINISHED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    UNFINISHED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the files that are half written, for a process that is about to be ended.
pub fn abandon_unfinished() {
    unfinished().iter().for_each(|path| drop(fs::remove_file(path)));
}

/// The file that `path` leads to, or would once it is made.
pub(super) fn destination(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| {
        let path = std::path::absolute(path)?;
        match (path.parent(), path.file_name()) {
            (Some(folder), Some(name)) => Ok(folder.canonicalize()?.join(name)),
            _ => Err(io::ErrorKind::NotFound.into()),
        }
    })
}

/// An empty file that can be renamed to `destination`.
fn temporary_beside(destination: &Path) -> io::Result<NamedTempFile> {
    let folder = destination.parent().unwrap_or(destination);
    // A plain file has the permissions that the user's mask gives it.
    tempfile::Builder::new().prefix(".statemill-").make_in(folder, |path| File::create_new(path))
}

/// Fails if the user may not write to the file at `destination`. A rename would not ask.
fn require_writable(destination: &Path) -> io::Result<()> {
    let is_locked = |existing: fs::Metadata| {
        let opened = File::options().write(true).open(destination);
        existing.permissions().readonly()
            || opened.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
    };
    if fs::metadata(destination).is_ok_and(is_locked) {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "it is read-only"));
    }
    Ok(())
}

/// Replaces the file at `path` by `contents`, unless they fail.
pub fn replace<T>(path: &Path, contents: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let draft = Draft::beside(path)?;
    let value = draft.fill(contents)?;
    draft.rename(path).map(|()| value)
}

/// A file that has no name of its own yet, and is removed unless it gets one.
pub(super) struct Draft {
    file: NamedTempFile,
    _listed: Listed,
}

/// An entry in [`unfinished`].
struct Listed(PathBuf);

impl Drop for Listed {
    fn drop(&mut self) {
        unfinished().retain(|path| *path != self.0);
    }
}

impl Draft {
    /// An empty draft in the folder, and with the permissions, of the file that `path` leads to.
    pub fn beside(path: &Path) -> Result<Self> {
        let destination = destination(path)?;
        require_writable(&destination)?;
        let file = temporary_beside(&destination)?;
        if let Ok(existing) = fs::metadata(&destination) {
            file.as_file().set_permissions(existing.permissions())?;
        }
        unfinished().push(file.path().into());
        Ok(Self { _listed: Listed(file.path().into()), file })
    }

    pub fn fill<T>(&self, contents: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
        let mut buffered = BufWriter::new(self.file.as_file());
        let value = contents(&mut buffered)?;
        buffered.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
        Ok(value)
    }

    pub fn rename(self, path: &Path) -> Result<()> {
        self.file.persist(destination(path)?).map_err(|failure| failure.error)?;
        Ok(())
    }
}
