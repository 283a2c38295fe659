//! One GPU or several, which share each batch of a job.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::{CountingJob, Tally};
use crate::backend::Backend;
use crate::gpu::Gpu;
use crate::monitor::{Monitor, Pace};
use crate::{Device, Error, Result, Run, threads};

/// Each GPU gets as much of a batch as it counts in the same time as the others. The batch ends
/// with the last of them, so what has been counted is always one range, as checkpoints need.
pub struct Team<J: CountingJob>(Vec<Member<J>>);

struct Member<J: CountingJob> {
    gpu: Gpu,
    prepared: J::OnGpu,
    pace: Pace,
}

impl<J: CountingJob> Team<J> {
    pub fn prepare(job: &J, gpus: &[Gpu]) -> Result<Self> {
        let members = threads::map(gpus, |gpu| {
            let (prepared, smallest_batch) = job.prepare_gpu(gpu).map_err(blame(gpu))?;
            Ok(Member { gpu: gpu.clone(), prepared, pace: Pace::new(smallest_batch) })
        });
        members.into_iter().collect::<Result<_>>().map(Self)
    }

    /// The result for a batch from the start of `range`, and its size.
    pub fn count_batch(
        &mut self,
        job: &J,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<(J::Tally, u64)> {
        let wishes: Vec<_> = self.0.iter().map(|member| member.pace.batch()).collect();
        let shares = shares(range.clone(), &wishes);
        let size = shares.iter().map(|share| share.end - share.start).sum();
        let busy = self.0.iter_mut().zip(shares).filter(|(_, share)| !share.is_empty());
        let mut tally = J::Tally::default();
        for counted in threads::map(busy, |(member, share)| member.count(job, share, monitor)) {
            tally.merge(counted?);
        }
        Ok((tally, size))
    }

    /// The record of doing `work` units in the time `elapsed`.
    pub fn run(&self, elapsed: Duration, work: f64) -> Run {
        let names: Vec<_> = self.0.iter().map(|member| member.gpu.info().name.as_str()).collect();
        let kinds = names.chunk_by(|a, b| a == b).map(|same| match same {
            [name] => name.to_string(),
            _ => format!("{} x {}", same.len(), same[0]),
        });
        let hardware = kinds.collect::<Vec<_>>().join(" + ");
        Run { hardware, ..Backend::Gpu(self.0[0].gpu.clone()).run(elapsed, work) }
    }
}

impl<J: CountingJob> Member<J> {
    fn count(&mut self, job: &J, share: Range<u64>, monitor: Monitor) -> Result<J::Tally> {
        let size = share.end - share.start;
        let start = Instant::now();
        let tally = job.count_on_gpu(&mut self.prepared, share, monitor);
        self.pace.record(size, start.elapsed());
        tally.map_err(blame(&self.gpu))
    }
}

/// Names `gpu` in an error that is its own.
fn blame(gpu: &Gpu) -> impl Fn(Error) -> Error {
    let device = Device::Gpu(gpu.info().number);
    move |error| if error.is_gpu_failure() { error.at(device) } else { error }
}

/// Ranges of these sizes from the start of `range`. If it is too short, all shrink alike.
fn shares(range: Range<u64>, wishes: &[u64]) -> Vec<Range<u64>> {
    let mut wished: u128 = wishes.iter().map(|&wish| u128::from(wish)).sum();
    let mut left = wished.min((range.end - range.start).into());
    let mut start = range.start;
    let share = |&wish: &u64| {
        let size = (left * u128::from(wish)).div_ceil(wished);
        left -= size;
        wished -= u128::from(wish);
        start += size as u64;
        start - size as u64..start
    };
    wishes.iter().map(share).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_follow_the_wishes_and_leave_no_gap() {
        assert_eq!(shares(5..1000, &[10, 30]), [5..15, 15..45]);
        assert_eq!(shares(5..25, &[10, 30]), [5..10, 10..25]);
        assert_eq!(shares(0..2, &[8, 8, 8]), [0..1, 1..2, 2..2]);
        assert_eq!(shares(1..u64::MAX, &[u64::MAX; 2]), [1..1 << 63, 1 << 63..u64::MAX]);
    }
}
