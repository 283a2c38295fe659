//! What statemill stores for itself: one line of JSON with a kind, a version and a checksum.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

use crate::text::quote;
use crate::{Error, Result, files};

/// The version of parts and checkpoints. Every later release reads every earlier version.
const VERSION: u32 = 1;

/// A stored value whose checksum holds.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Envelope {
    /// The command whose work this is, such as `sync census`.
    statemill: String,
    version: u32,
    sha256: String,
    contents: Box<RawValue>,
}

impl Envelope {
    /// `contents`, as the work of the command `kind`.
    pub fn seal(kind: &str, contents: &impl Serialize) -> Result<Self> {
        let contents = serde_json::value::to_raw_value(contents).map_err(Error::system)?;
        let sha256 = fingerprint([contents.get().as_bytes()]);
        Ok(Self { statemill: kind.into(), version: VERSION, sha256, contents })
    }

    /// Reads what [`Self::to_line`] wrote.
    pub fn parse(line: &[u8]) -> Result<Self> {
        let mut envelope: Self = serde_json::from_slice(line).map_err(|_| damaged())?;
        // Earlier releases put a flag after some kinds, which the contents show as well.
        envelope.statemill.truncate(envelope.statemill.find(" --").unwrap_or(usize::MAX));
        if envelope.version > VERSION {
            return Err(Error::input(format!("it has version {} of the format", envelope.version))
                .with_help("a later release of statemill wrote it, and can read it"));
        }
        let is_whole = envelope.sha256 == fingerprint([envelope.contents.get().as_bytes()]);
        is_whole.then_some(envelope).ok_or_else(damaged)
    }

    /// The command whose work this is.
    pub fn kind(&self) -> &str {
        &self.statemill
    }

    /// The contents, which must be the work of the command `kind`.
    pub fn open<T: DeserializeOwned>(&self, kind: &str) -> Result<T> {
        if self.statemill != kind {
            return Err(another_job(&format!(
                "it is from {}, not `{kind}`",
                quote(&self.statemill)
            )));
        }
        serde_json::from_str(self.contents.get()).map_err(|_| damaged())
    }

    /// The envelope as text, with its line end.
    pub fn to_line(&self) -> String {
        serde_json::to_string(self).expect("it is made of strings") + "\n"
    }
}

/// The error for a stored file that cannot be trusted.
pub fn damaged() -> Error {
    Error::input("it is damaged, or is no part or checkpoint of statemill's")
}

/// `error`, as the reason why the checkpoint at `path` is of no use.
pub fn unusable(error: Error, path: &Path) -> Error {
    error.at(path.display()).with_help("name another checkpoint, or remove that one")
}

fn another_job(difference: &str) -> Error {
    Error::input(format!("it belongs to another job: {difference}"))
}

/// Fails, naming a setting that differs, unless the `stored` job is the `expected` one.
pub fn require_same_job<T: Serialize>(stored: &T, expected: &T) -> Result<()> {
    let [stored, expected] = [stored, expected].map(|job| serde_json::json!(job));
    let mut settings = expected.as_object().into_iter().flatten();
    match settings.find(|&(name, value)| stored[name] != *value) {
        None => Ok(()),
        Some((name, value)) => {
            let [theirs, ours] = [&stored[name], value].map(|value| quote(&value.to_string()));
            Err(another_job(&format!("its {name} is {theirs}, not {ours}")))
        }
    }
}

/// The SHA-256 of `pieces`, in hexadecimal.
pub fn fingerprint(pieces: impl IntoIterator<Item: AsRef<[u8]>>) -> String {
    let digest = pieces.into_iter().fold(Sha256::new(), Sha256::chain_update).finalize();
    digest.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The contents of the checkpoint at `path`, unless there is none yet.
pub fn read_checkpoint(path: &Path) -> Result<Option<Vec<u8>>> {
    if !path.exists() {
        return Ok(None);
    }
    if !path.is_file() {
        return Err(Error::input("a checkpoint must be a plain file").at(path.display()));
    }
    std::fs::read(path).map(Some).map_err(|error| Error::from(error).at(path.display()))
}

/// The job in a part, as JSON.
pub(crate) fn job_in(envelope: &Envelope) -> Option<serde_json::Value> {
    #[derive(Deserialize)]
    struct Contents {
        job: serde_json::Value,
    }
    Some(envelope.open::<Contents>(envelope.kind()).ok()?.job)
}

/// The job in the checkpoint at `path`, if there is one.
pub(crate) fn job_at(path: &Path) -> Option<serde_json::Value> {
    let file = path.is_file().then(|| std::fs::File::open(path))?.ok()?;
    job_in(&Envelope::parse(&BufReader::new(file).split(b'\n').next()?.ok()?).ok()?)
}

/// The seed of that job.
pub fn seed_in(path: &Path) -> Option<u64> {
    job_at(path)?["seed"].as_u64()
}

/// Replaces the checkpoint at `path` by `pieces`, whole or not at all.
pub fn write_checkpoint(path: &Path, pieces: &[&[u8]]) -> Result<()> {
    let write =
        |target: &mut dyn Write| Ok(pieces.iter().try_for_each(|piece| target.write_all(piece))?);
    files::replace(path, write).map_err(|error| error.at(path.display()))
}
