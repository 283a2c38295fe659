//! Random expressions on every device, against the plain evaluator.

use proptest::prelude::*;
use statemill_expr::blocks::{Inputs, LANES, Program};
use statemill_expr::{Expression, Format, Rounding, cuda};
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::{Buffer, Pointer, Source};
use statemill_runtime::testing::{assert_compiles, for_all};
use statemill_runtime::{Context, Device, on_every_device};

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
    template <class T> __device__ T chosen(T value) { return value; }
    __device__ double chosen(Three three) { return three.values[OUTPUT]; }
    struct Arguments { u64* out; u32 first; };
    extern "C" __global__ void __launch_bounds__(1024) fill(const Arguments job) {
        const u32 x = job.first + threadIdx.x;
        job.out[threadIdx.x] = to_bits(chosen(evaluate(x & ~255u, x & 255u)));
    }"#;

#[derive(Clone, Copy)]
#[repr(C)]
struct Arguments<'a> {
    out: Pointer<'a, u64>,
    first: u32,
}

fn source(expression: &Expression, output: usize) -> Source {
    let body = cuda::definitions(expression);
    let result = if cuda::outputs(expression) == 1 { "auto" } else { "Three" };
    let function = format!(
        "#include \"expression.cuh\"\nstruct Three {{ double values[3]; }};\n\
         __device__ {result} evaluate(u32 high, u32 low) {{\n{body}}}"
    );
    cuda::add_operators(Source::new("fill.cu", KERNEL))
        .constant("u32 OUTPUT", output)
        .header("function.cuh", function)
}

fn one_block(cpu: &Cpu, expression: &Expression, output: usize, first: u32) -> Vec<u64> {
    let program = Program::keeping_outputs(expression);
    program.generate(cpu);
    let mut scratch = Vec::new();
    // The second block shows whether the first one disturbed anything.
    for first in [12345, first] {
        program.evaluate(
            cpu,
            &mut scratch,
            Inputs { lanes: LANES, first, parameters: &[] },
            &mut [],
        );
    }
    let block = program.output(&scratch, output);
    match expression.ty().width() {
        32 => block.lanes::<u32>().iter().map(|&bits| bits.into()).collect(),
        _ => block.lanes().to_vec(),
    }
}

fn check(context: &Context, text: &str) {
    check_output(context, &text.parse().unwrap(), 0, text);
}

