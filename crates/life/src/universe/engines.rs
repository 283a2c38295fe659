//! The cells in the hands of one engine, and their moves to another engine, window or device.

use std::time::{Duration, Instant};

use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::{Error, ErrorKind, Result, Run};

use super::Stop;
use super::layouts::{Layout, Layouts};
use super::referee::Referee;
use crate::cells::{Cells, Measures, Population};
use crate::circuit::Gateless;
use crate::dense::{Dense, Frame, Soup, Source};
use crate::hashlife::{Halt, HashLife};
use crate::kernel;
use crate::setup::{Engine, Job};
use crate::sparse::Sparse;
use crate::topology::{MAX_SIDE, Topology};
use crate::tuning::GPU_SECONDS_PER_GENERATION;
use crate::world::{Clock, World, needs_size};

/// Filling a grid costs about as much as this many generations.
const GENERATIONS_TO_FILL: u128 = 8;

/// Where the next piece of work should end at the latest, and where the job will.
#[derive(Clone, Copy)]
pub struct Goal {
    pub target: u128,
    pub horizon: u128,
}

enum State {
    /// Between two engines.
    Idle(Cells),
    Dense(Dense),
    Sparse(Box<Sparse>),
    HashLife(Box<HashLife>),
}

/// What a GPU that nobody asked for started from, so that the CPU can take over if it fails.
struct Rescue {
    frame: Frame,
    source: Source,
    generation: u128,
}

pub struct Engines {
    clock: Clock,
    state: State,
    /// The dense engine's device.
    backend: Backend,
    /// Cleared once a GPU has been asked for.
    may_move: bool,
    rescue: Option<Rescue>,
    referee: Referee,
    layouts: Layouts,
    is_hashlife_last: bool,
    elapsed: Duration,
}

impl Engines {
    pub fn with_cells(world: &World, job: &Job, cells: Cells, generation: u128) -> Result<Self> {
        let mut engines = Self::new(world, job, cells.clone(), generation)?;
        if world.topology.is_finite() {
            let frame = Frame::around(world, None);
            engines.start_dense(world, frame, Source::Cells(cells), job.generations)?;
        }
        Ok(engines)
    }

    pub fn with_soup(world: &World, job: &Job, soup: Soup) -> Result<Self> {
        let patch = Topology { size: job.size.unwrap_or(world.topology.size), ..world.topology };
        if !patch.is_finite() {
            return Err(needs_size("a random start"));
        }
        if patch.size.iter().any(|&side| side > MAX_SIDE) {
            return Err(Error::limit("the random start is larger than any memory"));
        }
        let frame = Frame {
            corner: [0, 1].map(|axis| patch.start(axis)),
            window: world.topology.window(patch.size),
        };
        let mut engines = Self::new(world, job, Cells::default(), 0)?;
        engines.start_dense(world, frame, Source::Soup(soup), job.generations)?;
        Ok(engines)
    }

    fn new(world: &World, job: &Job, cells: Cells, generation: u128) -> Result<Self> {
        let backend = Backend::of(&world.context)?;
        // Tiles need the same as HashLife does.
        let obstacle = match backend {
            _ if world.topology.is_limited() => Some("the grid is bounded"),
            _ if world.circuit.range > 1 => Some("the rule's range is above 1"),
            Backend::Cpu(_) => None,
            Backend::Reference => Some("it is not the plain algorithm"),
            Backend::Gpu(_) => Some("it only runs on the CPU"),
        };
        let engine = match (job.engine, obstacle) {
            (Engine::HashLife, Some(why)) => {
                return Err(Error::input(format!("HashLife cannot run this job: {why}"))
                    .with_help(format!("use {}", field("engine").is("auto"))));
            }
            (_, Some(_)) => Engine::Dense,
            (engine, None) => engine,
        };
        Ok(Self {
            clock: Clock { generation, cell_updates: 0.0 },
            state: State::Idle(cells),
            backend,
            may_move: true,
            rescue: None,
            referee: Referee::new(engine),
            layouts: Layouts::new(obstacle.is_none()),
            is_hashlife_last: engine == Engine::HashLife,
            elapsed: Duration::ZERO,
        })
    }

