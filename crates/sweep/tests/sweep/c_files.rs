//! C files and the libraries made of them: their signatures, and what they do to the processor's settings.

use statemill_runtime::testing::reference;
use statemill_runtime::{Context, DeviceKind, Job, Result};
use statemill_sweep::{CSource, Comparison, ErrorSweep, Function, Inputs, Rounding, Signature};

const CODE: &str = "
#include <fenv.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
typedef float real;
static inline real third(real v) { volatile real w = v; return w / 3; }
float expf(float v) { return v; }
float leaves_up(float v) { volatile float w = third(v); fesetround(FE_UPWARD); return w; }
float sets_up(float v) { fesetround(FE_UPWARD); return third(v); }
int8_t mix(int8_t a, int8_t b) { return a * 3 - b; }
double ratio(double a, double b) { return a / b; }
uint16_t sign(uint16_t bits) { return bits >> 15; }
void thirds(const float* in, float* out, size_t n) { while (n--) out[n] = in[n] / 3; }
void sums(int n, const int16_t* a, const int16_t* b, int16_t* out) { while (n--) out[n] = a[n] - 2 * b[n]; }
void in_place(double* values, unsigned n) { while (n--) values[n] /= 3; }
float three(float a, float b, float c) { return a; }
#ifdef __FLT16_MAX__
_Float16 product(_Float16 a, _Float16 b) { return a * b; }
#endif
#if defined FLUSH && defined __x86_64__
__attribute__((constructor)) static void flush(void) { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); }
#endif
";

fn compile(name: &str, flags: &str, arguments: Option<&str>) -> Result<Function> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my code.c");
    std::fs::write(&path, CODE).unwrap();
    let mut source = CSource::new(path, name).with_flags(flags);
    source.arguments = arguments.map(|text| text.parse().unwrap());
    // SAFETY: the code is above.
    unsafe { Function::from_c(&source) }
}

fn differences(context: &Context, function: Function, expression: &str, inputs: &str) -> u64 {
    let job = Comparison::new(function, expression.parse().unwrap())
        .with_inputs(inputs.parse::<Inputs>().unwrap());
    job.run(context, ()).unwrap().answer.differ
}

#[test]
fn the_compiler_tells_the_signature() {
    for (name, arguments, expression, inputs) in [
        ("third", None, "as_float(x) / 3", "1.0..1.01"),
        ("expf", None, "as_float(x)", "1.0..1.01"),
        ("mix", None, "(int8_t)((x >> 8) * 3 - x)", ".."),
        ("ratio", Some("e4m3 a, int8_t b"), "as_e4m3(x >> 8) / (double)(int8_t)x", ".."),
        ("sign", Some("half h"), "x >> 15", ".."),
        ("thirds", None, "as_float(x) / 3", "0x3f800007..0x3f801009"),
        ("sums", None, "(int16_t)((x >> 16) - 2 * x)", "0xfffe0000.."),
        ("in_place", None, "as_float(x) / 3.0", "1.0..1.01"),
        #[cfg(target_os = "linux")]
        ("product", None, "f16(as_half(x >> 16) * as_half(x))", "0x3e010000..0x3e020000"),
    ] {
        let function = compile(name, "-O1", arguments).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!(differences(&Context::new(), function, expression, inputs), 0, "{name}");
    }
    for (name, expected) in [("three", "none of the usual signatures"), ("missing", "missing")] {
        let error = compile(name, "-O0", None).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_rounding_mode_stays_within_the_call_that_sets_it() {
    for context in [Context::new(), reference()] {
        let differ = |name| {
            differences(
                &context,
                compile(name, "-O1", None).unwrap(),
                "as_float(x) / 3",
                "0x3f800000..0x3f800c00",
            )
        };
        assert_eq!([differ("leaves_up"), differ("sets_up")], [0, 1024]);
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn only_a_library_that_flushes_subnormal_numbers_runs_so() {
    let function = compile("third", "-O1 -DFLUSH", None).unwrap();
    assert_eq!(
        differences(&Context::new(), function, "as_float(x) / 3", "0x800000..0x801000"),
        0x1000
    );
    assert!(std::hint::black_box(f32::MIN_POSITIVE) / 2.0 > 0.0);
}

#[test]
fn a_division_is_correctly_rounded_in_the_mode_that_it_is_called_in() {
    let job =
        ErrorSweep::new(compile("third", "-O1", None).unwrap(), "as_float(x) / 3".parse().unwrap());
    for rounding in [Rounding::Up, Rounding::Down, Rounding::Zero] {
        let job = job
            .clone()
            .with_rounding(rounding)
            .with_inputs("-1e-42..1e-42".parse::<Inputs>().unwrap());
        let report = job.run(&reference(), ()).unwrap();
        assert_eq!(
            (report.answer.correctly_rounded, report.run.device),
            (Some(true), DeviceKind::Reference)
        );
        assert_eq!(job.run(&Context::new(), ()).unwrap().answer, report.answer);
    }
}

#[test]
fn signatures_are_read_as_prototypes_or_refused_at_their_fault() {
    let read = |text: &str| {
        text.parse::<Signature>()
            .map(|signature| signature.to_string())
            .unwrap_or_else(|error| error.to_string())
    };
    assert_eq!(read("unsigned f(unsigned long x, const int n);"), "uint32_t(uint64_t, int32_t)");
    assert_eq!(
        read("int (size_t n, float out[], float const *restrict in)"),
        "void(uint64_t, float*, const float*)"
    );
    for (text, expected) in [
        (
            "float(long double)",
            "`long double` is no supported type in a signature\n    float(long double)\n          ^",
        ),
        ("void(float)", "`void` is no"),
        ("float(float, float, float)", "third number"),
        ("void(float*, float*, int)", "`const` arrays"),
        ("void(float, float*)", "`const` arrays"),
        ("float", "not a signature"),
    ] {
        assert!(read(text).contains(expected), "{}", read(text));
    }
}

#[test]
fn wide_arguments_reach_the_code() {
    let arguments = "double a, double b";
    let expression = Function::with_arguments("a / b", &arguments.parse().unwrap()).unwrap();
    let job = Comparison::new(compile("ratio", "-O2", Some(arguments)).unwrap(), expression)
        .with_inputs("a=1.0..1e9, b=-3.0..-0.1".parse::<Inputs>().unwrap());
    let answer = crate::wide::checked(&job.with_samples(5000).with_seed(1), &Context::new());
    assert!(answer.differ == 0 && answer.inputs > 5000);
}

#[test]
fn a_converter_may_keep_its_halves_in_integers() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("convert.cpp");
    let code = "#include <cstdint>\n#include <cstring>\nnamespace mine { template <int N> std::uint16_t \
        cut(float v) noexcept { std::uint32_t u; std::memcpy(&u, &v, 4); return u >> N; } }";
    std::fs::write(&path, code).unwrap();
    let load = |signature: &str| {
        let source = CSource::new(&path, "mine::cut<16>")
            .with_signature(signature.parse::<Signature>().unwrap());
        // SAFETY: the code is above.
        unsafe { Function::from_c(&source) }
    };
    let cut = load("bfloat16(float)").unwrap();
    assert_eq!(differences(&Context::new(), cut, "as_bfloat16(x >> 16)", "1.0..1.1"), 0);
    assert!(load("e4m3(float)").unwrap_err().to_string().contains("is a `uint16_t(float)`"));
}
