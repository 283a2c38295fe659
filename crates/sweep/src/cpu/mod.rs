//! A histogram on one core, a block of inputs at a time.
//!
//! Every input is evaluated. But a block's least and greatest values usually show that all of it
//! falls in one bin, or at least that most kinds of special value cannot be in it.

mod output;

use std::ops::Range;

use fearless_simd::Simd;
use statemill_expr::blocks::{Evaluator, LANES};
use statemill_expr::{Expression, Type};
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use self::output::Output;
use crate::binning::Binning;
use crate::census::{Census, Extreme, Mark, Marked, number_of};

pub struct Sweep<'a> {
    pub function: &'a Expression,
    pub binning: Binning,
    pub inputs: Range<u64>,
    pub monitor: Monitor<'a>,
}

impl SimdTask for Sweep<'_> {
    type Output = Result<Census>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Result<Census> {
        let (binning, ty) = (self.binning, Type::of(self.function));
        let mut evaluator = Evaluator::new(self.function);
        let mut counter =
            BlockCounter { census: Census::new(binning), binning, scale: binning.float_scale(ty) };
        // Values outside the range go to a spare bin, which saves a branch.
        counter.census.bins.push(0);
        for first in self.inputs.clone().step_by(LANES) {
            self.monitor.check()?;
            let (len, first) = ((self.inputs.end - first).min(LANES as u64) as usize, first as u32);
            let block = evaluator.evaluate(first);
            match ty {
                Type::I32 => counter.count(&block.lanes::<i32>()[..len], first),
                Type::U32 => counter.count(&block.lanes::<u32>()[..len], first),
                Type::I64 => counter.count(&block.lanes::<i64>()[..len], first),
                Type::U64 => counter.count(&block.lanes::<u64>()[..len], first),
                Type::F32 => counter.count(&block.lanes::<f32>()[..len], first),
                Type::F64 => counter.count(&block.lanes::<f64>()[..len], first),
            }
        }
        let mut census = counter.census;
        census.bins.pop();
        // So far an extreme only knows its block, since a rising function has a new one in each.
        for extreme in census.least.iter_mut().chain(&mut census.greatest) {
            while ty.order_key(self.function.evaluate(extreme.input).to_bits()) != extreme.key {
                extreme.input += 1;
            }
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
    fn count<T: Output>(&mut self, values: &[T], first: u32) {
        let mut keys = key_range(values, values[0]);
        let mut ends = keys.map(|key| number_of(T::TYPE, key));
        if ends[0].is_nan() || ends[1].is_nan() {
            self.count_mark(Mark::Nan, values, first);
            let Some(&number) = values.iter().find(|value| !value.number().is_nan()) else {
                return;
            };
            keys = key_range_without_nans(values, number);
            ends = keys.map(|key| number_of(T::TYPE, key));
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
    fn count_mark<T: Output>(&mut self, mark: Mark, values: &[T], first: u32) {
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
    fn count_bins<T: Output>(&mut self, values: &[T]) {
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
fn key_range<T: Output>(values: &[T], any: T) -> [u64; 2] {
    let (mut least, mut greatest) = (any.key(), any.key());
    for value in values {
        (least, greatest) = (least.min(value.key()), greatest.max(value.key()));
    }
    [least.into(), greatest.into()]
}

/// [`key_range`] with every NaN taken as `number`.
#[inline(always)]
fn key_range_without_nans<T: Output>(values: &[T], number: T) -> [u64; 2] {
    let mut numbers = [number; LANES];
    for (kept, &value) in numbers.iter_mut().zip(values) {
        *kept = if value.number().is_nan() { number } else { value };
    }
    key_range(&numbers, number)
}
