//! Short ways to add nodes to a step.

use statemill_expr::ranges::{Facts, Range, Ranges};
use statemill_expr::tree::{Arithmetic, Builder, Comparison, Id, Operator, Unary};
use statemill_expr::{Type, Value};

use crate::simulation::direct::system::System;

/// The columns from here on are the step's draws, and those before are the registers.
pub const FIRST_DRAW: usize = 1 << 30;
/// The columns from here to the draws are what a network says of its next step.
pub const FIRST_GIVEN: usize = 1 << 29;

/// A value that a lane carries from step to step. The columns from the first register on hold them.
pub struct Register {
    pub start: Value,
    pub next: Id,
}

/// Operands are converted to their common type. A truth is an `int32_t` that is 0 or 1.
pub struct Code {
    pub builder: Builder,
    pub ranges: Ranges,
    pub registers: Vec<Register>,
    pub first_register: usize,
}

impl Code {
    /// The first columns are the variables. They are the first registers too, unless they `are_in_memory`.
    pub fn new(system: &System, are_in_memory: bool) -> Self {
        let mut code = Self {
            builder: system.builder.clone(),
            ranges: Ranges::new(system.variables.iter().map(|variable| variable.range)),
            registers: Vec::new(),
            first_register: if are_in_memory { system.variables.len() } else { 0 },
        };
        for variable in &system.variables[code.first_register..] {
            code.register(Type::I32.value(variable.start as u64), Some(variable.range));
        }
        code
    }

    pub fn column(&mut self, number: usize, ty: Type, range: Option<Range>) -> Id {
        self.ranges.columns.extend(range.map(|range| (number, range)));
        self.builder.add(Operator::Column(number), &[], ty)
    }

    /// A new register's number and its node. It keeps its value unless it is [`Self::set`].
    pub fn register(&mut self, start: Value, range: Option<Range>) -> (usize, Id) {
        let number = self.registers.len();
        let now = self.column(self.first_register + number, start.ty(), range);
        self.registers.push(Register { start, next: now });
        (number, now)
    }

    /// A register that starts at 0 and counts up to `most`. Its node is an `int64_t`.
    pub fn counter(&mut self, most: u64) -> (usize, Id) {
        let ty = if i32::try_from(most).is_ok() { Type::I32 } else { Type::I64 };
        let (number, now) = self.register(ty.value(0), Some(Range::new(0, most)));
        (number, self.builder.convert(now, Type::I64))
    }

    pub fn set(&mut self, register: usize, next: Id) -> Id {
        let register = &mut self.registers[register];
        register.next = self.builder.convert(next, register.start.ty());
        register.next
    }

    pub fn draw(&mut self, number: usize) -> Id {
        self.column(FIRST_DRAW + number, Type::F64, None)
    }

    pub fn truth(&mut self, truth: bool) -> Id {
        self.builder.constant(Type::I32.value(truth.into()))
    }

    pub fn integer(&mut self, value: i64) -> Id {
        self.builder.constant(Type::I64.value(value as u64))
    }

    pub fn number(&mut self, value: f64) -> Id {
        self.builder.constant(Type::F64.value(value.to_bits()))
    }

    pub fn constant(&self, id: Id) -> Option<f64> {
        self.builder.value_of(id).map(Value::to_f64)
    }

    pub fn range(&mut self, id: Id) -> Range {
        self.ranges.of(&self.builder, id)
    }

    pub fn facts(&mut self, condition: Id) -> Facts {
        self.ranges.facts(&self.builder, condition)
    }

    /// Whether `id` is an integer that an `int32_t` is sure to hold.
    pub fn is_narrow(&mut self, id: Id) -> bool {
        !self.builder.type_of(id).is_float() && self.range(id).is_within(Range::of(Type::I32))
    }

    pub fn as_double(&mut self, id: Id) -> Id {
        self.builder.convert(id, Type::F64)
    }

    fn apply(&mut self, left: Id, operation: Arithmetic, right: Id) -> Id {
        let ty = self.builder.type_of(left).max(self.builder.type_of(right));
        self.builder.arithmetic(operation, ty, left, right)
    }

