//! The histogram of a function's values, with its special values and extremes.

use std::ops::{Range, RangeInclusive};
use std::path::PathBuf;

use derive_setters::Setters;
use serde::{Deserialize, Deserializer, Serialize};
use statemill_expr::{Type, Value};
use statemill_runtime::message::field;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use super::coverage::Coverage;
use super::distance::{Distance, Target};
use super::witnesses::{Collision, Witnesses, as_bit_pattern};
use crate::environment::Environment;
use crate::expect::Expectable;
use crate::function::Function;
use crate::inputs::{self, Between, Bound, selecting_inputs};
use crate::reductions::Sweep;
use crate::reductions::distinct;
use crate::reductions::histogram::{Counting, Surveying};
use crate::reductions::steps::{Stepping, WithSteps};
use crate::search::Goal;
use crate::space::Space;
use crate::stored::HistogramPlan;
use crate::subject::Subject;
use crate::tally::binning::{Binning, DEFAULT_BINS};
use crate::tally::histogram::Counts;

/// Evaluates a function on every input, and counts its values in bins.
///
/// ```
/// use statemill_runtime::{Context, Job};
/// use statemill_sweep::Histogram;
///
/// let die = Histogram::new("x % 6 + 1".parse()?).with_inputs(0..=599).with_mean(true);
/// assert_eq!(die.run(&Context::new(), ())?.answer.counts, [100; 6]);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct Histogram {
    /// The function to evaluate.
    pub function: Function,
    /// The inputs to try, as bits. Typed arguments end them early.
    #[serde(with = "inputs::as_text")]
    #[setters(skip)]
    pub inputs: RangeInclusive<u32>,
    /// The inputs to try as numbers, in place of those.
    #[setters(skip)]
    pub between: Option<Between>,
    /// Or a range for each of some arguments.
    #[setters(skip)]
    pub bounds: Vec<Bound>,
    /// Try only the edges of those inputs, and so many seeded draws.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub samples: Option<u64>,
    /// The seed of the draws. By default a new one.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub seed: Option<u64>,
    /// A file of hard cases for the sample, with the arguments of one on each line.
    #[setters(into)]
    pub inputs_from: Option<PathBuf>,
    /// The key that the best constants of a [`Function::varying`] make least.
    #[setters(into)]
    pub minimize: Option<String>,
    /// The number of equal bins. By default 1024, or fewer if an automatic range holds fewer integers.
    #[serde(deserialize_with = "lenient::optional_count")]
    pub bins: Option<usize>,
    /// The values that the bins cover. Without a range, a first pass finds one that holds all finite values.
    #[serde(serialize_with = "write_range", deserialize_with = "read_range")]
    pub range: Option<Range<f64>>,
    /// Count the different values, and find two inputs that share one.
    pub distinct: bool,
    /// Find the mean.
    pub mean: bool,
    /// Count where the values rise and fall from one input to the next, in order of value.
    pub monotonic: bool,
    /// The distribution function that the values should have: a C expression in the `double x`.
    #[setters(into)]
    pub cdf: Option<String>,
}

impl Histogram {
    /// All inputs of `function`. The range is from 0 up to 1, or automatic for integers.
    pub fn new(function: Function) -> Self {
        let range = function.ty.is_float().then_some(0.0..1.0);
        Self {
            function,
            inputs: 0..=u32::MAX,
            between: None,
            bounds: Vec::new(),
            samples: None,
            seed: None,
            inputs_from: None,
            minimize: None,
            bins: None,
            range,
            distinct: false,
            mean: false,
            monotonic: false,
            cdf: None,
        }
    }

    /// Reads a value for [`Self::range`]: `0..1`, `-2.5..1e3` or `auto`.
    #[doc(hidden)]
    pub fn parse_range(text: &str) -> Result<Option<Range<f64>>> {
        let ends = text
            .split_once("..")
            .and_then(|(start, end)| Some(start.trim().parse().ok()?..end.trim().parse().ok()?));
        match ends {
            None if !text.eq_ignore_ascii_case("auto") => {
                Err(Error::input(format!("{} is not a range like 0..1", quote(text))))
            }
            _ => Ok(ends),
        }
    }
}

fn write_range<S: serde::Serializer>(
    range: &Option<Range<f64>>,
    target: S,
) -> Result<S::Ok, S::Error> {
    range.as_ref().map_or("auto".into(), |range| format!("{range:?}")).serialize(target)
}

fn read_range<'de, D: Deserializer<'de>>(source: D) -> Result<Option<Range<f64>>, D::Error> {
    lenient::with(source, Histogram::parse_range)
}

selecting_inputs!(Histogram);

impl Default for Histogram {
    fn default() -> Self {
        Self::new(Function::default())
    }
}

