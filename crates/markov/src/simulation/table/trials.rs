//! The trials through a table as a counting job.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use super::guide::Guide;
use super::{cpu, gpu, reference};
use crate::simulation::interval::Interval;
use crate::simulation::table::setup::Setup;
use crate::simulation::table::walk_table::WalkTable;
use crate::simulation::tally::{SimulationTally, TrialTally};

pub struct TableTrials<'a> {
    setup: Setup<'a>,
    table: WalkTable,
    guide: Option<Guide>,
    range: Interval,
    seed: u64,
}

impl<'a> TableTrials<'a> {
    pub fn new(setup: Setup<'a>, seed: u64) -> Result<Self> {
        let table = WalkTable::new(&setup)?;
        Ok(Self { guide: Guide::new(&table), table, range: setup.range(), setup, seed })
    }

    fn whole(&self, tally: TrialTally) -> SimulationTally {
        SimulationTally { ranges: vec![self.range], ..tally.into() }
    }
}

impl CountingJob for TableTrials<'_> {
    type Tally = SimulationTally;
    type OnGpu = gpu::Walkers;
    const UNIT: &'static str = "trials";
    const SMALLEST_PIECE: u64 = 32;

    fn count_plainly(&self, trials: Range<u64>, monitor: Monitor) -> Result<SimulationTally> {
        reference::walk(&self.setup, self.seed, trials, monitor).map(|tally| self.whole(tally))
    }

    fn count_on_cpu(
        &self,
        cpu: &Cpu,
        trials: Range<u64>,
        monitor: Monitor,
    ) -> Result<SimulationTally> {
        let walk = cpu::Walk {
            table: &self.table,
            guide: self.guide.as_ref(),
            seed: self.seed,
            trials,
            monitor,
        };
        cpu.vectorized(walk).map(|tally| self.whole(tally))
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
    ) -> Result<SimulationTally> {
        walkers.walk(trials, monitor).map(|tally| self.whole(tally))
    }
}
