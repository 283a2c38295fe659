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
pub(super) fn temporary_beside(destination: &Path) -> io::Result<NamedTempFile> {
    let folder = destination.parent().unwrap_or(destination);
    // A plain file has the permissions that the user's mask gives it.
    tempfile::Builder::new().prefix(".statemill-").make_in(folder, |path| File::create_new(path))
}

/// Replaces the file at `path` by `contents`, unless they fail.
pub fn replace<T>(path: &Path, contents: impl FnOnce(&mut dyn Write) -> Result<T>) -> Result<T> {
    let destination = destination(path)?;
    let temporary = temporary_beside(&destination)?;
    let temporary_path = temporary.path().to_owned();
    unfinished().push(temporary_path.clone());
    let written = fill_and_rename(temporary, &destination, contents);
    unfinished().retain(|path| *path != temporary_path);
    written
}

fn fill_and_rename<T>(
    temporary: NamedTempFile,
    destination: &Path,
    contents: impl FnOnce(&mut dyn Write) -> Result<T>,
) -> Result<T> {
    if let Ok(existing) = fs::metadata(destination) {
        temporary.as_file().set_permissions(existing.permissions())?;
    }
    let mut buffered = BufWriter::new(temporary.as_file());
    let value = contents(&mut buffered)?;
    buffered.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
    temporary.persist(destination).map_err(|failure| failure.error)?;
    Ok(value)
}
