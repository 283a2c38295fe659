//! Arguments of more than 32 bits, samples of them, and rises and falls.

use std::fmt::Debug;

use statemill_runtime::parts::{Shard, Share};
use statemill_runtime::testing::reference;
use statemill_runtime::{Context, Job, SplitJob, on_every_device};
use statemill_sweep::{Comparison, ErrorSweep, Function, Histogram, Inputs};

fn of(text: &str, arguments: &str) -> Function {
    Function::with_arguments(text, &arguments.parse().unwrap()).unwrap()
}

fn inputs(text: &str) -> Inputs {
    text.parse().unwrap()
}

/// The answer, which must be that of the plain algorithm.
pub fn checked<J>(job: &J, context: &Context) -> J::Answer
where
    J: for<'a> Job<Input<'a> = (), Answer: PartialEq + Debug>,
{
    let answer = job.run(context, ()).unwrap().answer;
    // As text, a NaN equals itself.
    assert_eq!(format!("{answer:?}"), format!("{:?}", job.run(&reference(), ()).unwrap().answer));
    answer
}

/// Arguments, ranges that cross binades and signs, a function, and one that is nearly the same.
const SPACES: [[&str; 4]; 6] = [
    ["float a, float b", "a=0.999998..1.000002, b=-1e-43..1e-43", "a * b + a", "a * (b + 1)"],
    ["uint64_t n", "0xfffff000..0x100001000", "(uint32_t)(n / 7)", "n * 0x24924925 >> 32"],
    ["int64_t n, bool b", "n=-700..700", "(float)n / 3 + b", "n * (1 / 3.0f) + b"],
    ["half a, e2m1 b, float c", "a=1.9..2.1, c=3.0", "f16(a * b + c)", "a * b + c"],
    [
        "uint32_t n, uint16_t k",
        "n=5..9, k=3..771",
        "(float)(n * 800 + k) / 7500",
        "(n * 800 + k) / 7500.0",
    ],
    ["double v", "0x3feffffffffffe00..0x3ff0000000000200", "v * (1.0 / 3)", "v / 3"],
];

fn whole_spaces_match_the_reference(context: &Context) {
    for [arguments, ranges, first, second] in SPACES {
        let [first, second] = [first, second].map(|text| of(text, arguments));
        let histogram = Histogram::new(first.clone()).with_mean(true).with_distinct(true);
        assert!(checked(&histogram.with_inputs(inputs(ranges)), context).coverage.exhaustive);
        checked(
            &Comparison::new(first.clone(), second.clone()).with_inputs(inputs(ranges)),
            context,
        );
        checked(&ErrorSweep::new(first, second).with_inputs(inputs(ranges)), context);
    }
}

fn samples_match_the_reference(context: &Context) {
    for (arguments, first, second) in [
        ("double v", "v * (1.0 / 3)", "v / 3"),
        ("half a, e4m3 b, int16_t n", "(float)(a * b + n)", "a * b + n"),
        ("uint64_t n", "(float)n", "(double)n"),
    ] {
        let [first, second] = [first, second].map(|text| of(text, arguments));
        let ranges = match arguments {
            "double v" => "-1e3..1e3",
            "uint64_t n" => "n=0..",
            _ => "a=1..2, b=1..4",
        };
        let (seed, samples) = (Some(7), Some(1500));
        let mut job = Comparison::new(first.clone(), second.clone()).with_inputs(inputs(ranges));
        (job.seed, job.samples) = (seed, samples);
        assert!(!checked(&job, context).coverage.exhaustive);
        let mut job = ErrorSweep::new(first, second).with_inputs(inputs(ranges));
        (job.seed, job.samples) = (seed, samples);
        assert_ne!(checked(&job, context).correctly_rounded, Some(true));
    }
}

