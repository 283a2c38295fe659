//! Making a program. A repeated operation gets one node, and a costly one gives way to a cheaper.

mod division;
mod expand;
mod ranges;

use std::ops::Not;
use std::sync::Arc;

use hashbrown::DefaultHashBuilder;
use indexmap::IndexSet;

use crate::program::{
    Address, Binary, Comparison, Fold, Lane, Node, Operation, Program, Scalar, Total, Unary, Value,
};
use crate::target::Target;

/// Whether something holds in each lane. A negation is left to the reader, and so costs nothing.
#[derive(Clone, Copy, Debug)]
pub struct Truth {
    value: Value,
    is_inverted: bool,
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        Self { is_inverted: !self.is_inverted, ..self }
    }
}

/// A program in the making. Each method's inputs must have the width of its `lane`.
#[derive(Default)]
pub struct Builder {
    nodes: IndexSet<Node, DefaultHashBuilder>,
    /// For each node, a number that its bits never exceed.
    ceilings: Vec<u64>,
    totals: Vec<Total>,
    tables: Arc<Vec<u64>>,
    /// With one, it only makes the operations that this has.
    target: Option<Target>,
}

impl Builder {
    /// One whose program looks words up in `tables`.
    pub fn with_tables(tables: Arc<Vec<u64>>) -> Self {
        Self { tables, ..Self::default() }
    }

    fn node(&self, value: Value) -> Node {
        self.nodes[value.index()]
    }

    fn has(&self, operation: Operation, lane: Lane) -> bool {
        self.target.is_none_or(|target| target.has(operation, lane))
    }

    fn add(&mut self, operation: Operation, lane: Lane, inputs: &[Value]) -> Value {
        let node = Node::new(operation, lane, inputs);
        if !self.has(operation, lane) {
            return self.expand(node);
        }
        let (index, is_new) = self.nodes.insert_full(node);
        if is_new {
            self.ceilings.push(self.ceiling_of(node));
        }
        Value(index as u32)
    }

    /// The same `bits` in every lane.
    pub fn constant(&mut self, lane: Lane, bits: u64) -> Value {
        self.add(Operation::Constant(bits & lane.ones()), lane.unsigned(), &[])
    }

    fn number(&mut self, lane: Lane, number: f64) -> Value {
        self.constant(lane, lane.bits_of(number))
    }

    /// The bits of `value`, if it is a constant.
    pub fn bits_of(&self, value: Value) -> Option<u64> {
        if let Operation::Constant(bits) = self.node(value).operation { Some(bits) } else { None }
    }

    /// One of [`crate::Arguments::parameters`] in every lane.
    pub fn parameter(&mut self, lane: Lane, number: usize) -> Value {
        self.add(Operation::Parameter(number), lane.unsigned(), &[])
    }

    /// A `U32` that counts the lanes from [`crate::Arguments::first`], and wraps.
    pub fn counter(&mut self) -> Value {
        self.add(Operation::Counter, Lane::U32, &[])
    }

    /// The lanes at `address`, which needs no alignment.
    pub fn load(&mut self, lane: Lane, address: Address) -> Value {
        self.add(Operation::Load(address), lane.unsigned(), &[])
    }

    /// Writes the lanes to `address`.
    pub fn store(&mut self, lane: Lane, address: Address, value: Value) {
        self.add(Operation::Store(address), lane.unsigned(), &[value]);
    }

    /// `function` of one number.
    pub fn unary(&mut self, function: Unary, lane: Lane, value: Value) -> Value {
        self.add(Operation::Unary(function), lane, &[value])
    }

    /// The one way to write `function` of two values, so that repeats are seen.
    fn canonical(&self, function: Binary, lane: Lane, [a, b]: [Value; 2]) -> Node {
        use Binary::{Add, And, AndNot, Multiply, Or, ShiftLeft, Subtract, Xor};
        let rank = |value| (self.bits_of(value).is_some(), value);
        let inputs = if function.commutes(lane) && rank(b) < rank(a) { [b, a] } else { [a, b] };
        let ignores_type = match function {
            And | Or | Xor | AndNot => !lane.is_truth(),
            Add | Subtract | Multiply | ShiftLeft => lane.is_signed(),
            _ => false,
        };
        let lane = if ignores_type { lane.unsigned() } else { lane };
        Node::new(Operation::Binary(function), lane, &inputs)
    }

