//! Which of the CPU and a GPU is faster at a job, as their batches show.
//!
//! The one whose last turn was faster has the next. The parts of a job can differ in cost, so
//! neither is ever ruled out: a GPU that lost is tried again, ever more rarely.

use std::time::Duration;

/// A shorter turn would be timed too roughly.
const TURN: Duration = Duration::from_millis(250);
/// The CPU works for up to this many times a lost turn of the GPU, before that has another.
const MOST_PATIENCE: u32 = 32;

/// The work and the time of a turn so far.
#[derive(Clone, Copy, Default)]
struct Turn {
    work: f64,
    elapsed: Duration,
}

impl Turn {
    fn rate(self) -> f64 {
        self.work / self.elapsed.as_secs_f64()
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Stage {
    #[default]
    BeforeGpu,
    /// The first batch on a GPU also loads its code, and so does not count.
    Warming,
    OnGpu,
    OnCpu {
        until_retry: Duration,
    },
}

#[derive(Default)]
pub struct Contest {
    stage: Stage,
    turn: Turn,
    last_of_cpu: Turn,
    last_of_gpu: Turn,
    /// Doubles with each turn that the GPU loses in a row.
    patience: u32,
}

impl Contest {
    /// Gives the GPU its first turn.
    pub fn enter_gpu(&mut self) {
        if self.last_of_cpu.elapsed.is_zero() {
            self.last_of_cpu = self.turn;
        }
        (self.stage, self.turn) = (Stage::Warming, Turn::default());
    }

    pub fn is_turn_of_cpu(&self) -> bool {
        matches!(self.stage, Stage::OnCpu { .. })
    }

    /// A device that has had no turn has NaN for its rate, so this is then false.
    pub fn is_gpu_behind(&self) -> bool {
        self.last_of_gpu.rate() < self.last_of_cpu.rate()
    }

    /// Learns that the device whose turn it is did `work` in the time `elapsed`.
    pub fn record(&mut self, work: f64, elapsed: Duration) {
        if self.stage == Stage::Warming {
            self.stage = Stage::OnGpu;
            return;
        }
        self.turn = Turn { work: self.turn.work + work, elapsed: self.turn.elapsed + elapsed };
        if self.turn.elapsed < TURN {
            return;
        }
        let turn = std::mem::take(&mut self.turn);
        match self.stage {
            Stage::BeforeGpu | Stage::Warming => self.last_of_cpu = turn,
            Stage::OnGpu => {
                self.last_of_gpu = turn;
                if self.is_gpu_behind() {
                    self.patience = (2 * self.patience).clamp(4, MOST_PATIENCE);
                    self.stage = Stage::OnCpu { until_retry: self.patience * turn.elapsed };
                } else {
                    self.patience = 0;
                }
            }
            Stage::OnCpu { until_retry } => {
                self.last_of_cpu = turn;
                self.stage = match until_retry.checked_sub(turn.elapsed) {
                    Some(until_retry) if self.is_gpu_behind() => Stage::OnCpu { until_retry },
                    _ => Stage::OnGpu,
                };
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many of 10,000 batches of 0.15 s the GPU gets, given the rates of the CPU and the GPU in each.
    fn batches_on_gpu(rates: impl Fn(u32) -> [f64; 2]) -> usize {
        let mut contest = Contest::default();
        contest.record(rates(0)[0] * 0.005, Duration::from_millis(5));
        contest.enter_gpu();
        let is_on_gpu = |&batch: &u32| {
            let is_on_gpu = !contest.is_turn_of_cpu();
            contest.record(rates(batch)[usize::from(is_on_gpu)] * 0.15, Duration::from_millis(150));
            is_on_gpu
        };
        (1..=10_000).filter(is_on_gpu).count()
    }

    #[test]
    fn a_faster_gpu_keeps_the_job_despite_a_slow_first_batch() {
        assert_eq!(batches_on_gpu(|batch| [1.0, if batch == 1 { 0.0 } else { 1.5 }]), 10_000);
    }

    #[test]
    fn a_slower_gpu_gets_little_of_the_time() {
        assert!((3..350).contains(&batches_on_gpu(|_| [1.0, 0.5])));
    }

    #[test]
    fn a_cheap_start_costs_the_gpu_one_turn() {
        let rates = |batch| if batch == 0 { [1e6, 1e8] } else { [1.0, 100.0] };
        assert_eq!(batches_on_gpu(rates), 9998);
    }

    #[test]
    fn a_gpu_that_lost_on_a_costly_stretch_comes_back() {
        let rates = |batch| if (1..=3).contains(&batch) { [1e-3, 0.1] } else { [1.0, 100.0] };
        assert!(batches_on_gpu(rates) >= 9990);
    }
}
