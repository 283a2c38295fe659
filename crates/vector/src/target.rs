//! The instruction sets that code is generated for, and what each can do directly.

use statemill_runtime::simd::InstructionSet;

use crate::program::{Binary, Comparison, Lane, Operation, Unary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Avx512,
    Avx2,
    Neon,
}

impl Target {
    pub fn of(set: InstructionSet) -> Option<Self> {
        match set {
            InstructionSet::Avx512 => Some(Self::Avx512),
            InstructionSet::Avx2 => Some(Self::Avx2),
            InstructionSet::Neon => Some(Self::Neon),
            _ => None,
        }
    }

    pub fn vector_bytes(self) -> usize {
        match self {
            Self::Avx512 => 64,
            Self::Avx2 => 32,
            Self::Neon => 16,
        }
    }

    /// Whether its back end takes this operation. `builder/expand.rs` spells out the others.
    pub fn has(self, operation: Operation, lane: Lane) -> bool {
        use Binary::{Greatest, Least, Multiply, MultiplyHigh, ShiftRight};
        use Lane::{F32, F64, I32, I64, U32, U64};
        let is_avx512 = self == Self::Avx512;
        match (operation, lane) {
            (Operation::Binary(MultiplyHigh), U64) => false,
            (Operation::Binary(Least | Greatest), F32 | F64) => self != Self::Neon,
            (Operation::Binary(Multiply | Least | Greatest), I64 | U64)
            | (Operation::Unary(Unary::PopulationCount | Unary::LeadingZeros), _)
            | (Operation::Funnel(_) | Operation::Gate(_), _) => is_avx512,
            (Operation::Binary(ShiftRight) | Operation::ShiftRight(_), I64)
            | (Operation::Compare(Comparison::Less), U32 | U64) => self != Self::Avx2,
            (Operation::Convert(from), to) if from.is_float() != to.is_float() => match self {
                Self::Neon => from.is_wide() == to.is_wide(),
                _ if from.is_float() => false,
                _ => is_avx512 || from == I32,
            },
            _ => true,
        }
    }
}
