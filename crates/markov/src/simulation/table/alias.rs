//! Walker's alias method in integers: one uniform draw picks a transition with one comparison.

use statemill_runtime::random::Stream;

use crate::space::{Matrix, State};

/// A draw's bits after its leading ones. Fast paths only compute them when the leading ones tie.
pub const TAIL_BITS: u32 = 64;
/// The most steps that one block of random bits serves.
pub const MAX_STEPS_PER_BLOCK: usize = 8;

/// How a chain's steps use random bits. Even a probability of 1e-20 is honoured.
#[derive(Clone, Copy, Debug)]
pub struct Draws {
    pub leading_bits: u32,
}

impl Draws {
    /// Half a word will do unless a row has so many columns that ties would be common.
    pub fn for_columns(most: usize) -> Self {
        Self { leading_bits: if most <= 64 { 16 } else { 32 } }
    }

    pub fn bits(self) -> u32 {
        self.leading_bits + TAIL_BITS
    }

    pub fn steps_per_block(self) -> usize {
        (128 / self.leading_bits) as usize
    }

    /// The draw for step number `step` (from 0) of `trial`.
    pub fn whole(self, seed: u64, trial: u64, step: u64) -> u128 {
        let per_block = self.steps_per_block() as u64;
        let block = Stream::Steps
            .block(seed, trial, step / per_block)
            .into_iter()
            .fold(0, |bits, word| bits << 32 | u128::from(word));
        let leading =
            block << (step % per_block * u64::from(self.leading_bits)) >> (128 - self.leading_bits);
        leading << TAIL_BITS | u128::from(draw_tail(seed, trial, step))
    }
}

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
pub fn column_count(successors: usize) -> usize {
    successors.next_power_of_two().max(2)
}

/// The columns that sample the row of `state`, built in Vose's way.
pub fn columns(matrix: &Matrix, state: State, draws: Draws) -> Vec<Column> {
    let row = matrix.successors(state);
    let total = 1u128 << draws.bits();
    let count = column_count(row.len());
    let slice = total / count as u128;
    let mut weights = weights(&matrix.weights[matrix.span(state)], total);
    weights.resize(count, 0);
    // A padding column has no weight, so its own successor is never chosen.
    let successor = |index: usize| row[index.min(row.len() - 1)];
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

/// The probabilities as positive integers that sum to `total`.
fn weights(row: &[f64], total: u128) -> Vec<u128> {
    let scale = total as f64;
    let mut weights: Vec<u128> =
        row.iter().map(|weight| ((weight * scale) as u128).max(1)).collect();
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
            let mut matrix = Matrix::with_capacity(0, 0);
            let bits = Draws::for_columns(2);
            (0..).zip(&sizes).for_each(|(to, size)| matrix.push(to, size / sum));
            matrix.end_row();
            let row = &matrix.weights;
            let columns = columns(&matrix, 0, bits);
            let slice = (1u128 << bits.bits()) / columns.len() as u128;
            let mut draws = vec![0; row.len()];
            for (index, column) in (0..).zip(&columns) {
                draws[column.successors[0] as usize] += column.threshold - index * slice;
                draws[column.successors[1] as usize] += (index + 1) * slice - column.threshold;
            }
            for (probability, draws) in row.iter().zip(draws) {
                let share = draws as f64 / 2f64.powi(bits.bits() as i32);
                assert!((share - probability).abs() < 1e-11 * probability + 1e-24);
            }
        });
    }
}
