//! Machine instructions as the allocator sees them, whatever the processor.

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use crate::program::{Lane, STREAMS, Scalar, compose};

/// The words of the longest vector.
pub const VECTOR_WORDS: usize = 8;

/// An instruction's result, by its place in the list.
pub type Id = usize;

/// A general register, by its place among the words that generated code is called with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Base(pub usize);

impl Base {
    /// The streams come first.
    pub const FRAME: Self = Self(STREAMS);
    pub const CONSTANTS: Self = Self(STREAMS + 1);
    pub const TABLES: Self = Self(STREAMS + 2);
    /// It counts down the rounds.
    pub const ROUNDS: Self = Self(STREAMS + 3);
    pub const COUNT: usize = STREAMS + 4;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub base: Base,
    pub bytes: i32,
}

/// A kind of register. Only AVX-512 has masks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "it has no masks"))]
pub enum File {
    #[default]
    Vector,
    Mask,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Register {
    pub file: File,
    pub number: u8,
}

/// Which inputs of an instruction may change places.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(not(target_arch = "x86_64"), expect(dead_code, reason = "it serves x86's operands"))]
pub enum Symmetry {
    #[default]
    None,
    /// Its two inputs.
    Commutes,
    /// Any of a multiply-add's, with the addend at this place.
    Addend(u8),
    /// Any of a gate's, whose immediate is its table.
    Gate,
}

/// An opcode, and what it asks of its registers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Form {
    pub opcode: u32,
    pub immediate: Option<u8>,
    /// How the back end writes its operands.
    pub layout: super::backend::Layout,
    pub result: File,
    /// Whether the result replaces the first input.
    pub overwrites: bool,
    /// Whether the last input may lie in memory.
    pub reads_memory: bool,
    pub symmetry: Symmetry,
}

impl Form {
    /// The form that gives the same result with two of its inputs exchanged.
    pub fn exchanged(self, first: usize, second: usize) -> Option<Self> {
        match self.symmetry {
            _ if first == second => Some(self),
            Symmetry::None => None,
            Symmetry::Commutes => Some(self),
            Symmetry::Addend(place) => {
                let mut places = [0, 1, 2];
                places.swap(first, second);
                Some(Self { symmetry: Symmetry::Addend(places[usize::from(place)]), ..self })
            }
            Symmetry::Gate => {
                let mut variables = [0xf0, 0xcc, 0xaa];
                variables.swap(first, second);
                let immediate = self.immediate.map(|table| compose(table, variables));
                Some(Self { immediate, ..self })
            }
        }
    }
}

/// A call of a function on `bytes` of the frame at `start`, and on as many after those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    pub function: Scalar,
    pub start: usize,
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Load(Place),
    Store(Place),
    Compute(Form),
    /// The call with this number, which no register outlasts.
    Call(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction {
    pub kind: Kind,
    inputs: [Id; 3],
    count: usize,
}

impl Instruction {
    pub fn inputs(&self) -> &[Id] {
        &self.inputs[..self.count]
    }
}

/// The instructions of one round, each of them once, and their constants.
#[derive(Default)]
pub struct List {
    pub instructions: IndexSet<Instruction, DefaultHashBuilder>,
    pub constants: IndexSet<[u64; VECTOR_WORDS], DefaultHashBuilder>,
    pub vector_bytes: usize,
}

impl List {
    pub fn add(&mut self, kind: Kind, given: &[Id]) -> Id {
        let mut inputs = [0; 3];
        inputs[..given.len()].copy_from_slice(given);
        self.instructions.insert_full(Instruction { kind, inputs, count: given.len() }).0
    }

    pub fn compute(&mut self, form: Form, inputs: &[Id]) -> Id {
        self.add(Kind::Compute(form), inputs)
    }

    pub fn constant(&mut self, words: [u64; VECTOR_WORDS]) -> Id {
        let bytes = (self.constants.insert_full(words).0 * self.vector_bytes) as i32;
        self.add(Kind::Load(Place { base: Base::CONSTANTS, bytes }), &[])
    }

    pub fn splat(&mut self, lane: Lane, bits: u64) -> Id {
        self.constant([lane.by_width(bits << 32 | bits, bits); _])
    }

    /// Whether `id` has `word` in all its words.
    pub fn is_constant(&self, id: Id, word: u64) -> bool {
        self.words_of(id) == Some([word; _])
    }

    pub fn words_of(&self, id: Id) -> Option<[u64; VECTOR_WORDS]> {
        let Kind::Load(Place { base: Base::CONSTANTS, bytes }) = self.instructions[id].kind else {
            return None;
        };
        Some(self.constants[bytes as usize / self.vector_bytes])
    }
}

/// An instruction whose values have their registers.
#[derive(Clone, Copy, Debug)]
pub enum Step {
    Load(Register, Place),
    Store(Place, Register),
    /// To the first from the second.
    Move(Register, Register),
    /// With a place, the last input lies there.
    Compute {
        form: Form,
        result: Register,
        inputs: [Register; 3],
        count: usize,
        last: Option<Place>,
    },
    Call(usize),
}

impl Step {
    /// Whether it may read or write `register`.
    pub fn names(&self, register: Register) -> bool {
        match *self {
            Self::Load(own, _) | Self::Store(_, own) => own == register,
            Self::Move(to, from) => [to, from].contains(&register),
            Self::Compute { result, inputs, count, .. } => {
                result == register || inputs[..count].contains(&register)
            }
            Self::Call(_) => true,
        }
    }
}

/// All that a back end writes.
pub struct Loop<'a> {
    pub before: Vec<Step>,
    pub round: Vec<Step>,
    pub after: Vec<Step>,
    /// The bytes that each stream moves on by in a round.
    pub strides: [usize; STREAMS],
    pub calls: &'a [Call],
}
