//! A job under way.

mod budget;
mod checkpoint;
mod engines;
mod layouts;

use serde::Serialize;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Error, Report, Result};

pub use self::checkpoint::Checkpoint;
pub use self::engines::Stop;
use self::engines::{Engines, Goal};
use crate::cells::{BoundingBox, Cells, MAX_GENERATION, Measures, Population};
use crate::dense::Soup;
use crate::evolution::{Evolution, Start};
use crate::pattern::{Note, Pattern};
use crate::picture::{Picture, View};
use crate::rule::Rule;
use crate::setup::Setup;
use crate::topology::Topology;
use crate::tuning::MAX_COUNTED_STRIDE;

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
    pub(crate) setup: Setup,
    engines: Engines,
    first_generation: u128,
    /// The generations that the job expects to run.
    planned: u128,
    seed: Option<u64>,
    stopped: Option<Stop>,
    notes: Vec<Note>,
}

impl Universe {
    /// The start of `job`. Its number of generations only guides the choice of a device.
    pub fn new(context: &Context, job: &Evolution) -> Result<Self> {
        let setup = Setup::new(&context.clone().keeping_notes(), job)?;
        let mut seed = None;
        let engines = match &job.start {
            Start::Pattern(pattern) => {
                check_age(pattern.generation(), job.generations)?;
                let cells = place(setup.monitor(), pattern, &setup.rule, setup.topology)?;
                Engines::with_cells(&setup, job, cells, pattern.generation())?
            }
            &Start::Random { density, seed: own_seed } => {
                check_age(0, job.generations)?;
                seed = Some(own_seed);
                Engines::with_soup(&setup, job, Soup::new(density, own_seed)?)?
            }
        };
        Ok(Self {
            first_generation: engines.generation(),
            planned: job.generations,
            setup,
            engines,
            seed,
            stopped: None,
            notes: job.pattern().map(|pattern| pattern.header.notes.clone()).unwrap_or_default(),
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
        let goal = Goal { target, horizon: target.max(self.planned_end()) };
        while self.generation() < target && self.stopped.is_none() {
            self.setup.monitor().check()?;
            self.stopped = self.engines.advance(&self.setup, goal)?;
            self.report_progress(goal.horizon);
            between(self)?;
        }
        Ok(())
    }

    /// Runs `generations`, and adds to `counts` at the start, after each `stride` and at the end.
    pub(crate) fn advance_counting(
        &mut self,
        generations: u128,
        stride: u128,
        counts: &mut Vec<(u128, Population)>,
    ) -> Result<()> {
        check_age(self.generation(), generations)?;
        let start = self.generation();
        let end = start + generations;
        let next_count = |after: u128| after + (stride - (after - start) % stride).min(end - after);
        counts.push((start, self.engines.population(&self.setup)?));
        while self.generation() < end && self.stopped.is_none() {
            self.setup.monitor().check()?;
            let before = self.generation();
            let mut due = next_count(before);
            if stride <= MAX_COUNTED_STRIDE {
                let in_passing = self.engines.advance_counting(&self.setup, end)?;
                for (generation, population) in (before + 1..).zip(in_passing) {
                    if generation == due {
                        counts.push((generation, population.into()));
                        due = end.min(due + stride);
                    }
                }
                self.report_progress(end);
            }
            if self.generation() == before {
                self.advance(due - before)?;
                if counts.last().is_some_and(|&(last, _)| last < self.generation()) {
                    counts.push((self.generation(), self.engines.population(&self.setup)?));
                }
            }
        }
        Ok(())
    }

    fn planned_end(&self) -> u128 {
        self.first_generation + self.planned
    }

    fn report_progress(&self, end: u128) {
        let [done, total] = [self.generation(), end].map(|until| until - self.first_generation);
        self.setup.monitor().report(done, Some(total), "generations");
    }

    /// The generation reached, counting those that the pattern's file had behind it.
    pub fn generation(&self) -> u128 {
        self.engines.generation()
    }

    /// Why the universe can go no further, if it cannot.
    pub fn stopped(&self) -> Option<Stop> {
        self.stopped
    }

    /// The error that the front ends give if the universe has run out of memory.
    #[doc(hidden)]
    pub fn check_memory(&self) -> Result<()> {
        let Some(Stop::MaxMemory) = self.stopped else { return Ok(()) };
        Err(Error::system(format!(
            "stopped at generation {}: the pattern has outgrown the memory that it may take",
            self.generation()
        ))
        .with_help(format!("{} sets the limit", field("max_memory"))))
    }

    /// The rule and the grid.
    pub fn rule(&self) -> &Rule {
        &self.setup.rule
    }

    /// The grid, if it is bounded on all sides.
    pub fn grid(&self) -> Option<BoundingBox> {
        let topology = self.setup.topology;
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
        self.grid().map_or_else(|| Ok(self.measures()?.bounds.unwrap_or_default()), Ok)
    }

    /// Counts the cells. The rate is in cell updates, or for HashLife in generations.
    pub fn summary(&mut self) -> Result<Report<Summary>> {
        let Measures { population, bounds } = self.measures()?;
        let generations = self.generation() - self.first_generation;
        let summary = Summary {
            rule: self.setup.rule.to_string(),
            generations,
            generation: self.generation(),
            population,
            bounding_box: bounds,
            stopped: self.stopped,
            seed: self.seed,
            seed_version: self.seed.map(|_| SEED_VERSION),
        };
        let run = self.engines.run(&self.setup, generations)?;
        self.setup.context.noting(|_| Ok(Report::new(summary, run)))
    }

    /// The cells as they are now. A job that starts from them goes on as this one would.
    pub fn pattern(&mut self) -> Result<Pattern> {
        Ok(Pattern::placed(self.cells()?, &self.setup.rule, self.generation(), self.notes.clone()))
    }

    /// What `view` shows.
    pub fn picture(&mut self, view: View) -> Result<Picture> {
        Ok(Picture::new(&self.cells()?, &self.setup.rule, view))
    }

    /// The closest view of at most `size` pixels that shows all of `area`.
    pub fn view_of(&self, area: BoundingBox, size: [u16; 2]) -> View {
        View::fitting(area, size, self.setup.topology)
    }

    pub(crate) fn cells(&mut self) -> Result<Cells> {
        self.engines.cells(&self.setup)
    }

    pub(crate) fn measures(&mut self) -> Result<Measures> {
        self.engines.measures(&self.setup)
    }
}

fn check_age(generation: u128, more: u128) -> Result<()> {
    if generation.saturating_add(more) > MAX_GENERATION {
        return Err(Error::limit(format!(
            "a run may go no further than generation 2^{}",
            MAX_GENERATION.ilog2()
        )));
    }
    Ok(())
}

/// The cells of `pattern` where a job puts them. `monitor` gets the notes on their file and place.
pub(crate) fn place(
    monitor: Monitor,
    pattern: &Pattern,
    rule: &Rule,
    topology: Topology,
) -> Result<Cells> {
    let highest = usize::from(pattern.cells.highest_state());
    if highest >= rule.states() {
        let message = format!(
            "a cell is in state {highest}, but the states of `{rule}` are 0 to {}",
            rule.states() - 1
        );
        let help = format!(
            "name the pattern's rule with {}; in RLE, capital letters stand for the states from 1 up",
            field("rule")
        );
        return Err(Error::input(message).at(&pattern.header.name).with_help(help));
    }
    let own_grid = pattern.header.topology.clone().ok().flatten().unwrap_or(Topology::UNBOUNDED);
    let (cells, moved) = pattern.place(topology, own_grid == topology)?;
    monitor.note_all(pattern.warnings().iter().chain(&moved));
    Ok(cells)
}
