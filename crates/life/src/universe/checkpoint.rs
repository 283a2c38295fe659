//! A run that keeps its cells in a file, to go on from there after a crash.
//!
//! The file is a line that describes the job, and then the cells as `formats/packed.rs` has them.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use statemill_runtime::monitor::SaveTimer;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::stored::{self, Envelope, fingerprint};
use statemill_runtime::{Context, Error, ErrorKind, Result};

use super::{Universe, place};
use crate::cells::Cells;
use crate::evolution::{Evolution, Start};
use crate::formats::packed::{self, Planes};
use crate::pattern::{Header, Pattern};
use crate::setup::rule_and_grid;

const KIND: &str = "life run";

/// All that decides a run's answer.
#[derive(Clone, Serialize, Deserialize)]
struct Identity {
    rule: String,
    /// The fingerprint of a rule file, which may be edited and keep its name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    rule_table: Option<String>,
    generations: String,
    /// The pattern's fingerprint, or the density and size of random cells.
    start: String,
    seed: Option<u64>,
    seed_version: u32,
}

#[derive(Serialize, Deserialize)]
struct Contents {
    job: Identity,
    generation: u128,
    grid: Planes,
    cells_sha256: String,
}

/// The file of one job.
pub struct Checkpoint {
    path: PathBuf,
    job: Identity,
}

impl Checkpoint {
    /// The universe that `path` holds, or the start of `job` if there is no such file yet.
    pub fn open(context: &Context, job: &Evolution, path: &Path) -> Result<(Self, Universe)> {
        let (rule, topology) = rule_and_grid(job)?;
        let (start, seed, first_generation) = match &job.start {
            Start::Pattern(pattern) => {
                let Header { corner, size, generation, .. } = pattern.header;
                let position =
                    serde_json::to_vec(&(corner, size, generation)).map_err(Error::system)?;
                (fingerprint([pattern.identifying_text()?, position]), None, pattern.generation())
            }
            Start::Random { density, seed } => {
                let [width, height] = job.size.unwrap_or(topology.size);
                (format!("{width}x{height} of density {density}"), Some(*seed), 0)
            }
        };
        let identity = Identity {
            rule: rule.to_string(),
            rule_table: rule.file.as_ref().map(|file| file.sha256.clone()),
            generations: job.generations.to_string(),
            start,
            seed,
            seed_version: SEED_VERSION,
        };
        let checkpoint = Self { path: path.into(), job: identity };
        let Some(bytes) = stored::read_checkpoint(path)? else {
            return Ok((checkpoint, Universe::new(context, job)?));
        };
        let (cells, generation) =
            checkpoint.read(&bytes).map_err(|error| stored::unusable(error, path))?;
        drop(bytes);
        let notes = job.pattern().map(|pattern| pattern.header.notes.clone()).unwrap_or_default();
        let rest = (job.clone())
            .with_pattern(Pattern::placed(cells, &rule, generation, notes))
            .with_generations((first_generation + job.generations).saturating_sub(generation));
        let universe = Universe::new(context, &rest)?;
        if let Some(pattern) = job.pattern() {
            // A run that resumes has the notes of one that does not.
            place(universe.setup.monitor(), pattern, &rule, topology)?;
        }
        Ok((checkpoint, Universe { first_generation, planned: job.generations, seed, ..universe }))
    }

    /// Runs the rest of the job. It saves now and then, at the end, and when it is interrupted.
    pub fn finish(&self, universe: &mut Universe) -> Result<()> {
        // A checkpoint that cannot be written should fail now, not after an hour.
        self.save(universe)?;
        let mut timer = SaveTimer::new();
        let left = universe.planned_end() - universe.generation();
        match universe.advance_and(left, |universe| timer.run_if_due(false, || self.save(universe)))
        {
            Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
            outcome => self.save(universe).and(outcome),
        }
    }

    fn save(&self, universe: &mut Universe) -> Result<()> {
        let pattern = universe.pattern()?;
        let (grid, pieces) = packed::pack(&pattern)?;
        let contents = Contents {
            job: self.job.clone(),
            generation: pattern.generation(),
            grid,
            cells_sha256: fingerprint(&pieces),
        };
        let line = Envelope::seal(KIND, &contents)?.to_line();
        stored::write_checkpoint(
            &self.path,
            &Vec::from_iter([line.as_bytes()].into_iter().chain(pieces.iter().map(AsRef::as_ref))),
        )
    }

    /// The cells in a file's `bytes`, and their generation.
    fn read(&self, bytes: &[u8]) -> Result<(Cells, u128)> {
        let (line, cells) = packed::split(bytes);
        let Contents { job, generation, grid, cells_sha256 } = Envelope::parse(line)?.open(KIND)?;
        stored::require_same_job(&job, &self.job)?;
        if cells_sha256 != fingerprint([cells]) {
            return Err(stored::damaged());
        }
        Ok((packed::unpack(grid, cells)?, generation))
    }
}
