//! Adders and comparators for the total of a wide neighbourhood.

use std::collections::HashMap;

use super::{Builder, CARRY, SUM, Wire};
use crate::rule::weights::{Total, Weights};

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

/// Whether `total`, which must suit gates, accepts the cells that `cell` says count.
pub fn test_total(builder: &mut Builder, cell: Wire, total: &Total) -> Wire {
    let sum = neighbourhood_total(builder, cell, &total.weights);
    let [birth, survival] = total.accepted.each_ref().map(|ranges| {
        let never = builder.gate(0, [cell; 3]);
        ranges.iter().fold(never, |so_far, range| {
            let [enough, too_many] = [*range.start(), range.end() + 1]
                .map(|least| at_least(builder, &sum, least.max(0) as u32));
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

/// Adds the columns from the lightest to the heaviest. Equal ones share a sum, and each grows from
/// the one before if it holds all of that.
fn neighbourhood_total(builder: &mut Builder, cell: Wire, weights: &Weights) -> Number {
    let [across, down] = weights.reach;
    let column_at = |dx: i32| (-down..=down).map(|dy| weights.at(dx, dy)).collect::<Vec<_>>();
    let columns: Vec<_> = (-across..=across).map(column_at).collect();
    let mut distinct: Vec<_> = columns.iter().collect();
    distinct.sort_by_cached_key(|&column| (column.iter().sum::<i32>(), column));
    distinct.dedup();

    let mut rows = Windows::new(Number { bits: vec![cell], max: 1 }, (0, 1));
    let mut lighter: Option<(&Vec<i32>, Number)> = None;
    let mut total = None;
    for column in distinct.into_iter().filter(|column| column.iter().any(|&weight| weight > 0)) {
        let mut added = column.clone();
        let mut terms = Vec::new();
        if let Some((part, sum)) =
            lighter.filter(|(part, _)| part.iter().zip(column).all(|(a, b)| a <= b))
        {
            added.iter_mut().zip(part).for_each(|(weight, held)| *weight -= held);
            terms.push((sum, 0));
        }
        terms.extend(rows.weighted(builder, &added));
        let sum = add_shifted(builder, &terms);

        let places: Vec<_> = columns.iter().map(|other| i32::from(other == column)).collect();
        let mut terms = Vec::from_iter(total.map(|total| (total, 0)));
        terms.extend(Windows::new(sum.clone(), (1, 0)).weighted(builder, &places));
        total = Some(add_shifted(builder, &terms));
        lighter = Some((column, sum));
    }
    total.unwrap_or_else(|| Number { bits: vec![builder.gate(0, [cell; 3])], max: 0 })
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

    /// Terms for [`add_shifted`] that give the cells of a centred line their `weights`.
    fn weighted(&mut self, builder: &mut Builder, weights: &[i32]) -> Vec<(Number, usize)> {
        let (dx, dy) = self.direction;
        let mut terms = Vec::new();
        let mut start = -(weights.len() as i32 / 2);
        for run in weights.chunk_by(i32::eq) {
            for shift in (0..i32::BITS as usize).filter(|shift| run[0] >> shift & 1 == 1) {
                terms.push((self.sum(builder, run.len() as i32).at(dx * start, dy * start), shift));
            }
            start += run.len() as i32;
        }
        terms
    }

    fn sum(&mut self, builder: &mut Builder, length: i32) -> Number {
        if !self.sums.contains_key(&length) {
            let half = self.sum(builder, length / 2);
            let (dx, dy) = self.direction;
            let mut terms = vec![half.at(dx * (length / 2), dy * (length / 2)), half];
            terms.extend(
                (length % 2 == 1).then(|| self.sums[&1].at(dx * (length - 1), dy * (length - 1))),
            );
            let terms: Vec<_> = terms.into_iter().map(|term| (term, 0)).collect();
            self.sums.insert(length, add_shifted(builder, &terms));
        }
        self.sums[&length].clone()
    }
}

/// The sum of some numbers, each times a power of two. Full adders take three bits of one weight
/// at a time, until one of each weight is left.
fn add_shifted(builder: &mut Builder, terms: &[(Number, usize)]) -> Number {
    let max: u32 = terms.iter().map(|(term, shift)| term.max << shift).sum();
    let mut bits = Vec::new();
    let mut carries = Vec::new();
    for weight in 0..=max.ilog2() as usize {
        let mut pending = std::mem::take(&mut carries);
        let bit_of =
            |(term, shift): &(Number, usize)| term.bits.get(weight.checked_sub(*shift)?).copied();
        pending.extend(terms.iter().filter_map(bit_of));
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
        bits.push(pending.pop().unwrap_or_else(|| builder.gate(0, [terms[0].0.bits[0]; 3])));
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
