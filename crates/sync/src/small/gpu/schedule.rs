//! Launching the two kernels that a source makes of `schedule.cuh`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Argument, Buffer, Gpu, Kernel, Module, Source, WARP_SIZE};

use crate::small::lengths::COUNTS;

/// The entries in a lane's queue, or none where a lane's visited sets would take too much memory.
fn lane_queue(states: usize) -> Option<usize> {
    match states {
        ..=9 => Some(32),
        10..=12 => Some(64),
        _ => None,
    }
}

pub fn source(name: &'static str, text: &'static str, states: usize) -> Source {
    super::source(name, text, states)
        .header("lane_search.cuh", include_str!("lane_search.cuh"))
        .header("schedule.cuh", include_str!("schedule.cuh"))
        .constant("bool BY_LANES", lane_queue(states).is_some())
        .constant("u32 LANE_QUEUE", lane_queue(states).unwrap_or(1))
}

pub struct Schedule {
    kernels: Vec<Kernel>,
    /// `Queues` in `schedule.cuh`.
    queues: Buffer<[u32; 3]>,
    deferred: Buffer<u32>,
    far_queues: Buffer<u16>,
    totals: Buffer<u64>,
}

impl Schedule {
    /// Makes room for `most` automata a launch.
    pub fn new(gpu: &Gpu, module: &Module, states: usize, most: u64) -> Result<Self> {
        let (by_lanes, by_warps) = (
            lane_queue(states).map(|_| module.kernel("by_lanes")).transpose()?,
            module.kernel("by_warps")?,
        );
        Ok(Self {
            queues: Buffer::zeroed(gpu, 1)?,
            deferred: Buffer::zeroed(gpu, if by_lanes.is_some() { most as usize } else { 0 })?,
            far_queues: Buffer::zeroed(
                gpu,
                (by_warps.resident_threads() as usize / WARP_SIZE as usize) << states,
            )?,
            totals: Buffer::zeroed(gpu, COUNTS)?,
            kernels: by_lanes.into_iter().chain([by_warps]).collect(),
        })
    }

    /// Searches at most `count` automata.
    ///
    /// # Safety
    ///
    /// `supply` must be the kernels' arguments after the first four, and `count` within the room.
    pub unsafe fn launch(&mut self, count: u32, supply: &[&dyn Argument]) -> Result<()> {
        self.queues.clear()?;
        let own: [&dyn Argument; 4] =
            [&self.queues, &self.deferred, &self.far_queues, &self.totals];
        // SAFETY: each resident warp has a far queue, and the caller vouches for the rest.
        self.kernels.iter().try_for_each(|kernel| unsafe {
            kernel.launch(kernel.resident_blocks_for(count.into()), &[&own[..], supply].concat())
        })
    }

    /// The counts of all launches since the last call.
    pub fn take_counts(&mut self) -> Result<Vec<u64>> {
        let counts = self.totals.read(COUNTS)?;
        self.totals.clear().map(|()| counts)
    }
}
