//! The cells in the hands of one engine, and their moves to another engine, window or device.

use std::fmt::Display;
use std::time::{Duration, Instant};

use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::offload::Offload;
use statemill_runtime::{Error, Result, Run};

use super::budget::HashLifeBudget;
use super::layouts::{Layout, Layouts};
use crate::cells::{Cells, Measures, Population};
use crate::circuit::Gateless;
use crate::dense::{Dense, Frame, Soup, Source};
use crate::evolution::{Engine, Evolution};
use crate::hashlife::{Halt, HashLife};
use crate::kernel;
use crate::setup::{Clock, Setup, needs_size};
use crate::sparse::Sparse;
use crate::topology::{MAX_SIDE, Topology};
use crate::tuning::GPU_SECONDS_PER_GENERATION;

/// Filling a grid costs about as much as this many generations.
const GENERATIONS_TO_FILL: u128 = 8;

/// Why a run ended early.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Stop {
    /// The next generation needs more memory than the job may take.
    MaxMemory,
    /// The job was cancelled. Only the command shows such a result; a library call fails.
    Interrupted,
}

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
    /// The device that the job asks for, and a GPU that the dense engine uses in its place.
    backend: Backend,
    unasked: Offload<Backend>,
    rescue: Option<Rescue>,
    budget: HashLifeBudget,
    layouts: Layouts,
    is_hashlife_last: bool,
    elapsed: Duration,
}

impl Engines {
    pub fn with_cells(
        setup: &Setup,
        job: &Evolution,
        cells: Cells,
        generation: u128,
    ) -> Result<Self> {
        let mut engines = Self::new(setup, job, cells.clone(), generation)?;
        if setup.topology.is_finite() {
            let frame = Frame::around(setup, None);
            engines.start_dense(setup, frame, Source::Cells(cells), job.generations)?;
        }
        Ok(engines)
    }

    pub fn with_soup(setup: &Setup, job: &Evolution, soup: Soup) -> Result<Self> {
        let patch = Topology { size: job.size.unwrap_or(setup.topology.size), ..setup.topology };
        if !patch.is_finite() {
            return Err(needs_size("a random start"));
        }
        if patch.size.iter().any(|&side| side > MAX_SIDE) {
            return Err(Error::limit("the random start is larger than any memory"));
        }
        let frame = Frame {
            corner: [0, 1].map(|axis| patch.start(axis)),
            window: setup.topology.window(patch.size),
        };
        let mut engines = Self::new(setup, job, Cells::default(), 0)?;
        engines.start_dense(setup, frame, Source::Soup(soup), job.generations)?;
        Ok(engines)
    }

    fn new(setup: &Setup, job: &Evolution, cells: Cells, generation: u128) -> Result<Self> {
        let backend = Backend::of(&setup.context)?;
        // Tiles need the same as HashLife does.
        let obstacle = match backend {
            _ if setup.topology.is_limited() => Some("the grid is bounded"),
            _ if setup.circuit.range > 1 => Some("the rule's range is above 1"),
            Backend::Cpu(_) => None,
            Backend::Reference => Some("it is not the plain algorithm"),
            Backend::Gpu(_) => Some("it only runs on the CPU"),
        };
        let engine = match (job.engine, obstacle) {
            (Engine::HashLife, Some(why)) => {
                return Err(Error::input(format!("HashLife cannot run this job: {why}"))
                    .with_help(format!("use {}", field("engine").is("auto"))));
            }
            (_, Some(why)) => {
                log::info!("HashLife and tiles are out of the question: {why}");
                Engine::Dense
            }
            (engine, None) => engine,
        };
        Ok(Self {
            clock: Clock { generation, cell_updates: 0.0 },
            state: State::Idle(cells),
            backend,
            unasked: Offload::new(&setup.context, None),
            rescue: None,
            budget: HashLifeBudget::new(engine),
            layouts: Layouts::new(obstacle.is_none()),
            is_hashlife_last: engine == Engine::HashLife,
            elapsed: Duration::ZERO,
        })
    }

