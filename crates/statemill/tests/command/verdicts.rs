//! Functions with planted bugs, swept as a hurried user would. None may pass.

use std::process::Command;

use crate::common::Folder;

/// Builds `name.so` from `code`, as its author might.
fn build(folder: &Folder, name: &str, code: &str) {
    folder.write("source.c", code);
    let mut compiler = Command::new("cc");
    compiler.args(["-O1", "-fno-builtin", "-shared", "-fPIC", "-o"]);
    compiler.args([folder.path(&format!("{name}.so")), folder.path("source.c")]);
    // Some authors forget it.
    compiler.args((name != "unlinked").then_some("-lm"));
    assert!(compiler.status().unwrap().success());
}

/// The line passes with the `right` text in place of `@`. With the `wrong` one it exits with `code`,
/// and says `finding`.
fn assert_caught(folder: &Folder, line: &str, [right, wrong]: [&str; 2], code: i32, finding: &str) {
    folder.output(&format!("sweep {}", line.replace('@', right)));
    let ran = folder.run(&format!("sweep {}", line.replace('@', wrong)));
    let says_it = ran.out.contains(finding) || ran.err.contains(finding);
    assert!(ran.code == Some(code) && says_it, "{line} with {wrong}: {ran:?}");
}

#[test]
fn bugs_in_expressions_are_caught() {
    let folder = Folder::new();
    let error = |arguments: &str, reference: &str, inputs: &str, condition: &str| {
        format!(
            "error --arguments '{arguments}' '@' --reference '{reference}' --inputs {inputs} --expect '{condition}'"
        )
    };
    let (close, proved) = ("max_ulp.error <= 4", "misrounded == 0");
    for (line, functions, finding) in [
        // Cancellation, which a reference in floats would share.
        (error("float v", "v*v-1.0", "1.0..1.01", close), ["(v-1)*(v+1)", "v*v-1"], "2046"),
        (error("float v", "1-cos(v)", "1e-9..1.001e-9", close), ["v*v/2", "1-cosf(v)"], "FAILED"),
        (
            error("float v", "exp2(v)-1", "1e-30..1.001e-30", close),
            ["v*0.69314718f", "exp2f(v)-1"],
            "FAILED",
        ),
        (
            error("float v", "log2(1+v)", "1e-30..1.001e-30", close),
            ["v*1.442695f", "log2f(1+v)"],
            "FAILED",
        ),
        // Overflow, which a reference in doubles would share.
        (
            error("half v", "log(1+exp(v))", "1000..2000", close),
            ["v", "f16(logf(1+expf(v)))"],
            "inf_mismatches",
        ),
        (
            error("half v", "exp(v)/(1+exp(v))", "1000..2000", close),
            ["f16(1)", "expf(v)/(1+expf(v))"],
            "nan_mismatches",
        ),
        // An approximation that is only good among the ten least numbers.
        (error("half v", "sin(v)", "0..10", close), ["f16(sinf(v))", "v"], "FAILED"),
        // Rounding twice, which only shows past the digits of a double.
        (
            error("float v", "log(v)", "0x41178feb", proved),
            ["0x1.1fcbcep+1f", "(float)log((double)v)"],
            "misrounded = 1",
        ),
        (
            error("float v", "log(v)", "0x41178feb", "max_ulp.error <= 0.5"),
            ["0x1.1fcbcep+1f", "(float)log((double)v)"],
            "FAILED",
        ),
        // A lost sign of zero, and a tie that goes the wrong way.
        (error("half v", "-v", "..", proved), ["(-v)", "f16(0 - v)"], "misrounded = 1"),
        (
            error("half v", "v", "0..100", proved),
            ["(int)rintf(v)", "(int)(v + 0.5f)"],
            "misrounded = 50",
        ),
        // A sampler that gives NaN once, which no extreme shows.
        (
            "histogram '@' --inputs 0..99 --expect 'max <= 1'".into(),
            ["x / 99.0f", "x / (float)x"],
            "nan = 1",
        ),
        // A magic multiplier that is too short.
        (
            "compare x/7 '@' --inputs 0..99999".into(),
            ["x * 4908534053ull >> 35", "x * 9363 >> 16"],
            "0x00003336",
        ),
    ] {
        assert_caught(&folder, &format!("{line} --device cpu"), functions, 1, finding);
    }
}

#[test]
fn questions_that_would_hide_a_bug_are_refused() {
    let folder = Folder::new();
    let square = "error --arguments 'half v' v*v --reference v*v";
    for (line, forms, cause) in [
        ("compare 'fabsf(@)' 'fabsf(-@)' --inputs 1.0..1.001", ["as_float(x)", "x"], "as_float(x)"),
        (
            "histogram 'sqrtf(2 * @ + 1)' --inputs 1.0..1.001",
            ["as_uint(as_float(x))", "x"],
            "their bits",
        ),
        ("histogram --arguments 'half v' 'sqrtf(@)'", ["v", "x"], "write `v`"),
        ("histogram --arguments 'int8_t n' n --inputs @", ["0..128", "0..256"], "hexadecimal"),
        ("histogram --arguments 'half a, half b' a*b --inputs @", ["0x0..0x10", "0..10"], "any of"),
        (
            "error --arguments 'half v' 'pow(v, 1/3)' --reference 'pow(v, @/3)'",
            ["1.0", "1"],
            "1 / 3 is 0",
        ),
        (&format!("{square} --expect 'max_relative.error < @'"), ["0x1p-20", "2^-20"], "0x1p-20"),
        (&format!("{square} --expect '0 <= max_ulp.error @ <= 1'"), ["&& misrounded", ""], "&&"),
        (
            "histogram x%2 --inputs 0..9 --expect '@ones / inputs < 0.9'",
            ["(double)", ""],
            "4 / 9 is 0",
        ),
    ] {
        assert_caught(&folder, line, forms, 2, cause);
    }
}

