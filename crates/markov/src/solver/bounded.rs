//! Walks of a given number of steps.

use rayon::prelude::*;
use statemill_runtime::{Error, Result};

use super::number::{Number, row_error, sum};
use super::{Solver, Values};
use crate::chain::State;

const ROWS_PER_THREAD: usize = 2048;
/// A fraction's digits grow with every step.
const MAX_EXACT_STEPS: u64 = 10_000;

impl<N: Number> Solver<'_, N> {
    /// Goes `steps` back in time: an open state takes its gain plus its successors' mean value.
    pub fn step_back(
        &self,
        open: &[bool],
        gains: Option<&[f64]>,
        steps: u64,
        Values { values, errors }: &mut Values<N>,
    ) -> Result<()> {
        if N::TOLERANCE.is_none() && steps > MAX_EXACT_STEPS {
            return Err(Error::input(format!("fractions are for at most {MAX_EXACT_STEPS} steps")));
        }
        let (states, transitions) = (values.len() as f64, self.probabilities.len() as f64);
        let next = |state: State, values: &[N]| match (open[state as usize], gains) {
            (false, _) => values[state as usize].clone(),
            (true, None) => self.after_step(state, values),
            (true, Some(gains)) => {
                self.after_step(state, values).plus(&N::of(gains[state as usize]))
            }
        };
        let mut widest =
            self.matrix.states().map(|state| self.matrix.span(state).len()).max().unwrap_or(0);
        if states.powi(3) * (steps as f64 + 1.0).log2() < transitions * steps as f64 {
            widest = values.len() + 1;
            self.by_squaring(open, gains, steps, values)?;
        } else {
            for step in 0..steps {
                self.monitor.check()?;
                let states = self.matrix.states().into_par_iter().with_min_len(ROWS_PER_THREAD);
                let earlier: Vec<N> = match values.len() < ROWS_PER_THREAD {
                    true => self.matrix.states().map(|state| next(state, values)).collect(),
                    false => {
                        self.cpu.in_parallel(|| states.map(|state| next(state, values)).collect())
                    }
                };
                if earlier == *values {
                    break;
                }
                *values = earlier;
                self.spend(transitions as u64);
                self.check_effort(|| format!("only {step} of {steps} steps were taken"))?;
            }
        }
        let error = errors.iter().copied().fold(0.0, f64::max)
            + 2.0 * steps as f64 * row_error::<N>(widest);
        errors.fill(error);
        Ok(())
    }

    /// The same through powers of the whole matrix, with one more column for the gains.
    fn by_squaring(
        &self,
        open: &[bool],
        gains: Option<&[f64]>,
        mut steps: u64,
        values: &mut Vec<N>,
    ) -> Result<()> {
        let size = values.len();
        let mut power = vec![vec![N::of(0.0); size + 1]; size + 1];
        for (state, row) in power.iter_mut().enumerate() {
            if open.get(state) != Some(&true) {
                row[state] = N::of(1.0);
                continue;
            }
            for entry in self.matrix.span(state as State) {
                row[self.matrix.targets[entry] as usize] = self.probabilities[entry].clone();
            }
            row[size] = N::of(gains.map_or(0.0, |gains| gains[state]));
        }
        values.push(N::of(1.0));
        loop {
            if steps % 2 == 1 {
                *values = power
                    .iter()
                    .map(|row| sum(0..size + 1, &|via| row[via].times(&values[via])))
                    .collect();
            }
            steps /= 2;
            if steps == 0 {
                values.pop();
                return Ok(());
            }
            let square = |row: &Vec<N>| {
                self.monitor.check()?;
                Ok((0..=size)
                    .map(|to| sum(0..size + 1, &|via| row[via].times(&power[via][to]).or_zero()))
                    .collect())
            };
            power = self.cpu.in_parallel(|| power.par_iter().map(square).collect::<Result<_>>())?;
            self.spend((size as u64).pow(3));
            self.check_effort(|| "the matrix is too large to raise to that power".into())?;
        }
    }

    /// What [`Self::step_back`] does to values, done to the flags that say how a walk may end.
    pub fn step_flags_back(&self, open: &[bool], steps: u64, flags: &mut Vec<u8>) -> Result<()> {
        // Brent's method finds the period with which the flags come to repeat.
        let (mut left, mut marker, mut since_marker, mut patience) = (steps, flags.clone(), 0, 1);
        while left > 0 {
            self.monitor.check()?;
            let next = |state: State| match open[state as usize] {
                true => self
                    .matrix
                    .successors(state)
                    .iter()
                    .fold(0, |all, &to| all | flags[to as usize]),
                false => flags[state as usize],
            };
            *flags = self.matrix.states().map(next).collect();
            (left, since_marker) = (left - 1, since_marker + 1);
            if *flags == marker {
                left %= since_marker;
            } else if since_marker == patience {
                (marker, since_marker, patience) = (flags.clone(), 0, 2 * patience);
            }
        }
        Ok(())
    }

    /// The probability that a walk from `start` first leaves the `open` states into a `goal` state
    /// within each of the spans of steps that end at `ends`.
    pub fn arrivals(
        &self,
        open: &[bool],
        goal: &[bool],
        start: State,
        ends: &[u64],
    ) -> Result<Vec<f64>> {
        let mut values = Values::<N>::exactly(goal.iter().map(|&goal| goal.into()));
        let mut shares = Vec::new();
        let (mut step, mut share) = (0, values.values[start as usize].to_double());
        for &end in ends {
            while step < end {
                self.step_back(open, None, 1, &mut values)?;
                // A walk that has arrived does not arrive again.
                for (value, _) in
                    values.values.iter_mut().zip(open).filter(|(_, open)| !**open && step == 0)
                {
                    *value = N::of(0.0);
                }
                share += values.values[start as usize].to_double();
                step += 1;
            }
            shares.push(std::mem::take(&mut share));
        }
        Ok(shares)
    }
}
