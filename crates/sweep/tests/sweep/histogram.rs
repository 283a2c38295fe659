//! Histograms on every device, against the reference and against known counts.

use crate::common::{FUNCTIONS, inputs};
use proptest::prelude::*;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Job, on_every_device};
use statemill_sweep::{Histogram, HistogramResult, Preset};

const BINNINGS: [(usize, f64, f64); 5] = [
    (1024, 0.0, 1.0),
    (7, -3.5, 1.25),
    (1000, 0.0, 1000.0),
    (3000, 0.25, 2.0),
    (1 << 14, 0.0, 2.0),
];

fn histograms_match_the_reference(context: &Context) {
    for function in FUNCTIONS {
        let binnings = prop::option::weighted(0.8, prop::sample::select(BINNINGS.to_vec()));
        for_all(30, (inputs(), binnings, any::<bool>()), |(inputs, binning, mean)| {
            let mut job = Histogram::new(function.parse().unwrap());
            (job.bins, job.range) = binning.map(|(bins, low, high)| (bins, low..high)).unzip();
            (job.inputs, job.mean) = (inputs, mean);
            let answer = job.run(context, ()).unwrap().answer;
            assert_eq!(answer, job.run(&reference(), ()).unwrap().answer, "{function}");
            let outside = answer.below + answer.above + answer.nan;
            assert_eq!(answer.counts.iter().sum::<u64>() + outside, answer.inputs);
        });
    }
}

fn distinct_values_match_the_reference(context: &Context) {
    for function in FUNCTIONS {
        let mut job = Histogram::new(function.parse().unwrap());
        (job.inputs, job.distinct) = (0x7f7f_8001..=0x7f80_2000, true);
        let [fast, plain] =
            [context, &reference()].map(|context| job.run(context, ()).unwrap().answer);
        assert_eq!(fast, plain, "{function}");
        assert_eq!(plain.collision.is_some(), plain.distinct.unwrap() < plain.inputs);
    }
}

fn tiny_and_threaded_ranges_match_the_reference(context: &Context) {
    for inputs in [0..=0, 5..=9, 255..=256, u32::MAX..=u32::MAX, 0xffd0_0001..=u32::MAX] {
        let mut job = Histogram::new(FUNCTIONS[2].parse().unwrap());
        job.inputs = inputs;
        assert_eq!(job.run(context, ()).unwrap().answer, job.run(&reference(), ()).unwrap().answer);
    }
}

fn sweep_all(context: &Context, function: &str) -> HistogramResult {
    Histogram::new(function.parse().unwrap()).run(context, ()).unwrap().answer
}

fn counts_do_not_overflow_32_bits(context: &Context) {
    let zeros = sweep_all(context, "0");
    assert_eq!((zeros.zeros, zeros.bin_max, zeros.max_input), (1 << 32, 1 << 32, Some(0)));
}

on_every_device!(
    histograms_match_the_reference,
    distinct_values_match_the_reference,
    tiny_and_threaded_ranges_match_the_reference,
);
on_every_device!(unemulated: counts_do_not_overflow_32_bits);

#[test]
fn ones_are_not_counted_as_zeros() {
    let open = sweep_all(&Context::new(), Preset::named("pytorch-cpu").unwrap().formula);
    assert_eq!((open.zeros, open.ones, open.bin_min, open.bin_max), (256, 0, 1 << 22, 1 << 22));
    let closed = sweep_all(&Context::new(), FUNCTIONS[1]);
    assert_eq!((closed.zeros, closed.ones, closed.first_one), (0, 128, Some(0xffff_ff80)));
}

#[test]
fn whole_bin_edges_are_exact() {
    let mut job = Histogram::new("x".parse().unwrap());
    (job.bins, job.range, job.inputs) = (Some(100), Some(0.0..4900.0), 0..=4899);
    assert_eq!(job.run(&Context::new(), ()).unwrap().answer.counts, [49; 100]);
}

#[test]
fn a_die_has_its_mean_and_its_distance_from_a_target() {
    let mut job = Histogram::new("x % 6 + 1".parse().unwrap());
    (job.inputs, job.mean, job.distinct) = (0..=599, true, true);
    let fair = job.run(&Context::new(), ()).unwrap().answer;
    assert_eq!(
        (fair.mean.unwrap().to_f64(), fair.distinct, &fair.counts[..]),
        (3.5, Some(6), &[100; 6][..])
    );
    assert!(fair.distance.total_variation < 1e-15);
    job.cdf = Some("x / 8".into());
    let short = job.run(&Context::new(), ()).unwrap().answer.distance;
    assert_eq!((short.kolmogorov, short.unreached_below, short.unreached_above), (0.25, 0.0, 0.25));
    job.cdf = Some("1 - x / 8".into());
    assert!(job.run(&Context::new(), ()).unwrap_err().to_string().contains("must rise"));
}
