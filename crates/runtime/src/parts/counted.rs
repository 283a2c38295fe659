//! The tally of a shard: counting it, saving it and merging it with the others.

use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Part, Shard, Share};
use crate::counting::{Counter, CountingJob, Tally};
use crate::message::field;
use crate::monitor::SaveTimer;
use crate::stored::{self, Envelope};
use crate::{Context, Error, Report, Result, Run};

const MISSING_SHARDS_SHOWN: usize = 20;

/// What identifies a job and turns its tally into the answer. Every part stores it, so its fields
/// and its tally's are a file format.
pub trait Plan: Serialize + DeserializeOwned {
    /// The command that runs the job.
    const KIND: &'static str;
    /// The result for a range of indices.
    type Tally: Tally + Serialize + DeserializeOwned;
    /// What the user is told.
    type Answer;

    /// The indices to count, or the most that may be.
    fn indices(&self) -> Range<u64>;

    /// For a job that stops by what it has seen: where to look next, or `reached` to stop.
    fn next_stop(&self, _reached: u64, _tally: &Self::Tally) -> Option<u64> {
        None
    }

    /// The units of work behind `tally`, for the rate.
    fn work(&self, tally: &Self::Tally) -> f64;

    /// The answer, given the tally of all indices.
    fn conclude(self, tally: Self::Tally) -> Result<Self::Answer>;
}

/// The tally of a shard, as far as it has been counted.
#[derive(Serialize, Deserialize)]
pub struct Counted<P: Plan> {
    #[serde(bound = "")]
    pub(super) job: P,
    pub(super) shard: Shard,
    /// The first index that is not counted.
    pub(super) reached: u64,
    pub(super) is_finished: bool,
    /// The result so far.
    pub tally: P::Tally,
    /// The notes that had been made when the counting began.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// Where the last of it was counted, and the time for all of it.
    pub run: Run,
}

impl<P: Plan> Counted<P> {
    /// Counts the `share` of `plan` by `job`.
    pub fn count<J: CountingJob<Tally = P::Tally>>(
        context: &Context,
        plan: P,
        job: &J,
        share: &Share,
    ) -> Result<Self> {
        let (part, outcome) = Self::count_until_stopped(context, plan, job, share)?;
        outcome.map(|()| part)
    }

    /// The same, but what has been counted is also returned if the counting fails or is cancelled.
    pub fn count_until_stopped<J: CountingJob<Tally = P::Tally>>(
        context: &Context,
        plan: P,
        job: &J,
        share: &Share,
    ) -> Result<(Self, Result<()>)> {
        let shard = share.shard.unwrap_or(Shard::WHOLE);
        let indices = shard.of(plan.indices());
        let is_adaptive = plan.next_stop(indices.start, &P::Tally::default()).is_some();
        if is_adaptive && shard != Shard::WHOLE {
            return Err(Error::input("a job that decides when to stop cannot be cut into shards"));
        }
        let saved = Self::resume(&plan, shard, share)?;
        // The shard that goes on from a whole job also stands for those before it.
        let start = if share.resume.is_some() { plan.indices().start } else { indices.start };
        let saved = saved.filter(|_| !share.is_afresh);
        let reached = saved.as_ref().map_or(start, |part| part.reached);
        let total = (!is_adaptive).then_some(indices.end.saturating_sub(reached));
        let mut counter = Counter::new(context, job, total)?;
        let mut part = saved.unwrap_or(Self {
            job: plan,
            shard,
            reached,
            is_finished: false,
            tally: P::Tally::default(),
            warnings: Vec::new(),
            run: counter.run(0.0),
        });
        part.warnings.clear();
        context.add_notes_to(&mut part.warnings);
        let checkpoint = share.checkpoint.as_deref();
        let earlier_seconds = part.run.seconds;
        let mut timer = SaveTimer::new();
        // A checkpoint that cannot be written should fail now, not after an hour.
        part.save(checkpoint)?;
        let mut outcome = Ok(());
        while !part.is_finished && outcome.is_ok() {
            outcome = part.advance(&mut counter, indices.end);
            part.run = counter.run(0.0);
            part.run.seconds += earlier_seconds;
            timer.run_if_due(part.is_finished || outcome.is_err(), || part.save(checkpoint))?;
        }
        Ok((part, outcome))
    }

    fn advance<J: CountingJob<Tally = P::Tally>>(
        &mut self,
        counter: &mut Counter<J>,
        end: u64,
    ) -> Result<()> {
        let stop = self.job.next_stop(self.reached, &self.tally).map_or(end, |stop| stop.min(end));
        self.is_finished = self.reached >= stop;
        if !self.is_finished {
            self.reached = counter.count_some(self.reached..stop, &mut self.tally)?;
        }
        Ok(())
    }

