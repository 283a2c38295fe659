//! Library functions of scaled balls, without branches. Each rests on a series over a short range.

use std::f64::consts::{LOG2_E, PI, SQRT_2};

use super::scaled::{ROUNDING_ERROR, Scaled, power_of_two};
use super::word::{Operand, Pair, Word};
use crate::c::Library;
use crate::real::ball::Ball;
use crate::real::elementary::{self, HALF_PI, INVERSE_FACTORIALS, LN_2, LN_10, ONE};

/// A series ends before its first term that is always less than this.
const LAST_TERM: f64 = power_of_two(-96);
/// Lesser terms are summed in plain doubles.
const LAST_FINE_TERM: f64 = power_of_two(-40);
/// Those two errors and the roundings come to less than this share of a sum.
const SERIES_ERROR: f64 = power_of_two(-88);
/// Within this radius, a function's slope at the centre bounds how far it moves.
const NARROW: f64 = power_of_two(-20);
/// The exponential of a number beyond this gets an infinite power.
const VAST: f64 = power_of_two(30);

/// The function `name` of C. `estimates` are those of `estimates.c`.
pub fn call<'a>(estimates: &Library, name: &str, x: Scaled<'a>, y: Scaled<'a>) -> Scaled<'a> {
    let (one, two) = (x.constant(1.0), x.constant(2.0));
    let odd =
        |of_size: &dyn Fn(Scaled<'a>) -> Scaled<'a>| of_size(x.abs()).negated_if(x.is_negative());
    let cosine_of_arc = || ((one - x) * (one + x)).sqrt();
    match name {
        "exp" => exp(x),
        "exp2" => exp(x * x.constant(LN_2)),
        "exp10" => exp(x * x.constant(LN_10)),
        "expm1" => expm1(x),
        "log" => log(x),
        "log2" => log(x) * x.constant(ONE / LN_2),
        "log10" => log(x) * x.constant(ONE / LN_10),
        "log1p" => log1p(x),
        "pow" => pow(x, y),
        "rsqrt" => one / x.sqrt(),
        "cbrt" => odd(&|x| exp(log(x) * x.constant(ONE / 3.0))),
        "rcbrt" => odd(&|x| exp(log(x) * x.constant(ONE / -3.0))),
        "hypot" => (x * x + y * y).sqrt(),
        "sin" | "sinpi" => odd(&|x| wave(estimates, name, x, 0.0)),
        "cos" | "cospi" => wave(estimates, name, x.abs(), 1.0),
        "tan" | "tanpi" => odd(&|x| wave(estimates, name, x, 0.0) / wave(estimates, name, x, 1.0)),
        "asin" => atan2(estimates, x, cosine_of_arc()),
        "acos" => atan2(estimates, cosine_of_arc(), x),
        "atan" => atan2(estimates, x, one),
        "atan2" => atan2(estimates, x, y),
        "sinh" => odd(&|x| (expm1(x) + one / (one + one / expm1(x))).times_power_of_two(-1.0)),
        "cosh" => (exp(x) + one / exp(x)).times_power_of_two(-1.0),
        "tanh" => odd(&|x| one / (one + two / expm1(x.times_power_of_two(1.0)))),
        "asinh" => odd(&|x| log1p(x + x * x / ((x * x + one).sqrt() + one))),
        "acosh" => log1p(x - one + ((x - one) * (x + one)).sqrt()),
        "atanh" => odd(&|x| log1p(x.times_power_of_two(1.0) / (one - x)).times_power_of_two(-1.0)),
        "erf" => odd(&|x| Scaled::choose(x.power.lt(-1.0), small_erf(x), one - tail(x))),
        "erfc" => erfc(x),
        "normcdf" => erfc(x * x.constant(-Ball::exactly(0.5).sqrt())).times_power_of_two(-1.0),
        _ => unreachable!("there are no facts about {name}"),
    }
}

/// The sum of the `coefficients` times the powers of `z`, which is at most `reach` in size.
fn series<'a>(z: Pair<'a>, reach: f64, coefficients: impl Iterator<Item = Ball>) -> Pair<'a> {
    let sizes = (0..).zip(coefficients).map(|(k, one)| (one, one.high.abs() * reach.powi(k)));
    let terms = Vec::from_iter(sizes.take_while(|&(_, size)| size > LAST_TERM));
    let mut sum = Pair::of(0.0.beside(z.high));
    for (coefficient, size) in terms.into_iter().rev() {
        let coefficient = Pair::constant(coefficient, z.high);
        if size < LAST_FINE_TERM {
            sum.high = sum.high.mul_add(z.high, coefficient.high);
            continue;
        }
        let product = sum.loose_product(z);
        sum = Pair::ordered_sum(coefficient.high, product.high);
        sum.low = sum.low + (product.low + coefficient.low);
    }
    Pair::ordered_sum(sum.high, sum.low)
}

/// The ball around the `sum` of a series, whose slope is at most 2 within `radius` of its argument.
fn around<'a>(sum: Pair<'a>, radius: Word<'a>) -> Scaled<'a> {
    let error = sum.high.abs().mul_add(SERIES_ERROR, radius * 2.0);
    Scaled::new(sum, error, 0.0.beside(radius)).provided(radius.lt(NARROW))
}

