//! Estimates and their intervals, from exact counts and sums.

mod binomial;

use serde::{Serialize, Serializer};
use statemill_runtime::exact_sum::ExactSum;
use statemill_runtime::number::serialize_real;
use statrs::distribution::{ContinuousCDF, Normal, StudentsT};

use crate::simulation::interval::Interval;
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
    /// The mean of what was counted. If trials were cut off, the truth may be far higher.
    pub mean: f64,
    /// The lower end of the mean's interval.
    pub low: Option<f64>,
    /// The upper end of the mean's interval. It is infinite if any trial was cut off.
    #[serde(serialize_with = "serialize_end")]
    pub high: Option<f64>,
    /// The sample standard deviation.
    pub standard_deviation: Option<f64>,
    /// The smallest count.
    pub min: u64,
    /// The largest count.
    pub max: u64,
}

impl Mean {
    /// The `cut` trials would only have added to the counts.
    pub(crate) fn new(moments: Moments, cut: u64, confidence: f64) -> Option<Self> {
        let Moments { count, sum, squares, min, max } = moments;
        let mean = (count > 0).then(|| sum as f64 / count as f64)?;
        let spread = spread_of_sums(count, sum as i128, squares);
        let margin = Sample { count, mean, spread }.student(confidence);
        let low = margin.map(|margin| (mean - margin).max(0.0));
        let [low, high] = match cut {
            0 => [low, margin.map(|margin| mean + margin)],
            _ => [low.or(Some(0.0)), Some(f64::INFINITY)],
        };
        Some(Self { mean, low, high, standard_deviation: spread, min, max })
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

/// The mean of some rewards or times, with its interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct RewardMean {
    /// The mean of the trials that hit.
    pub mean: f64,
    /// The lower end of the mean's interval. It allows for any value of a trial that was cut off.
    #[serde(serialize_with = "serialize_end")]
    pub low: Option<f64>,
    /// The upper end, likewise.
    #[serde(serialize_with = "serialize_end")]
    pub high: Option<f64>,
    /// The sample standard deviation.
    pub standard_deviation: Option<f64>,
    /// Whether the interval is Student's, which a rare, large value can make far too narrow. Where
    /// a trial's value has a known range it is Bernstein's instead, which holds at any sample size.
    pub approximate: bool,
}

impl RewardMean {
    /// Each value lies in `range`. Student's interval is only cut back to `floor`.
    pub(crate) fn new(
        sample: Sample,
        cut: u64,
        range: Interval,
        floor: Interval,
        confidence: f64,
    ) -> Self {
        let approximate = !range.is_bounded();
        let margin = |sample: Sample| {
            if approximate {
                sample.student(confidence)
            } else {
                Some(sample.bernstein(range, confidence))
            }
        };
        let limits = if approximate { floor } else { range };
        let [low, high] =
            sample.ends(cut, range, margin).map(|end| end.map(|end| limits.nearest(end)));
        Self { mean: sample.mean, low, high, standard_deviation: sample.spread, approximate }
    }
}

/// Some values. With two or more they have a sample standard deviation.
#[derive(Clone, Copy)]
pub struct Sample {
    pub count: u64,
    pub mean: f64,
    pub spread: Option<f64>,
}

impl Sample {
    pub fn of_sums([sum, squares]: &[ExactSum; 2], count: u64) -> Self {
        let (mean, n) = (sum.divided_by(count), count as f64);
        let variance = (squares.divided_by(count) - mean * mean).max(0.0) * n / (n - 1.0);
        Self { count, mean, spread: (count > 1).then(|| variance.sqrt()) }
    }

    /// How far from the mean Student's interval reaches.
    pub fn student(self, confidence: f64) -> Option<f64> {
        let n = self.count as f64;
        self.spread.map(|spread| student_quantile(n - 1.0, confidence) * spread / n.sqrt())
    }

    /// The same for the empirical Bernstein bound of Maurer and Pontil (2009), on either side.
    fn bernstein(self, range: Interval, confidence: f64) -> f64 {
        let Some(spread) = self.spread else { return f64::INFINITY };
        let (n, surprise) = (self.count as f64, libm::log(4.0 / (1.0 - confidence)));
        // The variance is a difference, which may have lost this much.
        let variance = spread * spread + 4.0 * f64::EPSILON * self.mean * self.mean;
        (2.0 * variance * surprise / n).sqrt()
            + 7.0 * (range.high - range.low) * surprise / (3.0 * (n - 1.0))
    }

    /// The ends of the mean's interval, which reaches a `margin` from it. For each end, the `cut`
    /// values that are missing are put at that end of `range`.
    pub fn ends(
        self,
        cut: u64,
        range: Interval,
        margin: impl Fn(Self) -> Option<f64>,
    ) -> [Option<f64>; 2] {
        [(range.low, -1.0), (range.high, 1.0)].map(|(extreme, side)| {
            if cut == 0 {
                return margin(self).map(|margin| self.mean + side * margin);
            }
            if self.count == 0 || extreme.is_infinite() {
                return Some(extreme);
            }
            let (known, count, gap) = (self.count as f64, self.count + cut, extreme - self.mean);
            let share = cut as f64 / count as f64;
            let squares = self.spread.map_or(0.0, |spread| spread * spread) * (known - 1.0)
                + gap * gap * known * share;
            let whole = Self {
                count,
                mean: self.mean + gap * share,
                spread: Some((squares / (count - 1) as f64).sqrt()),
            };
            margin(whole).map(|margin| range.nearest(whole.mean + side * margin))
        })
    }
}

/// The end of an interval, which may be infinite.
#[derive(Serialize)]
struct End(#[serde(serialize_with = "serialize_real")] f64);

fn serialize_end<S: Serializer>(end: &Option<f64>, target: S) -> Result<S::Ok, S::Error> {
    end.map(End).serialize(target)
}

pub fn serialize_ends<S: Serializer>(ends: &[Option<f64>], target: S) -> Result<S::Ok, S::Error> {
    target.collect_seq(ends.iter().map(|end| end.map(End)))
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
        Mean::new(moments, 0, 0.95)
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