fn steps_are_counted_in_order_of_value(context: &Context) {
    let steps = |text, arguments, range| {
        let job =
            Histogram::new(of(text, arguments)).with_inputs(inputs(range)).with_monotonic(true);
        let answer = checked(&job, context);
        (answer.rises.unwrap(), answer.falls.unwrap(), answer.first_rise, answer.first_fall)
    };
    // Both zeros are inputs, and their squares are equal.
    assert_eq!(steps("v * v", "half v", ".."), (0x7c00, 0x7c00, Some(0), Some(0xfc00)));
    assert_eq!(steps("n % 100", "int64_t n", "0..1000"), (990, 9, Some(0), Some(99)));
    assert_eq!(steps("n == 5 ? NAN : -n", "int8_t n", ".."), (0, 253, None, Some(0x80)));
}

on_every_device!(
    whole_spaces_match_the_reference,
    samples_match_the_reference,
    steps_are_counted_in_order_of_value
);

#[test]
fn shards_of_a_space_merge_to_the_whole() {
    let job = Histogram::new(of("n % 1000 * a", "int64_t n, float a"))
        .with_inputs(inputs("n=-5000..5000, a=0.5"))
        .with_monotonic(true);
    let context = Context::new();
    let share = |number| Share::default().with_shard(Shard::new(number, 7).unwrap());
    let parts =
        Vec::from_iter((1..=7).map(|number| job.run_part(&context, (), &share(number)).unwrap()));
    assert_eq!(Histogram::merge(&parts).unwrap().answer, checked(&job, &context));
}

#[test]
fn a_sample_has_the_edges_and_the_listed_cases() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cases.wc");
    std::fs::write(&path, "# hard ones\n0x1.234p+3,0x1p-2 # ERANGE\n\n").unwrap();
    let differ = |condition: &str| {
        let functions = [condition, "0"].map(|text| of(text, "float a, float b"));
        let job = Comparison::default().with_functions(functions).with_samples(10).with_seed(1);
        job.with_inputs_from(&path).run(&Context::new(), ()).unwrap().answer.differ
    };
    assert_eq!(differ("a == 0x1.234p+3f && b == 0.25f"), 1);
    assert_eq!(differ("a == -FLT_MAX && b == 0x1.000002p-70f"), 1);
    assert_eq!(differ("a == 0x1.236p+3f"), 0);
    std::fs::write(&path, "id;B;A\r\n1;0.25;0x1.236p+3\r\n").unwrap();
    assert_eq!(differ("a == 0x1.236p+3f && b == 0.25f"), 1);
}

#[test]
fn a_climb_finds_more_than_its_draws() {
    // A peak of 1 at 1.3, which no draw comes near.
    let peak = of("1 / (1 + 1e6 * fabs(v - 1.3))", "double v");
    let job = ErrorSweep::new(peak, of("0.0", "double v")).with_inputs(inputs("1.0..2.0"));
    let answer = job.with_samples(20_000).with_seed(1).run(&Context::new(), ()).unwrap().answer;
    assert!(answer.max_absolute.unwrap().error > 0.9);
}

#[test]
fn a_closure_gets_a_column_for_each_argument() {
    let arguments = "int64_t n, float a";
    let sum = Function::from_columns("sum", arguments.parse().unwrap(), |columns, values| {
        for ((value, &n), &a) in values.iter_mut().zip(&columns[0]).zip(&columns[1]) {
            *value = n as i64 as f32 + f32::from_bits(a as u32);
        }
        Ok(())
    });
    let job =
        Comparison::new(sum, of("n + a", arguments)).with_inputs(inputs("n=-9..9, a=1.0..1.001"));
    assert_eq!(checked(&job, &Context::new()).differ, 0);
    let narrow = Function::from_fn("x", |x| x).taking(arguments.parse().unwrap());
    let job = Histogram::new(narrow).with_inputs(inputs("n=0, a=1.0"));
    assert!(job.run(&Context::new(), ()).unwrap_err().to_string().contains("cannot take"));
}

#[test]
fn too_many_inputs_need_a_sample() {
    let error = Histogram::new(of("v", "double v")).run(&Context::new(), ()).unwrap_err();
    assert!(error.is_limit() && error.to_string().contains("1.8e19 inputs"));
}