fn alternating(coefficients: impl Iterator<Item = Ball>) -> impl Iterator<Item = Ball> {
    (0..).zip(coefficients).map(|(k, one)| if k % 2 == 0 { one } else { -one })
}

/// `x` as so many times ln 2 and a rest, with `expm1(rest) / rest`.
struct Halvings<'a> {
    whole: Word<'a>,
    rest: Pair<'a>,
    radius: Word<'a>,
    ratio: Pair<'a>,
}

impl<'a> Halvings<'a> {
    fn of(x: Scaled<'a>) -> Self {
        let (centre, radius) = x.unscaled();
        let whole = (centre.high * LOG2_E).rint();
        let rest = centre + Pair::of(whole) * Pair::constant(-LN_2, whole);
        let ratio = series(rest, 0.35, INVERSE_FACTORIALS[1..].iter().copied());
        Self { whole, rest, radius: whole.abs().mul_add(2.0 * ROUNDING_ERROR, radius), ratio }
    }
}

fn exp(x: Scaled) -> Scaled {
    let Halvings { whole, rest, radius, ratio } = Halvings::of(x);
    let near = around(rest * ratio + Pair::constant(ONE, whole), radius);
    let vast = Scaled { power: whole * f64::INFINITY, ..x.constant(1.0) }.provided(x.has_a_sign());
    Scaled::choose(whole.abs().gt(VAST), vast, Scaled { power: near.power + whole, ..near })
}

fn expm1(x: Scaled) -> Scaled {
    let Halvings { whole, radius, ratio, .. } = Halvings::of(x);
    Scaled::choose(whole.is(0.0), x * around(ratio, radius), exp(x) - x.constant(1.0))
}

/// `x` as 2^power (1 + excess), with a factor within a root of 2 of 1.
fn split(x: Scaled) -> (Word, Scaled) {
    let carry = x.centre.high.gt(SQRT_2).choose(1.0, 0.0);
    (x.power + carry, Scaled { power: -carry, ..x } - x.constant(1.0))
}

/// The logarithm of that. The factor is (1 + s) / (1 - s), whose logarithm is 2 artanh(s).
fn logarithm<'a>((power, excess): (Word<'a>, Scaled<'a>)) -> Scaled<'a> {
    const REACH: f64 = 0.172;
    let s = excess / (excess + excess.constant(2.0));
    let (centre, radius) = s.unscaled();
    let sum = series(centre * centre, REACH * REACH, (0..).map(|k| ONE / f64::from(2 * k + 1)));
    let of_factor = (s * around(sum, radius)).provided(centre.high.abs().lt(REACH));
    of_factor.times_power_of_two(1.0) + Scaled::exactly(power) * s.constant(LN_2)
}

fn log(x: Scaled) -> Scaled {
    logarithm(split(x))
}

fn log1p(x: Scaled) -> Scaled {
    let (is_small, (power, excess)) = (x.power.lt(-2.0), split(x + x.constant(1.0)));
    logarithm((is_small.choose(0.0, power), Scaled::choose(is_small, x, excess)))
}

fn pow<'a>(x: Scaled<'a>, y: Scaled<'a>) -> Scaled<'a> {
    let (Pair { high, low }, radius) = y.unscaled();
    let is_whole = high.floor().is(high) & (low.abs() + radius).is(0.0) & y.power.lt(f64::INFINITY);
    let is_odd = (high * 0.5).floor().lt(high * 0.5);
    exp(y * log(x.abs())).negated_if(x.is_negative() & is_odd).provided(is_whole | !x.is_negative())
}

/// The sine and the cosine of up to an eighth of a turn.
fn small_waves(angle: Scaled) -> [Scaled; 2] {
    const REACH: f64 = 0.8;
    let (centre, radius) = angle.unscaled();
    let [odd, even] = [1, 0].map(|first| {
        let coefficients = alternating(INVERSE_FACTORIALS[first..].iter().copied().step_by(2));
        let sum = series(centre * centre, REACH * REACH, coefficients);
        around(sum, radius).provided(centre.high.abs().lt(REACH))
    });
    [angle * odd, even]
}

/// The sine of an `x` that is not negative and some `more` quarter turns. `name` tells the unit of `x`.
fn wave<'a>(estimates: &Library, name: &str, x: Scaled<'a>, more: f64) -> Scaled<'a> {
    let (turns, angle) =
        if name.ends_with("pi") { reduced_half_turns(x) } else { reduced_radians(estimates, x) };
    let [sine, cosine] = small_waves(angle);
    let modulo_4 = |turns: Word<'a>| (turns * 0.25).floor().mul_add(-4.0, turns);
    let quadrant = modulo_4(modulo_4(turns) + more);
    Scaled::choose(quadrant.is(1.0) | quadrant.is(3.0), cosine, sine).negated_if(quadrant.gt(1.0))
}

