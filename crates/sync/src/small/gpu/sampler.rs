//! Launching `sample.cu`.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Gpu, Source};
use statemill_runtime::monitor::Monitor;

use super::schedule::{self, Schedule};
use crate::small::lengths::LengthCounts;

const AUTOMATA_PER_LAUNCH: u64 = 1 << 25;

pub fn source(states: usize) -> Source {
    schedule::source("sample.cu", include_str!("sample.cu"), states)
}

pub struct Sampler {
    schedule: Schedule,
    seed: u64,
}

impl Sampler {
    pub const SMALLEST_BATCH: u64 = 1 << 22;

    pub fn new(gpu: &Gpu, states: usize, seed: u64) -> Result<Self> {
        Ok(Self {
            schedule: Schedule::new(gpu, &gpu.load(&source(states))?, states, AUTOMATA_PER_LAUNCH)?,
            seed,
        })
    }

    pub fn sample(&mut self, indices: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        for first in indices.clone().step_by(AUTOMATA_PER_LAUNCH as usize) {
            monitor.check()?;
            let count = (indices.end - first).min(AUTOMATA_PER_LAUNCH) as u32;
            // SAFETY: the arguments follow `sample.cu`, and the schedule has room for a launch.
            unsafe { self.schedule.launch(count, &[&self.seed, &first, &count]) }?;
        }
        let mut counts = LengthCounts::default();
        counts.add_from_kernel(&self.schedule.take_counts()?, 1);
        Ok(counts)
    }
}
