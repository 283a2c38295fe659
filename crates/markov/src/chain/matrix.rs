//! A sparse matrix of probabilities or of rates.

use std::ops::Range;

/// A state's number, from 0.
pub type State = u32;

/// Row after row, each in the order of its destinations, without zeros.
#[derive(Clone, Debug)]
pub struct Matrix {
    starts: Vec<usize>,
    pub targets: Vec<State>,
    pub weights: Vec<f64>,
}

impl Default for Matrix {
    fn default() -> Self {
        Self { starts: vec![0], targets: Vec::new(), weights: Vec::new() }
    }
}

impl Matrix {
    pub fn with_capacity(entries: usize) -> Self {
        let targets = Vec::with_capacity(entries);
        Self { starts: vec![0], targets, weights: Vec::with_capacity(entries) }
    }

    pub fn states(&self) -> Range<State> {
        0..self.len() as State
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    /// Where the transitions from `state` are in `targets` and `weights`.
    #[inline]
    pub fn span(&self, state: State) -> Range<usize> {
        self.starts[state as usize]..self.starts[state as usize + 1]
    }

    #[inline]
    pub fn successors(&self, state: State) -> &[State] {
        &self.targets[self.span(state)]
    }

    pub fn row(&self, state: State) -> impl ExactSizeIterator<Item = (State, f64)> + Clone {
        self.span(state).map(|place| (self.targets[place], self.weights[place]))
    }

    /// Where the transition is in `targets` and `weights`, if there is one.
    pub fn find(&self, from: State, to: State) -> Option<usize> {
        Some(self.span(from).start + self.successors(from).binary_search(&to).ok()?)
    }

    /// Whether the row that is being built has no transition yet.
    pub fn is_row_empty(&self) -> bool {
        self.starts[self.len()] == self.targets.len()
    }

    /// Adds a transition to the row that is being built.
    #[inline]
    pub fn push(&mut self, to: State, weight: f64) {
        self.targets.push(to);
        self.weights.push(weight);
    }

    #[inline]
    pub fn end_row(&mut self) {
        self.starts.push(self.targets.len());
    }

    /// Puts the rows of `other` under these.
    pub fn append(&mut self, other: &Self) {
        self.starts.extend(other.starts[1..].iter().map(|end| self.targets.len() + end));
        self.targets.extend(&other.targets);
        self.weights.extend(&other.weights);
    }
}
