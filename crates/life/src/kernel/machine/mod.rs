//! A circuit as machine code: one loop of loads, shifts, logic and stores across the planes.
//!
//! `lower` unrolls the circuit's schedule over a block of rows, `registers` places its values, and
//! `x86` or `arm` encodes them. So few instructions are needed that no assembler is worth its size.
//! All that is unsafe is in `executable`.

mod arm;
mod executable;
mod lower;
mod registers;
#[cfg(test)]
mod tests;
mod two_input;
mod x86;

use std::sync::OnceLock;

use statemill_runtime::Result;
use statemill_runtime::simd::InstructionSet;

use self::executable::{Assembly, Executable};
use super::layout::Layout;
use crate::circuit::Circuit;

/// The words of the longest vector, and so of each place in the scratch.
const SLOT_WORDS: usize = 8;
/// The scratch starts with these places. Values that lose their register follow.
const PARITY_SLOT: usize = 0;
const ONES_SLOT: usize = 1;
const FIRST_SPILL_SLOT: usize = 2;

/// The vectors of a processor that code can be generated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Target {
    Avx512,
    Avx2,
    Neon,
}

impl Target {
    fn of(set: InstructionSet) -> Option<Self> {
        match set {
            InstructionSet::Avx512 => Some(Self::Avx512),
            InstructionSet::Avx2 => Some(Self::Avx2),
            InstructionSet::Neon => Some(Self::Neon),
            _ => None,
        }
    }

    fn vector_words(self) -> usize {
        match self {
            Self::Avx512 => 8,
            Self::Avx2 => 4,
            Self::Neon => 2,
        }
    }

    /// The vector registers that a function may use without saving them.
    fn registers(self) -> Vec<u8> {
        match self {
            Self::Avx512 => (0..32).collect(),
            Self::Avx2 => (0..16).collect(),
            Self::Neon => (0..8).chain(16..32).collect(),
        }
    }
}

/// One of the function's three pointers. The first two move on by a vector in each round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Base {
    Source,
    Target,
    Scratch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Address {
    base: Base,
    bytes: i32,
}

impl Address {
    fn slot(number: usize) -> Self {
        Self { base: Base::Scratch, bytes: (8 * SLOT_WORDS * number) as i32 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Logic {
    Xor,
    And,
    Or,
    /// The first input without the second.
    AndNot,
}

/// What an instruction does with its inputs, which are values at first and registers later.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Operation<T> {
    Load(Address),
    Store(Address, [T; 1]),
    Logic(Logic, [T; 2]),
    /// Moves the bits of each word down, or up by a negative number.
    Shift(i32, [T; 1]),
    /// Moves the bits of the first input down, filling up from the second. Only AVX-512 has it.
    Funnel(u8, [T; 2]),
    /// Bit `4a + 2b + c` of the table, in place of `a`. Only AVX-512 has it.
    Table(u8, [T; 3]),
}

impl<T: Copy> Operation<T> {
    fn inputs(&self) -> &[T] {
        match self {
            Self::Load(_) => &[],
            Self::Store(_, inputs) | Self::Shift(_, inputs) => inputs,
            Self::Logic(_, inputs) | Self::Funnel(_, inputs) => inputs,
            Self::Table(_, inputs) => inputs,
        }
    }

    fn map<U>(self, change: impl FnMut(T) -> U) -> Operation<U> {
        match self {
            Self::Load(address) => Operation::Load(address),
            Self::Store(address, inputs) => Operation::Store(address, inputs.map(change)),
            Self::Logic(logic, inputs) => Operation::Logic(logic, inputs.map(change)),
            Self::Shift(bits, inputs) => Operation::Shift(bits, inputs.map(change)),
            Self::Funnel(bits, inputs) => Operation::Funnel(bits, inputs.map(change)),
            Self::Table(table, inputs) => Operation::Table(table, inputs.map(change)),
        }
    }
}

/// An operation on registers, and the register for its result if it has one.
#[derive(Clone, Copy, Debug)]
struct Instruction {
    operation: Operation<u8>,
    result: u8,
}

impl Assembly {
    fn new(target: Target, circuit: &Circuit, layout: Layout) -> Self {
        let operations = lower::block(target, circuit, layout);
        let instructions = registers::allocate(&operations, target.registers());
        let vector_words = target.vector_words();
        let mut spans = [0..0, 0..0, 0..(FIRST_SPILL_SLOT * SLOT_WORDS) as isize];
        for instruction in &instructions {
            if let Operation::Load(address) | Operation::Store(address, _) = instruction.operation {
                let span = &mut spans[address.base as usize];
                let bytes = address.bytes as isize;
                span.start = span.start.min(bytes.div_euclid(8));
                span.end = span.end.max((bytes + 7).div_euclid(8) + vector_words as isize);
            }
        }
        let bytes = match target {
            Target::Avx512 | Target::Avx2 => x86::encode(target, &instructions),
            Target::Neon => arm::encode(&instructions),
        };
        Self { bytes, vector_words, spans }
    }
}

/// Whether there is a generator for `set`, and the system lets its code run.
pub fn can_run(set: InstructionSet) -> bool {
    static IS_ALLOWED: OnceLock<bool> = OnceLock::new();
    Target::of(set).is_some() && *IS_ALLOWED.get_or_init(executable::is_allowed)
}

/// A circuit's code, for workspaces of one layout.
pub struct Code {
    executable: Executable,
    /// Where the scratch starts in a workspace.
    scratch: usize,
    reads_parity: bool,
}

impl Code {
    pub(super) fn new(set: InstructionSet, circuit: &Circuit, layout: Layout) -> Result<Self> {
        let target = Target::of(set).expect("`can_run` was asked first");
        let executable = Executable::new(set, Assembly::new(target, circuit, layout))?;
        Ok(Self { executable, scratch: layout.len(), reads_parity: circuit.alternates() })
    }

    pub fn scratch_len(&self) -> usize {
        self.executable.scratch_len()
    }

    /// Puts the constants into a new scratch.
    pub fn prepare(scratch: &mut [u64]) {
        scratch[ONES_SLOT * SLOT_WORDS..][..SLOT_WORDS].fill(!0);
    }

    /// Steps at least `words` words of the workspace `all`, from one index to the other.
    #[inline(always)]
    pub fn run(&self, all: &mut [u64], [from, to]: [usize; 2], words: usize, is_odd: bool) {
        if self.reads_parity {
            let parity = &mut all[self.scratch + PARITY_SLOT * SLOT_WORDS..][..SLOT_WORDS];
            parity.fill(u64::from(is_odd).wrapping_neg());
        }
        self.executable.call(all, [from, to, self.scratch], words);
    }
}
