//! A job spread over other machines, with the checkpoint that one machine would write.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Counted, Part, Plan, Shard, Share};
use crate::monitor::{Monitor, SaveTimer};
use crate::{Context, Report, Result, stored};

/// Workers that run shares of one job.
pub trait Cluster {
    /// Has each of `shares` run, the first ones first.
    fn start(&mut self, shares: Vec<Share>) -> Result<()>;

    /// Waits a moment, and returns the parts that have finished since the last call.
    fn finished(&mut self) -> Result<Vec<Part>>;
}

/// Runs a job as `shards` shards. The checkpoint holds all up to the first unfinished one.
pub fn run_on_cluster<P: Plan>(
    context: &Context,
    cluster: &mut dyn Cluster,
    shards: u64,
    checkpoint: Option<&Path>,
) -> Result<Report<P::Answer>> {
    let (first, resume) = starting_point::<P>(Shard::new(1, shards)?, checkpoint)?;
    let saved = resume.as_ref().map(Counted::<P>::open).transpose()?;
    let share =
        Share { stored_job: saved.map(|saved| serde_json::json!(saved.job)), ..Share::default() };
    let mut shares: Vec<_> = (first..=shards)
        .map(|number| share.clone().with_shard(Shard { number, count: shards }))
        .collect();
    shares[0].resume = resume;
    cluster.start(shares)?;

    let mut gathering = Gathering::<P> { prefix: None, next: first, waiting: BTreeMap::new() };
    let mut timer = SaveTimer::new();
    let monitor = Monitor::of(context);
    loop {
        let outcome = monitor
            .check()
            .and_then(|()| cluster.finished())
            .and_then(|parts| parts.iter().try_for_each(|part| gathering.add(part)));
        let done = gathering.next - 1 + gathering.waiting.len() as u64;
        monitor.report(done.into(), Some(shards.into()), "shards");
        let is_finished = gathering.next > shards;
        if let Some(prefix) = &mut gathering.prefix {
            prefix.is_finished = is_finished;
            timer.run_if_due(is_finished || outcome.is_err(), || prefix.save(checkpoint))?;
        }
        outcome?;
        if let Some(whole) = gathering.prefix.take_if(|_| is_finished) {
            return whole.conclude();
        }
    }
}

/// The number of the first shard to run, and what it resumes from.
///
/// At least one shard runs, since only a worker can tell whether the checkpoint is this job's.
fn starting_point<P: Plan>(first: Shard, checkpoint: Option<&Path>) -> Result<(u64, Option<Part>)> {
    let Some(path) = checkpoint else { return Ok((1, None)) };
    let Some(saved) = Counted::<P>::load(path)? else { return Ok((1, None)) };
    stored::require_same_job(&saved.shard, &Shard::WHOLE)
        .map_err(|error| stored::unusable(error, path))?;
    let is_left =
        |&number: &u64| Shard { number, ..first }.of(saved.job.indices()).end > saved.reached;
    let number = (1..first.count).find(is_left).unwrap_or(first.count);
    Ok((number, Some(Part { name: path.display().to_string(), ..saved.to_part()? })))
}

/// Parts merge in order, so those that finish early wait.
struct Gathering<P: Plan> {
    /// The whole job up to shard `next`.
    prefix: Option<Counted<P>>,
    next: u64,
    waiting: BTreeMap<u64, Counted<P>>,
}

impl<P: Plan> Gathering<P> {
    fn add(&mut self, part: &Part) -> Result<()> {
        let counted = Counted::<P>::open(part)?;
        if counted.shard.number >= self.next {
            self.waiting.insert(counted.shard.number, counted);
        }
        while let Some(later) = self.waiting.remove(&self.next) {
            match &mut self.prefix {
                Some(prefix) => {
                    stored::require_same_job(&later.job, &prefix.job)
                        .map_err(|error| error.at(format_args!("shard {}", later.shard)))?;
                    prefix.append(later);
                }
                None => self.prefix = Some(Counted { shard: Shard::WHOLE, ..later }),
            }
            self.next += 1;
        }
        Ok(())
    }
}
