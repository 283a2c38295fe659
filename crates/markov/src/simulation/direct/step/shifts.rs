//! Commands that only add constants to variables, as reactions do.
//!
//! Their changes are packed into a few words. A step then selects once for each command and adds
//! once for each variable, however many variables a command has.

use indexmap::IndexMap;
use statemill_expr::Type;
use statemill_expr::ranges::Range;
use statemill_expr::tree::{Arithmetic, Id};

use super::code::Code;
use crate::model::commands::Command;
use crate::simulation::direct::system::System;

/// What a command adds to one variable.
pub struct Shift {
    variable: usize,
    change: i16,
    /// Whether that is sure to keep it within its range.
    pub is_safe: bool,
}

impl Shift {
    /// Those of `command`, if it has no other effect.
    pub fn all(code: &Code, system: &System, command: &Command) -> Option<Vec<Self>> {
        let [update] = &command.updates[..] else { return None };
        let shifts = update.assignments.iter().map(|&(variable, value)| {
            let old = &system.variables[variable];
            let change = i16::try_from(code.builder.offset(value.id, old.node)?).ok()?;
            let is_small = i128::from(change.unsigned_abs()) <= old.range.high - old.range.low;
            (is_small && value.fault.is_none()).then_some(Self { variable, change, is_safe: false })
        });
        shifts.collect()
    }
}

/// Where a variable's change lies in the words, as a signed number.
#[derive(Default)]
struct Field {
    word: usize,
    start: u32,
    width: u32,
    /// Whether it may pass the lower end of its range, and the upper.
    may_leave: [bool; 2],
}

/// A variable's change in this step, as an `int32_t`, and whether that takes it out of its range.
pub struct Change {
    pub variable: usize,
    pub amount: Id,
    pub goes_wrong: Id,
}

/// Each of the `commands` comes with the condition on which it is picked. At most one of those holds.
pub fn changes(code: &mut Code, system: &System, commands: &[(Id, Vec<Shift>)]) -> Vec<Change> {
    let mut fields = IndexMap::<usize, Field>::new();
    for shift in commands.iter().flat_map(|(_, shifts)| shifts) {
        let field = fields.entry(shift.variable).or_default();
        field.width = field.width.max(17 - shift.change.max(!shift.change).leading_zeros());
        field.may_leave[usize::from(shift.change > 0)] |= !shift.is_safe;
    }
    let (mut word, mut used) = (0, 0);
    for field in fields.values_mut() {
        if used + field.width > u32::BITS {
            (word, used) = (word + 1, 0);
        }
        (field.word, field.start) = (word, used);
        used += field.width;
    }
    let mut words = vec![narrow(code, 0); word + 1];
    for &(is_picked, ref shifts) in commands {
        let mut own = IndexMap::<usize, u32>::new();
        for shift in shifts {
            let Field { word, start, width, .. } = fields[&shift.variable];
            *own.entry(word).or_default() |= (shift.change as u32 & ((1 << width) - 1)) << start;
        }
        for (word, bits) in own {
            let bits = narrow(code, bits.into());
            words[word] = code.select(is_picked, bits, words[word]);
        }
    }
    let change = |(variable, field): (usize, Field)| {
        let amount = field.read(code, words[field.word]);
        let old = &system.variables[variable];
        Change { variable, amount, goes_wrong: field.leaves(code, old.node, old.range, amount) }
    };
    fields.into_iter().map(change).collect()
}

fn narrow(code: &mut Code, value: i128) -> Id {
    code.builder.constant(Type::I32.value((value as u32).into()))
}

impl Field {
    fn read(&self, code: &mut Code, word: Id) -> Id {
        let below = u32::BITS - self.width;
        let [up, down] = [below - self.start, below].map(|count| narrow(code, count.into()));
        let raised = code.builder.arithmetic(Arithmetic::ShiftLeft, Type::I32, word, up);
        code.builder.arithmetic(Arithmetic::ShiftRight, Type::I32, raised, down)
    }

    /// An end less the `amount` can only wrap around where that leads away from it.
    fn leaves(&self, code: &mut Code, old: Id, range: Range, amount: Id) -> Id {
        let (old, zero) = (code.builder.convert(old, Type::I32), narrow(code, 0));
        let [least, most] = [range.low, range.high].map(|end| {
            let end = narrow(code, end);
            code.subtract(end, amount)
        });
        let below = [code.truth(self.may_leave[0]), code.less(amount, zero), code.less(old, least)];
        let above = [code.truth(self.may_leave[1]), code.less(zero, amount), code.less(most, old)];
        let sides = [code.all(below), code.all(above)];
        code.any(sides)
    }
}
