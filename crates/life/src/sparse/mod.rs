//! The open plane on the CPU as small tiles, of which only those near a change are stepped.
//!
//! A pass takes a tile through several generations, with margins from its neighbours. If the last
//! pass changed nothing in the tile or its margins, this one would not either. So what is empty,
//! still, or of a period that divides the depth, costs nothing.

mod step;
mod tiles;

use std::sync::Arc;
use std::time::Instant;

use rayon::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;

use self::step::{Outcome, Pass, StepTiles};
use self::tiles::{Id, Plane, SIDE, Tiles};
use crate::cells::{BoundingBox, Cells, Measures, Run, Store};
use crate::kernel::{Kernel, Rows};
use crate::setup::{Clock, Setup};
use crate::tuning::{SPARSE_BATCH_SECONDS, SPARSE_DEPTH, TILES_PER_TASK};

pub struct Sparse {
    cpu: Cpu,
    kernel: Kernel,
    tiles: Tiles,
    /// What the tiles that sleep have been through, unchanged.
    last_pass: Option<Pass>,
    /// The sums of the tiles' counts.
    populations: [u64; SPARSE_DEPTH],
    /// The tiles of a pass, with their next planes and outcomes. They are kept for their memory.
    stepped: Vec<Id>,
    next_planes: Vec<Plane>,
    outcomes: Vec<Outcome>,
}

impl Sparse {
    /// The least memory that `population` cells take in tiles.
    pub fn least_bytes(setup: &Setup, population: f64) -> u128 {
        let tiles = population / (SIDE * SIDE) as f64;
        (tiles * Tiles::bytes_each(setup.circuit.planes()) as f64) as u128
    }

    /// A limit, here and in [`Self::advance`], says that the memory is too small.
    pub fn new(setup: &Setup, cpu: &Cpu, cells: &Cells) -> Result<Self> {
        let mut sparse = Self {
            cpu: cpu.clone(),
            kernel: Kernel::new(cpu, &setup.circuit, Rows::Narrow(64), 64)?,
            tiles: Tiles::new(setup.circuit.planes()),
            last_pass: None,
            populations: [0; SPARSE_DEPTH],
            stepped: Vec::new(),
            next_planes: Vec::new(),
            outcomes: Vec::new(),
        };
        cells.for_each_run(|mut run| {
            while run.len > 0 {
                let tiles_before = sparse.tiles.len();
                let len = sparse.tiles.add_start_of(run);
                run = Run { x: run.x + i128::from(len), len: run.len - len, ..run };
                if sparse.tiles.len() > tiles_before {
                    sparse.reserve(setup, 0)?;
                }
            }
            Ok(())
        })?;
        Ok(sparse)
    }

    /// Makes sure that `awake` tiles can be stepped, and can wake as many new ones.
    fn reserve(&mut self, setup: &Setup, awake: usize) -> Result<()> {
        setup.monitor().check()?;
        let planes = setup.circuit.planes();
        let next_bytes = awake * (planes * size_of::<Plane>() + size_of::<Outcome>());
        let bytes = self.tiles.len() * Tiles::bytes_each(planes) + next_bytes;
        let more_planes = (awake * planes).saturating_sub(self.next_planes.len());
        let has_room = setup.memory.allows(bytes as u128)
            && self.tiles.reserve(awake + 1)
            && self.next_planes.try_reserve(more_planes).is_ok();
        if has_room { Ok(()) } else { Err(setup.memory.refusal("the pattern has too many tiles")) }
    }

    /// Takes `clock` a short batch towards `target`, and adds each generation's population to
    /// `counts`. It stays right if the batch fails.
    pub fn advance(
        &mut self,
        setup: &Setup,
        clock: &mut Clock,
        target: u128,
        mut counts: Option<&mut Vec<u64>>,
    ) -> Result<()> {
        let start = Instant::now();
        while clock.generation < target && start.elapsed().as_secs_f64() < SPARSE_BATCH_SECONDS {
            let left = target - clock.generation;
            let pass = Pass {
                generations: left.min(SPARSE_DEPTH as u128) as usize,
                is_odd: clock.is_odd() && setup.circuit.alternates(),
                counts: counts.is_some(),
            };
            if self.last_pass != Some(pass) {
                self.wake_all(setup)?;
                self.last_pass = Some(pass);
            } else if self.tiles.awake.is_empty() && !pass.counts {
                clock.generation += left - left % pass.generations as u128;
                continue;
            }
            self.step(setup, pass)?;
            clock.cell_updates += (self.commit() * SIDE as u64) as f64;
            clock.generation += pass.generations as u128;
            if let Some(counts) = &mut counts {
                counts.extend_from_slice(&self.populations[..pass.generations]);
            }
        }
        Ok(())
    }