    /// `function` of two values, if the program computes that already.
    pub fn existing(&self, function: Binary, lane: Lane, inputs: [Value; 2]) -> Option<Value> {
        let index = self.nodes.get_index_of(&self.canonical(function, lane, inputs))?;
        Some(Value(index as u32))
    }

    /// `function` of two numbers.
    pub fn binary(&mut self, function: Binary, lane: Lane, a: Value, b: Value) -> Value {
        use Binary::*;
        let Node { operation, lane, inputs: [a, b, _] } = self.canonical(function, lane, [a, b]);
        let are_halves = self.fits_narrow(a) && self.fits_narrow(b);
        match (function, self.bits_of(b)) {
            (Divide, Some(bits)) if lane.is_float() => self.float_quotient(lane, a, bits),
            _ if lane.is_float() => self.add(operation, lane, &[a, b]),
            (Divide, _) => self.quotient(lane, a, b),
            (Add | Subtract | Or | Xor, Some(0)) => a,
            (Multiply | And, Some(0)) => b,
            (And, Some(mask)) if ranges::smeared(self.ceiling(a)) & !mask == 0 => a,
            (ShiftLeft, Some(count)) => self.shift_left(lane, a, count as u32),
            (ShiftRight, Some(count)) => self.shift_right(lane, a, count as u32),
            (Multiply, Some(factor)) if factor.is_power_of_two() => {
                self.shift_left(lane, a, factor.ilog2())
            }
            (Multiply, _) if lane.is_wide() && are_halves => {
                self.binary(MultiplyHalves, lane, a, b)
            }
            (Or | Xor | Add, _) if let Some(joined) = self.as_funnel(lane, a, b) => joined,
            _ => self.add(operation, lane, &[a, b]),
        }
    }

    /// `function` of a number and the constant with these `bits`.
    pub fn with_constant(&mut self, function: Binary, lane: Lane, a: Value, bits: u64) -> Value {
        let b = self.constant(lane, bits);
        self.binary(function, lane, a, b)
    }

    /// `count` must be less than the width.
    pub fn shift_left(&mut self, lane: Lane, value: Value, count: u32) -> Value {
        if count == 0 {
            return value;
        }
        let Node { operation, inputs: [unshifted, ..], .. } = self.node(value);
        if operation == Operation::ShiftRight(count) {
            return self.with_constant(Binary::And, lane, unshifted, lane.ones() << count);
        }
        self.add(Operation::ShiftLeft(count), lane.unsigned(), &[value])
    }

    /// Likewise. A signed integer keeps its sign.
    pub fn shift_right(&mut self, lane: Lane, value: Value, count: u32) -> Value {
        if count == 0 {
            return value;
        }
        self.add(Operation::ShiftRight(count), self.unsigned_if_alike(lane, value), &[value])
    }

    /// Moves the bits of `low` down by `count`, which is not 0, filling up from `high`.
    pub fn funnel(&mut self, lane: Lane, [low, high]: [Value; 2], count: u32) -> Value {
        self.add(Operation::Funnel(count), lane.unsigned(), &[low, high])
    }

    /// Two shifts that fit together, as in a rotation.
    fn as_funnel(&mut self, lane: Lane, a: Value, b: Value) -> Option<Value> {
        let (low, high, count) = [[a, b], [b, a]].into_iter().find_map(|pair| {
            let [down, up] = pair.map(|value| self.node(value));
            let Operation::ShiftRight(count) = down.operation else { return None };
            (up.operation == Operation::ShiftLeft(lane.bits() - count) && !down.lane.is_signed())
                .then_some((down.inputs[0], up.inputs[0], count))
        })?;
        self.has(Operation::Funnel(count), lane).then(|| self.funnel(lane, [low, high], count))
    }

    /// Bit `4a + 2b + c` of `table`, for the bits of the three inputs.
    pub fn gate(&mut self, lane: Lane, table: u8, inputs: [Value; 3]) -> Value {
        self.add(Operation::Gate(table), lane.unsigned(), &inputs)
    }

    /// The product of two floats plus a third, rounded once.
    pub fn multiply_add(&mut self, lane: Lane, inputs: [Value; 3]) -> Value {
        self.add(Operation::MultiplyAdd, lane, &inputs)
    }

