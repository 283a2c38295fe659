//! A program that is interpreted until it has run long enough to pay for its machine code.

use std::cell::RefCell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use statemill_runtime::cpu::Cpu;

use crate::interpreter::{Interpreter, Run};
use crate::machine::{Code, can_generate};
use crate::program::{Arguments, Program};
use crate::target::Target;

/// Generating an operation takes about as long as interpreting it for this many lanes.
const LANES_BEFORE_CODE: usize = 1 << 15;
/// What it costs the interpreter to start an operation, in lanes.
const LANES_PER_RUN: usize = 64;
/// The words of a line of the cache, where a scratch starts.
const LINE_WORDS: usize = 8;

thread_local! {
    static SCRATCH: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) };
}

/// A program that is ready to run on any CPU, from many threads at once.
pub struct Kernel {
    program: Program,
    interpreter: OnceLock<Interpreter>,
    interpreted_lanes: AtomicUsize,
    /// For each target.
    codes: [OnceLock<Option<Code>>; 3],
}

impl Kernel {
    /// It does nothing with `program` before its first run.
    pub fn new(program: Program) -> Self {
        Self {
            program,
            interpreter: OnceLock::new(),
            interpreted_lanes: AtomicUsize::new(0),
            codes: Default::default(),
        }
    }

    /// Generates the code for `cpu` now, and returns whether there is any.
    pub fn generate(&self, cpu: &Cpu) -> bool {
        self.interpreted_lanes.store(LANES_BEFORE_CODE, Ordering::Relaxed);
        self.code(cpu, 0).is_some()
    }

    fn code(&self, cpu: &Cpu, lanes: usize) -> Option<&Code> {
        let set = cpu.instruction_set();
        let code = &self.codes[Target::of(set)? as usize];
        if code.get().is_none() {
            let cost = lanes + LANES_PER_RUN;
            if self.interpreted_lanes.fetch_add(cost, Ordering::Relaxed) + cost < LANES_BEFORE_CODE
            {
                return None;
            }
        }
        let generate = || {
            let code = can_generate(set).then(|| Code::unrolled(&self.program, set))?;
            code.inspect_err(|error| log::info!("a program is interpreted: {error}")).ok()
        };
        code.get_or_init(generate).as_ref()
    }

    /// Runs the program on `memory`, and writes the bits of its `totals`.
    pub fn run(&self, cpu: &Cpu, memory: &mut [u64], arguments: &Arguments, totals: &mut [u64]) {
        let program = &self.program;
        assert_eq!(totals.len(), program.totals.len());
        totals.iter_mut().zip(&program.totals).for_each(|(bits, total)| *bits = total.start());
        SCRATCH.with_borrow_mut(|scratch| {
            let mut lanes = 0..arguments.lanes;
            if let Some(code) = self.code(cpu, lanes.end) {
                // A total must not take in lanes past the last, so a part of a round is interpreted.
                lanes.start =
                    if totals.is_empty() { lanes.end } else { code.whole_rounds(lanes.end) };
                let arguments = Arguments { lanes: lanes.start, ..*arguments };
                code.run(memory, aligned(scratch, code.frame_len()), &arguments, totals);
            }
            if !lanes.is_empty() {
                let interpreter = self.interpreter.get_or_init(|| Interpreter::new(program));
                let scratch = aligned(scratch, interpreter.scratch_len);
                let memory = bytemuck::cast_slice_mut(memory);
                Run { program, interpreter, memory, scratch, arguments, lanes, totals }.on(cpu);
            }
        });
        for (count, _) in totals.iter_mut().zip(&program.totals).filter(|(_, one)| one.is_inverted)
        {
            *count = arguments.lanes as u64 - *count;
        }
    }
}

fn aligned(scratch: &mut Vec<u64>, len: usize) -> &mut [u64] {
    if scratch.len() < len + LINE_WORDS {
        scratch.resize(len + LINE_WORDS, 0);
    }
    let start = scratch.as_ptr().align_offset(8 * LINE_WORDS).min(LINE_WORDS);
    &mut scratch[start..][..len]
}