    fn resume(plan: &P, shard: Shard, share: &Share) -> Result<Option<Self>> {
        let require_same_job = |saved: &P| {
            if share.is_afresh { Ok(()) } else { stored::require_same_job(saved, plan) }
        };
        if let Some(part) = &share.resume {
            let saved = Self::open(part)?;
            require_same_job(&saved.job).map_err(|error| error.at(field("checkpoint")))?;
            return Ok(Some(Self { shard, ..saved }));
        }
        let Some(path) = &share.checkpoint else { return Ok(None) };
        let Some(saved) = Self::load(path)? else { return Ok(None) };
        require_same_job(&saved.job)
            .and_then(|()| stored::require_same_job(&saved.shard, &shard))
            .map_err(|error| stored::unusable(error, path))?;
        Ok(Some(saved))
    }

    /// What the checkpoint at `path` holds, unless there is none yet.
    pub(super) fn load(path: &Path) -> Result<Option<Self>> {
        let open = |bytes: Vec<u8>| Envelope::parse(&bytes)?.open(P::KIND);
        let saved = stored::read_checkpoint(path)?.map(open).transpose();
        saved.map_err(|error| stored::unusable(error, path))
    }

    pub(super) fn save(&self, checkpoint: Option<&Path>) -> Result<()> {
        let Some(path) = checkpoint else { return Ok(()) };
        stored::write_checkpoint(path, &[Envelope::seal(P::KIND, self)?.to_line().as_bytes()])
    }

    /// Whether no other part comes before this one.
    pub fn is_first(&self) -> bool {
        self.shard.number == 1
    }

    /// The tally as it travels.
    pub fn to_part(&self) -> Result<Part> {
        Ok(Part { name: format!("shard {}", self.shard), envelope: Envelope::seal(P::KIND, self)? })
    }

    pub(super) fn open(part: &Part) -> Result<Self> {
        part.envelope.open(P::KIND).map_err(|error| error.at(&part.name))
    }

    /// Adds the shard that follows this one.
    pub(super) fn append(&mut self, later: Self) {
        self.tally.merge(later.tally);
        self.reached = later.reached;
        self.run.seconds += later.run.seconds;
    }

    /// Joins all the shards of one job.
    pub fn merge(parts: &[Part]) -> Result<Self> {
        let open = |part| Self::open(part).map(|counted| (part.name(), counted));
        let mut parts = parts.iter().map(open).collect::<Result<Vec<_>>>()?;
        let (first_name, first) = parts.first().ok_or_else(|| Error::input("there is no part"))?;
        for (name, part) in &parts {
            part.require_fit(first)
                .map_err(|error| error.at(format_args!("{name}, beside {first_name}")))?;
        }
        parts.sort_by_key(|(_, part)| part.shard.number);
        require_each_once(&Vec::from_iter(parts.iter().map(|(name, part)| (*name, part.shard))))?;
        let (_, mut whole) = parts.remove(0);
        parts.into_iter().for_each(|(_, later)| whole.append(later));
        Ok(whole)
    }

    fn require_fit(&self, other: &Self) -> Result<()> {
        stored::require_same_job(&self.job, &other.job)?;
        if self.shard.count != other.shard.count {
            return Err(Error::input(format!(
                "it is one of {} shards, not of {}",
                self.shard.count, other.shard.count
            )));
        }
        if !self.is_finished {
            return Err(Error::input(format!("shard {} is not finished", self.shard)));
        }
        Ok(())
    }

    /// The answer, for a part that is the whole job.
    pub fn conclude(mut self) -> Result<Report<P::Answer>> {
        if self.run.seconds > 0.0 {
            self.run.rate = self.job.work(&self.tally) / self.run.seconds;
        }
        Ok(Report {
            answer: self.job.conclude(self.tally)?,
            warnings: self.warnings,
            run: self.run,
        })
    }
}

impl Share {
    /// The same, but it reads the checkpoint's plan now, once for all who ask for it.
    #[doc(hidden)]
    pub fn remembering_job<P: Plan>(&self) -> Result<Self> {
        let stored_job = self.stored_job::<P>()?.map(|job| serde_json::json!(job));
        Ok(Self { stored_job, ..self.clone() })
    }

    /// The plan that an earlier run has stored, if there is one.
    #[doc(hidden)]
    pub fn stored_job<P: Plan>(&self) -> Result<Option<P>> {
        match (&self.stored_job, &self.checkpoint) {
            (Some(job), _) => P::deserialize(job).map(Some).map_err(|_| stored::damaged()),
            (_, Some(path)) => Ok(Counted::<P>::load(path)?.map(|saved| saved.job)),
            _ => Ok(None),
        }
    }
}

/// `shards` are in order, and have one count.
fn require_each_once(shards: &[(&str, Shard)]) -> Result<()> {
    if let Some([(name, shard), (other, _)]) = shards.array_windows().find(|[a, b]| a.1 == b.1) {
        return Err(Error::input(format!("shard {shard} is repeated: {name} and {other}")));
    }
    let count = shards[0].1.count;
    let missing: Vec<_> = (1..=count)
        .filter(|number| shards.binary_search_by_key(number, |(_, shard)| shard.number).is_err())
        .take(MISSING_SHARDS_SHOWN)
        .map(|number| format!("{number}/{count}"))
        .collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Error::input(format!(
        "only {} of {count} shards are here; missing: {}",
        shards.len(),
        missing.join(", ")
    )))
}
