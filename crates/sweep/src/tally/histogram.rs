//! What is kept of the values for a range of inputs.

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::{Tally, add_counts};
use statemill_runtime::exact_sum::ExactSum;

use super::Located;
use super::binning::Binning;
use super::distinct::Repeat;
use super::steps::Steps;
use super::witness::{Extreme, Marked};

/// The kinds of value that are counted, each with its first input. `Mark` in `histogram.cu`.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    Zero,
    One,
    Nan,
    Infinite,
    Below,
    Above,
}

impl Mark {
    pub const ALL: [Self; 6] =
        [Self::Zero, Self::One, Self::Nan, Self::Infinite, Self::Below, Self::Above];

    #[inline(always)]
    pub fn applies(self, value: f64, binning: Binning) -> bool {
        match self {
            Self::Zero => value == 0.0,
            Self::One => value == 1.0,
            Self::Nan => value.is_nan(),
            Self::Infinite => value.is_infinite(),
            Self::Below => value < binning.low,
            Self::Above => value >= binning.high,
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Counts {
    /// Empty until something is counted.
    pub bins: Vec<u64>,
    pub marked: [Marked; Mark::ALL.len()],
    pub least: Option<Extreme>,
    pub greatest: Option<Extreme>,
    /// Of the finite values, if the mean is wanted.
    pub sum: ExactSum,
    /// Of all the job's inputs. Counts of ranges cannot be merged, so the first shard finds it alone.
    pub distinct: Option<u64>,
    #[serde(default)]
    pub repeat: Option<Repeat>,
    /// Its positions are those of the inputs in order of value.
    #[serde(default)]
    pub steps: Steps,
}

impl Counts {
    /// Counts the `count` inputs from `first` on, whose values all have the marks and bin of `value`.
    pub fn count(&mut self, value: f64, first: u32, count: u64, binning: Binning) {
        for mark in Mark::ALL.into_iter().filter(|mark| mark.applies(value, binning)) {
            self.marked[mark as usize].merge(Marked::of(first, count));
        }
        if let Some(bin) = binning.bin(value) {
            self.bins[bin] += count;
        }
    }

    pub fn note_extremes(&mut self, least: Option<Extreme>, greatest: Option<Extreme>) {
        self.least = Extreme::least(self.least, least);
        self.greatest = Extreme::greatest(self.greatest, greatest);
    }
}

impl Located for Counts {
    fn move_by(&mut self, origin: u64) {
        self.marked.iter_mut().for_each(|marked| marked.move_by(origin));
        self.least.iter_mut().chain(&mut self.greatest).for_each(|extreme| extreme.input += origin);
    }
}

impl Tally for Counts {
    fn merge(&mut self, later: Self) {
        add_counts(&mut self.bins, &later.bins);
        self.marked.iter_mut().zip(later.marked).for_each(|(marked, more)| marked.merge(more));
        self.note_extremes(later.least, later.greatest);
        self.sum.merge(later.sum);
        self.steps.merge(later.steps);
    }
}
