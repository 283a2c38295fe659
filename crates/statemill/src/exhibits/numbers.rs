//! Numbers as people read them.

use std::fmt::Display;

/// A whole number with commas between its thousands.
pub fn count(number: impl Display) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `number` of a `thing` whose plural adds an s.
pub fn counted(number: impl Display, thing: &str) -> String {
    let number = count(number);
    format!("{number} {thing}{}", if number == "1" { "" } else { "s" })
}

/// `value` rounded to `digits` significant digits, without trailing zeros.
pub fn rounded(value: f64, digits: usize) -> String {
    let value: f64 = format!("{value:.0$e}", digits - 1).parse().unwrap_or(value);
    if value == 0.0 || (1e-4..1e6).contains(&value.abs()) {
        value.to_string()
    } else {
        format!("{value:e}")
    }
}
