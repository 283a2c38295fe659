//! A sparse stochastic matrix.

use std::ops::Range;

/// A state's number, from 0.
pub type State = u32;

/// Row after row, each in the order of its destinations, without zeros.
#[derive(Clone, Debug)]
pub struct Matrix {
    starts: Vec<usize>,
    pub targets: Vec<State>,
    pub probabilities: Vec<f64>,
}

impl Default for Matrix {
    fn default() -> Self {
        Self { starts: vec![0], targets: Vec::new(), probabilities: Vec::new() }
    }
}

impl Matrix {
    pub fn states(&self) -> Range<State> {
        0..self.len() as State
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where the transitions from `state` are in `targets` and `probabilities`.
    #[inline]
    pub fn span(&self, state: State) -> Range<usize> {
        self.starts[state as usize]..self.starts[state as usize + 1]
    }

    #[inline]
    pub fn successors(&self, state: State) -> &[State] {
        &self.targets[self.span(state)]
    }

    pub fn row(&self, state: State) -> impl ExactSizeIterator<Item = (State, f64)> + Clone {
        self.span(state).map(|place| (self.targets[place], self.probabilities[place]))
    }

    /// Adds a transition to the row that is being built.
    #[inline]
    pub fn push(&mut self, to: State, probability: f64) {
        self.targets.push(to);
        self.probabilities.push(probability);
    }

    #[inline]
    pub fn end_row(&mut self) {
        self.starts.push(self.targets.len());
    }

    /// Puts the rows of `other` under these.
    pub fn append(&mut self, other: &Self) {
        self.starts.extend(other.starts[1..].iter().map(|end| self.targets.len() + end));
        self.targets.extend(&other.targets);
        self.probabilities.extend(&other.probabilities);
    }
}
