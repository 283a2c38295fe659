//! Rewriting an expression by the ranges of its integers, without changing any of its values.

use crate::ranges::{Range, Ranges};
use crate::tree::{Arithmetic, Builder, Comparison, Expression, Id, Node, Operator};
use crate::value::{Type, Value};

impl Builder {
    /// As [`Self::finish`], for columns that keep to their `ranges`.
    ///
    /// What the ranges decide is folded, integers that fit get 32 bits, and each node stands just
    /// before its first user, so that few values are alive at once.
    pub fn finish_within(&self, outputs: &[Id], ranges: &mut Ranges) -> Expression {
        let mut simple = Self::default();
        simple.tables = self.tables.clone();
        let mut rewriter =
            Rewriter { old: self, new: simple, ranges, ids: vec![None; self.size()] };
        let mut pending = Vec::from_iter(outputs.iter().rev().copied());
        while let Some(&id) = pending.last() {
            let operands = &self.node(id).operands;
            match operands.iter().find(|&&operand| rewriter.ids[operand].is_none()) {
                Some(&operand) => pending.push(operand),
                None => {
                    rewriter.ids[id] = Some(rewriter.rewrite(id));
                    pending.pop();
                }
            }
        }
        let outputs =
            Vec::from_iter(outputs.iter().map(|&id| rewriter.in_type(id, self.type_of(id))));
        let truths = rewriter.ranges.columns.iter().filter(|(_, range)| range.is_truth());
        let truth_columns = truths.map(|(&column, _)| column).collect();
        Expression { truth_columns, ..rewriter.new.finish(&outputs) }
    }
}

struct Rewriter<'a> {
    old: &'a Builder,
    new: Builder,
    ranges: &'a mut Ranges,
    /// For each old node so far, a new one with its value, though perhaps of a narrower type.
    ids: Vec<Option<Id>>,
}

