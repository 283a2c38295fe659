//! Sparse rows of probabilities or of rates.

use std::ops::Range;

use rayon::prelude::*;
use statemill_runtime::memory::pages::huge;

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
        let mut starts = huge(Vec::with_capacity(rows + 1));
        starts.push(0);
        let targets = huge(Vec::with_capacity(entries));
        Self { starts, targets, weights: huge(Vec::with_capacity(entries)) }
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

    /// Adds a row whose entries may have any order, and may share targets. Their weights are then
    /// added up in that order, on which seeds and checkpoints depend.
    #[inline]
    pub fn push_merged(&mut self, targets: &[State], weights: &[f64], order: &mut Vec<u64>) {
        order.clear();
        order.extend((0..).zip(targets).map(|(place, &to)| u64::from(to) << 32 | place));
        order.sort_unstable();
        for same in order.chunk_by(|a, b| a >> 32 == b >> 32) {
            let weight = same.iter().map(|&key| weights[key as u32 as usize]).sum();
            self.push((same[0] >> 32) as State, weight);
        }
        self.end_row();
    }

    /// Puts the rows of `others` under these. Each is copied by a thread of its own.
    pub fn append(&mut self, others: &[Self]) {
        let mut end = self.targets.len();
        for other in others {
            self.starts.extend(other.starts[1..].iter().map(|own| end + own));
            end += other.targets.len();
        }
        extend_in_parallel(&mut self.targets, others.iter().map(|other| &other.targets[..]));
        extend_in_parallel(&mut self.weights, others.iter().map(|other| &other.weights[..]));
    }
}

fn extend_in_parallel<'a, T: Copy + Send + Sync + 'a>(
    whole: &mut Vec<T>,
    parts: impl Iterator<Item = &'a [T]> + Clone,
) {
    let added = parts.clone().map(<[T]>::len).sum();
    whole.reserve(added);
    let mut room = whole.spare_capacity_mut();
    let pairs = parts.map(|part| (room.split_off_mut(..part.len()).expect("it is reserved"), part));
    Vec::from_iter(pairs)
        .into_par_iter()
        .for_each(|(room, part)| _ = room.write_copy_of_slice(part));
    // SAFETY: the parts have filled just so many elements after the old ones.
    unsafe { whole.set_len(whole.len() + added) };
}
