//! The cells in the hands of one engine, and their moves to another engine, window or device.

use std::time::{Duration, Instant};

use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::{Error, ErrorKind, Result, Run};

use super::Stop;
use super::referee::{Referee, cpu_seconds_per_generation};
use crate::cells::{BoundingBox, Cells, Census};
use crate::dense::{Dense, Frame};
use crate::hashlife::{Halt, HashLife};
use crate::job::{Engine, Job};
use crate::soup::Soup;
use crate::topology::{MAX_SIDE, Topology};
use crate::world::World;

/// A GPU takes about this long for a generation of even the smallest grid.
const GPU_SECONDS_PER_GENERATION: f64 = 4e-6;

enum Holder {
    Nobody(Cells),
    Dense(Dense),
    HashLife(Box<HashLife>),
}

pub struct Engines {
    pub generation: u128,
    holder: Holder,
    /// The dense engine's device.
    backend: Backend,
    /// Cleared once a GPU has been asked for.
    may_move: bool,
    referee: Referee,
    is_hashlife_last: bool,
    elapsed: Duration,
    cell_updates: f64,
}

impl Engines {
    pub fn with_cells(world: &World, job: &Job, cells: Cells, generation: u128) -> Result<Self> {
        let mut engines = Self::new(world, job, Holder::Nobody(cells.clone()), generation)?;
        if world.topology.is_finite() {
            engines.start_dense(world, Frame::around(world, None), job.generations, |backend| {
                Dense::with_cells(world, backend, &cells)
            })?;
        }
        Ok(engines)
    }

    pub fn with_soup(world: &World, job: &Job, soup: Soup) -> Result<Self> {
        let patch = Topology { size: job.size.unwrap_or(world.topology.size), ..world.topology };
        if !patch.is_finite() {
            return Err(Error::input("a random start needs a size")
                .with_help("add one, as in --size 256x256"));
        }
        if patch.size.iter().any(|&side| side > MAX_SIDE) {
            return Err(Error::input("the random start is larger than any memory"));
        }
        let frame = Frame {
            corner: [0, 1].map(|axis| patch.start(axis)),
            window: world.topology.window(patch.size),
        };
        let mut engines = Self::new(world, job, Holder::Nobody(Cells::default()), 0)?;
        engines.start_dense(world, frame, job.generations, |backend| {
            Dense::with_soup(world, backend, frame, soup)
        })?;
        Ok(engines)
    }

    fn new(world: &World, job: &Job, holder: Holder, generation: u128) -> Result<Self> {
        let backend = Backend::of(&world.context)?;
        let obstacle = if world.topology.is_limited() {
            Some("the grid is bounded")
        } else if world.circuit.range > 1 {
            Some("the rule's range is above 1")
        } else {
            (!matches!(backend, Backend::Cpu(_))).then_some("it only runs on the CPU")
        };
        let engine = match (job.engine, obstacle) {
            (Engine::HashLife, Some(why)) => {
                return Err(Error::input(format!("HashLife cannot run this job: {why}"))
                    .with_help("use --engine auto"));
            }
            (_, Some(_)) => Engine::Dense,
            (engine, None) => engine,
        };
        Ok(Self {
            generation,
            holder,
            backend,
            may_move: true,
            referee: Referee::new(engine),
            is_hashlife_last: engine == Engine::HashLife,
            elapsed: Duration::ZERO,
            cell_updates: 0.0,
        })
    }

    /// Does a short piece of the work towards `target`. The job will go on up to `horizon`.
    pub fn advance(&mut self, world: &World, target: u128, horizon: u128) -> Result<Option<Stop>> {
        let (start, before) = (Instant::now(), self.generation);
        let outcome = match &mut self.holder {
            Holder::Nobody(cells) => {
                let cells = cells.clone();
                return self.hand_over(world, &cells, target, horizon);
            }
            Holder::Dense(dense) => {
                let seconds = dense.seconds_per_generation.unwrap_or(0.0);
                let window = dense.frame.window;
                if !dense.has_room(world)?
                    || self.referee.prefers_hashlife(target - before)
                    || self.find_gpu(world, seconds, horizon - before)
                {
                    return self.release().map(|()| None);
                }
                let Holder::Dense(dense) = &mut self.holder else {
                    unreachable!("it was not released")
                };
                let outcome = dense.advance(world, &mut self.generation, target).map(|()| None);
                self.cell_updates += window.cells() as f64 * (self.generation - before) as f64;
                self.referee.dense_took(self.generation - before, start.elapsed());
                outcome
            }
            Holder::HashLife(hashlife) => {
                let outcome = hashlife.advance(
                    world,
                    &mut self.generation,
                    target,
                    self.referee.allowance(target - before),
                );
                self.referee.hashlife_took(self.generation - before, start.elapsed());
                self.judge(world, outcome, target)
            }
        };
        self.elapsed += start.elapsed();
        outcome
    }

