//! What can be proved about the integers of an expression, given the ranges of its columns.

use std::collections::HashMap;

use crate::tree::{Arithmetic, Builder, Comparison, Id, Node, Operator};
use crate::value::Type;

/// A node's range under a condition is worked out from those of its operands to this depth.
const DEPTH: u32 = 5;

/// Sets of the ways in which one integer may stand to another.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;

/// The integers from `low` to `high`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Range {
    pub low: i128,
    pub high: i128,
}

impl Range {
    const TRUTH: Self = Self { low: 0, high: 1 };

    /// Both ends are in it.
    pub fn new(low: impl Into<i128>, high: impl Into<i128>) -> Self {
        Self { low: low.into(), high: high.into() }
    }

    /// All the values of an integer type.
    pub fn of(ty: Type) -> Self {
        let low = if ty.is_signed_integer() { -i128::from(ty.sign_bit()) } else { 0 };
        Self { low, high: low + (1 << ty.width()) - 1 }
    }

    /// Its only integer.
    pub fn point(self) -> Option<i128> {
        (self.low == self.high).then_some(self.low)
    }

    /// Whether `other` has all its integers.
    pub fn is_within(self, other: Self) -> bool {
        other.low <= self.low && self.high <= other.high
    }

    pub(crate) fn is_truth(self) -> bool {
        self.is_within(Self::TRUTH)
    }

