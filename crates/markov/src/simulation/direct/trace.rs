//! The distribution of some variables at evenly spaced times.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_expr::tree::Id;
use statemill_runtime::counting::Tally;
use statemill_runtime::message::field;
use statemill_runtime::{Error, Result, lenient};

use super::measure::Measure;
use super::vocabulary::Vocabulary;
use crate::simulation::statistics::{RewardMean, spread_of_sums};
use crate::simulation::tally::{Counts, bin_of, first_in_bin};

/// A bin holds the values of one sign that share this many leading bits.
pub const VALUE_BITS: u32 = 10;
/// The most points times variables. Each may take 200 kB on a GPU.
const MAX_SAMPLES: u64 = 20_000;

/// What to follow over time in a [`crate::DirectSimulation`].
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
}

impl Default for Tracing {
    fn default() -> Self {
        Self {
            variables: Vec::new(),
            within: None,
            points: Self::DEFAULT_POINTS,
            quantiles: vec![0.05, 0.25, 0.5, 0.75, 0.95],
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

/// A [`Tracing`] resolved against a chain.
#[derive(Default)]
pub struct Traced {
    pub names: Vec<String>,
    pub values: Vec<Id>,
    pub times: Vec<f64>,
}

impl Traced {
    pub fn new(
        vocabulary: &mut Vocabulary,
        tracing: &Tracing,
        measures: &[Measure],
    ) -> Result<Self> {
        let chain = vocabulary.chain();
        let pieces = |text: &String| match chain.find(text) {
            Some(_) => vec![text.clone()],
            None => between_commas(text),
        };
        let names = Vec::from_iter(tracing.variables.iter().flat_map(pieces));
        if names.is_empty() {
            return Ok(Self::default());
        }
        if tracing.points < 2 || tracing.points.saturating_mul(names.len() as u64) > MAX_SAMPLES {
            return Err(Error::limit(format!(
                "a trace has 2 {} or more, and at most {MAX_SAMPLES} for all its variables together",
                field("points")
            )));
        }
        if let Some(share) = tracing.quantiles.iter().find(|share| !(0.0..=1.0).contains(*share)) {
            return Err(
                Error::input(format!("{share} is no share from 0 to 1")).at(field("quantiles"))
            );
        }
        let is_continuous = chain.is_continuous();
        let in_time = measures.iter().filter(|measure| measure.is_in_steps != is_continuous);
        let bounds = in_time.map(|measure| measure.last).filter(|last| last.is_finite());
        let Some(end) = tracing.within.or(bounds.reduce(f64::max)) else {
            return Err(Error::input(format!("{} needs a last time", field("trace")))
                .with_help(format!("give it, as in {}", field("within").is(100))));
        };
        if !(0.0..f64::INFINITY).contains(&end) || (!is_continuous && end.fract() != 0.0) {
            let unit = if is_continuous { "time" } else { "step" };
            return Err(Error::input(format!("a path has no {unit} {end}")).at(field("within")));
        }
        let gaps = tracing.points - 1;
        let time = |point: u64| match point as f64 * end / gaps as f64 {
            _ if point == gaps => end,
            time if is_continuous => time.min(end),
            step => step.round().min(end),
        };
        let mut times = Vec::from_iter((0..=gaps).map(time));
        times.dedup();
        let values = names.iter().map(|name| vocabulary.quantity(name)).collect::<Result<_>>()?;
        Ok(Self { names, values, times })
    }
}

/// The pieces of `text` between the commas that are outside all brackets.
fn between_commas(text: &str) -> Vec<String> {
    let mut depth = 0;
    let is_cut = |character: char| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        character == ',' && depth == 0
    };
    text.split(is_cut).map(|piece| piece.trim().into()).collect()
}

pub fn bin_of_value(value: i64) -> i64 {
    value.signum() * bin_of::<VALUE_BITS>(value.unsigned_abs()) as i64
}

/// The value of `bin` that is nearest to 0.
pub fn value_of_bin(bin: i64) -> i64 {
    bin.signum() * first_in_bin::<VALUE_BITS>(bin.unsigned_abs()) as i64
}

/// The values that one variable has at one time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Samples {
    pub counts: Counts,
    pub sum: i128,
    pub squares: i128,
}

impl Samples {
    #[inline]
    pub fn add(&mut self, value: i32) {
        let value = i64::from(value);
        self.counts.add(bin_of_value(value));
        self.sum += i128::from(value);
        self.squares += i128::from(value * value);
    }

