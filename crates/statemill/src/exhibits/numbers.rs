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

/// The labels of an axis from `low` to `high`. Either all have an exponent, or none has.
pub fn ticks(low: f64, high: f64, digits: usize) -> impl Fn(&f64) -> String {
    let is_plain = (1e-3..1e6).contains(&low.abs().max(high.abs()));
    move |&value| {
        let value: f64 = format!("{value:.0$e}", digits - 1).parse().unwrap_or(value);
        // Ticks are sums of steps, which may just miss 0.
        if value.abs() < 1e-9 * (high - low) {
            "0".into()
        } else if is_plain {
            value.to_string()
        } else {
            format!("{value:e}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_axis_keeps_one_notation() {
        assert_eq!([1e-9, 5e5, 1.5e6].map(|tick| ticks(0.0, 2e6, 6)(&tick)), ["0", "5e5", "1.5e6"]);
        assert_eq!([5e-5, 2e-3].map(|tick| ticks(0.0, 2e-3, 6)(&tick)), ["0.00005", "0.002"]);
    }
}
