//! Histograms on every device, against the reference and against known counts.

use proptest::prelude::*;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, on_every_device};
use statemill_sweep::{Histogram, HistogramResult, Preset, histogram};

/// Smooth, scattered and constant functions of every type, with every kind of special value.
const FUNCTIONS: [&str; 14] = [
    "(float)(x & 0xffffffu) * 0x1p-24f",
    "(float)x * 0x1p-32f + 0x1p-33f",
    "(float)((x * 2654435761u) >> 8) * 0x1p-24f",
    "(float)(int)(x * 2654435761u) * 0x1p-29f",
    "as_float(x)",
    "as_float(x * 0x10001u)",
    "-(double)as_float(x)",
    "1.0 / (int)x",
    "x & 256 ? -0.0f : x & 512 ? 0.0f : NAN",
    "x % 1000u",
    "(int)x / 300",
    "(int64_t)(int)x * 4294967296 - (x & 1)",
    "~0ull - (x >> 9)",
    "1",
];
/// Inputs near which those functions cross zero, one, infinity or a change of sign.
const LANDMARKS: [u32; 7] =
    [0, 0x0100_0000, 0x3f80_0000, 0x7f80_0000, 0x8000_0000, 0xff80_0000, u32::MAX];
const BINNINGS: [(usize, f64, f64); 5] = [
    (1024, 0.0, 1.0),
    (7, -3.5, 1.25),
    (1000, 0.0, 1000.0),
    (3000, 0.25, 2.0),
    (1 << 14, 0.0, 2.0),
];

fn histograms_match_the_reference(context: &Context) {
    for function in FUNCTIONS {
        let spans = (prop::sample::select(LANDMARKS.to_vec()), 0..6000u32, 0..6000u32);
        for_all(
            40,
            (spans, prop::sample::select(BINNINGS.to_vec())),
            |((middle, before, after), (bins, low, high))| {
                let mut job = Histogram::new(function.parse().unwrap());
                (job.bins, job.range) = (bins, low..high);
                job.inputs = middle.saturating_sub(before)..=middle.saturating_add(after);
                let answer = histogram(context, &job).unwrap().answer;
                assert_eq!(answer, histogram(&reference(), &job).unwrap().answer, "{function}");
                let outside = answer.below + answer.above + answer.nan;
                assert_eq!(answer.counts.iter().sum::<u64>() + outside, answer.inputs);
            },
        );
    }
}

fn tiny_and_threaded_ranges_match_the_reference(context: &Context) {
    for inputs in [0..=0, 5..=9, 127..=128, u32::MAX..=u32::MAX, 0xffd0_0001..=u32::MAX] {
        let mut job = Histogram::new(FUNCTIONS[2].parse().unwrap());
        job.inputs = inputs;
        assert_eq!(
            histogram(context, &job).unwrap().answer,
            histogram(&reference(), &job).unwrap().answer
        );
    }
}

fn sweep_all(context: &Context, function: &str) -> HistogramResult {
    histogram(context, &Histogram::new(function.parse().unwrap())).unwrap().answer
}

fn counts_do_not_overflow_32_bits(context: &Context) {
    let zeros = sweep_all(context, "0");
    assert_eq!((zeros.zeros, zeros.bin_max, zeros.max_input), (1 << 32, 1 << 32, Some(0)));
}

on_every_device!(
    histograms_match_the_reference,
    tiny_and_threaded_ranges_match_the_reference,
    counts_do_not_overflow_32_bits,
);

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
    (job.bins, job.range, job.inputs) = (100, 0.0..4900.0, 0..=4899);
    assert_eq!(histogram(&Context::new(), &job).unwrap().answer.counts, [49; 100]);
}
