//! Shards and checkpoints, on a job that lists its indices.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::Indices;
use serde::{Deserialize, Serialize};
use statemill_runtime::parts::{Cluster, Counted, Part, Plan, Share, run_on_cluster};
use statemill_runtime::{Context, Error, ErrorKind, Result};

#[derive(Serialize, Deserialize)]
struct Listing {
    end: u64,
}

impl Plan for Listing {
    const KIND: &'static str = "list";
    type Tally = Vec<u64>;
    type Answer = Vec<u64>;

    fn indices(&self) -> Range<u64> {
        3..self.end
    }

    fn work(&self, tally: &Vec<u64>) -> f64 {
        tally.len() as f64
    }

    fn conclude(self, tally: Vec<u64>) -> Result<Vec<u64>> {
        Ok(tally)
    }
}

fn part(end: u64, share: &Share) -> Result<Part> {
    Counted::count(&Context::new(), Listing { end }, &Indices, share)?.to_part()
}

fn merged(shards: &[(&str, u64)]) -> Result<Vec<u64>> {
    let mut parts = Vec::new();
    for &(shard, end) in shards {
        let line = part(end, &Share::default().with_shard(shard.parse()?))?.to_string();
        parts.extend(Part::read_all(&format!("{shard}.json"), line.as_bytes())?);
    }
    Ok(Counted::<Listing>::merge(&parts)?.conclude()?.answer)
}

#[test]
fn shards_merge_in_any_order_even_when_some_are_empty() {
    for end in [3, 4, 1000] {
        assert_eq!(
            merged(&[("2/3", end), ("0/3", end), ("1/3", end)]).unwrap(),
            Vec::from_iter(3..end)
        );
    }
}

#[test]
fn wrong_sets_of_shards_are_refused_by_name() {
    for (shards, expected) in [
        (&[("1/3", 9), ("3/3", 9)], "missing: 2/3"),
        (&[("2/2", 9), ("0/2", 9)], "repeated: 2/2.json and 0/2.json"),
        (
            &[("1/2", 9), ("2/2", 8)],
            "2/2.json, beside 1/2.json: it belongs to another job: its end is `8`",
        ),
        (&[("1/2", 9), ("2/3", 9)], "one of 3 shards"),
    ] {
        let error = merged(shards).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_job_that_is_interrupted_after_every_batch_still_ends() {
    let folder = tempfile::tempdir().unwrap();
    let share = Share::default().with_checkpoint(folder.path().join("saved"));
    let attempt = || {
        let flag = Arc::new(AtomicBool::new(false));
        let context = Context::new()
            .with_threads(NonZeroUsize::MIN)
            .with_cancel_flag(flag.clone())
            .with_progress(move |_| flag.store(true, Ordering::Relaxed));
        Counted::count(&context, Listing { end: 40 }, &Indices, &share)
    };
    for _ in 0..5 {
        assert_eq!(attempt().err().unwrap().kind(), ErrorKind::Interrupted);
    }
    assert_eq!(attempt().unwrap().conclude().unwrap().answer, Vec::from_iter(3..40));
}

/// Finishes its shares in pairs, the later one first, and breaks down after `lifetime` of them.
struct Workers {
    end: u64,
    lifetime: usize,
    shares: Vec<Share>,
}

impl Cluster for Workers {
    fn start(&mut self, mut shares: Vec<Share>) -> Result<()> {
        shares.chunks_mut(2).for_each(<[Share]>::reverse);
        self.shares = shares.into_iter().take(self.lifetime).rev().collect();
        Ok(())
    }

    fn finished(&mut self) -> Result<Vec<Part>> {
        let share = self.shares.pop().ok_or_else(|| Error::system("the cluster is down"))?;
        let travelled = serde_json::from_value(serde_json::json!(share)).unwrap();
        Ok(vec![part(self.end, &travelled)?])
    }
}

#[test]
fn a_checkpoint_passes_between_clusters_and_one_machine() {
    let folder = tempfile::tempdir().unwrap();
    let saved = folder.path().join("saved");
    let on_cluster = |end, shards, lifetime| {
        let mut workers = Workers { end, lifetime, shares: Vec::new() };
        run_on_cluster::<Listing>(&Context::new(), &mut workers, shards, Some(&saved))
    };
    assert!(on_cluster(100, 10, 3).is_err());
    assert!(on_cluster(99, 10, 10).unwrap_err().to_string().contains("another job"));
    // Other shards begin inside what is done. Four of seven would not reach the end from 0.
    assert!(on_cluster(100, 7, 2).is_err());
    assert_eq!(on_cluster(100, 7, 4).unwrap().answer, Vec::from_iter(3..100));
    assert_eq!(on_cluster(100, 5, 1).unwrap().answer, Vec::from_iter(3..100));

    std::fs::remove_file(&saved).unwrap();
    assert!(on_cluster(100, 10, 5).is_err());
    let share = Share::default().with_checkpoint(&saved);
    let alone = Counted::count(&Context::new(), Listing { end: 100 }, &Indices, &share).unwrap();
    assert_eq!(alone.conclude().unwrap().answer, Vec::from_iter(3..100));
}
