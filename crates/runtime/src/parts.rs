//! Counting jobs in parts: shards for other machines, checkpoints for later, and their merging.

use std::ops::Range;
use std::path::PathBuf;
use std::str::FromStr;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::counting::{Counter, CountingJob, Tally};
use crate::monitor::SaveTimer;
use crate::stored::{self, Envelope};
use crate::text::quote;
use crate::{Context, Error, ErrorKind, Report, Result, Run};

/// The most shards of one job.
pub const MAX_SHARDS: u64 = 1_000_000;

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

/// One of `count` equal ranges of a job's indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// From 1.
    number: u64,
    count: u64,
}

impl Shard {
    const WHOLE: Self = Self { number: 1, count: 1 };

    fn of(self, all: Range<u64>) -> Range<u64> {
        let size = u128::from(all.end - all.start);
        let edge =
            |shards: u64| all.start + (size * u128::from(shards) / u128::from(self.count)) as u64;
        edge(self.number - 1)..edge(self.number)
    }
}

/// `I/N`. Schedulers count from 0 or from 1, so `0/N` stands for `N/N`.
impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once('/').map(|(number, count)| (number.parse(), count.parse())) {
            Some((Ok(number), Ok(count @ 1..=MAX_SHARDS))) if number <= count => {
                Ok(Self { number: if number == 0 { count } else { number }, count })
            }
            _ => Err(Error::input(format!(
                "{} is not a shard like 3/8, of at most {MAX_SHARDS}",
                quote(text)
            ))),
        }
    }
}

/// How much of a job to do, and where to keep its progress. The default is all, and nowhere.
#[derive(Clone, Debug, Default)]
pub struct Share {
    /// The shard to count.
    pub shard: Option<Shard>,
    /// The file to resume from and to save to.
    pub checkpoint: Option<PathBuf>,
}

/// The tally of a shard, as far as it has been counted.
#[derive(Serialize, Deserialize)]
pub struct Part<P: Plan> {
    #[serde(bound = "")]
    job: P,
    shard: Shard,
    /// The first index that is not counted.
    reached: u64,
    is_finished: bool,
    /// The result so far.
    pub tally: P::Tally,
    /// Where the last of it was counted, and the time for all of it.
    pub run: Run,
}

impl<P: Plan> Part<P> {
    /// Counts the `share` of `plan` by `job`.
    pub fn count<J: CountingJob<Tally = P::Tally>>(
        context: &Context,
        plan: P,
        job: &J,
        share: &Share,
    ) -> Result<Self> {
        let shard = share.shard.unwrap_or(Shard::WHOLE);
        let (indices, tally) = (shard.of(plan.indices()), P::Tally::default());
        let is_adaptive = plan.next_stop(indices.start, &tally).is_some();
        if is_adaptive && shard != Shard::WHOLE {
            return Err(Error::input("a job that decides when to stop cannot be cut into shards"));
        }
        let stored = Self::resume(&plan, shard, share)?;
        let reached = stored.as_ref().map_or(indices.start, |part| part.reached);
        let total = (!is_adaptive).then_some(indices.end.saturating_sub(reached));
        let mut counter = Counter::new(context, job, total)?;
        let mut part = stored.unwrap_or(Self {
            job: plan,
            shard,
            reached,
            is_finished: false,
            tally,
            run: counter.run(0.0),
        });
        let (earlier_seconds, mut timer) = (part.run.seconds, SaveTimer::new());
        // A checkpoint that cannot be written should fail now, not after an hour.
        part.save(share)?;
        while !part.is_finished {
            let outcome = part.advance(&mut counter, indices.end);
            part.run = counter.run(0.0);
            part.run.seconds += earlier_seconds;
            let is_interrupted =
                outcome.as_ref().is_err_and(|error| error.kind() == ErrorKind::Interrupted);
            timer.run_if_due(part.is_finished || is_interrupted, || part.save(share))?;
            outcome?;
        }
        Ok(part)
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
        let Some(path) = &share.checkpoint else { return Ok(None) };
        let open = |bytes: Vec<u8>| {
            let part: Self = Envelope::parse(&bytes)?.open(P::KIND)?;
            stored::require_same_job(&part.job, plan)?;
            stored::require_same_job(&part.shard, &shard).map(|()| part)
        };
        stored::read_checkpoint(path)?
            .map(open)
            .transpose()
            .map_err(|error| stored::unusable(error, path))
    }

    fn save(&self, share: &Share) -> Result<()> {
        let Some(path) = &share.checkpoint else { return Ok(()) };
        stored::write_checkpoint(path, &[self.to_line()?.as_bytes()])
    }

    /// Whether no other part comes before this one.
    pub fn is_first(&self) -> bool {
        self.shard.number == 1
    }

    /// The part as it is stored.
    pub fn to_line(&self) -> Result<String> {
        Envelope::seal(P::KIND, self).map(|envelope| envelope.to_line())
    }

    /// Joins all the shards of one job, each with what messages call it. There must be some.
    pub fn merge(stored: &[(String, Envelope)]) -> Result<Self> {
        let open = |(name, envelope): &(String, Envelope)| {
            Ok((name.clone(), envelope.open::<Self>(P::KIND).map_err(|error| error.at(name))?))
        };
        let mut parts = stored.iter().map(open).collect::<Result<Vec<_>>>()?;
        let (first_name, first) = &parts[0];
        for (name, part) in &parts {
            part.require_fit(first)
                .map_err(|error| error.at(format_args!("{name}, beside {first_name}")))?;
        }
        let count = first.shard.count;
        parts.sort_by_key(|(_, part)| part.shard.number);
        if let Some([(name, part), (other, _)]) =
            parts.array_windows().find(|[a, b]| a.1.shard == b.1.shard)
        {
            let number = part.shard.number;
            return Err(Error::input(format!(
                "shard {number}/{count} is repeated: {name} and {other}"
            )));
        }
        let is_missing =
            |number: &u64| parts.binary_search_by_key(number, |part| part.1.shard.number).is_err();
        let missing: Vec<_> = (1..=count)
            .filter(is_missing)
            .take(20)
            .map(|number| format!("{number}/{count}"))
            .collect();
        if !missing.is_empty() {
            let (found, missing) = (parts.len(), missing.join(", "));
            return Err(Error::input(format!(
                "only {found} of {count} shards are here; missing: {missing}"
            )));
        }
        let merged = parts.into_iter().map(|(_, part)| part).reduce(|mut whole, later| {
            whole.tally.merge(later.tally);
            whole.run.seconds += later.run.seconds;
            whole
        });
        Ok(merged.expect("there is a part"))
    }

    fn require_fit(&self, other: &Self) -> Result<()> {
        let Shard { number, count } = self.shard;
        stored::require_same_job(&self.job, &other.job)?;
        if count != other.shard.count {
            return Err(Error::input(format!(
                "it is one of {count} shards, not of {}",
                other.shard.count
            )));
        }
        if !self.is_finished {
            return Err(Error::input(format!("shard {number}/{count} is not finished")));
        }
        Ok(())
    }

    /// The answer, for a part that is the whole job.
    pub fn conclude(mut self) -> Result<Report<P::Answer>> {
        if self.run.seconds > 0.0 {
            self.run.rate = self.job.work(&self.tally) / self.run.seconds;
        }
        Ok(Report::new(self.job.conclude(self.tally)?, self.run))
    }
}