    pub fn generation(&self) -> u128 {
        self.clock.generation
    }

    /// Does a short piece of the work.
    pub fn advance(&mut self, setup: &Setup, goal: Goal) -> Result<Option<Stop>> {
        self.despite_gpu(setup, |engines| engines.work(setup, goal))
    }

    /// Does a short piece of the work in tiles, and returns each of its generations' populations.
    /// There are none if another engine must have the cells.
    pub fn advance_counting(&mut self, setup: &Setup, target: u128) -> Result<Vec<u64>> {
        self.layouts.insist_on_tiles();
        if matches!(self.state, State::Dense(_)) && self.layouts.allows_tiles() {
            self.release()?;
        }
        let mut counts = Vec::new();
        if let State::Sparse(sparse) = &mut self.state {
            let start = Instant::now();
            let outcome = sparse.advance(setup, &mut self.clock, target, Some(&mut counts));
            self.elapsed += start.elapsed();
            // The next piece meets the same failure, once these counts have been taken.
            if counts.is_empty() {
                self.judge_tiles(outcome)?;
            }
        }
        Ok(counts)
    }

    fn work(&mut self, setup: &Setup, goal: Goal) -> Result<Option<Stop>> {
        let before = self.generation();
        let remaining = goal.target - before;
        if remaining == 0 {
            return Ok(None);
        }
        let start = Instant::now();
        let outcome = match &mut self.state {
            State::Idle(cells) => {
                let cells = cells.clone();
                return self.hand_over(setup, cells, goal);
            }
            State::Dense(dense) => {
                if !dense.has_room(setup)?
                    || self.layouts.leaves_window(dense, before)
                    || self.budget.prefers_hashlife(remaining)
                {
                    return self.release().map(|()| None);
                }
                let outcome = dense.advance(setup, &mut self.clock, goal.target);
                self.budget.stepping_took(self.generation() - before, start.elapsed());
                outcome
            }
            State::Sparse(sparse) => {
                if self.layouts.leaves_tiles(setup, sparse, before)
                    || self.budget.prefers_hashlife(remaining)
                {
                    return self.release().map(|()| None);
                }
                let outcome = sparse.advance(setup, &mut self.clock, goal.target, None);
                self.budget.stepping_took(self.generation() - before, start.elapsed());
                self.judge_tiles(outcome)
            }
            State::HashLife(hashlife) => {
                let allowance = self.budget.allowance_for(hashlife.longest_step(), remaining);
                let outcome =
                    hashlife.advance(setup, &mut self.clock.generation, goal.target, allowance);
                self.budget.hashlife_took(self.generation() - before, start.elapsed());
                self.judge_hashlife(setup, outcome, goal)
            }
        };
        self.elapsed += start.elapsed();
        outcome?;
        self.move_if_a_gpu_pays(setup, goal).map(|()| None)
    }

    fn judge_tiles(&mut self, outcome: Result<()>) -> Result<()> {
        match outcome {
            Err(error) if error.is_limit() => {
                self.rule_out(Layout::Tiles, &error);
                self.release()
            }
            outcome => outcome,
        }
    }

    fn judge_hashlife(
        &mut self,
        setup: &Setup,
        outcome: Result<(), Halt>,
        goal: Goal,
    ) -> Result<()> {
        match outcome {
            Ok(()) => Ok(()),
            Err(Halt::Failed(error)) => Err(error),
            Err(Halt::Full) => {
                self.log("leaving HashLife, since one generation no longer fits the memory");
                self.budget.rule_out_hashlife();
                self.release()
            }
            Err(Halt::Late) => {
                let cells = self.held_cells()?;
                self.inform_budget(setup, &cells, &cells.measures());
                if self.budget.gives_up_on_hashlife(goal.target - self.generation()) {
                    self.log("leaving HashLife, which has used up its share of the time");
                    self.state = State::Idle(cells);
                }
                Ok(())
            }
        }
    }

