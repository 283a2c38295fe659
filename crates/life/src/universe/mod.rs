//! A job under way.

mod checkpoint;
mod engines;
mod referee;

use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Error, Report, Result};

pub use self::checkpoint::Checkpoint;
use self::engines::Engines;
use crate::cells::{BoundingBox, Cells, Census, MAX_GENERATION, Population};
use crate::job::{Job, Start};
use crate::pattern::Pattern;
use crate::picture::{Picture, View};
use crate::soup::Soup;
use crate::topology::Topology;
use crate::world::World;

/// Runs all the generations of `job`, or as many as its memory allows.
pub fn run(context: &Context, job: &Job) -> Result<Report<Summary>> {
    let mut universe = Universe::new(context, job)?;
    universe.advance(job.generations)?;
    universe.summary()
}

/// Why a run ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// The next generation needs more memory than the job may take.
    MaxMemory,
}

/// The state of a [`Universe`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// The rule and the grid, as Golly writes them.
    pub rule: String,
    /// The generations that this job has run.
    pub generations: u128,
    /// The generation reached, counting those that the pattern's file had behind it.
    pub generation: u128,
    /// The number of cells that are not in state 0.
    pub population: Population,
    /// The smallest rectangle that holds them, if there are any.
    pub bounding_box: Option<BoundingBox>,
    /// Why the run ended early, if it did.
    pub stopped: Option<Stop>,
    /// The seed of a random start.
    pub seed: Option<u64>,
    /// The version of the mapping from seeds to cells, for a random start.
    pub seed_version: Option<u32>,
}

/// Cells that can be advanced and looked at in turn.
pub struct Universe {
    pub(crate) world: World,
    engines: Engines,
    first_generation: u128,
    /// The generations that the job expects to run.
    planned: u128,
    seed: Option<u64>,
    stopped: Option<Stop>,
    warnings: Vec<String>,
}

impl Universe {
    /// The start of `job`. Its number of generations only guides the choice of a device.
    pub fn new(context: &Context, job: &Job) -> Result<Self> {
        let world = World::new(context, job)?;
        let (mut warnings, mut seed) = (Vec::new(), None);
        let engines = match &job.start {
            Start::Pattern(pattern) => {
                check_age(pattern.generation(), job.generations)?;
                let (cells, warning) = place(pattern, &world)?;
                warnings.extend(warning);
                Engines::with_cells(&world, job, cells, pattern.generation())?
            }
            &Start::Random { density, seed: own_seed } => {
                check_age(0, job.generations)?;
                seed = Some(own_seed);
                Engines::with_soup(&world, job, Soup::new(density, own_seed)?)?
            }
        };
        Ok(Self {
            first_generation: engines.generation,
            planned: job.generations,
            world,
            engines,
            seed,
            stopped: None,
            warnings,
        })
    }

    /// Runs `generations` more, unless memory runs out first, which [`Self::stopped`] then says.
    ///
    /// If it is interrupted, the universe is still whole, at the generation that it reached.
    pub fn advance(&mut self, generations: u128) -> Result<()> {
        self.advance_and(generations, |_| Ok(()))
    }

    /// The same, calling `between` after each batch of generations.
    fn advance_and(
        &mut self,
        generations: u128,
        mut between: impl FnMut(&mut Self) -> Result<()>,
    ) -> Result<()> {
        check_age(self.generation(), generations)?;
        let target = self.generation() + generations;
        let horizon = target.max(self.first_generation + self.planned);
        while self.generation() < target && self.stopped.is_none() {
            self.world.monitor().check()?;
            self.stopped = self.engines.advance(&self.world, target, horizon)?;
            let [done, total] =
                [self.generation(), horizon].map(|generation| generation - self.first_generation);
            self.world.monitor().report(done, Some(total), "generations");
            between(self)?;
        }
        Ok(())
    }

    /// The generation reached, counting those that the pattern's file had behind it.
    pub fn generation(&self) -> u128 {
        self.engines.generation
    }

    /// Why the universe can go no further, if it cannot.
    pub fn stopped(&self) -> Option<Stop> {
        self.stopped
    }

    /// What was assumed in order to put the pattern on its grid.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The grid, if it is bounded on all sides.
    pub fn grid(&self) -> Option<BoundingBox> {
        let topology = self.world.topology;
        let [width, height] = topology.size.map(u128::from);
        topology.is_finite().then(|| BoundingBox {
            x: topology.start(0),
            y: topology.start(1),
            width,
            height,
        })
    }

    /// What a picture should show: the grid, or else the live cells.
    pub fn area(&mut self) -> Result<BoundingBox> {
        self.grid().map_or_else(|| Ok(self.census()?.bounds.unwrap_or_default()), Ok)
    }

    /// Counts the cells. The rate is in cell updates, or for HashLife in generations.
    pub fn summary(&mut self) -> Result<Report<Summary>> {
        let Census { population, bounds } = self.census()?;
        let generations = self.generation() - self.first_generation;
        let summary = Summary {
            rule: self.world.rule.to_string(),
            generations,
            generation: self.generation(),
            population,
            bounding_box: bounds,
            stopped: self.stopped,
            seed: self.seed,
            seed_version: self.seed.map(|_| SEED_VERSION),
        };
        Ok(Report::new(summary, self.engines.run(&Backend::of(&self.world.context)?, generations)))
    }

    /// The cells as they are now. A job that starts from them goes on as this one would.
    pub fn pattern(&mut self) -> Result<Pattern> {
        Ok(Pattern::placed(self.cells()?, &self.world, self.generation()))
    }

    /// What `view` shows.
    pub fn picture(&mut self, view: View) -> Result<Picture> {
        Ok(Picture::new(&self.cells()?, self.world.rule.states(), view))
    }

    /// The closest view of at most `size` pixels that shows all of `area`.
    pub fn view_of(&self, area: BoundingBox, size: [u16; 2]) -> View {
        View::fitting(area, size, self.world.topology)
    }

    pub(crate) fn cells(&mut self) -> Result<Cells> {
        self.engines.cells()
    }

    pub(crate) fn census(&mut self) -> Result<Census> {
        self.engines.census()
    }
}

fn check_age(generation: u128, more: u128) -> Result<()> {
    if generation.saturating_add(more) > MAX_GENERATION {
        return Err(Error::input(format!(
            "a run may go no further than generation 2^{}",
            MAX_GENERATION.ilog2()
        )));
    }
    Ok(())
}

fn place(pattern: &Pattern, world: &World) -> Result<(Cells, Option<String>)> {
    let (highest, rule) = (usize::from(pattern.cells.highest_state()), &world.rule);
    if highest >= rule.states() {
        let message = format!(
            "a cell is in state {highest}, but the states of `{rule}` are 0 to {}",
            rule.states() - 1
        );
        let help = "name the pattern's rule with --rule; in RLE, capital letters stand for the states from 1 up";
        return Err(Error::input(message).at(&pattern.header.name).with_help(help));
    }
    let own_grid = pattern.header.topology.clone().ok().flatten().unwrap_or(Topology::UNBOUNDED);
    pattern.place(world.topology, own_grid == world.topology)
}
