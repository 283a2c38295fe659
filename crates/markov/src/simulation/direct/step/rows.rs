//! Picking from a row of constant weights, by a binary search in a table.

use statemill_expr::Type;
use statemill_expr::tree::Id;

use super::code::Code;

/// What [`search`] finds.
pub struct Found {
    /// The place of the weight among those of all rows.
    pub place: Id,
    /// The sum of the row.
    pub total: Id,
}

/// Picks by `draw` from the row numbered `row`. No row is empty.
pub fn search<'a>(
    code: &mut Code,
    rows: impl Iterator<Item = &'a [f64]>,
    row: Id,
    draw: Id,
) -> Found {
    let mut starts = vec![0];
    let mut totals = Vec::new();
    let mut bounds = Vec::new();
    let mut widest = 1;
    for weights in rows {
        let mut sum = 0.0;
        // A probability may be a rounding below 0.
        let mut highest = 0f64;
        for weight in weights {
            sum += weight;
            highest = highest.max(sum);
            bounds.push(highest.to_bits());
        }
        starts.push(bounds.len() as u64);
        totals.push(sum.to_bits());
        widest = widest.max(weights.len());
    }
    let [firsts, ends] = [&starts[..starts.len() - 1], &starts[1..]].map(<[u64]>::to_vec);
    let [firsts, ends, totals, bounds] =
        [firsts, ends, totals, bounds].map(|entries| code.builder.table(entries));
    let total = code.builder.look_up(totals, row, Type::F64);
    let end = code.builder.look_up(ends, row, Type::I64);
    let target = code.multiply(draw, total);
    let mut place = code.builder.look_up(firsts, row, Type::I64);
    for power in (0..widest.next_power_of_two().ilog2()).rev() {
        let [stride, short_stride] = [1 << power, (1 << power) - 1].map(|size| code.integer(size));
        let [further, before] = [stride, short_stride].map(|stride| code.add(place, stride));
        let bound = code.builder.look_up(bounds, before, Type::F64);
        let is_inside = code.less(further, end);
        let is_passed = code.at_most(bound, target);
        let moves = code.and(is_inside, is_passed);
        place = code.select(moves, further, place);
    }
    Found { place, total }
}
