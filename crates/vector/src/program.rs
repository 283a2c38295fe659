//! The operations that programs are made of.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// The pointers that move through memory as the lanes go by.
pub const STREAMS: usize = 2;
/// A run may load and store up to the next multiple of this many lanes.
pub const MAX_ROUND: usize = 64;

/// How an operation reads the bits of a lane. A value only has a width, so bit casts are free.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Lane {
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// What a comparison of 32 bits gives: all ones or none, or a bit of a mask register.
    NarrowTruth,
    /// The same for 64 bits.
    WideTruth,
}

impl Lane {
    /// Whether it has 64 bits.
    #[inline(always)]
    pub fn is_wide(self) -> bool {
        matches!(self, Self::I64 | Self::U64 | Self::F64 | Self::WideTruth)
    }

    /// The number of its bits.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.by_width(32, 64)
    }

    /// The unsigned integer of its width.
    pub fn unsigned(self) -> Self {
        self.by_width(Self::U32, Self::U64)
    }

    #[inline(always)]
    pub(crate) fn by_width<T>(self, narrow: T, wide: T) -> T {
        if self.is_wide() { wide } else { narrow }
    }

    #[inline(always)]
    pub(crate) fn bytes(self) -> usize {
        self.by_width(4, 8)
    }

    pub(crate) fn ones(self) -> u64 {
        self.by_width(u32::MAX.into(), u64::MAX)
    }

    pub(crate) fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub(crate) fn signed(self) -> Self {
        self.by_width(Self::I32, Self::I64)
    }

    pub(crate) fn truth(self) -> Self {
        self.by_width(Self::NarrowTruth, Self::WideTruth)
    }

    pub(crate) fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Self::I32 | Self::I64)
    }

    pub(crate) fn is_truth(self) -> bool {
        matches!(self, Self::NarrowTruth | Self::WideTruth)
    }

    /// The floating-point number that has `bits`.
    pub(crate) fn number(self, bits: u64) -> f64 {
        self.by_width(f32::from_bits(bits as u32).into(), f64::from_bits(bits))
    }

    /// The bits of a floating-point `number`.
    pub(crate) fn bits_of(self, number: f64) -> u64 {
        self.by_width((number as f32).to_bits().into(), number.to_bits())
    }
}

/// The result of an operation, by its place in the program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub(crate) u32);

impl Value {
    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where the first lane lies in memory. The others follow it.
///
/// All the lanes of a stream have one width. Nothing that is stored may be loaded in the same run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// Which of the [`Arguments::places`] it is counted from.
    pub stream: u8,
    /// The distance from there.
    pub bytes: i32,
}

/// Functions of two numbers of one type. Integers wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Binary {
    Add,
    Subtract,
    Multiply,
    /// The upper half of a product of unsigned integers.
    MultiplyHigh,
    /// The whole product of the lower halves of two `U64`.
    MultiplyHalves,
    /// An integer over 0 has all bits set.
    Divide,
    And,
    Or,
    Xor,
    /// The first without the second.
    AndNot,
    /// `a < b ? a : b`
    Least,
    /// `a > b ? a : b`
    Greatest,
    /// The count must be less than the width.
    ShiftLeft,
    /// Likewise. A signed integer keeps its sign.
    ShiftRight,
}

impl Binary {
    pub(crate) fn commutes(self, lane: Lane) -> bool {
        use Binary::*;
        matches!(self, Add | Multiply | MultiplyHigh | MultiplyHalves | And | Or | Xor)
            || matches!(self, Least | Greatest) && !lane.is_float()
    }
}

/// Functions of one number. The counts take unsigned integers, and the rest floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Unary {
    SquareRoot,
    Floor,
    Ceiling,
    Truncate,
    RoundToEven,
    PopulationCount,
    LeadingZeros,
}

/// Only `NotEqual` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
}

/// A function that is called for one lane at a time. It must not panic.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Scalar {
    Floats(fn(f32, f32) -> f32),
    Doubles(fn(f64, f64) -> f64),
    Words(fn(u64, u64) -> u64),
}

impl Scalar {
    pub(crate) fn lane(self) -> Lane {
        match self {
            Self::Floats(_) => Lane::F32,
            Self::Doubles(_) => Lane::F64,
            Self::Words(_) => Lane::U64,
        }
    }

    fn address(self) -> usize {
        match self {
            Self::Floats(function) => function as usize,
            Self::Doubles(function) => function as usize,
            Self::Words(function) => function as usize,
        }
    }

    /// Replaces each lane of `first` with the function of it and the same lane of `second`.
    pub(crate) fn apply(self, first: &mut [u8], second: &[u8]) {
        fn each<T: bytemuck::Pod>(function: fn(T, T) -> T, first: &mut [u8], second: &[u8]) {
            let first: &mut [T] = bytemuck::cast_slice_mut(first);
            for (a, &b) in first.iter_mut().zip(bytemuck::cast_slice(second)) {
                *a = function(*a, b);
            }
        }
        match self {
            Self::Floats(function) => each(function, first, second),
            Self::Doubles(function) => each(function, first, second),
            Self::Words(function) => each(function, first, second),
        }
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        (self.lane(), self.address()) == (other.lane(), other.address())
    }
}

impl Eq for Scalar {}

impl Hash for Scalar {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.address().hash(state);
    }
}

/// How the lanes of a run make one total.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fold {
    /// The number of those that are not zero.
    Count,
    /// The least of them. NaNs are left out, and either zero may stand for both.
    Least,
    /// The greatest, likewise.
    Greatest,
}

/// One of a program's totals.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Total {
    pub fold: Fold,
    pub lane: Lane,
    /// Whether the lanes that were not counted are the ones that are wanted.
    pub is_inverted: bool,
}

