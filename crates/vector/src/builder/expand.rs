//! The operations that a target lacks, in terms of those that it has.

use super::Builder;
use crate::program::Binary::{self, *};
use crate::program::Lane::{self, *};
use crate::program::{Comparison, Fold, Node, Operation, Program, Unary, Value};
use crate::target::Target;

/// 2^52, whose low bits count in ones.
const WHOLE_DOUBLES: u64 = 0x433 << 52;

impl Program {
    /// The same in the operations of `target`, with its totals and its counter kept from round to
    /// round. The counter's number follows those of the totals, and its step is that parameter.
    pub(crate) fn for_target(&self, target: Target, step_parameter: usize) -> Self {
        let mut builder = Builder {
            totals: self.totals.clone(),
            tables: self.tables.clone(),
            target: Some(target),
            ..Builder::default()
        };
        let mut copies: Vec<Value> = Vec::new();
        let mut counter = None;
        for node in &self.nodes {
            let node = node.map(|input| copies[input.index()]);
            copies.push(match node.operation {
                Operation::Counter => {
                    *counter.insert(builder.add(Operation::Recall(self.totals.len()), U32, &[]))
                }
                Operation::Fold(number) => builder.accumulate(number, node.inputs[0]),
                _ => builder.add(node.operation, node.lane, node.inputs()),
            });
        }
        if let Some(counter) = counter {
            let step = builder.parameter(U32, step_parameter);
            let next = builder.binary(Add, U32, counter, step);
            builder.add(Operation::Keep(self.totals.len()), U32, &[next]);
        }
        builder.finish()
    }
}

impl Builder {
    fn accumulate(&mut self, number: usize, value: Value) -> Value {
        let total = self.totals[number];
        let lane = total.lane.unsigned();
        let so_far = self.add(Operation::Recall(number), lane, &[]);
        let next = match total.fold {
            Fold::Count if self.target == Some(Target::Avx512) => {
                self.add(Operation::Increment, lane, &[so_far, value])
            }
            Fold::Count => {
                let [ones, zero] = [u64::MAX, 0].map(|bits| self.constant(lane, bits));
                let minus_one = self.add(Operation::Select, lane, &[value, ones, zero]);
                self.binary(Subtract, lane, so_far, minus_one)
            }
            Fold::Least => self.binary(Least, total.lane, value, so_far),
            Fold::Greatest => self.binary(Greatest, total.lane, value, so_far),
        };
        self.add(Operation::Keep(number), lane, &[next])
    }

    pub(super) fn expand(&mut self, Node { operation, lane, inputs: [a, b, c] }: Node) -> Value {
        match operation {
            Operation::Binary(Multiply) => self.wide_product(a, b),
            Operation::Binary(MultiplyHigh) => self.wide_product_high(a, b),
            Operation::Binary(function @ (Least | Greatest)) => {
                let [left, right] = if function == Least { [a, b] } else { [b, a] };
                let first_wins = self.compare(Comparison::Less, lane, left, right);
                self.select(lane, first_wins, a, b)
            }
            Operation::Binary(ShiftRight) => {
                let sign = self.constant(lane, lane.sign_bit());
                let [moved, sign] = [a, sign].map(|value| self.binary(ShiftRight, U64, value, b));
                self.negated_by(lane, moved, sign)
            }
            Operation::ShiftRight(count) => {
                let moved = self.shift_right(U64, a, count);
                let sign = self.constant(lane, lane.sign_bit() >> count);
                self.negated_by(lane, moved, sign)
            }
            Operation::Compare(comparison) => {
                let flipped = [a, b].map(|value| match self.bits_of(value) {
                    Some(bits) => self.constant(lane, bits ^ lane.sign_bit()),
                    None => self.with_constant(Xor, lane, value, lane.sign_bit()),
                });
                self.add(Operation::Compare(comparison), lane.signed(), &flipped)
            }
            Operation::Funnel(count) => {
                let lowered = self.shift_right(lane, a, count);
                let raised = self.shift_left(lane, b, lane.bits() - count);
                self.binary(Or, lane, lowered, raised)
            }
            Operation::Gate(table) => self.two_input_gates(lane, table, &[a, b, c]),
            Operation::Unary(Unary::PopulationCount) => self.population_count(lane, a),
            Operation::Unary(Unary::LeadingZeros) => {
                let smeared = (0..lane.bits().ilog2()).fold(a, |bits, step| {
                    let moved = self.shift_right(lane, bits, 1 << step);
                    self.binary(Or, lane, bits, moved)
                });
                let zeros = self.with_constant(Xor, lane, smeared, u64::MAX);
                self.population_count(lane, zeros)
            }
            Operation::Convert(from) if lane.is_float() => self.integer_to_float(from, lane, a),
            Operation::Convert(from) => self.float_to_integer(from, lane, a),
            _ => unreachable!("every target has {operation:?}"),
        }
    }

