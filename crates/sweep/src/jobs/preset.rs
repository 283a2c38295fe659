//! What a library's sampler can return.

use std::ops::RangeInclusive;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_expr::Value;
use statemill_runtime::{Context, Job, Report, Result};

use super::histogram::{Histogram, HistogramResult};
use crate::function::Preset;
use crate::inputs;

/// Finds the range, zeros, ones and distinct values of the [`Preset`] that is its input.
///
/// ```
/// use statemill_runtime::{Context, Job};
/// use statemill_sweep::{Preset, PresetSweep};
///
/// let job = PresetSweep::default().with_inputs(0..=1023);
/// assert_eq!(job.run(&Context::new(), Preset::named("numpy")?)?.answer.zeros, 256);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option)]
#[non_exhaustive]
pub struct PresetSweep {
    /// The inputs to try.
    #[serde(with = "inputs::as_text")]
    pub inputs: RangeInclusive<u32>,
}

impl Default for PresetSweep {
    fn default() -> Self {
        Self { inputs: 0..=u32::MAX }
    }
}

/// What a [`PresetSweep`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct PresetResult {
    /// The sampler.
    #[serde(flatten)]
    pub preset: Preset,
    /// Its least value.
    pub min: Option<Value>,
    /// Its greatest value.
    pub max: Option<Value>,
    /// The inputs that give 0.
    pub zeros: u64,
    /// The inputs that give 1.
    pub ones: u64,
    /// The number of different values.
    pub distinct: u64,
}

impl Job for PresetSweep {
    type Input<'a> = Preset;
    type Answer = PresetResult;

    fn compute(&self, context: &Context, preset: Preset) -> Result<Report<PresetResult>> {
        let job =
            Histogram::new(preset.function()).with_inputs(self.inputs.clone()).with_distinct(true);
        let report = job.run(context, ())?;
        let HistogramResult { min, max, zeros, ones, distinct, .. } = report.answer;
        Ok(Report::new(
            PresetResult { preset, min, max, zeros, ones, distinct: distinct.unwrap_or(0) },
            report.run,
        ))
    }
}
