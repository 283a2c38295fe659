//! What every job can do, and what a job that splits can do besides.

use std::path::Path;

use crate::parts::{Counted, Part, Plan, Shard, Share};
use crate::{Context, Report, Result};

/// Enough to even out unequal shards and workers, and to lose little with a worker.
const SHARDS_PER_THREAD: u64 = 8;
const FEWEST_SHARDS: u64 = 16;

/// A question to an engine: a plain value with defaults, setters and serde.
pub trait Job {
    /// What the question is about, such as a chain or some automata. It may be `()`.
    type Input<'a>;
    /// What the job finds out. It is the same on every device.
    type Answer;

    /// Answers the question about `input`, on the device of `context`.
    fn run(&self, context: &Context, input: Self::Input<'_>) -> Result<Report<Self::Answer>> {
        context.noting(|context| self.compute(context, input))
    }

    /// The job's own work. Call [`Self::run`], which adds the warnings to its report.
    fn compute(&self, context: &Context, input: Self::Input<'_>) -> Result<Report<Self::Answer>>;
}

/// A job that counts, and so splits into parts that merge into the same answer.
///
/// Only statemill's own jobs implement it, since their parts are a stored format.
pub trait SplitJob: Job {
    #[doc(hidden)]
    type Plan: Plan<Answer = Self::Answer>;

    #[doc(hidden)]
    fn count(
        &self,
        context: &Context,
        input: Self::Input<'_>,
        share: &Share,
    ) -> Result<Counted<Self::Plan>>;

    /// Whether the job stops by what it has seen so far, and so must run as one shard.
    fn is_adaptive(&self) -> bool {
        false
    }

    /// How many shards suit a cluster with this many threads in all.
    fn shards_for(&self, threads: u64) -> u64 {
        let most = if self.is_adaptive() { 1 } else { Shard::MAX_COUNT };
        threads.saturating_mul(SHARDS_PER_THREAD).max(FEWEST_SHARDS).min(most)
    }

    /// Runs the job, saves its progress in `checkpoint`, and resumes from that file if it exists.
    fn run_with_checkpoint(
        &self,
        context: &Context,
        input: Self::Input<'_>,
        checkpoint: &Path,
    ) -> Result<Report<Self::Answer>> {
        let share = Share::default().with_checkpoint(checkpoint);
        context.noting(|context| self.count(context, input, &share)?.conclude())
    }

    /// Runs one `share` of the job.
    fn run_part(&self, context: &Context, input: Self::Input<'_>, share: &Share) -> Result<Part> {
        self.count(&context.clone().keeping_notes(), input, share)?.to_part()
    }

    /// The answer, from one part for each shard of one job, in any order.
    fn merge(parts: &[Part]) -> Result<Report<Self::Answer>> {
        Counted::<Self::Plan>::merge(parts)?.conclude()
    }
}
