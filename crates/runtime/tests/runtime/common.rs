//! A job that lists its indices.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

pub struct Indices;

impl CountingJob for Indices {
    type Tally = Vec<u64>;
    type OnGpu = ();
    const UNIT: &'static str = "indices";
    const SMALLEST_PIECE: u64 = 7;

    fn count_plainly(&self, range: Range<u64>, _: Monitor) -> Result<Vec<u64>> {
        Ok(range.collect())
    }

    fn count_on_cpu(&self, _: &Cpu, range: Range<u64>, _: Monitor) -> Result<Vec<u64>> {
        Ok(range.collect())
    }

    fn prepare_gpu(&self, _: &Gpu) -> Result<((), u64)> {
        Ok(((), 100))
    }

    fn count_on_gpu(&self, (): &mut (), range: Range<u64>, _: Monitor) -> Result<Vec<u64>> {
        Ok(range.collect())
    }
}
