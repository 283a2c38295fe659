//! Jobs that are a range of indices whose partial results merge exactly.
//!
//! An engine says how to count one range on each device. [`Counter`] cuts the job into batches,
//! spreads them over threads, reports progress, and moves a long job to the GPU.

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;

use crate::backend::Backend;
use crate::cpu::Cpu;
use crate::gpu::Gpu;
use crate::monitor::{Monitor, Pace};
use crate::{Context, Result, Run};

/// Enough pieces that a thread with slow ones does not hold up the batch.
const PIECES_PER_THREAD: u64 = 16;
/// How long the CPU is watched before its rate is believed.
const PILOT: Duration = Duration::from_millis(5);
/// With fewer indices than this most of a GPU idles, and one of its lanes is slower than a core.
const FEWEST_INDICES_FOR_GPU: u64 = 2048;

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
    /// The kernels and buffers that the job keeps on a GPU.
    type OnGpu: Send;
    /// What an index stands for, in the plural.
    const UNIT: &'static str;
    /// The fewest indices worth handing to a thread.
    const SMALLEST_PIECE: u64;

    /// Whether `auto` may move the job to a GPU.
    fn suits_any_device(&self) -> bool {
        true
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

/// Runs a [`CountingJob`] on the device of a [`Context`].
pub struct Counter<'a, J: CountingJob> {
    context: &'a Context,
    job: &'a J,
    total: Option<u64>,
    backend: Backend,
    on_gpu: Option<J::OnGpu>,
    may_move: bool,
    pace: Pace,
    counted: u64,
    elapsed: Duration,
}

impl<'a, J: CountingJob> Counter<'a, J> {
    /// Starts the device. `total` is the number of indices to show progress against.
    pub fn new(context: &'a Context, job: &'a J, total: Option<u64>) -> Result<Self> {
        let mut counter = Self {
            context,
            job,
            total,
            backend: Backend::of(context)?,
            on_gpu: None,
            may_move: job.suits_any_device(),
            pace: Pace::new(J::SMALLEST_PIECE),
            counted: 0,
            elapsed: Duration::ZERO,
        };
        if let Backend::Gpu(gpu) = &counter.backend {
            counter.move_to(gpu.clone())?;
        }
        Ok(counter)
    }

    /// The result for `range`.
    pub fn count(&mut self, mut range: Range<u64>) -> Result<J::Tally> {
        let mut tally = J::Tally::default();
        while !range.is_empty() {
            range.start = self.count_some(range.clone(), &mut tally)?;
        }
        Ok(tally)
    }

    /// Adds a batch from the start of `range` to `tally`, or nothing if it fails. Returns its end.
    pub fn count_some(&mut self, range: Range<u64>, tally: &mut J::Tally) -> Result<u64> {
        let monitor = Monitor::of(self.context);
        monitor.check()?;
        let left = range.end - range.start;
        self.move_if_faster(self.total.map_or(left, |total| total.saturating_sub(self.counted)));
        let (size, start) = (self.pace.batch().min(left), Instant::now());
        tally.merge(self.count_batch(range.start..range.start + size, monitor)?);
        let elapsed = start.elapsed();
        self.pace.record(size, elapsed);
        self.elapsed += elapsed;
        self.counted += size;
        monitor.report(self.counted.into(), self.total.map(u128::from), J::UNIT);
        Ok(range.start + size)
    }

    /// The record of everything counted so far, which came to `work` units.
    pub fn run(&self, work: f64) -> Run {
        self.backend.run(self.elapsed, work)
    }

    fn count_batch(&mut self, batch: Range<u64>, monitor: Monitor) -> Result<J::Tally> {
        match (&mut self.on_gpu, &self.backend) {
            (Some(prepared), _) => self.job.count_on_gpu(prepared, batch, monitor),
            (None, Backend::Cpu(cpu)) => count_on_threads(self.job, cpu, batch, monitor),
            (None, _) => self.job.count_plainly(batch, monitor),
        }
    }

    fn move_if_faster(&mut self, remaining: u64) {
        if !self.may_move || self.elapsed < PILOT || remaining < FEWEST_INDICES_FOR_GPU {
            return;
        }
        let cpu_seconds = self.elapsed.as_secs_f64() * remaining as f64 / self.counted as f64;
        if let Some(gpu) = Backend::faster_gpu(self.context, cpu_seconds) {
            // No device was named, so a GPU that cannot take the job leaves it on the CPU.
            self.move_to(gpu).ok();
        }
    }

    fn move_to(&mut self, gpu: Gpu) -> Result<()> {
        self.may_move = false;
        let (prepared, smallest_batch) = self.job.prepare_gpu(&gpu)?;
        self.on_gpu = Some(prepared);
        self.pace = Pace::new(smallest_batch);
        self.backend = Backend::Gpu(gpu);
        Ok(())
    }
}

fn count_on_threads<J: CountingJob>(
    job: &J,
    cpu: &Cpu,
    batch: Range<u64>,
    monitor: Monitor,
) -> Result<J::Tally> {
    let size = batch.end - batch.start;
    if cpu.threads() == 1 || size <= J::SMALLEST_PIECE {
        return job.count_on_cpu(cpu, batch, monitor);
    }
    let piece =
        size.div_ceil(cpu.threads() as u64 * PIECES_PER_THREAD).next_multiple_of(J::SMALLEST_PIECE);
    cpu.in_parallel(|| {
        (0..size.div_ceil(piece))
            .into_par_iter()
            .map(|number| {
                let start = batch.start + number * piece;
                job.count_on_cpu(cpu, start..start + piece.min(batch.end - start), monitor)
            })
            .try_reduce(J::Tally::default, |mut earlier, later| {
                earlier.merge(later);
                Ok(earlier)
            })
    })
}
