//! The histogram of a function's values, with its special values and extremes.

pub(crate) mod binning;
pub(crate) mod census;
mod distance;
pub(crate) mod distinct;
mod result;
pub(crate) mod survey;

use std::ops::{Range, RangeInclusive};

use statemill_expr::{Type, Value};
use statemill_runtime::parts::{Counted, Share};
use statemill_runtime::{Context, Report, Result};

use self::binning::{Binning, DEFAULT_BINS};
use self::census::Census;
pub use self::distance::Distance;
use self::distance::Target;
pub use self::result::{HistogramPlan, HistogramResult};
use self::survey::Surveying;
use crate::cpu::Blocks;
use crate::cpu::histogram::CountBins;
use crate::gpu::histogram::BinCounter;
use crate::gpu::survey::Surveyor;
use crate::gpu::{Launch, Launcher};
use crate::subject::{Subject, Task};
use crate::{Function, reference};

/// A job for [`histogram`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Histogram {
    /// The function to evaluate.
    pub function: Function,
    /// The inputs to try.
    pub inputs: RangeInclusive<u32>,
    /// The number of equal bins. By default 1024, or fewer if an automatic range holds fewer integers.
    pub bins: Option<usize>,
    /// The values that the bins cover. Without a range, a first pass finds one that holds all finite values.
    pub range: Option<Range<f64>>,
    /// Count the different values.
    pub distinct: bool,
    /// Find the mean.
    pub mean: bool,
    /// The distribution function that the values should have: a C expression in the `double x`.
    pub cdf: Option<String>,
}

impl Histogram {
    /// All inputs of `function`. The range is from 0 up to 1, or automatic for integers.
    pub fn new(function: Function) -> Self {
        let range = function.ty.is_float().then_some(0.0..1.0);
        Self {
            function,
            inputs: 0..=u32::MAX,
            bins: None,
            range,
            distinct: false,
            mean: false,
            cdf: None,
        }
    }

    #[doc(hidden)]
    pub fn part(&self, context: &Context, share: &Share) -> Result<Counted<HistogramPlan>> {
        let (mut subject, ty) =
            (Subject::new(context, &[&self.function], &self.inputs)?, self.function.ty);
        let fixed = Binning::new(
            self.bins.unwrap_or(DEFAULT_BINS),
            self.range.as_ref().unwrap_or(&(0.0..1.0)),
        )?;
        if self.distinct {
            subject.settle()?;
        }
        let survey = (self.range.is_none() || self.cdf.is_some())
            .then(|| subject.count_all(&Surveying))
            .transpose()?;
        let (ends, mut other_seconds) =
            survey.map_or((None, 0.0), |(survey, run)| (survey.ends, run.seconds));
        let binning = ends
            .filter(|_| self.range.is_none())
            .map_or(Ok(fixed), |ends| Binning::around(self.bins, ty, ends))?;
        if self.cdf.is_some() {
            Target::new(self.cdf.as_deref(), binning, ty)?;
        }
        let Self { distinct, mean, .. } = *self;
        let plan = HistogramPlan {
            subject: subject.identity.clone(),
            binning,
            distinct,
            mean,
            cdf: self.cdf.clone(),
            ends,
        };
        let mut part = Counted::count(
            &subject.context,
            plan,
            &subject.sweep(&Counting { binning, ty, mean }),
            share,
        )?;
        if distinct && part.is_first() {
            let (count, seconds) = distinct::count(&subject)?;
            (part.tally.distinct, other_seconds) = (Some(count), other_seconds + seconds);
        }
        part.run.seconds += other_seconds;
        Ok(part)
    }
}

/// Evaluates the function of `job` on every input.
pub fn histogram(context: &Context, job: &Histogram) -> Result<Report<HistogramResult>> {
    job.part(context, &Share::default())?.conclude()
}

struct Counting {
    binning: Binning,
    ty: Type,
    mean: bool,
}

impl Task for Counting {
    type Tally = Census;
    type OnGpu = (BinCounter, Option<Surveyor>);

    fn count_plainly(&self, census: &mut Census, input: u32, values: &[Value]) {
        reference::count_value(census, self.binning, self.ty, input, values[0]);
        if self.mean && values[0].to_f64().is_finite() {
            census.sum.add(values[0].to_f64());
        }
    }

    fn count_on_cpu(&self, blocks: Blocks) -> Result<Census> {
        let survey = self.mean.then(|| Surveying.count_on_cpu(blocks.clone())).transpose()?;
        let census = blocks.cpu.vectorized(CountBins { blocks, binning: self.binning })?;
        Ok(Census { sum: survey.unwrap_or_default().sum, ..census })
    }

    fn prepare_gpu(&self, launcher: &Launcher) -> Result<Self::OnGpu> {
        Ok((
            BinCounter::new(launcher, self.binning)?,
            self.mean.then(|| Surveyor::new(launcher)).transpose()?,
        ))
    }

    fn count_on_gpu(
        &self,
        (counter, surveyor): &mut Self::OnGpu,
        launch: &Launch,
    ) -> Result<Census> {
        let survey = surveyor.as_mut().map(|surveyor| surveyor.survey(launch)).transpose()?;
        Ok(Census { sum: survey.unwrap_or_default().sum, ..counter.count(launch)? })
    }
}
