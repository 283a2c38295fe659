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

mod auto_leaves_a_gpu_that_is_slower_than_the_cpu {
    use std::num::NonZeroUsize;
    use std::ops::Range;
    use std::time::Duration;

    use statemill_runtime::counting::CountingJob;
    use statemill_runtime::cpu::Cpu;
    use statemill_runtime::gpu::Gpu;
    use statemill_runtime::monitor::Monitor;
    use statemill_runtime::{DeviceKind, Result};

    use super::*;

    /// Lists each index with the device that had it. A GPU sleeps a hundred times as long over one.
    struct Sleeper;

    fn sleep(range: Range<u64>, micros: u64, device: DeviceKind) -> Result<Vec<(u64, DeviceKind)>> {
        std::thread::sleep(Duration::from_micros(micros * (range.end - range.start)));
        Ok(range.map(|index| (index, device)).collect())
    }

    impl CountingJob for Sleeper {
        type Tally = Vec<(u64, DeviceKind)>;
        type OnGpu = ();
        const UNIT: &'static str = "indices";
        const SMALLEST_PIECE: u64 = 100;

        fn count_plainly(&self, range: Range<u64>, _: Monitor) -> Result<Self::Tally> {
            sleep(range, 0, DeviceKind::Reference)
        }

        fn count_on_cpu(&self, _: &Cpu, range: Range<u64>, _: Monitor) -> Result<Self::Tally> {
            sleep(range, 100, DeviceKind::Cpu)
        }

        fn prepare_gpu(&self, _: &Gpu) -> Result<((), u64)> {
            Ok(((), 10))
        }

        fn count_on_gpu(&self, (): &mut (), range: Range<u64>, _: Monitor) -> Result<Self::Tally> {
            sleep(range, 10_000, DeviceKind::Gpu)
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn gpu() {
        let context = Context::new().with_threads(NonZeroUsize::MIN);
        let mut counter = Counter::new(&context, &Sleeper, None).unwrap();
        let counted = counter.count(0..8000).unwrap();
        assert!(counted.iter().map(|&(index, _)| index).eq(0..8000));
        let on_gpu = counted.iter().filter(|(_, device)| *device == DeviceKind::Gpu).count();
        assert!((1..800).contains(&on_gpu), "{on_gpu}");
        assert_eq!(counter.run(0.0).device, DeviceKind::Cpu);
    }
}