    pub fn add(&mut self, left: Id, right: Id) -> Id {
        self.apply(left, Arithmetic::Add, right)
    }

    pub fn subtract(&mut self, left: Id, right: Id) -> Id {
        self.apply(left, Arithmetic::Subtract, right)
    }

    pub fn multiply(&mut self, left: Id, right: Id) -> Id {
        self.apply(left, Arithmetic::Multiply, right)
    }

    pub fn quotient(&mut self, left: Id, right: Id) -> Id {
        self.builder.arithmetic(Arithmetic::Divide, Type::F64, left, right)
    }

    pub fn unary(&mut self, function: Unary, number: Id) -> Id {
        self.builder.add(Operator::Unary(function), &[number], Type::F64)
    }

    /// The sum of the first of `terms`, of the first two, and so on.
    pub fn running_sums(&mut self, terms: &[Id]) -> Vec<Id> {
        let mut sums = Vec::new();
        for &term in terms {
            sums.push(sums.last().map_or(term, |&sum| self.add(sum, term)));
        }
        sums
    }

    pub fn less(&mut self, left: Id, right: Id) -> Id {
        self.builder.compare(Comparison::Less, left, right)
    }

    pub fn at_most(&mut self, left: Id, right: Id) -> Id {
        self.builder.compare(Comparison::LessOrEqual, left, right)
    }

    pub fn equal(&mut self, left: Id, right: Id) -> Id {
        self.builder.compare(Comparison::Equal, left, right)
    }

    pub fn unequal(&mut self, left: Id, right: Id) -> Id {
        self.builder.compare(Comparison::NotEqual, left, right)
    }

    pub fn is_positive(&mut self, number: Id) -> Id {
        let zero = self.truth(false);
        self.less(zero, number)
    }

    pub fn not(&mut self, truth: Id) -> Id {
        self.builder.compare_with_zero(Comparison::Equal, truth)
    }

    pub fn and(&mut self, left: Id, right: Id) -> Id {
        self.all([left, right])
    }

    pub fn or(&mut self, left: Id, right: Id) -> Id {
        self.any([left, right])
    }

    pub fn all(&mut self, truths: impl IntoIterator<Item = Id>) -> Id {
        self.join(truths, Arithmetic::And, true)
    }

    pub fn any(&mut self, truths: impl IntoIterator<Item = Id>) -> Id {
        self.join(truths, Arithmetic::Or, false)
    }

    fn join(&mut self, truths: impl IntoIterator<Item = Id>, how: Arithmetic, neutral: bool) -> Id {
        let [neutral, settling] = [neutral, !neutral].map(|truth| self.truth(truth));
        truths.into_iter().fold(neutral, |joined, truth| match (joined, truth) {
            _ if joined == neutral || truth == settling => truth,
            _ if truth == neutral || joined == settling || truth == joined => joined,
            _ => self.apply(joined, how, truth),
        })
    }

    /// Whether a term with this `fault` has no value.
    pub fn fails(&mut self, fault: Option<Id>) -> Id {
        let none = self.truth(false);
        self.unequal(fault.unwrap_or(none), none)
    }

    pub fn select(&mut self, condition: Id, then: Id, otherwise: Id) -> Id {
        self.builder.conditional(condition, then, otherwise)
    }

    /// The value whose condition holds, or else `otherwise`. No two conditions hold together.
    pub fn one_of(&mut self, cases: impl IntoIterator<Item = (Id, Id)>, otherwise: Id) -> Id {
        let mut conditions = indexmap::IndexMap::<Id, Vec<Id>>::new();
        for (condition, value) in cases.into_iter().filter(|&(_, value)| value != otherwise) {
            conditions.entry(value).or_default().push(condition);
        }
        conditions.into_iter().fold(otherwise, |earlier, (value, conditions)| {
            let condition = self.any(conditions);
            self.select(condition, value, earlier)
        })
    }
}
