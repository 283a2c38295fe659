//! Launching `sample.cu`.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Gpu, Source, from_cuda};
use statemill_runtime::monitor::Monitor;

use super::schedule::{self, Schedule};
use crate::lengths::LengthCounts;
use crate::tuning::lanes::AUTOMATA_PER_LAUNCH;

pub fn source(states: usize) -> Source {
    schedule::source("sample.cu", include_str!("sample.cu"), states)
}

#[from_cuda("sample.cu")]
#[derive(Clone, Copy)]
struct RandomAutomata;

pub struct Sampler {
    schedule: Schedule,
    seed: u64,
}

impl Sampler {
    pub fn new(gpu: &Gpu, states: usize, seed: u64) -> Result<Self> {
        Ok(Self {
            schedule: Schedule::new(
                gpu,
                &gpu.load(&source(states))?,
                "sample",
                states,
                AUTOMATA_PER_LAUNCH,
            )?,
            seed,
        })
    }

    pub fn sample(&mut self, indices: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        for first in indices.clone().step_by(AUTOMATA_PER_LAUNCH as usize) {
            monitor.check()?;
            let count = (indices.end - first).min(AUTOMATA_PER_LAUNCH) as u32;
            let supply = RandomAutomata { seed: self.seed, first_index: first, count };
            // SAFETY: the schedule has room for a launch.
            unsafe { self.schedule.enqueue(count, supply) }?;
        }
        let mut counts = LengthCounts::default();
        counts.add_from_kernel(&self.schedule.take_counts()?, 1);
        Ok(counts)
    }
}
