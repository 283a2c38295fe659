//! The kinds of number that the solver works in, from the fastest to the most exact.

mod fraction;
mod twofold;

use std::ops::Range;

use dashu_float::FBig;
use dashu_float::round::mode::HalfEven;
use dashu_ratio::RBig;

pub use self::fraction::{Fraction, Overflow, length_in_bits, parse_fraction};
pub use self::twofold::Twofold;
use crate::quantity::Quantity;

/// Binary floating point with 128 bits and a far wider exponent.
pub type Precise = FBig<HalfEven, 2>;
const PRECISE_BITS: usize = 128;
/// [`sum`] adds this many terms in a row.
const RUN: usize = 8;
/// A double below this may have lost much to underflow, so only its absolute error is known.
pub const TINY: f64 = 1e-100;

pub trait Number: Clone + PartialOrd + Send + Sync {
    /// The relative error of one operation.
    const ROUNDING: f64;
    /// The relative error that iteration aims for, at the default precision. Fractions are never iterated.
    const TOLERANCE: Option<f64>;
    /// An error of this size is nothing beside any value that gets a relative bound.
    const FLOOR: f64 = 0.0;
    /// What an operation counts as.
    const COST: u64 = 50;

    fn of(value: f64) -> Self;
    fn of_fraction(fraction: &RBig) -> Self;
    fn plus(&self, other: &Self) -> Self;
    fn minus(&self, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    fn over(&self, other: &Self) -> Self;
    fn is_zero(&self) -> bool;
    fn to_double(&self) -> f64;

    /// The number as an answer whose relative error is at most `error`.
    fn to_quantity(&self, error: f64) -> Quantity;

    /// Whether a value, or the expected steps behind it, are so moderate that underflow is harmless.
    fn is_moderate(&self) -> bool {
        Self::FLOOR == 0.0 || self.to_double() <= 1e60
    }

    /// The number, unless squaring it again and again would exhaust its exponent.
    fn or_zero(self) -> Self {
        self
    }

    /// The number, if this kind is exact.
    fn fraction(&self) -> Option<&RBig> {
        None
    }

    /// The next three let doubles through to their fast paths, and no other kind.
    fn from_doubles(_: &[f64]) -> Option<&[Self]> {
        None
    }

    fn doubles(_: &[Self]) -> Option<&[f64]> {
        None
    }

    fn doubles_mut(_: &mut [Self]) -> Option<&mut [f64]> {
        None
    }

    #[inline(always)]
    fn add_product(&mut self, left: &Self, right: &Self) {
        *self = self.plus(&left.times(right));
    }

    #[inline(always)]
    fn least(self, other: Self) -> Self {
        if other < self { other } else { self }
    }

    #[inline(always)]
    fn greatest(self, other: Self) -> Self {
        if other > self { other } else { self }
    }

    #[inline(always)]
    fn distance(&self, other: &Self) -> Self {
        self.minus(other).greatest(other.minus(self))
    }
}

macro_rules! arithmetic {
    () => {
        arithmetic!(plus +, minus -, times *, over /);
    };
    ($($name:ident $symbol:tt),*) => {$(
        #[inline(always)]
        fn $name(&self, other: &Self) -> Self {
            self $symbol other
        }
    )*};
}

impl Number for f64 {
    const ROUNDING: f64 = f64::EPSILON / 2.0;
    const TOLERANCE: Option<f64> = Some(1e-10);
    const FLOOR: f64 = 1e-130;
    const COST: u64 = 1;
    arithmetic!();

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    fn of_fraction(fraction: &RBig) -> Self {
        fraction.to_f64().value()
    }

    #[inline(always)]
    fn is_zero(&self) -> bool {
        *self == 0.0
    }

    #[inline(always)]
    fn to_double(&self) -> f64 {
        *self
    }

    fn to_quantity(&self, error: f64) -> Quantity {
        match *self {
            value if (TINY..=1e60).contains(&value) => Quantity::within_share(value, error),
            value if value < TINY && error < 1.0 => Quantity::within_margin(value, TINY),
            value => Quantity::within_margin(value, f64::INFINITY),
        }
    }