    pub fn count(&self) -> u64 {
        self.counts.iter().map(|(_, count)| count).sum()
    }

    /// The least value that at least `share` of the trials do not exceed, or the middle of its bin.
    fn quantile(&self, share: f64) -> i64 {
        let count = self.count();
        // The product of 0.07 and 100 is a little over 7.
        let rank = (share * count as f64 * (1.0 - 2.0 * f64::EPSILON)).ceil() as u64;
        let mut seen = 0;
        let mut reached = self.counts.iter().skip_while(|(_, hits)| {
            seen += hits;
            seen < rank.min(count)
        });
        let (bin, _) = reached.next().expect("there are samples");
        let width = value_of_bin(bin.abs() + 1) - value_of_bin(bin.abs());
        value_of_bin(bin) + bin.signum() * (width / 2)
    }
}

impl Tally for Samples {
    fn merge(&mut self, later: Self) {
        self.counts.merge(later.counts);
        self.sum += later.sum;
        self.squares += later.squares;
    }
}

/// Some variables over time.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Trace {
    /// The times or steps that any trial came to.
    pub times: Vec<f64>,
    /// The trials that came to each. The others were cut off before it.
    pub trials: Vec<u64>,
    /// The shares of the trials for which there are quantiles.
    pub shares: Vec<f64>,
    /// One for each variable.
    pub series: Vec<Series>,
    /// Whether `times` are times, and not steps.
    pub is_continuous: bool,
    /// The confidence of the intervals.
    pub confidence: f64,
    /// The job's seed.
    pub seed: u64,
    /// The version of the mapping from seeds to steps.
    pub seed_version: u32,
}

/// One variable of a [`Trace`], with an entry for each of its times.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Series {
    /// The variable as it was written.
    pub name: String,
    /// Its mean.
    pub mean: Vec<f64>,
    /// The lower end of the mean's interval, unless there is just one trial.
    pub low: Vec<Option<f64>>,
    /// The upper end of that interval.
    pub high: Vec<Option<f64>>,
    /// The sample standard deviation.
    pub standard_deviation: Vec<Option<f64>>,
    /// One for each share. They are exact below 1024 in size, and else within a thousandth.
    pub quantiles: Vec<Vec<i64>>,
}

/// A trace as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct TracePlan {
    pub names: Vec<String>,
    pub times: Vec<f64>,
    pub shares: Vec<f64>,
    pub is_continuous: bool,
    pub confidence: f64,
}

impl TracePlan {
    pub fn result(self, samples: &[Samples], seed: u64, seed_version: u32) -> Trace {
        let Self { names, mut times, shares, is_continuous, confidence } = self;
        let points = samples.chunks(names.len().max(1)).take_while(|point| point[0].count() > 0);
        let trials = Vec::from_iter(points.clone().map(|point| point[0].count()));
        times.truncate(trials.len());
        let mut series =
            Vec::from_iter(names.into_iter().map(|name| Series { name, ..Series::default() }));
        for point in points {
            for (series, samples) in series.iter_mut().zip(point) {
                let count = samples.count();
                let spread = spread_of_sums(count, samples.sum, samples.squares as u128);
                let mean = samples.sum as f64 / count as f64;
                let mean = RewardMean::with_spread(mean, spread, count, confidence);
                series.mean.push(mean.mean);
                series.low.push(mean.low);
                series.high.push(mean.high);
                series.standard_deviation.push(spread);
                series
                    .quantiles
                    .push(shares.iter().map(|&share| samples.quantile(share)).collect());
            }
        }
        Trace { times, trials, shares, series, is_continuous, confidence, seed, seed_version }
    }
}