    /// Compares two numbers.
    pub fn compare(&mut self, comparison: Comparison, lane: Lane, a: Value, b: Value) -> Truth {
        use Comparison::{Equal, Less, LessOrEqual, NotEqual};
        let is_integer = !lane.is_float();
        let are_positive = self.ceiling(a).max(self.ceiling(b)) < lane.sign_bit();
        let lane = match comparison {
            NotEqual => return !self.compare(Equal, lane, a, b),
            LessOrEqual if is_integer => return !self.compare(Less, lane, b, a),
            _ if is_integer && lane.is_wide() && self.fits_narrow(a) && self.fits_narrow(b) => {
                let [a, b] = [a, b].map(|value| self.lower_half(value));
                return self.compare(comparison, Lane::U32, a, b);
            }
            _ if is_integer && (comparison == Equal || are_positive) => lane.signed(),
            _ => lane,
        };
        Truth { value: self.add(Operation::Compare(comparison), lane, &[a, b]), is_inverted: false }
    }

    fn lane_of(&self, truth: Truth) -> Lane {
        self.node(truth.value).lane.truth()
    }

    /// The value of `truth` at the width of `lane`, without its negation.
    fn mask(&mut self, truth: Truth, lane: Lane) -> Value {
        self.convert(self.lane_of(truth), lane.truth(), truth.value)
    }

    /// Combines two truths by `And`, `Or` or `Xor`.
    pub fn logic(&mut self, function: Binary, first: Truth, second: Truth) -> Truth {
        use Binary::{And, AndNot, Or, Xor};
        let lane = self.lane_of(if self.lane_of(first).is_wide() { second } else { first });
        let [a, b] = [first, second].map(|truth| self.mask(truth, lane));
        let (function, inputs, is_inverted) =
            match (function, first.is_inverted, second.is_inverted) {
                (Or, ..) => return !self.logic(And, !first, !second),
                (And, false, false) => (And, [a, b], false),
                (And, false, true) => (AndNot, [a, b], false),
                (And, true, false) => (AndNot, [b, a], false),
                (And, true, true) => (Or, [a, b], true),
                (_, first, second) => (Xor, [a, b], first != second),
            };
        let node = self.canonical(function, lane, inputs);
        Truth { value: self.add(node.operation, lane, &node.inputs), is_inverted }
    }

    /// `then` where `truth` holds, and `otherwise` elsewhere.
    pub fn select(&mut self, lane: Lane, truth: Truth, then: Value, otherwise: Value) -> Value {
        if truth.is_inverted {
            return self.select(lane, !truth, otherwise, then);
        }
        let condition = self.node(truth.value);
        if condition.operation == Operation::Compare(Comparison::Less) {
            for (function, sides) in
                [(Binary::Least, [then, otherwise]), (Binary::Greatest, [otherwise, then])]
            {
                if condition.inputs() == sides
                    && self.has(Operation::Binary(function), condition.lane)
                {
                    return self.binary(function, condition.lane, then, otherwise);
                }
            }
        }
        let mask = self.mask(truth, lane);
        self.add(Operation::Select, lane, &[mask, then, otherwise])
    }

    /// Rust's `as`, which rounds, wraps and saturates.
    pub fn convert(&mut self, from: Lane, to: Lane, value: Value) -> Value {
        let are_integers = !from.is_float() && !to.is_float() && !from.is_truth();
        match (from.is_wide(), to.is_wide()) {
            _ if from == to => value,
            (true, false) if are_integers => self.lower_half(value),
            (false, true) if are_integers => {
                let from = self.unsigned_if_alike(from, value);
                self.add(Operation::Convert(from), Lane::U64, &[value])
            }
            _ if are_integers => value,
            _ if (from, to) == (Lane::F64, Lane::F32)
                && let Some(narrowed) = self.before_widening(value) =>
            {
                narrowed
            }
            // Every processor converts signed 32-bit integers in one instruction.
            _ if !from.is_float() && !from.is_truth() && self.ceiling(value) >> 31 == 0 => {
                let value = self.convert(from, Lane::I32, value);
                self.add(Operation::Convert(Lane::I32), to, &[value])
            }
            _ => self.add(Operation::Convert(from), to, &[value]),
        }
    }

