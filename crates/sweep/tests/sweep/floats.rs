//! Narrow formats, typed inputs and exact error sweeps.

use statemill_runtime::parts::{Shard, Share};
use statemill_runtime::testing::reference;
use statemill_runtime::{Context, Job, SplitJob, on_every_device};
use statemill_sweep::{
    ErrorResult, ErrorSweep, Expectable, Expectations, Function, Histogram, Inputs, Rounding,
};

fn job(arguments: &str, function: &str, reference: &str, inputs: &str) -> ErrorSweep {
    let [function, reference] = [function, reference]
        .map(|text| Function::with_arguments(text, &arguments.parse().unwrap()).unwrap());
    ErrorSweep::new(function, reference).with_inputs(inputs.parse::<Inputs>().unwrap())
}

fn answer(job: &ErrorSweep) -> ErrorResult {
    job.run(&Context::new(), ()).unwrap().answer
}

fn typed_and_exact_sweeps_match_the_reference(context: &Context) {
    for job in [
        job("half a", "f16(1 / a)", "1.0 / a", "..").with_exact(false),
        job("bfloat16 a", "bf16(a * 0.1f)", "a * 0.1", "-3.0..=inf").with_exact(true),
        job("e4m3 a, e5m2 b", "e4m3(a * b)", "a * b", "..").with_rounding(Rounding::Zero),
        job("e5m2 a, int8_t n", "e5m2(a / n)", "sqrt(a * a) / n + 0.1", "0x3000..0x5000")
            .with_rounding(Rounding::Up),
        job("int16_t n", "n / 3", "n / 3.0", "-9000..9000").with_rounding(Rounding::Down),
        job("float v", "v * v", "v * v", "1.8446e19f..1.8448e19f").with_rounding(Rounding::Down),
    ] {
        assert_eq!(
            job.run(context, ()).unwrap().answer,
            job.run(&reference(), ()).unwrap().answer,
            "{job:?}"
        );
    }
}

/// Every result is a float, which bounds in doubles cannot show. They are too many for one launch.
fn undecided_inputs_are_settled(context: &Context) {
    let job = job("float v", "x % 1000 == 7 ? 0 : v", "v / 3 * 3", "1.0..1.015")
        .with_rounding(Rounding::Up);
    let answer = job.run(context, ()).unwrap().answer;
    assert_eq!(
        (answer.inputs, answer.misrounded, answer.first_misrounded),
        (125_830, 126, Some(1_065_354_007))
    );
}

/// A function that returns its tiny argument is a correctly rounded sine only upward.
fn a_directed_mode_sees_what_no_double_does(context: &Context) {
    let misrounded = |rounding| {
        job("float v", "v", "sin(v)", "0x10000000..0x10004000")
            .with_rounding(rounding)
            .run(context, ())
            .unwrap()
            .answer
            .misrounded
    };
    assert_eq!([Rounding::Up, Rounding::Down].map(misrounded), [0, 0x4000]);
}

/// `exp2f` is the device's own, and rounding it to a half hides any difference in its last bits.
fn a_sample_has_signed_errors(context: &Context) {
    let job = job("half v", "f16(exp2f(v) * 0.99f)", "exp2(v)", "1.0..1.004");
    let mut report = job.run(context, ()).unwrap();
    job.add_sample(context, &mut report).unwrap();
    let sample = &report.answer.sample;
    assert_eq!((sample.len(), sample[0]), (5, [1.0, -10.0]));
    assert!(sample.iter().all(|[_, error]| (-11.0..-9.0).contains(error)), "{sample:?}");
}

on_every_device!(
    a_sample_has_signed_errors,
    typed_and_exact_sweeps_match_the_reference,
    undecided_inputs_are_settled,
    a_directed_mode_sees_what_no_double_does
);

