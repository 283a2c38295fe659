//! The driver of counting jobs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::common::Indices;
use statemill_runtime::counting::Counter;
use statemill_runtime::{Context, Device, ErrorKind, on_every_device};

fn every_index_is_counted_once_and_in_order(context: &Context) {
    for range in [0..0, 0..1, 3..11, 5..100_003, u64::MAX - 9999..u64::MAX] {
        let counted = Counter::new(context, &Indices, None).unwrap().count(range.clone()).unwrap();
        assert_eq!(counted, range.collect::<Vec<_>>());
    }
}

on_every_device!(every_index_is_counted_once_and_in_order);

#[test]
fn progress_rises_to_the_total() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let log = seen.clone();
    let context = Context::new().with_progress(move |now| log.lock().unwrap().push(now.done));
    Counter::new(&context, &Indices, Some(5000)).unwrap().count(0..5000).unwrap();
    let seen = seen.lock().unwrap();
    assert!(seen.len() > 1 && seen.is_sorted());
    assert_eq!(seen.last(), Some(&5000));
}

#[test]
fn cancelling_stops_the_job() {
    let flag = Arc::new(AtomicBool::new(false));
    let context = Context::new()
        .with_device(Device::Cpu)
        .with_cancel_flag(flag.clone())
        .with_progress(move |_| flag.store(true, Ordering::Relaxed));
    let error = Counter::new(&context, &Indices, None).unwrap().count(0..5000).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Interrupted);
}

mod one_card_named_twice_counts_every_index_once {
    use super::*;

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        let context = Context::new().with_device("gpu:0,0".parse().unwrap());
        every_index_is_counted_once_and_in_order(&context);
        let run = Counter::new(&context, &Indices, None).unwrap().run(0.0);
        assert!(run.hardware.starts_with("2 x "), "{run:?}");
    }
}
