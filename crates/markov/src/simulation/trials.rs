//! The trials of a course as a counting job.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use crate::simulation::course::Course;
use crate::simulation::tally::TrialTally;
use crate::simulation::walk_table::WalkTable;
use crate::simulation::{cpu, gpu, reference};

pub struct Trials<'a> {
    course: Course<'a>,
    table: WalkTable,
    seed: u64,
}

impl<'a> Trials<'a> {
    pub fn new(course: Course<'a>, seed: u64) -> Result<Self> {
        Ok(Self { table: WalkTable::new(&course)?, course, seed })
    }
}

impl CountingJob for Trials<'_> {
    type Tally = TrialTally;
    type OnGpu = gpu::Walkers;
    const UNIT: &'static str = "trials";
    const SMALLEST_PIECE: u64 = 32;

    fn count_plainly(&self, trials: Range<u64>, monitor: Monitor) -> Result<TrialTally> {
        reference::walk(&self.course, self.seed, trials, monitor)
    }

    fn count_on_cpu(&self, cpu: &Cpu, trials: Range<u64>, monitor: Monitor) -> Result<TrialTally> {
        cpu.vectorized(cpu::Walk { table: &self.table, seed: self.seed, trials, monitor })
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(gpu::Walkers, u64)> {
        let walkers = gpu::Walkers::new(gpu, &self.table, self.seed)?;
        let lanes = walkers.lanes();
        Ok((walkers, lanes))
    }

    fn count_on_gpu(
        &self,
        walkers: &mut gpu::Walkers,
        trials: Range<u64>,
        monitor: Monitor,
    ) -> Result<TrialTally> {
        walkers.walk(trials, monitor)
    }
}
