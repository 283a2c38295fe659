//! A run that keeps its cells in a file, to go on from there after a crash.
//!
//! The file is a line that describes the job, and then the cells: the bit planes of a dense grid as
//! little-endian words, or else a macrocell or RLE file.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use statemill_runtime::monitor::SaveTimer;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::stored::{self, Envelope, fingerprint};
use statemill_runtime::{Context, Error, ErrorKind, Result};

use super::Universe;
use crate::cells::{Cells, Grid, Store};
use crate::job::{Job, Start};
use crate::pattern::Header;
use crate::world::World;
use crate::{Format, Pattern};

const KIND: &str = "life run";

/// All that decides a run's answer.
#[derive(Clone, Serialize, Deserialize)]
struct Identity {
    rule: String,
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
    /// Where the planes lie and their size, unless the cells are text.
    grid: Option<([i128; 2], [u64; 2])>,
    cells_sha256: String,
}

/// The file of one job.
pub struct Checkpoint {
    path: PathBuf,
    job: Identity,
}

impl Checkpoint {
    /// The universe that `path` holds, or the start of `job` if there is no such file yet.
    pub fn open(context: &Context, job: &Job, path: &Path) -> Result<(Self, Universe)> {
        let world = World::new(context, job)?;
        let (start, seed, first_generation) = match &job.start {
            Start::Pattern(pattern) => {
                let mut text = Vec::new();
                let bare = Pattern { cells: pattern.cells.clone(), header: Header::new("") };
                bare.write(text_format(&bare), &mut text)?;
                let Header { corner, size, generation, .. } = pattern.header;
                let place =
                    serde_json::to_vec(&(corner, size, generation)).map_err(Error::system)?;
                (fingerprint([text, place]), None, pattern.generation())
            }
            Start::Random { density, seed } => {
                let [width, height] = job.size.unwrap_or(world.topology.size);
                (format!("{width}x{height} of density {density}"), Some(*seed), 0)
            }
        };
        let identity = Identity {
            rule: world.rule.to_string(),
            generations: job.generations.to_string(),
            start,
            seed,
            seed_version: SEED_VERSION,
        };
        let checkpoint = Self { path: path.into(), job: identity };
        let Some(bytes) = stored::read_checkpoint(path)? else {
            return Ok((checkpoint, Universe::new(context, job)?));
        };
        let pattern =
            checkpoint.read(&bytes, &world).map_err(|error| stored::unusable(error, path))?;
        drop(bytes);
        let generations = (first_generation + job.generations).saturating_sub(pattern.generation());
        let universe = Universe::new(
            context,
            &Job { start: Start::Pattern(pattern), generations, ..job.clone() },
        )?;
        Ok((checkpoint, Universe { first_generation, planned: job.generations, seed, ..universe }))
    }

    /// Runs the rest of the job. It saves now and then, at the end, and when it is interrupted.
    pub fn finish(&self, universe: &mut Universe) -> Result<()> {
        // A checkpoint that cannot be written should fail now, not after an hour.
        self.save(universe)?;
        let (mut timer, left) = (
            SaveTimer::new(),
            universe.first_generation + universe.planned - universe.generation(),
        );
        match universe.advance_and(left, |universe| timer.run_if_due(false, || self.save(universe)))
        {
            Err(error) if error.kind() != ErrorKind::Interrupted => Err(error),
            outcome => self.save(universe).and(outcome),
        }
    }

    fn save(&self, universe: &mut Universe) -> Result<()> {
        let pattern = universe.pattern()?;
        let (grid, pieces): (_, Vec<Cow<[u8]>>) = match &pattern.cells.store {
            Store::Grid(grid) => {
                let planes = grid.planes.iter().map(|plane| bytemuck::cast_slice(plane).into());
                (Some((pattern.cells.origin, [grid.width, grid.height])), planes.collect())
            }
            _ => {
                let mut text = Vec::new();
                pattern.write(text_format(&pattern), &mut text)?;
                (None, vec![text.into()])
            }
        };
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

    fn read(&self, bytes: &[u8], world: &World) -> Result<Pattern> {
        let (line, cells) =
            bytes.split_at(bytes.iter().position(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        let Contents { job, generation, grid, cells_sha256 } = Envelope::parse(line)?.open(KIND)?;
        stored::require_same_job(&job, &self.job)?;
        if cells_sha256 != fingerprint([cells]) {
            return Err(stored::damaged());
        }
        let Some((origin, [width, height])) = grid else {
            return Pattern::read("its cells", cells);
        };
        let plane_bytes =
            (width.saturating_mul(height).div_ceil(64) as usize).max(1) * size_of::<u64>();
        if cells.is_empty() || cells.len() % plane_bytes != 0 {
            return Err(stored::damaged());
        }
        let words =
            |plane: &[u8]| plane.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        let store = Store::Grid(Arc::new(Grid {
            width,
            height,
            planes: cells.chunks(plane_bytes).map(words).collect(),
        }));
        Ok(Pattern::placed(Cells { store, origin }, world, generation))
    }
}

fn text_format(pattern: &Pattern) -> Format {
    if matches!(pattern.cells.store, Store::Tree(_)) { Format::Macrocell } else { Format::Rle }
}
