//! Iteration with a proven bound (sound value iteration: Quatmann and Katoen, 2018).
//!
//! After some steps a walk has earned `earned`, has left with probability `left`, and is still
//! inside with probability `inside`. What it has yet to earn lies between the least and the
//! greatest value of any member, and those lie between the extremes of `earned / left`.

use rayon::prelude::*;
use statemill_runtime::Result;

use super::Solver;
use super::number::{Number, row_error, sum};
use super::system::System;

const ROWS_PER_THREAD: usize = 2048;
/// The bounds take about as long as a step does.
const STEPS_PER_LOOK: u64 = 8;

#[derive(Clone)]
struct Progress<N> {
    earned: N,
    left: N,
    inside: N,
}

pub struct Iteration<'a, N> {
    system: &'a System<N>,
    /// The probability of not staying put, which each row is divided by.
    totals: Vec<N>,
    progress: Vec<Progress<N>>,
    steps: u64,
    error_per_step: f64,
}

impl<'a, N: Number> Iteration<'a, N> {
    pub fn new(system: &'a System<N>) -> Self {
        let total = |(row, exit): (&Vec<(u32, N)>, &N)| {
            exit.plus(&sum(0..row.len(), &|place| row[place].1.clone()))
        };
        Self {
            system,
            totals: system.rows.iter().zip(&system.exits).map(total).collect(),
            progress: vec![
                Progress { earned: N::of(0.0), left: N::of(0.0), inside: N::of(1.0) };
                system.rows.len()
            ],
            steps: 0,
            error_per_step: 2.0
                * row_error::<N>(system.rows.iter().map(Vec::len).max().unwrap_or(0) + 1),
        }
    }

    /// Works for about `operations`. Returns the values and their error once it is within `tolerance`.
    pub fn advance(
        &mut self,
        solver: &Solver<N>,
        operations: u64,
        tolerance: f64,
    ) -> Result<Option<(Vec<N>, f64)>> {
        let per_look = STEPS_PER_LOOK * (self.system.transitions() + self.progress.len() as u64);
        for _ in 0..operations.div_ceil(per_look) {
            for _ in 0..STEPS_PER_LOOK {
                solver.monitor.check()?;
                let states = (0..self.progress.len()).into_par_iter().with_min_len(ROWS_PER_THREAD);
                self.progress =
                    solver.cpu.in_parallel(|| states.map(|state| self.step(state)).collect());
                self.steps += 1;
            }
            solver.spend(per_look);
            // Past the point where rounding dominates, more steps only make the bound worse.
            let enough = tolerance.max(4.0 * self.rounding_error());
            if let Some(answer) =
                self.bounds().filter(|&(_, error)| error <= enough || error == f64::INFINITY)
            {
                return Ok(Some(answer));
            }
        }
        Ok(None)
    }

    fn step(&self, state: usize) -> Progress<N> {
        let (row, total) = (&self.system.rows[state], &self.totals[state]);
        let onward = |part: fn(&Progress<N>) -> &N| {
            sum(0..row.len(), &|place| {
                row[place].1.times(part(&self.progress[row[place].0 as usize]))
            })
        };
        Progress {
            earned: self.system.gains[state].plus(&onward(|progress| &progress.earned)).over(total),
            left: self.system.exits[state].plus(&onward(|progress| &progress.left)).over(total),
            inside: onward(|progress| &progress.inside).over(total),
        }
    }

    fn rounding_error(&self) -> f64 {
        3.0 * self.steps as f64 * self.error_per_step
    }

    /// The middle of each member's bounds, and their relative error, once every member can have left.
    pub fn bounds(&self) -> Option<(Vec<N>, f64)> {
        if self.progress.iter().any(|progress| progress.left.is_zero() || progress.earned.is_zero())
        {
            return None;
        }
        let ratios = || self.progress.iter().map(|progress| progress.earned.over(&progress.left));
        let least = ratios().reduce(|least, ratio| if ratio < least { ratio } else { least })?;
        let greatest =
            ratios().reduce(|greatest, ratio| if ratio > greatest { ratio } else { greatest })?;
        let (middle, margin) =
            (greatest.plus(&least).over(&N::of(2.0)), greatest.minus(&least).over(&N::of(2.0)));
        let mut error = 0f64;
        let mut values = Vec::with_capacity(self.progress.len());
        for Progress { earned, inside, .. } in &self.progress {
            let lowest = earned.plus(&inside.times(&least));
            error = error.max(inside.times(&margin).over(&lowest).to_double());
            values.push(earned.plus(&inside.times(&middle)));
        }
        let is_safe =
            self.progress.iter().all(|progress| N::of(1.0).over(&progress.left).is_moderate());
        match (error < 1.0, is_safe) {
            (false, _) => None,
            (true, true) => Some((values, error + self.rounding_error())),
            (true, false) => Some((values, f64::INFINITY)),
        }
    }
}
