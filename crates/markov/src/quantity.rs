//! A computed number, how good it is, and arithmetic that keeps track of that.

use std::cmp::Ordering;
use std::fmt;

use dashu_ratio::RBig;
use serde::{Serialize, Serializer};
use statemill_runtime::number::serialize_real;

/// A number with a bound on its error, or a truth value.
///
/// In JSON it is a number, `true` or `false`, or a string: `"inf"`, an exact fraction, or a decimal
/// that is out of a double's range.
#[derive(Clone, Debug, PartialEq)]
pub struct Quantity {
    pub(crate) value: f64,
    /// A bound on the relative error.
    pub(crate) error: f64,
    /// A bound on the absolute error.
    pub(crate) margin: f64,
    form: Form,
}

#[derive(Clone, Debug, PartialEq)]
enum Form {
    Double,
    Truth,
    Decimal(Box<str>),
    Fraction(Box<RBig>),
}

impl Quantity {
    /// A value that the chain's graph has settled.
    pub(crate) fn certain(value: f64) -> Self {
        Self { value, error: 0.0, margin: 0.0, form: Form::Double }
    }

    pub(crate) fn truth(holds: bool) -> Self {
        Self { form: Form::Truth, ..Self::certain(holds.into()) }
    }

    pub(crate) fn fraction(fraction: RBig) -> Self {
        let value = fraction.to_f64().value();
        Self { form: Form::Fraction(Box::new(fraction)), ..Self::certain(value) }
    }

    /// A value with this relative `error`.
    pub(crate) fn within_share(value: f64, error: f64) -> Self {
        let margin = if error < 1.0 { value.abs() * error / (1.0 - error) } else { f64::INFINITY };
        Self { value, error, margin, form: Form::Double }
    }

    /// A value with this absolute error.
    pub(crate) fn within_margin(value: f64, margin: f64) -> Self {
        let error = match margin {
            0.0 => 0.0,
            _ if margin < value.abs() => margin / (value.abs() - margin),
            _ => f64::INFINITY,
        };
        let margin = if margin.is_nan() { f64::INFINITY } else { margin };
        Self { value, error, margin, form: Form::Double }
    }

    /// A positive value that only `text` can hold.
    pub(crate) fn beyond_range(value: f64, error: f64, text: String) -> Self {
        Self {
            value,
            error,
            margin: value.max(f64::MIN_POSITIVE),
            form: Form::Decimal(text.into()),
        }
    }

    /// A fraction as its nearest double.
    pub(crate) fn into_double(self) -> Self {
        match self.form {
            Form::Fraction(fraction)
                if RBig::try_from(self.value).is_ok_and(|double| double == *fraction) =>
            {
                Self::certain(self.value)
            }
            Form::Fraction(_) => Self::within_share(self.value, f64::EPSILON),
            _ => self,
        }
    }

    /// The same value with `slack` more absolute error.
    pub(crate) fn widened(self, slack: f64) -> Self {
        if slack == 0.0 { self } else { Self::within_margin(self.value, self.margin + slack) }
    }

    /// The nearest double. A truth value is 0 or 1.
    pub fn to_f64(&self) -> f64 {
        self.value
    }

    /// The truth value, if this is one.
    pub fn to_bool(&self) -> Option<bool> {
        (self.form == Form::Truth).then_some(self.value == 1.0)
    }

    /// A bound on the relative error. It is 0 for a value that is exact, and may be infinite where
    /// terms cancel.
    pub fn relative_error(&self) -> f64 {
        self.error
    }

    /// A bound on the absolute error.
    pub fn absolute_error(&self) -> f64 {
        self.margin
    }

    /// Whether the value is one that only text holds: a fraction, or one out of a double's range.
    pub fn is_text(&self) -> bool {
        matches!(self.form, Form::Decimal(_) | Form::Fraction(_))
    }

    pub(crate) fn is_fraction(&self) -> bool {
        matches!(self.form, Form::Fraction(_))
    }

    /// The value, or for one out of a double's range the nearest that is neither 0 nor infinite.
    fn in_range(&self) -> f64 {
        match self.form {
            Form::Decimal(_) => self.value.clamp(f64::MIN_POSITIVE, f64::MAX),
            _ => self.value,
        }
    }

    /// How it stands to `other`, if that is exact or their errors leave no doubt of it.
    pub(crate) fn compare(&self, other: &Self) -> Option<Ordering> {
        if let Some([a, b]) = self.fractions(other) {
            return Some(a.cmp(&b));
        }
        let [a, b] = [self, other].map(Self::in_range);
        let is_decimal = |side: &Self| matches!(side.form, Form::Decimal(_));
        let [own, theirs] =
            [self, other].map(|side| if is_decimal(side) { 0.0 } else { side.margin });
        let is_near = own + theirs > 0.0 && (a - b).abs() <= own + theirs + f64::EPSILON * b.abs();
        let is_open =
            (is_near && b.is_finite()) || (a == b && is_decimal(self) && is_decimal(other));
        (!is_open).then(|| a.partial_cmp(&b).unwrap_or(Ordering::Equal))
    }

