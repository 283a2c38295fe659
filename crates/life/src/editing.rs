//! Moving, turning and combining patterns.

use std::sync::Arc;

use statemill_runtime::{Error, Result, memory};

use crate::cells::{Cells, MAX_COORDINATE, Run, RunList, Store};
use crate::pattern::{Header, Pattern, too_far};

impl Pattern {
    /// The pattern moved `right` and `down`.
    ///
    /// ```
    /// use statemill_life::Pattern;
    ///
    /// let glider = Pattern::from_apgcode("xq4_153")?;
    /// let pair = glider.union(&glider.rotate(1)?.shift(9, 0)?)?;
    /// assert!(pair.difference(&glider)?.shift(-9, 0)?.rotate(-1)?.has_same_cells(&glider)?);
    /// # Ok::<(), statemill_runtime::Error>(())
    /// ```
    pub fn shift(&self, right: i128, down: i128) -> Result<Self> {
        let by = [right, down].map(|by| by.clamp(-4 * MAX_COORDINATE, 4 * MAX_COORDINATE));
        let cells = self.cells_on_own_grid()?.moved(by);
        if cells.is_too_far() {
            return Err(Error::limit(too_far()));
        }
        Ok(self.with_cells(cells))
    }

    /// The pattern after this many quarter turns clockwise about the cell (0, 0).
    pub fn rotate(&self, quarter_turns: i32) -> Result<Self> {
        match quarter_turns.rem_euclid(4) {
            0 => self.shift(0, 0),
            1 => self.transpose()?.flip_x(),
            2 => self.flip_x()?.flip_y(),
            _ => self.transpose()?.flip_y(),
        }
    }

    /// The mirror image in which left and right change places. Column 0 stays.
    pub fn flip_x(&self) -> Result<Self> {
        let mirrored = |run: Run| Run { x: 1 - run.x - i128::from(run.len), ..run };
        self.with_runs(self.runs()?.into_iter().map(mirrored).collect())
    }

    /// The mirror image in which top and bottom change places. Row 0 stays.
    pub fn flip_y(&self) -> Result<Self> {
        self.with_runs(self.runs()?.into_iter().map(|run| Run { y: -run.y, ..run }).collect())
    }

    /// The mirror image in which rows become columns.
    pub fn transpose(&self) -> Result<Self> {
        let cells = |Run { x, y, len, state }| {
            (x..x + i128::from(len)).map(move |x| Run { x: y, y: x, len: 1, state })
        };
        self.with_runs(self.runs()?.into_iter().flat_map(cells).collect())
    }

    /// The cells of both. It is an error if they put two states in one place.
    pub fn union(&self, other: &Self) -> Result<Self> {
        self.combine(other, |own, others| {
            (own == others || own.min(others) == 0).then_some(own.max(others))
        })
    }

    /// The cells of this pattern where `other` has a cell too.
    pub fn intersection(&self, other: &Self) -> Result<Self> {
        self.combine(other, |own, others| Some(if others == 0 { 0 } else { own }))
    }

    /// The cells of this pattern where `other` has none.
    pub fn difference(&self, other: &Self) -> Result<Self> {
        self.combine(other, |own, others| Some(if others == 0 { own } else { 0 }))
    }

    /// The cells of either pattern where the other has none.
    pub fn symmetric_difference(&self, other: &Self) -> Result<Self> {
        self.combine(other, |own, others| Some(if own.min(others) == 0 { own | others } else { 0 }))
    }

    /// `merge` makes one state of the two in a place, unless they clash.
    fn combine(&self, other: &Self, merge: impl Fn(u8, u8) -> Option<u8>) -> Result<Self> {
        let ruling = match (self.header.rule.clone()?, other.header.rule.clone()?) {
            (Some(own), Some(others)) if own.to_string() != others.to_string() => {
                return Err(Error::input(format!(
                    "a pattern in `{own}` cannot be combined with one in `{others}`"
                )));
            }
            (None, Some(_)) => other,
            _ => self,
        };
        // The places where a side's state changes. A run's end comes before the next one's start.
        let mut changes = Vec::new();
        for (side, pattern) in [self, other].into_iter().enumerate() {
            for Run { x, y, len, state } in pattern.runs()? {
                changes.extend([(y, x, state, side), (y, x + i128::from(len), 0, side)]);
            }
        }
        changes.sort_unstable();
        let mut states = [0; 2];
        let mut runs = Vec::new();
        for &[(y, x, state, side), (_, end, ..)] in changes.array_windows() {
            states[side] = state;
            if states == [0; 2] || end == x {
                continue;
            }
            let state = merge(states[0], states[1]).ok_or_else(|| {
                let [own, others] = states;
                Error::input(format!("the cell at {x},{y} is in both state {own} and {others}"))
            })?;
            runs.extend((state != 0).then_some(Run { x, y, len: (end - x) as u64, state }));
        }
        ruling.with_runs(runs)
    }

    fn runs(&self) -> Result<Vec<Run>> {
        let cells = self.cells_on_own_grid()?;
        let population = cells.population();
        // Each cell may become a run, and each run two changes.
        let bytes = population.to_u128().unwrap_or(u128::MAX);
        let bytes = bytes.saturating_mul(3 * size_of::<Run>() as u128);
        memory::require(&format!("editing {population} cells"), bytes)?;
        let mut runs = Vec::new();
        cells.for_each_run(|run| {
            runs.push(run);
            Ok(())
        })?;
        Ok(runs)
    }

    /// `runs` may be in any order, but may not overlap.
    fn with_runs(&self, mut runs: Vec<Run>) -> Result<Self> {
        runs.sort_unstable_by_key(|run| (run.y, run.x));
        let joins =
            |a: &Run, b: &Run| (a.y, a.x + i128::from(a.len), a.state) == (b.y, b.x, b.state);
        let mut list = RunList::default();
        for pieces in runs.chunk_by(joins) {
            list.push(Run { len: pieces.iter().map(|piece| piece.len).sum(), ..pieces[0] })?;
        }
        Ok(self.with_cells(Store::Runs(Arc::new(list)).into()))
    }

    fn with_cells(&self, cells: Cells) -> Self {
        Self { cells, header: Header { corner: Some([0; 2]), ..self.header.clone() } }
    }
}
