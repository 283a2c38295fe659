//! Very long spans on few states, through the powers of a dense matrix.

use statemill_runtime::Result;

use super::ticks::{Gathering, LEFT_OUT, Ticks};
use super::{Step, Sums};
use crate::number::Number;
use crate::solver::Solver;
use crate::tuning::MULTIPLICATIONS_PER_THREAD;

/// Some ticks: where they lead from each state, and what is gathered on the way.
struct Leap<N> {
    matrix: Vec<N>,
    gathered: Vec<N>,
}

/// The operations that squaring would take, if it has room.
pub fn cost<N: Number>(solver: &Solver<N>, step: &Step<N>, ticks: &[Ticks]) -> Option<u64> {
    let size = step.rows.len() as u128;
    let squarings: u128 =
        ticks.iter().map(|ticks| u128::from((ticks.mean as u128 + 2).ilog2())).sum();
    let operations = (size.pow(3) * squarings).try_into().ok();
    operations.filter(|&operations| {
        solver.effort.can_afford(operations)
            && solver.effort.memory.allows(3 * size * size * size_of::<N>() as u128)
    })
}

/// Adds `factor` times `terms` to `sums`.
fn add_scaled<N: Number>(sums: &mut [N], factor: &N, terms: &[N]) {
    if !factor.is_zero() {
        sums.iter_mut().zip(terms).for_each(|(sum, term)| sum.add_product(factor, term));
    }
}

impl<N: Number> Leap<N> {
    /// The ticks whose number has the probabilities `terms`.
    fn mixed(step: &Step<N>, earned: &[N], terms: &[N]) -> Self {
        let size = earned.len();
        let mut leap =
            Self { matrix: vec![N::of(0.0); size * size], gathered: vec![N::of(0.0); size] };
        let mut more = N::of(0.0);
        // Horner's scheme, from the last term.
        for term in terms.iter().rev() {
            let mut next =
                Self { matrix: vec![N::of(0.0); size * size], gathered: vec![N::of(0.0); size] };
            for (state, row) in next.matrix.chunks_mut(size).enumerate() {
                row[state] = term.clone();
                next.gathered[state] = more.times(&earned[state]);
                for (to, share) in step.rows.entries(state) {
                    add_scaled(row, share, &leap.matrix[to * size..]);
                    next.gathered[state].add_product(share, &leap.gathered[to]);
                }
            }
            more = more.plus(term);
            leap = next;
        }
        leap
    }

    /// The `values` after the leap, as they are seen before it.
    fn apply(&self, values: &[N]) -> Vec<N> {
        let earlier = |(row, gathered): (&[N], &N)| {
            let mut value = gathered.clone();
            row.iter().zip(values).for_each(|(share, later)| value.add_product(share, later));
            value.or_zero()
        };
        self.matrix.chunks(values.len()).zip(&self.gathered).map(earlier).collect()
    }

    fn doubled(&self, solver: &Solver<N>) -> Result<Self> {
        let size = self.gathered.len();
        let mut matrix = vec![N::of(0.0); size * size];
        let rows_per_thread = MULTIPLICATIONS_PER_THREAD / N::COST as usize / (size * size) + 1;
        solver.effort.for_chunks(&mut matrix, rows_per_thread * size, |first, rows| {
            let pairs = rows.chunks_mut(size).zip(self.matrix[first..].chunks(size));
            for (row, shares) in pairs.take_while(|_| solver.effort.monitor.check().is_ok()) {
                shares
                    .iter()
                    .zip(self.matrix.chunks(size))
                    .for_each(|(share, onward)| add_scaled(row, share, onward));
                row.iter_mut().for_each(|entry| *entry = entry.clone().or_zero());
            }
        });
        solver.effort.spend((size as u64).pow(3));
        solver
            .effort
            .monitor
            .check()
            .map(|()| Self { matrix, gathered: self.apply(&self.gathered) })
    }
}

/// The probabilities of the ticks in one leap, and how many such leaps make up `ticks`.
fn first_leap<N: Number>(ticks: &Ticks) -> (Vec<N>, u128) {
    if !ticks.is_poisson {
        return (vec![N::of(0.0), N::of(1.0)], ticks.fewest.into());
    }
    let leaps = (ticks.mean as u128 + 1).next_power_of_two();
    let mean = N::of(ticks.mean / leaps as f64);
    let mut terms = vec![N::of(1.0)];
    while terms[terms.len() - 1].to_double() > LEFT_OUT / leaps as f64 {
        terms.push(terms[terms.len() - 1].times(&mean).over(&N::of(terms.len() as f64)));
    }
    let total = crate::number::careful_sum(&terms);
    (terms.iter().map(|term| term.over(&total)).collect(), leaps)
}

impl<N: Number> Solver<'_, N> {
    pub(super) fn by_squaring(
        &self,
        step: &Step<N>,
        start: &[N],
        gathering: Gathering,
        ticks: &[Ticks],
        probes: &[u32],
    ) -> Result<Sums<N>> {
        let zeros = vec![N::of(0.0); start.len()];
        let [at_end, earned] =
            if gathering == Gathering::AtEnd { [start, &zeros] } else { [&zeros, start] };
        let mut sums = Sums { values: Vec::new(), error: 0.0, slack: 0.0 };
        for ticks in ticks {
            let (terms, mut leaps) = first_leap::<N>(ticks);
            let per_leap = terms.len() as f64 * (step.error + 4.0 * N::ROUNDING)
                + 2.0 * (start.len() + 2) as f64 * N::ROUNDING;
            sums.error = sums.error.max(libm::expm1(leaps as f64 * per_leap));
            let mut leap = Leap::mixed(step, earned, &terms);
            let mut values = at_end.to_vec();
            // A bound this wide is of no use, and the task will be repeated with more digits.
            while leaps > 0 && sums.error < 1.0 {
                if leaps % 2 == 1 {
                    values = leap.apply(&values);
                }
                leaps /= 2;
                if leaps > 0 {
                    leap = leap.doubled(self)?;
                }
            }
            sums.values.extend(probes.iter().map(|&probe| values[probe as usize].clone()));
        }
        Ok(sums)
    }
}
