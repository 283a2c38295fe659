//! Direct trials as a counting job.

use std::ops::Range;

use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::network::scalar;
use super::trials::DirectTrials;
use super::{cpu, gpu, reference};
use crate::simulation::tally::SimulationTally;
use crate::tuning::FEWEST_DIRECT_LANES;

impl DirectTrials<'_> {
    /// Fails if `tally` has a faulty trial, which is taken again to say what happened.
    pub fn require_sound(&self, tally: &SimulationTally, monitor: Monitor) -> Result<()> {
        let Some(trial) = tally.faulty else { return Ok(()) };
        let outcome = reference::run(self, trial, &mut self.tally_for(&(0..0)), monitor)?;
        let Err((fault, steps)) = outcome else {
            return Err(Error::system(format!(
                "trial {trial} has a fault that did not come again"
            )));
        };
        Err(fault.with_help(format!(
            "{} shows the way there, with {} {} {} {}",
            job("markov walk"),
            field("direct").on(),
            field("seed").is(self.seed),
            field("trial").is(trial),
            field("steps").is(steps + 1)
        )))
    }
}

impl CountingJob for DirectTrials<'_> {
    type Tally = SimulationTally;
    type OnGpu = gpu::Lanes;
    const UNIT: &'static str = "trials";
    const SMALLEST_PIECE: u64 = FEWEST_DIRECT_LANES;

    fn smallest_piece(&self) -> u64 {
        if self.is_scalar { 1 } else { Self::SMALLEST_PIECE }
    }

    fn count_plainly(&self, trials: Range<u64>, monitor: Monitor) -> Result<SimulationTally> {
        reference::count(self, trials, monitor)
    }

    fn count_on_cpu(
        &self,
        cpu: &Cpu,
        trials: Range<u64>,
        monitor: Monitor,
    ) -> Result<SimulationTally> {
        if self.is_scalar || self.is_faster_one_by_one(trials.end - trials.start) {
            return scalar::count(self, cpu, trials, monitor);
        }
        cpu::count(self, cpu, trials, monitor)
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(gpu::Lanes, u64)> {
        let lanes = gpu::Lanes::new(gpu, self)?;
        let count = lanes.count();
        Ok((lanes, count))
    }

    fn count_on_gpu(
        &self,
        lanes: &mut gpu::Lanes,
        trials: Range<u64>,
        monitor: Monitor,
    ) -> Result<SimulationTally> {
        lanes.run(self, trials, monitor)
    }
}