    fn upper_half(&mut self, value: Value) -> Value {
        match self.bits_of(value) {
            Some(bits) => self.constant(U64, bits >> 32),
            None => self.shift_right(U64, value, 32),
        }
    }

    fn wide_product(&mut self, a: Value, b: Value) -> Value {
        let mut crossed = self.constant(U64, 0);
        for (high, low) in [(a, b), (b, a)] {
            if !self.fits_narrow(high) {
                let high = self.upper_half(high);
                let term = match self.bits_of(high) {
                    Some(1) => low,
                    _ => self.binary(MultiplyHalves, U64, high, low),
                };
                crossed = self.binary(Add, U64, crossed, term);
            }
        }
        let crossed = self.shift_left(U64, crossed, 32);
        let low = self.binary(MultiplyHalves, U64, a, b);
        self.binary(Add, U64, low, crossed)
    }

    fn wide_product_high(&mut self, a: Value, b: Value) -> Value {
        let [a_high, b_high] = [a, b].map(|factor| self.upper_half(factor));
        let [low, first, second, high] = [(a, b), (a_high, b), (a, b_high), (a_high, b_high)]
            .map(|(a, b)| self.binary(MultiplyHalves, U64, a, b));
        let carry = self.upper_half(low);
        let first = self.binary(Add, U64, first, carry);
        let first_low = self.with_constant(And, U64, first, u32::MAX.into());
        let second = self.binary(Add, U64, second, first_low);
        [first, second].into_iter().fold(high, |sum, middle| {
            let carry = self.upper_half(middle);
            self.binary(Add, U64, sum, carry)
        })
    }

    /// The gate's value where its first input is clear, changed where that is set.
    fn two_input_gates(&mut self, lane: Lane, table: u8, inputs: &[Value]) -> Value {
        let Some((&first, rest)) = inputs.split_first() else {
            return self.constant(lane, u64::from(table).wrapping_neg());
        };
        let rows = 1 << rest.len();
        let when_clear = table & ((1 << rows) - 1);
        let [base, change] = [when_clear, when_clear ^ table >> rows]
            .map(|table| self.two_input_gates(lane, table, rest));
        let change = self.binary(And, lane, first, change);
        self.binary(Xor, lane, base, change)
    }

    /// Sums of 2, 4 and 8 bits side by side, and then of the bytes.
    fn population_count(&mut self, lane: Lane, bits: Value) -> Value {
        let mut sums = bits;
        for (step, function) in [Subtract, Add].into_iter().enumerate() {
            let mask = [u64::MAX / 3, u64::MAX / 5][step];
            let upper = self.shift_right(lane, sums, 1 << step);
            let upper = self.with_constant(And, lane, upper, mask);
            let lower = if step == 0 { sums } else { self.with_constant(And, lane, sums, mask) };
            sums = self.binary(function, lane, lower, upper);
        }
        for step in 2..lane.bits().ilog2() {
            let upper = self.shift_right(lane, sums, 1 << step);
            sums = self.binary(Add, lane, sums, upper);
            if step == 2 {
                sums = self.with_constant(And, lane, sums, u64::MAX / 17);
            }
        }
        self.with_constant(And, lane, sums, 0x7f)
    }

    fn with_number(&mut self, function: Binary, lane: Lane, value: Value, number: f64) -> Value {
        self.with_constant(function, lane, value, lane.bits_of(number))
    }

