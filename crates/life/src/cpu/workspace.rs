//! Two generations of a tile and the temporaries between them, stepped by any circuit.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::prelude::*;
use seq_macro::seq;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::gate;
use statemill_runtime::{Result, memory};

use super::conway;
use crate::circuit::program::{ALIGNMENT, Array, Operation, Pass, Place, Program};

/// The words that go through the whole program at once, so that its temporaries stay in the cache.
const CHUNK: usize = 384;

pub struct Workspace {
    program: Arc<Program>,
    words: Vec<u64>,
    /// The words of a plane, and of the padding on either side of it.
    plane_len: usize,
    padding: usize,
    chunk: usize,
    /// Where the planes of the current and of the next generation start, and the temporaries.
    current: usize,
    next: usize,
    temporaries: usize,
}

impl Workspace {
    pub fn new(program: Arc<Program>, planes: usize, plane_len: usize) -> Result<Self> {
        let (plane_len, padding) =
            (plane_len.next_multiple_of(ALIGNMENT), program.reach + ALIGNMENT);
        let chunk = CHUNK.max(4 * program.temporary_reach).min(plane_len);
        let generation = planes * (plane_len + 2 * padding);
        let words: Vec<u64> = memory::zeroed(
            ALIGNMENT
                + 2 * generation
                + program.temporaries * (chunk + 2 * program.temporary_reach),
        )?;
        let start = words.as_ptr().align_offset(ALIGNMENT * size_of::<u64>()).min(ALIGNMENT);
        Ok(Self {
            program,
            words,
            plane_len,
            padding,
            chunk,
            current: start,
            next: start + generation,
            temporaries: start + 2 * generation,
        })
    }

    /// A plane of the current generation.
    #[inline(always)]
    pub fn plane(&mut self, plane: usize) -> &mut [u64] {
        let start = self.index(Place { array: Array::Current(plane), offset: 0 }, 0);
        &mut self.words[start..start + self.plane_len]
    }

    /// Advances `words` of each plane by a generation. The other words are left undefined.
    #[inline(always)]
    pub fn step<S: Simd>(
        &mut self,
        simd: S,
        words: Range<usize>,
        is_odd: bool,
        monitor: Monitor,
    ) -> Result<()> {
        let words = words.start / ALIGNMENT * ALIGNMENT..words.end.next_multiple_of(ALIGNMENT);
        for first in words.clone().step_by(self.chunk) {
            for pass in 0..self.program.passes.len() {
                monitor.check()?;
                self.run(
                    simd,
                    self.program.passes[pass],
                    first,
                    self.chunk.min(words.end - first),
                    is_odd,
                );
            }
        }
        std::mem::swap(&mut self.current, &mut self.next);
        Ok(())
    }

    /// [`Self::step`] for `rows` of `stride` words, when the program is that of Conway's Life.
    #[inline(always)]
    pub fn step_conway<S: Simd>(
        &mut self,
        simd: S,
        rows: Range<usize>,
        stride: usize,
        closes_rows: bool,
    ) {
        let [from, to] = [Array::Current(0), Array::Next(0)]
            .map(|array| self.index(Place { array, offset: 0 }, rows.start * stride));
        let spans =
            [from - stride - 1..from + (rows.len() + 1) * stride + 1, to..to + rows.len() * stride];
        let [current, next] =
            self.words.get_disjoint_mut(spans).expect("the generations are apart");
        conway::step_rows(simd, current, next, stride, rows.len(), closes_rows);
        std::mem::swap(&mut self.current, &mut self.next);
    }

    /// The index of `place` when the words from `first` on are being stepped.
    #[inline(always)]
    fn index(&self, place: Place, first: usize) -> usize {
        let plane = |generation: usize, plane: usize| {
            generation + plane * (self.plane_len + 2 * self.padding) + self.padding + first
        };
        let reach = self.program.temporary_reach;
        let start = match place.array {
            Array::Current(number) => plane(self.current, number),
            Array::Next(number) => plane(self.next, number),
            Array::Temporary(number) => {
                self.temporaries + number * (self.chunk + 2 * reach) + reach
            }
        };
        start.wrapping_add_signed(place.offset)
    }

    #[inline(always)]
    fn run<S: Simd>(&mut self, simd: S, pass: Pass, first: usize, len: usize, is_odd: bool) {
        let (len, result) = (len + pass.extra, self.index(pass.result, first));
        let inputs = match pass.operation {
            Operation::Gate(_, [a, b, c]) => {
                [self.index(a, first), self.index(b, first), self.index(c, first)]
            }
            Operation::Shift(_, low) => {
                [self.index(low, first), self.index(low, first) + 1, self.index(low, first)]
            }
            Operation::Parity => {
                return self.words[result..][..len].fill(u64::from(is_odd).wrapping_neg());
            }
        };
        let (before, rest) = self.words.split_at_mut(result);
        let (out, after) = rest.split_at_mut(len);
        let input = |start: usize| {
            start
                .checked_sub(result + len)
                .map_or_else(|| &before[start..][..len], |later| &after[later..][..len])
        };
        let inputs = [input(inputs[0]), input(inputs[1]), input(inputs[2])];
        match pass.operation {
            Operation::Shift(bits, _) => each_vector(
                simd,
                inputs,
                out,
                #[inline(always)]
                |low, high, _| low >> bits | high << (64 - bits),
            ),
            // An instruction's table is fixed when it is compiled, so each table has its own loop.
            Operation::Gate(table, _) => seq!(TABLE in 0..256 {
                match table {
                    #(TABLE => each_vector(simd, inputs, out, #[inline(always)] |a, b, c| gate::<TABLE, S>(simd, a, b, c)),)*
                }
            }),
            Operation::Parity => {}
        }
    }
}

#[inline(always)]
fn each_vector<S: Simd>(
    simd: S,
    [a, b, c]: [&[u64]; 3],
    out: &mut [u64],
    function: impl Fn(S::u64s, S::u64s, S::u64s) -> S::u64s,
) {
    let width = S::u64s::LEN;
    let inputs = a.chunks_exact(width).zip(b.chunks_exact(width)).zip(c.chunks_exact(width));
    for (out, ((a, b), c)) in out.chunks_exact_mut(width).zip(inputs) {
        function(
            S::u64s::from_slice(simd, a),
            S::u64s::from_slice(simd, b),
            S::u64s::from_slice(simd, c),
        )
        .store_slice(out);
    }
}
