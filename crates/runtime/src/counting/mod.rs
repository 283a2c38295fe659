//! Jobs that are a range of indices whose partial results merge exactly.
//!
//! An engine says how to count one range on each device. [`Counter`] cuts the job into batches,
//! spreads them over threads or GPUs, reports progress, and moves a long job to the GPU
//! for as long as that is faster.

mod job;
mod team;

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;

pub use self::job::{CountingJob, Tally, add_counts};
use self::team::Team;
use crate::backend::{Backend, GPU_START_SECONDS};
use crate::cpu::Cpu;
use crate::monitor::{Monitor, Pace};
use crate::offload::Offload;
use crate::{Context, Result, Run};

/// Enough pieces that a thread with slow ones does not hold up the batch.
const PIECES_PER_THREAD: u64 = 16;
/// How long the CPU is watched before its rate is believed.
const PILOT: Duration = Duration::from_millis(5);
/// With fewer indices than this most of a GPU idles, and one of its lanes is slower than a core.
const FEWEST_INDICES_FOR_GPU: u64 = 2048;

/// Runs a [`CountingJob`] on the device of a [`Context`].
pub struct Counter<'a, J: CountingJob> {
    context: &'a Context,
    job: &'a J,
    total: Option<u64>,
    backend: Backend,
    /// The GPUs that count in place of `backend`.
    team: Offload<Team<J>>,
    pace: Pace,
    counted: u64,
    elapsed: Duration,
    /// The seconds of an index in each of the last two batches.
    latest_costs: [f64; 2],
}

impl<'a, J: CountingJob> Counter<'a, J> {
    /// Starts the device. `total` is the number of indices to show progress against.
    pub fn new(context: &'a Context, job: &'a J, total: Option<u64>) -> Result<Self> {
        let warn = |warning| Monitor::of(context).warn(warning);
        let team = match context.device.is_gpu() {
            true => Some(Team::prepare(job, &context.cards.every(context.device, warn)?)?),
            false => None,
        };
        let backend = Backend::of(context)?;
        // However slow an index is, a batch has a piece for every thread.
        let threads = if let Backend::Cpu(cpu) = &backend { cpu.threads() } else { 1 };
        Ok(Self {
            context,
            job,
            total,
            backend,
            team: Offload::new(context, team),
            pace: Pace::new(job.smallest_piece() * threads as u64),
            counted: 0,
            elapsed: Duration::ZERO,
            latest_costs: [0.0; 2],
        })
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
        let start = Instant::now();
        let (counted, size) = self.count_batch(range.clone(), monitor)?;
        tally.merge(counted);
        let elapsed = start.elapsed();
        self.team.record(size as f64, elapsed);
        self.elapsed += elapsed;
        self.counted += size;
        self.latest_costs = [self.latest_costs[1], elapsed.as_secs_f64() / size as f64];
        monitor.report(self.counted.into(), self.total.map(u128::from), J::UNIT);
        Ok(range.start + size)
    }

    /// The record of everything counted so far, which came to `work` units.
    pub fn run(&self, work: f64) -> Run {
        match self.team.if_leading() {
            Some(team) => team.run(self.elapsed, work),
            None => self.backend.run(self.elapsed, work),
        }
    }

    /// The result for a batch from the start of `range`, and its size.
    fn count_batch(&mut self, range: Range<u64>, monitor: Monitor) -> Result<(J::Tally, u64)> {
        let on_gpus = |team: &mut Team<J>| team.count_batch(self.job, range.clone(), monitor);
        if let Some(counted) = self.team.attempt(self.context, on_gpus)? {
            // By the time that the CPU has a batch again, an index may cost far more.
            self.pace.restart();
            return Ok(counted);
        }
        let size = self.pace.batch().min(range.end - range.start);
        let batch = range.start..range.start + size;
        let start = Instant::now();
        let tally = match &self.backend {
            Backend::Cpu(cpu) => count_on_threads(self.job, cpu, batch, monitor),
            _ => self.job.count_plainly(batch, monitor),
        }?;
        self.pace.record(size, start.elapsed());
        Ok((tally, size))
    }

    fn move_if_faster(&mut self, remaining: u64) {
        if self.elapsed < PILOT || remaining < FEWEST_INDICES_FOR_GPU {
            return;
        }
        let cost = index_cost(self.elapsed.as_secs_f64(), self.counted, self.latest_costs);
        let cpu_seconds = cost * remaining as f64;
        self.team.move_if_faster(self.context, cpu_seconds, |gpu| Team::prepare(self.job, &[gpu]));
    }
}

/// The seconds to expect of an index, after `counted` have taken `seconds`. Early on, one batch
/// that the system held up would make a short job look long, so two must agree.
fn index_cost(seconds: f64, counted: u64, [earlier, later]: [f64; 2]) -> f64 {
    let mean = seconds / counted as f64;
    if seconds > GPU_START_SECONDS { mean } else { mean.min(earlier).min(later) }
}

fn count_on_threads<J: CountingJob>(
    job: &J,
    cpu: &Cpu,
    batch: Range<u64>,
    monitor: Monitor,
) -> Result<J::Tally> {
    let size = batch.end - batch.start;
    if cpu.threads() == 1 || size <= job.smallest_piece() {
        return job.count_on_cpu(cpu, batch, monitor);
    }
    let piece = size
        .div_ceil(cpu.threads() as u64 * PIECES_PER_THREAD)
        .next_multiple_of(job.smallest_piece());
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_late_batch_does_not_make_a_job_long() {
        assert_eq!(index_cost(0.02, 2, [0.0, 0.01]), 0.0);
        assert_eq!(index_cost(0.02, 6, [0.01, 1e-6]), 1e-6);
        assert_eq!(index_cost(0.25, 4, [0.0625, 0.0625]), 0.0625);
        assert_eq!(index_cost(4.0, 2, [0.0, 2.0]), 2.0);
    }
}
