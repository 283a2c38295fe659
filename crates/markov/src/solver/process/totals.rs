//! The optimum of what is earned until the open states are left, one component at a time.

use statemill_runtime::Result;

use super::backward::{Backward, EndComponents, NOWHERE, Restricted};
use super::part::{Part, STAY};
use crate::number::{Number, row_error, sum};
use crate::property::Optimum;
use crate::solver::qualitative::{Attracting, Joins};
use crate::solver::{Components, Solver, Values};
use crate::space::{Row, State, marked};

pub struct Totals<'a, N: Number> {
    pub solver: &'a Solver<'a, N>,
    /// Its policy gets the best rows.
    pub backward: &'a Backward<'a>,
    pub optimum: Optimum,
    /// Each has a value that is finite and above 0.
    pub open: &'a [bool],
    /// Without them, all the open states are solved.
    pub roots: Option<&'a [State]>,
    /// What each row earns.
    pub gains: Option<&'a [N]>,
    /// A row that may lead to any other state is never taken.
    pub is_finite: Option<&'a [bool]>,
    /// The end components of the rows that earn nothing.
    pub ends: Option<&'a EndComponents>,
    /// What it is worth to stay in one for ever, by its members. Without these, no policy does.
    pub stays: Option<&'a Values<N>>,
}

impl<N: Number> Totals<'_, N> {
    /// Gives the open states their `values`, from those of the others.
    pub fn solve(&self, values: &mut Values<N>) -> Result<()> {
        let graph = self.backward.graph;
        let all = if self.roots.is_none() { marked(self.open) } else { Vec::new() };
        let is_open = |state: State| self.open[state as usize];
        let components = Components::find(graph, is_open, self.roots.unwrap_or(&all));
        let mut places = Vec::new();
        // The states by which an end component is left, and the members of such components.
        let [mut doors, mut leaving] = [0; 2].map(|_| vec![false; graph.len()]);
        for members in components.iter() {
            self.solver.effort.monitor.check()?;
            let stays =
                members.iter().filter_map(|&state| self.stay(state)).map(|(_, error)| error);
            let inherited =
                stays.fold(self.solver.inherited_error(members, &values.errors), f64::max);
            if let &[state] = members {
                values.errors[state as usize] =
                    inherited + self.solve_alone(state, &mut values.values);
                continue;
            }
            let (part, owners) = Part::new(self, members, &values.values, &mut places);
            let (solved, rows, error) = part.solve(&self.solver.effort, self.optimum)?;
            for &member in members {
                let place = places[member as usize] as usize;
                values.values[member as usize] = solved[place].clone();
                values.errors[member as usize] = inherited + error;
                let (row, owner) = owners[rows[place] as usize];
                if row != STAY {
                    self.backward.policy.borrow_mut()[owner as usize] = row;
                    doors[owner as usize] = true;
                    leaving[member as usize] |= self.leader(member) != NOWHERE;
                }
            }
        }
        if let Some(ends) = self.ends.filter(|_| self.roots.is_none()) {
            Restricted(self.backward, &|row| ends.is_inner[row]).attractor(
                &leaving,
                &doors,
                Joins::BySome,
            )?;
        }
        Ok(())
    }

    pub fn leader(&self, state: State) -> State {
        self.ends.map_or(NOWHERE, |ends| ends.leaders[state as usize])
    }

    /// What it is worth to stay with `state` for ever if a policy may, and the relative error of that.
    pub fn stay(&self, state: State) -> Option<(&N, f64)> {
        let stays = self.stays.filter(|_| self.leader(state) != NOWHERE)?;
        Some((&stays.values[state as usize], stays.errors[state as usize]))
    }

    #[inline]
    pub fn rows(&self, state: State) -> impl Iterator<Item = usize> {
        let graph = self.backward.graph;
        graph.rows(state).filter(move |&row| {
            self.is_finite
                .is_none_or(|finite| graph.targets(row).iter().all(|&to| finite[to as usize]))
        })
    }

    #[inline]
    pub fn gain(&self, row: usize) -> N {
        self.gains.map_or(N::of(0.0), |gains| gains[row].clone())
    }

    /// Solves a state that no other leads back to. Returns the relative error that this adds.
    fn solve_alone(&self, state: State, values: &mut [N]) -> f64 {
        let Solver { matrix, weights, .. } = self.solver;
        let mut best = self.stay(state).map(|(value, _)| (value.clone(), STAY));
        let mut error = 0f64;
        for row in self.rows(state).filter(|&row| matrix.successors(row as Row) != [state]) {
            let leaving = self.solver.weight_to(row as Row, |to| to != state);
            let earned = sum(matrix.span(row as Row), &|entry| match matrix.targets[entry] {
                to if to == state => N::of(0.0),
                to => weights[entry].times(&values[to as usize]),
            });
            let value = self.gain(row).plus(&earned).over(&leaving);
            if best.as_ref().is_none_or(|(best, _)| self.optimum.prefers(&value, best)) {
                best = Some((value, row as Row));
            }
            let is_safe = N::of(1.0).over(&leaving).is_moderate();
            let own = 2.0 * row_error::<N>(matrix.span(row as Row).len());
            error = error.max(if is_safe { own } else { f64::INFINITY });
        }
        let (value, row) = best.expect("an open state has a way on");
        values[state as usize] = value;
        if row != STAY {
            self.backward.policy.borrow_mut()[state as usize] = row;
        }
        error
    }
}
