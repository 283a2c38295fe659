//! The choices of a decision process: which rows a state has, and what they are called.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use super::rows::{Matrix, State};

/// The place of a row in a matrix.
pub type Row = u32;

/// What the one choice of a state is called if nothing can be done there.
pub const NO_ACTION: &str = "none";

/// The action of each row.
#[derive(Clone, Debug)]
pub struct Actions {
    /// Places in `names`. In a model's space, those of its vectors of synchronisation.
    pub of_rows: Vec<u32>,
    pub names: Vec<String>,
}

impl Actions {
    /// What each of one state's `rows` is called. Those that share an action are numbered.
    pub fn labels(&self, rows: Range<usize>) -> Vec<Cow<'_, str>> {
        let names = self.of_rows[rows].iter().map(|&action| &*self.names[action as usize]);
        let mut counts = hashbrown::HashMap::<&str, [usize; 2]>::new();
        for name in names.clone().filter(|_| names.len() > 1) {
            counts.entry(name).or_default()[0] += 1;
        }
        let label = |name| match counts.get_mut(name) {
            Some([count, seen]) if *count > 1 => {
                *seen += 1;
                format!("{name}#{seen}").into()
            }
            _ => Cow::Borrowed(name),
        };
        names.map(label).collect()
    }
}

/// Where the choices of each state may lead, without any weights.
#[derive(Clone, Copy)]
pub struct Graph<'a> {
    /// Where each state's rows start. Without them, a state has the one row of its own number.
    pub choices: Option<&'a [Row]>,
    pub starts: &'a [usize],
    pub targets: &'a [State],
}

impl<'a> From<&'a Matrix> for Graph<'a> {
    fn from(matrix: &'a Matrix) -> Self {
        Self { choices: None, starts: &matrix.starts, targets: &matrix.targets }
    }
}

impl<'a> From<&'a Arc<Matrix>> for Graph<'a> {
    fn from(matrix: &'a Arc<Matrix>) -> Self {
        Self::from(&**matrix)
    }
}

impl<'a> Graph<'a> {
    /// The number of states.
    pub fn len(self) -> usize {
        self.choices.map_or(self.starts.len(), <[_]>::len) - 1
    }

    pub fn states(self) -> Range<State> {
        0..self.len() as State
    }

    #[inline(always)]
    pub fn rows(self, state: State) -> Range<usize> {
        let state = state as usize;
        self.choices.map_or(state..state + 1, |rows| rows[state] as usize..rows[state + 1] as usize)
    }

    /// The state that has `row`.
    pub fn owner(self, row: usize) -> State {
        self.choices.map_or(row, |rows| rows.partition_point(|&own| own as usize <= row) - 1)
            as State
    }

    #[inline(always)]
    pub fn targets(self, row: usize) -> &'a [State] {
        &self.targets[self.starts[row]..self.starts[row + 1]]
    }

    /// The targets of all the choices of `state`.
    #[inline(always)]
    pub fn successors(self, state: State) -> &'a [State] {
        let rows = self.rows(state);
        &self.targets[self.starts[rows.start]..self.starts[rows.end]]
    }

    /// Where each level of a search from the first `roots` states ends, which is after the last state
    /// that the one before leads to. Where the states are in another order, the last level has the rest.
    pub fn level_ends(self, roots: usize) -> Vec<usize> {
        let (mut first, mut ends) = (0, vec![roots]);
        while let Some(&end) = ends.last().filter(|&&end| end < self.len()) {
            let rows = self.rows(first as State).start..self.rows(end as State - 1).end;
            let farthest = rows.filter_map(|row| self.targets(row).last()).max();
            let next = farthest.map(|&state| state as usize + 1).filter(|&next| next > end);
            ends.push(next.unwrap_or(self.len()));
            first = end;
        }
        ends
    }
}
