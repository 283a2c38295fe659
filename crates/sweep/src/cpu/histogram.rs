//! A histogram on one core, a block of inputs at a time.
//!
//! Every input is evaluated. But a block's least and greatest values usually show that all of it
//! falls in one bin, or at least that most kinds of special value cannot be in it.

use fearless_simd::Simd;
use statemill_expr::Type;
use statemill_expr::blocks::LANES;
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::simd::SimdTask;

use super::{Blocks, Lane, Span, value_in, with_lanes};
use crate::histogram::binning::Binning;
use crate::histogram::census::{Census, Mark};
use crate::witness::{Extreme, Marked};

pub struct CountBins<'a> {
    pub blocks: Blocks<'a>,
    pub binning: Binning,
}

impl SimdTask for CountBins<'_> {
    type Output = Result<Census>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Result<Census> {
        let Self { mut blocks, binning } = self;
        // Values outside the range go to a spare bin, which saves a branch.
        let census = Census { bins: vec![0; binning.bins as usize + 1], ..Census::default() };
        let mut counter =
            BlockCounter { census, binning, scale: binning.float_scale(blocks.functions[0].ty) };
        while let Some(span) = blocks.next_span()? {
            let (ty, block) = blocks.evaluate(0, span);
            with_lanes!(ty, block, span.len, |values| counter.count(values, span.first));
        }
        let mut census = counter.census;
        census.bins.pop();
        // So far an extreme only knows its block, since a rising function has a new one in each.
        for extreme in census.least.iter_mut().chain(&mut census.greatest) {
            let len = (blocks.inputs.end - u64::from(extreme.input)).min(LANES as u64) as usize;
            let (ty, block) = blocks.evaluate(0, Span { first: extreme.input, len });
            let gives_it =
                |&lane: &usize| ty.order_key(value_in(block, ty, lane).to_bits()) == extreme.key;
            extreme.input += (0..len).find(gives_it).unwrap_or(0) as u32;
        }
        Ok(census)
    }
}

struct BlockCounter {
    census: Census,
    binning: Binning,
    scale: Option<f32>,
}

impl BlockCounter {
    #[inline(always)]
    fn count<T: Lane>(&mut self, values: &[T], first: u32) {
        let mut keys = key_range(values, values[0]);
        let mut ends = keys.map(|key| T::TYPE.value_of_key(key).to_f64());
        if ends[0].is_nan() || ends[1].is_nan() {
            self.count_mark(Mark::Nan, values, first);
            let Some(&number) = values.iter().find(|value| !value.number().is_nan()) else {
                return;
            };
            keys = key_range_without_nans(values, number);
            ends = keys.map(|key| T::TYPE.value_of_key(key).to_f64());
        } else if self.is_uniform(ends) {
            self.note_extremes(keys, first);
            return self.census.count(ends[0], first, values.len() as u64, self.binning);
        }
        self.note_extremes(keys, first);
        let [least, greatest] = ends;
        // Each mark is named here so that its loop is compiled on its own.
        if (least..=greatest).contains(&0.0) {
            self.count_mark(Mark::Zero, values, first);
        }
        if (least..=greatest).contains(&1.0) {
            self.count_mark(Mark::One, values, first);
        }
        if least.is_infinite() || greatest.is_infinite() {
            self.count_mark(Mark::Infinite, values, first);
        }
        if least < self.binning.low {
            self.count_mark(Mark::Below, values, first);
        }
        if greatest >= self.binning.high {
            self.count_mark(Mark::Above, values, first);
        }
        if least < self.binning.high && greatest >= self.binning.low {
            self.count_bins(values);
        }
    }

    /// Whether all the values from `least` to `greatest` have the same marks and bin.
    #[inline(always)]
    fn is_uniform(&self, [least, greatest]: [f64; 2]) -> bool {
        let binning = self.binning;
        let spans = |value: f64| least <= value && value <= greatest;
        let has_special = spans(0.0) || spans(1.0) || least.is_infinite() || greatest.is_infinite();
        let is_outside = greatest < binning.low || least >= binning.high;
        let in_one_bin =
            || binning.bin(least).is_some_and(|bin| binning.bin(greatest) == Some(bin));
        least == greatest || (!has_special && (is_outside || in_one_bin()))
    }

    #[inline(always)]
    fn note_extremes(&mut self, [least, greatest]: [u64; 2], input: u32) {
        if self.census.least.is_none_or(|extreme| least < extreme.key) {
            self.census.least = Some(Extreme { key: least, input });
        }
        if self.census.greatest.is_none_or(|extreme| greatest > extreme.key) {
            self.census.greatest = Some(Extreme { key: greatest, input });
        }
    }

    #[inline(always)]
    fn count_mark<T: Lane>(&mut self, mark: Mark, values: &[T], first: u32) {
        let mut count = 0;
        for value in values {
            count += u32::from(mark.applies(value.number(), self.binning));
        }
        let marked = &mut self.census.marked[mark as usize];
        let offset = (count > 0 && marked.first.is_none())
            .then(|| values.iter().position(|value| mark.applies(value.number(), self.binning)));
        marked.merge(Marked {
            count: count.into(),
            first: offset.flatten().map(|offset| first + offset as u32),
        });
    }

    #[inline(always)]
    fn count_bins<T: Lane>(&mut self, values: &[T]) {
        let binning = self.binning;
        let mut bins = [0i32; LANES];
        if let (Type::F32, Some(scale)) = (T::TYPE, self.scale) {
            let spare = binning.bins as f32;
            for (bin, &value) in bins.iter_mut().zip(bytemuck::cast_slice::<T, f32>(values)) {
                let position =
                    if (value >= 0.0) & (value * scale < spare) { value * scale } else { spare };
                // SAFETY: the position is from 0 to the number of bins.
                *bin = unsafe { position.to_int_unchecked() };
            }
        } else {
            let (last, spare) = (f64::from(binning.bins - 1), f64::from(binning.bins));
            for (bin, value) in bins.iter_mut().zip(values) {
                let position = binning.position(value.number()).min(last);
                let position = if binning.contains(value.number()) { position } else { spare };
                // SAFETY: the position is from 0 to the number of bins.
                *bin = unsafe { position.to_int_unchecked() };
            }
        }
        let counts = self.census.bins.as_mut_slice();
        for &bin in &bins[..values.len()] {
            counts[bin as usize] += 1;
        }
    }
}

/// The least and the greatest order key. `any` is one of the values.
#[inline(always)]
fn key_range<T: Lane>(values: &[T], any: T) -> [u64; 2] {
    let (mut least, mut greatest) = (any.key(), any.key());
    for value in values {
        (least, greatest) = (least.min(value.key()), greatest.max(value.key()));
    }
    [least.into(), greatest.into()]
}

/// [`key_range`] with every NaN taken as `number`.
#[inline(always)]
fn key_range_without_nans<T: Lane>(values: &[T], number: T) -> [u64; 2] {
    let mut numbers = [number; LANES];
    for (kept, &value) in numbers.iter_mut().zip(values) {
        *kept = if value.number().is_nan() { number } else { value };
    }
    key_range(&numbers, number)
}