    fn hand_over(&mut self, setup: &Setup, cells: Cells, goal: Goal) -> Result<Option<Stop>> {
        let measures = cells.measures();
        if measures.bounds.is_none() && !setup.rule.dynamics.fills_the_void() {
            self.clock.generation = goal.target;
            return Ok(None);
        }
        self.inform_budget(setup, &cells, &measures);
        if self.budget.prefers_hashlife(goal.target - self.generation()) {
            self.log(match self.budget.allows_stepping() {
                true => "trying HashLife, since stepping would take long enough to repay that",
                false => "using HashLife, since it was asked for or stepping does not fit",
            });
            return self.start_hashlife(setup, &cells).map(|()| None);
        }
        if !self.budget.allows_stepping() {
            return Ok(Some(Stop::MaxMemory));
        }
        let Some(layout) = self.layouts.choose(setup, &measures, self.generation()) else {
            self.budget.rule_out_stepping();
            return Ok(None);
        };
        self.log(match layout {
            Layout::Tiles => "stepping tiles, since the cells are few, scattered or mostly settled",
            Layout::Window => {
                "stepping one window, since tiles cannot be used or would save little"
            }
        });
        let started = match layout {
            Layout::Tiles => self.start_sparse(setup, &cells),
            Layout::Window => {
                let frame = Frame::around(setup, measures.bounds);
                let generations = goal.horizon - self.generation();
                self.start_dense(setup, frame, Source::Cells(cells), generations)
            }
        };
        match started {
            Err(error) if error.is_limit() => self.rule_out(layout, &error),
            other => other?,
        }
        Ok(None)
    }

    fn rule_out(&mut self, layout: Layout, error: &Error) {
        self.log(format_args!("trying another layout: {}", error.unspelled()));
        self.layouts.rule_out(layout);
    }

    fn log(&self, choice: impl Display) {
        log::info!("generation {}: {choice}", self.generation());
    }

    fn dense_backend(&self) -> &Backend {
        self.unasked.get().unwrap_or(&self.backend)
    }

    fn inform_budget(&mut self, setup: &Setup, cells: &Cells, measures: &Measures) {
        let seconds = self.layouts.seconds_per_generation(setup, measures, self.dense_backend());
        self.budget.learn_of(cells, measures, seconds);
    }

    fn start_hashlife(&mut self, setup: &Setup, cells: &Cells) -> Result<()> {
        let start = Instant::now();
        match HashLife::new(setup, &Cpu::of(&setup.context)?, cells) {
            Ok(hashlife) => {
                self.state = State::HashLife(Box::new(hashlife));
                self.is_hashlife_last = true;
            }
            Err(Halt::Failed(error)) if !error.is_limit() => return Err(error),
            Err(_) => {
                self.log("leaving HashLife, since the cells do not fit its memory");
                self.budget.rule_out_hashlife();
            }
        }
        self.budget.hashlife_took(0, start.elapsed());
        self.elapsed += start.elapsed();
        Ok(())
    }

    fn start_sparse(&mut self, setup: &Setup, cells: &Cells) -> Result<()> {
        let sparse = Sparse::new(setup, &Cpu::of(&setup.context)?, cells)?;
        self.state = State::Sparse(Box::new(sparse));
        self.is_hashlife_last = false;
        Ok(())
    }

    fn start_dense(
        &mut self,
        setup: &Setup,
        frame: Frame,
        source: Source,
        generations: u128,
    ) -> Result<()> {
        let seconds = Layouts::window_seconds(setup, frame, self.dense_backend());
        self.find_gpu(setup, seconds, generations + GENERATIONS_TO_FILL);
        let dense = match Dense::new(setup, self.dense_backend(), frame, &source) {
            Err(error) if self.unasked.get().is_some() => {
                self.unasked.decline(&setup.context, &error);
                self.layouts.set_on_gpu(false);
                Dense::new(setup, &self.backend, frame, &source)
            }
            dense => dense,
        };
        self.state = State::Dense(dense?);
        self.is_hashlife_last = false;
        let generation = self.generation();
        self.rescue = self.unasked.get().map(|_| Rescue { frame, source, generation });
        Ok(())
    }