    /// Both as fractions, if one is and the other is exact.
    fn fractions(&self, other: &Self) -> Option<[RBig; 2]> {
        let exactly = |quantity: &Self| match &quantity.form {
            Form::Fraction(fraction) => Some(RBig::clone(fraction)),
            _ => RBig::simplest_from_f64(quantity.value).filter(|_| quantity.margin == 0.0),
        };
        (self.is_fraction() || other.is_fraction())
            .then(|| Some([exactly(self)?, exactly(other)?]))?
    }

    /// A result that its operands' errors move by up to `margin`, and that was rounded.
    pub(crate) fn derived(value: f64, margin: f64) -> Self {
        if margin == 0.0 {
            return Self::certain(value);
        }
        Self::within_margin(value, margin * (1.0 + 4.0 * f64::EPSILON) + value.abs() * f64::EPSILON)
    }

    pub(crate) fn plus(&self, other: &Self) -> Self {
        let is_infinite = |quantity: &Self| quantity.value.is_infinite() && quantity.margin == 0.0;
        match self.fractions(other) {
            Some([a, b]) => Self::fraction(a + b),
            None if other.value == 0.0 && other.margin == 0.0 => self.clone(),
            None if is_infinite(self) || is_infinite(other) => {
                Self::certain(self.value + other.value)
            }
            None => Self::derived(self.value + other.value, self.margin + other.margin),
        }
    }

    pub(crate) fn negated(&self) -> Self {
        let form = match &self.form {
            Form::Fraction(fraction) => return Self::fraction(-RBig::clone(fraction)),
            _ => Form::Double,
        };
        let error = if self.is_text() { f64::INFINITY } else { self.error };
        Self { value: 0.0 - self.value, error, margin: self.margin, form }
    }

    pub(crate) fn minus(&self, other: &Self) -> Self {
        self.plus(&other.negated())
    }

    pub(crate) fn times(&self, other: &Self) -> Self {
        if let Some([a, b]) = self.fractions(other) {
            return Self::fraction(a * b);
        }
        let moved = |margin: f64, size: f64| {
            if margin == 0.0 || size == 0.0 { 0.0 } else { (margin * size).max(f64::MIN_POSITIVE) }
        };
        let value = self.value * other.value;
        if value.is_infinite() && [self, other].iter().all(|factor| factor.error < 1.0) {
            let is_certain = self.value.is_infinite() || other.value.is_infinite();
            return Self::within_margin(value, if is_certain { 0.0 } else { f64::INFINITY });
        }
        let margin = moved(self.margin, other.value.abs() + other.margin);
        Self::derived(value, margin + moved(other.margin, self.value.abs()))
    }

    pub(crate) fn over(&self, other: &Self) -> Self {
        if let Some([a, b]) = self.fractions(other).filter(|[_, b]| !b.is_zero()) {
            return Self::fraction(a / b);
        }
        let value = self.value / other.value;
        let least_divisor = (other.value.abs() - other.margin).max(0.0);
        let is_settled = |quantity: &Self| quantity.margin == 0.0 && !quantity.value.is_normal();
        if (self.margin + other.margin == 0.0)
            || [self, other].into_iter().any(is_settled) && self.error.max(other.error) < 1.0
        {
            return Self::certain(value);
        }
        Self::derived(value, (self.margin + value.abs() * other.margin) / least_divisor)
    }

    /// The sum of `terms`, in halves.
    pub(crate) fn sum(terms: &[Self]) -> Self {
        match terms {
            [] => Self::certain(0.0),
            [only] if only.form == Form::Truth => Self::certain(only.value),
            [only] => only.clone(),
            _ => {
                let (left, right) = terms.split_at(terms.len() / 2);
                Self::sum(left).plus(&Self::sum(right))
            }
        }
    }
}

/// The largest relative error among `quantities`.
pub(crate) fn worst_error<'a>(quantities: impl IntoIterator<Item = &'a Quantity>) -> f64 {
    quantities.into_iter().map(|quantity| quantity.error).fold(0.0, f64::max)
}

/// The largest absolute error among those `quantities` whose relative error is past the
/// `precision` and the default one.
pub(crate) fn worst_margin<'a>(
    quantities: impl IntoIterator<Item = &'a Quantity>,
    precision: f64,
) -> Option<f64> {
    let cancelled = quantities.into_iter().filter(|own| own.error > precision.max(PROMISE));
    cancelled.map(|quantity| quantity.margin).reduce(f64::max)
}

/// By default, no value that the solver finds has a larger relative error, unless it is tiny.
pub(crate) const PROMISE: f64 = 1e-6;

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.form {
            Form::Double => write!(f, "{:?}", self.value),
            Form::Truth => write!(f, "{}", self.value == 1.0),
            Form::Decimal(text) => f.write_str(text),
            Form::Fraction(fraction) => write!(f, "{fraction}"),
        }
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.form {
            Form::Double => serialize_real(&self.value, serializer),
            Form::Truth => serializer.serialize_bool(self.value == 1.0),
            _ => serializer.collect_str(self),
        }
    }
}
