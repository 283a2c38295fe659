//! The trials of a system as a counting job.

use std::ops::Range;

use statemill_expr::blocks::Program;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::step::Step;
use super::system::System;
use super::tally::DirectTally;
use super::{cpu, gpu, reference};
use crate::tuning::FEWEST_DIRECT_LANES;

pub struct DirectTrials<'a> {
    pub(super) system: &'a System,
    pub(super) step: Step,
    pub(super) program: Program,
    pub(super) seed: u64,
    pub(super) count: u64,
    pub(super) fills_bins: bool,
}

impl<'a> DirectTrials<'a> {
    /// At most `count` trials.
    pub fn new(system: &'a System, seed: u64, count: u64, fills_bins: bool) -> Self {
        let step = Step::new(system);
        let program = Program::keeping_outputs(&step.expression);
        Self { system, step, program, seed, count, fills_bins }
    }

    pub(super) fn empty_tally(&self) -> DirectTally {
        DirectTally::new(self.system, self.fills_bins)
    }

    /// Fails if `tally` has a faulty trial, which is taken again to say what happened.
    pub fn require_sound(&self, tally: &DirectTally, monitor: Monitor) -> Result<()> {
        let Some(trial) = tally.faulty else { return Ok(()) };
        let outcome =
            reference::run(self.system, self.seed, trial, &mut self.empty_tally(), monitor)?;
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
    type Tally = DirectTally;
    type OnGpu = gpu::Lanes;
    const UNIT: &'static str = "trials";
    const SMALLEST_PIECE: u64 = FEWEST_DIRECT_LANES;

    fn count_plainly(&self, trials: Range<u64>, monitor: Monitor) -> Result<DirectTally> {
        reference::count(self.system, self.seed, trials, self.empty_tally(), monitor)
    }

    fn count_on_cpu(&self, cpu: &Cpu, trials: Range<u64>, monitor: Monitor) -> Result<DirectTally> {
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
    ) -> Result<DirectTally> {
        lanes.run(self, trials, monitor)
    }
}
