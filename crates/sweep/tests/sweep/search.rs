//! The best constants, against a sweep of every candidate.

use statemill_runtime::{Context, Job, on_every_device};
use statemill_sweep::{
    Avalanche, Comparison, ErrorResult, ErrorSweep, Function, Histogram, Inputs,
};

use crate::wide::checked;

fn varying(text: &str, constants: &[&str]) -> Function {
    let constants = Vec::from_iter(constants.iter().map(|constant| constant.parse().unwrap()));
    Function::varying(text, None, &constants).unwrap()
}

fn dropping_candidates_changes_no_answer(context: &Context) {
    const ROOT: &str = "bf16(as_float(K - (x >> 1) & 0xffff0000) * (1 + C / 256.0f))";
    let sweep = |function| {
        let inputs: Inputs = "0x3f80ff00..0x3f820100".parse().unwrap();
        ErrorSweep::new(function, "1 / as_float(x)".parse().unwrap()).with_inputs(inputs)
    };
    let root = ROOT.replace('K', "0x5f3e0000 + (K << 15)");
    let candidates = (0..6).flat_map(|k| (-2..2).map(move |c| [k, c]));
    let answers = Vec::from_iter(candidates.map(|[k, c]| {
        let text = root.replace('K', &k.to_string()).replace('C', &c.to_string());
        ([k, c], sweep(text.parse().unwrap()).run(&Context::new(), ()).unwrap().answer)
    }));
    type Score = fn(&ErrorResult) -> f64;
    let scores: [(&str, Score); 3] = [
        ("max_ulp.error", |answer| answer.max_ulp.unwrap().error),
        ("max_relative.error", |answer| answer.max_relative.unwrap().error),
        ("misrounded", |answer| answer.misrounded as f64),
    ];
    for (key, score) in scores {
        let (best, expected) =
            answers.iter().min_by(|a, b| score(&a.1).total_cmp(&score(&b.1))).unwrap();
        let job = sweep(varying(&root, &["K=0..6", "C=-2..2"])).with_minimize(key);
        let answer = job.run(context, ()).unwrap().answer;
        assert_eq!(
            ["K", "C"].map(|name| answer.coverage.best[name].to_f64() as i32),
            *best,
            "{key}"
        );
        assert_eq!((answer.max_ulp, answer.misrounded), (expected.max_ulp, expected.misrounded));
    }
}

fn a_tie_goes_to_the_lowest(context: &Context) {
    let job = Comparison::new("x / 7".parse().unwrap(), varying("x * M >> 20", &["M=0..3000000"]));
    let answer = job.with_inputs(0..=999).run(context, ()).unwrap().answer;
    // 2^20 / 7 is 149796.6, and the next 150 do as well.
    assert_eq!((answer.differ, answer.coverage.best["M"].to_bits()), (0, 149_797));
}

fn any_key_of_any_sweep_can_be_least(context: &Context) {
    let hash = |multiplier: &str| format!("x = x * {multiplier} & 255; x ^ x >> 4");
    let bias = |&multiplier: &u64| {
        let job = Avalanche::new(hash(&multiplier.to_string()).parse().unwrap()).with_bits(8);
        job.run(&Context::new(), ()).unwrap().answer.bias.to_bits()
    };
    let job = Avalanche::new(varying(&hash("M"), &["M=70..90"])).with_bits(8);
    assert_eq!(
        checked(&job, context).coverage.best["M"].to_bits(),
        (70..90).min_by_key(bias).unwrap()
    );
    let job = Histogram::new(varying("abs(x - C)", &["C=40..60"]))
        .with_inputs(0..=100)
        .with_minimize("max");
    assert_eq!(checked(&job, context).coverage.best["C"].to_bits(), 50);
}

on_every_device!(
    dropping_candidates_changes_no_answer,
    a_tie_goes_to_the_lowest,
    any_key_of_any_sweep_can_be_least
);

#[test]
fn a_candidate_cannot_win_by_giving_nan() {
    let best = |constants| {
        let function = varying("x > K ? NAN : x + K / 8.0f", &[constants]);
        let job = ErrorSweep::new(function, "x + 0.0".parse().unwrap()).with_inputs(0..=9);
        let report = job.with_minimize("max_absolute.error").run(&Context::new(), ());
        report
            .map(|report| report.answer.coverage.best["K"].to_bits())
            .map_err(|error| error.to_string())
    };
    assert_eq!(best("K=0..20"), Ok(9));
    assert!(best("K=0..9").unwrap_err().contains("no candidate"));
}

#[test]
fn a_constant_that_is_not_used_is_refused() {
    let job = Avalanche::new(varying("K = 3; x * K", &["K=0..9"])).with_bits(4);
    assert!(
        job.run(&Context::new(), ()).unwrap_err().to_string().contains("no expression uses `K`")
    );
}
