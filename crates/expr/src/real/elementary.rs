//! Library functions of balls. Series are summed in balls, and each adds a bound on its tail.
//!
//! An inverse function corrects a guess in doubles, whose own error does not matter. The guesses
//! come from the crate `libm`, so that they have the same bits on every system.

use std::f64::consts;
use std::sync::LazyLock;

use super::ball::Ball;

pub const ONE: Ball = Ball::exactly(1.0);
pub const LN_2: Ball = Ball::of_words(consts::LN_2, 2.3190468138462996e-17);
pub const LN_10: Ball = Ball::of_words(consts::LN_10, -2.1707562233822494e-16);
pub const HALF_PI: Ball = Ball::of_words(consts::FRAC_PI_2, 6.123233995736766e-17);

pub static INVERSE_FACTORIALS: LazyLock<[Ball; 30]> = LazyLock::new(|| {
    let mut all = [ONE; _];
    for n in 2..all.len() {
        all[n] = all[n - 1] / n as f64;
    }
    all
});

/// The function `name` of C. One that takes a single number ignores `y`.
pub fn call(name: &str, x: Ball, y: Ball) -> Ball {
    match name {
        "exp" => exp(x),
        "exp2" => exp(x * LN_2),
        "exp10" => exp(x * LN_10),
        "expm1" => expm1(x),
        "log" => log(x),
        "log2" => log(x) / LN_2,
        "log10" => log(x) / LN_10,
        "log1p" => log1p(x),
        "pow" => exp(y * log(x)),
        "rsqrt" => ONE / x.sqrt(),
        "cbrt" => odd(x, |x| exp(log(x) / 3.0)),
        "rcbrt" => odd(x, |x| exp(log(x) / -3.0)),
        "hypot" => (x * x + y * y).sqrt(),
        "sin" => sine(x, 0.0),
        "cos" => sine(x, 1.0),
        "tan" => sine(x, 0.0) / sine(x, 1.0),
        "sinpi" => sine_of_quarter_turns(x * 2.0, 0.0),
        "cospi" => sine_of_quarter_turns(x * 2.0, 1.0),
        "tanpi" => call("sinpi", x, y) / call("cospi", x, y),
        "asin" => atan(x / ((ONE - x) * (ONE + x)).sqrt()),
        "acos" => atan(((ONE - x) / (ONE + x)).sqrt()) * 2.0,
        "atan" => atan(x),
        "atan2" if y.high > 0.0 => atan(x / y),
        "atan2" => odd(x, |x| HALF_PI - atan(y / x)),
        "sinh" => odd(x, sinh),
        "cosh" => cosh(x),
        "tanh" => odd(x, tanh),
        "asinh" => odd(x, |x| log1p(x + x * x / ((x * x + 1.0).sqrt() + 1.0))),
        "acosh" => log1p(x - 1.0 + ((x - 1.0) * (x + 1.0)).sqrt()),
        "atanh" => odd(x, |x| log1p(x * 2.0 / (ONE - x)) * 0.5),
        "erf" => erf(x),
        "erfc" => ONE - erf(x),
        "normcdf" => (ONE + erf(x * Ball::exactly(0.5).sqrt())) * 0.5,
        _ => Ball::UNKNOWN,
    }
}

/// An odd function, from what it does to positive numbers.
fn odd(x: Ball, of_positive: impl Fn(Ball) -> Ball) -> Ball {
    if x.high < 0.0 { -of_positive(-x) } else { of_positive(x) }
}

/// The sum of `x^k / n!` over the `orders` n, from k = 0. `x` must be less than 1 in size, so that
/// what is left out is less than the last term.
fn series(x: Ball, orders: impl DoubleEndedIterator<Item = usize>) -> Ball {
    let mut coefficients = orders.rev().map(|n| INVERSE_FACTORIALS[n]);
    let last = coefficients.next().filter(|_| x.size() < 1.0).unwrap_or(Ball::UNKNOWN);
    coefficients.fold(last.widened(last.size()), |sum, coefficient| sum * x + coefficient)
}

/// For numbers up to about a half.
fn small_expm1(x: Ball) -> Ball {
    let sixteenth = x * 0.0625;
    (0..4).fold(series(sixteenth, 1..15) * sixteenth, |half, _| half * (half + 2.0))
}

fn exp(x: Ball) -> Ball {
    let power = (x.high * consts::LOG2_E).round();
    if power.abs() > 900.0 {
        return Ball::UNKNOWN;
    }
    (small_expm1(x - LN_2 * power) + 1.0) * libm::ldexp(1.0, power as i32)
}

fn expm1(x: Ball) -> Ball {
    if x.high.abs() < 0.35 { small_expm1(x) } else { exp(x) - 1.0 }
}

/// `guess + log(1 + excess)`, for a tiny `excess`.
fn corrected_logarithm(guess: f64, excess: Ball) -> Ball {
    let size = excess.size();
    let tail = if size < 0.5 { size * size * size } else { f64::NAN };
    (excess - excess * excess * 0.5).widened(tail) + guess
}

