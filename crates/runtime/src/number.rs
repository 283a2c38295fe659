//! Numbers as people write them.

use serde::{Serialize, Serializer};

use crate::text::quote;
use crate::{Error, Result};

/// Reads a probability: `0.25`, `2.5e-1`, `1/4` or `25%`.
pub fn parse_probability(text: &str) -> Result<f64> {
    let number = |part: &str| part.trim().parse::<f64>().ok().filter(|value| value.is_finite());
    let value = match (text.split_once('/'), text.trim_end().strip_suffix('%')) {
        (Some((above, below)), _) => number(above).zip(number(below)).map(|(a, b)| a / b),
        // Moving the exponent rounds once, so 12.3% is exactly what 0.123 is.
        (None, Some(percent)) => number(&format!("{}e-2", percent.trim()))
            .or_else(|| number(percent).map(|value| value / 100.0)),
        (None, None) => number(text),
    };
    let refuse = |why: &str| Err(Error::input(format!("{} {why}", quote(text))));
    let mut leading_digits = text.chars().take_while(|c| !matches!(c, 'e' | 'E' | '/'));
    match value {
        None => refuse("is not a probability such as 0.25, 1/4 or 25%"),
        Some(value) if !(0.0..=1.0 + ROUNDING).contains(&value) => {
            refuse("is not a probability from 0 to 1")
        }
        Some(0.0) if leading_digits.any(|c| matches!(c, '1'..='9')) => {
            refuse("is too small a probability to tell from 0")
        }
        Some(value) => Ok(value.abs().min(1.0)),
    }
}

/// Programs that add probabilities up write 1.0000000000000002 for 1.
const ROUNDING: f64 = 1e-12;

/// Reads a whole number: `1000000`, `1_000_000`, `1e6`, `2.5e9`, `2^20` or `0xff`.
pub fn parse_count<T: TryFrom<u128>>(text: &str) -> Result<T> {
    let digits = text.trim().replace('_', "").to_ascii_lowercase();
    let value = if let Some(hex) = digits.strip_prefix("0x") {
        u128::from_str_radix(hex, 16).ok()
    } else if let Some((base, power)) = digits.split_once('^') {
        base.parse::<u128>().ok().zip(power.parse().ok()).and_then(|(b, p)| b.checked_pow(p))
    } else if let Some((mantissa, power)) = digits.split_once('e') {
        times_power_of_ten(mantissa, power)
    } else {
        digits.parse().ok()
    };
    value.and_then(|value| value.try_into().ok()).ok_or_else(|| {
        Error::input(format!(
            "{} is not a whole number below 2^{}, written like 1000, 1e9 or 2^30",
            quote(text),
            8 * size_of::<T>()
        ))
    })
}

fn times_power_of_ten(mantissa: &str, power: &str) -> Option<u128> {
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let fraction = fraction.trim_end_matches('0');
    let zeros = power.parse::<u32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    format!("{whole}{fraction}").parse::<u128>().ok()?.checked_mul(10u128.checked_pow(zeros)?)
}

/// Writes a number as JSON can hold it: `"inf"`, `"-inf"` and `"NaN"` are strings.
pub fn serialize_real<S: Serializer>(value: &f64, serializer: S) -> Result<S::Ok, S::Error> {
    if value.is_finite() { value.serialize(serializer) } else { serializer.collect_str(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn probabilities_in_every_spelling() {
        for text in ["0.123", ".123", "1.23E-1", "123/1000", " 123 / 1000 ", "12.3%", "12.3 %"] {
            assert_eq!(parse_probability(text).unwrap(), 0.123, "{text}");
        }
        assert_eq!(parse_probability("1.0000000000000002").unwrap(), 1.0);
        assert_eq!(parse_probability("-0.0").unwrap().to_bits(), 0);
        assert_eq!(parse_probability("0/7").unwrap(), 0.0);
        for text in ["", "nan", "inf", "1/0", "0/0", "1.5", "-0.5", "1e-400", "1/2/3", "half"] {
            assert!(parse_probability(text).is_err(), "{text}");
        }
    }

    #[test]
    fn counts_in_every_spelling() {
        for text in ["1024", "1_024", "2^10", "1.024e3", "1.0240E+3", "0x400"] {
            assert_eq!(parse_count::<u64>(text).unwrap(), 1024, "{text}");
        }
        assert_eq!(parse_count::<u64>("18446744073709551615").unwrap(), u64::MAX);
        for text in ["", "-1", "1.5", "1.25e1", "2^64", "2e19", "1e-3", "e3"] {
            assert!(parse_count::<u64>(text).is_err(), "{text}");
        }
    }
}
