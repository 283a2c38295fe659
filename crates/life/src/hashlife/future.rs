//! Gosper's recursion: a square's centre, some generations on, from those of nine smaller squares.

use std::time::Instant;

use super::Halt;
use super::square::SquareStepper;
use super::store::{LEAF_LEVEL, LeafPlane, Store, UNKNOWN};
use crate::cells::quadtree::{Id, Level};
use crate::setup::Setup;
use crate::tuning::FUTURES_PER_CHECK;

/// The most bits that a state can have.
pub const MAX_PLANES: usize = 8;
/// A future adds no more squares than this by itself.
const SQUARES_PER_FUTURE: usize = 10;

/// One step of 2^`log_step` generations.
pub struct Step<'a> {
    pub store: &'a mut Store,
    pub stepper: &'a mut SquareStepper,
    pub setup: &'a Setup,
    pub log_step: u32,
    /// Only a step of one generation may start from an odd one.
    pub is_odd: bool,
    pub start: Instant,
    pub allowed_seconds: f64,
    pub futures: usize,
}

impl Step<'_> {
    /// The centre of a square after the step, or after a quarter of its side if that is sooner.
    #[inline(always)]
    pub fn future(&mut self, id: Id, level: Level) -> Result<Id, Halt> {
        let tag = self.tag();
        let branch = self.store.branch(id);
        if level - 2 <= self.log_step {
            if branch.distant != UNKNOWN {
                return Ok(branch.distant);
            }
        } else if branch.near_step == tag || id == 0 {
            return Ok(branch.near);
        }
        self.work_out(id, level)
    }

    fn work_out(&mut self, id: Id, level: Level) -> Result<Id, Halt> {
        self.futures += 1;
        if self.futures.is_multiple_of(FUTURES_PER_CHECK) {
            self.check()?;
        }
        let children = self.store.children(id);
        let is_distant = level - 2 <= self.log_step;
        let future = match level - 1 {
            LEAF_LEVEL => self.step_leaves(children, 1 << self.log_step.min(level - 2))?,
            below => self.step_branches(children, below, is_distant)?,
        };
        let tag = self.tag();
        let branch = self.store.branch(id);
        if is_distant {
            branch.distant = future;
        } else {
            branch.near = future;
            branch.near_step = tag;
        }
        Ok(future)
    }

    #[inline(always)]
    fn step_branches(
        &mut self,
        children: [Id; 4],
        level: Level,
        is_distant: bool,
    ) -> Result<Id, Halt> {
        let [nw, ne, sw, se] = children.map(|child| self.store.children(child));
        // Joining them all before any recursion lets their cache misses overlap.
        let mut ninths = [
            children[0],
            self.store.join([nw[1], ne[0], nw[3], ne[2]]),
            children[1],
            self.store.join([nw[2], nw[3], sw[0], sw[1]]),
            self.store.join([nw[3], ne[2], sw[1], se[0]]),
            self.store.join([ne[2], ne[3], se[0], se[1]]),
            children[2],
            self.store.join([sw[1], se[0], sw[3], se[2]]),
            children[3],
        ];
        for ninth in &mut ninths {
            *ninth = self.future(*ninth, level)?;
        }
        let blocks = [0, 1, 3, 4]
            .map(|first| [ninths[first], ninths[first + 1], ninths[first + 3], ninths[first + 4]]);
        let mut quarters = [0; 4];
        if is_distant {
            quarters = blocks.map(|block| self.store.join(block));
            for quarter in &mut quarters {
                *quarter = self.future(*quarter, level)?;
            }
        } else {
            for (quarter, block) in quarters.iter_mut().zip(blocks) {
                *quarter = self.centre(block, level - 1)?;
            }
        }
        Ok(self.store.join(quarters))
    }

    /// The square of `level` in the middle of four of that level.
    fn centre(&mut self, block: [Id; 4], level: Level) -> Result<Id, Halt> {
        if level == LEAF_LEVEL {
            return self.step_leaves(block, 0);
        }
        let inner = [0, 1, 2, 3].map(|quarter| self.store.children(block[quarter])[3 - quarter]);
        Ok(self.store.join(inner))
    }

    fn step_leaves(&mut self, leaves: [Id; 4], generations: usize) -> Result<Id, Halt> {
        // Most rules have one plane or two, and are spared the clearing of eight.
        match self.setup.circuit.planes() {
            1 => self.step_planes(leaves, generations, &mut [[0; 16]]),
            2 => self.step_planes(leaves, generations, &mut [[0; 16]; 2]),
            planes => self.step_planes(leaves, generations, &mut [[0; 16]; MAX_PLANES][..planes]),
        }
    }

    #[inline(always)]
    fn step_planes(
        &mut self,
        leaves: [Id; 4],
        generations: usize,
        centre: &mut [LeafPlane],
    ) -> Result<Id, Halt> {
        let leaves = leaves.map(|leaf| self.store.leaf(leaf));
        self.stepper.step(leaves, generations, self.is_odd, centre, self.setup.monitor())?;
        Ok(self.store.add_leaf(centre))
    }

    #[cold]
    fn check(&mut self) -> Result<(), Halt> {
        self.setup.monitor().check()?;
        self.store.reserve(FUTURES_PER_CHECK * SQUARES_PER_FUTURE, self.setup)?;
        if self.start.elapsed().as_secs_f64() > self.allowed_seconds {
            Err(Halt::Late)
        } else {
            Ok(())
        }
    }

    fn tag(&self) -> u32 {
        2 * self.log_step + u32::from(self.is_odd)
    }
}