#[test]
fn what_is_not_exact_proves_only_what_its_margin_allows() {
    let folder = Folder::new();
    let few = "--arguments 'float v' --inputs 0.5..0.501 --device cpu";
    for (job, conditions, doubt) in [
        (
            "'sinh(v)' --reference 'sinh(v)' --no-exact",
            ["max_relative.error < 1e-12", "max_ulp.error <= 1"],
            "margins.max_ulp = 32",
        ),
        (
            "'v - tgamma(v)' --reference 'v - tgamma(v)'",
            ["inputs > 0", "max_relative.error < 1e-6"],
            "margins.max_relative = inf",
        ),
        (
            "'(float)tgamma(v)' --reference 'tgamma(v)'",
            ["max_ulp.error < 0.6", "misrounded == 0"],
            "exact = false",
        ),
        (
            "'sqrtf(v)' --reference 'sqrt(v)' --no-exact",
            ["max_ulp.error < 0.6", "correctly_rounded"],
            "exact = false",
        ),
    ] {
        assert_caught(&folder, &format!("error {job} {few} --expect '@'"), conditions, 1, doubt);
    }
    let wide =
        folder.answer(&format!("sweep error v*v-0.25f --reference v*v-0.25f --no-exact {few}"));
    assert!(wide["max_ulp"]["error"].as_f64() > Some(1000.0));
}

#[test]
fn bugs_in_libraries_are_caught() {
    let folder = Folder::new();
    let maths = "#include <math.h>\n";
    build(
        &folder,
        "own",
        "float expf(float v) { return 1 + v; } float f(float v) { return expf(v); }",
    );
    build(&folder, "system", &format!("{maths} float f(float v) {{ return expf(v); }}"));
    build(&folder, "unlinked", &format!("{maths} float f(float v) {{ return expf(v); }}"));
    build(
        &folder,
        "hidden",
        &format!(
            "{maths} static float sinhf_(float v) {{ return v; }} float f(float v) {{ return logf(sinhf_(v)); }}"
        ),
    );
    let hash = |factor| format!("unsigned f(unsigned x) {{ return x * {factor}; }}");
    build(&folder, "three", &hash(3));
    build(&folder, "five", &hash(5));
    let floats = "--signature 'float(float)' --inputs 1.0..1.001 'expf(as_float(x))'";
    for (line, forms, code, finding) in [
        (format!("compare --library @.so --symbol f {floats}"), ["system", "own"], 1, "differ"),
        (format!("compare --library @.so --symbol f {floats}"), ["unlinked", "own"], 1, "differ"),
        (
            format!("compare --library @ --symbol expf {floats}"),
            ["libm.so.6", "hidden.so"],
            2,
            "does not export `expf`",
        ),
        (
            "compare --library three.so --library @ --symbol f --inputs 0..99".into(),
            ["three.so --signature 'int(int)'", "five.so"],
            2,
            "--signature",
        ),
    ] {
        assert_caught(&folder, &line, forms, code, finding);
    }
}

#[test]
fn code_that_ends_its_process_is_named_with_its_input() {
    let folder = Folder::new();
    folder.write(
        "f.c",
        "#include <assert.h>\n#include <stdio.h>\n#include <stdlib.h>\n\
         int f(int x) { static volatile int kept; kept = x; if (x == 300000) { BUG; } return kept; }",
    );
    let line = "compare x --c f.c --function f --inputs 0..2e6 --json --cflags '-D\"BUG=@\"'";
    for (bug, manner) in [
        ("exit(0)", "exit code 0"),
        ("assert(!x)", "SIGABRT"),
        ("*(volatile int*)0 = 1", "SIGSEGV"),
        ("return f(x) + kept", "SIGSEGV"),
    ] {
        let finding = "at x = 0x000493e0 (called with 300000)";
        let ran = folder.run(&format!("sweep {}", line.replace('@', bug)));
        assert!(
            ran.code == Some(2) && ran.err.contains(manner) && ran.err.contains(finding),
            "{ran:?}"
        );
    }
    let printed = folder.output(&format!("sweep {}", line.replace('@', "putchar(33); fflush(0)")));
    assert!(printed.starts_with('{'), "{printed}");
}

#[test]
fn stored_work_never_answers_for_another_build() {
    let folder = Folder::new();
    let rebuild = |offset: u32| {
        build(&folder, "f", &format!("int f(int x) {{ return x + {offset}; }}"));
        folder.write("offset.h", format!("#define OFFSET {offset}"));
    };
    folder.write("f.c", "#include \"offset.h\"\nint f(int x) { return x + OFFSET; }");
    for (name, code) in [
        ("a", "--library f.so --symbol f --signature 'int(int)'"),
        ("b", "--c f.c --function f --cflags -g"),
    ] {
        let line = format!("sweep compare x {code} --inputs 0..99");
        rebuild(0);
        folder.output(&format!("{line} --checkpoint {name}"));
        folder.write("first", folder.output(&format!("{line} --shard 1/2")));
        folder.write("second", folder.output(&format!("{line} --shard 2/2")));
        folder.output("merge first second");
        rebuild(1);
        folder.run(&format!("{line} --checkpoint {name}")).fails(2, "fingerprint");
        folder.write("second", folder.output(&format!("{line} --shard 2/2")));
        folder.run("merge first second").fails(2, "fingerprint");
    }
}
