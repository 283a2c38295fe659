//! The histogram of a function's values, with its special values and extremes.

use std::ops::{Range, RangeInclusive};

use serde::{Serialize, Serializer};
use statemill_expr::{Expression, Type, Value};
use statemill_runtime::counting::{Counter, CountingJob};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Report, Result};

use crate::binning::Binning;
use crate::census::{Census, Extreme};
use crate::gpu::Sweeper;
use crate::{cpu, reference};

/// A job for [`histogram`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Histogram {
    /// The function to evaluate.
    pub function: Expression,
    /// The number of equal bins.
    pub bins: usize,
    /// The values that the bins cover.
    pub range: Range<f64>,
    /// The inputs to try.
    pub inputs: RangeInclusive<u32>,
}

impl Histogram {
    /// The default of [`Self::bins`].
    pub const DEFAULT_BINS: usize = 1024;

    /// All inputs of `function`, in 1024 bins from 0 up to 1.
    pub fn new(function: Expression) -> Self {
        Self { function, bins: Self::DEFAULT_BINS, range: 0.0..1.0, inputs: 0..=u32::MAX }
    }
}

/// What [`histogram`] found. Every input is in a bin, or counts as `below`, `above` or `nan`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HistogramResult {
    /// The number of inputs.
    pub inputs: u64,
    /// The C type of the function's values.
    pub output_type: &'static str,
    /// The inputs that give +0 or -0.
    pub zeros: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_zero: Option<u32>,
    /// The inputs that give exactly 1.
    pub ones: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_one: Option<u32>,
    /// The inputs that give NaN.
    pub nan: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_nan: Option<u32>,
    /// The inputs that give either infinity. They also count as `below` or `above`.
    pub inf: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_inf: Option<u32>,
    /// The inputs that give less than the start of the range.
    pub below: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_below: Option<u32>,
    /// The inputs that give the end of the range or more.
    pub above: u64,
    /// The lowest of them.
    #[serde(serialize_with = "as_bit_pattern")]
    pub first_above: Option<u32>,
    /// The least value that is not NaN. Here -0 is less than +0.
    pub min: Option<Value>,
    /// Its bits, in hexadecimal.
    pub min_bits: Option<String>,
    /// The lowest input that gives it.
    #[serde(serialize_with = "as_bit_pattern")]
    pub min_input: Option<u32>,
    /// The greatest value that is not NaN.
    pub max: Option<Value>,
    /// Its bits, in hexadecimal.
    pub max_bits: Option<String>,
    /// The lowest input that gives it.
    #[serde(serialize_with = "as_bit_pattern")]
    pub max_input: Option<u32>,
    /// The start and the end of the range that the bins cover.
    pub range: [f64; 2],
    /// The count of the emptiest bin.
    pub bin_min: u64,
    /// The count of the fullest bin.
    pub bin_max: u64,
    /// The count of each bin.
    pub counts: Vec<u64>,
}

fn as_bit_pattern<S: Serializer>(input: &Option<u32>, serializer: S) -> Result<S::Ok, S::Error> {
    input.map(|input| format!("{input:#010x}")).serialize(serializer)
}

/// Evaluates the function of `job` on every input.
pub fn histogram(context: &Context, job: &Histogram) -> Result<Report<HistogramResult>> {
    let (first, last) = job.inputs.clone().into_inner();
    if first > last {
        return Err(Error::input(format!("there are no inputs from {first:#x} up to {last:#x}")));
    }
    let sweep = Sweep { function: &job.function, binning: Binning::new(job.bins, &job.range)? };
    let inputs = u64::from(last - first) + 1;
    let mut counter = Counter::new(context, &sweep, Some(inputs))?;
    let census = counter.count(first.into()..u64::from(last) + 1)?;

    let ty = Type::of(&job.function);
    let value = |extreme: Extreme| ty.value_of_key(extreme.key);
    let bits = |extreme| format!("0x{:01$x}", value(extreme).to_bits(), ty.width() as usize / 4);
    let [zero, one, nan, infinite, below, above] = census.marked;
    let result = HistogramResult {
        inputs,
        output_type: ty.name(),
        zeros: zero.count,
        first_zero: zero.first,
        ones: one.count,
        first_one: one.first,
        nan: nan.count,
        first_nan: nan.first,
        inf: infinite.count,
        first_inf: infinite.first,
        below: below.count,
        first_below: below.first,
        above: above.count,
        first_above: above.first,
        min: census.least.map(value),
        min_bits: census.least.map(bits),
        min_input: census.least.map(|extreme| extreme.input),
        max: census.greatest.map(value),
        max_bits: census.greatest.map(bits),
        max_input: census.greatest.map(|extreme| extreme.input),
        range: [job.range.start, job.range.end],
        bin_min: census.bins.iter().copied().min().unwrap_or(0),
        bin_max: census.bins.iter().copied().max().unwrap_or(0),
        counts: census.bins,
    };
    Ok(Report::new(result, counter.run(inputs as f64)))
}

struct Sweep<'a> {
    function: &'a Expression,
    binning: Binning,
}

impl CountingJob for Sweep<'_> {
    type Tally = Census;
    type OnGpu = Sweeper;
    const UNIT: &'static str = "inputs";
    const SMALLEST_PIECE: u64 = 1 << 20;

    fn count_plainly(&self, inputs: Range<u64>, monitor: Monitor) -> Result<Census> {
        reference::sweep(self.function, self.binning, inputs, monitor)
    }

    fn count_on_cpu(&self, cpu: &Cpu, inputs: Range<u64>, monitor: Monitor) -> Result<Census> {
        cpu.vectorized(cpu::Sweep {
            function: self.function,
            binning: self.binning,
            inputs,
            monitor,
        })
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Sweeper, u64)> {
        Ok((
            Sweeper::new(gpu, self.function, self.binning)?,
            Sweeper::smallest_batch(self.function),
        ))
    }

    fn count_on_gpu(
        &self,
        sweeper: &mut Sweeper,
        inputs: Range<u64>,
        _: Monitor,
    ) -> Result<Census> {
        sweeper.sweep(inputs)
    }
}