impl Total {
    /// The total of no lanes.
    pub fn start(self) -> u64 {
        let Self { fold, lane, .. } = self;
        let flip = if lane.is_signed() { lane.sign_bit() } else { 0 };
        match fold {
            Fold::Count => 0,
            Fold::Least if lane.is_float() => lane.bits_of(f64::INFINITY),
            Fold::Greatest if lane.is_float() => lane.bits_of(f64::NEG_INFINITY),
            Fold::Least => lane.ones() ^ flip,
            Fold::Greatest => flip,
        }
    }

    /// `total` with some `lanes` taken in, which for a count are counts themselves.
    #[inline(always)]
    pub fn merge(self, total: u64, lanes: &[u8]) -> u64 {
        macro_rules! extreme {
            ($number:ty, $bits:ty) => {{
                let mut best: $number = bytemuck::cast(total as $bits);
                let lanes = bytemuck::cast_slice::<u8, $number>(lanes).iter();
                if self.fold == Fold::Least {
                    lanes.for_each(|&lane| best = if lane < best { lane } else { best });
                } else {
                    lanes.for_each(|&lane| best = if lane > best { lane } else { best });
                }
                bytemuck::cast::<$number, $bits>(best).into()
            }};
        }
        match self.lane {
            Lane::I32 => extreme!(i32, u32),
            Lane::U32 => extreme!(u32, u32),
            Lane::I64 => extreme!(i64, u64),
            Lane::U64 => extreme!(u64, u64),
            Lane::F32 => extreme!(f32, u32),
            Lane::F64 => extreme!(f64, u64),
            // The upper half of a wide count is zero.
            Lane::NarrowTruth | Lane::WideTruth => {
                total + u64::from(bytemuck::cast_slice::<u8, u32>(lanes).iter().sum::<u32>())
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    Constant(u64),
    Parameter(usize),
    Counter,
    Load(Address),
    Store(Address),
    Unary(Unary),
    Binary(Binary),
    ShiftLeft(u32),
    ShiftRight(u32),
    /// Moves the bits of the first input down, filling up from the second.
    Funnel(u32),
    /// Bit `4a + 2b + c` of the table.
    Gate(u8),
    MultiplyAdd,
    /// The node has the lane of its inputs. Integers only have `Equal` and `Less`.
    Compare(Comparison),
    Select,
    /// From this lane, as Rust's `as`.
    Convert(Lane),
    /// A float's whole part on x86. Out of range it is the least signed or the greatest unsigned integer.
    ConvertUnchecked(Lane),
    /// The word of the tables that a `U32` numbers.
    Lookup,
    Call(Scalar),
    /// Takes the input into the total with this number.
    Fold(usize),
    /// What the last round kept under this number. Only generated code has rounds.
    Recall(usize),
    Keep(usize),
    /// Adds 1 to the first input where the second, a mask of AVX-512, holds.
    Increment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub operation: Operation,
    pub lane: Lane,
    pub inputs: [Value; 3],
}

impl Node {
    pub fn new(operation: Operation, lane: Lane, inputs: &[Value]) -> Self {
        let inputs = std::array::from_fn(|place| inputs.get(place).copied().unwrap_or_default());
        Self { operation, lane, inputs }
    }

    pub fn inputs(&self) -> &[Value] {
        use Operation::*;
        &self.inputs[..match self.operation {
            Constant(_) | Parameter(_) | Counter | Load(_) | Recall(_) => 0,
            Binary(_) | Funnel(_) | Compare(_) | Call(_) | Increment => 2,
            Gate(_) | MultiplyAdd | Select => 3,
            _ => 1,
        }]
    }

    pub fn has_effect(&self) -> bool {
        matches!(self.operation, Operation::Store(_) | Operation::Fold(_) | Operation::Keep(_))
    }

    /// The same operation on other inputs.
    pub fn map(&self, change: impl Fn(Value) -> Value) -> Self {
        let mut node = *self;
        let count = self.inputs().len();
        node.inputs[..count].iter_mut().for_each(|input| *input = change(*input));
        node
    }
}

/// What happens in each lane. Every node is needed by a store or a total, and follows its inputs.
#[derive(Clone, Debug)]
pub struct Program {
    pub(crate) nodes: Vec<Node>,
    pub(crate) totals: Vec<Total>,
    pub(crate) tables: Arc<Vec<u64>>,
}

impl Program {
    /// The number of operations that compute something.
    pub fn operations(&self) -> usize {
        use Operation::{Constant, Load, Store};
        let moves = |node: &&Node| matches!(node.operation, Constant(_) | Load(_) | Store(_));
        self.nodes.len() - self.nodes.iter().filter(moves).count()
    }

    /// For each node, the last that reads it, or else itself.
    pub(crate) fn last_uses(&self) -> Vec<usize> {
        let mut last_uses = Vec::from_iter(0..self.nodes.len());
        for (user, node) in self.nodes.iter().enumerate() {
            node.inputs().iter().for_each(|input| last_uses[input.index()] = user);
        }
        last_uses
    }
}

/// What one run of a program is given.
#[derive(Clone, Copy, Default)]
pub struct Arguments<'a> {
    /// The word of the memory at which each stream starts.
    pub places: [usize; STREAMS],
    /// The number of lanes, which is less than 2^32.
    pub lanes: usize,
    /// The counter of the first lane.
    pub first: u32,
    /// The bits of each parameter.
    pub parameters: &'a [u64],
}

/// The three-input gate `table` applied to three functions, each of which is a table too.
pub fn compose(table: u8, [a, b, c]: [u8; 3]) -> u8 {
    let row = |case: u8| (a >> case & 1) << 2 | (b >> case & 1) << 1 | c >> case & 1;
    (0..8).map(|case| (table >> row(case) & 1) << case).sum()
}
