//! Random expressions on every device, against the plain evaluator.

use fearless_simd::Simd;
use proptest::prelude::*;
use statemill_expr::blocks::{Evaluator, LANES};
use statemill_expr::{Expression, Type, cuda};
use statemill_runtime::backend::Backend;
use statemill_runtime::gpu::{Buffer, Source};
use statemill_runtime::simd::SimdTask;
use statemill_runtime::testing::{assert_compiles, for_all};
use statemill_runtime::{Context, on_every_device};

/// Blocks that hold zero, infinity, NaNs, subnormal numbers and the ends of the integers.
const FIRST_INPUTS: [u32; 5] =
    [0xffff_fe00, 0x7fff_fe00, 0x7f7f_fe00, 0x4f00_0000 - 512, 0xbf7f_fe00];
const TYPES: [&str; 6] = ["int", "unsigned", "int64_t", "uint64_t", "float", "double"];
const OPERATORS: [&str; 18] = [
    "+", "-", "*", "/", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "%", "&", "|", "^", "<<",
    ">>",
];

const KERNEL: &str = r#"
    #include "function.cuh"
    extern "C" __global__ void __launch_bounds__(1024) fill(u64* out, u32 first) {
        out[threadIdx.x] = to_bits(evaluate(first + threadIdx.x));
    }"#;

fn source(expression: &Expression) -> Source {
    cuda::add_function(Source::new("fill.cu", KERNEL), expression)
}

struct OneBlock<'a>(&'a Expression, u32);

impl SimdTask for OneBlock<'_> {
    type Output = Vec<u64>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Vec<u64> {
        let mut evaluator = Evaluator::new(self.0);
        // The second block shows whether the first one disturbed anything.
        evaluator.evaluate(12345);
        let block = evaluator.evaluate(self.1);
        match Type::of(self.0).width() {
            32 => block.lanes::<u32>().iter().map(|&bits| bits.into()).collect(),
            _ => block.lanes().to_vec(),
        }
    }
}

fn check(context: &Context, text: &str) {
    let expression: Expression = text.parse().unwrap();
    for first in FIRST_INPUTS {
        let values = match Backend::of(context).unwrap() {
            Backend::Cpu(cpu) => cpu.vectorized(OneBlock(&expression, first)),
            Backend::Gpu(gpu) => {
                let kernel = gpu.load(&source(&expression)).unwrap().kernel("fill").unwrap();
                let out = Buffer::<u64>::zeroed(&gpu, LANES).unwrap();
                // SAFETY: the arguments match, and the kernel writes one block.
                unsafe { kernel.launch(1, &[&out, &first]) }.unwrap();
                out.read(LANES).unwrap()
            }
            Backend::Reference => unreachable!("the reference is what we compare with"),
        };
        for (offset, bits) in (0..).zip(values) {
            let x = first.wrapping_add(offset);
            let (found, expected) = (Type::of(&expression).value(bits), expression.evaluate(x));
            let both_nan = found.to_f64().is_nan() && expected.to_f64().is_nan();
            assert!(found == expected || both_nan, "{text} at {x:#x}: {found}, not {expected}");
        }
    }
}

/// One expression for each type that mixes the results of all its operators and conversions.
fn every_operator() -> impl Iterator<Item = String> {
    TYPES.into_iter().map(|ty| {
        let is_float = ty == "float" || ty == "double";
        let operand =
            |bits: &str| format!("({ty}){}({bits})", if is_float { "as_float" } else { "(int)" });
        let (a, b) = (operand("x"), operand("x % 3 ? x * 0x9e3779b9u : x % 5 - 2"));
        let binary = OPERATORS[..if is_float { 12 } else { 18 }].iter().flat_map(|symbol| {
            [&b, "3", "0", "-1"].map(|right| format!("{a} {symbol} ({ty}){right}"))
        });
        let converted =
            TYPES.iter().flat_map(|to| [&a, &b].map(|operand| format!("({to}){operand}")));
        let terms = binary.chain(converted).chain([format!("-{a}"), format!("x & 1 ? {a} : {b}")]);
        terms.fold("0ull".into(), |sum, term| {
            format!("({sum}) * 31 + (uint64_t)({term}) + as_uint({term})")
        })
    })
}

fn expressions() -> impl Strategy<Value = String> {
    let leaves = [
        "x",
        "(int)x",
        "as_float(x)",
        "(x >> 8)",
        "(x & 0xffff)",
        "0",
        "-1",
        "35u",
        "0.1f",
        "1e300",
        "INT64_MIN",
        "NAN",
    ];
    let leaf = prop::sample::select(leaves.to_vec()).prop_map(String::from);
    let prefixes =
        ["-", "!", "~", "as_uint", "as_float", "(int8_t)", "(uint16_t)"].map(String::from);
    let prefixes: Vec<_> = prefixes.into_iter().chain(TYPES.map(|ty| format!("({ty})"))).collect();
    let tree = leaf.prop_recursive(5, 24, 3, move |inner| {
        prop_oneof![
            3 => (prop::sample::select(prefixes.clone()), inner.clone()).prop_map(|(prefix, a)| format!("{prefix}({a})")),
            5 => (inner.clone(), prop::sample::select(OPERATORS.to_vec()), inner.clone())
                .prop_map(|(a, symbol, b)| format!("({a} {symbol} {b})")),
            1 => [inner.clone(), inner.clone(), inner].prop_map(|[a, b, c]| format!("({a} ? {b} : {c})")),
        ]
    });
    tree.prop_filter("it must be well typed", |text| text.parse::<Expression>().is_ok())
}

fn every_operator_matches_the_reference(context: &Context) {
    every_operator().for_each(|text| check(context, &text));
    check(context, "as_float(x) * 1.1f + 0.3f");
    check(context, "as_float(x) * 1.1 - as_float(x)");
}

fn random_expressions_match_the_reference(context: &Context) {
    for_all(200, expressions(), |text| check(context, &text));
}

on_every_device!(every_operator_matches_the_reference, random_expressions_match_the_reference);

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_operator() {
    every_operator().for_each(|text| assert_compiles(&source(&text.parse().unwrap())));
}
