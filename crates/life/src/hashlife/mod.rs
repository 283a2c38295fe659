//! HashLife (Gosper, Physica D 10, 1984): equal squares have equal futures, so work each out once.

mod convert;
mod future;
mod garbage;
mod halt;
mod leaves;
mod pages;
mod store;
mod table;
mod team;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

use rayon::prelude::*;
use statemill_runtime::cpu::Cpu;

use self::convert::Import;
use self::future::{Pause, Recursion, Step, Worker};
pub use self::halt::Halt;
use self::leaves::Leaves;
use self::store::Store;
use self::table::{Full, Table};
use self::team::Member;
use crate::cells::quadtree::{Id, Level, Quadtree, facing_the_centre, inner_quarters};
use crate::cells::{self, Cells};
use crate::setup::Setup;
use crate::tuning::hashlife::{
    CAPACITY_PER_THREAD, COLLECTIONS_TO_ABANDON, COLLECTIONS_TO_SHORTEN, FEW_SQUARES,
    FUTURES_ALONE, FUTURES_PER_SHARED, LONGEST_FIRST_STEP, SQUARES_PER_REVISITED,
};

/// The root's grandchildren are always branches.
const LOWEST_ROOT: Level = 6;

pub struct HashLife {
    cpu: Cpu,
    store: Store,
    /// One for each thread that has had work.
    workers: Vec<Worker>,
    root: Id,
    level: Level,
    /// The longest step to try. It doubles as the run goes on, so that there is always a recent
    /// generation to report, and shrinks when memory is short.
    longest_step: u128,
    /// The generations taken so far.
    taken: u128,
    /// The times that garbage has been collected during the present step.
    collections: u32,
}

impl HashLife {
    pub fn new(setup: &Setup, cpu: &Cpu, cells: &Cells) -> Result<Self, Halt> {
        let mut tree = cells.to_tree(|| setup.monitor().check())?;
        while tree.level < LOWEST_ROOT {
            Arc::make_mut(&mut tree).grow();
        }
        let mut hashlife = Self {
            cpu: cpu.clone(),
            store: Store::new(Leaves::of(&setup.circuit), &setup.memory).map_err(|_| Halt::Full)?,
            workers: vec![Worker::new(cpu, &setup.circuit)?],
            root: 0,
            level: tree.level,
            longest_step: first_step(&tree),
            taken: 0,
            collections: 0,
        };
        let mut import = Import::new(&tree);
        loop {
            setup.monitor().check()?;
            match import.advance(&hashlife.store, &mut hashlife.workers[0].claims) {
                Ok(Some(root)) => return Ok(Self { root, ..hashlife }),
                Err(Full) if !hashlife.grow(setup) => return Err(Halt::Full),
                _ => {}
            }
        }
    }

    pub fn cells(&self) -> Cells {
        cells::Store::Tree(Arc::new(convert::export(&self.store, self.root, self.level))).into()
    }

    pub fn longest_step(&self) -> u128 {
        self.longest_step
    }

    /// Takes `generation` one step towards `target`, or only frees memory for that step.
    pub fn advance(
        &mut self,
        setup: &Setup,
        generation: &mut u128,
        target: u128,
        allowed_seconds: f64,
    ) -> Result<(), Halt> {
        let is_odd = *generation % 2 == 1 && setup.rule.dynamics.alternates();
        let log_step =
            if is_odd { 0 } else { (target - *generation).min(self.longest_step).ilog2() };
        match self.step(setup, log_step, is_odd, allowed_seconds) {
            Ok(()) => {
                *generation += 1 << log_step;
                self.taken += 1 << log_step;
                let collections = std::mem::take(&mut self.collections);
                if collections >= COLLECTIONS_TO_SHORTEN {
                    self.longest_step = 1 << log_step.saturating_sub(1);
                } else if collections <= 1
                    && self.longest_step == 1 << log_step
                    && self.taken > self.longest_step
                {
                    self.longest_step *= 2;
                }
                Ok(())
            }
            Err(Halt::Full) => self.collect_garbage(log_step),
            halt => halt,
        }
    }

    /// Makes room for a step that has filled the memory, or else shortens it.
    fn collect_garbage(&mut self, log_step: u32) -> Result<(), Halt> {
        let Self { cpu, store, workers, root, .. } = self;
        let in_progress = Vec::from_iter(workers.iter().flat_map(|it| &it.in_progress).copied());
        let has_room = cpu.in_parallel(|| garbage::collect(store, *root, &in_progress));
        self.collections += 1;
        // What is free may be too little for even one batch, so no step is tried for ever.
        if has_room && self.collections < COLLECTIONS_TO_ABANDON {
            return Ok(());
        }
        self.collections = 0;
        self.longest_step = 1 << log_step.saturating_sub(2);
        if log_step > 0 { Ok(()) } else { Err(Halt::Full) }
    }

    /// Says whether the store has room again.
    fn grow(&mut self, setup: &Setup) -> bool {
        let Self { cpu, store, workers, .. } = self;
        workers.iter_mut().for_each(|worker| store.take_back(&mut worker.claims));
        cpu.in_parallel(|| store.grow(&setup.memory))
    }

