//! How a pattern ends, and how long it is waited for.

use serde::{Deserialize, Serialize};
use statemill_runtime::message::field;
use statemill_runtime::{Error, Result};

/// When to give up.
#[derive(Clone, Copy)]
pub struct Limits {
    /// The longest lifespan that counts as settling.
    pub generations: u64,
    /// The population that an explosion must pass at the start.
    pub population: u64,
    pub bytes: u64,
    /// Before its budget ends, no pattern is said to grow while it fits in this width and height
    /// without its ships. A GPU follows none further, so it never settles one that is.
    pub window: [i32; 2],
    /// Whether growth that is not regular may be called so before the budget ends.
    pub is_hasty: bool,
}

impl Limits {
    pub const DEFAULT_GENERATIONS: u64 = 100_000;
    /// Coordinates stay well within 32 bits, and a list of populations within a gigabyte.
    const MAX_GENERATIONS: u64 = 100_000_000;
    /// The window of a small soup.
    pub const WINDOW: i32 = 512;
    /// A pattern with more ships than this has also outgrown its window.
    pub const SHIPS: usize = 64;

    /// Those of a search, whose soups lie in a rectangle of `size`.
    pub fn new(generations: u64, size: [i32; 2]) -> Result<Self> {
        if generations > Self::MAX_GENERATIONS {
            return Err(Error::limit(format!(
                "{} may be at most {}",
                field("generations"),
                Self::MAX_GENERATIONS
            )));
        }
        let window = size.map(|side| Self::WINDOW + 32 * ((side - 1) / 32).min(7));
        Ok(Self { generations, population: 1 << 15, bytes: 256 << 20, window, is_hasty: true })
    }
}

/// Why a pattern was not seen to settle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Cause {
    /// It gains cells at a steady rate, as a gun or a puffer does.
    LinearGrowth,
    /// A replicator has got away from the rest of it.
    Replicator,
    /// It kept spreading and gaining cells, with no period.
    IrregularGrowth,
    /// Its population grew much faster than that of a puffer.
    Explosion,
    /// It lasted longer than the budget of generations.
    Generations,
    /// It spread further than the memory allows.
    Memory,
}

/// What is known about a pattern that was not seen to settle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unsettled {
    /// Why not.
    pub cause: Cause,
    /// The period of linear growth.
    pub period: Option<u64>,
    /// The generation at which it was given up.
    pub generation: u64,
    /// Its population then.
    pub population: u64,
}

impl std::fmt::Display for Unsettled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self.cause {
            Cause::LinearGrowth => "linear growth",
            Cause::Replicator => "a replicator",
            Cause::IrregularGrowth => "irregular growth",
            Cause::Explosion => "an explosion",
            Cause::Generations => "outlasts the budget of generations",
            Cause::Memory => "outgrows the memory",
        })?;
        self.period.map_or(Ok(()), |period| write!(f, " of period {period}"))
    }
}

pub enum Fate {
    /// Its lifespan is at most this.
    Settled(u64),
    Unsettled(Unsettled),
}
