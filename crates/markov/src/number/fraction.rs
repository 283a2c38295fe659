//! Exact fractions, whose growth may be limited.

use std::cmp::Ordering;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use dashu_ratio::RBig;

use super::Number;
use crate::quantity::Quantity;

/// An operation on fractions with a longer denominator takes more than some microseconds.
const MOST_BITS: usize = 1024;

/// Says whether any of some limited fractions has grown too long. Then they all mean nothing.
#[derive(Clone, Default)]
pub struct Overflow(Arc<AtomicBool>);

impl Overflow {
    pub fn has_happened(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// Whatever is computed from a limited fraction is limited too.
#[derive(Clone)]
pub struct Fraction {
    pub value: RBig,
    pub limit: Option<Overflow>,
}

impl Fraction {
    fn apply(&self, other: &Self, operation: fn(&RBig, &RBig) -> RBig) -> Self {
        let limit = self.limit.as_ref().or(other.limit.as_ref());
        if limit.is_some_and(Overflow::has_happened) {
            return Self { value: RBig::ONE, limit: limit.cloned() };
        }
        let value = operation(&self.value, &other.value);
        if let Some(Overflow(flag)) = limit
            && size_of_val(value.denominator().as_words()) * 8 > MOST_BITS
        {
            flag.store(true, Relaxed);
        }
        Self { value, limit: limit.cloned() }
    }
}

impl PartialEq for Fraction {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl PartialOrd for Fraction {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.value.partial_cmp(&other.value)
    }
}

impl Number for Fraction {
    const ROUNDING: f64 = 0.0;
    const TOLERANCE: Option<f64> = None;

    /// A reward that was written as 0.1 is 1/10.
    fn of(value: f64) -> Self {
        Self {
            value: RBig::simplest_from_f64(value).expect("the solver's inputs are finite"),
            limit: None,
        }
    }

    fn of_fraction(fraction: &RBig) -> Self {
        Self { value: fraction.clone(), limit: None }
    }

    fn plus(&self, other: &Self) -> Self {
        self.apply(other, |a, b| a + b)
    }

    fn minus(&self, other: &Self) -> Self {
        self.apply(other, |a, b| a - b)
    }

    fn times(&self, other: &Self) -> Self {
        self.apply(other, |a, b| a * b)
    }

    fn over(&self, other: &Self) -> Self {
        self.apply(other, |a, b| a / b)
    }

    fn fraction(&self) -> Option<&RBig> {
        Some(&self.value)
    }

    fn is_zero(&self) -> bool {
        self.value.is_zero()
    }

    fn to_double(&self) -> f64 {
        self.value.to_f64().value()
    }

    fn to_quantity(&self, _: f64) -> Quantity {
        Quantity::fraction(self.value.clone())
    }
}

pub fn length_in_bits(fraction: &RBig) -> usize {
    let (above, below) =
        (fraction.numerator().as_sign_words().1, fraction.denominator().as_words());
    let bits = |words: &[_]| {
        8 * size_of_val(words) - words.last().map_or(0, |top: &u64| top.leading_zeros() as usize)
    };
    bits(above) + bits(below)
}

/// The exact value of a decimal, a fraction of two, or a percentage.
pub fn parse_fraction(text: &str) -> Option<RBig> {
    const MAX_LENGTH: usize = 100_000;
    let decimal = |text: &str| {
        let (digits, power) = text.trim().split_once(['e', 'E']).unwrap_or((text.trim(), "0"));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let power = i32::from(power.parse::<i16>().ok()?) - fraction.len() as i32;
        let digits: RBig = format!("{whole}{fraction}").parse().ok()?;
        let scale = RBig::from(10).pow(power.unsigned_abs() as isize);
        Some(if power < 0 { digits / scale } else { digits * scale })
    };
    match (text.split_once('/'), text.trim_end().strip_suffix('%')) {
        _ if text.len() > MAX_LENGTH => None,
        (Some((above, below)), _) => {
            Some(decimal(above)? / decimal(below).filter(|below| !below.is_zero())?)
        }
        (None, Some(percent)) => Some(decimal(percent)? / RBig::from(100)),
        (None, None) => decimal(text),
    }
}
