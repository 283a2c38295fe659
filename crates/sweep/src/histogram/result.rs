//! A histogram's answer, and what its parts store.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_expr::{Type, Value};
use statemill_runtime::Result;
use statemill_runtime::parts::Plan;

use super::binning::Binning;
use super::census::Census;
use super::distance::{Distance, Target};
use crate::subject::Identity;
use crate::witness::as_bit_pattern;

/// What [`crate::histogram`] found. Every input is in a bin, or counts as `below`, `above` or `nan`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct HistogramResult {
    /// What was swept.
    pub function: String,
    /// Whose maths the values depend on, if they may differ on another device.
    pub device_maths: Option<String>,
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
    /// The number of different values, if it was asked for. The zeros are two, and all NaNs one.
    pub distinct: Option<u64>,
    /// The mean of the values, if it was asked for.
    pub mean: Option<Value>,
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
}

/// A histogram as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct HistogramPlan {
    #[serde(flatten)]
    pub(super) subject: Identity,
    #[serde(flatten)]
    pub(super) binning: Binning,
    pub(super) distinct: bool,
    pub(super) mean: bool,
    pub(super) cdf: Option<String>,
    /// The least and the greatest finite value, if a survey found them.
    pub(super) ends: Option<[f64; 2]>,
}

impl Plan for HistogramPlan {
    const KIND: &'static str = "sweep histogram";
    type Tally = Census;
    type Answer = HistogramResult;

    fn indices(&self) -> Range<u64> {
        self.subject.inputs.clone()
    }

    fn work(&self, _: &Census) -> f64 {
        self.subject.count() as f64
    }

    fn conclude(self, census: Census) -> Result<HistogramResult> {
        let (ty, inputs) = (self.subject.types[0], self.subject.count());
        let [min, max] = [census.least, census.greatest]
            .map(|extreme| extreme.map(|extreme| ty.value_of_key(extreme.key)));
        let ends = min.zip(max).map(|(min, max)| [min.to_f64(), max.to_f64()]);
        let [zero, one, nan, infinite, below, above] = census.marked;
        let mean = match ends {
            Some(_) if nan.count + infinite.count == 0 => census.sum.divided_by(inputs),
            Some([least, greatest]) if nan.count == 0 && least != -greatest => least + greatest,
            _ => f64::NAN,
        };
        let mut result = HistogramResult {
            function: self.subject.functions.concat(),
            device_maths: self.subject.device_maths,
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
            min,
            min_bits: min.map(Value::to_hex),
            min_input: census.least.map(|extreme| extreme.input),
            max,
            max_bits: max.map(Value::to_hex),
            max_input: census.greatest.map(|extreme| extreme.input),
            distinct: census.distinct,
            mean: self.mean.then(|| Type::F64.value(mean.to_bits())),
            distance: Distance::default(),
            range: [self.binning.low, self.binning.high],
            bin_min: census.bins.iter().copied().min().unwrap_or(0),
            bin_max: census.bins.iter().copied().max().unwrap_or(0),
            counts: census.bins,
        };
        result.distance = Target::new(self.cdf.as_deref(), self.binning, ty)?
            .distance(&result, self.ends.or(ends));
        Ok(result)
    }
}
