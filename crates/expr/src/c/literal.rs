//! C's numeric literals and named constants, on a machine where `long` has 64 bits.

use std::f64::consts;

use crate::value::{FLOAT_NAN, Type, Value};

/// Each has its name, its nearest double, and its true value.
const IRRATIONALS: [(&str, f64, &str); 13] = [
    ("M_E", consts::E, "exp(1)"),
    ("M_LOG2E", consts::LOG2_E, "1 / log(2)"),
    ("M_LOG10E", consts::LOG10_E, "1 / log(10)"),
    ("M_LN2", consts::LN_2, "log(2)"),
    ("M_LN10", consts::LN_10, "log(10)"),
    ("M_PI", consts::PI, "acos(-1)"),
    ("M_PI_2", consts::FRAC_PI_2, "M_PI / 2"),
    ("M_PI_4", consts::FRAC_PI_4, "M_PI / 4"),
    ("M_1_PI", consts::FRAC_1_PI, "1 / M_PI"),
    ("M_2_PI", consts::FRAC_2_PI, "2 / M_PI"),
    ("M_2_SQRTPI", consts::FRAC_2_SQRT_PI, "2 / sqrt(M_PI)"),
    ("M_SQRT2", consts::SQRT_2, "sqrt(2)"),
    ("M_SQRT1_2", consts::FRAC_1_SQRT_2, "1 / sqrt(2)"),
];

/// The value of a macro from `stdint.h`, `limits.h`, `float.h` or `math.h`.
pub fn named(name: &str) -> Option<Value> {
    Some(match name {
        "INT32_MAX" | "INT_MAX" => Type::I32.value(i32::MAX as u64),
        "INT32_MIN" | "INT_MIN" => Type::I32.value(i32::MIN as u64),
        "UINT32_MAX" | "UINT_MAX" => Type::U32.value(u64::MAX),
        "INT64_MAX" => Type::I64.value(i64::MAX as u64),
        "INT64_MIN" => Type::I64.value(i64::MIN as u64),
        "UINT64_MAX" => Type::U64.value(u64::MAX),
        "FLT_MAX" => Value::float(f32::MAX),
        "FLT_MIN" => Value::float(f32::MIN_POSITIVE),
        "FLT_EPSILON" => Value::float(f32::EPSILON),
        "DBL_MAX" => Value::double(f64::MAX),
        "DBL_MIN" => Value::double(f64::MIN_POSITIVE),
        "DBL_EPSILON" => Value::double(f64::EPSILON),
        "INFINITY" => Value::float(f32::INFINITY),
        "NAN" => Type::F32.value(FLOAT_NAN.into()),
        "INT8_MAX" | "SCHAR_MAX" => Type::I32.value(i8::MAX as u64),
        "INT8_MIN" | "SCHAR_MIN" => Type::I32.value(i8::MIN as u64),
        "UINT8_MAX" | "UCHAR_MAX" => Type::I32.value(u8::MAX.into()),
        "INT16_MAX" | "SHRT_MAX" => Type::I32.value(i16::MAX as u64),
        "INT16_MIN" | "SHRT_MIN" => Type::I32.value(i16::MIN as u64),
        "UINT16_MAX" | "USHRT_MAX" => Type::I32.value(u16::MAX.into()),
        "CHAR_BIT" => Type::I32.value(8),
        "FLT_TRUE_MIN" => Type::F32.value(1),
        "DBL_TRUE_MIN" => Type::F64.value(1),
        "HUGE_VALF" => Value::float(f32::INFINITY),
        "HUGE_VAL" => Value::double(f64::INFINITY),
        "false" => Type::I32.value(0),
        "true" => Type::I32.value(1),
        _ => Value::double(IRRATIONALS.iter().find(|(known, ..)| *known == name)?.1),
    })
}

/// The true value of a macro of `math.h`, in C.
pub fn real_formula(name: &str) -> Option<&'static str> {
    IRRATIONALS.iter().find(|(known, ..)| *known == name).map(|&(.., formula)| formula)
}

