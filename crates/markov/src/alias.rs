//! Walker's alias method in integers: one uniform draw picks a transition with one comparison.

use statemill_runtime::random::Stream;

use crate::chain::{State, Transition};

/// A step is decided by a draw of this many bits, so even a probability of 1e-20 is honoured.
pub const DRAW_BITS: u32 = 96;
/// The bits after the leading 32. Fast paths only compute them when the leading ones tie.
pub const TAIL_BITS: u32 = 64;
/// A block of random bits holds the leading bits of this many steps.
pub const STEPS_PER_BLOCK: usize = 4;

/// One of a power of two of equal slices of the draws, split between at most two successors.
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// Draws below this go to the first successor, and the rest of the slice to the second.
    pub threshold: u128,
    pub successors: [State; 2],
}

/// The trailing bits of the draw for step number `step` (from 0) of `trial`.
pub fn draw_tail(seed: u64, trial: u64, step: u64) -> u64 {
    let [high, low, ..] = Stream::StepTails.block(seed, trial, step);
    u64::from(high) << 32 | u64::from(low)
}

/// At least two, so that the shift that picks a column is less than a word.
pub fn column_count(row: &[Transition]) -> usize {
    row.len().next_power_of_two().max(2)
}

/// The columns that sample `row`, built in Vose's way.
pub fn columns(row: &[Transition]) -> Vec<Column> {
    let count = column_count(row);
    let slice = (1u128 << DRAW_BITS) / count as u128;
    let mut weights = weights(row);
    weights.resize(count, 0);
    // A padding column has no weight, so its own successor is never chosen.
    let successor = |index: usize| row[index.min(row.len() - 1)].to;
    let mut columns: Vec<Column> = (0..count)
        .map(|index| Column { threshold: index as u128 * slice, successors: [successor(index); 2] })
        .collect();
    let (mut light, mut heavy): (Vec<_>, Vec<_>) =
        (0..count).partition(|&index| weights[index] < slice);
    while let Some(index) = light.pop() {
        let donor = *heavy.last().expect("the weights average to one slice");
        columns[index].threshold += weights[index];
        columns[index].successors[1] = successor(donor);
        weights[donor] -= slice - weights[index];
        if weights[donor] < slice {
            light.extend(heavy.pop());
        }
    }
    columns
}

/// The probabilities as positive integers that sum to `2^DRAW_BITS`.
fn weights(row: &[Transition]) -> Vec<u128> {
    let total = 1u128 << DRAW_BITS;
    let mut weights: Vec<u128> = row
        .iter()
        .map(|transition| ((transition.probability * total as f64) as u128).max(1))
        .collect();
    // Rounding is left to the largest weight, beside which it is smallest.
    let sum: u128 = weights.iter().sum();
    let largest = weights.iter_mut().max().expect("a row is not empty");
    *largest = *largest + total - sum;
    weights
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use statemill_runtime::testing::for_all;

    use super::*;

    #[test]
    fn each_successor_gets_its_probability_of_the_draws() {
        let magnitudes = prop::collection::vec((1.0..10.0f64, 0..15i32), 1..40);
        for_all(300, magnitudes, |magnitudes| {
            let sizes: Vec<f64> =
                magnitudes.iter().map(|&(size, zeros)| size / 10f64.powi(zeros)).collect();
            let sum: f64 = sizes.iter().sum();
            let row: Vec<_> = (0..)
                .zip(&sizes)
                .map(|(to, size)| Transition { to, probability: size / sum })
                .collect();
            let columns = columns(&row);
            let slice = (1u128 << DRAW_BITS) / columns.len() as u128;
            let mut draws = vec![0; row.len()];
            for (index, column) in (0..).zip(&columns) {
                draws[column.successors[0] as usize] += column.threshold - index * slice;
                draws[column.successors[1] as usize] += (index + 1) * slice - column.threshold;
            }
            for (transition, draws) in row.iter().zip(draws) {
                let share = draws as f64 / 2f64.powi(DRAW_BITS as i32);
                assert!((share / transition.probability - 1.0).abs() < 1e-11);
            }
        });
    }
}
