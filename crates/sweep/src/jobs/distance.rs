//! How far a histogram is from the distribution that it should have.

use serde::Serialize;
use statemill_expr::c::{self, Meaning};
use statemill_expr::{Expression, Maths, Type};
use statemill_runtime::{Error, Result};

use crate::tally::binning::Binning;
use crate::tally::histogram::{Counts, Mark};

/// What rounding may do to a distribution function that is computed in floats.
const TOLERANCE: f64 = 1e-6;

/// How far the values are from a target distribution, as far as the bins can tell.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Distance {
    /// The target's distribution function, unless it is uniform over the range.
    pub cdf: Option<String>,
    /// The greatest gap between the two distribution functions at an edge of a bin.
    pub kolmogorov: f64,
    /// Half the sum of the gaps in probability, over the bins, the two tails and NaN.
    pub total_variation: f64,
    /// The target's probability below the least finite value, which the function never reaches.
    pub unreached_below: f64,
    /// The same above the greatest.
    pub unreached_above: f64,
    /// The target's probability of each bin, if it has a `cdf`.
    pub expected: Option<Vec<f64>>,
}

pub struct Target {
    cdf: Option<(String, Expression)>,
    binning: Binning,
    is_discrete: bool,
    /// The probability of less than each edge.
    below_edges: Vec<f64>,
}

impl Target {
    pub fn new(cdf: Option<&str>, binning: Binning, ty: Type) -> Result<Self> {
        let parse = |text: &str| {
            let cdf = c::parse(text, &|name| (name == "x").then_some(Meaning::Input(Type::F64)))
                .map_err(|error| error.at("the cdf"))?;
            match cdf.maths() {
                (Maths::GpuOnly, name) => Err(Error::input(format!(
                    "the cdf is computed on the CPU, which has no `{name}`"
                ))),
                _ => Ok((text.to_owned(), cdf)),
            }
        };
        let mut target = Self {
            cdf: cdf.map(parse).transpose()?,
            binning,
            is_discrete: !ty.is_float(),
            below_edges: Vec::new(),
        };
        for edge in (0..=binning.bins).map(|bin| binning.edge(bin)) {
            let before = target.below_edges.last().copied().unwrap_or(0.0);
            let below = target.below(edge);
            if !(before - TOLERANCE..=1.0 + TOLERANCE).contains(&below) {
                return Err(Error::input(format!(
                    "the cdf must rise from 0 to 1, but at {edge:?} it is {below:?}, after {before:?}"
                )));
            }
            target.below_edges.push(below.clamp(before, 1.0));
        }
        Ok(target)
    }

    /// The probability of less than `value`.
    fn below(&self, value: f64) -> f64 {
        let whole = |value: f64| if self.is_discrete { value.ceil() } else { value };
        let (low, high) = (whole(self.binning.low), whole(self.binning.high));
        match &self.cdf {
            Some((_, cdf)) => {
                cdf.evaluate((whole(value) - f64::from(self.is_discrete)).to_bits()).to_f64()
            }
            None if low == high => f64::from(value > low),
            None => ((whole(value) - low) / (high - low)).clamp(0.0, 1.0),
        }
    }

    /// The distance of a histogram whose finite values have the `ends`.
    pub fn distance(self, counts: &Counts, inputs: u64, ends: Option<[f64; 2]>) -> Distance {
        let share = |count: u64| count as f64 / inputs as f64;
        let edges = &self.below_edges;
        let [below, above, nan] =
            [Mark::Below, Mark::Above, Mark::Nan].map(|mark| &counts.marked[mark as usize].count);
        let expected: Vec<f64> = edges.windows(2).map(|ends| ends[1] - ends[0]).collect();
        let running = [below].into_iter().chain(&counts.bins).scan(0, |total, count| {
            *total += count;
            Some(share(*total))
        });
        let outside = [(below, edges[0]), (above, 1.0 - edges[edges.len() - 1]), (nan, 0.0)];
        let cells = counts.bins.iter().zip(expected.iter().copied()).chain(outside);
        let tails = ends.map(|[least, greatest]| {
            [self.below(least), 1.0 - self.below(greatest + f64::from(self.is_discrete))]
        });
        let [unreached_below, unreached_above] =
            tails.unwrap_or([1.0; 2]).map(|mass| mass.clamp(0.0, 1.0));
        Distance {
            kolmogorov: running
                .zip(edges)
                .map(|(share, target)| (share - target).abs())
                .fold(0.0, f64::max),
            total_variation: cells
                .map(|(&count, target)| (share(count) - target).abs())
                .sum::<f64>()
                / 2.0,
            unreached_below,
            unreached_above,
            expected: self.cdf.is_some().then_some(expected),
            cdf: self.cdf.map(|(text, _)| text),
        }
    }
}