#[test]
fn a_narrow_result_is_measured_in_its_own_ulp() {
    let halves = answer(&job("half a", "f16(sqrtf(a))", "sqrt(a)", "..").with_exact(true));
    assert_eq!(
        (halves.output_type, halves.inputs, halves.correctly_rounded),
        ("half", 1 << 16, Some(true))
    );
    assert!((0.499..0.5).contains(&halves.max_ulp.unwrap().error));
    let exponents =
        Vec::from_iter(halves.by_exponent.iter().map(|row| (row.negative, row.exponent)));
    assert_eq!(
        exponents,
        Vec::from_iter((-15..=15).map(|exponent| (false, exponent)).chain([(true, -15)]))
    );
    for (function, ty) in [
        ("a > 0 ? -bf16(a) : 0", "bfloat16"),
        ("a > 0 ? f16(a) : 0.1f", "float"),
        ("(float)a", "float"),
    ] {
        assert_eq!(answer(&job("half a", function, "a", "0")).output_type, ty);
    }
}

/// The counts are MPFR's.
#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn rounding_twice_is_caught_where_a_double_hides_it() {
    let twice = job("float v", "(float)log(v)", "log(v)", "0x41178fe0..0x41178ff0");
    assert_eq!(answer(&twice.clone().with_exact(false)).misrounded, 0);
    let exact = answer(&twice);
    assert!(exact.max_ulp.unwrap().error > 0.5);
    assert_eq!((exact.misrounded, exact.first_misrounded), (1, Some(0x4117_8feb)));
    assert_eq!(exact.witnesses.values["0x41178feb"]["v"].to_bits(), 0x4117_8feb);
}

#[test]
fn a_reference_that_cancels_is_refused_before_the_work() {
    let error = job("float v", "v", "v - sin(v)", "..")
        .with_exact(true)
        .run(&Context::new(), ())
        .unwrap_err();
    assert!(error.is_limit() && error.help().unwrap().contains("log1p"), "{error}");
}

#[test]
fn a_wide_integer_is_rounded_once_to_a_narrow_format() {
    let (power, gap) = (2f64.powi(60), 2f64.powi(53));
    for (text, expected) in [
        ("bf16((1ull << 60) + (1ull << 52) + x)", [power, power + gap]),
        ("bf16(-(1ll << 60) - (1ll << 52) - x)", [-power - gap, -power]),
        ("bf16((1ll << 60) + (3ll << 52) - x)", [power + gap, power + 2.0 * gap]),
        ("f16(x - 3ll)", [-3.0, -2.0]),
    ] {
        let job = Histogram::new(text.parse().unwrap()).with_inputs(0..=1);
        let answer = job.run(&Context::new(), ()).unwrap().answer;
        assert_eq!([answer.min, answer.max].map(|end| end.unwrap().to_f64()), expected, "{text}");
    }
}

#[test]
fn ranges_of_numbers_have_the_values_between_their_ends() {
    for (arguments, inputs, count, least, greatest) in [
        ("half v", "1.0..2.0", 1024, 1.0, 2.0 - 2f64.powi(-10)),
        ("half v", "-1.0..=1.0", 2 * 0x3c01, -1.0, 1.0),
        ("half v", "0.0..1", 0x3c00, 0.0, 1.0 - 2f64.powi(-11)),
        ("half v", "-1..0", 0x3c00, -1.0, -(2f64.powi(-24))),
        ("half v", "6e4f..", 174, 60000.0, f64::INFINITY),
        ("e4m3 v", "-inf..=inf", 254, -448.0, 448.0),
        ("int8_t v", "-3..=2", 6, -3.0, 2.0),
        ("float v", "0.1", 1, 0.1f32.into(), 0.1f32.into()),
        ("float v", "-0x1p-148..0x1p-148f", 5, -(2f64.powi(-148)), 2f64.powi(-149)),
        ("half v", "0..10", 0x4900, 0.0, 10.0 - 2f64.powi(-7)),
        ("half v", "0x3c00..0x3c01", 1, 1.0, 1.0),
        ("int8_t v", "..5", 133, -128.0, 4.0),
        ("uint32_t v", "1e3..1.5e3", 500, 1000.0, 1499.0),
    ] {
        let function = Function::with_arguments("v", &arguments.parse().unwrap()).unwrap();
        let job = Histogram::new(function).with_inputs(inputs.parse::<Inputs>().unwrap());
        let job: Histogram = serde_json::from_value(serde_json::json!(job)).unwrap();
        let share = |number| Share::default().with_shard(Shard::new(number, 3).unwrap());
        let parts =
            [1, 2, 3].map(|number| job.run_part(&Context::new(), (), &share(number)).unwrap());
        let answer = Histogram::merge(&parts).unwrap().answer;
        let found = (
            answer.counts.iter().sum::<u64>() + answer.below + answer.above,
            answer.min.unwrap().to_f64(),
            answer.max.unwrap().to_f64(),
        );
        assert_eq!((answer.inputs, found), (count, (count, least, greatest)), "{inputs}");
    }
    for inputs in ["2.0..1.0", "0x10..1.0", "nan", "1.0..two", ""] {
        assert!(inputs.parse::<Inputs>().is_err(), "{inputs}");
    }
}