    fn step(
        &mut self,
        setup: &Setup,
        log_step: u32,
        is_odd: bool,
        allowed_seconds: f64,
    ) -> Result<(), Halt> {
        if allowed_seconds <= 0.0 {
            return Err(Halt::Late);
        }
        let start = Instant::now();
        // Most steps of a small pattern end before another thread could wake.
        let mut most_futures = FUTURES_ALONE;
        loop {
            let threads = if most_futures > FUTURES_ALONE { self.hire(setup)? } else { 1 };
            self.store.tables.iter_mut().for_each(|table| table.is_shared = threads > 1);
            self.workers.iter_mut().for_each(|worker| worker.in_progress.clear());
            let pause = match self.padded_root(log_step) {
                Err(Full) => Pause::Halt(Halt::Full),
                Ok((root, level)) => {
                    let step = Step {
                        store: &self.store,
                        setup,
                        log_step,
                        is_odd,
                        start,
                        allowed_seconds,
                        most_futures,
                        pause: OnceLock::new(),
                    };
                    if let Some(centre) =
                        run(&self.cpu, &step, &mut self.workers[..threads], root, level)
                    {
                        (self.root, self.level) = (centre, level - 1);
                        return Ok(());
                    }
                    step.pause.into_inner().expect("no thread pauses without a reason")
                }
            };
            match pause {
                // The threads then share the work by what they have learnt of it.
                Pause::Long => most_futures *= 2,
                Pause::Halt(Halt::Full) if self.grow(setup) => {}
                Pause::Halt(halt) => return Err(halt),
            }
        }
    }

    /// Makes a worker for each thread that the store has room for, and returns their number.
    fn hire(&mut self, setup: &Setup) -> Result<usize, Halt> {
        let capacity = self.store.tables.iter().map(Table::capacity).min().unwrap_or(0);
        let threads = self.cpu.threads().min(capacity / CAPACITY_PER_THREAD).max(1);
        while self.workers.len() < threads {
            self.workers.push(Worker::new(&self.cpu, &setup.circuit)?);
        }
        Ok(threads)
    }

    /// The cells in a square whose centre half, which is all that a future covers, they cannot outrun.
    fn padded_root(&mut self, log_step: u32) -> Result<(Id, Level), Full> {
        let (store, claims) = (&self.store, &mut self.workers[0].claims);
        while self.level > LOWEST_ROOT
            && let Some(inner) =
                inner_quarters(store.children(self.root).map(|it| store.children(it)))
        {
            self.root = store.join(inner, claims)?;
            self.level -= 1;
        }
        let mut root = self.root;
        let level = (self.level + 2).max(log_step + 3);
        for _ in self.level..level {
            let quarters = store.children(root);
            let blocks = [0, 1, 2, 3].map(|quarter| facing_the_centre(quarter, quarters[quarter]));
            let mut children = [0; 4];
            root = store
                .join_all(&blocks, &mut children, claims)
                .and_then(|()| store.join(children, claims))?;
        }
        Ok((root, level))
    }
}

/// The future of `root`, unless the step pauses.
fn run(cpu: &Cpu, step: &Step, workers: &mut [Worker], root: Id, level: Level) -> Option<Id> {
    if let [worker] = workers {
        return Recursion::new(step, worker).future(root, level).ok();
    }
    let shared_level = shared_level(workers);
    let work = |(number, worker)| {
        Member::new(Recursion::new(step, worker), shared_level, number).future(root, level).ok()
    };
    cpu.in_parallel(|| workers.par_iter_mut().enumerate().with_max_len(1).filter_map(work).max())
}

/// The level of the squares to hand out, which is above that of nearly all the recent work.
fn shared_level(workers: &mut [Worker]) -> Level {
    let mut futures = vec![0; workers[0].futures_by_level.len()];
    for worker in workers {
        for (all, own) in futures.iter_mut().zip(&mut worker.futures_by_level) {
            *all += *own;
            *own -= *own / 4;
        }
    }
    let few = futures.iter().sum::<u64>() / FUTURES_PER_SHARED;
    let is_high = |&level: &usize| futures[level..].iter().sum::<u64>() <= few;
    (LOWEST_ROOT as usize..).find(is_high).expect("none are above the last") as Level
}

/// Each new length of step must visit all the squares again that are more than four times as wide.
/// So the first is long enough to leave few of those.
fn first_step(tree: &Quadtree) -> u128 {
    let mut revisited = [0; LONGEST_FIRST_STEP as usize + 1];
    for branch in tree.branches.iter().skip(1) {
        revisited[(branch.level - 3).min(LONGEST_FIRST_STEP) as usize] += 1;
    }
    let few = FEW_SQUARES.max(tree.branches.len() / SQUARES_PER_REVISITED);
    let is_long_enough =
        |&log_step: &u32| revisited[log_step as usize..].iter().sum::<usize>() <= few;
    1 << (0..LONGEST_FIRST_STEP).find(is_long_enough).unwrap_or(LONGEST_FIRST_STEP)
}