fn check_output(context: &Context, expression: &Expression, output: usize, text: &str) {
    for first in FIRST_INPUTS {
        let values = match Backend::of(context).unwrap() {
            Backend::Cpu(cpu) => one_block(&cpu, expression, output, first),
            Backend::Gpu(gpu) => {
                let kernel = gpu.load(&source(expression, output)).unwrap().kernel("fill").unwrap();
                let out = Buffer::<u64>::zeroed(&gpu, LANES).unwrap();
                // SAFETY: the arguments match, and the kernel writes one block.
                unsafe { kernel.enqueue(1, Arguments { out: out.pointer(), first }) }.unwrap();
                out.read(LANES).unwrap()
            }
            Backend::Reference => unreachable!("the reference is what we compare with"),
        };
        for (offset, bits) in (0..).zip(values) {
            let x = first.wrapping_add(offset);
            let found = expression.ty().value(bits);
            let expected = expression.evaluate_all(&[x.into()]).nth(output).unwrap();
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

/// One expression for each width that mixes the results of all its exact functions.
fn every_exact_function() -> impl Iterator<Item = String> {
    [("f", "float", "as_uint", "x"), ("", "double", "as_uint64", "(uint64_t)x << x % 40")].into_iter().map(|(f, real, bits, integer)| {
        let unary = "sqrt floor ceil trunc round rint fabs".split(' ').flat_map(|name| [format!("{name}{f}(a)"), format!("{name}{f}(c)")]);
        let binary = "fmin fmax copysign fmod remainder nextafter fdim".split(' ').map(|name| format!("{name}{f}(a, b)"));
        let counts = ["popcount", "clz", "ctz"].map(|name| format!("{name}({integer})"));
        let others = [format!("fma{f}(a, b, c)"), format!("ldexp{f}(b, 9 * c)"), "f16(b)".into(), "bf16(b)".into()];
        let others = others.into_iter().chain(Format::ALL.map(Format::name).into_iter().flat_map(|ty| {
 [format!("({ty})({real})b"), format!("({ty})(c / 3)"), format!("as_{ty}(x * 0x9e3779b9u >> 9)")]}));
        let terms = unary.chain(binary).chain(counts).chain(others).map(|term| format!("sum = sum * 31 + {bits}(({term}) * 1);"));
        let start = "a = as_float(x); b = as_float(x * 0x9e3779b9u); c = (int16_t)x / 4.0f; sum = 0ull;";
        format!("{start} {} sum", terms.collect::<String>())
    })
}

fn expressions() -> impl Strategy<Value = String> {
    let leaves = [
        "x",
        "(int)x",
        "as_float(x)",
        "(x >> 8)",
        "(x & 0xffff)",
        "(float)x",
        "(float)(0xf7ffffbf & x)",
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
    every_operator().chain(every_exact_function()).for_each(|text| check(context, &text));
    check(
        context,
        "as_half(x >> 16) + as_bfloat16(x) + as_e4m3(x >> 33) + (x >> 3 & 77) * 0.1f + (x >> 9) * 3u",
    );
    check(context, "as_float(x) * 1.1f + 0.3f");
    check(context, "as_float(x) * 1.1 - as_float(x)");
    check(context, "(x >> 5 << 5) * 3 + ((int)x >> 7 << 7) + (x >> 3 << 4) + (-1ll * x >> 9 << 9)");
    check(context, "(float)(double)(float)(as_float(x) * 1.1) - (float)(double)as_float(x)");
}

/// The CPU has other loops for a comparison that is a condition than for one that is a number.
fn conditions_match_the_reference(context: &Context) {
    for ty in TYPES {
        let operand = |bits: &str| format!("({ty})as_float({bits})");
        let (a, b) = (operand("x"), operand("x % 3 ? x * 0x9e3779b9u : x ^ (x & 1) << 31"));
        let sides = [("a", "b"), ("a", "0"), ("-1", "b")];
        let comparisons = OPERATORS[4..10]
            .iter()
            .flat_map(|symbol| sides.map(|(left, right)| format!("{left} {symbol} {right}")));
        let logic =
            ["a", "!(a < b)", "a < b && b", "a > 1 || !b", "(a < 0) ^ (b < 0)", "(a < b) & x"];
        let conditions = comparisons.chain(logic.map(String::from));
        let choices = ["a : b", "-7 : b", "a : 3", "1 : 2"].into_iter().cycle();
        let terms = conditions.zip(choices).map(|(condition, choices)| {
            format!("sum = sum * 31 + ({condition} ? 1 : 0) + as_uint64((double)({condition} ? {choices}));")
        });
        check(context, &format!("a = {a}; b = {b}; sum = 0ull; {} sum", String::from_iter(terms)));
    }
}

fn bounds_match_the_reference(context: &Context) {
    let text =
        "w = as_float(x * 0x9e3779b9u); sqrt(fabs(v / w + 0.1) * v * 0x1p-900) * w * 0x1p1000";
    let real = crate::reals::real(text, Rounding::Nearest).unwrap();
    (0..3).for_each(|output| check_output(context, real.bounds(), output, text));
    if context.device() == Device::Cpu {
        let text = "pow(fabs(sin(v)), atan(v)) + erfc(v)";
        let real = crate::reals::real(text, Rounding::Nearest).unwrap();
        check_output(context, &real.bounds_for_cpu(), 0, text);
    }
}

fn random_expressions_match_the_reference(context: &Context) {
    for_all(200, expressions(), |text| check(context, &text));
}

on_every_device!(every_operator_matches_the_reference, bounds_match_the_reference);
on_every_device!(unemulated: conditions_match_the_reference, random_expressions_match_the_reference);

#[test]
#[ignore = "needs NVRTC"]
fn nvrtc_compiles_every_operator() {
    let library = "exp exp2 expm1 cbrt log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh \
                   acosh atanh erf erfc tgamma lgamma exp10 rsqrt rcbrt sinpi cospi erfinv erfcinv normcdf normcdfinv";
    let intrinsics = "__expf __exp10f __logf __log2f __log10f __sinf __cosf __tanf __frsqrt_rn";
    let names = library
        .split(' ')
        .flat_map(|name| [name.into(), format!("{name}f")])
        .chain(intrinsics.split(' ').map(String::from));
    let calls = names.map(|name| format!("{name}(x) + ")).collect::<String>()
        + "__powf(__fdividef(x, 3), powf(hypot(x, 1), atan2f(x, 2)))";
    every_operator()
        .chain(every_exact_function())
        .chain([calls])
        .for_each(|text| assert_compiles(&source(&text.parse().unwrap(), 0)));
}