    pub fn generation(&self) -> u128 {
        self.clock.generation
    }

    /// Does a short piece of the work.
    pub fn advance(&mut self, world: &World, goal: Goal) -> Result<Option<Stop>> {
        self.despite_gpu(world, |engines| engines.work(world, goal))
    }

    /// Does a short piece of the work in tiles, and returns each of its generations' populations.
    /// There are none if another engine must have the cells.
    pub fn advance_counting(&mut self, world: &World, target: u128) -> Result<Vec<u64>> {
        self.layouts.insist_on_tiles();
        if matches!(self.state, State::Dense(_)) && self.layouts.allows_tiles() {
            self.release()?;
        }
        let mut counts = Vec::new();
        if let State::Sparse(sparse) = &mut self.state {
            let start = Instant::now();
            let outcome = sparse.advance(world, &mut self.clock, target, Some(&mut counts));
            self.elapsed += start.elapsed();
            // The next piece meets the same failure, once these counts have been taken.
            if counts.is_empty() {
                self.judge_tiles(outcome)?;
            }
        }
        Ok(counts)
    }

    fn work(&mut self, world: &World, goal: Goal) -> Result<Option<Stop>> {
        let before = self.generation();
        let remaining = goal.target - before;
        if remaining == 0 {
            return Ok(None);
        }
        let start = Instant::now();
        let outcome = match &mut self.state {
            State::Idle(cells) => {
                let cells = cells.clone();
                return self.hand_over(world, cells, goal);
            }
            State::Dense(dense) => {
                if !dense.has_room(world)?
                    || self.layouts.leaves_window(dense, before)
                    || self.referee.prefers_hashlife(remaining)
                {
                    return self.release().map(|()| None);
                }
                let outcome = dense.advance(world, &mut self.clock, goal.target);
                self.referee.stepping_took(self.generation() - before, start.elapsed());
                outcome
            }
            State::Sparse(sparse) => {
                if self.layouts.leaves_tiles(world, sparse, before)
                    || self.referee.prefers_hashlife(remaining)
                {
                    return self.release().map(|()| None);
                }
                let outcome = sparse.advance(world, &mut self.clock, goal.target, None);
                self.referee.stepping_took(self.generation() - before, start.elapsed());
                self.judge_tiles(outcome)
            }
            State::HashLife(hashlife) => {
                let allowance = self.referee.allowance(remaining);
                let outcome =
                    hashlife.advance(world, &mut self.clock.generation, goal.target, allowance);
                self.referee.hashlife_took(self.generation() - before, start.elapsed());
                self.judge_hashlife(world, outcome, goal)
            }
        };
        self.elapsed += start.elapsed();
        outcome?;
        self.move_if_a_gpu_pays(world, goal).map(|()| None)
    }

