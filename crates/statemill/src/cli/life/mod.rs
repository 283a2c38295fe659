//! `statemill life`.

mod census;
mod identify;
mod run;
mod screen;
mod search;
mod watch;

use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, Subcommand};

use super::session::{Describe, Session};
use super::values::{Seed, parse_count, parse_probability};
use super::words::{Facts, count};
use crate::life::{
    Edges, Engine, Evolution, Pattern, PatternList, Search, Summary, Symmetry, parse_size,
};
use crate::{Result, Share};

#[derive(Subcommand)]
pub enum Command {
    /// Run a pattern or a random grid, and report or save what it becomes
    Run(run::Run),
    /// Animate a pattern or a random grid in the terminal
    Watch(watch::Watch),
    /// Tell a still life, an oscillator or a spaceship, with its period and apgcode
    Identify(identify::Identify),
    /// Run a pattern until it settles, and count the objects that it leaves
    Census(census::Census),
    /// Count the objects that many soups leave: Catagolue's random ones, or collisions of your own patterns
    Search(search::Search),
}

impl Command {
    pub fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Run(command) => command.run(session),
            Self::Watch(command) => command.run(session),
            Self::Identify(command) => command.run(session),
            Self::Census(command) => command.run(session),
            Self::Search(command) => command.run(session),
        }
    }
}

/// The flags that make a job.
#[derive(Args)]
#[command(group = ArgGroup::new("cells").args(["file", "random", "soup", "apgcode"]))]
struct Start {
    /// An RLE, macrocell, plaintext, MCell, Life 1.05 or 1.06 file, gzipped or not; - for standard input
    #[arg(required_unless_present_any = ["random", "soup", "apgcode"])]
    file: Option<PathBuf>,
    /// Start from random cells, each alive with this probability
    #[arg(long, value_name = "DENSITY", value_parser = parse_probability, allow_negative_numbers = true)]
    random: Option<f64>,
    #[command(flatten)]
    seed: Seed,
    /// Start from Catagolue's soup for this seed: a search's root followed by an index
    #[arg(long, value_name = "SEED")]
    soup: Option<String>,
    /// The files of a search of patterns, whose soup has the index that --soup gives
    #[arg(long, value_name = "FILE", requires = "soup", conflicts_with_all = ["file", "random", "apgcode", "symmetry"])]
    patterns: Vec<PathBuf>,
    /// The soup's shape [default: C1]
    #[arg(long, requires = "soup", conflicts_with_all = ["file", "random", "apgcode"])]
    symmetry: Option<Symmetry>,
    /// Start from the object with this apgcode, such as xq4_153
    #[arg(long, value_name = "CODE")]
    apgcode: Option<String>,
    /// A rule's notation, name or .rule file, perhaps with Golly's suffix for a grid [default: the file's, or B3/S23]
    #[arg(long)]
    rule: Option<String>,
    /// The grid's width and height [default: the rule's, or unbounded]
    #[arg(long, value_name = "WxH", value_parser = parse_size::<u64>)]
    size: Option<[u64; 2]>,
    /// What lies beyond the grid: dead, wrap or unbounded [default: the rule's, or dead]
    #[arg(long)]
    edges: Option<Edges>,
    /// The algorithm: auto, dense or hashlife
    #[arg(long, default_value = "auto")]
    engine: Engine,
    /// Stop when the cells need more memory than this, such as 512MiB or 8G
    #[arg(long, value_name = "BYTES", value_parser = statemill_runtime::memory::parse_bytes)]
    max_memory: Option<u64>,
}

impl Start {
    /// A random start without a seed takes that of the `checkpoint`, if there is one.
    fn job(
        &self,
        session: &Session,
        generations: u128,
        checkpoint: Option<&Path>,
    ) -> Result<Evolution> {
        let mut job = match (&self.file, &self.soup, &self.apgcode) {
            (Some(path), ..) => Evolution::new(Pattern::open(&session.files, path)?, generations),
            (_, Some(index), _) if !self.patterns.is_empty() => {
                let mut search =
                    Search::default().with_patterns(pattern_lists(session, &self.patterns)?);
                search.rule = self.rule.as_deref().map(str::parse).transpose()?;
                Evolution::new(search.soup(parse_count(index)?)?, generations)
            }
            (_, Some(seed), _) => Evolution::new(
                Pattern::from_soup(seed, self.symmetry.unwrap_or_default())?,
                generations,
            ),
            (.., Some(code)) => {
                let rule = self.rule.as_deref().map(str::parse).transpose()?.unwrap_or_default();
                Evolution::new(Pattern::from_apgcode_in(code, &rule)?, generations)
            }
            _ => Evolution::random(
                self.random.unwrap_or_default(),
                self.seed
                    .of(&checkpoint.into_iter().fold(Share::default(), Share::with_checkpoint))?,
                generations,
            ),
        };
        let find = |rule: &str| job.pattern().map_or_else(|| rule.parse(), |it| it.find_rule(rule));
        job.rule = self.rule.as_deref().map(find).transpose()?;
        job.size = self.size;
        job.edges = self.edges;
        job.engine = self.engine;
        job.max_memory = self.max_memory;
        Ok(job)
    }
}

fn pattern_lists(session: &Session, paths: &[PathBuf]) -> Result<Vec<PatternList>> {
    paths.iter().map(|path| PatternList::open(&session.files, path)).collect()
}

impl Describe for Summary {
    const WORK: &'static str = "cell updates";

    fn describe(&self) -> Facts {
        let bounds = self.bounding_box.map(|bounds| {
            format!(
                "{} x {} at ({}, {})",
                count(bounds.width),
                count(bounds.height),
                bounds.x,
                bounds.y
            )
        });
        Facts::default()
            .with("rule", &self.rule)
            .with("generation", count(self.generation))
            .with("population", count(&self.population))
            .maybe("bounding box", bounds)
            .maybe("seed", self.seed)
    }
}