    fn wake_all(&mut self, setup: &Setup) -> Result<()> {
        self.last_pass = None;
        self.populations = [0; SPARSE_DEPTH];
        for id in self.tiles.ids() {
            self.reserve(setup, 0)?;
            self.tiles.stir_as_new(id);
        }
        Ok(())
    }

    /// Works out the future of the awake tiles, without changing them.
    fn step(&mut self, setup: &Setup, pass: Pass) -> Result<()> {
        self.reserve(setup, self.tiles.awake.len())?;
        let Self { cpu, kernel, tiles, next_planes, outcomes, .. } = self;
        let tiles = &*tiles;
        let plane_count = setup.circuit.planes();
        let awake = tiles.awake.len();
        next_planes.resize(next_planes.len().max(awake * plane_count), [0; SIDE]);
        outcomes.resize(awake, Outcome::default());
        let monitor = setup.monitor();
        let step = |((ids, planes), outcomes): ((&[Id], &mut [Plane]), &mut [Outcome])| {
            monitor.check()?;
            kernel.lend(|workspace| {
                cpu.vectorized(StepTiles { tiles, ids, pass, planes, outcomes, workspace, monitor })
            })
        };
        if awake < 2 * TILES_PER_TASK || cpu.threads() == 1 {
            return step(((&tiles.awake, next_planes), outcomes));
        }
        cpu.in_parallel(|| {
            (tiles.awake.par_chunks(TILES_PER_TASK))
                .zip(next_planes.par_chunks_mut(TILES_PER_TASK * plane_count))
                .zip(outcomes.par_chunks_mut(TILES_PER_TASK))
                .try_for_each(step)
        })
    }

    /// Gives the awake tiles their future, and wakes those that it concerns. Returns the rows stepped.
    fn commit(&mut self) -> u64 {
        let Self { tiles, stepped, next_planes, outcomes, populations, .. } = self;
        std::mem::swap(stepped, &mut tiles.awake);
        tiles.awake.clear();
        for (&id, outcome) in stepped.iter().zip(&*outcomes) {
            let tile = &mut tiles.tiles[id as usize];
            tile.stirred = 0;
            if tile.counts != outcome.counts {
                for (generation, population) in populations.iter_mut().enumerate() {
                    *population += u64::from(outcome.counts[generation]);
                    *population -= u64::from(tile.counts[generation]);
                }
                tile.counts = outcome.counts;
            }
        }
        let next_planes = next_planes.chunks(tiles.planes(0).len());
        for ((&id, outcome), next) in stepped.iter().zip(&*outcomes).zip(next_planes) {
            if outcome.changes != [0; 3] {
                tiles.planes_mut(id).copy_from_slice(next);
                tiles.stir(id, outcome.changes);
            }
        }
        for (&id, _) in stepped.iter().zip(&*outcomes).filter(|(_, outcome)| outcome.is_empty) {
            tiles.drop_if_idle(id);
        }
        outcomes.iter().map(|outcome| u64::from(outcome.rows)).sum()
    }

    /// A rectangle around the cells, which may be loose.
    pub fn hull(&self) -> Option<BoundingBox> {
        self.tiles.hull()
    }

    /// The cells of the tiles that the next pass will step.
    pub fn awake_cells(&self) -> f64 {
        (self.tiles.awake.len() * SIDE * SIDE) as f64
    }

    pub fn cells(&self) -> Result<Cells> {
        Ok(Store::Runs(Arc::new(self.tiles.to_runs()?)).into())
    }

    pub fn measures(&self) -> Measures {
        self.tiles.measures()
    }
}
