//! Adders and comparators for the total of a wide neighbourhood.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::{Builder, CARRY, SUM, Wire};

/// A number at each cell, in binary from the lowest bit.
#[derive(Clone)]
struct Number {
    bits: Vec<Wire>,
    max: u32,
}

impl Number {
    fn at(&self, dx: i32, dy: i32) -> Self {
        Self { bits: self.bits.iter().map(|bit| bit.at(dx, dy)).collect(), max: self.max }
    }
}

/// Whether the total of `cell` over the neighbourhood is in a range of `accepted[cell]`.
pub fn test_total(
    builder: &mut Builder,
    cell: Wire,
    reaches: &[u32],
    accepted: &[Vec<RangeInclusive<u32>>; 2],
) -> Wire {
    let total = neighbourhood_total(builder, cell, reaches);
    let [birth, survival] = accepted.each_ref().map(|ranges| {
        let never = builder.gate(0, [cell; 3]);
        ranges.iter().fold(never, |so_far, range| {
            let [enough, too_many] =
                [*range.start(), range.end() + 1].map(|least| at_least(builder, &total, least));
            // The first range reads no earlier one, which leaves the constant unused.
            let inputs = [if so_far == never { enough } else { so_far }, enough, too_many];
            builder.logic(inputs, |earlier, enough, too_many| {
                (earlier && so_far != never) || (enough && !too_many)
            })
        })
    });
    builder
        .logic([cell, survival, birth], |alive, survives, born| if alive { survives } else { born })
}

/// Adds the columns from the outside in. Each grows from the one before, and equal ones share a sum.
fn neighbourhood_total(builder: &mut Builder, cell: Wire, reaches: &[u32]) -> Number {
    let mut rows = Windows::new(Number { bits: vec![cell], max: 1 }, (0, 1));
    let (mut column, mut total): (Option<(Number, i32)>, Option<Number>) = (None, None);
    let mut inner = reaches.len() as i32;
    for run in reaches.chunk_by(u32::eq).rev() {
        let reach = run[0] as i32;
        let width = run.len() as i32;
        inner -= width;
        let sum = match column {
            None => rows.sum(builder, 2 * reach + 1).at(0, -reach),
            Some((shorter, last_reach)) => {
                let ends = rows.sum(builder, reach - last_reach);
                add(builder, &[shorter, ends.at(0, -reach), ends.at(0, last_reach + 1)])
            }
        };
        let mut columns = Windows::new(sum.clone(), (1, 0));
        let mut terms = Vec::from_iter(total);
        if inner == 0 {
            terms.push(columns.sum(builder, 2 * width - 1).at(1 - width, 0));
        } else {
            let side = columns.sum(builder, width);
            terms.extend([side.at(1 - inner - width, 0), side.at(inner, 0)]);
        }
        column = Some((sum, reach));
        total = Some(add(builder, &terms));
    }
    total.expect("a neighbourhood has a column")
}

/// The sums of a number over stretches of cells that start at the cell, by repeated doubling.
struct Windows {
    direction: (i32, i32),
    sums: HashMap<i32, Number>,
}

impl Windows {
    fn new(number: Number, direction: (i32, i32)) -> Self {
        Self { direction, sums: HashMap::from([(1, number)]) }
    }

    fn sum(&mut self, builder: &mut Builder, length: i32) -> Number {
        if !self.sums.contains_key(&length) {
            let half = self.sum(builder, length / 2);
            let (dx, dy) = self.direction;
            let mut terms = vec![half.at(dx * (length / 2), dy * (length / 2)), half];
            terms.extend(
                (length % 2 == 1).then(|| self.sums[&1].at(dx * (length - 1), dy * (length - 1))),
            );
            self.sums.insert(length, add(builder, &terms));
        }
        self.sums[&length].clone()
    }
}

/// Full adders take three bits of one weight at a time, until one of each weight is left.
fn add(builder: &mut Builder, terms: &[Number]) -> Number {
    let max: u32 = terms.iter().map(|term| term.max).sum();
    let mut bits = Vec::new();
    let mut carries = Vec::new();
    for weight in 0..=max.ilog2() as usize {
        let mut pending = std::mem::take(&mut carries);
        pending.extend(terms.iter().filter_map(|term| term.bits.get(weight)));
        while let [.., b, c] = pending[..] {
            pending.truncate(pending.len() - 2);
            let [sum, carry] = match pending.pop() {
                Some(a) => [SUM, CARRY].map(|table| builder.gate(table, [a, b, c])),
                None => [
                    builder.logic([b, c, c], |b, c, _| b != c),
                    builder.logic([b, c, c], |b, c, _| b && c),
                ],
            };
            pending.push(sum);
            carries.push(carry);
        }
        bits.extend(pending);
    }
    Number { bits, max }
}

/// Compares from the lowest bit that matters upwards, two bits to a gate.
fn at_least(builder: &mut Builder, number: &Number, least: u32) -> Wire {
    if least == 0 || least > number.max {
        return builder.logic([number.bits[0]; 3], |_, _, _| least == 0);
    }
    let lowest = least.trailing_zeros() as usize;
    let step = |place: usize, bit: bool, so_far: bool| {
        if least >> place & 1 == 1 { bit && so_far } else { bit || so_far }
    };
    (lowest + 1..number.bits.len()).step_by(2).fold(number.bits[lowest], |so_far, place| {
        let higher = number.bits.get(place + 1);
        builder.logic(
            [so_far, number.bits[place], *higher.unwrap_or(&so_far)],
            |so_far, bit, next_bit| {
                let so_far = step(place, bit, so_far);
                if higher.is_some() { step(place + 1, next_bit, so_far) } else { so_far }
            },
        )
    })
}