#[test]
fn an_error_gate_fails_on_mismatches_that_it_does_not_mention() {
    let holds = |function: &str, conditions: &[&str]| {
        let answer = answer(&job("half a", function, "a", "1.0..2.0"));
        Expectations::new(conditions.iter().copied())
            .unwrap()
            .judge(&answer)
            .unwrap()
            .iter()
            .all(|outcome| outcome.holds)
    };
    let gate = "max_ulp.error <= 0.5";
    assert!(holds("a", &[gate]));
    assert!(
        !holds("a > 1.5 ? NAN : a", &[gate])
            && !holds("a > 1.5 ? INFINITY : a", &[gate, "nan_mismatches == 0"])
    );
    assert!(holds("a > 1.5 ? NAN : a", &[gate, "nan_mismatches < 512"]));
    assert!(!holds("NAN", &[gate, "nan_mismatches > 0"]));
}

/// The numbers in `json`, as [`Expectable::keys`] spells their keys.
fn numeric_keys(json: &serde_json::Value, path: &str) -> Vec<String> {
    use serde_json::Value::{Array, Null, Object, String};
    match json {
        Object(fields) => fields
            .iter()
            .flat_map(|(key, value)| numeric_keys(value, &format!("{path}.{key}")))
            .collect(),
        Array(items) => {
            items.iter().flat_map(|item| numeric_keys(item, &format!("{path}.#"))).collect()
        }
        String(text) if !text.starts_with("0x") && text != "inf" => Vec::new(),
        Null => Vec::new(),
        _ => vec![path[1..].into()],
    }
}

#[test]
fn a_job_knows_the_keys_of_its_answer_and_survives_serde() {
    fn check<J>(job: J)
    where
        J: for<'a> Job<Input<'a> = (), Answer: serde::Serialize>
            + Expectable
            + serde::Serialize
            + serde::de::DeserializeOwned,
    {
        let job: J = serde_json::from_str(&serde_json::to_string(&job).unwrap()).unwrap();
        let answer = serde_json::to_string(&job.run(&Context::new(), ()).unwrap().answer).unwrap();
        let found = std::collections::BTreeSet::from_iter(numeric_keys(
            &serde_json::from_str(&answer).unwrap(),
            "",
        ));
        assert_eq!(found, job.keys().into_iter().collect());
        assert!(
            Expectations::new(["onse == 0"]).unwrap().check_job(&Context::new(), &job).is_err()
        );
    }
    let function = |text: &str| text.parse::<Function>().unwrap();
    let wild = || function("x == 9 ? NAN : x == 8 ? INFINITY : x / 2 - 1.0f");
    check(Histogram::new(wild()).with_inputs(0..=9).with_distinct(true).with_cdf("x"));
    check(statemill_sweep::Comparison::new(wild(), function("x")).with_inputs(0..=9));
    check(ErrorSweep::new(wild(), function("x")).with_inputs(0..=9).with_exact(true));
    check(statemill_sweep::Avalanche::new(function("x / 2")).with_bits(3).with_distinct(true));
}