/// The true value of a decimal `double`, in C, unless it is the `nearest` double itself.
pub fn as_fraction(text: &str, nearest: f64) -> Option<String> {
    /// No double has more significant digits.
    const MOST_DIGITS: usize = 767;
    let text = text.replace('\'', "").to_ascii_lowercase();
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let exponent = exponent.parse::<i64>().ok()?.checked_sub(fraction.len() as i64)?;
    let digits = format!("0{whole}{fraction}");
    let held = format!("{nearest:.MOST_DIGITS$e}").replace('.', "");
    if held.split('e').next()?.trim_matches('0') == digits.trim_matches('0') {
        return None;
    }
    let mut formula = String::from("double n = 0; ");
    for chunk in digits.as_bytes().chunks(9) {
        let chunk = str::from_utf8(chunk).ok()?;
        formula += &format!(
            "n = n * {} + {}; ",
            10u32.pow(chunk.len() as u32),
            chunk.parse::<u32>().ok()?
        );
    }
    Some(format!("{formula}n * exp10({exponent})"))
}

/// The value of a number, if it is well formed and some type holds it.
pub fn number(text: &str) -> Option<Value> {
    let text = text.replace('\'', "").to_ascii_lowercase();
    let (unsuffixed, ty) =
        text.strip_suffix('f').map_or((&*text, Type::F64), |rest| (rest, Type::F32));
    if let Some(digits) = text.strip_prefix("0x") {
        if digits.contains('p') { hex_float(&unsuffixed[2..], ty) } else { integer(digits, 16) }
    } else if let Some(digits) = text.strip_prefix("0b") {
        integer(digits, 2)
    } else if !text.contains(['.', 'e']) {
        integer(&text, if text.starts_with('0') { 8 } else { 10 })
    } else if ty == Type::F32 {
        unsuffixed.parse().ok().map(Value::float)
    } else {
        unsuffixed.parse().ok().map(Value::double)
    }
}

/// The first type that the suffix allows and the value fits. Plain decimals are never unsigned.
fn integer(text: &str, radix: u32) -> Option<Value> {
    let digits = text.trim_end_matches(['u', 'l']);
    let value = u64::from_str_radix(digits, radix).ok()?;
    let candidates: &[Type] = match (&text[digits.len()..], radix == 10) {
        ("", true) => &[Type::I32, Type::I64],
        ("", false) => &[Type::I32, Type::U32, Type::I64, Type::U64],
        ("u", _) => &[Type::U32, Type::U64],
        ("l" | "ll", true) => &[Type::I64],
        ("l" | "ll", false) => &[Type::I64, Type::U64],
        ("ul" | "lu" | "ull" | "llu", _) => &[Type::U64],
        _ => return None,
    };
    candidates.iter().map(|ty| ty.value(value)).find(|typed| typed.integer() == value.into())
}

/// Rounds to nearest, as C does. The crates for this refuse or truncate digits that do not fit.
fn hex_float(text: &str, ty: Type) -> Option<Value> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut significand = None;
    for digit in whole.chars().chain(fraction.chars()) {
        let (digit, so_far) = (u128::from(digit.to_digit(16)?), significand.unwrap_or(0u128));
        // Far below the rounding position it only matters whether any digit is set.
        let is_full = so_far >> 100 != 0;
        significand =
            Some(if is_full { so_far | u128::from(digit != 0) } else { so_far << 4 | digit });
        exponent += if is_full { 4 } else { 0 };
    }
    let significand = significand?;
    let Some(top_bit) = significand.checked_ilog2() else { return Some(ty.value(0)) };

    let (fraction_bits, least_exponent, infinity) =
        if ty == Type::F32 { (23, -149, 0xff << 23) } else { (52, -1074, 0x7ff << 52) };
    let last_place = (exponent + i64::from(top_bit) - fraction_bits).max(least_exponent);
    let rounded = match (last_place - exponent).min(127) {
        dropped @ ..=0 => significand << -dropped,
        dropped => {
            (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped
        }
    };
    // The leading bit carries into the exponent field, which also covers subnormal numbers.
    let bits = (((last_place - least_exponent) as u128) << fraction_bits) + rounded;
    Some(ty.value(bits.min(infinity) as u64))
}
