//! The commonest rates and effects in forms that a core computes without any branch.
//!
//! They give the same bits as the expressions that they are recognized in.

use statemill_expr::tree::{Arithmetic, Comparison, Id, Operator};
use statemill_expr::{Expression, Type};

use crate::simulation::direct::step::EntryNodes;
use crate::simulation::direct::system::System;
use crate::space::MAX_WEIGHT;

/// A variable plus a constant.
#[derive(Clone, Copy)]
struct Factor {
    variable: u32,
    offset: i32,
}

impl Factor {
    #[inline(always)]
    fn value(self, counts: &[i64]) -> f64 {
        (counts[self.variable as usize] + i64::from(self.offset)) as f64
    }
}

/// That a variable is from `low` to `high`.
#[derive(Clone, Copy)]
struct Guard {
    variable: u32,
    low: i32,
    high: i32,
}

impl Guard {
    #[inline(always)]
    fn holds(self, counts: &[i64]) -> bool {
        let count = counts[self.variable as usize] as i32;
        (self.low <= count) & (count <= self.high)
    }
}

/// `before * factors[0] * factors[1] * after` where the guards hold, and else 0.
#[derive(Clone, Copy)]
pub struct MassAction {
    before: f64,
    factors: [Factor; 2],
    after: f64,
    guards: [Guard; 2],
}

enum Term {
    Constant(f64),
    Factor(Factor),
}

fn integer(whole: &Expression, id: Id) -> Option<i64> {
    let (Operator::Constant(bits), _, ty @ (Type::I32 | Type::I64)) = whole.node(id) else {
        return None;
    };
    Some(if ty == Type::I32 { (bits as i32).into() } else { bits as i64 })
}

/// The variable and the constant that the integer `id` is the sum of.
fn factor(whole: &Expression, id: Id) -> Option<Factor> {
    let (start, offset) = match whole.node(id) {
        (Operator::Column(variable), ..) => {
            return Some(Factor { variable: variable as u32, offset: 0 });
        }
        (_, _, Type::F64) => return None,
        (Operator::Convert, &[from], _) => (from, 0),
        (Operator::Arithmetic(Arithmetic::Add), &[left, right], _) => {
            (left, integer(whole, right)?)
        }
        (Operator::Arithmetic(Arithmetic::Subtract), &[left, right], _) => {
            (left, integer(whole, right)?.checked_neg()?)
        }
        _ => return None,
    };
    plus(whole, start, offset.try_into().ok()?)
}

/// The same for `start` plus `offset`. Only a variable itself may have one, so rows cannot recurse.
fn plus(whole: &Expression, start: Id, offset: i32) -> Option<Factor> {
    let is_variable = |id| match whole.node(id) {
        (Operator::Convert, &[from], _) => matches!(whole.node(from), (Operator::Column(_), ..)),
        (operator, ..) => matches!(operator, Operator::Column(_)),
    };
    let variable = match whole.node(start) {
        _ if offset == 0 => return factor(whole, start),
        (Operator::Convert, &[from], _) if is_variable(start) => from,
        _ if is_variable(start) => start,
        _ => return None,
    };
    Some(Factor { offset, ..factor(whole, variable)? })
}

/// A double that is a constant or a factor.
fn term(whole: &Expression, id: Id) -> Option<Term> {
    let constant = |id| match whole.node(id) {
        (Operator::Constant(bits), _, Type::F64) => Some(f64::from_bits(bits)),
        _ => None,
    };
    let (start, offset) = match whole.node(id) {
        (Operator::Constant(_), ..) => return constant(id).map(Term::Constant),
        (Operator::Convert, &[from], _) => return factor(whole, from).map(Term::Factor),
        (Operator::Arithmetic(Arithmetic::Add), &[left, right], _) => (left, constant(right)?),
        (Operator::Arithmetic(Arithmetic::Subtract), &[left, right], _) => {
            (left, -constant(right)?)
        }
        _ => return None,
    };
    let offset = Some(offset as i32).filter(|&whole| f64::from(whole) == offset)?;
    plus(whole, start, offset).map(Term::Factor)
}

/// The terms of the product `id`, in an order in which multiplying them gives its bits.
fn terms(whole: &Expression, mut id: Id) -> Option<Vec<Term>> {
    let mut terms = Vec::new();
    while terms.len() < 4 {
        if let Some(first) = term(whole, id) {
            terms.push(first);
            terms.reverse();
            return Some(terms);
        }
        let (rest, last) = match whole.node(id) {
            (Operator::Arithmetic(Arithmetic::Multiply), &[left, right], _) => {
                match term(whole, right) {
                    Some(last) => (left, last),
                    None => (right, term(whole, left)?),
                }
            }
            // Only a power of 2 has an exact inverse.
            (Operator::Arithmetic(Arithmetic::Divide), &[left, right], _)
                if let Some(Term::Constant(divisor)) = term(whole, right)
                    && divisor.to_bits() << 12 == 0
                    && divisor.recip().is_normal() =>
            {
                (left, Term::Constant(divisor.recip()))
            }
            // Two variables have an exact product, which is rounded once either way.
            (Operator::Convert, &[from], _)
                if let (Operator::Arithmetic(Arithmetic::Multiply), &[left, right], _) =
                    whole.node(from) =>
            {
                let pair = [factor(whole, left)?, factor(whole, right)?];
                let is_exact = pair.iter().all(|own| own.offset.unsigned_abs() < 1 << 20);
                terms.extend(pair.map(Term::Factor));
                terms.reverse();
                return is_exact.then_some(terms);
            }
            _ => return None,
        };
        terms.push(last);
        id = rest;
    }
    None
}

