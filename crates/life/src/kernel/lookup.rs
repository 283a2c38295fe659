//! A step by look-ups, for the cells whose surroundings are not those of the last step.
//!
//! The scratch remembers the cells that it last saw in each place, and what became of them. In most
//! rule tables little changes from one generation to the next, so few cells are looked up again.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;
use fearless_simd::{mask8x64, u8x64};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::simd::SimdTask;

use super::layout::{Layout, Rows};
use crate::circuit::lookup::Lookup;
use crate::circuit::program::ALIGNMENT;

const CELLS_PER_WORD: usize = 64;
/// With more cells of a word to look up than this, it is quicker not to pick them out.
const MAX_PICKED_CELLS: u32 = 40;

pub struct LookupStep {
    cpu: Cpu,
    lookup: Arc<Lookup>,
    layout: Layout,
    /// For each stage, how many places further on each of its cells lies.
    distances: Vec<Vec<isize>>,
}

/// The parts of the scratch. Each covers a plane with its padding.
struct Memory<'a> {
    /// A byte for each cell of `seen`.
    states: &'a mut [u8],
    seen: &'a mut [u64],
    /// The next generation of `seen`, except in the cells that are `stale`.
    next: &'a mut [u64],
    stale: &'a mut [u64],
    changed: &'a mut [u64],
}

impl LookupStep {
    /// The words on either side of a word that hold its cells' neighbours.
    fn reach(rows: Rows) -> usize {
        (rows.bits() + 1).div_ceil(CELLS_PER_WORD)
    }

    /// A change in reach of a stepped word makes cells stale as far again.
    pub fn padding(rows: Rows) -> usize {
        (3 * Self::reach(rows) + 1).next_multiple_of(ALIGNMENT)
    }

    pub(super) fn new(cpu: Cpu, lookup: Arc<Lookup>, layout: Layout) -> Self {
        let distance =
            |&(dx, dy): &(i32, i32)| dx as isize + dy as isize * layout.rows.bits() as isize;
        let distances = lookup.stages.iter().map(|cells| cells.iter().map(distance).collect());
        Self { cpu, distances: distances.collect(), lookup, layout }
    }

    pub fn scratch_len(&self) -> usize {
        (size_of::<u64>() + 2 * self.layout.planes + 2) * self.layout.plane_stride()
    }

    /// Nothing is known of the future in a new scratch.
    pub fn prepare(&self, scratch: &mut [u64]) {
        self.memory(scratch).stale.fill(!0);
    }

    #[inline(always)]
    fn memory<'a>(&self, scratch: &'a mut [u64]) -> Memory<'a> {
        let stride = self.layout.plane_stride();
        let (states, rest) = scratch.split_at_mut(size_of::<u64>() * stride);
        let (seen, rest) = rest.split_at_mut(self.layout.planes * stride);
        let (next, rest) = rest.split_at_mut(self.layout.planes * stride);
        let (stale, changed) = rest.split_at_mut(stride);
        Memory { states: bytemuck::cast_slice_mut(states), seen, next, stale, changed }
    }

    /// Steps `words` of `side`, in the workspace `all`.
    pub fn run(&self, all: &mut [u64], side: usize, words: Range<usize>) {
        if words.is_empty() {
            return;
        }
        let (sides, scratch) = all.split_at_mut(self.layout.len());
        let (first, second) = sides.split_at_mut(self.layout.len() / 2);
        let (source, target) = if side == 0 { (first, second) } else { (second, first) };
        let words = words.start + self.layout.padding..words.end + self.layout.padding;
        self.cpu.vectorized(Step {
            step: self,
            source,
            target,
            memory: self.memory(scratch),
            words,
        });
    }
}

struct Step<'a> {
    step: &'a LookupStep,
    source: &'a [u64],
    target: &'a mut [u64],
    memory: Memory<'a>,
    /// Counted from the start of the padding.
    words: Range<usize>,
}

impl SimdTask for Step<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) {
        let layout = self.step.layout;
        let reach = LookupStep::reach(layout.rows);
        let read = self.words.start - reach..self.words.end + reach;
        self.take_in(simd, read.clone());
        self.mark_stale(read.start - reach..read.end + reach);
        self.memory.changed[read].fill(0);
        // The ends of a narrow row may become anything. Left as they are, they disturb the least.
        let ends = layout.rows.narrow_ends();
        for word in self.words.clone() {
            self.memory.stale[word] &= !ends;
            if self.memory.stale[word] != 0 {
                self.look_up(simd, word);
            }
        }
        for start in (0..layout.planes).map(|plane| plane * layout.plane_stride()) {
            let words = start + self.words.start..start + self.words.end;
            let both = self.memory.next[words.clone()].iter().zip(&self.source[words.clone()]);
            for (target, (next, now)) in self.target[words].iter_mut().zip(both) {
                *target = next & !ends | now & ends;
            }
        }
    }
}

