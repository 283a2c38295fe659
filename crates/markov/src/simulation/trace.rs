//! The distribution of some variables at evenly spaced times.

use derive_setters::Setters;
use serde::{Deserialize, Serialize, Serializer};
use statemill_runtime::message::field;
use statemill_runtime::{Error, lenient, memory};

use super::statistics::{Sample, serialize_ends, spread_of_sums};
use super::tally::{Samples, SimulationTally};

/// The most values in all the paths of a trace.
const MAX_KEPT_VALUES: u128 = 1 << 28;

/// What to follow over time in a [`crate::Simulation`].
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Tracing {
    /// Variables, or formulas whose values are integers. A Boolean, a label or a listed state is 1
    /// while it holds. Commas may join several.
    #[serde(deserialize_with = "lenient::texts")]
    pub variables: Vec<String>,
    /// The last time or step. By default it is the latest bound of a property.
    #[serde(deserialize_with = "lenient::optional_real")]
    pub within: Option<f64>,
    /// The number of evenly spaced times, from 0 to the last.
    #[serde(deserialize_with = "lenient::count")]
    pub points: u64,
    /// The shares of the trials for which to give quantiles.
    pub quantiles: Vec<f64>,
    /// The number of trials, from the first on, whose own values to keep too. Any number from that
    /// of the trials on keeps them all.
    #[serde(deserialize_with = "lenient::count")]
    pub paths: u64,
}

impl Default for Tracing {
    fn default() -> Self {
        Self {
            variables: Vec::new(),
            within: None,
            points: Self::DEFAULT_POINTS,
            quantiles: vec![0.05, 0.25, 0.5, 0.75, 0.95],
            paths: 0,
        }
    }
}

impl Tracing {
    /// The default of [`Self::points`].
    pub const DEFAULT_POINTS: u64 = 101;

    /// A trace of `variables` up to the time or step `within`.
    pub fn new(variables: impl IntoIterator<Item: Into<String>>, within: f64) -> Self {
        let variables = variables.into_iter().map(Into::into).collect();
        Self { variables, within: Some(within), ..Self::default() }
    }
}

/// Some variables over time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trace {
    /// The times or steps.
    pub times: Vec<f64>,
    /// The trials that came to each. The others were cut off before it.
    pub trials: Vec<u64>,
    /// The shares of the trials for which there are quantiles.
    pub shares: Vec<f64>,
    /// One for each variable.
    pub series: Vec<Series>,
    /// The paths that were kept, in the order of their trials.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<TracedPath>,
    /// Whether `times` are times, and not steps.
    pub is_continuous: bool,
    /// The confidence of the intervals.
    pub confidence: f64,
    /// The job's seed.
    pub seed: u64,
    /// The version of the mapping from seeds to steps.
    pub seed_version: u32,
}

/// One trial of a [`Trace`]. In JSON it is a list of its rows.
#[derive(Clone, Debug, PartialEq)]
pub struct TracedPath {
    values: Vec<i32>,
    width: usize,
}

impl TracedPath {
    /// For each time that the trial came to before it was cut off, the value of each series.
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[i32]> {
        self.values.chunks(self.width)
    }
}

impl Serialize for TracedPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows())
    }
}

/// One variable of a [`Trace`], with an entry for each of its times.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Series {
    /// The variable as it was written.
    pub name: String,
    /// Its mean in the trials that came so far, or NaN if none did.
    pub mean: Vec<f64>,
    /// The lower end of Student's interval for the mean, unless there is just one trial. It allows
    /// for any value of the variable in the trials that were cut off.
    #[serde(serialize_with = "serialize_ends")]
    pub low: Vec<Option<f64>>,
    /// The upper end of that interval.
    #[serde(serialize_with = "serialize_ends")]
    pub high: Vec<Option<f64>>,
    /// The sample standard deviation.
    pub standard_deviation: Vec<Option<f64>>,
    /// One for each share. They are exact below 1024 in size, and else within a thousandth.
    /// There is none where it depends on the trials that were cut off.
    pub quantiles: Vec<Vec<Option<i64>>>,
}

/// A mean that is NaN equals itself.
impl PartialEq for Series {
    fn eq(&self, other: &Self) -> bool {
        let [own, theirs] =
            [self, other].map(|Self { name, mean, low, high, standard_deviation, quantiles }| {
                (
                    name,
                    bytemuck::cast_slice::<f64, u64>(mean),
                    low,
                    high,
                    standard_deviation,
                    quantiles,
                )
            });
        own == theirs
    }
}

/// A trace as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct TracePlan {
    pub names: Vec<String>,
    pub times: Vec<f64>,
    pub shares: Vec<f64>,
    pub is_continuous: bool,
    pub confidence: f64,
    /// The number of trials whose paths are kept.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub paths: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl TracePlan {
    /// Fails if its paths would be too large.
    pub fn require_room(&self) -> statemill_runtime::Result<()> {
        let values = u128::from(self.paths) * (self.times.len() * self.names.len()) as u128;
        if values > MAX_KEPT_VALUES {
            let (paths, points) = (field("paths"), field("points"));
            return Err(Error::limit(format!(
                "these paths have {values} values, and at most {MAX_KEPT_VALUES} are kept"
            ))
            .with_help(format!("ask for fewer with {paths} or {points}")));
        }
        memory::require("these paths", 8 * values)
    }

    pub fn result(self, tally: SimulationTally, seed: u64, seed_version: u32) -> Trace {
        let Self { names, times, shares, is_continuous, confidence, .. } = self;
        let points = tally.samples.chunks(names.len().max(1));
        let trials = Vec::from_iter(points.clone().map(|point| point[0].count()));
        let mut series =
            Vec::from_iter(names.into_iter().map(|name| Series { name, ..Series::default() }));
        for (point, &count) in points.zip(&trials) {
            for (number, (series, samples)) in series.iter_mut().zip(point).enumerate() {
                let spread = spread_of_sums(count, samples.sum, samples.squares as u128);
                let sample = Sample { count, mean: samples.sum as f64 / count as f64, spread };
                let cut = tally.ended - count;
                let range = tally.range(tally.measures.len() + number);
                let [low, high] = sample.ends(cut, range, |sample| sample.student(confidence));
                series.mean.push(sample.mean);
                series.low.push(low);
                series.high.push(high);
                series.standard_deviation.push(spread);
                series
                    .quantiles
                    .push(shares.iter().map(|&share| quantile(samples, cut, share)).collect());
            }
        }
        let width = series.len().max(1);
        let paths = tally.paths.into_iter().map(|values| TracedPath { values, width }).collect();
        Trace {
            times,
            trials,
            shares,
            series,
            paths,
            is_continuous,
            confidence,
            seed,
            seed_version,
        }
    }
}

/// The least value that at least `share` of the trials do not exceed, if that is the same whether
/// the `cut` ones lie below all the others or above them.
fn quantile(samples: &Samples, cut: u64, share: f64) -> Option<i64> {
    let all = samples.count() + cut;
    // The product of 0.07 and 100 is a little over 7.
    let rank = ((share * all as f64 * (1.0 - 2.0 * f64::EPSILON)).ceil() as u64).clamp(1, all);
    let if_below = samples.ranked(rank.checked_sub(cut).filter(|&rank| rank > 0)?);
    samples.ranked(rank).filter(|&value| Some(value) == if_below)
}