fn log(x: Ball) -> Ball {
    if (x.high - 1.0).abs() < 0.25 {
        return small_log1p(x - 1.0);
    }
    let guess = libm::log(x.high);
    corrected_logarithm(guess, x * exp(Ball::exactly(-guess)) - 1.0)
}

fn log1p(x: Ball) -> Ball {
    if x.high.abs() < 0.25 { small_log1p(x) } else { log(x + 1.0) }
}

fn small_log1p(x: Ball) -> Ball {
    let guess = libm::log1p(x.high);
    let inverse = small_expm1(Ball::exactly(-guess));
    corrected_logarithm(guess, x + inverse + x * inverse)
}

fn sinh(x: Ball) -> Ball {
    let excess = expm1(x);
    (excess + excess / (excess + 1.0)) * 0.5
}

fn cosh(x: Ball) -> Ball {
    let power = exp(x.abs());
    (power + ONE / power) * 0.5
}

fn tanh(x: Ball) -> Ball {
    let excess = expm1(x * 2.0);
    excess / (excess + 2.0)
}

/// The sine of `x` plus some quarter `turns`.
fn sine(x: Ball, turns: f64) -> Ball {
    let whole = (x.high * consts::FRAC_2_PI).round();
    small_sine(x - HALF_PI * whole, whole % 4.0 + turns)
}

fn sine_of_quarter_turns(x: Ball, turns: f64) -> Ball {
    let whole = x.high.round();
    small_sine((x - whole) * HALF_PI, whole % 4.0 + turns)
}

fn small_sine(x: Ball, turns: f64) -> Ball {
    let turns = turns.rem_euclid(4.0);
    let value = if turns % 2.0 == 0.0 {
        series(-x * x, (1..30).step_by(2)) * x
    } else {
        series(-x * x, (0..29).step_by(2))
    };
    if turns < 2.0 { value } else { -value }
}

fn atan(x: Ball) -> Ball {
    let guess = libm::atan(x.high);
    let [sine, cosine] = [0.0, 1.0].map(|turns| sine(guess.into(), turns));
    let divisor = cosine + x * sine;
    // The tangent of what the guess is short by, which must be less than a quarter turn.
    let rest = if divisor.high > 0.0 { (x * cosine - sine) / divisor } else { Ball::UNKNOWN };
    rest.widened(rest.size() * rest.size() * rest.size()) + guess
}

/// `2 / sqrt(pi) * exp(-x^2)` times the sum of `x * (2 x^2)^n / (2n + 1)!!`.
fn erf(x: Ball) -> Ball {
    let square = x * x;
    let (mut term, mut sum) = (x, x);
    for divisor in (3..300).step_by(2).map(f64::from) {
        term = term * square / (divisor / 2.0);
        sum = sum + term;
        // Once each term is under half the last, the rest add up to less than this one.
        if divisor > 4.0 * square.size() && term.high.abs() <= sum.radius {
            return sum.widened(term.size()) * exp(-square) / (HALF_PI * 0.5).sqrt();
        }
    }
    Ball::UNKNOWN
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use statemill_runtime::testing::for_all;

    use super::super::interval::{Interval, fraction};
    use super::super::transcendental::{Outcome, enclose};
    use super::*;

    const NAMES: &str = "exp exp2 exp10 expm1 log log2 log10 log1p pow rsqrt cbrt rcbrt hypot sin cos \
        tan sinpi cospi asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc normcdf";

    #[test]
    fn every_function_holds_the_true_value_in_a_small_ball() {
        let number =
            || (-2.0..2.0f64, -12..2).prop_map(|(digits, power)| digits * 2f64.powi(power));
        for_all(24, (number(), number()), |(x, y)| {
            let [x_ball, y_ball] = [x, y].map(|number| Ball::exactly(number) / 3.0);
            let [x, y] = [x, y].map(|number| Interval::point(fraction(number) / fraction(3.0)));
            for (name, shift) in
                NAMES.split_whitespace().flat_map(|name| [(name, 0.0), (name, 1.0)])
            {
                let ball = call(name, x_ball + shift, y_ball);
                let x = x.plus(&Interval::point(fraction(shift)));
                let Some(Outcome::Value(truth)) = enclose(name, &x, &y, 160) else {
                    assert!(!ball.has_a_sign(), "{name}({x_ball:?} + {shift}) is {ball:?}");
                    continue;
                };
                assert!(ball.radius < 1e-24 * ball.high.abs(), "{name}({x_ball:?}) is {ball:?}");
                let around = Interval::point(fraction(ball.high) + fraction(ball.low))
                    .widened(&fraction(ball.radius));
                assert!(around.low < truth.low && truth.high < around.high, "{name}({x_ball:?})");
            }
        });
    }
}