/// The nearest whole number of quarter turns, and the angle that is left.
fn reduced_half_turns(x: Scaled) -> (Word, Scaled) {
    let turns = x.times_power_of_two(1.0);
    let whole = turns.unscaled().0.high.rint();
    (whole, (turns - Scaled::exactly(whole)) * x.constant(HALF_PI))
}

/// The same, but for a multiple of 4 turns.
fn reduced_radians<'a>(estimates: &Library, x: Scaled<'a>) -> (Word<'a>, Scaled<'a>) {
    let factor = x.power.at_least(-1.0).at_most(1023.0).exp2();
    let Pair { high, low } = x.centre.scaled(factor);
    let [whole, rest, rest_low] =
        [0, 1, 2].map(|part| high.call(estimates, "quarter_turns", &[part]));
    let angle = Pair::sum(rest, rest_low) * Pair::constant(HALF_PI, high) + Pair::of(low);
    let rounding = (rest.abs() + low.abs()).mul_add(8.0 * ROUNDING_ERROR, power_of_two(-148));
    let angle = Scaled::new(angle, x.radius * factor + rounding, 0.0.beside(high));
    let is_small = x.power.lt(-1.0);
    let angle = angle.provided(x.power.le(1023.0) & (x.radius * factor + low.abs()).lt(1.0));
    (is_small.choose(0.0, whole), Scaled::choose(is_small, x, angle))
}

/// For numbers up to about 1. It corrects a guess by the tangent of what that is short by.
fn small_atan<'a>(estimates: &Library, x: Scaled<'a>) -> Scaled<'a> {
    let guess = Scaled::exactly(x.unscaled().0.high.call(estimates, "estimate_atan", &[]));
    let [sine, cosine] = small_waves(guess);
    let is_tiny = x.power.lt(-100.0);
    let rest = Scaled::choose(is_tiny, x, (x * cosine - sine) / (cosine + x * sine));
    // An arc is within the cube of its tangent, whose centre and radius come to less than 4.
    let rest = rest.widened((rest.power.at_least(-100.0).at_most(0.0) * 2.0 + 6.0).exp2());
    Scaled::choose(is_tiny, rest, rest + guess).provided(rest.power.lt(0.0))
}

fn atan2<'a>(estimates: &Library, y: Scaled<'a>, x: Scaled<'a>) -> Scaled<'a> {
    let (rise, run, quarter_turn) = (y.abs(), x.abs(), x.constant(HALF_PI));
    let is_steep =
        rise.power.gt(run.power) | rise.power.is(run.power) & rise.centre.high.gt(run.centre.high);
    let tangent = Scaled::choose(is_steep, run, rise) / Scaled::choose(is_steep, rise, run);
    let angle = small_atan(estimates, tangent);
    let angle = Scaled::choose(is_steep, quarter_turn - angle, angle);
    let angle =
        Scaled::choose(x.is_negative(), quarter_turn.times_power_of_two(1.0) - angle, angle);
    angle.negated_if(y.is_negative()).provided(y.has_a_sign())
}

/// For numbers below a half.
fn small_erf(x: Scaled) -> Scaled {
    let (centre, radius) = x.unscaled();
    let coefficients = (0..).zip(*INVERSE_FACTORIALS).map(|(k, one)| one / f64::from(2 * k + 1));
    let sum = series(centre * centre, 0.25, alternating(coefficients));
    x * around(sum, radius) * x.constant(ONE / (HALF_PI * 0.5).sqrt())
}

/// `erfc` from a half on, by the trapezoidal rule with the residue of its pole (Chiarella and Reichel,
/// 1968). With a step h, its relative error is about exp(-pi^2 / h^2), which is 2^-101 here.
fn tail(x: Scaled) -> Scaled {
    const STEP: f64 = 0.375;
    let (centre, radius) = x.unscaled();
    let (square, word) = (centre * centre, centre.high);
    let mut sum = Pair::of(0.0.beside(word));
    for node in (0..22).rev().map(|n| (f64::from(n) * STEP).powi(2)) {
        let weight =
            elementary::call("exp", (-node).into(), ONE) * if node == 0.0 { 0.5 } else { 1.0 };
        if weight.high < LAST_FINE_TERM {
            sum.high = sum.high + weight.high.beside(word) / (square.high + node);
        } else {
            sum = sum + Pair::constant(weight, word) / (square + Pair::of(node.beside(word)));
        }
    }
    let share = radius / word;
    let sum = around(sum, share * sum.high * 2.0).provided(share.lt(NARROW));
    let rule = sum * x * x.constant(Ball::exactly(STEP) / HALF_PI) * exp(-(x * x));
    let residue = x.constant(2.0) / (exp(x * x.constant(HALF_PI * 4.0 / STEP)) - x.constant(1.0));
    Scaled::choose(word.lt(PI / STEP), rule - residue, rule)
}

fn erfc(x: Scaled) -> Scaled {
    let far = Scaled::choose(x.is_negative(), x.constant(2.0) - tail(x.abs()), tail(x.abs()));
    Scaled::choose(x.power.lt(-1.0), x.constant(1.0) - small_erf(x), far)
}