    fn move_if_a_gpu_pays(&mut self, setup: &Setup, goal: Goal) -> Result<()> {
        let seconds = self.budget.seconds_per_generation();
        let may_pay = match &self.state {
            State::Dense(_) => true,
            State::Sparse(sparse) => self.layouts.gpu_may_beat(setup, sparse, seconds),
            _ => false,
        };
        if may_pay && self.find_gpu(setup, seconds, goal.horizon - self.generation()) {
            self.release()?;
        }
        Ok(())
    }

    /// Makes a GPU the dense engine's device if that pays. Returns whether it did.
    fn find_gpu(&mut self, setup: &Setup, cpu_seconds_each: f64, generations: u128) -> bool {
        let cpu_seconds = cpu_seconds_each * generations as f64;
        let has_moved = cpu_seconds_each > GPU_SECONDS_PER_GENERATION
            && self
                .unasked
                .move_if_faster(&setup.context, cpu_seconds, |gpu| Ok(Backend::Gpu(gpu)));
        self.layouts.set_on_gpu(self.unasked.get().is_some());
        has_moved
    }

    /// Does `action`. If an unasked GPU fails in it, the CPU catches up first and does it again.
    fn despite_gpu<T>(
        &mut self,
        setup: &Setup,
        action: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let outcome = action(self);
        let (Err(error), Some(_)) = (&outcome, &self.rescue) else { return outcome };
        self.unasked.recover(&setup.context, error.clone())?;
        self.layouts.set_on_gpu(false);
        let rescue = self.rescue.take().expect("it was there");
        let goal = Goal { target: self.generation(), horizon: self.generation() };
        self.state = State::Dense(Dense::new(setup, &self.backend, rescue.frame, &rescue.source)?);
        self.clock.generation = rescue.generation;
        while self.generation() < goal.target {
            if self.work(setup, goal)?.is_some() {
                return outcome;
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
                self.budget.hashlife_took(0, start.elapsed());
                Ok(cells)
            }
        }
    }

    pub fn cells(&mut self, setup: &Setup) -> Result<Cells> {
        self.despite_gpu(setup, Self::held_cells)
    }

    pub fn measures(&mut self, setup: &Setup) -> Result<Measures> {
        self.despite_gpu(setup, |engines| match &mut engines.state {
            State::Dense(dense) => dense.measures(),
            State::Sparse(sparse) => Ok(sparse.measures()),
            _ => Ok(engines.held_cells()?.measures()),
        })
    }

    pub fn population(&mut self, setup: &Setup) -> Result<Population> {
        self.despite_gpu(setup, |engines| match &mut engines.state {
            State::Dense(dense) => dense.population(),
            State::Sparse(sparse) => Ok(sparse.measures().population),
            _ => Ok(engines.held_cells()?.population()),
        })
    }

    /// The record of the `generations` so far.
    pub fn run(&self, setup: &Setup, generations: u128) -> Result<Run> {
        let (backend, work, method) = match self.is_hashlife_last {
            true => (Backend::of(&setup.context)?, generations as f64, "hashlife"),
            false => (self.dense_backend().clone(), self.clock.cell_updates, "dense"),
        };
        let mut run = backend.run(self.elapsed, work);
        run.method = Some(method);
        if let Backend::Cpu(cpu) = &backend {
            run.hardware += match setup.circuit.gateless {
                Some(Gateless::Lookup(_)) => ", looked up",
                Some(Gateless::Sums(_)) => ", summed",
                None if kernel::is_generated(cpu, &setup.circuit) => ", compiled",
                None => ", interpreted",
            };
        }
        Ok(run)
    }
}
