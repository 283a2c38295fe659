//! Library functions of intervals, to a chosen precision.

use std::f64::consts::FRAC_PI_4;

use dashu_base::{Abs, Approximation, BitTest, EstimatedLog2, RemEuclid, UnsignedAbs};
use dashu_float::round::mode::HalfEven;
use dashu_float::{Context, FpError};
use dashu_int::{IBig, UBig};
use dashu_ratio::RBig;

use super::interval::{Float, Interval, MAX_EXPONENT, fraction};

/// The last bits of a computed value that are not relied on.
const GUARD_BITS: usize = 16;
/// Past this an exponential is left at its limit, or is out of range.
const FAR_EXPONENTIAL: f64 = 4096.0;
/// The same for the error function, whose tail is then below 2^-1150.
const FAR_ERROR_FUNCTION: f64 = 40.0;
/// A higher root of a fraction is not looked for.
const MAX_ROOT: usize = 1024;

pub enum Outcome {
    Value(Interval),
    /// The arguments are outside the function's domain.
    Undefined,
}

/// The multiple of a quarter of pi that is nearest to `angle`.
pub fn nearest_quarter_of_pi(angle: f64, bits: usize) -> Interval {
    let pi = RBig::try_from(Float::pi(bits + GUARD_BITS)).expect("pi is finite");
    Interval::around(pi * fraction((angle / FRAC_PI_4).round() / 4.0), bits)
}

/// The values of the function `name`, unless the arguments are too vague or too large for that.
pub fn enclose(name: &str, x: &Interval, y: &Interval, bits: usize) -> Option<Outcome> {
    // No function has a gap, a pole or a turn elsewhere, but for those that say so below.
    if x.touches_zero() || y.touches_zero() {
        return None;
    }
    let ratio =
        |above: i8, below: u8| Interval::point(RBig::from_parts(above.into(), below.into()));
    let odd_power = |exponent| match x.low < RBig::ZERO {
        true => value(power(&x.clone().negated(), &exponent, bits)?).map(Interval::negated),
        false => value(power(x, &exponent, bits)?),
    };
    match name {
        "tanpi" if x.is_exact() && (&x.low * RBig::from(4)).is_int() => {
            let value = [Some(0), Some(1), None, Some(-1)][(&x.low * RBig::from(4))
                .floor()
                .rem_euclid(IBig::from(4))
                .try_into()
                .unwrap_or(0usize)];
            value.map(|value| Outcome::Value(ratio(value, 1)))
        }
        "pow" => power(x, y, bits),
        "sqrt" => power(x, &ratio(1, 2), bits),
        "rsqrt" => power(x, &ratio(-1, 2), bits),
        "exp2" => power(&ratio(2, 1), x, bits),
        "exp10" => power(&ratio(10, 1), x, bits),
        "cbrt" => odd_power(ratio(1, 3)).map(Outcome::Value),
        "rcbrt" => odd_power(ratio(-1, 3)).map(Outcome::Value),
        "hypot" => power(&x.times(x).plus(&y.times(y)), &ratio(1, 2), bits),
        "atan2" => at_corners(name, x, Some(y), bits),
        "sin" | "cos" | "sinpi" | "cospi" => wave(name, x, bits).map(Outcome::Value),
        "tan" | "tanpi" => {
            let [sine, cosine] =
                ["sin", "cos"].map(|part| wave(&name.replace("tan", part), x, bits));
            Some(Outcome::Value(sine?.times(&cosine?.reciprocal()?)))
        }
        "exp" => flattening(name, x, FAR_EXPONENTIAL, [Some(0), None], bits),
        "expm1" => flattening(name, x, FAR_EXPONENTIAL, [Some(-1), None], bits),
        "sinh" | "cosh" => flattening(name, x, FAR_EXPONENTIAL, [None, None], bits),
        "tanh" => flattening(name, x, FAR_EXPONENTIAL, [Some(-1), Some(1)], bits),
        "erf" => flattening(name, x, FAR_ERROR_FUNCTION, [Some(-1), Some(1)], bits),
        "erfc" => flattening(name, x, FAR_ERROR_FUNCTION, [Some(2), Some(0)], bits),
        "normcdf" => {
            let scale = value(power(&ratio(1, 2), &ratio(1, 2), bits + GUARD_BITS)?)?.negated();
            let scaled = x.times(&scale);
            Some(Outcome::Value(
                value(enclose("erfc", &scaled, &scaled, bits)?)?.times(&ratio(1, 2)),
            ))
        }
        _ => at_corners(name, x, None, bits),
    }
}

