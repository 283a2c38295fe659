//! A circuit's program run a pass at a time, where no code can be generated for it.

use std::ops::Range;

use fearless_simd::prelude::*;
use seq_macro::seq;
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::{SimdTask, gate};

use super::layout::Layout;
use crate::circuit::program::{ALIGNMENT, Array, Operation, Pass, Place, Program};
use crate::tuning::INTERPRETED_WORDS;

pub struct Interpreter {
    cpu: Cpu,
    program: Program,
    layout: Layout,
    /// The words that go through the whole program at once.
    chunk: usize,
}

impl Interpreter {
    pub(super) fn new(cpu: Cpu, program: Program, layout: Layout) -> Self {
        let chunk = INTERPRETED_WORDS.max(4 * program.temporary_reach).min(layout.plane_len);
        Self { cpu, program, layout, chunk }
    }

    /// The words of the temporaries, which follow both generations.
    pub fn scratch_len(&self) -> usize {
        self.program.temporaries * self.temporary_len()
    }

    fn temporary_len(&self) -> usize {
        self.chunk + 2 * self.program.temporary_reach
    }

    /// Steps `words` of `side`, in the workspace `all`.
    pub fn run(
        &self,
        all: &mut [u64],
        side: usize,
        words: Range<usize>,
        is_odd: bool,
        monitor: Monitor,
    ) -> Result<()> {
        let words = words.start / ALIGNMENT * ALIGNMENT..words.end.next_multiple_of(ALIGNMENT);
        self.cpu.vectorized(Step { interpreter: self, all, side, words, is_odd, monitor })
    }
}

struct Step<'a> {
    interpreter: &'a Interpreter,
    all: &'a mut [u64],
    side: usize,
    words: Range<usize>,
    is_odd: bool,
    monitor: Monitor<'a>,
}

impl SimdTask for Step<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Result<()> {
        let Interpreter { program, chunk, .. } = self.interpreter;
        for first in self.words.clone().step_by(*chunk) {
            for &pass in &program.passes {
                self.monitor.check()?;
                self.run_pass(simd, pass, first, (self.words.end - first).min(*chunk));
            }
        }
        Ok(())
    }
}

impl Step<'_> {
    /// The index of `place` when the words from `first` on are being stepped.
    #[inline(always)]
    fn index(&self, place: Place, first: usize) -> usize {
        let Interpreter { program, layout, .. } = self.interpreter;
        let start = match place.array {
            Array::Current(plane) => layout.start(self.side, plane) + first,
            Array::Next(plane) => layout.start(1 - self.side, plane) + first,
            Array::Temporary(number) => {
                layout.len() + number * self.interpreter.temporary_len() + program.temporary_reach
            }
        };
        start.wrapping_add_signed(place.offset)
    }

    #[inline(always)]
    fn run_pass<S: Simd>(&mut self, simd: S, pass: Pass, first: usize, len: usize) {
        let len = len + pass.extra;
        let result = self.index(pass.result, first);
        let inputs = match pass.operation {
            Operation::Gate(_, [a, b, c]) => {
                [self.index(a, first), self.index(b, first), self.index(c, first)]
            }
            Operation::Shift(_, low) => {
                [self.index(low, first), self.index(low, first) + 1, self.index(low, first)]
            }
            Operation::Parity => {
                return self.all[result..][..len].fill(u64::from(self.is_odd).wrapping_neg());
            }
        };
        let (before, rest) = self.all.split_at_mut(result);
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
