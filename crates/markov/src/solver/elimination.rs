//! Eliminating states one by one, without a subtraction (Grassmann, Taksar and Heyman, 1985).
//!
//! Every result is a ratio of polynomials that have positive terms and one factor from each row.
//! So a relative change of e in one row moves it by at most 2e, which bounds the rounding error.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashMap;
use rayon::prelude::*;
use statemill_runtime::Result;

use super::Solver;
use super::number::{Number, row_error, sum};
use super::system::System;

/// Once one entry in this many is filled, a full matrix is quicker.
const DENSE_RATIO: usize = 12;
/// And an operation on it is about this much cheaper.
const DENSE_DISCOUNT: u64 = 32;
const ENTRIES_PER_THREAD: usize = 1 << 15;

/// What is kept of each eliminated state.
#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// Where it leads, for values.
    Rows,
    /// What leads to it, for the stationary distribution.
    Columns,
}

/// What a state's row holds beside its transitions. The steps only show whether underflow matters.
#[derive(Clone)]
struct Margin<N> {
    exit: N,
    gain: N,
    steps: N,
}

impl<N: Number> Margin<N> {
    fn absorb(&mut self, share: &N, other: &Self) {
        self.exit = self.exit.plus(&share.times(&other.exit));
        self.gain = self.gain.plus(&share.times(&other.gain));
        self.steps = self.steps.plus(&share.times(&other.steps));
    }
}

enum Remaining<N> {
    Sparse {
        rows: Vec<HashMap<u32, N>>,
        /// The states that lead to each state, or once did, and how many still do.
        sources: Vec<(Vec<u32>, usize)>,
        /// By the fill that each would cause. Stale entries are skipped.
        cheapest: BinaryHeap<Reverse<(usize, u32)>>,
    },
    /// The last of `states` goes next. Each row has a column for each state.
    Dense { states: Vec<u32>, rows: Vec<Vec<N>> },
}

pub struct Elimination<N> {
    keep: Keep,
    remaining: Remaining<N>,
    margins: Vec<Margin<N>>,
    is_gone: Vec<bool>,
    /// The eliminated states in order, each with its row or its column.
    pivots: Vec<(u32, Vec<(u32, N)>)>,
    entries: usize,
    kept_entries: usize,
    error: f64,
}

impl<N: Number> Elimination<N> {
    pub fn new(system: &System<N>, keep: Keep, solver: &Solver<N>) -> Result<Self> {
        let (states, entries) = (system.rows.len(), system.transitions() as usize);
        require_room::<N>(solver, entries, 0)?;
        let mut sources = vec![(Vec::new(), 0); states];
        for (from, row) in (0..).zip(&system.rows) {
            for &(to, _) in row {
                sources[to as usize].0.push(from);
                sources[to as usize].1 += 1;
            }
        }
        let rows: Vec<HashMap<_, _>> =
            system.rows.iter().map(|row| row.iter().cloned().collect()).collect();
        let cheapest = (0..states)
            .map(|state| Reverse((sources[state].1 * rows[state].len(), state as u32)))
            .collect();
        let margin = |(exit, gain): (&N, &N)| Margin {
            exit: exit.clone(),
            gain: gain.clone(),
            steps: N::of(1.0),
        };
        Ok(Self {
            keep,
            remaining: Remaining::Sparse { rows, sources, cheapest },
            margins: system.exits.iter().zip(&system.gains).map(margin).collect(),
            is_gone: vec![false; states],
            pivots: Vec::new(),
            entries,
            kept_entries: 0,
            error: 0.0,
        })
    }

    /// Works for about `operations`. Returns whether all states are gone.
    pub fn advance(&mut self, solver: &Solver<N>, operations: u64) -> Result<bool> {
        let mut spent = 0;
        while spent < operations && self.pivots.len() < self.margins.len() {
            solver.monitor.check()?;
            self.densify_if_due(solver);
            spent += self.eliminate_next(solver);
            require_room::<N>(solver, self.entries, self.kept_entries)?;
        }
        solver.spend(spent);
        Ok(self.pivots.len() == self.margins.len())
    }

    fn densify_if_due(&mut self, solver: &Solver<N>) {
        let left = self.margins.len() - self.pivots.len();
        let Remaining::Sparse { rows, .. } = &mut self.remaining else { return };
        if self.entries * DENSE_RATIO < left * left
            || require_room::<N>(solver, 0, self.kept_entries + left * left).is_err()
        {
            return;
        }
        let states: Vec<u32> =
            (0..).zip(&self.is_gone).filter(|(_, gone)| !**gone).map(|(state, _)| state).collect();
        let densify = |&state: &u32| {
            let mut row = vec![N::of(0.0); left];
            for (to, probability) in std::mem::take(&mut rows[state as usize]) {
                row[states.partition_point(|&earlier| earlier < to)] = probability;
            }
            row
        };
        let rows = states.iter().map(densify).collect();
        (self.remaining, self.entries) = (Remaining::Dense { states, rows }, 0);
    }

