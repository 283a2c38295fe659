//! Gosper's recursion: a square's centre, some generations on, from those of nine smaller squares.
//!
//! Nearly all its time would go in waiting for memory. So it takes a batch of squares of one level
//! through each stage together, and their cache misses overlap.
//!
//! A step can pause anywhere. All that it has found is in the store, so it goes on by starting again.

use std::sync::OnceLock;
use std::time::Instant;

use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;

use super::Halt;
use super::leaves::{BYTE_WORDS, LeafStepper, MAX_LEAF_WORDS, PLANE_WORDS};
use super::store::{Claims, Future, Stamp, Store};
use super::table::{Full, MOST_KEYS};
use crate::cells::quadtree::{Id, Level};
use crate::circuit::Circuit;
use crate::setup::Setup;
use crate::tuning::hashlife::{BATCH, FUTURES_PER_CHECK};

const _: () = assert!(5 * BATCH <= MOST_KEYS);
/// No square has this number.
const UNKNOWN: Id = Id::MAX;

/// One attempt at a step of 2^`log_step` generations.
pub struct Step<'a> {
    pub store: &'a Store,
    pub setup: &'a Setup,
    pub log_step: u32,
    /// Only a step of one generation may start from an odd one.
    pub is_odd: bool,
    pub start: Instant,
    pub allowed_seconds: f64,
    /// A thread pauses after this many futures.
    pub most_futures: usize,
    /// Why all threads are to pause.
    pub pause: OnceLock<Pause>,
}

pub enum Pause {
    /// The step has turned out to be long.
    Long,
    Halt(Halt),
}

/// The thread is on its way out of the recursion, and [`Step::pause`] says why.
pub struct Paused;

/// What a thread keeps from step to step.
#[repr(align(128))]
pub struct Worker {
    stepper: LeafStepper,
    pub claims: Claims,
    /// The squares whose futures it was putting together when it last paused.
    pub in_progress: Vec<Id>,
    /// The futures that it has worked out at each level.
    pub futures_by_level: Vec<u64>,
    /// Room for what is about to be added to the store.
    blocks: [[Id; 4]; 5 * BATCH],
    leaves: [u64; MAX_LEAF_WORDS * BATCH],
}

impl Worker {
    pub fn new(cpu: &Cpu, circuit: &Circuit) -> Result<Self> {
        let stepper = LeafStepper::new(cpu, circuit)?;
        Ok(Self {
            stepper,
            claims: Claims::default(),
            in_progress: Vec::new(),
            futures_by_level: vec![0; u128::BITS as usize],
            blocks: [[0; 4]; _],
            leaves: [0; _],
        })
    }
}

/// One thread's part in a step.
pub struct Recursion<'a> {
    pub step: &'a Step<'a>,
    pub store: &'a Store,
    pub worker: &'a mut Worker,
    leaf_level: Level,
    /// Up to this level a future is a quarter of the side's generations on.
    distant_level: Level,
    near_stamp: Stamp,
    futures: usize,
    next_check: usize,
}

impl<'a> Recursion<'a> {
    pub fn new(step: &'a Step<'a>, worker: &'a mut Worker) -> Self {
        Self {
            step,
            store: step.store,
            worker,
            leaf_level: step.store.leaves.level(),
            distant_level: step.log_step + 2,
            near_stamp: 1 + 2 * step.log_step as Stamp + Stamp::from(step.is_odd),
            futures: 0,
            next_check: FUTURES_PER_CHECK,
        }
    }

    #[inline(always)]
    pub fn is_distant(&self, level: Level) -> bool {
        level <= self.distant_level
    }

    /// Where a square has the future that this step needs, and that future's stamp.
    #[inline(always)]
    pub fn place(&self, id: Id, level: Level) -> (Future<'a>, Stamp) {
        let [distant, near] = self.store.futures(id);
        if self.is_distant(level) { (distant, 1) } else { (near, self.near_stamp) }
    }

    #[inline(always)]
    pub fn known(&self, id: Id, level: Level) -> Option<Id> {
        if id == 0 {
            return Some(0);
        }
        let (future, stamp) = self.place(id, level);
        future.get(stamp)
    }

    /// The centre of a square after the step, or after a quarter of its side if that is sooner.
    pub fn future(&mut self, id: Id, level: Level) -> Result<Id, Paused> {
        let mut future = [0];
        self.futures_of(&[id], level, &mut future).map(|()| future[0])
    }