    /// Decides what follows a step of HashLife.
    fn judge(
        &mut self,
        world: &World,
        outcome: Result<(), Halt>,
        target: u128,
    ) -> Result<Option<Stop>> {
        match outcome {
            Ok(()) => {}
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Full) => {
                self.referee.rule_out_hashlife();
                self.release()?;
            }
            Err(Halt::Late) => {
                let cells = self.cells()?;
                self.inform_referee(world, &cells, cells.bounds());
                if self.referee.gives_up_on_hashlife(target - self.generation) {
                    self.release()?;
                }
            }
        }
        Ok(None)
    }

    fn hand_over(
        &mut self,
        world: &World,
        cells: &Cells,
        target: u128,
        horizon: u128,
    ) -> Result<Option<Stop>> {
        let bounds = cells.bounds();
        if bounds.is_none() && !world.rule.dynamics.fills_the_void() {
            self.generation = target;
            return Ok(None);
        }
        self.inform_referee(world, cells, bounds);
        let start = Instant::now();
        if self.referee.prefers_hashlife(target - self.generation) {
            match HashLife::new(world, Cpu::of(&world.context)?, cells) {
                Ok(hashlife) => {
                    (self.holder, self.is_hashlife_last) =
                        (Holder::HashLife(Box::new(hashlife)), true)
                }
                Err(Halt::Failed(error)) if error.kind() != ErrorKind::Input => return Err(error),
                Err(_) => self.referee.rule_out_hashlife(),
            }
            self.referee.hashlife_took(0, start.elapsed());
            self.elapsed += start.elapsed();
            return Ok(None);
        }
        if !self.referee.allows_dense() {
            return Ok(Some(Stop::MaxMemory));
        }
        let build = |backend| Dense::with_cells(world, backend, cells);
        match self.start_dense(
            world,
            Frame::around(world, bounds),
            horizon - self.generation,
            build,
        ) {
            // The job was valid, so only its size can be at fault now.
            Err(error) if error.kind() == ErrorKind::Input => self.referee.rule_out_dense(),
            other => other?,
        }
        Ok(None)
    }

    fn inform_referee(&mut self, world: &World, cells: &Cells, bounds: Option<BoundingBox>) {
        let frame = Frame::around(world, bounds);
        let seconds = cpu_seconds_per_generation(world, frame, &self.backend);
        self.referee.learn_of(
            cells,
            if world.allows(frame.bytes(world)) { seconds } else { f64::INFINITY },
        );
    }

    fn start_dense(
        &mut self,
        world: &World,
        frame: Frame,
        generations: u128,
        build: impl Fn(Backend) -> Result<Dense>,
    ) -> Result<()> {
        // Filling the grid costs about as much as a few generations.
        self.find_gpu(
            world,
            cpu_seconds_per_generation(world, frame, &self.backend),
            generations + 8,
        );
        let dense = match (build(self.backend.clone()), Backend::of(&world.context)?) {
            // No device was named, so a GPU that cannot take the job leaves it on the CPU.
            (Err(error), cpu @ Backend::Cpu(_))
                if matches!(self.backend, Backend::Gpu(_))
                    && error.kind() != ErrorKind::Interrupted =>
            {
                self.backend = cpu.clone();
                build(cpu)
            }
            (dense, _) => dense,
        };
        (self.holder, self.is_hashlife_last) = (Holder::Dense(dense?), false);
        Ok(())
    }

    /// Makes a GPU the dense engine's device if that pays. Returns whether it did.
    fn find_gpu(
        &mut self,
        world: &World,
        cpu_seconds_per_generation: f64,
        generations: u128,
    ) -> bool {
        let may_pay = self.may_move && cpu_seconds_per_generation > GPU_SECONDS_PER_GENERATION;
        let gpu = may_pay
            .then(|| {
                Backend::faster_gpu(&world.context, cpu_seconds_per_generation * generations as f64)
            })
            .flatten();
        let Some(gpu) = gpu else { return false };
        (self.backend, self.may_move) = (Backend::Gpu(gpu), false);
        true
    }

    fn release(&mut self) -> Result<()> {
        self.holder = Holder::Nobody(self.cells()?);
        Ok(())
    }

    pub fn cells(&mut self) -> Result<Cells> {
        match &mut self.holder {
            Holder::Nobody(cells) => Ok(cells.clone()),
            Holder::Dense(dense) => dense.cells(),
            Holder::HashLife(hashlife) => {
                let start = Instant::now();
                let cells = hashlife.cells();
                self.referee.hashlife_took(0, start.elapsed());
                Ok(cells)
            }
        }
    }

    pub fn census(&mut self) -> Result<Census> {
        if let Holder::Dense(dense) = &mut self.holder {
            dense.census()
        } else {
            Ok(self.cells()?.census())
        }
    }

    /// The record of `generations` so far. HashLife ran on `first_backend`.
    pub fn run(&self, first_backend: &Backend, generations: u128) -> Run {
        let (backend, work, method) = match self.is_hashlife_last {
            true => (first_backend, generations as f64, "hashlife"),
            false => (&self.backend, self.cell_updates, "dense"),
        };
        let mut run = backend.run(self.elapsed, work);
        run.method = Some(method);
        run
    }
}
