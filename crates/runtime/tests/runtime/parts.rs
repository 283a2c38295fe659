//! Shards and checkpoints, on a job that lists its indices.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::common::Indices;
use serde::{Deserialize, Serialize};
use statemill_runtime::parts::{Part, Plan, Share};
use statemill_runtime::stored::Envelope;
use statemill_runtime::{Context, ErrorKind, Result};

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

fn merged(shards: &[(&str, u64)]) -> Result<Vec<u64>> {
    let stored = shards.iter().map(|&(shard, end)| {
        let share = Share { shard: Some(shard.parse().unwrap()), checkpoint: None };
        let line =
            Part::count(&Context::new(), Listing { end }, &Indices, &share).unwrap().to_line();
        (format!("{shard}.json"), Envelope::parse(line.unwrap().as_bytes()).unwrap())
    });
    Ok(Part::<Listing>::merge(&stored.collect::<Vec<_>>())?.conclude()?.answer)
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
    let share = Share { shard: None, checkpoint: Some(folder.path().join("saved")) };
    let attempt = || {
        let flag = Arc::new(AtomicBool::new(false));
        let context = Context::new()
            .with_cancel_flag(flag.clone())
            .with_progress(move |_| flag.store(true, Ordering::Relaxed));
        Part::count(&context, Listing { end: 40 }, &Indices, &share)
    };
    for _ in 0..5 {
        assert_eq!(attempt().err().unwrap().kind(), ErrorKind::Interrupted);
    }
    assert_eq!(attempt().unwrap().conclude().unwrap().answer, Vec::from_iter(3..40));
}
