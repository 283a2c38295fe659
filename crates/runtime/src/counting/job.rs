//! What an engine implements in order to count.

use std::ops::Range;

use crate::Result;
use crate::cpu::Cpu;
use crate::gpu::Gpu;
use crate::monitor::Monitor;

/// The result for a range of indices. The default is that of an empty range.
pub trait Tally: Default + Send {
    /// Adds the result for the range that follows this one. Must be associative.
    fn merge(&mut self, later: Self);
}

/// A list with one entry for each index.
impl<T: Send> Tally for Vec<T> {
    fn merge(&mut self, mut later: Self) {
        self.append(&mut later);
    }
}

/// Adds `more` to `counts`, place by place. Either may lack the zeros at its end.
pub fn add_counts<T: Copy + Default + std::ops::AddAssign>(counts: &mut Vec<T>, more: &[T]) {
    counts.resize(counts.len().max(more.len()), T::default());
    counts.iter_mut().zip(more).for_each(|(count, &more)| *count += more);
}

/// A job whose result for an index depends on nothing but that index.
pub trait CountingJob: Sync {
    /// The result for a range.
    type Tally: Tally;
    /// The kernels and buffers that the job keeps on a GPU. Batches may go to other GPUs or back to
    /// the CPU, so a job that keeps results here must run in [`crate::backend::Backend::on_one_device`].
    type OnGpu: Send;
    /// What an index stands for, in the plural.
    const UNIT: &'static str;
    /// The fewest indices worth handing to a thread.
    const SMALLEST_PIECE: u64;

    /// [`Self::SMALLEST_PIECE`], for a job that knows better once it has its input.
    fn smallest_piece(&self) -> u64 {
        Self::SMALLEST_PIECE
    }

    /// Counts `range` by the plain algorithm.
    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<Self::Tally>;

    /// Counts `range` on the calling thread.
    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<Self::Tally>;

    /// Compiles and allocates. Also returns the fewest indices that keep the GPU busy.
    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Self::OnGpu, u64)>;

    /// Counts `range` with what [`Self::prepare_gpu`] returned.
    fn count_on_gpu(
        &self,
        prepared: &mut Self::OnGpu,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<Self::Tally>;
}