    fn meet(self, other: Self) -> Self {
        Self { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    fn join(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    fn is_apart_from(self, other: Self) -> bool {
        self.high < other.low || other.high < self.low
    }

    /// The ways in which its integers may stand to those of `other`.
    fn orders(self, other: Self) -> u8 {
        u8::from(self.low < other.high) * LESS
            + u8::from(!self.is_apart_from(other)) * EQUAL
            + u8::from(self.high > other.low) * GREATER
    }

    /// What is left if its integer stands to one of `other` in one of these `orders`.
    fn given(mut self, orders: u8, other: Self) -> Self {
        let gap = i128::from(orders & EQUAL == 0);
        if orders & GREATER == 0 {
            self.high = self.high.min(other.high - gap);
        }
        if orders & LESS == 0 {
            self.low = self.low.max(other.low + gap);
        }
        if let Some(excluded) = other.point() {
            self.low += gap * i128::from(self.low == excluded);
            self.high -= gap * i128::from(self.high == excluded);
        }
        self
    }
}

fn orders_of(comparison: Comparison) -> u8 {
    match comparison {
        Comparison::Equal => EQUAL,
        Comparison::NotEqual => LESS | GREATER,
        Comparison::Less => LESS,
        Comparison::LessOrEqual => LESS | EQUAL,
    }
}

fn mirrored(orders: u8) -> u8 {
    (orders & EQUAL) | ((orders & LESS) * GREATER) | (orders / GREATER)
}

/// What follows from a condition.
#[derive(Clone, Debug, Default)]
pub struct Facts {
    ranges: HashMap<Id, Range>,
    orders: HashMap<(Id, Id), u8>,
}

impl Facts {
    /// Whether the two conditions are sure never to hold together.
    pub fn excludes(&self, other: &Self) -> bool {
        let is_apart = |(id, range): (&Id, &Range)| {
            other.ranges.get(id).is_some_and(|theirs| range.is_apart_from(*theirs))
        };
        self.ranges.iter().any(is_apart)
            || self.orders.iter().any(|(&(a, b), orders)| orders & other.orders(a, b) == 0)
    }

    fn orders(&self, left: Id, right: Id) -> u8 {
        self.orders.get(&(left, right)).copied().unwrap_or(LESS | EQUAL | GREATER)
    }
}

/// The range of each node of one builder. It means nothing for a floating-point node.
#[derive(Clone, Debug, Default)]
pub struct Ranges {
    /// What is promised of some columns. It must be there before their nodes are asked about.
    pub columns: HashMap<usize, Range>,
    of_nodes: Vec<Range>,
}

impl Ranges {
    /// The ranges that follow from those of the first `columns`.
    pub fn new(columns: impl IntoIterator<Item = Range>) -> Self {
        Self { columns: columns.into_iter().enumerate().collect(), of_nodes: Vec::new() }
    }

    /// The range of the node `id`.
    pub fn of(&mut self, builder: &Builder, id: Id) -> Range {
        let no_facts = Facts::default();
        for next in self.of_nodes.len()..=id {
            let range = match builder.node(next) {
                &Node { operator: Operator::Lookup(table), ty, .. } if !ty.is_float() => {
                    let entries = (0..=table.last).map(|index| table.entry(&builder.tables, index));
                    let ranges = entries.map(|bits| point(ty.value(bits).integer()));
                    ranges.reduce(Range::join).expect("a table has entries")
                }
                node => self.combine(builder, node, &no_facts, |id| self.of_nodes[id]),
            };
            self.of_nodes.push(range);
        }
        self.of_nodes[id]
    }

    /// Its range where `facts` hold.
    pub fn given(&mut self, builder: &Builder, id: Id, facts: &Facts) -> Range {
        self.of(builder, id);
        self.refined(builder, id, facts, DEPTH)
    }

    /// Finite bounds on the number `id` where `facts` hold, if plain arithmetic makes it of integers.
    pub fn ends(&mut self, builder: &Builder, id: Id, facts: &Facts) -> Option<[f64; 2]> {
        self.of(builder, id);
        self.ends_within(builder, id, facts, 2 * DEPTH)
    }

    fn ends_within(
        &self,
        builder: &Builder,
        id: Id,
        facts: &Facts,
        depth: u32,
    ) -> Option<[f64; 2]> {
        let node = builder.node(id);
        let of = |operand| self.ends_within(builder, operand, facts, depth.checked_sub(1)?);
        // Rounding keeps the order of numbers, so the ends are rounded as the values are.
        let corners = match (node.operator, &node.operands[..]) {
            _ if !node.ty.is_float() => {
                let Range { low, high } = self.refined(builder, id, facts, DEPTH);
                return Some([low as f64, high as f64]);
            }
            _ if node.ty != Type::F64 => return None,
            (Operator::Constant(bits), _) => [f64::from_bits(bits); 4],
            (Operator::Convert, &[from]) => return of(from),
            (Operator::Arithmetic(operation), &[left, right]) => {
                let ([a, b], [c, d]) = (of(left)?, of(right)?);
                match operation {
                    Arithmetic::Add => [a + c, a + d, b + c, b + d],
                    Arithmetic::Subtract => [a - c, a - d, b - c, b - d],
                    Arithmetic::Multiply => [a * c, a * d, b * c, b * d],
                    Arithmetic::Divide if c > 0.0 || d < 0.0 => [a / c, a / d, b / c, b / d],
                    _ => return None,
                }
            }
            _ => return None,
        };
        let ends = [f64::min, f64::max].map(|pick| corners.into_iter().fold(corners[0], pick));
        corners.iter().all(|corner| corner.is_finite()).then_some(ends)
    }

    /// Whether `new` is sure to differ from `old` where `facts` hold.
    pub fn differ(&mut self, builder: &Builder, new: Id, old: Id, facts: &Facts) -> bool {
        let node = builder.node(new);
        let (new, old) = match (node.operator, &node.operands[..]) {
            (Operator::Arithmetic(Arithmetic::Add | Arithmetic::Subtract), &[start, change])
                if start == old =>
            {
                (self.given(builder, change, facts), point(0))
            }
            _ if facts.orders(new, old) & EQUAL == 0 => return true,
            _ => (self.given(builder, new, facts), self.given(builder, old, facts)),
        };
        new.is_apart_from(old)
    }

    /// What follows if the node `condition`, which is 0 or 1, is 1.
    pub fn facts(&mut self, builder: &Builder, condition: Id) -> Facts {
        self.of(builder, condition);
        let mut facts = Facts::default();
        let mut comparisons = Vec::new();
        let mut pending = vec![(condition, true)];
        while let Some((id, holds)) = pending.pop() {
            if facts.ranges.insert(id, point(holds.into())).is_some() {
                continue;
            }
            let node = builder.node(id);
            let &[left, right] = &node.operands[..] else { continue };
            let [first, second] = [left, right].map(|id| self.of_nodes[id]);
            match (node.operator, holds) {
                (Operator::Arithmetic(Arithmetic::And), true)
                | (Operator::Arithmetic(Arithmetic::Or), false)
                    if first.is_truth() && second.is_truth() =>
                {
                    pending.extend([(left, holds), (right, holds)]);
                }
                (Operator::Compare(Comparison::Equal), _)
                    if first.is_truth() && second == point(0) =>
                {
                    pending.push((left, !holds));
                }
                (Operator::Compare(comparison), _) if !builder.type_of(left).is_float() => {
                    let orders = orders_of(comparison);
                    let orders = if holds { orders } else { orders ^ (LESS | EQUAL | GREATER) };
                    comparisons.extend([(left, orders, right), (right, mirrored(orders), left)]);
                }
                _ => {}
            }
        }
        // Twice, since a later comparison may sharpen an earlier one.
        for &(left, orders, right) in comparisons.iter().chain(&comparisons) {
            let [own, other] = [left, right].map(|id| self.refined(builder, id, &facts, DEPTH));
            let range = own.given(orders, other);
            facts.ranges.extend((range.low <= range.high).then_some((left, range)));
            facts.orders.insert((left, right), orders & facts.orders(left, right));
        }
        facts
    }

    fn refined(&self, builder: &Builder, id: Id, facts: &Facts, depth: u32) -> Range {
        let always = self.of_nodes[id];
        let known = facts.ranges.get(&id).map_or(always, |&range| range.meet(always));
        if depth == 0 {
            return known;
        }
        let operand = |id| self.refined(builder, id, facts, depth - 1);
        known.meet(self.combine(builder, builder.node(id), facts, operand))
    }

    /// The range of `node`, given a way to find those of its operands.
    fn combine(
        &self,
        builder: &Builder,
        node: &Node,
        facts: &Facts,
        range_of: impl Fn(Id) -> Range,
    ) -> Range {
        let any = Range::of(node.ty);
        let is_whole = |id: Id| !builder.type_of(id).is_float();
        let range = match (node.operator, &node.operands[..]) {
            _ if node.ty.is_float() => any,
            (Operator::Constant(bits), _) => point(node.ty.value(bits).integer()),
            (Operator::Column(column), _) => self.columns.get(&column).copied().unwrap_or(any),
            (Operator::Convert, &[from]) if is_whole(from) => range_of(from),
            (Operator::Arithmetic(operation), &[left, right]) => {
                arithmetic(operation, range_of(left), range_of(right)).unwrap_or(any)
            }
            (Operator::Compare(comparison), &[left, right]) if is_whole(left) => {
                let possible = range_of(left).orders(range_of(right)) & facts.orders(left, right);
                let wanted = orders_of(comparison);
                Range::new(possible & !wanted == 0, possible & wanted != 0)
            }
            (Operator::Compare(_), _) => Range::TRUTH,
            (Operator::Select, &[condition, then, otherwise]) => match range_of(condition) {
                condition if condition == point(0) => range_of(otherwise),
                condition if condition.is_apart_from(point(0)) => range_of(then),
                _ => range_of(then).join(range_of(otherwise)),
            },
            _ => any,
        };
        // What may wrap around may be anything.
        if range.is_within(any) { range } else { any }
    }
}

fn point(value: i128) -> Range {
    Range::new(value, value)
}

fn arithmetic(operation: Arithmetic, a: Range, b: Range) -> Option<Range> {
    let are_truths = a.is_truth() && b.is_truth();
    Some(match operation {
        Arithmetic::Add => Range::new(a.low + b.low, a.high + b.high),
        Arithmetic::Subtract => Range::new(a.low - b.high, a.high - b.low),
        Arithmetic::Multiply => {
            let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
            corners.into_iter().map(|(a, b)| point(a.saturating_mul(b))).reduce(Range::join)?
        }
        Arithmetic::Remainder => match (a.point(), b.point()) {
            (Some(a), Some(b)) => point(a.checked_rem(b).unwrap_or(a)),
            _ if b.low > 0 => a.join(point(0)).meet(Range::new(1 - b.high, b.high - 1)),
            _ => a.join(point(0)),
        },
        Arithmetic::And if are_truths => Range::new(a.low & b.low, a.high & b.high),
        Arithmetic::Or if are_truths => Range::new(a.low | b.low, a.high | b.high),
        _ => return None,
    })
}