    fn futures_of(&mut self, ids: &[Id], level: Level, futures: &mut [Id]) -> Result<(), Paused> {
        let mut batch = [0; BATCH];
        let mut len = 0;
        let mut is_complete = true;
        for (future, &id) in futures.iter_mut().zip(ids) {
            *future = self.known(id, level).unwrap_or(UNKNOWN);
            if *future == UNKNOWN && !batch.contains(&id) {
                self.store.children(id).into_iter().for_each(|child| self.store.prefetch(child));
                is_complete = false;
                batch[len] = id;
                len = (len + 1) % BATCH;
                if len == 0 {
                    self.work_out(&batch, level)
                        .inspect_err(|_| self.worker.in_progress.extend(ids))?;
                }
            }
        }
        if is_complete {
            return Ok(());
        }
        if len > 0 {
            self.work_out(&batch[..len], level)
                .inspect_err(|_| self.worker.in_progress.extend(ids))?;
        }
        for (future, &id) in futures.iter_mut().zip(ids).filter(|(future, _)| **future == UNKNOWN) {
            *future = self.place(id, level).0.square();
        }
        Ok(())
    }

    #[inline(never)]
    fn work_out(&mut self, batch: &[Id], level: Level) -> Result<(), Paused> {
        self.count(batch.len(), level)?;
        let squares = &mut [0; BATCH][..batch.len()];
        if level - 1 == self.leaf_level {
            for (block, &id) in self.worker.blocks.iter_mut().zip(batch) {
                *block = self.store.children(id);
            }
            self.step_leaves(0, 1 << (self.distant_level.min(level) - 2), squares)?;
        } else {
            let ninths = &mut [[0; 9]; BATCH][..batch.len()];
            let futures = &mut [[0; 9]; BATCH][..batch.len()];
            self.ninths(batch, ninths)?;
            self.futures_of(ninths.as_flattened(), level - 1, futures.as_flattened_mut())?;
            self.finish(futures, level, squares)
                .inspect_err(|_| self.worker.in_progress.extend(ninths.as_flattened()))?;
        }
        for (&id, &square) in batch.iter().zip(&*squares) {
            self.remember(id, level, square);
        }
        Ok(())
    }

    #[inline(always)]
    pub fn remember(&self, id: Id, level: Level, square: Id) {
        let (future, stamp) = self.place(id, level);
        future.set(stamp, square);
    }

    /// For each of `batch`, the overlapping squares of half the side, row by row.
    #[inline(always)]
    pub fn ninths(&mut self, batch: &[Id], ninths: &mut [[Id; 9]]) -> Result<(), Paused> {
        let store = self.store;
        for (blocks, &id) in self.worker.blocks.as_chunks_mut().0.iter_mut().zip(batch) {
            let [nw, ne, sw, se] = store.children(id);
            let [nw, ne, sw, se] =
                [store.children(nw), store.children(ne), store.children(sw), store.children(se)];
            *blocks = [
                [nw[1], ne[0], nw[3], ne[2]],
                [nw[2], nw[3], sw[0], sw[1]],
                [nw[3], ne[2], sw[1], se[0]],
                [ne[2], ne[3], se[0], se[1]],
                [sw[1], se[0], sw[3], se[2]],
            ];
        }
        let between = &mut [[0; 5]; BATCH][..batch.len()];
        self.join_blocks(between.as_flattened_mut())?;
        for ((ninths, &id), between) in ninths.iter_mut().zip(batch).zip(between) {
            let ([nw, ne, sw, se], [north, west, middle, east, south]) =
                (store.children(id), *between);
            *ninths = [nw, north, ne, west, middle, east, sw, south, se];
        }
        Ok(())
    }

    /// Fills `squares` with the futures of some squares of `level`, from the `futures` of their ninths.
    #[inline(always)]
    pub fn finish(
        &mut self,
        futures: &[[Id; 9]],
        level: Level,
        squares: &mut [Id],
    ) -> Result<(), Paused> {
        let store = self.store;
        for (blocks, &futures) in self.worker.blocks.as_chunks_mut().0.iter_mut().zip(futures) {
            *blocks = blocks_of(futures);
        }
        let quarters = &mut [[0; 4]; BATCH][..squares.len()];
        if self.is_distant(level) {
            let half_way = &mut [0; 4 * BATCH][..4 * squares.len()];
            self.join_blocks(half_way)?;
            self.futures_of(half_way, level - 1, quarters.as_flattened_mut())?;
        } else if level - 2 == self.leaf_level {
            for (number, centres) in quarters.as_flattened_mut().chunks_mut(BATCH).enumerate() {
                self.step_leaves(number * BATCH, 0, centres)?;
            }
        } else {
            for block in &mut self.worker.blocks[..4 * squares.len()] {
                for (place, id) in block.iter_mut().enumerate() {
                    *id = store.children(*id)[3 - place];
                }
            }
            self.join_blocks(quarters.as_flattened_mut())?;
        }
        store
            .join_all(quarters, squares, &mut self.worker.claims)
            .map_err(|Full| self.halt(Halt::Full))
    }

