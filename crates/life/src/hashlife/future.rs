//! Gosper's recursion: a square's centre, some generations on, from those of nine smaller squares.
//!
//! Nearly all its time would go in waiting for memory. So it takes a batch of squares of one level
//! through each stage together, and their cache misses overlap.
//!
//! A step can pause anywhere. All that it has found is in the store, so it goes on by starting again.

use std::sync::OnceLock;
use std::time::Instant;

use bytemuck::Zeroable;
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
    /// Those that no level is using.
    frames: Vec<Box<Frame>>,
    /// Room for what is about to be added to the store.
    blocks: [[Id; 4]; 5 * BATCH],
    leaves: [u64; MAX_LEAF_WORDS * BATCH],
}

/// What a batch keeps while the level below works: its parts, and their futures. A hundred levels
/// of these would not fit on every stack.
#[derive(Zeroable)]
struct Frame {
    ninths: [[[Id; 9]; BATCH]; 2],
    quarters: [[[Id; 4]; BATCH]; 2],
}

impl Worker {
    pub fn new(cpu: &Cpu, circuit: &Circuit) -> Result<Self> {
        let stepper = LeafStepper::new(cpu, circuit)?;
        Ok(Self {
            stepper,
            claims: Claims::default(),
            in_progress: Vec::new(),
            futures_by_level: vec![0; u128::BITS as usize],
            frames: Vec::new(),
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

    /// Which of a square's two futures this step needs, and with what stamp.
    #[inline(always)]
    fn kind(&self, level: Level) -> (usize, Stamp) {
        if self.is_distant(level) { (0, 1) } else { (1, self.near_stamp) }
    }

    /// Where a square has the future that this step needs, and that future's stamp.
    #[inline(always)]
    pub fn place(&self, id: Id, level: Level) -> (Future<'a>, Stamp) {
        let (which, stamp) = self.kind(level);
        (self.store.futures(id)[which], stamp)
    }

    #[inline(always)]
    pub fn known(&self, id: Id, level: Level) -> Option<Id> {
        let (future, stamp) = self.place(id, level);
        let (square, is_known) = future.look(stamp);
        (is_known || id == 0).then_some(square)
    }

    /// The centre of a square after the step, or after a quarter of its side if that is sooner.
    pub fn future(&mut self, id: Id, level: Level) -> Result<Id, Paused> {
        let mut future = [0];
        self.futures_of(&[id], level, &mut future).map(|()| future[0])
    }

    fn futures_of(&mut self, ids: &[Id], level: Level, futures: &mut [Id]) -> Result<(), Paused> {
        let (branches, (which, stamp)) = (self.store.branches(), self.kind(level));
        // No processor could foresee which are known, so they are sorted out without a branch.
        let mut unknown = [0u16; 9 * BATCH];
        let mut count = 0;
        for (place, (future, &id)) in (0..).zip(futures.iter_mut().zip(ids)) {
            let (square, is_known) = branches.futures(id)[which].look(stamp);
            (*future, unknown[count]) = (square, place);
            count += usize::from(!is_known & (id != 0));
        }
        let unknown = unknown[..count].iter().map(|&place| usize::from(place));
        let mut batch = [0; BATCH];
        let mut len = 0;
        for (turn, place) in unknown.clone().enumerate() {
            let id = ids[place];
            // An earlier batch may have met it too.
            if !(batch.contains(&id) | branches.futures(id)[which].look(stamp).1) {
                self.store.children(id).into_iter().for_each(|child| self.store.prefetch(child));
                batch[len] = id;
                len += 1;
            }
            if len == BATCH || len > 0 && turn + 1 == count {
                self.work_out(&batch[..std::mem::take(&mut len)], level)
                    .inspect_err(|_| self.worker.in_progress.extend(ids))?;
            }
        }
        unknown.for_each(|place| futures[place] = branches.futures(ids[place])[which].square());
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
            let mut frame = self.worker.frames.pop().unwrap_or_else(bytemuck::zeroed_box);
            let [ninths, futures] = frame.ninths.each_mut().map(|own| &mut own[..batch.len()]);
            let quarters = frame.quarters.each_mut().map(|own| &mut own[..batch.len()]);
            self.ninths(batch, ninths)?;
            self.futures_of(ninths.as_flattened(), level - 1, futures.as_flattened_mut())?;
            self.finish(futures, level, quarters, squares)
                .inspect_err(|_| self.worker.in_progress.extend(ninths.as_flattened()))?;
            self.worker.frames.push(frame);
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
        let branches = self.store.branches();
        for (blocks, &id) in self.worker.blocks.as_chunks_mut().0.iter_mut().zip(batch) {
            let [nw, ne, sw, se] = branches.children(id).map(|child| branches.children(child));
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
                (branches.children(id), *between);
            *ninths = [nw, north, ne, west, middle, east, sw, south, se];
        }
        Ok(())
    }

    /// Fills `squares` with the futures of some squares of `level`, from the `futures` of their ninths.
    /// It needs room for the quarters of each, at two times.
    #[inline(always)]
    pub fn finish(
        &mut self,
        futures: &[[Id; 9]],
        level: Level,
        [half_way, quarters]: [&mut [[Id; 4]]; 2],
        squares: &mut [Id],
    ) -> Result<(), Paused> {
        let store = self.store;
        for (blocks, &futures) in self.worker.blocks.as_chunks_mut().0.iter_mut().zip(futures) {
            *blocks = blocks_of(futures);
        }
        if self.is_distant(level) {
            let half_way = half_way.as_flattened_mut();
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