    fn judge_tiles(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if error.kind() == ErrorKind::Limit => {
                self.layouts.rule_out(Layout::Tiles);
                self.release()
            }
            outcome => outcome,
        }
    }

    fn judge_hashlife(
        &mut self,
        world: &World,
        outcome: Result<(), Halt>,
        goal: Goal,
    ) -> Result<()> {
        match outcome {
            Ok(()) => Ok(()),
            Err(Halt::Failed(error)) => Err(error),
            Err(Halt::Full) => {
                self.referee.rule_out_hashlife();
                self.release()
            }
            Err(Halt::Late) => {
                let cells = self.held_cells()?;
                self.inform_referee(world, &cells, &cells.measures());
                if self.referee.gives_up_on_hashlife(goal.target - self.generation()) {
                    self.state = State::Idle(cells);
                }
                Ok(())
            }
        }
    }

    fn hand_over(&mut self, world: &World, cells: Cells, goal: Goal) -> Result<Option<Stop>> {
        let measures = cells.measures();
        if measures.bounds.is_none() && !world.rule.dynamics.fills_the_void() {
            self.clock.generation = goal.target;
            return Ok(None);
        }
        self.inform_referee(world, &cells, &measures);
        if self.referee.prefers_hashlife(goal.target - self.generation()) {
            return self.start_hashlife(world, &cells).map(|()| None);
        }
        if !self.referee.allows_stepping() {
            return Ok(Some(Stop::MaxMemory));
        }
        let Some(layout) = self.layouts.choose(world, &measures, self.generation()) else {
            self.referee.rule_out_stepping();
            return Ok(None);
        };
        let started = match layout {
            Layout::Tiles => self.start_sparse(world, &cells),
            Layout::Window => {
                let frame = Frame::around(world, measures.bounds);
                let generations = goal.horizon - self.generation();
                self.start_dense(world, frame, Source::Cells(cells), generations)
            }
        };
        match started {
            // The job was valid, so only its size can be at fault now.
            Err(error) if error.kind() == ErrorKind::Limit => self.layouts.rule_out(layout),
            other => other?,
        }
        Ok(None)
    }

    fn inform_referee(&mut self, world: &World, cells: &Cells, measures: &Measures) {
        let seconds = self.layouts.seconds_per_generation(world, measures, &self.backend);
        self.referee.learn_of(cells, measures, seconds);
    }

    fn start_hashlife(&mut self, world: &World, cells: &Cells) -> Result<()> {
        let start = Instant::now();
        match HashLife::new(world, &Cpu::of(&world.context)?, cells) {
            Ok(hashlife) => {
                self.state = State::HashLife(Box::new(hashlife));
                self.is_hashlife_last = true;
            }
            Err(Halt::Failed(error)) if error.kind() != ErrorKind::Limit => return Err(error),
            Err(_) => self.referee.rule_out_hashlife(),
        }
        self.referee.hashlife_took(0, start.elapsed());
        self.elapsed += start.elapsed();
        Ok(())
    }

    fn start_sparse(&mut self, world: &World, cells: &Cells) -> Result<()> {
        let sparse = Sparse::new(world, &Cpu::of(&world.context)?, cells)?;
        self.state = State::Sparse(Box::new(sparse));
        self.is_hashlife_last = false;
        Ok(())
    }

    fn start_dense(
        &mut self,
        world: &World,
        frame: Frame,
        source: Source,
        generations: u128,
    ) -> Result<()> {
        let seconds = Layouts::window_seconds(world, frame, &self.backend);
        self.find_gpu(world, seconds, generations + GENERATIONS_TO_FILL);
        let dense = match Dense::new(world, &self.backend, frame, &source) {
            Err(error) if self.leaves_gpu(world, &error)? => {
                Dense::new(world, &self.backend, frame, &source)
            }
            dense => dense,
        };
        self.state = State::Dense(dense?);
        self.is_hashlife_last = false;
        let generation = self.generation();
        self.rescue = self.is_on_unasked_gpu().then_some(Rescue { frame, source, generation });
        Ok(())
    }

    fn move_if_a_gpu_pays(&mut self, world: &World, goal: Goal) -> Result<()> {
        let seconds = self.referee.seconds_per_generation();
        let may_pay = match &self.state {
            State::Dense(_) => true,
            State::Sparse(sparse) => self.layouts.gpu_may_beat(world, sparse, seconds),
            _ => false,
        };
        if may_pay && self.find_gpu(world, seconds, goal.horizon - self.generation()) {
            self.release()?;
        }
        Ok(())
    }

    /// Makes a GPU the dense engine's device if that pays. Returns whether it did.
    fn find_gpu(&mut self, world: &World, cpu_seconds_each: f64, generations: u128) -> bool {
        if self.may_move
            && cpu_seconds_each > GPU_SECONDS_PER_GENERATION
            && let Some(gpu) =
                Backend::faster_gpu(&world.context, cpu_seconds_each * generations as f64)
        {
            self.backend = Backend::Gpu(gpu);
            self.may_move = false;
            self.layouts.set_on_gpu(true);
            return true;
        }
        false
    }

    /// Goes back to the CPU after `error`, if it came from a GPU that nobody asked for.
    fn leaves_gpu(&mut self, world: &World, error: &Error) -> Result<bool> {
        // A grid that is too large for the GPU is no failure to warn of.
        let leaves = self.is_on_unasked_gpu()
            && (Backend::gives_way(&world.context, error) || error.kind() == ErrorKind::Limit);
        if leaves {
            self.backend = Backend::of(&world.context)?;
            self.layouts.set_on_gpu(false);
        }
        Ok(leaves)
    }

    fn is_on_unasked_gpu(&self) -> bool {
        !self.may_move && matches!(self.backend, Backend::Gpu(_))
    }

    /// Does `action`. If an unasked GPU fails in it, the CPU catches up first and does it again.
    fn despite_gpu<T>(
        &mut self,
        world: &World,
        action: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let error = match action(self) {
            Err(error) if error.kind() == ErrorKind::System => error,
            outcome => return outcome,
        };
        let Some(rescue) = self.rescue.take() else { return Err(error) };
        if !self.leaves_gpu(world, &error)? {
            return Err(error);
        }
        let goal = Goal { target: self.generation(), horizon: self.generation() };
        self.state = State::Dense(Dense::new(world, &self.backend, rescue.frame, &rescue.source)?);
        self.clock.generation = rescue.generation;
        while self.generation() < goal.target {
            if self.work(world, goal)?.is_some() {
                return Err(error);
            }
        }
        action(self)
    }

    fn release(&mut self) -> Result<()> {
        self.state = State::Idle(self.held_cells()?);
        self.rescue = None;
        Ok(())
    }

    fn held_cells(&mut self) -> Result<Cells> {
        match &mut self.state {
            State::Idle(cells) => Ok(cells.clone()),
            State::Dense(dense) => dense.cells(),
            State::Sparse(sparse) => sparse.cells(),
            State::HashLife(hashlife) => {
                let start = Instant::now();
                let cells = hashlife.cells();
                self.referee.hashlife_took(0, start.elapsed());
                Ok(cells)
            }
        }
    }

    pub fn cells(&mut self, world: &World) -> Result<Cells> {
        self.despite_gpu(world, Self::held_cells)
    }

    pub fn measures(&mut self, world: &World) -> Result<Measures> {
        self.despite_gpu(world, |engines| match &mut engines.state {
            State::Dense(dense) => dense.measures(),
            State::Sparse(sparse) => Ok(sparse.measures()),
            _ => Ok(engines.held_cells()?.measures()),
        })
    }

    pub fn population(&mut self, world: &World) -> Result<Population> {
        self.despite_gpu(world, |engines| match &mut engines.state {
            State::Dense(dense) => dense.population(),
            State::Sparse(sparse) => Ok(sparse.measures().population),
            _ => Ok(engines.held_cells()?.population()),
        })
    }

    /// The record of the `generations` so far.
    pub fn run(&self, world: &World, generations: u128) -> Result<Run> {
        let (backend, work, method) = match self.is_hashlife_last {
            true => (Backend::of(&world.context)?, generations as f64, "hashlife"),
            false => (self.backend.clone(), self.clock.cell_updates, "dense"),
        };
        let mut run = backend.run(self.elapsed, work);
        run.method = Some(method);
        if let Backend::Cpu(cpu) = &backend {
            run.hardware += match world.circuit.gateless {
                Some(Gateless::Lookup(_)) => ", looked up",
                Some(Gateless::Sums(_)) => ", summed",
                None if kernel::is_generated(cpu, &world.circuit) => ", compiled",
                None => ", interpreted",
            };
        }
        Ok(run)
    }
}
