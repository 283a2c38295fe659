//! Launching the two kernels that a source makes of `schedule.cuh`.

use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Module, Pointer, Source, WARP_SIZE, from_cuda};

use crate::lengths::COUNTS;
use crate::tuning::lanes;

pub fn source(name: &'static str, text: &'static str, states: usize) -> Source {
    super::source(name, text, states)
        .header("lane_search.cuh", include_str!("lane_search.cuh"))
        .header("schedule.cuh", include_str!("schedule.cuh"))
        .constant("bool BY_LANES", lanes::queue(states).is_some())
        .constant("u32 LANE_QUEUE", lanes::queue(states).unwrap_or(1))
        .constant("u32 LANES_TO_RESTART", lanes::LANES_TO_RESTART)
        .constant("u32 REMEMBERED_SETS", lanes::REMEMBERED_SETS)
}

#[from_cuda("schedule.cuh")]
#[derive(Clone, Copy)]
struct Lists<'a> {
    queues: Pointer<'a, [u32; 3]>,
}

#[from_cuda("schedule.cuh")]
#[derive(Clone, Copy)]
struct Scheduled<'a, Supply> {
    lists: Lists<'a>,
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
    /// Makes room for `most` automata a launch. The kernels' names start with `job`.
    pub fn new(gpu: &Gpu, module: &Module, job: &str, states: usize, most: u64) -> Result<Self> {
        let kernel = |by: &str| module.kernel(&format!("{job}_by_{by}"));
        let by_lanes = lanes::queue(states).map(|_| kernel("lanes")).transpose()?;
        let by_warps = kernel("warps")?;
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
    /// `S` must be the kernels' supply, and `count` within the room.
    pub unsafe fn enqueue<S: Copy>(&mut self, count: u32, supply: S) -> Result<()> {
        self.queues.clear()?;
        let lists = Lists {
            queues: self.queues.pointer(),
            deferred: self.deferred.pointer(),
            far_queues: self.far_queues.pointer(),
            totals: self.totals.pointer(),
        };
        let arguments = Scheduled { lists, supply };
        // SAFETY: each resident warp has a far queue, and the caller vouches for the rest.
        self.kernels.iter().try_for_each(|kernel| unsafe {
            kernel.enqueue(kernel.resident_blocks_for(count.into()), arguments)
        })
    }

    /// The counts of all launches since the last call.
    pub fn take_counts(&mut self) -> Result<Vec<u64>> {
        let counts = self.totals.read(COUNTS)?;
        self.totals.clear().map(|()| counts)
    }
}
