//! Pasted C: statements, functions, macros and the ways to reach a float's bits.

use statemill_expr::Expression;

fn assert_same(text: &str, expected: impl Fn(u32) -> f64) {
    let expression: Expression = text.parse().unwrap_or_else(|error| panic!("{error}"));
    for x in (0..40).chain((0..2000u32).map(|n| n.wrapping_mul(0x9e37_79b9))) {
        let (found, expected) = (expression.evaluate(x).to_f64(), expected(x));
        assert!(
            found == expected || found.is_nan() && expected.is_nan(),
            "{text} at {x:#x}: {found}, not {expected}"
        );
    }
}

#[test]
fn branches_blocks_and_early_returns() {
    assert_same("if (x > 5) x = 5; return x;", |x| x.min(5).into());
    assert_same("int y; if (x & 1) y = 2; else { int y2 = 3, z = y2 + 1; y = z; } y", |x| {
        if x & 1 == 1 { 2.0 } else { 4.0 }
    });
    assert_same("int y = 1; { int y = 5; y++; } --y; y", |_| 0.0);
    assert_same("if (x & 1) y = 1; else y = 2.5; y", |x| if x & 1 == 1 { 1.0 } else { 2.5 });
    assert_same(
        "int r; if (x < 9) { if (x & 1) return 1; r = 2; } else if (x < 20) return 3; else r = 4; r",
        |x| match x {
            0..9 => f64::from(2 - x % 2),
            9..20 => 3.0,
            _ => 4.0,
        },
    );
    assert_same("uint32_t a, b; a = b = x; a += 1, b >>= 1; return a ^= b;", |x| {
        (x.wrapping_add(1) ^ x >> 1).into()
    });
}

#[test]
fn a_file_is_its_last_function() {
    let text = "#include <stdint.h>\n#define MAGIC 0x5f3759df // a comment\ntypedef uint32_t u32;\n\
                static const float threehalfs = 1.5F;\nfloat rough(float);\n\
                static inline u32 top(float v) { return *(u32*)&v >> 1; }\n\
                float rough(float number) {\n  float y;\n  u32 i = MAGIC - top(number);\n\
                memcpy(&y, &i, sizeof y);\n  return y * (threehalfs - number * 0.5f * y * y);\n}\n";
    assert_same(text, |x| {
        let y = f32::from_bits(0x5f37_59df_u32.wrapping_sub(x >> 1));
        (y * (1.5 - f32::from_bits(x) * 0.5 * y * y)).into()
    });
    assert_same(
        "float f(float v) { union { float f; uint32_t i; } u = {v}; u.i &= 0x7fff0000; return u.f; }",
        |x| f32::from_bits(x & 0x7fff_0000).into(),
    );
    assert_same("uint8_t twice(uint8_t n) { return 2 * n; } twice(x) + 1", |x| {
        f64::from((x as u8).wrapping_mul(2)) + 1.0
    });
}

#[test]
fn builtins_are_the_compilers() {
    assert_same("__builtin_bswap32(x)", |x| x.swap_bytes().into());
    assert_same("__builtin_bswap64(x) >> 32", |x| x.swap_bytes().into());
    assert_same("__brev(x)", |x| x.reverse_bits().into());
    assert_same("_rotl(x, x >> 27)", |x| x.rotate_left(x >> 27).into());
    assert_same("__builtin_ffs(x) + __builtin_parity(x)", |x| {
        ((x.trailing_zeros() + 1) % 33 + x.count_ones() % 2).into()
    });
    assert_same("lrintf((x & 255) / 2.0f) + __builtin_fabsf(-M_LN2)", |x| {
        ((x & 255) as f32 / 2.0).round_ties_even().mul_add(1.0, std::f32::consts::LN_2).into()
    });
    assert_same("ilogb(as_double(x + 1ull))", |x| f64::from((u64::from(x) + 1).ilog2()) - 1074.0);
    assert_same("logbf(as_float(x & 0x3fffffff | 1))", |x| {
        libm::ilogbf(f32::from_bits(x & 0x3fff_ffff | 1)).into()
    });
    assert_same("abs(x)", |x| (x as i32).wrapping_abs().into());
    assert_same("abs(0ull - (x & 255))", |x| (x & 255).into());
}

#[test]
fn what_is_not_supported_is_pointed_at() {
    let doubling: String =
        (0..30).map(|n| format!("int f{}(int v) {{ return f{n}(v) & f{n}(v); }}", n + 1)).collect();
    let macros: String = (0..30).map(|n| format!("#define M{} M{n} M{n}\n", n + 1)).collect();
    for (text, expected) in [
        ("y = 0;\nfor (;;) y++;\ny", "line 2, column 1: `for` is not supported"),
        ("while (x) x >>= 1; x", "column 1: `while` is not"),
        ("float t[2] = {1, 2}; t[0] = 3; t[0]", "column 27"),
        ("float* p = 0; x", "column 6: a pointer is not"),
        ("#define TWICE(v) v + v\nTWICE(x)", "a macro with parameters"),
        ("#ifdef FAST\nx", "`#ifdef` is not"),
        ("int y; if (x) y = 1; y", "column 22: `y` may have no value"),
        ("int y = 0; x && (y = 1)", "an assignment within"),
        ("(y = 1) + x", "`y` is no variable"),
        ("x ^= 1;", "expected a value, not the end"),
        ("int f(int v) { if (v) return 1; }", "may end without a `return`"),
        ("int f(int v) { return f(v); }", "nested more than 256"),
        ("int n = 0; int f(int v) { n += v; return n; }", "cannot change a global"),
        ("int f(int v) { static int n = 0; return n; }", "`static`"),
        ("float f(double a, double b, float c) { return a; }", "160 bits in all"),
        ("float v = x; *(long*)&v", "cannot be read as a int64_t"),
        ("float v; memcpy(&v, &x, 2); v", "another size"),
        (&format!("int f0(int v) {{ return 1; }} {doubling}"), "operations"),
        (&macros, "tokens"),
        (&"{".repeat(300), "nested more than 256"),
        (&"if (x) ".repeat(300), "nested more than 256"),
    ] {
        let error = text.parse::<Expression>().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