    /// Returns the operations that it took.
    fn eliminate_next(&mut self, solver: &Solver<N>) -> u64 {
        let (state, mut row) = self.take_row();
        self.is_gone[state as usize] = true;
        let Margin { exit, gain, steps } = self.margins[state as usize].clone();
        let total = exit.plus(&sum(0..row.len(), &|place| row[place].1.clone()));
        // Only the last state of a closed component has nowhere to go.
        let total = if total.is_zero() && self.keep == Keep::Columns && row.is_empty() {
            N::of(1.0)
        } else {
            total
        };
        let margin =
            Margin { exit: exit.over(&total), gain: gain.over(&total), steps: steps.over(&total) };
        row.iter_mut().for_each(|(_, probability)| *probability = probability.over(&total));
        let (mut column, discount) = match self.remaining {
            Remaining::Sparse { .. } => (self.bypass_sparsely(state, &row), 1),
            Remaining::Dense { .. } => (self.bypass_densely(solver, &row), DENSE_DISCOUNT),
        };
        column
            .iter()
            .for_each(|(source, share)| self.margins[*source as usize].absorb(share, &margin));
        column.iter_mut().for_each(|(_, share)| *share = share.over(&total));
        self.margins[state as usize] = margin;
        self.error +=
            2.0 * (column.len() + 2) as f64 * row_error::<N>(row.len().max(column.len()) + 1);
        let operations = ((column.len() + 1) * (row.len() + 1)) as u64 / discount + 1;
        let kept = if self.keep == Keep::Rows { row } else { column };
        self.kept_entries += kept.len();
        self.pivots.push((state, kept));
        operations
    }

    fn take_row(&mut self) -> (u32, Vec<(u32, N)>) {
        match &mut self.remaining {
            Remaining::Dense { states, rows } => {
                let (state, row) = states.pop().zip(rows.pop()).expect("a state is left");
                (state, states.iter().copied().zip(row).collect())
            }
            Remaining::Sparse { rows, sources, cheapest } => loop {
                let Reverse((cost, state)) = cheapest.pop().expect("a state is left");
                let row = &mut rows[state as usize];
                if !self.is_gone[state as usize] && cost == sources[state as usize].1 * row.len() {
                    let mut row = Vec::from_iter(std::mem::take(row));
                    row.sort_unstable_by_key(|&(to, _)| to);
                    return (state, row);
                }
            },
        }
    }

    /// Sends what led to `state` on along `row`. Returns what that was.
    fn bypass_sparsely(&mut self, state: u32, row: &[(u32, N)]) -> Vec<(u32, N)> {
        let Remaining::Sparse { rows, sources, cheapest } = &mut self.remaining else {
            unreachable!("it is sparse")
        };
        let leading = std::mem::take(&mut sources[state as usize].0).into_iter();
        let column: Vec<_> = leading
            .filter_map(|source| Some((source, rows[source as usize].remove(&state)?)))
            .collect();
        for (source, share) in &column {
            for (to, probability) in row.iter().filter(|(to, _)| to != source) {
                let entry = rows[*source as usize].entry(*to).or_insert_with(|| {
                    sources[*to as usize].0.push(*source);
                    sources[*to as usize].1 += 1;
                    self.entries += 1;
                    N::of(0.0)
                });
                *entry = entry.plus(&share.times(probability));
            }
        }
        self.entries -= row.len() + column.len();
        row.iter().for_each(|&(to, _)| sources[to as usize].1 -= 1);
        let changed = row.iter().chain(&column).map(|&(other, _)| other);
        cheapest.extend(
            changed.map(|other| {
                Reverse((sources[other as usize].1 * rows[other as usize].len(), other))
            }),
        );
        column
    }

    fn bypass_densely(&mut self, solver: &Solver<N>, row: &[(u32, N)]) -> Vec<(u32, N)> {
        let Remaining::Dense { states, rows } = &mut self.remaining else {
            unreachable!("it is dense")
        };
        let onward: Vec<N> = row.iter().map(|(_, probability)| probability.clone()).collect();
        let bypass = |(&source, own): (&u32, &mut Vec<N>)| {
            let share = own.pop().filter(|share| !share.is_zero())?;
            own.iter_mut()
                .zip(&onward)
                .for_each(|(entry, probability)| *entry = entry.plus(&share.times(probability)));
            Some((source, share))
        };
        if row.len() * row.len() < ENTRIES_PER_THREAD {
            return states.iter().zip(rows).filter_map(bypass).collect();
        }
        solver.cpu.in_parallel(|| {
            states
                .par_iter()
                .zip(rows)
                .with_min_len(ENTRIES_PER_THREAD / row.len())
                .filter_map(bypass)
                .collect()
        })
    }

    /// Each state's `start`, plus what was kept of it times the results of the later states.
    fn substitute(&self, start: impl Fn(u32) -> N) -> Vec<N> {
        let mut results = vec![N::of(0.0); self.margins.len()];
        for (state, kept) in self.pivots.iter().rev() {
            let later =
                sum(0..kept.len(), &|place| kept[place].1.times(&results[kept[place].0 as usize]));
            results[*state as usize] = start(*state).plus(&later);
        }
        results
    }

    /// The states' values and a bound on their relative error, once all are gone.
    pub fn values(self) -> (Vec<N>, f64) {
        let is_safe = self
            .substitute(|state| self.margins[state as usize].steps.clone())
            .iter()
            .all(N::is_moderate);
        let values = self.substitute(|state| self.margins[state as usize].gain.clone());
        (values, if is_safe { self.error } else { f64::INFINITY })
    }

    /// The same for the stationary distribution of a closed component.
    pub fn distribution(self) -> (Vec<N>, f64) {
        let last = self.pivots[self.pivots.len() - 1].0;
        let weights = self.substitute(|state| N::of((state == last).into()));
        let total = sum(0..weights.len(), &|state| weights[state].clone());
        let is_safe = self.margins.iter().all(|margin| margin.steps.is_moderate());
        let error = if is_safe { 2.0 * self.error } else { f64::INFINITY };
        (weights.iter().map(|weight| weight.over(&total)).collect(), error)
    }
}

/// An entry of a hash table, with its spare room and its source, takes about three plain ones.
fn require_room<N: Number>(solver: &Solver<N>, hashed: usize, plain: usize) -> Result<()> {
    if solver.memory.allows(((3 * hashed + plain) * size_of::<(u32, N)>()) as u128) {
        return Ok(());
    }
    Err(solver.memory.refusal(format!("elimination has filled {} entries", hashed + plain)))
}