fn value(outcome: Outcome) -> Option<Interval> {
    if let Outcome::Value(interval) = outcome { Some(interval) } else { None }
}

/// A sine or a cosine, none of which is steeper than 4.
fn wave(name: &str, x: &Interval, bits: usize) -> Option<Interval> {
    let [low, high] = x.rounded_outward(bits).map(|end| RBig::try_from(end).ok());
    let ends = Interval { low: low?, high: high? };
    if ends.width() > RBig::ONE {
        return None;
    }
    let at_ends = value(at_corners(name, &ends, None, bits)?)?;
    Some(at_ends.widened(&(ends.width() * RBig::from(4))))
}

/// A function that past `far` on each side is strictly within reach of a limit, or else is vast.
fn flattening(
    name: &str,
    x: &Interval,
    far: f64,
    limits: [Option<i8>; 2],
    bits: usize,
) -> Option<Outcome> {
    let is_positive = x.low > RBig::ZERO;
    let far = fraction(if is_positive { far } else { -far });
    let is_far = |end: &RBig| end.clone().abs() > far.clone().abs();
    let kept = [&x.low, &x.high].map(|end| if is_far(end) { far.clone() } else { end.clone() });
    let limit = limits[usize::from(is_positive)].map(RBig::from);
    let near = value(at_corners(name, &Interval::hull(&kept), None, bits)?)?;
    let Some(limit) = limit else {
        return (!is_far(&x.low) && !is_far(&x.high)).then_some(Outcome::Value(near));
    };
    // The values are on the side of the limit that the value at zero is on.
    let is_above = name.starts_with("exp") || (name == "erfc") == is_positive;
    let reaches = is_far(&x.low) || is_far(&x.high);
    let Interval { low, high } = near;
    Some(Outcome::Value(match (is_above, reaches) {
        (true, true) => Interval { low: limit, high },
        (true, false) => Interval { low: low.max(limit), high },
        (false, true) => Interval { low, high: limit },
        (false, false) => Interval { low, high: high.min(limit) },
    }))
}

fn power(base: &Interval, exponent: &Interval, bits: usize) -> Option<Outcome> {
    if base.low < RBig::ZERO {
        if !(exponent.is_exact() && exponent.low.is_int()) {
            let has_no_integer = RBig::from(exponent.high.floor()) < exponent.low;
            return has_no_integer.then_some(Outcome::Undefined);
        }
        let size = value(power(&base.clone().negated(), exponent, bits)?)?;
        let is_odd = exponent.low.numerator().bit(0);
        return Some(Outcome::Value(if is_odd { size.negated() } else { size }));
    }
    if let Some(exact) = exact_power(base, exponent) {
        return Some(Outcome::Value(Interval::point(exact)));
    }
    let logarithm = value(at_corners("log", base, None, bits + GUARD_BITS)?)?;
    let product = logarithm.times(exponent);
    enclose("exp", &product, &product, bits)
}

/// The power of a positive `base`, if it is a fraction of a fair length.
fn exact_power(base: &Interval, exponent: &Interval) -> Option<RBig> {
    if base.is_exact() && base.low.is_one() {
        return Some(RBig::ONE);
    }
    let degree = usize::try_from(exponent.low.denominator()).ok()?;
    let count = usize::try_from(exponent.low.numerator().unsigned_abs()).ok()?;
    if !base.is_exact() || !exponent.is_exact() || degree > MAX_ROOT {
        return None;
    }
    let raised = |whole: UBig| {
        let root = whole.nth_root(degree);
        let is_short = root.bit_len().saturating_mul(count) <= MAX_EXPONENT;
        (is_short && root.pow(degree) == whole).then(|| root.pow(count))
    };
    let above = raised(base.low.numerator().unsigned_abs())?;
    let below = raised(base.low.denominator().clone())?;
    Some(match exponent.low < RBig::ZERO {
        true => RBig::from_parts(below.into(), above),
        false => RBig::from_parts(above.into(), below),
    })
}

