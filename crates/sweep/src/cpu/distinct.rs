//! Noting values in a table that all cores share.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use statemill_expr::Type;
use statemill_expr::blocks::LANES;
use statemill_runtime::{Result, memory};

use super::Blocks;
use crate::histogram::distinct::{MAX_PROBES, NewValues, Slice, mix};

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

    pub fn note(&self, mut blocks: Blocks) -> Result<NewValues> {
        let (mut count, mut changes) = (0, [0u64; LANES]);
        while let Some(span) = blocks.next_span()?.filter(|_| !self.is_full.load(Relaxed)) {
            let (ty, block) = blocks.evaluate(0, span);
            if ty.width() == 32 {
                let one_nan = |bits: u32| {
                    if ty == Type::F32 && f32::from_bits(bits).is_nan() { u32::MAX } else { bits }
                };
                count += self.set_bits(
                    block.lanes::<u32>()[..span.len].chunk_by(u32::eq).map(|run| one_nan(run[0])),
                );
                continue;
            }
            // Gathered first, so that the table's cache misses overlap.
            let mut found = 0;
            for run in block.lanes::<u64>()[..span.len].chunk_by(u64::eq) {
                changes[found] = mix(if ty == Type::F64 && f64::from_bits(run[0]).is_nan() {
                    u64::MAX
                } else {
                    run[0]
                });
                found += usize::from(self.slice.contains(changes[found]));
            }
            count += changes[..found].iter().map(|&hash| u64::from(self.insert(hash))).sum::<u64>();
        }
        Ok(NewValues { count, overflowed: self.is_full.load(Relaxed) })
    }

    /// Neighbours that share a word cost one atomic operation.
    fn set_bits(&self, values: impl Iterator<Item = u32>) -> u64 {
        let set = |word: u32, mask: u64| {
            let word = &self.words[word as usize];
            if mask & !word.load(Relaxed) == 0 {
                0
            } else {
                u64::from((mask & !word.fetch_or(mask, Relaxed)).count_ones())
            }
        };
        let (mut count, mut word, mut mask) = (0, 0, 0);
        for value in values {
            if value / 64 != word {
                count += set(word, mask);
                (word, mask) = (value / 64, 0);
            }
            mask |= 1 << (value % 64);
        }
        count + set(word, mask)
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
