//! What to run: a start, and whatever replaces the start's own rule and grid.

use std::str::FromStr;

use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use crate::pattern::Pattern;
use crate::rule::Rule;

/// A job for [`crate::run`], [`crate::identify`] or a [`crate::Universe`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Job {
    pub(crate) start: Start,
    /// The number of generations to run.
    pub generations: u128,
    /// Replaces the pattern's rule, and its grid too if the rule names one. Conway's Life is the
    /// last resort.
    pub rule: Option<Rule>,
    /// Replaces the grid's width and height.
    pub size: Option<[u64; 2]>,
    /// Replaces the grid's edges. A size alone has dead ones.
    pub edges: Option<Edges>,
    /// The algorithm. The answer is the same with each.
    pub engine: Engine,
    /// The bytes that the cells may take. By default a bounded grid may take all the memory that
    /// is free, and an unbounded one half of it.
    pub max_memory: Option<u64>,
}

#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "a job has one")]
pub(crate) enum Start {
    Pattern(Pattern),
    Random { density: f64, seed: u64 },
}

impl Job {
    /// `generations` generations of `pattern`.
    pub fn new(pattern: Pattern, generations: u128) -> Self {
        Self::starting(Start::Pattern(pattern), generations)
    }

    /// `generations` generations of cells that are each alive with probability `density`.
    ///
    /// [`Self::size`] or [`Self::rule`] must say how many there are.
    pub fn random(density: f64, seed: u64, generations: u128) -> Self {
        Self::starting(Start::Random { density, seed }, generations)
    }

    fn starting(start: Start, generations: u128) -> Self {
        Self {
            start,
            generations,
            rule: None,
            size: None,
            edges: None,
            engine: Engine::Auto,
            max_memory: None,
        }
    }
}

/// What lies beyond the edges of a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Edges {
    /// Cells that are always dead.
    Dead,
    /// The opposite edge.
    Wrap,
    /// The rest of the plane. A size then only says how large a random start is.
    Unbounded,
}

impl FromStr for Edges {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "dead" => Ok(Self::Dead),
            "wrap" => Ok(Self::Wrap),
            "unbounded" => Ok(Self::Unbounded),
            _ => Err(Error::input(format!("{} is not dead, wrap or unbounded", quote(text)))),
        }
    }
}

/// An algorithm that advances cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Whichever proves faster as the job runs.
    #[default]
    Auto,
    /// Every cell of a rectangle in every generation, on the CPU or the GPU.
    Dense,
    /// Gosper's memoized quadtree, on one CPU core. It needs the unbounded plane and range 1.
    HashLife,
}

impl FromStr for Engine {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.to_ascii_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "dense" => Ok(Self::Dense),
            "hashlife" => Ok(Self::HashLife),
            _ => Err(Error::input(format!("{} is not auto, dense or hashlife", quote(text)))),
        }
    }
}
