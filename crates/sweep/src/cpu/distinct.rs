//! Noting values in a table that all cores share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use fearless_simd::Simd;
use statemill_expr::Type;
use statemill_expr::blocks::{LANES, Program};
use statemill_runtime::simd::SimdTask;
use statemill_runtime::{Result, memory};

use super::{Blocks, Outputs};
use crate::tally::distinct::{FirstTwo, NewValues, Slice, mix};
use crate::tuning::MAX_PROBES;

/// It stores the bits in `mask` that tell values apart, as a `uint64_t`.
pub fn program(mut outputs: Outputs, mask: u64) -> Program {
    let Outputs { builder, ids, .. } = &mut outputs;
    let formula = match builder.type_of(ids[0]) {
        Type::F32 => "(isnan(value) ? as_uint(NAN) : as_uint(value)) & mask",
        Type::F64 => "(isnan(value) ? as_uint64(NAN) : as_uint64(value)) & mask",
        Type::I32 => "(uint32_t)value & mask",
        _ => "value & mask",
    };
    let mask = builder.constant(Type::U64.value(mask));
    let bits = builder.formula(formula, &[("value", ids[0]), ("mask", mask)]);
    outputs.program(&[bits], &[])
}

pub struct FindValue<'a> {
    pub blocks: Blocks<'a>,
    pub program: &'a Program,
    pub bits: u64,
}

impl SimdTask for FindValue<'_> {
    type Output = Result<FirstTwo>;

    #[inline(always)]
    fn run<S: Simd>(mut self, _: S) -> Result<FirstTwo> {
        let mut found = Vec::new();
        while let Some(span) = self.blocks.next_of(self.program)?.filter(|_| found.len() < 2) {
            let all_bits = &self.blocks.output(0).lanes::<u64>()[..span.len];
            if all_bits.contains(&self.bits) {
                let lanes = (0..span.len).filter(|&lane| all_bits[lane] == self.bits);
                found.extend(
                    lanes.map(|lane| u64::from(span.first) + lane as u64).take(2 - found.len()),
                );
            }
        }
        Ok(FirstTwo(found))
    }
}

/// A bit for each 32-bit value, or a hash table of the 64-bit values of one slice.
pub struct Seen {
    words: Vec<AtomicU64>,
    slice: Slice,
    is_full: AtomicBool,
}

impl Seen {
    pub fn new(words: usize, slice: Slice) -> Result<Self> {
        Ok(Self { words: memory::zeroed(words)?, slice, is_full: false.into() })
    }

    pub fn note(&self, mut blocks: Blocks, program: &Program) -> Result<NewValues> {
        let mut new = NewValues::default();
        while let Some(span) = blocks.next_of(program)?.filter(|_| !self.is_full.load(Relaxed)) {
            let all_bits = &blocks.output(0).lanes()[..span.len];
            if blocks.ty(0).width() == 32 {
                self.set_bits(all_bits, &mut new);
            } else {
                self.insert_all(all_bits, &mut new);
            }
        }
        Ok(NewValues { overflowed: self.is_full.load(Relaxed), ..new })
    }

    /// Neighbours that share a word cost one atomic operation.
    fn set_bits(&self, values: &[u64], new: &mut NewValues) {
        for run in values.chunk_by(|a, b| a / 64 == b / 64) {
            let (mut mask, mut repeated) = (0u64, 0);
            for value in run {
                repeated |= mask & 1 << (value % 64);
                mask |= 1 << (value % 64);
            }
            let word = &self.words[(run[0] / 64) as usize];
            let mut old = word.load(Relaxed);
            if mask & !old != 0 {
                old = word.fetch_or(mask, Relaxed);
            }
            new.count += u64::from((mask & !old).count_ones());
            repeated |= mask & old;
            let least = run[0] / 64 * 64 + u64::from(repeated.trailing_zeros());
            new.note_repeat(if repeated != 0 { least } else { u64::MAX });
        }
    }

    fn insert_all(&self, values: &[u64], new: &mut NewValues) {
        // Gathered first, so that the table's cache misses overlap.
        let mut of_slice = [0; LANES];
        let mut count = 0;
        for run in values.chunk_by(u64::eq) {
            new.note_repeat(if run.len() > 1 { run[0] } else { u64::MAX });
            of_slice[count] = run[0];
            count += usize::from(self.slice.contains(mix(run[0])));
        }
        for &bits in &of_slice[..count] {
            let is_new = self.insert(mix(bits));
            new.count += u64::from(is_new);
            new.note_repeat(if is_new { u64::MAX } else { bits });
        }
    }

    /// Whether `hash` is new. Zero marks a free slot, so it has the last word to itself.
    fn insert(&self, hash: u64) -> bool {
        let (for_zero, slots) = self.words.split_last().expect("the table is not empty");
        if hash == 0 {
            return for_zero.swap(1, Relaxed) == 0;
        }
        for probe in 0..MAX_PROBES {
            let slot = &slots[(hash as usize).wrapping_add(probe) & (slots.len() - 1)];
            let held = match slot.load(Relaxed) {
                0 => slot.compare_exchange(0, hash, Relaxed, Relaxed).unwrap_or_else(|held| held),
                held => held,
            };
            if held == 0 || held == hash {
                return held == 0;
            }
        }
        self.is_full.store(true, Relaxed);
        false
    }
}