impl Rewriter<'_> {
    fn in_type(&mut self, id: Id, ty: Type) -> Id {
        self.new.convert(self.ids[id].expect("operands come first"), ty)
    }

    /// The range of an integer.
    fn range(&mut self, id: Id) -> Option<Range> {
        (!self.old.type_of(id).is_float()).then(|| self.ranges.of(self.old, id))
    }

    fn is_truth(&mut self, id: Id) -> bool {
        self.range(id).is_some_and(Range::is_truth)
    }

    fn is(&mut self, id: Id, value: i128) -> bool {
        self.range(id).and_then(Range::point) == Some(value)
    }

    /// The narrowest type that holds all of `ids`, of which the first has the type in question.
    fn narrowest(&mut self, ids: &[Id]) -> Type {
        let fits = |range: Range| range.is_within(Range::of(Type::I32));
        match self.old.type_of(ids[0]) {
            Type::I64 if ids.iter().all(|&id| self.range(id).is_some_and(fits)) => Type::I32,
            ty => ty,
        }
    }

    fn rewrite(&mut self, id: Id) -> Id {
        use Arithmetic::{Add, And, Multiply, Or, Remainder, Subtract};
        let Node { operator, operands, ty } = self.old.node(id);
        let narrow = self.narrowest(&[id]);
        if let Some(value) = self.range(id).and_then(Range::point) {
            return self.new.constant(narrow.value(value as u64));
        }
        match (*operator, &operands[..]) {
            (Operator::Convert, &[from]) => self.in_type(from, narrow),
            (Operator::Lookup(table), &[index]) => {
                let index = self.in_type(index, Type::I32);
                self.new.look_up(table, index, narrow)
            }
            (Operator::Arithmetic(Multiply | And), &[left, right])
                if self.is_truth(left) && self.is_truth(right) =>
            {
                let [first, second] = [left, right].map(|id| self.in_type(id, narrow));
                match (self.is(left, 1), self.is(right, 1)) {
                    (true, _) => second,
                    (_, true) => first,
                    _ => self.new.arithmetic(And, narrow, first, second),
                }
            }
            (Operator::Arithmetic(Multiply), &[left, right])
                if self.is(right, 1) || self.old.value_of(right) == Some(Value::double(1.0)) =>
            {
                self.in_type(left, narrow)
            }
            (
                Operator::Arithmetic(operation @ (Add | Subtract | Multiply | Remainder | Or)),
                &[left, right],
            ) => {
                let ty = self.narrowest(&[id, left, right]);
                let [left, right] = [left, right].map(|id| self.in_type(id, ty));
                let result = self.new.arithmetic(operation, ty, left, right);
                self.new.convert(result, narrow)
            }
            (Operator::Compare(Comparison::NotEqual), &[left, right])
            | (Operator::Compare(Comparison::Less), &[right, left])
                if self.is_truth(left) && self.is(right, 0) =>
            {
                self.in_type(left, Type::I32)
            }
            (Operator::Compare(comparison), &[left, right]) => {
                let ty = self.narrowest(&[left, right]);
                let [left, right] = [left, right].map(|id| self.in_type(id, ty));
                self.new.compare(comparison, left, right)
            }
            (Operator::Select, &[condition, then, otherwise])
                if self.is_truth(condition) && self.is(then, 1) && self.is(otherwise, 0) =>
            {
                self.in_type(condition, narrow)
            }
            (Operator::Select, &[condition, then, otherwise]) => {
                let condition = self.in_type(condition, Type::I32);
                let [then, otherwise] = [then, otherwise].map(|id| self.in_type(id, narrow));
                self.new.conditional(condition, then, otherwise)
            }
            _ => {
                let operands = operands.iter().map(|&id| self.in_type(id, self.old.type_of(id)));
                let operands = Vec::from_iter(operands);
                self.new.add(*operator, &operands, *ty)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use statemill_runtime::testing::for_all;

    use super::*;

    const COLUMNS: [(i64, i64); 3] = [(-2, 3), (0, 1), (i32::MAX as i64 - 1, i32::MAX as i64)];

    /// Some integers and some truths, each made of earlier ones.
    fn build(recipe: &[[usize; 4]]) -> (Builder, Vec<Id>, Vec<Id>) {
        use Arithmetic::*;
        use Comparison::*;
        let mut builder = Builder::default();
        let mut numbers = Vec::new();
        for column in 0..COLUMNS.len() {
            let narrow = builder.add(Operator::Column(column), &[], Type::I32);
            numbers.push(builder.convert(narrow, Type::I64));
            numbers.push(builder.constant(Type::I64.value(column as u64)));
        }
        let mut truths = vec![builder.add(Operator::Column(1), &[], Type::I32)];
        for &[kind, first, second, third] in recipe {
            let [a, b] = [first, second].map(|pick| numbers[pick % numbers.len()]);
            let [p, q] = [second, third].map(|pick| truths[pick % truths.len()]);
            match kind % 8 {
                0 | 1 => {
                    let operation = [Add, Subtract, Multiply, Remainder][third % 4];
                    numbers.push(builder.arithmetic(operation, Type::I64, a, b));
                }
                2 => numbers.push(builder.conditional(q, a, b)),
                3 | 4 => {
                    let comparison = [Equal, NotEqual, Less, LessOrEqual][third % 4];
                    truths.push(builder.compare(comparison, a, b));
                }
                5 => truths.push(builder.compare_with_zero(Equal, p)),
                _ => truths.push(builder.arithmetic([And, Or][first % 2], Type::I32, p, q)),
            }
        }
        (builder, numbers, truths)
    }

    #[test]
    fn what_is_proved_holds_for_every_input() {
        for_all(300, prop::collection::vec([0..99usize, 0..99, 0..99, 0..99], 1..40), |recipe| {
            let (builder, numbers, truths) = build(&recipe);
            let mut ranges = Ranges::new(COLUMNS.map(|(low, high)| Range::new(low, high)));
            let outputs = [&numbers[..], &truths].concat();
            let simple = builder.finish_within(&outputs, &mut ranges);
            let facts = Vec::from_iter(truths.iter().map(|&id| ranges.facts(&builder, id)));
            let [first, second, third] = COLUMNS.map(|(low, high)| low..=high);
            let pairs = first.flat_map(|a| second.clone().map(move |b| (a, b)));
            for columns in pairs.flat_map(|(a, b)| third.clone().map(move |c| [a, b, c])) {
                let columns = columns.map(|value| value as u64);
                let values = builder.evaluate(&columns);
                assert!(simple.evaluate_all(&columns).eq(outputs.iter().map(|&id| values[id])));
                let held = || truths.iter().zip(&facts).filter(|(id, _)| values[**id].bits == 1);
                for (_, facts) in held() {
                    assert!(held().all(|(_, others)| !facts.excludes(others)));
                    for &id in &numbers {
                        let Range { low, high } = ranges.given(&builder, id, facts);
                        assert!((low..=high).contains(&values[id].integer()));
                        let is_same = values[id] == values[numbers[0]];
                        assert!(!(is_same && ranges.differ(&builder, id, numbers[0], facts)));
                    }
                }
            }
        });
    }
}
