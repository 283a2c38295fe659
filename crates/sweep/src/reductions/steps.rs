//! Counting rises and falls, beside a histogram.

use std::ops::Range;

use statemill_expr::Value;
use statemill_expr::blocks::Program;
use statemill_runtime::Result;
use statemill_runtime::counting::{CountingJob, Tally};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use super::histogram::Counting;
use super::{Reduction, Sweep};
use crate::cpu::steps::CountSteps;
use crate::cpu::{Blocks, Outputs};
use crate::gpu::steps::StepCounter;
use crate::gpu::{Launch, Launcher};
use crate::space::page::Page;
use crate::tally::histogram::Counts;
use crate::tally::steps::{Ends, Steps};
use crate::tuning;

pub struct Stepping;

impl Reduction for Stepping {
    type Tally = Steps;
    type OnCpu = Program;
    type OnGpu = StepCounter;

    fn count_plainly(
        &self,
        steps: &mut Steps,
        _: &Page,
        lane: u32,
        values: &[Value],
    ) -> Result<()> {
        steps.merge(Steps { ends: Some(Ends::new([values[0]; 2], lane)), ..Steps::default() });
        Ok(())
    }

    fn prepare_cpu(&self, outputs: Outputs) -> Program {
        outputs.storing("value")
    }

    fn count_on_cpu(&self, program: &Program, blocks: Blocks) -> Result<Steps> {
        blocks.cpu.vectorized(CountSteps(blocks, program))
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<StepCounter> {
        StepCounter::new(launcher)
    }

    fn count_on_gpu(&self, counter: &mut StepCounter, launch: &Launch) -> Result<Steps> {
        counter.count(launch)
    }
}

/// A histogram whose nth index also stands for the nth input in order of value, if steps are counted.
pub struct WithSteps<'a> {
    pub counts: Sweep<'a, Counting>,
    pub steps: Option<Sweep<'a, Stepping>>,
}

type OnGpu<T> = (Launcher, <T as Reduction>::OnGpu);

impl WithSteps<'_> {
    /// Adds to `counts` what `count` makes of the steps that `indices` stand for.
    fn with_steps(
        &self,
        counts: Counts,
        indices: Range<u64>,
        count: impl FnOnce(&Sweep<Stepping>, Range<u64>) -> Result<Steps>,
    ) -> Result<Counts> {
        let Some(steps) = &self.steps else { return Ok(counts) };
        let first = self.counts.subject.identity.indices().start;
        // NaNs have no place in that order.
        let [start, end] = [indices.start, indices.end]
            .map(|index| (index - first).min(steps.subject.identity.count()));
        Ok(Counts { steps: count(steps, start..end)?, ..counts })
    }
}

impl CountingJob for WithSteps<'_> {
    type Tally = Counts;
    type OnGpu = (OnGpu<Counting>, Option<OnGpu<Stepping>>);
    const UNIT: &'static str = "inputs";
    const SMALLEST_PIECE: u64 = tuning::SMALLEST_PIECE;

    fn count_plainly(&self, indices: Range<u64>, monitor: Monitor) -> Result<Counts> {
        let counts = self.counts.count_plainly(indices.clone(), monitor)?;
        self.with_steps(counts, indices, |steps, indices| steps.count_plainly(indices, monitor))
    }

    fn count_on_cpu(&self, cpu: &Cpu, indices: Range<u64>, monitor: Monitor) -> Result<Counts> {
        let counts = self.counts.count_on_cpu(cpu, indices.clone(), monitor)?;
        self.with_steps(counts, indices, |steps, indices| steps.count_on_cpu(cpu, indices, monitor))
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Self::OnGpu, u64)> {
        let (for_counts, smallest_batch) = self.counts.prepare_gpu(gpu)?;
        let for_steps = self.steps.as_ref().map(|steps| steps.prepare_gpu(gpu)).transpose()?;
        Ok(((for_counts, for_steps.map(|(prepared, _)| prepared)), smallest_batch))
    }

    fn count_on_gpu(
        &self,
        (for_counts, for_steps): &mut Self::OnGpu,
        indices: Range<u64>,
        monitor: Monitor,
    ) -> Result<Counts> {
        let counts = self.counts.count_on_gpu(for_counts, indices.clone(), monitor)?;
        self.with_steps(counts, indices, |steps, indices| {
            steps.count_on_gpu(for_steps.as_mut().expect("it was prepared"), indices, monitor)
        })
    }
}
