//! What is known of a value beforehand, which often saves a conversion its checks.

use super::Builder;
use crate::program::{Binary, Lane, Node, Operation, Unary, Value};

/// A float's range is worked out from those of its inputs to this depth.
const DEPTH: u32 = 6;
/// Sums and products of ends within this do not overflow a `float`.
const MODERATE: f64 = 1e18;
/// More than rounding to a `float` adds to a number's size.
const ROUNDING: f64 = 1e-6;

/// The numbers that a float may be.
#[derive(Clone, Copy)]
pub struct Span {
    pub low: f64,
    pub high: f64,
    pub may_be_nan: bool,
}

impl Span {
    const ANY: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY, may_be_nan: true };

    /// What may come of rounding numbers between these `ends`.
    fn around(ends: [f64; 4], may_be_nan: bool) -> Self {
        let [low, high] = [f64::min, f64::max].map(|end| ends.into_iter().fold(ends[0], end));
        let margin = |end: f64| ROUNDING * (1.0 + end.abs());
        Self { low: low - margin(low), high: high + margin(high), may_be_nan }
    }

    fn is_moderate(self) -> bool {
        -MODERATE < self.low && self.high < MODERATE
    }

    fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    /// `a < b ? a : b`
    fn least(a: Self, b: Self) -> Self {
        let high = if a.may_be_nan { b.high } else { a.high.min(b.high) };
        Self { low: a.low.min(b.low), high, may_be_nan: b.may_be_nan }
    }
}

/// `bits` with all those below its highest set too.
pub fn smeared(bits: u64) -> u64 {
    u64::MAX.unbounded_shr(bits.leading_zeros())
}

impl Builder {
    pub(super) fn ceiling(&self, value: Value) -> u64 {
        self.ceilings[value.index()]
    }

    pub(super) fn fits_narrow(&self, value: Value) -> bool {
        self.ceiling(value) >> 32 == 0
    }

    /// The unsigned lane, if `value` is never negative.
    pub(super) fn unsigned_if_alike(&self, lane: Lane, value: Value) -> Lane {
        if self.ceiling(value) < lane.sign_bit() { lane.unsigned() } else { lane }
    }

    pub(super) fn ceiling_of(&self, node: Node) -> u64 {
        use Binary::*;
        let lane = node.lane;
        let of = |place: usize| self.ceiling(node.inputs[place]);
        let ceiling = match node.operation {
            Operation::Constant(bits) => Some(bits),
            Operation::Select => Some(of(1).max(of(2))),
            _ if lane.is_float() || lane.is_truth() => None,
            Operation::Binary(Least | Greatest) if lane.is_signed() => Some(of(0).max(of(1))),
            _ if lane.is_signed() => None,
            Operation::Binary(Add) => of(0).checked_add(of(1)),
            Operation::Binary(Multiply) => of(0).checked_mul(of(1)),
            Operation::Binary(MultiplyHalves) => {
                Some([of(0), of(1)].map(|factor| factor.min(u32::MAX.into())).iter().product())
            }
            Operation::Binary(MultiplyHigh) => {
                Some(((u128::from(of(0)) * u128::from(of(1))) >> lane.bits()) as u64)
            }
            Operation::Binary(And | Least) => Some(of(0).min(of(1))),
            Operation::Binary(Or | Xor | Greatest) => Some(smeared(of(0) | of(1))),
            Operation::Binary(AndNot | ShiftRight) | Operation::Convert(Lane::U32 | Lane::U64) => {
                Some(of(0))
            }
            Operation::ShiftLeft(count) => of(0).checked_mul(1 << count),
            Operation::ShiftRight(count) => Some(of(0) >> count),
            Operation::Unary(_) => Some(lane.bits().into()),
            _ => None,
        };
        ceiling.unwrap_or(u64::MAX).min(lane.ones())
    }

    pub(super) fn span(&self, lane: Lane, value: Value) -> Span {
        self.span_to(lane, value, DEPTH)
    }

    fn span_to(&self, lane: Lane, value: Value, depth: u32) -> Span {
        let node = self.node(value);
        if let Some(number) = self.bits_of(value).map(|bits| lane.number(bits)) {
            let point = Span { low: number, high: number, may_be_nan: false };
            return if number.is_nan() { Span::ANY } else { point };
        }
        let Some(depth) = depth.checked_sub(1).filter(|_| node.lane == lane) else {
            return Span::ANY;
        };
        let of = |place: usize| self.span_to(lane, node.inputs[place], depth);
        match node.operation {
            Operation::Binary(Binary::Least) => Span::least(of(0), of(1)),
            Operation::Binary(Binary::Greatest) => {
                Span::least(of(0).negated(), of(1).negated()).negated()
            }
            Operation::Unary(function) if function != Unary::SquareRoot => {
                let span = of(0);
                Span { low: span.low.floor(), high: span.high.ceil(), ..span }
            }
            Operation::Convert(from) if !from.is_float() => {
                let ceiling = self.ceiling(node.inputs[0]) as f64;
                let may_be_negative = self.unsigned_if_alike(from, node.inputs[0]).is_signed();
                Span::around(
                    [if may_be_negative { -ceiling } else { 0.0 }, ceiling, 0.0, 0.0],
                    false,
                )
            }
            Operation::Binary(function @ (Binary::Add | Binary::Subtract | Binary::Multiply)) => {
                let [a, b] = [0, 1].map(of);
                if !a.is_moderate() || !b.is_moderate() {
                    return Span::ANY;
                }
                let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
                let results = corners.map(|(a, b)| match function {
                    Binary::Add => a + b,
                    Binary::Subtract => a - b,
                    _ => a * b,
                });
                Span::around(results, a.may_be_nan || b.may_be_nan)
            }
            _ => Span::ANY,
        }
    }
}
