//! Comparisons and error sweeps on every device, against the reference and against known values.

use crate::common::{FUNCTIONS, inputs};
use proptest::prelude::*;
use statemill_runtime::testing::{for_all, reference};
use statemill_runtime::{Context, Job, on_every_device};
use statemill_sweep::{Comparison, ErrorSweep, Function};

/// Each function with the next, and some that nearly agree.
fn pairs() -> impl Iterator<Item = [Function; 2]> {
    let close = [
        ["as_float(x) * 0.1f", "as_float(x) * 0.1"],
        ["as_float(x) + 0.0f", "as_float(x)"],
        ["1.0f / as_float(x)", "1.0 / as_float(x)"],
        ["x / 3", "x / 3.0"],
        ["(int)x", "(int64_t)x"],
        ["x % 1001 ? x : 0", "x"],
    ];
    FUNCTIONS
        .array_windows()
        .copied()
        .chain(close)
        .map(|pair| pair.map(|text| text.parse().unwrap()))
}

fn comparisons_match_the_reference(context: &Context) {
    for [first, second] in pairs() {
        for_all(12, (inputs(), any::<bool>(), 1..40usize), |settings| {
            let mut job = Comparison::new(first.clone(), second.clone());
            (job.inputs, job.ignore_zero_sign, job.examples) = settings;
            assert_eq!(
                job.run(context, ()).unwrap().answer,
                job.run(&reference(), ()).unwrap().answer
            );
        });
    }
}

fn errors_match_the_reference(context: &Context) {
    for [first, second] in pairs() {
        for_all(20, inputs(), |inputs| {
            let mut job = ErrorSweep::new(first.clone(), second.clone());
            job.inputs = inputs;
            assert_eq!(
                job.run(context, ()).unwrap().answer,
                job.run(&reference(), ()).unwrap().answer
            );
        });
    }
}

on_every_device!(comparisons_match_the_reference, errors_match_the_reference);

#[test]
fn zeros_differ_unless_asked_and_nans_never_do() {
    let mut job =
        Comparison::new("as_float(x) + 0.0f".parse().unwrap(), "as_float(x)".parse().unwrap());
    job.inputs = 0x7fff_0000..=0x8000_ffff;
    let answer = job.run(&Context::new(), ()).unwrap().answer;
    assert_eq!((answer.differ, answer.first_difference), (1, Some(0x8000_0000)));
    job.ignore_zero_sign = true;
    assert_eq!(job.run(&Context::new(), ()).unwrap().answer.differ, 0);
}

#[test]
fn a_rounded_integer_is_half_an_ulp_off_at_the_first_tie() {
    let mut job = ErrorSweep::new("(float)x".parse().unwrap(), "(double)x".parse().unwrap());
    job.inputs = 0xff_0000..=0x101_0000;
    let answer = job.run(&Context::new(), ()).unwrap().answer;
    let worst = answer.max_ulp.unwrap();
    assert_eq!((worst.error, worst.input, answer.misrounded), (0.5, (1 << 24) + 1, 0));
}