    fn integer_to_float(&mut self, from: Lane, to: Lane, value: Value) -> Value {
        match (from, to) {
            (U32, F32) => {
                let high = self.shift_right(U32, value, 16);
                let low = self.with_constant(And, U32, value, 0xffff);
                let [high, low] = [high, low].map(|half| self.convert(I32, F32, half));
                let weight = self.number(F32, 65536.0);
                self.multiply_add(F32, [high, weight, low])
            }
            (I32, _) => {
                let wide = self.convert(I32, I64, value);
                self.add(Operation::Convert(I64), F64, &[wide])
            }
            (U32, _) => {
                let wide = self.convert(U32, U64, value);
                let raised = self.with_constant(Or, U64, wide, WHOLE_DOUBLES);
                self.with_constant(Subtract, F64, raised, WHOLE_DOUBLES)
            }
            (_, F32) => {
                // One sticky bit stands for those that a double would round.
                const DROPPED: u64 = 0x7ff;
                let low = self.with_constant(And, U64, value, DROPPED);
                let carried = self.with_constant(Add, U64, low, DROPPED);
                let sticky = self.binary(Or, U64, value, carried);
                let sticky = self.with_constant(And, U64, sticky, !DROPPED);
                let offset = u64::from(from.is_signed()) << 52;
                let size = self.with_constant(Add, U64, value, offset);
                let limit = self.constant(U64, 1 << 53);
                let is_exact = self.compare(Comparison::Less, U64, size, limit);
                let value = self.select(U64, is_exact, value, sticky);
                let double = self.convert(from, F64, value);
                self.convert(F64, F32, double)
            }
            _ => {
                // Each half goes into the low bits of a power of two, and only their sum rounds.
                let upper_power = WHOLE_DOUBLES + (32 << 52) + (u64::from(from.is_signed()) << 31);
                let high = self.upper_half(value);
                let high = self.with_constant(Xor, U64, high, upper_power);
                let powers = f64::from_bits(upper_power) + f64::from_bits(WHOLE_DOUBLES);
                let high = self.with_number(Subtract, F64, high, powers);
                let low = self.with_constant(And, U64, value, u32::MAX.into());
                let low = self.with_constant(Or, U64, low, WHOLE_DOUBLES);
                self.binary(Add, F64, high, low)
            }
        }
    }

    fn float_to_integer(&mut self, from: Lane, to: Lane, mut number: Value) -> Value {
        let target = self.target.expect("only a target lacks anything");
        let is_direct = match target {
            Target::Avx512 => true,
            Target::Avx2 => to == I32,
            Target::Neon => false,
        };
        let span = self.span(from, number);
        let wide = if is_direct { number } else { self.convert(from, F64, number) };
        if target == Target::Neon && to.is_wide() {
            return self.convert(F64, to, wide);
        }
        let least = if to.is_signed() { -(to.sign_bit() as f64) } else { 0.0 };
        let past_greatest = least + 2f64.powi(to.bits() as i32);
        let mut whole = if is_direct {
            if !to.is_signed() {
                number = self.with_number(Greatest, from, number, 0.0);
                return self.add(Operation::ConvertUnchecked(from), to, &[number]);
            }
            self.add(Operation::ConvertUnchecked(from), to, &[number])
        } else if to.is_wide() {
            self.shifted_significand(to, wide, least)
        } else {
            let raised = self.with_number(Greatest, F64, wide, least);
            let clamped = self.with_number(Least, F64, raised, past_greatest - 1.0);
            self.low_word(clamped)
        };
        if span.high >= past_greatest && (is_direct || to.is_wide()) {
            let limit = self.number(from, past_greatest);
            let is_past = self.compare(Comparison::LessOrEqual, from, limit, number);
            let greatest = self.constant(to, to.ones() >> u32::from(to.is_signed()));
            whole = self.select(to, is_past, greatest, whole);
        }
        if span.may_be_nan && to.is_signed() {
            let is_number = self.compare(Comparison::Equal, from, number, number);
            let zero = self.constant(to, 0);
            whole = self.select(to, is_number, whole, zero);
        }
        whole
    }

    /// The whole part of a double, or `least`, by AVX2's shifts. They give 0 for a count out of range.
    fn shifted_significand(&mut self, to: Lane, number: Value, least: f64) -> Value {
        let number = self.with_number(Greatest, F64, number, least);
        let exponent = self.shift_right(U64, number, 52);
        let exponent = self.with_constant(And, U64, exponent, 0x7ff);
        let significand = self.shift_left(U64, number, 11);
        let significand = self.with_constant(Or, U64, significand, U64.sign_bit());
        let top_exponent = self.constant(U64, 1023 + 63);
        let count = self.binary(Subtract, U64, top_exponent, exponent);
        let size = self.binary(ShiftRight, U64, significand, count);
        if !to.is_signed() {
            return size;
        }
        let sign = self.shift_right(I64, number, 63);
        self.negated_by(I64, size, sign)
    }
}