    fn from_doubles(doubles: &[f64]) -> Option<&[Self]> {
        Some(doubles)
    }

    fn doubles(numbers: &[Self]) -> Option<&[f64]> {
        Some(numbers)
    }

    fn doubles_mut(numbers: &mut [Self]) -> Option<&mut [f64]> {
        Some(numbers)
    }
}

impl Number for Precise {
    const ROUNDING: f64 = 1e-38;
    const TOLERANCE: Option<f64> = Some(1e-15);
    arithmetic!();

    fn of(value: f64) -> Self {
        Self::try_from(value)
            .expect("the solver's inputs are finite")
            .with_precision(PRECISE_BITS)
            .value()
    }

    fn of_fraction(fraction: &RBig) -> Self {
        fraction.to_float(PRECISE_BITS).value()
    }

    fn is_zero(&self) -> bool {
        self.repr().significand().is_zero()
    }

    fn or_zero(self) -> Self {
        if self.repr().exponent() < -(1 << 40) { Self::of(0.0) } else { self }
    }

    fn to_double(&self) -> f64 {
        self.to_f64().value()
    }

    fn to_quantity(&self, error: f64) -> Quantity {
        let value = self.to_double();
        let error = error + f64::EPSILON;
        if self.repr().exponent().abs() > 1 << 30 || self.is_zero() {
            return value.to_quantity(error);
        }
        if value.is_normal() {
            return Quantity::within_share(value, error);
        }
        let decimal = self.clone().with_base_and_precision::<10>(17).value();
        let digits = decimal.repr().significand().to_string();
        let power = decimal.repr().exponent() + digits.len() as isize - 1;
        Quantity::beyond_range(
            value,
            error,
            format!("{}.{:0<1}e{power}", &digits[..1], &digits[1..]),
        )
    }
}

/// The fraction that `value` is the nearest double to, if that is too simple to be an accident.
pub fn plain_fraction(value: f64) -> Option<RBig> {
    /// About one double in a thousand is by chance as near to a fraction whose terms have this product.
    const SIMPLE: f64 = 1e13;
    let is_simple = |fraction: &RBig| {
        let below = fraction.denominator().to_f64().value();
        below * below * value.abs() <= SIMPLE || (below == 1.0 && value.abs() < 2f64.powi(53))
    };
    RBig::simplest_from_f64(value).filter(is_simple)
}

/// The sum of `term` over `places`, in halves, so that few roundings touch any term.
#[inline(always)]
pub fn sum<N: Number>(mut places: Range<usize>, term: &impl Fn(usize) -> N) -> N {
    if places.len() > RUN {
        return sum_of_halves(places, term);
    }
    let Some(first) = places.next() else { return N::of(0.0) };
    let mut total = term(first);
    for place in places {
        total = total.plus(&term(place));
    }
    total
}

/// The recursion is kept apart, so that the sum of a short row is inlined.
#[inline(never)]
fn sum_of_halves<N: Number>(places: Range<usize>, term: &impl Fn(usize) -> N) -> N {
    let middle = places.start + places.len() / 2;
    sum(places.start..middle, term).plus(&sum(middle..places.end, term))
}

/// The sum of `terms`, none of them negative, within two roundings however many they are (Kahan).
pub fn careful_sum<N: Number>(terms: &[N]) -> N {
    let mut total = N::of(0.0);
    let mut lost = N::of(0.0);
    for term in terms.iter().filter(|term| !term.is_zero()) {
        let next = total.plus(term);
        if N::TOLERANCE.is_some() {
            let [small, large] = if *term < total { [term, &total] } else { [&total, term] };
            lost = lost.plus(&small.minus(&next.minus(large)));
        }
        total = next;
    }
    total.plus(&lost)
}

/// The relative error of a [`sum`] of `terms` products with a row's weights, and a few more
/// operations. The weights have been through such a sum themselves.
pub fn row_error<N: Number>(terms: usize) -> f64 {
    let roundings = terms.min(RUN + terms.div_ceil(RUN).next_power_of_two().ilog2() as usize);
    (2 * roundings + 4) as f64 * N::ROUNDING
}
