//! One generation of a circuit on one CPU core, for the dense engine, the tiles and HashLife alike.
//!
//! The circuit becomes machine code where the system allows that, and is interpreted elsewhere.

mod interpreter;
mod layout;
mod lookup;
mod machine;

use std::ops::Range;
use std::sync::{Arc, Mutex};

use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::InstructionSet;
use statemill_runtime::{Result, memory};

use self::interpreter::Interpreter;
use self::layout::Layout;
pub use self::layout::Rows;
use self::lookup::LookupStep;
use self::machine::Code;
use crate::circuit::program::{ALIGNMENT, Program};
use crate::circuit::{Circuit, Gateless, Node, Wire};
use crate::recent::Recent;
use crate::tuning::{BLOCK_GATES, BLOCK_ROWS, MAX_GENERATED_GATES, MAX_GENERATED_RANGE};

enum Method {
    Generated(Arc<Code>),
    Interpreted(Interpreter),
    LookedUp(LookupStep),
}

/// Whether `circuit` becomes machine code on `cpu`.
pub fn is_generated(cpu: &Cpu, circuit: &Circuit) -> bool {
    circuit.gateless.is_none()
        && circuit.gates() <= MAX_GENERATED_GATES
        && circuit.range <= MAX_GENERATED_RANGE
        && statemill_vector::can_generate(cpu.instruction_set())
}

fn code(set: InstructionSet, circuit: &Circuit, layout: Layout) -> Result<Arc<Code>> {
    type Key = (InstructionSet, Layout, Vec<Node>, Vec<Wire>);
    static RECENT: Recent<Key, Arc<Code>> = Recent::new();
    let key = (set, layout, circuit.nodes.clone(), circuit.outputs.clone());
    RECENT.get(key, || Code::new(set, circuit, layout).map(Arc::new))
}

/// The rows that [`Workspace::step`] takes at once from wide planes, if it is generated.
pub fn block_rows(circuit: &Circuit) -> usize {
    let is_large = circuit.range == 1 && BLOCK_ROWS * circuit.gates() > BLOCK_GATES;
    if is_large { BLOCK_ROWS / 2 } else { BLOCK_ROWS }
}

/// A circuit that is ready to step planes of one shape.
pub struct Kernel {
    layout: Layout,
    method: Arc<Method>,
    /// Fresh ones would spend longer on page faults than on the cells.
    idle: Mutex<Vec<Workspace>>,
}

impl Kernel {
    pub fn new(cpu: &Cpu, circuit: &Circuit, rows: Rows, plane_len: usize) -> Result<Self> {
        let mut layout = Layout {
            rows,
            block_rows: if let Rows::Wide(_) = rows { block_rows(circuit) } else { 1 },
            planes: circuit.planes(),
            plane_len: plane_len.next_multiple_of(ALIGNMENT),
            padding: 0,
        };
        let method = if is_generated(cpu, circuit) {
            let reach = (circuit.range as usize * rows.bits()).div_ceil(64);
            layout.padding = reach.next_multiple_of(ALIGNMENT) + 2 * ALIGNMENT;
            Method::Generated(code(cpu.instruction_set(), circuit, layout)?)
        } else if let Some(Gateless::Lookup(lookup)) = &circuit.gateless {
            layout.padding = LookupStep::padding(rows);
            Method::LookedUp(LookupStep::new(cpu.clone(), lookup.clone(), layout))
        } else {
            let program = Program::new(circuit, rows.bits());
            layout.padding = program.reach.next_multiple_of(ALIGNMENT) + ALIGNMENT;
            Method::Interpreted(Interpreter::new(cpu.clone(), program, layout))
        };
        Ok(Self { layout, method: Arc::new(method), idle: Mutex::default() })
    }

    /// A workspace of dead cells.
    pub fn workspace(&self) -> Result<Workspace> {
        let scratch = match &*self.method {
            Method::Generated(code) => code.scratch_len(),
            Method::Interpreted(interpreter) => interpreter.scratch_len(),
            Method::LookedUp(step) => step.scratch_len(),
        };
        let words: Vec<u64> = memory::zeroed(ALIGNMENT + self.layout.len() + scratch)?;
        let start = words.as_ptr().align_offset(ALIGNMENT * size_of::<u64>()).min(ALIGNMENT);
        let mut workspace =
            Workspace { layout: self.layout, method: self.method.clone(), words, start };
        if let Method::LookedUp(step) = &*self.method {
            step.prepare(&mut workspace.words[start + self.layout.len()..]);
        }
        Ok(workspace)
    }

    /// Calls `work` with a workspace that may hold what an earlier call left in it.
    pub fn lend<T>(&self, work: impl FnOnce(&mut Workspace) -> Result<T>) -> Result<T> {
        let idle = || self.idle.lock().expect("nothing panics while it is held");
        let reused = idle().pop();
        let mut workspace = reused.map_or_else(|| self.workspace(), Ok)?;
        let outcome = work(&mut workspace);
        idle().push(workspace);
        outcome
    }
}

/// Two generations of some planes, called sides 0 and 1, and the kernel's scratch.
pub struct Workspace {
    layout: Layout,
    method: Arc<Method>,
    words: Vec<u64>,
    /// The first word that starts a line of the cache.
    start: usize,
}

impl Workspace {
    #[inline(always)]
    pub fn plane(&mut self, side: usize, plane: usize) -> &mut [u64] {
        &mut self.words[self.start + self.layout.start(side, plane)..][..self.layout.plane_len]
    }

    /// Puts the next generation of `words` of `side` on the other side.
    ///
    /// It may step up to a vector more at either end. Generated code for wide rows also steps
    /// the same words of the [`block_rows`] from theirs on, and none before them.
    #[inline(always)]
    pub fn step(
        &mut self,
        side: usize,
        words: Range<usize>,
        is_odd: bool,
        monitor: Monitor,
    ) -> Result<()> {
        let all = &mut self.words[self.start..];
        match &*self.method {
            Method::Generated(code) => {
                let [from, to] = [side, 1 - side].map(|side| self.layout.start(side, 0));
                code.run(all, [from + words.start, to + words.start], words.len(), is_odd);
                Ok(())
            }
            Method::Interpreted(interpreter) => interpreter.run(all, side, words, is_odd, monitor),
            Method::LookedUp(step) => {
                step.run(all, side, words);
                Ok(())
            }
        }
    }
}