/// A function that is monotonic in each argument, and whose domain on this side of zero is in one
/// piece that reaches to zero or to infinity.
fn at_corners(name: &str, x: &Interval, y: Option<&Interval>, bits: usize) -> Option<Outcome> {
    let distinct_ends = |interval: &Interval| {
        let mut ends = Vec::from(interval.rounded_outward(bits));
        ends.dedup();
        ends
    };
    let ys = y.map_or(vec![Float::ONE], distinct_ends);
    let mut corners = Vec::new();
    for x in distinct_ends(x) {
        for y in &ys {
            corners.push(at_point(name, &x, y, bits)?);
        }
    }
    let count = corners.len();
    let values = corners.into_iter().filter_map(value);
    let ends = Vec::from_iter(values.flat_map(|Interval { low, high }| [low, high]));
    match ends.len() {
        0 => Some(Outcome::Undefined),
        found => (found == 2 * count).then(|| Outcome::Value(Interval::hull(&ends))),
    }
}

fn at_point(name: &str, x: &Float, y: &Float, bits: usize) -> Option<Outcome> {
    let context = Context::<HalfEven>::new(bits + GUARD_BITS);
    let number = x.repr();
    let result = match name {
        "erf" | "erfc" => return error_function(name == "erfc", x, bits).map(Outcome::Value),
        "exp" => context.exp(number, None),
        "expm1" => context.exp_m1(number, None),
        "log" => context.ln(number, None),
        "log1p" => context.ln_1p(number, None),
        "log2" => context.log2(number, None),
        "log10" => context.log10(number, None),
        "sin" => context.sin(number, None),
        "cos" => context.cos(number, None),
        "sinpi" => context.sin_pi(number, None),
        "cospi" => context.cos_pi(number, None),
        "asin" => context.asin(number, None),
        "acos" => context.acos(number, None),
        "atan" => context.atan(number, None),
        "atan2" => context.atan2(number, y.repr(), None),
        "sinh" => context.sinh(number, None),
        "cosh" => context.cosh(number, None),
        "tanh" => context.tanh(number, None),
        "asinh" => context.asinh(number, None),
        "acosh" => context.acosh(number, None),
        "atanh" => context.atanh(number, None),
        _ => return None,
    };
    let number = match result {
        Ok(Approximation::Exact(number) | Approximation::Inexact(number, _)) => number,
        Err(FpError::OutOfDomain) => return Some(Outcome::Undefined),
        Err(_) => return None,
    };
    let number = RBig::try_from(number).ok()?;
    let is_exact = has_rational_value(name, &RBig::try_from(x.clone()).ok()?, &number);
    Some(Outcome::Value(if is_exact {
        Interval::point(number)
    } else {
        Interval::around(number, bits)
    }))
}

/// Whether `result` is the very value at `x`, which is not zero. Anywhere else it is irrational.
fn has_rational_value(name: &str, x: &RBig, result: &RBig) -> bool {
    let is_power_of = |base: u8| {
        let exponent = Interval::point(result.clone());
        result.is_int() && exact_power(&Interval::point(base.into()), &exponent).as_ref() == Some(x)
    };
    match name {
        "log" | "acos" | "acosh" => x.is_one(),
        "log2" => is_power_of(2),
        "log10" => is_power_of(10),
        "sinpi" | "cospi" => (x * RBig::from(2)).is_int(),
        _ => false,
    }
}

/// `erf(x)` is `2 / sqrt(pi) * exp(-x^2)` times the sum of `x * (2 x^2)^n / (2n + 1)!!`, whose terms
/// have one sign, so that their rounding errors only add up.
fn error_function(is_complement: bool, x: &Float, bits: usize) -> Option<Interval> {
    let size = x.to_f64().value().abs();
    let cancelled = if is_complement { (1.5 * size * size) as usize } else { 0 };
    let trusted = bits + cancelled;
    let working = trusted + 2 * GUARD_BITS;
    let x = x.clone().with_precision(working).value();
    let square = x.sqr();
    let mut term = x;
    let mut sum = term.clone();
    for divisor in (3u32..).step_by(2) {
        term = ((term * &square) << 1) / IBig::from(divisor);
        sum += &term;
        // Once each term is under half the last, the rest add up to less than this one.
        let is_falling = f64::from(divisor) > 4.0 * size * size;
        if is_falling && sum.log2_bounds().0 - term.log2_bounds().1 > working as f32 {
            break;
        }
    }
    let erf = (sum << 1) * (-square).exp() / Float::pi(working).sqrt();
    let erf = Interval::around(RBig::try_from(erf).ok()?, trusted);
    Some(if is_complement { Interval::point(RBig::ONE).plus(&erf.negated()) } else { erf })
}
