//! Clopper-Pearson bounds that keep their digits at trillions of trials.
//!
//! A bound is the probability at which the binomial tail beyond the observed count has a given
//! weight. The tail is summed term by term from one term that is computed by Loader's saddle-point
//! formula, since log-gamma differences lose all their digits at these sizes. `libm` gives the
//! same bits on every platform.

use std::f64::consts::TAU;

use libm::{exp, lgamma, log, log1p};

/// The probability below which `successes` or more are less likely than `tail`.
pub fn lower_bound(successes: u64, trials: u64, tail: f64) -> f64 {
    if successes == 0 {
        return 0.0;
    }
    let observed = successes as f64 / trials as f64;
    bisect(0.0, observed, |p| at_least(successes, trials, p, 1.0 - p) >= tail)[0]
}

/// The probability above which `successes` or fewer are less likely than `tail`.
pub fn upper_bound(successes: u64, trials: u64, tail: f64) -> f64 {
    if successes == trials {
        return 1.0;
    }
    let observed = successes as f64 / trials as f64;
    bisect(observed, 1.0, |p| at_least(trials - successes, trials, 1.0 - p, p) < tail)[1]
}

/// The two neighbouring doubles between which `is_past` turns true.
fn bisect(low: f64, high: f64, is_past: impl Fn(f64) -> bool) -> [f64; 2] {
    let (mut low, mut high) = (low.to_bits(), high.to_bits());
    while high - low > 1 {
        let middle = low.midpoint(high);
        *(if is_past(f64::from_bits(middle)) { &mut high } else { &mut low }) = middle;
    }
    [low, high].map(f64::from_bits)
}

/// The chance of `count` or more events of probability `p = 1 - q`, for a count above the mean.
fn at_least(count: u64, trials: u64, p: f64, q: f64) -> f64 {
    let (mut term, mut sum) = (exactly(count, trials, p, q), 0.0);
    for k in count..=trials {
        if sum + term == sum {
            break;
        }
        sum += term;
        term *= ((trials - k) as f64 * p) / ((k as f64 + 1.0) * q);
    }
    sum
}

/// The chance of exactly `count` events, for a count above 0.
fn exactly(count: u64, trials: u64, p: f64, q: f64) -> f64 {
    let (k, rest, n) = (count as f64, (trials - count) as f64, trials as f64);
    if count == trials {
        return exp(n * if q < 0.5 { log1p(-q) } else { log(p) });
    }
    // Whichever of `p` and `q` is smaller has all its digits.
    let excess = if p < q { k - n * p } else { n * q - rest };
    let corrections = stirling_error(n) - stirling_error(k) - stirling_error(rest);
    exp(corrections - deviance(k, n * p, excess) - deviance(rest, n * q, -excess))
        * (n / (TAU * k * rest)).sqrt()
}

/// `count * ln(count / mean) - excess`, where `excess` is `count - mean`.
fn deviance(count: f64, mean: f64, excess: f64) -> f64 {
    count * log1p(excess / mean) - excess
}

/// The logarithm of `n!` over Stirling's approximation to it.
fn stirling_error(n: f64) -> f64 {
    if n < 30.0 {
        return lgamma(n + 1.0) - (n + 0.5) * log(n) + n - 0.5 * log(TAU);
    }
    let square = n * n;
    (1.0 / 12.0 - (1.0 / 360.0 - (1.0 / 1260.0 - 1.0 / 1680.0 / square) / square) / square) / n
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bounds_match_scipy() {
        for (successes, trials, tail, low, high) in [
            (0, 10, 0.025, 0.0, 0.3084971078188),
            (1, 1, 0.025, 0.025, 1.0),
            (3, 10, 0.025, 0.06673951117773, 0.65245285006),
            (40, 100, 0.25, 0.3628094681153, 0.4385965499048),
            (200_000, 200_000, 5e-07, 0.9999274593425, 1.0),
            (60_000, 200_000, 5e-07, 0.2950015014788, 0.3050310919332),
            (0, 1_000_000_000_000, 0.025, 0.0, 3.688879454107e-12),
            (7, 1_000_000_000_000, 0.025, 2.814363051524e-12, 1.442267536165e-11),
            (3_000_000_000, 10_000_000_000, 0.005, 0.2999881961124, 0.3000118040779),
        ] {
            let found =
                [lower_bound(successes, trials, tail), upper_bound(successes, trials, tail)];
            for (found, expected) in found.into_iter().zip([low, high]) {
                assert!(
                    (found - expected).abs() <= 1e-10 * expected,
                    "{successes}/{trials}: {found}"
                );
            }
        }
    }
}
