//! Random automata as a counting job.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use super::cpu::LengthsOf;
use super::gpu::Sampler;
use super::lengths::LengthCounts;
use super::packed::Packed;
use super::reference;
use crate::automaton::Automaton;

pub struct Drawn {
    pub states: usize,
    pub seed: u64,
}

impl CountingJob for Drawn {
    type Tally = LengthCounts;
    type OnGpu = Sampler;
    const UNIT: &'static str = "automata";
    const SMALLEST_PIECE: u64 = 1024;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        let mut counts = LengthCounts::default();
        for index in range {
            monitor.check()?;
            counts.add(
                reference::reset_word(&Automaton::random(2, self.states, self.seed, index)?)
                    .map(|word| word.len()),
                1,
            );
        }
        Ok(counts)
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        let Self { states, seed } = *self;
        let mut counts = LengthCounts::default();
        cpu.vectorized(LengthsOf {
            automata: range.map(|index| (Packed::random(states, seed, index), ())),
            states,
            found: |_, (), length| counts.add(length, 1),
            monitor,
        })?;
        Ok(counts)
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Sampler, u64)> {
        Ok((Sampler::new(gpu, self.states, self.seed)?, Sampler::SMALLEST_BATCH))
    }

    fn count_on_gpu(
        &self,
        sampler: &mut Sampler,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<LengthCounts> {
        sampler.sample(range, monitor)
    }
}