/// What a [`Histogram`] found. Every input is in a bin, or counts as `below`, `above` or `nan`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HistogramResult {
    /// What was swept.
    pub function: String,
    /// Whose maths the values depend on, if they may differ on another device.
    pub device_maths: Option<String>,
    /// The C type that a function was taken to have, if nobody stated one.
    pub assumed_signature: Option<String>,
    /// The number of inputs.
    pub inputs: u64,
    /// The C type of the function's values.
    pub output_type: &'static str,
    /// The inputs that give +0 or -0.
    pub zeros: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_zero: Option<u128>,
    /// The inputs that give exactly 1.
    pub ones: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_one: Option<u128>,
    /// The inputs that give NaN.
    pub nan: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_nan: Option<u128>,
    /// The inputs that give either infinity. They also count as `below` or `above`.
    pub inf: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_inf: Option<u128>,
    /// The inputs that give less than the start of the range.
    pub below: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_below: Option<u128>,
    /// The inputs that give the end of the range or more.
    pub above: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_above: Option<u128>,
    /// The least value that is not NaN. Here -0 is less than +0.
    pub min: Option<Value>,
    /// Its bits, in hexadecimal.
    pub min_bits: Option<String>,
    /// The lowest input that gives it.
    #[serde(serialize_with = "as_bit_pattern")]
    pub min_input: Option<u128>,
    /// The greatest value that is not NaN.
    pub max: Option<Value>,
    /// Its bits, in hexadecimal.
    pub max_bits: Option<String>,
    /// The lowest input that gives it.
    #[serde(serialize_with = "as_bit_pattern")]
    pub max_input: Option<u128>,
    /// The number of different values, if it was asked for. The zeros are two, and all NaNs one.
    pub distinct: Option<u64>,
    /// Two inputs with one value, if the different values were counted and are too few.
    pub collision: Option<Collision>,
    /// The mean of the values, if it was asked for.
    pub mean: Option<Value>,
    /// How often the value rises from one input to the next, if that was asked for.
    pub rises: Option<u64>,
    /// The least input after which it does.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_rise: Option<u128>,
    /// How often it falls. A step to or from a NaN does neither.
    pub falls: Option<u64>,
    /// The least input after which it does.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_fall: Option<u128>,
    /// How far the values are from their target distribution.
    pub distance: Distance,
    /// The start and the end of the range that the bins cover.
    pub range: [f64; 2],
    /// The count of the emptiest bin.
    pub bin_min: u64,
    /// The count of the fullest bin.
    pub bin_max: u64,
    /// The count of each bin.
    pub counts: Vec<u64>,
    /// How the inputs and the constants were chosen.
    #[serde(flatten)]
    pub coverage: Coverage,
    /// The typed arguments at each input that this answer names.
    #[serde(flatten)]
    pub witnesses: Witnesses,
}

impl Job for Histogram {
    type Input<'a> = ();
    type Answer = HistogramResult;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<HistogramResult>> {
        self.count(context, (), &Share::default())?.conclude()
    }
}

impl SplitJob for Histogram {
    type Plan = HistogramPlan;

    fn count(&self, context: &Context, (): (), share: &Share) -> Result<Counted<HistogramPlan>> {
        let _standard = Environment::STANDARD.enter();
        let subject = Subject::new(context, &[&self.function], &self.selection().seeded(share)?)?;
        if self.distinct && subject.identity.sample().is_some() {
            return Err(Error::input(format!(
                "a sample may repeat an input, so {} needs all of them",
                field("distinct").on()
            )));
        }
        let goal = Goal {
            job: self,
            minimize: self.minimize.as_deref(),
            default_key: None,
            find_hurt: None,
        };
        subject.run(self.distinct, &goal, share, |subject| self.count_for(subject, share))
    }
}

impl Histogram {
    fn count_for(&self, subject: &Subject, share: &Share) -> Result<Counted<HistogramPlan>> {
        let Self { distinct, mean, .. } = *self;
        let ty = self.function.ty;
        let fixed = Binning::new(
            self.bins.unwrap_or(DEFAULT_BINS),
            self.range.as_ref().unwrap_or(&(0.0..1.0)),
        )?;
        let in_order = self
            .monotonic
            .then(|| Space::of(&subject.identity, &subject.functions)?.in_order())
            .transpose()?;
        let ordered = in_order
            .clone()
            .map(|space| Subject { identity: subject.identity.entering(space), ..subject.clone() });
        let needs_survey = self.range.is_none() || self.cdf.is_some();
        let survey =
            needs_survey.then(|| Sweep::new(subject, Surveying).count_all()).transpose()?;
        let (ends, survey_seconds) =
            survey.map_or((None, 0.0), |(survey, run)| (survey.ends, run.seconds));
        let binning = ends
            .filter(|_| self.range.is_none())
            .map_or(Ok(fixed), |ends| Binning::around(self.bins, ty, ends))?;
        if self.cdf.is_some() {
            Target::new(self.cdf.as_deref(), binning, ty)?;
        }
        let plan = HistogramPlan {
            subject: subject.identity.clone(),
            binning,
            distinct,
            mean,
            cdf: self.cdf.clone(),
            ends,
            in_order,
        };
        let sweep = WithSteps {
            counts: Sweep::new(subject, Counting { binning, ty, mean }),
            steps: ordered.as_ref().map(|ordered| Sweep::new(ordered, Stepping)),
        };
        let mut counted = subject.count(plan, &sweep, share)?;
        counted.run.seconds += survey_seconds;
        if distinct && counted.is_first() {
            let (found, seconds) = distinct::count(subject, u64::MAX)?;
            counted.tally.distinct = Some(found.count);
            counted.tally.repeat = found.repeat;
            counted.run.seconds += seconds;
        }
        Ok(counted)
    }
}

