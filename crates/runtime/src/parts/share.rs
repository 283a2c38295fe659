//! Which part of a job to do.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::Part;
use crate::message::field;
use crate::text::quote;
use crate::{Error, Result, random, stored};

/// One of several equal ranges of a job's trials, automata or inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Unchecked")]
pub struct Shard {
    /// From 1.
    pub(super) number: u64,
    pub(super) count: u64,
}

#[derive(Deserialize)]
struct Unchecked {
    number: u64,
    count: u64,
}

impl Shard {
    /// The most shards of one job.
    pub const MAX_COUNT: u64 = 1_000_000;
    pub(super) const WHOLE: Self = Self { number: 1, count: 1 };

    /// Shard `number` of `count`. Schedulers count from 0 or from 1, so 0 stands for the last.
    pub fn new(number: u64, count: u64) -> Result<Self> {
        if !(1..=Self::MAX_COUNT).contains(&count) || number > count {
            return Err(not_a_shard(&format!("{number}/{count}")));
        }
        Ok(Self { number: if number == 0 { count } else { number }, count })
    }

    pub(super) fn of(self, all: Range<u64>) -> Range<u64> {
        let size = u128::from(all.end - all.start);
        let edge =
            |shards: u64| all.start + (size * u128::from(shards) / u128::from(self.count)) as u64;
        edge(self.number - 1)..edge(self.number)
    }
}

fn not_a_shard(text: &str) -> Error {
    let most = Shard::MAX_COUNT;
    Error::input(format!("{} is not a shard like 3/8, of at most {most}", quote(text)))
}

impl TryFrom<Unchecked> for Shard {
    type Error = Error;

    fn try_from(Unchecked { number, count }: Unchecked) -> Result<Self> {
        Self::new(number, count)
    }
}

/// Reads `3/8`.
impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(number, count)| (number.parse(), count.parse())) {
            Some((Ok(number), Ok(count))) => Self::new(number, count),
            _ => Err(not_a_shard(text)),
        }
    }
}

impl Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// How much of a job to do, and where to keep its progress. The default is all, and nowhere.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Share {
    /// The shard to count.
    pub shard: Option<Shard>,
    /// The file to resume from and to save to.
    pub checkpoint: Option<PathBuf>,
    /// The whole job as far as it came, which ends within this shard.
    pub(super) resume: Option<Part>,
    /// The plan in the checkpoint of the whole job, for a worker that does not have that file.
    pub(super) stored_job: Option<serde_json::Value>,
    /// Whether what was stored is to be counted again.
    pub(super) is_afresh: bool,
}

impl Share {
    /// Counts only `shard`.
    #[must_use]
    pub fn with_shard(self, shard: Shard) -> Self {
        Self { shard: Some(shard), ..self }
    }

    /// Saves the progress in this file, and resumes from it if it exists.
    #[must_use]
    pub fn with_checkpoint(self, checkpoint: impl Into<PathBuf>) -> Self {
        Self { checkpoint: Some(checkpoint.into()), ..self }
    }

    /// Counts again what was stored, which the caller has found to be this job's but not trustworthy.
    #[doc(hidden)]
    #[must_use]
    pub fn afresh(self) -> Self {
        Self { is_afresh: true, ..self }
    }

    /// The version of the mapping from seeds to draws in the stored job that this goes on with.
    #[doc(hidden)]
    pub fn stored_seed_version(&self) -> Option<u64> {
        let job =
            self.stored_job.clone().or_else(|| stored::job_in(&self.resume.as_ref()?.envelope));
        job.or_else(|| stored::job_at(self.checkpoint.as_deref()?))?["seed_version"].as_u64()
    }

    /// The seed that all parts of a job have: the `given` one, the checkpoint's, or a new one.
    pub fn seed(&self, given: Option<u64>) -> Result<u64> {
        if self.shard.is_some() && given.is_none() {
            return Err(Error::input(format!(
                "{} needs {}, so that all shards are of one job",
                field("shard"),
                field("seed")
            )));
        }
        let known = given.or_else(|| stored::seed_in(self.checkpoint.as_deref()?));
        known.map_or_else(random::new_seed, Ok)
    }
}
