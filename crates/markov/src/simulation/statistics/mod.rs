//! Estimates and their intervals, from exact counts and sums.

mod binomial;

use serde::Serialize;
use statemill_runtime::exact_sum::ExactSum;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use crate::simulation::tally::Moments;

/// An estimated probability with its Clopper-Pearson interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Proportion {
    /// The share of the trials that succeeded.
    pub estimate: f64,
    /// The lower end of the interval.
    pub low: f64,
    /// The upper end of the interval.
    pub high: f64,
}

impl Proportion {
    /// The `undecided` trials count as failures for the lower end and as successes for the upper.
    pub(crate) fn new(successes: u64, undecided: u64, trials: u64, confidence: f64) -> Self {
        let tail = (1.0 - confidence) / 2.0;
        Self {
            estimate: successes as f64 / trials as f64,
            low: binomial::lower_bound(successes, trials, tail),
            high: binomial::upper_bound(successes + undecided, trials, tail),
        }
    }
}

/// The mean of some counts, with Student's interval. One count alone has no spread or interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Mean {
    /// The mean.
    pub mean: f64,
    /// The lower end of the mean's interval.
    pub low: Option<f64>,
    /// The upper end of the mean's interval.
    pub high: Option<f64>,
    /// The sample standard deviation.
    pub standard_deviation: Option<f64>,
    /// The smallest count.
    pub min: u64,
    /// The largest count.
    pub max: u64,
}

impl Mean {
    pub(crate) fn new(moments: Moments, confidence: f64) -> Option<Self> {
        let Moments { count, sum, squares, min, max } = moments;
        let n = (count > 0).then_some(count as f64)?;
        let mean = sum as f64 / n;
        let standard_deviation = spread_of_sums(count, sum as i128, squares);
        let (low, high) =
            standard_deviation.map(|spread| interval(mean, spread, n, confidence)).unzip();
        Some(Self { mean, low: low.map(|low| low.max(0.0)), high, standard_deviation, min, max })
    }
}

/// The sample standard deviation of `count` whole numbers, if there are two or more.
pub fn spread_of_sums(count: u64, sum: i128, squares: u128) -> Option<f64> {
    let sum = sum.unsigned_abs();
    // Centring on the whole part of the mean first keeps the subtraction exact.
    let whole = sum.checked_div(count.into())?;
    let remainder = sum % u128::from(count);
    let centred_squares = squares - whole * (sum + remainder);
    let [n, remainder] = [count as f64, remainder as f64];
    let variance = (centred_squares as f64 - remainder * remainder / n) / (n - 1.0);
    (count > 1).then(|| variance.max(0.0).sqrt())
}

/// The mean of some rewards or times, with Student's interval. One alone has no spread or interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RewardMean {
    /// The mean.
    pub mean: f64,
    /// The lower end of the mean's interval.
    pub low: Option<f64>,
    /// The upper end of the mean's interval.
    pub high: Option<f64>,
    /// The sample standard deviation.
    pub standard_deviation: Option<f64>,
}

impl RewardMean {
    pub(crate) fn new(
        [sum, squares]: &[ExactSum; 2],
        count: u64,
        confidence: f64,
        may_be_negative: bool,
    ) -> Self {
        let mean = sum.divided_by(count);
        let n = count as f64;
        let variance = (squares.divided_by(count) - mean * mean).max(0.0) * n / (n - 1.0);
        let all = Self::with_spread(mean, (count > 1).then(|| variance.sqrt()), count, confidence);
        Self { low: all.low.map(|low| if may_be_negative { low } else { low.max(0.0) }), ..all }
    }

    pub(crate) fn with_spread(
        mean: f64,
        standard_deviation: Option<f64>,
        count: u64,
        confidence: f64,
    ) -> Self {
        let ends =
            standard_deviation.map(|spread| interval(mean, spread, count as f64, confidence));
        let (low, high) = ends.unzip();
        Self { mean, low, high, standard_deviation }
    }
}

fn interval(mean: f64, spread: f64, count: f64, confidence: f64) -> (f64, f64) {
    let margin = student_quantile(count - 1.0, confidence) * spread / count.sqrt();
    (mean - margin, mean + margin)
}

/// How many standard errors either side of the mean hold `confidence`.
fn student_quantile(freedom: f64, confidence: f64) -> f64 {
    /// From here on two terms of the Cornish-Fisher series are exact to single precision.
    const NEARLY_NORMAL: f64 = 5000.0;
    let tail = (1.0 - confidence) / 2.0;
    let quantile = if freedom < NEARLY_NORMAL {
        -StudentsT::new(0.0, 1.0, freedom).expect("there are two counts or more").inverse_cdf(tail)
    } else {
        let z = -Normal::standard().inverse_cdf(tail);
        let square = z * z;
        z + z * (square + 1.0) / (4.0 * freedom)
            + z * ((5.0 * square + 16.0) * square + 3.0) / (96.0 * freedom * freedom)
    };
    // The last bits come from the platform's maths library, and must not reach the answer.
    f64::from(quantile as f32)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mean_of(values: &[u64]) -> Option<Mean> {
        let mut moments = Moments::default();
        values.iter().for_each(|&value| moments.add(value));
        Mean::new(moments, 0.95)
    }

    #[test]
    fn the_spread_of_large_counts_does_not_cancel() {
        let base = 1 << 55;
        let mean = mean_of(&[base + 1, base + 2, base + 6]).unwrap();
        assert_eq!(mean.standard_deviation, Some(7f64.sqrt()));
    }

    #[test]
    fn few_counts_give_what_they_can() {
        assert_eq!(mean_of(&[]), None);
        let one = mean_of(&[4]).unwrap();
        assert_eq!((one.mean, one.low, one.standard_deviation), (4.0, None, None));
    }

    #[test]
    fn student_quantiles_match_scipy() {
        for (freedom, confidence, expected) in [
            (1.0, 0.95, 12.7062047),
            (1.0, 0.999999, 636619.772),
            (9.0, 0.5, 0.702722147),
            (30.0, 0.99, 2.74999565),
            (4999.0, 0.999999, 4.89774329),
            (5000.0, 0.999999, 4.89774207),
            (1000000000000.0, 0.95, 1.95996398),
        ] {
            let quantile = student_quantile(freedom, confidence);
            assert!(
                (quantile / expected - 1.0).abs() < 1e-6,
                "{freedom}, {confidence}: {quantile}"
            );
        }
    }
}
