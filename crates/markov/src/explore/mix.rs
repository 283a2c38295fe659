//! From the choices of some states to their rows in a chain.
//!
//! In discrete time a state's choices are equally likely, and in continuous time they race. A state
//! that has none stays where it is.

use std::ops::Range;

use statemill_runtime::Result;

use super::choices::{Choices, Firing};
use crate::model::Model;
use crate::space::{Matrix, State};

/// The outcomes of some states, before equal ones are merged.
#[derive(Default)]
pub struct Successors {
    pub valuations: Vec<u64>,
    weights: Vec<f64>,
    /// Where each state's outcomes end.
    ends: Vec<usize>,
    /// The places of the states in which no command fires.
    pub deadlocks: Vec<usize>,
}

/// The successors of the states in `block`, which have these `choices`.
///
/// The order of the outcomes numbers the states, and that of the factors rounds the weights. Seeds
/// and checkpoints depend on both.
pub fn mix(model: &Model, choices: &Choices, block: &[u64]) -> Result<Successors> {
    let mut successors = Successors::default();
    let is_continuous = model.is_continuous();
    for (place, state) in block.chunks(model.variables.words).enumerate() {
        let share = if is_continuous { 1.0 } else { 1.0 / choices.count(place) };
        let start = successors.weights.len();
        for group in choices.groups(place) {
            let first = successors.weights.len();
            successors.push(state, share);
            for alternatives in choices.modules(group) {
                successors.branch(choices, alternatives, state, first)?;
            }
        }
        if successors.weights.len() == start {
            successors.push(state, 1.0);
            successors.deadlocks.push(place);
        }
        successors.ends.push(successors.weights.len());
    }
    Ok(successors)
}

impl Successors {
    #[inline]
    fn push(&mut self, state: &[u64], weight: f64) {
        self.valuations.extend(state.iter().copied());
        self.weights.push(weight);
    }

    /// Replaces each outcome from `first` on by one for each update of the `alternatives`.
    fn branch(
        &mut self,
        choices: &Choices,
        alternatives: &[Firing],
        state: &[u64],
        first: usize,
    ) -> Result<()> {
        let earlier = first..self.weights.len();
        let words = state.len();
        let mut in_place = None;
        for firing in alternatives {
            for update in choices.updates(*firing, state)? {
                // The last update changes the earlier outcomes themselves, and the others copies of them.
                if let Some((weight, flips)) = in_place.replace(update) {
                    let copies = self.weights.len();
                    self.weights.extend_from_within(earlier.clone());
                    self.valuations.extend_from_within(first * words..earlier.end * words);
                    self.change(copies..copies + earlier.len(), words, weight, flips);
                }
            }
        }
        match in_place {
            Some((weight, flips)) => self.change(earlier, words, weight, flips),
            // All the rates are 0.
            None => {
                self.weights.truncate(first);
                self.valuations.truncate(first * words);
            }
        }
        Ok(())
    }

    #[inline]
    fn change(
        &mut self,
        outcomes: Range<usize>,
        words: usize,
        factor: f64,
        flips: impl Iterator<Item = (usize, u64)>,
    ) {
        self.weights[outcomes.clone()].iter_mut().for_each(|weight| *weight *= factor);
        for (word, flip) in flips {
            outcomes.clone().for_each(|outcome| self.valuations[outcome * words + word] ^= flip);
        }
    }

    /// Their rows, given that `targets` are their numbers.
    pub fn rows(&self, targets: &[State]) -> Matrix {
        let mut matrix = Matrix::with_capacity(self.ends.len(), targets.len());
        let mut order = Vec::new();
        let mut first = 0;
        for &end in &self.ends {
            order.clear();
            order.extend(
                (first..end).map(|outcome| u64::from(targets[outcome]) << 32 | outcome as u64),
            );
            order.sort_unstable();
            for same in order.chunk_by(|a, b| a >> 32 == b >> 32) {
                matrix.push(
                    (same[0] >> 32) as State,
                    same.iter().map(|&key| self.weights[key as u32 as usize]).sum(),
                );
            }
            matrix.end_row();
            first = end;
        }
        matrix
    }
}
