//! What is kept of the values for a range of inputs.

use statemill_expr::Type;
use statemill_runtime::counting::Tally;

use crate::binning::Binning;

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

#[derive(Clone, Copy, Debug, Default)]
pub struct Marked {
    pub count: u64,
    pub first: Option<u32>,
}

impl Tally for Marked {
    fn merge(&mut self, later: Self) {
        self.count += later.count;
        self.first = self.first.or(later.first);
    }
}

/// A value, as its order key, and the first input that gives it.
#[derive(Clone, Copy, Debug)]
pub struct Extreme {
    pub key: u64,
    pub input: u32,
}

#[derive(Debug, Default)]
pub struct Census {
    /// Empty until something is counted.
    pub bins: Vec<u64>,
    pub marked: [Marked; Mark::ALL.len()],
    pub least: Option<Extreme>,
    pub greatest: Option<Extreme>,
}

impl Census {
    pub fn new(binning: Binning) -> Self {
        Self { bins: vec![0; binning.bins as usize], ..Self::default() }
    }

    /// Counts the `count` inputs from `first` on, whose values all have the marks and bin of `value`.
    pub fn count(&mut self, value: f64, first: u32, count: u64, binning: Binning) {
        for mark in Mark::ALL.into_iter().filter(|mark| mark.applies(value, binning)) {
            self.marked[mark as usize].merge(Marked { count, first: Some(first) });
        }
        if let Some(bin) = binning.bin(value) {
            self.bins[bin] += count;
        }
    }

    /// Of equal extremes the one with the lower input stays.
    pub fn note_extremes(&mut self, least: Option<Extreme>, greatest: Option<Extreme>) {
        self.least =
            self.least.into_iter().chain(least).min_by_key(|extreme| (extreme.key, extreme.input));
        self.greatest = self
            .greatest
            .into_iter()
            .chain(greatest)
            .min_by_key(|extreme| (!extreme.key, extreme.input));
    }
}

impl Tally for Census {
    fn merge(&mut self, later: Self) {
        if self.bins.is_empty() {
            self.bins = later.bins;
        } else {
            self.bins.iter_mut().zip(later.bins).for_each(|(count, more)| *count += more);
        }
        self.marked.iter_mut().zip(later.marked).for_each(|(marked, more)| marked.merge(more));
        self.note_extremes(later.least, later.greatest);
    }
}

/// The nearest double to the value of type `ty` that has the order key `key`.
#[inline]
pub fn number_of(ty: Type, key: u64) -> f64 {
    ty.value_of_key(key).to_f64()
}
