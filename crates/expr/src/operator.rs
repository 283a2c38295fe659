//! The operations that expressions are made of.

pub use statemill_vector::Comparison;

use crate::bounding::Bounding;
use crate::format::Format;
use crate::library::{Maths, Routine};
use crate::value::Type;

/// A node's place in its list. Operands always come before their users.
pub type Id = usize;

/// C's binary operators on numbers. `reference.rs` defines the cases that C does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
}

/// The exact functions of one number. The counts take unsigned integers, and the rest floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Unary {
    Absolute,
    SquareRoot,
    Floor,
    Ceiling,
    Truncate,
    Round,
    RoundToEven,
    PopulationCount,
    LeadingZeros,
    TrailingZeros,
}

/// Where the bits of some constants lie among a builder's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table {
    pub(crate) start: usize,
    pub(crate) last: u32,
}

impl Table {
    pub(crate) fn entries(self, tables: &[u64]) -> &[u64] {
        &tables[self.start..=self.start + self.last as usize]
    }

    /// The entry numbered `index`, or else the last.
    #[inline(always)]
    pub(crate) fn entry(self, tables: &[u64], index: u32) -> u64 {
        tables[self.start + index.min(self.last) as usize]
    }
}

/// What a node does with its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    /// The function's argument, `x`.
    Input,
    /// One of several arguments, by its number.
    Column(usize),
    /// A column that is the same in all the lanes of a run. It is numbered among the others.
    Parameter(usize),
    /// The value with these bits.
    Constant(u64),
    /// Two operands of the node's type.
    Arithmetic(Arithmetic),
    /// Two operands of one type. The result is 0 or 1.
    Compare(Comparison),
    /// An `int32_t`, then the results for when it is not zero and for when it is.
    Select,
    /// Flips the sign of a floating-point number.
    Negate,
    /// One operand of the node's type.
    Unary(Unary),
    /// The product of two floating-point numbers plus a third, rounded once.
    MultiplyAdd,
    /// A library's function of operands of the node's type.
    Call(&'static Routine),
    /// C's conversion to the node's type.
    Convert,
    /// The floating-point number with the bits of an integer.
    FromBits,
    /// The bits of a floating-point number. Devices make different NaNs, so all give one pattern.
    ToBits,
    /// The same, but a NaN keeps the bits that its device gave it.
    RawBits,
    /// The number of a format that is nearest to a floating-point number, as a `float`.
    Narrow(Format),
    /// The bits of a `float`, from those of a number of a format.
    Widen(Format),
    /// A step of interval arithmetic.
    Bound(Bounding),
    /// The entry of a table that an `int32_t` numbers. Outside the table it is the last.
    Lookup(Table),
}

/// An operator on earlier nodes, whose result has the type `ty`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Node {
    pub operator: Operator,
    pub operands: Vec<Id>,
    pub ty: Type,
}

impl Node {
    /// Whether this is an operation whose result is no double in a [`crate::tree::Reading::Real`].
    pub(crate) fn is_real(&self) -> bool {
        let may_round = match self.operator {
            Operator::Arithmetic(_) | Operator::MultiplyAdd => true,
            Operator::Unary(function) => function == Unary::SquareRoot,
            Operator::Call(routine) => routine.maths != Maths::Exact,
            _ => false,
        };
        may_round && self.ty == Type::F64
    }
}