impl Step<'_> {
    /// Remembers `words` of the source, and which of their cells are new.
    #[inline(always)]
    fn take_in<S: Simd>(&mut self, simd: S, words: Range<usize>) {
        let layout = self.step.layout;
        let stride = layout.plane_stride();
        let Memory { states, seen, changed, .. } = &mut self.memory;
        for plane in 0..layout.planes {
            let cells = &self.source[plane * stride..][words.clone()];
            let seen = &mut seen[plane * stride..][words.clone()];
            for ((changed, seen), &cells) in changed[words.clone()].iter_mut().zip(seen).zip(cells)
            {
                *changed |= std::mem::replace(seen, cells) ^ cells;
            }
        }
        for word in words.filter(|&word| changed[word] != 0) {
            let mut bytes = u8x64::splat(simd, 0);
            for plane in 0..layout.planes {
                let is_set = mask8x64::from_bitmask(simd, self.source[plane * stride + word]);
                bytes = is_set.select(bytes | u8x64::splat(simd, 1 << plane), bytes);
            }
            bytes.store_slice(&mut states[CELLS_PER_WORD * word..][..CELLS_PER_WORD]);
        }
    }

    /// Marks the cells of `words` that see a cell which has changed.
    #[inline(always)]
    fn mark_stale(&mut self, words: Range<usize>) {
        let stale = &mut self.memory.stale[words.clone()];
        for &distance in self.step.distances.iter().flatten() {
            let first = words.start.wrapping_add_signed(distance.div_euclid(64));
            let bits = distance.rem_euclid(64);
            let [low, high] = [first, first + 1].map(|first| &self.memory.changed[first..]);
            for ((stale, low), high) in stale.iter_mut().zip(low).zip(high) {
                *stale |= low >> bits | high << 1 << (63 - bits);
            }
        }
    }

    #[inline(always)]
    fn look_up<S: Simd>(&mut self, simd: S, word: usize) {
        let LookupStep { lookup, layout, distances, .. } = self.step;
        let Memory { states, next, stale, .. } = &mut self.memory;
        let stale = std::mem::take(&mut stale[word]);
        let entry = |walk: u32, key: u16| lookup.entries[walk as usize + usize::from(key)];
        let (last, earlier) = distances.split_last().expect("a cell sees itself");
        let mut walks = [0u32; CELLS_PER_WORD];
        for stage in earlier {
            let keys = keys_of(states, word, stage, lookup.planes);
            for_cells(stale, |cell| walks[cell] = entry(walks[cell], keys[cell]));
        }
        let keys = keys_of(states, word, last, lookup.planes);
        let mut bytes = [0u8; CELLS_PER_WORD];
        for_cells(stale, |cell| bytes[cell] = entry(walks[cell], keys[cell]) as u8);
        let bytes = u8x64::from_slice(simd, &bytes);
        for plane in 0..layout.planes {
            let bit = u8x64::splat(simd, 1 << plane);
            let cells = &mut next[plane * layout.plane_stride() + word];
            *cells = *cells & !stale | (bytes & bit).simd_eq(bit).to_bitmask() & stale;
        }
    }
}

/// Visits the cells of a word that are `wanted`, and perhaps others.
#[inline(always)]
fn for_cells(mut wanted: u64, mut visit: impl FnMut(usize)) {
    if wanted.count_ones() > MAX_PICKED_CELLS {
        return (0..CELLS_PER_WORD).for_each(visit);
    }
    while wanted != 0 {
        visit(wanted.trailing_zeros() as usize);
        wanted &= wanted - 1;
    }
}

/// For each cell of `word`, the states of the cells that lie `distances` further on, side by side.
#[inline(always)]
fn keys_of(states: &[u8], word: usize, distances: &[isize], bits: usize) -> [u16; CELLS_PER_WORD] {
    let mut keys = [0; CELLS_PER_WORD];
    for &distance in distances.iter().rev() {
        let first = (CELLS_PER_WORD * word).wrapping_add_signed(distance);
        for (key, &state) in keys.iter_mut().zip(&states[first..][..CELLS_PER_WORD]) {
            *key = *key << bits | u16::from(state);
        }
    }
    keys
}
