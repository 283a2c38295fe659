//! Compiled kernels on disk.
//!
//! An entry is a checksum and the code, and appears by an atomic rename. So a run never sees half
//! of another run's entry, and a damaged one is compiled again. The cache only saves time: when
//! it cannot be read or written, jobs go on without it.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use etcetera::BaseStrategy;

use crate::Result;
use crate::stored::fingerprint;

/// Every expression that is swept leaves an entry, so the oldest have to go at some point.
const MAX_ENTRIES: usize = 1000;
const EXTENSION: &str = "kernel";

/// The folder that holds compiled kernels: `STATEMILL_CACHE_DIR`, or the user's cache folder.
pub fn cache_directory() -> Option<PathBuf> {
    match env::var_os("STATEMILL_CACHE_DIR").filter(|path| !path.is_empty()) {
        Some(path) => Some(path.into()),
        None => Some(etcetera::choose_base_strategy().ok()?.cache_dir().join("statemill")),
    }
}

/// The code that `inputs` determine, from `directory` if it is there and else from `compile`.
pub(super) fn fetch<'a>(
    directory: &Path,
    inputs: impl Iterator<Item = &'a str>,
    compile: impl FnOnce() -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    // No source holds a NUL, so it keeps the inputs apart.
    let key = fingerprint(inputs.flat_map(|input| [input, "\0"]));
    let checksum = |cubin: &[u8]| fingerprint([key.as_bytes(), cubin]).into_bytes();
    let path = directory.join(&key).with_extension(EXTENSION);
    if let Ok(entry) = fs::read(&path)
        && let Some((stored, cubin)) = entry.split_at_checked(key.len())
        && stored == checksum(cubin)
    {
        return Ok(cubin.to_vec());
    }
    let cubin = compile()?;
    store(directory, &path, &[&checksum(&cubin)[..], &cubin].concat()).ok();
    Ok(cubin)
}

fn store(directory: &Path, path: &Path, entry: &[u8]) -> io::Result<()> {
    fs::create_dir_all(directory)?;
    remove_oldest(directory, MAX_ENTRIES - 1)?;
    let mut file = tempfile::NamedTempFile::new_in(directory)?;
    file.write_all(entry)?;
    file.persist(path)?;
    Ok(())
}

fn remove_oldest(directory: &Path, keep: usize) -> io::Result<()> {
    let mut entries: Vec<_> = fs::read_dir(directory)?
        .flatten()
        .filter(|entry| entry.path().extension().is_some_and(|extension| extension == EXTENSION))
        .filter_map(|entry| Some((entry.metadata().ok()?.modified().ok()?, entry.path())))
        .collect();
    entries.sort();
    for (_, path) in entries.iter().rev().skip(keep) {
        // Another run may have removed it first.
        fs::remove_file(path).ok();
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The cubin for `source`, and whether it had to be compiled.
    fn get(directory: &Path, source: &str) -> (Vec<u8>, bool) {
        let mut compiled = false;
        let cubin = fetch(directory, [source].into_iter(), || {
            compiled = true;
            Ok(source.repeat(10_000).into_bytes())
        });
        (cubin.unwrap(), compiled)
    }

    fn files_in(directory: &Path) -> Vec<PathBuf> {
        fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    #[test]
    fn each_source_is_compiled_once() {
        let folder = tempfile::tempdir().unwrap();
        let (cubin, compiled) = get(folder.path(), "a");
        assert!(compiled);
        assert_eq!(get(folder.path(), "a"), (cubin, false));
        assert!(get(folder.path(), "b").1);
    }

    #[test]
    fn a_damaged_entry_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let (cubin, _) = get(folder.path(), "a");
        let path = &files_in(folder.path())[0];
        let whole = fs::read(path).unwrap();
        let mut flipped = whole.clone();
        flipped[5000] ^= 1;
        for damaged in [&[], &whole[..10], &whole[..5000], &flipped] {
            fs::write(path, damaged).unwrap();
            assert_eq!(get(folder.path(), "a"), (cubin.clone(), true));
            assert_eq!(get(folder.path(), "a"), (cubin.clone(), false));
        }
    }

    #[test]
    fn concurrent_runs_leave_one_whole_entry() {
        let folder = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..16 {
                scope.spawn(|| assert_eq!(get(folder.path(), "a").0, [b'a'; 10_000]));
            }
        });
        assert_eq!(files_in(folder.path()).len(), 1);
        assert!(!get(folder.path(), "a").1);
    }

    #[test]
    fn an_unusable_folder_only_costs_time() {
        let file = tempfile::NamedTempFile::new().unwrap();
        assert_eq!(get(&file.path().join("cache"), "a"), (vec![b'a'; 10_000], true));
    }

    #[test]
    fn pruning_spares_files_that_are_not_entries() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("notes.txt"), "mine").unwrap();
        for source in ["a", "b", "c"] {
            get(folder.path(), source);
        }
        remove_oldest(folder.path(), 1).unwrap();
        assert_eq!(files_in(folder.path()).len(), 2);
        assert!(folder.path().join("notes.txt").exists());
    }
}