/// The conditions that the truth `id` joins.
fn guards(whole: &Expression, id: Id) -> Option<Vec<Guard>> {
    let mut guards = Vec::<Guard>::new();
    let mut pending = vec![id];
    // Shared parts could otherwise be visited again and again.
    for _ in 0..16 {
        let Some(id) = pending.pop() else { return Some(guards) };
        let (comparison, left, right) = match whole.node(id) {
            (Operator::Arithmetic(Arithmetic::And), operands, _) => {
                pending.extend(operands);
                continue;
            }
            (Operator::Compare(comparison), &[left, right], _) => (comparison, left, right),
            _ => return None,
        };
        let is_upper = integer(whole, right).is_some();
        let [side, end] = if is_upper { [left, right] } else { [right, left] };
        let Factor { variable, offset: 0 } = factor(whole, side)? else { return None };
        let end = integer(whole, end)?;
        let gap = i64::from(comparison == Comparison::Less);
        let [low, high] = match comparison {
            Comparison::NotEqual => return None,
            Comparison::Equal => [end, end],
            _ if is_upper => [i32::MIN.into(), end.checked_sub(gap)?],
            _ => [end.checked_add(gap)?, i32::MAX.into()],
        };
        let [low, high] = [low.try_into().ok()?, high.try_into().ok()?];
        match guards.iter_mut().find(|own| own.variable == variable) {
            Some(own) => (own.low, own.high) = (own.low.max(low), own.high.min(high)),
            None => guards.push(Guard { variable, low, high }),
        }
    }
    None
}

impl MassAction {
    /// The form of the `rate` in `whole`, if it has one. The variable numbered `one` is always 1.
    pub fn new(whole: &Expression, rate: Id, one: usize) -> Option<Self> {
        let variable = one as u32;
        let mut own = Self {
            before: 1.0,
            factors: [Factor { variable, offset: 0 }; 2],
            after: 1.0,
            guards: [Guard { variable, low: 1, high: 1 }; 2],
        };
        let mut product = rate;
        if let (Operator::Select, &[condition, then, otherwise], _) = whole.node(rate) {
            let guards = guards(whole, condition)
                .filter(|_| whole.node(otherwise).0 == Operator::Constant(0))?;
            own.guards.get_mut(..guards.len())?.copy_from_slice(&guards);
            product = then;
        }
        let mut terms = terms(whole, product)?;
        terms.retain(|term| !matches!(term, Term::Constant(1.0)));
        if let [Term::Factor(_), Term::Constant(_), ..] = terms[..] {
            terms.swap(0, 1);
        }
        let mut terms = &terms[..];
        if let [Term::Constant(before), rest @ ..] = terms {
            (own.before, terms) = (*before, rest);
        }
        if let [rest @ .., Term::Constant(after)] = terms {
            (own.after, terms) = (*after, rest);
        }
        for (place, term) in terms.iter().enumerate() {
            let Term::Factor(factor) = term else { return None };
            *own.factors.get_mut(place)? = *factor;
        }
        Some(own)
    }

    /// It is NaN if it is out of range.
    #[inline(always)]
    pub fn rate(&self, counts: &[i64]) -> f64 {
        let Self { before, factors: [first, second], after, guards } = self;
        let product = before * first.value(counts) * second.value(counts) * after;
        let is_enabled = guards[0].holds(counts) & guards[1].holds(counts);
        let rate = f64::from_bits(product.to_bits() & u64::from(is_enabled).wrapping_neg());
        if rate.to_bits() < MAX_WEIGHT.to_bits() || rate == 0.0 { rate } else { undefined() }
    }
}

#[cold]
fn undefined() -> f64 {
    f64::NAN
}

/// A constant that is added to a variable, which must stay from `low` to `high`.
#[derive(Clone, Copy)]
pub struct Shift {
    pub variable: u32,
    pub change: i32,
    pub low: i32,
    pub high: i32,
}

impl Shift {
    /// The effect of `entry`, if it is one command that only adds constants to its targets.
    pub fn all(system: &System, whole: &Expression, entry: &EntryNodes) -> Option<Box<[Self]>> {
        let shift = |(&target, &value): (&usize, &Id)| {
            let Factor { variable, offset } = factor(whole, value)?;
            let range = system.variables[target].range;
            let shift =
                Self { variable, change: offset, low: range.low as i32, high: range.high as i32 };
            (variable as usize == target && !entry.has_faults).then_some(shift)
        };
        entry.targets.iter().zip(&entry.effect[1..]).map(shift).collect()
    }
}
