//! A histogram on one core, a block of inputs at a time.
//!
//! Every input is evaluated. But a block's least and greatest values usually show that all of it
//! falls in one bin, or at least that most kinds of special value cannot be in it.

use fearless_simd::Simd;
use statemill_expr::Type;
use statemill_expr::blocks::{Fold, LANES, Program};
use statemill_expr::tree::Operator;
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::simd::SimdTask;

use super::{Blocks, Outputs, Span};
use crate::function::lane::{Lane, with_lanes};
use crate::tally::binning::Binning;
use crate::tally::histogram::{Counts, Mark};
use crate::tally::witness::{Extreme, Marked};

/// It stores the values, and finds the least and the greatest of their bits.
pub fn program(mut outputs: Outputs) -> Program {
    let (value, ty) = (outputs.ids[0], outputs.builder.type_of(outputs.ids[0]));
    let unsigned = if ty.width() == 32 { Type::U32 } else { Type::U64 };
    let bits = outputs.builder.add(
        if ty.is_float() { Operator::RawBits } else { Operator::Convert },
        &[value],
        unsigned,
    );
    outputs.program(&[value], &[(Fold::Least, bits), (Fold::Greatest, bits)])
}

pub struct CountBins<'a> {
    pub program: &'a Program,
    pub blocks: Blocks<'a>,
    pub binning: Binning,
}

impl SimdTask for CountBins<'_> {
    type Output = Result<Counts>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Result<Counts> {
        let Self { program, mut blocks, binning } = self;
        // Values outside the range go to a spare bin, which saves a branch.
        let counts = Counts { bins: vec![0; binning.bins as usize + 1], ..Counts::default() };
        let mut counter =
            BlockCounter { counts, binning, scale: binning.float_scale(blocks.ty(0)) };
        let ty = blocks.ty(0);
        let mut last = 0;
        while let Some(span) = blocks.advance()? {
            let bits = blocks.run(program, span)?;
            with_lanes!(ty, blocks.output(0), span.len, |values| counter
                .count(values, bits, span.first));
            last = span.first + (span.len as u32 - 1);
        }
        let mut counts = counter.counts;
        counts.bins.pop();
        // So far an extreme only knows its block, since a rising function has a new one in each.
        for extreme in counts.least.iter_mut().chain(&mut counts.greatest) {
            let first = extreme.input as u32;
            let len = (last.min(first | (LANES as u32 - 1)) - first) as usize + 1;
            let [_, _] = blocks.run(program, Span { first, len })?;
            let gives_it =
                |&lane: &usize| ty.order_key(blocks.value(0, ty, lane).to_bits()) == extreme.key;
            extreme.input += (0..len).find(gives_it).unwrap_or(0) as u64;
        }
        Ok(counts)
    }
}

struct BlockCounter {
    counts: Counts,
    binning: Binning,
    scale: Option<f32>,
}

impl BlockCounter {
    #[inline(always)]
    fn count<T: Lane>(&mut self, values: &[T], bits: [u64; 2], first: u32) {
        let mut keys = key_range(values, bits);
        let mut ends = keys.map(|key| T::TYPE.value_of_key(key).to_f64());
        if ends[0].is_nan() || ends[1].is_nan() {
            self.count_mark(Mark::Nan, values, first);
            let Some(&number) = values.iter().find(|value| !value.number().is_nan()) else {
                return;
            };
            keys = key_range_without_nans(values, number);
            ends = keys.map(|key| T::TYPE.value_of_key(key).to_f64());
        } else if self.count_as_one(ends, first, values.len() as u64) {
            return self.note_extremes(keys, first);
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

    /// Counts `count` values from `least` to `greatest` at once, if all have the same marks and bin.
    #[inline(always)]
    fn count_as_one(&mut self, [least, greatest]: [f64; 2], first: u32, count: u64) -> bool {
        let binning = self.binning;
        let spans = |value: f64| least <= value && value <= greatest;
        let has_special = spans(0.0) || spans(1.0) || least.is_infinite() || greatest.is_infinite();
        if !has_special && binning.contains(least) && binning.contains(greatest) {
            let [bin, last_bin] = [least, greatest].map(|end| binning.bin_within(end));
            self.counts.bins[bin] += if bin == last_bin { count } else { 0 };
            return bin == last_bin;
        }
        let is_outside = greatest < binning.low || least >= binning.high;
        let is_uniform = least == greatest || (!has_special && is_outside);
        if is_uniform {
            self.counts.count(least, first, count, binning);
        }
        is_uniform
    }

    #[inline(always)]
    fn note_extremes(&mut self, [least, greatest]: [u64; 2], first: u32) {
        let input = first.into();
        if self.counts.least.is_none_or(|extreme| least < extreme.key) {
            self.counts.least = Some(Extreme { key: least, input });
        }
        if self.counts.greatest.is_none_or(|extreme| greatest > extreme.key) {
            self.counts.greatest = Some(Extreme { key: greatest, input });
        }
    }

    #[inline(always)]
    fn count_mark<T: Lane>(&mut self, mark: Mark, values: &[T], first: u32) {
        let mut count = 0u32;
        for value in values {
            count = count.wrapping_add(mark.applies(value.number(), self.binning).into());
        }
        let marked = &mut self.counts.marked[mark as usize];
        let offset = (count > 0 && marked.first.is_none())
            .then(|| values.iter().position(|value| mark.applies(value.number(), self.binning)));
        marked.merge(Marked {
            count: count.into(),
            first: offset.flatten().map(|offset| u64::from(first) + offset as u64),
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
        let counts = self.counts.bins.as_mut_slice();
        for &bin in &bins[..values.len()] {
            counts[bin as usize] += 1;
        }
    }
}

/// The least and the greatest order key, given the same of the bits.
#[inline(always)]
fn key_range<T: Lane>(values: &[T], [least, greatest]: [u64; 2]) -> [u64; 2] {
    // Among values of one sign the bits are in order, rising or falling, and they need no work.
    if (least ^ greatest) & T::TYPE.sign_bit() != 0 {
        return range_of_keys(values);
    }
    let keys = [least, greatest].map(|bits| T::TYPE.order_key(bits));
    [keys[0].min(keys[1]), keys[0].max(keys[1])]
}

#[inline(always)]
fn range_of_keys<T: Lane>(values: &[T]) -> [u64; 2] {
    let mut least = values[0].key();
    let mut greatest = least;
    for &value in values {
        least = least.min(value.key());
        greatest = greatest.max(value.key());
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
    range_of_keys(&numbers)
}
