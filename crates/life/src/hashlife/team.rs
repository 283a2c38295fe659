//! The recursion on several threads, which share nothing but the store.
//!
//! All start at the root. A thread marks a large square as busy before it works on it, and the others
//! pass over that one. When only busy squares are left, they go down into one and look for work
//! there. So no thread waits for a square that is larger than one of its own, and none is stuck.
//! Game trees are searched in this way too (Weill's ABDADA, 1996).

use std::time::Duration;

use super::future::{Paused, Recursion, blocks_of};
use crate::cells::quadtree::{Id, Level};
use crate::tuning::hashlife::{IDLE_MICROSECONDS, LONGEST_SPIN, SPINS_BEFORE_SLEEP};

pub struct Member<'a> {
    recursion: Recursion<'a>,
    /// The level of the smallest squares that are handed out.
    shared_level: Level,
    /// It sends the threads different ways.
    random: u64,
}

/// What a look at some squares has come to.
#[derive(Default)]
struct Look {
    has_worked: bool,
    /// One that another thread is working on.
    busy: Option<Id>,
}

impl<'a> Member<'a> {
    pub fn new(recursion: Recursion<'a>, shared_level: Level, number: usize) -> Self {
        Self { recursion, shared_level, random: number as u64 }
    }

    /// As [`Recursion::future`], with the help of any thread that comes by.
    pub fn future(&mut self, id: Id, level: Level) -> Result<Id, Paused> {
        if level <= self.shared_level {
            return self.recursion.future(id, level);
        }
        let mut idle = 0;
        loop {
            if let Some(square) = self.recursion.known(id, level) {
                return Ok(square);
            }
            if self.contribute(id, level)? {
                idle = 0;
                continue;
            }
            self.recursion.check()?;
            idle += 1;
            // Looking again at once would take lines of the cache from the threads that have work.
            if idle < SPINS_BEFORE_SLEEP {
                (0..LONGEST_SPIN.min(idle * idle)).for_each(|_| std::hint::spin_loop());
            } else {
                std::thread::sleep(Duration::from_micros(IDLE_MICROSECONDS));
            }
        }
    }

    /// Does what can be done for a square without waiting. Says whether there was anything.
    fn contribute(&mut self, id: Id, level: Level) -> Result<bool, Paused> {
        let mut ninths = [0; 9];
        self.recursion.ninths(&[id], std::slice::from_mut(&mut ninths))?;
        let mut quarters = [0; 4];
        self.contribute_to_parts(id, level, ninths, &mut quarters).inspect_err(|_| {
            self.recursion.worker.in_progress.extend(ninths.iter().chain(&quarters))
        })
    }

    fn contribute_to_parts(
        &mut self,
        id: Id,
        level: Level,
        ninths: [Id; 9],
        quarters: &mut [Id; 4],
    ) -> Result<bool, Paused> {
        let mut look = Look::default();
        self.work_on(&ninths, level - 1, &mut look)?;
        let futures = ninths.map(|ninth| self.recursion.known(ninth, level - 1));
        if self.recursion.is_distant(level) {
            for (quarter, block) in quarters.iter_mut().zip(blocks_of(futures)) {
                *quarter = all(block).map_or(Ok(0), |block| self.recursion.join(block))?;
            }
            self.work_on(quarters, level - 1, &mut look)?;
        }
        if let (Some(futures), None) = (all(futures), look.busy) {
            let mut square = [0];
            self.recursion.finish(
                &[futures],
                level,
                [&mut [[0; 4]], &mut [[0; 4]]],
                &mut square,
            )?;
            self.recursion.remember(id, level, square[0]);
            return self.recursion.count(1, level).map(|()| true);
        }
        match look.busy {
            Some(busy) if !look.has_worked && level - 1 > self.shared_level => {
                self.contribute(busy, level - 1)
            }
            _ => Ok(look.has_worked),
        }
    }

    /// Works out each of `ids` that no other thread has taken.
    fn work_on(&mut self, ids: &[Id], level: Level, look: &mut Look) -> Result<(), Paused> {
        // Knuth's generator of MMIX.
        self.random =
            self.random.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        let (earlier, later) =
            ids.split_at((((self.random >> 32) * ids.len() as u64) >> 32) as usize);
        for &id in later.iter().chain(earlier) {
            if self.recursion.known(id, level).is_some() {
                continue;
            }
            let (future, stamp) = self.recursion.place(id, level);
            if future.undertake(stamp) {
                self.future(id, level).inspect_err(|_| future.give_up())?;
                look.has_worked = true;
            } else if look.busy.is_none() || self.random >> 31 & 1 == 1 {
                look.busy = Some(id);
            }
        }
        Ok(())
    }
}

fn all<const N: usize>(ids: [Option<Id>; N]) -> Option<[Id; N]> {
    ids.iter().all(Option::is_some).then(|| ids.map(Option::unwrap_or_default))
}
