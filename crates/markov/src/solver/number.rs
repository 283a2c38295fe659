//! The three kinds of number that the solver works in. It never subtracts, so none is negative.

use std::borrow::Cow;
use std::ops::Range;

use dashu::float::FBig;
use dashu::float::round::mode::HalfEven;
use dashu::rational::RBig;

use crate::chain::Chain;
use crate::quantity::{Form, Quantity};

/// Binary floating point with 128 bits and a far wider exponent.
pub type Precise = FBig<HalfEven, 2>;
const PRECISE_BITS: usize = 128;
/// [`sum`] adds this many terms in a row.
const RUN: usize = 8;

pub trait Number: Clone + PartialOrd + Send + Sync {
    /// The relative error of one operation.
    const ROUNDING: f64;
    /// The relative error that iteration aims for. Fractions are never iterated.
    const TOLERANCE: Option<f64>;

    fn of(value: f64) -> Self;
    fn plus(&self, other: &Self) -> Self;
    fn minus(&self, other: &Self) -> Self;
    fn times(&self, other: &Self) -> Self;
    fn over(&self, other: &Self) -> Self;
    fn is_zero(&self) -> bool;
    fn to_double(&self) -> f64;
    /// The chain's probabilities, in the order of its matrix.
    fn probabilities(chain: &Chain) -> Cow<'_, [Self]>;

    /// Whether a value, or the expected steps behind it, are so moderate that underflow is harmless.
    fn is_moderate(&self) -> bool {
        true
    }

    /// The number, unless squaring it again and again would exhaust its exponent.
    fn or_zero(self) -> Self {
        self
    }

    /// The number as an answer whose relative error is at most `error`.
    fn to_quantity(&self, error: f64) -> Quantity;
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
    arithmetic!();

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }

    #[inline(always)]
    fn is_zero(&self) -> bool {
        *self == 0.0
    }

    fn to_double(&self) -> f64 {
        *self
    }

    fn probabilities(chain: &Chain) -> Cow<'_, [Self]> {
        Cow::Borrowed(&chain.matrix.probabilities)
    }

    fn is_moderate(&self) -> bool {
        *self <= 1e60
    }

    fn to_quantity(&self, error: f64) -> Quantity {
        let error = if (1e-100..=1e60).contains(self) { error } else { f64::INFINITY };
        Quantity { value: *self, error, form: Form::Double }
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

    fn is_zero(&self) -> bool {
        self.repr().is_zero()
    }

    fn or_zero(self) -> Self {
        if self.repr().exponent() < -(1 << 40) { Self::of(0.0) } else { self }
    }

    fn to_double(&self) -> f64 {
        self.to_f64().value()
    }

    fn probabilities(chain: &Chain) -> Cow<'_, [Self]> {
        if let Some(fractions) = &chain.fractions {
            return fractions
                .iter()
                .map(|fraction| fraction.to_float(PRECISE_BITS).value())
                .collect();
        }
        // A row of doubles only sums to 1 in a double's precision.
        let row = |state| {
            let (span, entry) =
                (chain.matrix.span(state), |place| Self::of(chain.matrix.probabilities[place]));
            let total = sum(span.clone(), &entry);
            span.map(move |place| entry(place) / &total)
        };
        chain.matrix.states().flat_map(row).collect()
    }

    fn to_quantity(&self, error: f64) -> Quantity {
        let (value, error) = (self.to_double(), error + f64::EPSILON);
        if self.repr().exponent().abs() > 1 << 30 || self.is_zero() {
            return Quantity { value, error: f64::INFINITY, form: Form::Double };
        }
        if value.is_normal() {
            return Quantity { value, error, form: Form::Double };
        }
        let decimal = self.clone().with_base_and_precision::<10>(17).value();
        let (digits, power) = (decimal.repr().significand().to_string(), decimal.repr().exponent());
        let text =
            format!("{}.{:0<1}e{}", &digits[..1], &digits[1..], power + digits.len() as isize - 1);
        Quantity { value, error, form: Form::Text(text.into()) }
    }
}

impl Number for RBig {
    const ROUNDING: f64 = 0.0;
    const TOLERANCE: Option<f64> = None;
    arithmetic!();

    /// A reward that was written as 0.1 is 1/10.
    fn of(value: f64) -> Self {
        Self::simplest_from_f64(value).expect("the solver's inputs are finite")
    }

    fn is_zero(&self) -> bool {
        RBig::is_zero(self)
    }

    fn to_double(&self) -> f64 {
        self.to_f64().value()
    }

    fn probabilities(chain: &Chain) -> Cow<'_, [Self]> {
        Cow::Borrowed(chain.fractions.as_ref().expect("the chain was seen to have fractions"))
    }

    fn to_quantity(&self, _: f64) -> Quantity {
        Quantity { value: self.to_double(), error: 0.0, form: Form::Text(self.to_string().into()) }
    }
}

/// The sum of `term` over `places`, in halves, so that few roundings touch any term.
#[inline]
pub fn sum<N: Number>(places: Range<usize>, term: &impl Fn(usize) -> N) -> N {
    if places.len() <= RUN {
        return places
            .map(term)
            .reduce(|total, next| total.plus(&next))
            .unwrap_or_else(|| N::of(0.0));
    }
    let middle = places.start + places.len() / 2;
    sum(places.start..middle, term).plus(&sum(middle..places.end, term))
}

/// The relative error of a [`sum`] of `terms` products with a row's probabilities, and a few more
/// operations. The probabilities have been through such a sum themselves.
pub fn row_error<N: Number>(terms: usize) -> f64 {
    let roundings = terms.min(RUN + terms.div_ceil(RUN).next_power_of_two().ilog2() as usize);
    (2 * roundings + 4) as f64 * N::ROUNDING
}
