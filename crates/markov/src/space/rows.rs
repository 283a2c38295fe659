//! Sparse rows of probabilities or of rates.

use std::ops::Range;

/// A state's number, from 0.
pub type State = u32;

/// A space's rows, each in the order of its targets and without zeros.
pub type Matrix = Rows<f64>;

/// Row after row, with weights of any kind of number.
#[derive(Clone, Debug)]
pub struct Rows<W> {
    pub starts: Vec<usize>,
    pub targets: Vec<State>,
    pub weights: Vec<W>,
}

impl<W: Clone> Rows<W> {
    pub fn with_capacity(rows: usize, entries: usize) -> Self {
        let mut starts = Vec::with_capacity(rows + 1);
        starts.push(0);
        Self { starts, targets: Vec::with_capacity(entries), weights: Vec::with_capacity(entries) }
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn states(&self) -> Range<State> {
        0..self.len() as State
    }

    /// Where the transitions from `state` are in `targets` and `weights`.
    #[inline(always)]
    pub fn span(&self, state: State) -> Range<usize> {
        self.starts[state as usize]..self.starts[state as usize + 1]
    }

    #[inline]
    pub fn successors(&self, state: State) -> &[State] {
        &self.targets[self.span(state)]
    }

    /// A row for arithmetic, which indexes vectors and borrows its numbers.
    #[inline(always)]
    pub fn entries(&self, row: usize) -> impl Iterator<Item = (usize, &W)> {
        let span = self.span(row as State);
        self.targets[span.clone()].iter().map(|&to| to as usize).zip(&self.weights[span])
    }

    /// The length of the longest row.
    pub fn widest(&self) -> usize {
        self.states().map(|state| self.span(state).len()).max().unwrap_or(0)
    }

    /// The operations of one product with a vector.
    pub fn size(&self) -> u64 {
        (self.targets.len() + self.len()) as u64
    }

    /// Adds a transition to the row that is being built.
    #[inline]
    pub fn push(&mut self, to: State, weight: W) {
        self.targets.push(to);
        self.weights.push(weight);
    }

    #[inline]
    pub fn end_row(&mut self) {
        self.starts.push(self.targets.len());
    }

    pub fn transposed(&self) -> Self {
        let mut starts = vec![0; self.len() + 2];
        self.targets.iter().for_each(|&to| starts[to as usize + 2] += 1);
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let mut targets = vec![0; self.targets.len()];
        let mut weights = self.weights.clone();
        for from in 0..self.len() {
            for (to, weight) in self.entries(from) {
                let next = &mut starts[to + 1];
                targets[*next] = from as u32;
                weights[*next] = weight.clone();
                *next += 1;
            }
        }
        starts.pop();
        Self { starts, targets, weights }
    }
}

impl Matrix {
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

    /// Puts the rows of `other` under these.
    pub fn append(&mut self, other: &Self) {
        self.starts.extend(other.starts[1..].iter().map(|end| self.targets.len() + end));
        self.targets.extend(&other.targets);
        self.weights.extend(&other.weights);
    }
}