    pub fn join(&mut self, children: [Id; 4]) -> Result<Id, Paused> {
        self.store.join(children, &mut self.worker.claims).map_err(|Full| self.halt(Halt::Full))
    }

    /// Fills `ids` with the squares of the worker's first blocks.
    #[inline(always)]
    fn join_blocks(&mut self, ids: &mut [Id]) -> Result<(), Paused> {
        let Worker { blocks, claims, .. } = self.worker;
        self.store.join_all(blocks, ids, claims).map_err(|Full| self.halt(Halt::Full))
    }

    /// Fills `centres` with those of the worker's blocks of leaves from `first` on, `generations` later.
    #[inline(never)]
    fn step_leaves(
        &mut self,
        first: usize,
        generations: usize,
        centres: &mut [Id],
    ) -> Result<(), Paused> {
        // Most leaves have one of these lengths, and are spared some loops.
        match self.store.leaves.words() {
            BYTE_WORDS => self.step_words(BYTE_WORDS, first, generations, centres),
            PLANE_WORDS => self.step_words(PLANE_WORDS, first, generations, centres),
            len => self.step_words(len, first, generations, centres),
        }
    }

    #[inline(always)]
    fn step_words(
        &mut self,
        len: usize,
        first: usize,
        generations: usize,
        centres: &mut [Id],
    ) -> Result<(), Paused> {
        let Step { store, setup, is_odd, .. } = *self.step;
        let Worker { stepper, claims, blocks, leaves, .. } = self.worker;
        for (centre, &[nw, ne, sw, se]) in
            leaves.chunks_exact_mut(len).zip(&blocks[first..][..centres.len()])
        {
            let block = [
                store.leaf(nw, len),
                store.leaf(ne, len),
                store.leaf(sw, len),
                store.leaf(se, len),
            ];
            match stepper {
                _ if nw | ne | sw | se == 0 => centre.fill(0),
                LeafStepper::Bytes(stepper) if len == BYTE_WORDS => {
                    centre.copy_from_slice(&stepper.step(block, generations));
                }
                LeafStepper::Planes(stepper) if len != BYTE_WORDS => {
                    if let Err(error) =
                        stepper.step(block, generations, is_odd, centre, setup.monitor())
                    {
                        return Err(self.halt(error.into()));
                    }
                }
                _ => unreachable!("the store and the stepper are made for one circuit"),
            }
        }
        store.add_leaves(leaves, len, centres, claims).map_err(|Full| self.halt(Halt::Full))
    }

    /// Counts some futures that are being worked out, and now and then looks up from the work.
    #[inline(always)]
    pub fn count(&mut self, futures: usize, level: Level) -> Result<(), Paused> {
        self.worker.futures_by_level[level as usize] += futures as u64;
        self.futures += futures;
        if self.futures < self.next_check {
            return Ok(());
        }
        self.next_check = self.futures + FUTURES_PER_CHECK;
        self.check()
    }

    #[cold]
    pub fn check(&self) -> Result<(), Paused> {
        let Step { setup, start, allowed_seconds, most_futures, pause, .. } = self.step;
        setup.monitor().check().map_err(|error| self.halt(error.into()))?;
        if start.elapsed().as_secs_f64() > *allowed_seconds {
            return Err(self.halt(Halt::Late));
        }
        if self.futures >= *most_futures {
            pause.get_or_init(|| Pause::Long);
        }
        pause.get().map_or(Ok(()), |_| Err(Paused))
    }

    #[cold]
    fn halt(&self, halt: Halt) -> Paused {
        self.step.pause.get_or_init(|| Pause::Halt(halt));
        Paused
    }
}

/// The four blocks of 2x2 in one of 3x3.
#[inline(always)]
pub fn blocks_of<T: Copy>([a, b, c, d, e, f, g, h, i]: [T; 9]) -> [[T; 4]; 4] {
    [[a, b, d, e], [b, c, e, f], [d, e, g, h], [e, f, h, i]]
}
