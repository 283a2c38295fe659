//! Functions and named values, against Rust's own arithmetic.

use half::{bf16, f16};
use statemill_expr::{Expression, Maths};

/// Every exponent, with the fractions around the ties of both narrow formats.
fn floats() -> impl Iterator<Item = u32> {
    let fractions = [
        0, 1, 0xfff, 0x1000, 0x1001, 0x3000, 0x8000, 0x1_8000, 0x40_0000, 0x7f_efff, 0x7f_f000,
        0x7f_8000,
    ];
    (0..512).flat_map(move |high| fractions.map(|fraction| high << 23 | fraction))
}

fn assert_same(text: &str, expected: impl Fn(u32) -> f64) {
    let expression: Expression = text.parse().unwrap();
    for x in floats() {
        let (found, expected) = (expression.evaluate(x).to_f64(), expected(x));
        assert!(
            found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(),
            "{text} at {x:#x}: {found}, not {expected}"
        );
    }
}

#[test]
fn narrow_floats_round_to_nearest_even() {
    assert_same("f16(as_float(x))", |x| f16::from_f32(f32::from_bits(x)).into());
    assert_same("(bfloat16)as_float(x)", |x| bf16::from_f32(f32::from_bits(x)).into());
    assert_same("as_half(x >> 16)", |x| f16::from_bits((x >> 16) as u16).into());
    assert_same("as_bfloat16(x >> 16)", |x| bf16::from_bits((x >> 16) as u16).into());
    assert_same("as_e5m2(x >> 23)", |x| f16::from_bits((x >> 23 << 8) as u16).into());
    assert_same("e4m3(as_e4m3(x >> 23)) == as_e4m3(x >> 23)", |x| {
        f64::from(x >> 23 & 0x7f != 0x7f)
    });
    assert_same("e4m3(464) + as_e4m3(1) + isnan(e4m3(464.001))", |_| 449.0 + 2f64.powi(-9));
    // Through a float this would round twice, and end at 1.
    assert_same("(half)(1 + 0x1p-11 + 0x1p-40)", |_| 1.0 + 2f64.powi(-10));
}

#[test]
fn composed_functions_are_c_s() {
    let real = f32::from_bits;
    assert_same("ldexpf(1.7f, (int)(x >> 23) - 300)", |x| {
        libm::ldexpf(1.7, (x >> 23) as i32 - 300).into()
    });
    assert_same("ldexp(0x1.fffffffffffffp900, 200 - 5 * (int)(x >> 23))", |x| {
        libm::ldexp(f64::MAX / 2f64.powi(123), 200 - 5 * (x >> 23) as i32)
    });
    assert_same("fmaxf(as_float(x), 2)", |x| if real(x) > 2.0 { real(x).into() } else { 2.0 });
    assert_same("copysign(3, as_float(x & ~0x400000 & ~0x800000))", |x| {
        if x >> 31 == 1 { -3.0 } else { 3.0 }
    });
    assert_same("isinf(as_float(x)) + 2 * isfinite(as_float(x)) + 4 * signbit(as_float(x))", |x| {
        (u32::from(real(x).is_infinite()) + 2 * u32::from(real(x).is_finite()) + 4 * (x >> 31))
            .into()
    });
    assert_same("clz(x) + 100 * ctz(x) + abs((int8_t)x)", |x| {
        (x.leading_zeros() + 100 * x.trailing_zeros() + u32::from((x as i8).unsigned_abs())).into()
    });
}

#[test]
fn variables_keep_their_types() {
    assert_same(
        "x ^= x >> 16; uint8_t low = x; low += 200; const float u = low; return u / 2;",
        |x| f64::from(((x ^ x >> 16) as u8).wrapping_add(200)) / 2.0,
    );
    let error = "u = 1; floot v = u; v".parse::<Expression>().unwrap_err().to_string();
    assert!(error.starts_with("expression, column 8: `floot`"), "{error}");
}

#[test]
fn an_expression_knows_whose_maths_it_uses() {
    for (text, maths) in [
        ("sqrt(x) + fmod(x, 3)", Maths::Exact),
        ("logf(2)", Maths::OfDevice),
        ("log(__expf(x))", Maths::GpuOnly),
    ] {
        assert_eq!(text.parse::<Expression>().unwrap().maths().0, maths);
    }
}
