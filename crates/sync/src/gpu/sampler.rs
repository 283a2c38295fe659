//! Launching `sample.cu`.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Source, WARP_SIZE};
use statemill_runtime::monitor::Monitor;

use crate::lengths::{COUNTS, LengthCounts};

/// The list of deferred automata has room for a whole launch.
const AUTOMATA_PER_LAUNCH: u64 = 1 << 25;

/// The entries in a lane's queue, or none where a lane's visited sets would take too much memory.
fn lane_queue(states: usize) -> Option<usize> {
    match states {
        ..=8 => Some(32),
        9..=12 => Some(64),
        _ => None,
    }
}

fn source(states: usize) -> Source {
    super::source("sample.cu", include_str!("sample.cu"), states)
        .constant("bool BY_LANES", lane_queue(states).is_some())
        .constant("u32 LANE_QUEUE", lane_queue(states).unwrap_or(1))
}

pub struct Sampler {
    by_lanes: Option<Kernel>,
    by_warps: Kernel,
    /// `Queues` in `sample.cu`.
    queues: Buffer<[u32; 3]>,
    deferred: Buffer<u32>,
    far_queues: Buffer<u16>,
    totals: Buffer<u64>,
    seed: u64,
}

impl Sampler {
    pub const SMALLEST_BATCH: u64 = 1 << 22;

    pub fn new(gpu: &Gpu, states: usize, seed: u64) -> Result<Self> {
        let module = gpu.load(&source(states))?;
        let by_lanes = lane_queue(states).map(|_| module.kernel("sample_by_lanes")).transpose()?;
        let by_warps = module.kernel("sample_by_warps")?;
        let warps = by_warps.resident_threads() as usize / WARP_SIZE as usize;
        Ok(Self {
            queues: Buffer::zeroed(gpu, 1)?,
            deferred: Buffer::zeroed(
                gpu,
                if by_lanes.is_some() { AUTOMATA_PER_LAUNCH as usize } else { 0 },
            )?,
            far_queues: Buffer::zeroed(gpu, warps << states)?,
            totals: Buffer::zeroed(gpu, COUNTS)?,
            by_lanes,
            by_warps,
            seed,
        })
    }

    pub fn sample(&mut self, indices: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        self.totals.clear()?;
        for first in indices.clone().step_by(AUTOMATA_PER_LAUNCH as usize) {
            monitor.check()?;
            let count = (indices.end - first).min(AUTOMATA_PER_LAUNCH) as u32;
            self.queues.clear()?;
            let Self { seed, queues, deferred, far_queues, totals, .. } = &*self;
            if let Some(kernel) = &self.by_lanes {
                let blocks = kernel.resident_blocks_for(count.into());
                // SAFETY: the arguments follow `sample_by_lanes`, and `deferred` has room for `count`.
                unsafe {
                    kernel.launch(blocks, &[seed, &first, &count, queues, deferred, totals])
                }?;
            }
            let blocks = self.by_warps.resident_blocks_for(count.into());
            // SAFETY: the arguments follow `sample_by_warps`, and each resident warp has a far queue.
            unsafe {
                self.by_warps
                    .launch(blocks, &[seed, &first, &count, queues, deferred, far_queues, totals])
            }?;
        }
        self.totals.read(COUNTS).map(LengthCounts)
    }
}

#[cfg(test)]
mod tests {
    use statemill_runtime::testing::assert_compiles;

    #[test]
    #[ignore = "needs NVRTC"]
    fn nvrtc_compiles_every_kind_of_sample() {
        for states in [1, 8, 12, 16] {
            assert_compiles(&super::source(states));
        }
    }
}