    /// The float that was widened to `value`, if that came from a double and so is no signalling NaN.
    fn before_widening(&self, value: Value) -> Option<Value> {
        let input = |value, from, to| {
            let node = self.node(value);
            (node.operation == Operation::Convert(from) && node.lane == to)
                .then_some(node.inputs[0])
        };
        input(value, Lane::F32, Lane::F64)
            .filter(|&float| input(float, Lane::F64, Lane::F32).is_some())
    }

    /// The low 32 bits of a wide value, without going through 64 where that can be helped.
    fn lower_half(&mut self, value: Value) -> Value {
        use Binary::{Add, And, Multiply, MultiplyHalves, MultiplyHigh, Or, Subtract, Xor};
        let Node { operation, lane, inputs: [a, b, _] } = self.node(value);
        let is_cheap = |value| {
            let operation = self.node(value).operation;
            matches!(operation, Operation::Constant(_) | Operation::Convert(Lane::I32 | Lane::U32))
        };
        match operation {
            Operation::Constant(bits) => self.constant(Lane::U32, bits),
            Operation::Convert(Lane::I32 | Lane::U32) if lane == Lane::U64 => a,
            Operation::Binary(function @ (Add | Subtract | Multiply | And | Or | Xor))
                if lane == Lane::U64 && is_cheap(a) && is_cheap(b) =>
            {
                let [a, b] = [a, b].map(|input| self.lower_half(input));
                self.binary(function, Lane::U32, a, b)
            }
            Operation::ShiftRight(count @ 32..)
                if lane == Lane::U64
                    && self.node(a).operation == Operation::Binary(MultiplyHalves) =>
            {
                let [a, b, _] = self.node(a).inputs;
                let [a, b] = [a, b].map(|factor| self.lower_half(factor));
                let high = self.binary(MultiplyHigh, Lane::U32, a, b);
                self.shift_right(Lane::U32, high, count - 32)
            }
            _ => self.add(Operation::Convert(Lane::U64), Lane::U32, &[value]),
        }
    }

    /// The low bits of the tables' word `start + index`, where a `U32` index past `last` is that.
    pub fn look_up(&mut self, lane: Lane, start: usize, last: u32, index: Value) -> Value {
        let end = start + last as usize;
        assert!(end < self.tables.len() && u32::try_from(end).is_ok());
        let index = self.with_constant(Binary::Least, Lane::U32, index, last.into());
        let index = self.with_constant(Binary::Add, Lane::U32, index, start as u64);
        self.add(Operation::Lookup, lane.unsigned(), &[index])
    }

    /// `function` of two values.
    pub fn call(&mut self, function: Scalar, inputs: [Value; 2]) -> Value {
        self.add(Operation::Call(function), function.lane(), &inputs)
    }

    /// Adds a total, which a run returns in this order.
    pub fn fold(&mut self, fold: Fold, lane: Lane, value: Value) {
        if fold == Fold::Count {
            let zero = self.constant(lane, 0);
            let truth = self.compare(Comparison::NotEqual, lane, value, zero);
            return self.count(truth);
        }
        self.add_total(Total { fold, lane, is_inverted: false }, value);
    }

    /// Adds the total that counts the lanes where `truth` holds.
    pub fn count(&mut self, truth: Truth) {
        let Truth { value, is_inverted } = truth;
        self.add_total(Total { fold: Fold::Count, lane: self.lane_of(truth), is_inverted }, value);
    }

    fn add_total(&mut self, total: Total, value: Value) {
        self.add(Operation::Fold(self.totals.len()), total.lane, &[value]);
        self.totals.push(total);
    }

    /// The program, without the nodes that no store or total depends on.
    pub fn finish(self) -> Program {
        let mut is_needed = vec![false; self.nodes.len()];
        for (index, node) in self.nodes.iter().enumerate().rev() {
            is_needed[index] |= node.has_effect();
            if is_needed[index] {
                node.inputs().iter().for_each(|input| is_needed[input.index()] = true);
            }
        }
        let mut nodes = Vec::new();
        let mut renumbered = Vec::new();
        for (node, is_needed) in self.nodes.iter().zip(is_needed) {
            renumbered.push(Value(nodes.len() as u32));
            nodes.extend(is_needed.then(|| node.map(|input| renumbered[input.index()])));
        }
        Program { nodes, totals: self.totals, tables: self.tables }
    }
}
