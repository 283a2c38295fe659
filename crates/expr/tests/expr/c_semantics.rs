//! What expressions mean, and how bad ones are refused.

use statemill_expr::Expression;
use statemill_expr::Type::{self, *};

fn check(cases: &[(&str, u32, Type, u64)]) {
    for &(text, x, ty, bits) in cases {
        assert_eq!(text.parse::<Expression>().unwrap().evaluate(x), ty.value(bits), "{text}");
    }
}

/// The types and bits are those of GCC 12 on x86-64 with `-ffp-contract=off`.
#[test]
fn defined_cases_match_a_c_compiler() {
    check(&[
        ("1 + 2 * 3 - 4 / 3 % 2 << 2 | 1 ^ 7 & 5", 0, I32, 0x1c),
        ("x - 1 < 0", 0, I32, 0x0),
        ("-1 < x", 5, I32, 0x0),
        ("-1L < x", 5, I32, 0x1),
        ("2147483648", 0, I64, 0x80000000),
        ("0x80000000", 0, U32, 0x80000000),
        ("-0x80000000", 0, U32, 0x80000000),
        ("4294967296u", 0, U64, 0x100000000),
        ("017 + 0b101 + 1ll", 0, I64, 0x15),
        ("1 ? x : -1.0f", 7, F32, 0x40e00000),
        ("x ? 1 : x > 2 ? 2 : 3u", 0, U32, 0x3),
        ("(int)x / 7 + (int)x % 7", 0xffffffec, I32, 0xfffffff8),
        ("(int)x >> 4", 0x80000000, I32, 0xf8000000),
        ("x << 4ull", 0xf0000001, U32, 0x10),
        ("(uint8_t)x - 300", 0x1ff, I32, 0xffffffd3),
        ("(short)x", 0x18000, I32, 0xffff8000),
        ("(_Bool)0.5 + !x + (x && 0.0) + (x || 0)", 3, I32, 0x2),
        ("~(uint16_t)x", 1, I32, 0xfffffffe),
        ("(unsigned long long)(int)x * 3", 0xffffffff, U64, 0xfffffffffffffffd),
        ("(float)x", 0xffffff7f, F32, 0x4f7fffff),
        ("(float)x", 0xffffff80, F32, 0x4f800000),
        ("(float)0x8000008000000001ull", 0, F32, 0x5f000001),
        ("x * 0x1p-32f + 0x1p-33f", 0xffffff7f, F32, 0x3f7fffff),
        ("x / 3.0f", 0xa, F32, 0x40555555),
        ("x / 3.", 0xa, F64, 0x400aaaaaaaaaaaab),
        ("(int)-2.9f", 0, I32, 0xfffffffe),
        ("1.00000005960464477539063f", 0, F32, 0x3f800001),
        ("0x1.000001p0f", 0, F32, 0x3f800000),
        ("0x1.000003p0f", 0, F32, 0x3f800002),
        ("0x1.0000010000000000000000000000000001p0f", 0, F32, 0x3f800001),
        ("0x.8p-148f", 0, F32, 0x1),
        ("0x1p-150f", 0, F32, 0x0),
        ("0x1.8p-150f", 0, F32, 0x1),
        ("0x1.ffffffp127f", 0, F32, 0x7f800000),
        ("0x1.fffffffffffff8p-1023", 0, F64, 0x10000000000000),
        ("0XAp+1", 0, F64, 0x4034000000000000),
        ("-0.0f", 0, F32, 0x80000000),
        ("as_uint(as_float(x) * 0.5f)", 3, U32, 0x2),
        ("as_uint(1)", 0, U32, 0x3f800000),
        ("UINT32_MAX * FLT_EPSILON /* comment */ * M_PI", 0, F64, 0x409921fb54442d18),
    ]);
}

#[test]
fn undefined_cases_follow_the_manual() {
    check(&[
        ("INT_MAX + (int)x", 1, I32, 0x8000_0000),
        ("7 / x", 0, U32, 0xffff_ffff),
        ("-7 / (int)x", 0, I32, 0xffff_ffff),
        ("7 % x", 0, U32, 7),
        ("INT_MIN / (int)x", u32::MAX, I32, 0x8000_0000),
        ("INT_MIN % (int)x", u32::MAX, I32, 0),
        ("1 << x", 33, I32, 2),
        ("1ull << (int)x", u32::MAX, U64, 1 << 63),
        ("(int)1e10", 0, I32, 0x7fff_ffff),
        ("(uint32_t)-1.5f", 0, U32, 0),
        ("(int64_t)NAN", 0, I64, 0),
        ("(uint8_t)257.5", 0, I32, 1),
        ("as_uint(0.0f / x)", 0, U32, 0x7fc0_0000),
        ("as_uint(as_float(x) + 1)", 0xff80_0123, U32, 0x7fc0_0000),
        ("as_uint(x ? -as_float(x) : 1)", 0xff80_0123, U32, 0x7f80_0123),
    ]);
}

#[test]
fn errors_point_at_the_column() {
    let deep = "(".repeat(300);
    let long: String = (0..3000).map(|n| format!("x * {n} + ")).collect();
    for (text, expected) in [
        ("x + frob(x)", "column 5: there is no function `frob`\n    x + frob(x)\n        ^"),
        ("x); } void k() { (0", "column 2: expected an operator, not `)`"),
        ("1.5f & x", "column 6: `&` takes integers, not a float"),
        ("(quad)x", "column 2: `quad` is no known value or type"),
        ("x +", "expected a value, not the end"),
        ("x ? 1", "expected `:`"),
        ("--x", "not `--`"),
        ("é", "not `é`"),
        ("09", "`09` is not a number"),
        ("1f", "`1f` is not a number"),
        ("0x1.8", "`0x1.8` is not a number"),
        ("18446744073709551615", "is not a number that a C type holds"),
        (&deep, "nested more than 256 deep"),
        (&"~".repeat(300), "nested more than 256 deep"),
        (&long, "more than 4000 operations"),
        (&" ".repeat(100_001), "may be 100000 bytes long"),
    ] {
        let error = text.parse::<Expression>().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn the_deepest_allowed_nesting_fits_a_thread_stack() {
    let text = "(1||1&&1|1^1&1==1<1<<1+1*".repeat(256) + "x" + &")".repeat(256);
    check(&[(&text, 0, I32, 1)]);
}