impl Expectable for Histogram {
    fn keys(&self) -> Vec<String> {
        let keys = [
            (
                true,
                "inputs zeros first_zero ones first_one nan first_nan inf first_inf below first_below \
                    above first_above min min_bits min_input max max_bits max_input range.# bin_min bin_max counts.# \
                    distance.kolmogorov distance.total_variation distance.unreached_below distance.unreached_above",
            ),
            (self.distinct, "distinct collision.value collision.inputs.#"),
            (self.mean, "mean"),
            (self.monotonic, "rises first_rise falls first_fall"),
            (self.cdf.is_some(), "distance.expected.#"),
        ];
        let keys = keys.into_iter().filter_map(|(has_them, keys)| has_them.then_some(keys));
        Coverage::keys_after(&Vec::from_iter(keys).join(" "), &[&self.function])
    }

    fn depends_on_device(&self) -> bool {
        self.function.uses_device_maths() && self.function.home.is_none()
    }
}

impl Plan for HistogramPlan {
    const KIND: &'static str = "sweep histogram";
    type Tally = Counts;
    type Answer = HistogramResult;

    fn indices(&self) -> Range<u64> {
        self.subject.indices()
    }

    fn work(&self, _: &Counts) -> f64 {
        self.subject.work()
    }

    fn conclude(self, counts: Counts) -> Result<HistogramResult> {
        let _standard = Environment::STANDARD.enter();
        let ty = self.subject.types[0];
        let inputs = self.subject.count();
        let extremes = [counts.least, counts.greatest];
        let [min, max] =
            extremes.map(|extreme| extreme.map(|extreme| ty.value_of_key(extreme.key)));
        let ends = min.zip(max).map(|(min, max)| [min.to_f64(), max.to_f64()]);
        let locate = self.subject.locator(&[]);
        let [zero, one, nan, infinite, below, above] = counts.marked;
        let firsts = counts.marked.map(|marked| marked.first.map(&locate));
        let [first_zero, first_one, first_nan, first_inf, first_below, first_above] = firsts;
        let [min_input, max_input] =
            extremes.map(|extreme| extreme.map(|extreme| locate(extreme.input)));
        let collision = counts.repeat.map(|repeat| Collision::new(repeat, ty, &locate));
        let ordered = self.in_order.map(|space| self.subject.entering(space));
        let steps = [counts.steps.rises, counts.steps.falls];
        let [rises, falls] = steps.map(|marked| ordered.as_ref().map(|_| marked.count));
        let [first_rise, first_fall] =
            steps.map(|marked| Some(ordered.as_ref()?.locator(&[])(marked.first?)));
        let mean = match ends {
            Some(_) if nan.count + infinite.count == 0 => counts.sum.divided_by(inputs),
            Some([least, greatest]) if nan.count == 0 && least != -greatest => least + greatest,
            _ => f64::NAN,
        };
        let distance = Target::new(self.cdf.as_deref(), self.binning, ty)?.distance(
            &counts,
            inputs,
            self.ends.or(ends),
        );
        let named =
            firsts.into_iter().chain([min_input, max_input, first_rise, first_fall]).flatten();
        let named = named.chain(collision.iter().flat_map(|collision| collision.inputs));
        Ok(HistogramResult {
            function: self.subject.functions.concat(),
            device_maths: self.subject.device_maths.clone(),
            assumed_signature: self.subject.assumed_signature.clone(),
            coverage: Coverage::of(&self.subject),
            witnesses: Witnesses::new(self.subject.arguments.clone(), named),
            inputs,
            output_type: ty.name(),
            zeros: zero.count,
            first_zero,
            ones: one.count,
            first_one,
            nan: nan.count,
            first_nan,
            inf: infinite.count,
            first_inf,
            below: below.count,
            first_below,
            above: above.count,
            first_above,
            min,
            min_bits: min.map(Value::to_hex),
            min_input,
            max,
            max_bits: max.map(Value::to_hex),
            max_input,
            distinct: counts.distinct,
            collision,
            rises,
            first_rise,
            falls,
            first_fall,
            mean: self.mean.then(|| Type::F64.value(mean.to_bits())),
            distance,
            range: [self.binning.low, self.binning.high],
            bin_min: counts.bins.iter().copied().min().unwrap_or(0),
            bin_max: counts.bins.iter().copied().max().unwrap_or(0),
            counts: counts.bins,
        })
    }
}
