//! A component's equations for BiCGSTAB on the CPU. No result depends on the number of threads.

use rayon::prelude::*;
use statemill_runtime::memory::pages::{huge, read_ahead};
use statemill_runtime::{Result, memory};

use super::{Linear, Pay};
use crate::number::Number;
use crate::solver::resources::Effort;
use crate::solver::strategy::allows_krylov;
use crate::solver::system::{Bounded, System};
use crate::tuning::{ROWS_PER_STAGE, ROWS_PER_THREAD, STAGES};

struct OnHost<'a> {
    effort: &'a Effort<'a>,
    starts: &'a [usize],
    targets: &'a [u32],
    shares: &'a [f64],
    exits: &'a [f64],
    gains: &'a [f64],
    /// The length of a visit to each member.
    ticks: Vec<f64>,
    /// A bound on the relative error of any term of a residual.
    error: f64,
}

/// The mean of a closed class in which a visit has these `gains`, and its relative error.
pub fn mean<N: Number>(
    effort: &Effort,
    system: &System<N>,
    gains: &[N],
) -> Result<Option<(N, f64)>> {
    let ticks = system.totals.iter().map(|total| 1.0 / total.to_double()).collect();
    let linear = OnHost::new(effort, system, gains, ticks);
    let error = |[low, high]: [f64; 2]| (high - low) / (2.0 * low) + 2.0 * f64::EPSILON;
    let enough = |bounds @ [low, high]: [f64; 2]| {
        let (error, wanted) = (error(bounds), 1e3 * effort.tolerance::<f64>());
        // The error grows a little on the way to the answer.
        let is_settled = effort.digits.is_none_or(|digits| {
            let margin = 1e-13 * high + (high - low) / 16.0;
            digits.settles(low - margin, high + margin) || error < wanted / 1e3
        });
        low > 0.0 && error <= wanted && is_settled
    };
    let run = || {
        super::mean(&linear, system.len() - 1, &enough, &|more| allows_krylov(effort, system, more))
    };
    let found = effort.cpu.in_parallel(run)?;
    report(system.len(), found.is_some());
    Ok(found.map(|bounds| (N::of((bounds[0] + bounds[1]) / 2.0), error(bounds))))
}

/// What a walk from each member earns until it leaves.
pub fn totals<N: Number>(
    effort: &Effort,
    system: &System<N>,
    gains: &[N],
) -> Result<Option<Bounded<N>>> {
    let linear = OnHost::new(effort, system, gains, vec![1.0; system.len()]);
    let error = |values: &[f64], steps: &[f64], factor: f64| {
        let share = |(&value, &steps): (&f64, &f64)| match factor * steps {
            margin if margin < value => margin / (value - margin),
            _ => f64::INFINITY,
        };
        values.iter().zip(steps).map(share).fold(0.0, f64::max) + f64::EPSILON
    };
    let wanted = 10.0 * effort.tolerance::<f64>();
    let enough =
        |values: &Vec<f64>, steps: &Vec<f64>, factor| Ok(error(values, steps, factor) <= wanted);
    let found = effort.cpu.in_parallel(|| {
        super::totals(&linear, enough, &|more| allows_krylov(effort, system, more))
    })?;
    report(system.len(), found.is_some());
    Ok(found.map(|own| {
        let error = error(&own.values, &own.steps, own.factor);
        (own.values.into_iter().map(N::of).collect(), error)
    }))
}

fn report(states: usize, has_succeeded: bool) {
    let outcome =
        if has_succeeded { "its residuals prove the bound" } else { "it proved too little" };
    log::info!("BiCGSTAB on {states} states: {outcome}");
}

impl<'a> OnHost<'a> {
    fn new<N: Number>(
        effort: &'a Effort<'a>,
        system: &'a System<N>,
        gains: &'a [N],
        ticks: Vec<f64>,
    ) -> Self {
        let doubles = |numbers| N::doubles(numbers).expect("only doubles come here");
        let rows = &system.rows;
        Self {
            effort,
            starts: &rows.starts,
            targets: &rows.targets,
            shares: doubles(&rows.weights),
            exits: doubles(&system.exits),
            gains: doubles(gains),
            ticks,
            error: 2.0 * system.input_error + (rows.widest() + 4) as f64 * f64::EPSILON,
        }
    }

    /// The shares of `row`, each with its target's value.
    #[inline(always)]
    fn terms(&self, row: usize, values: &[f64]) -> impl Iterator<Item = (f64, f64)> {
        let span = self.starts[row]..self.starts[row + 1];
        debug_assert!(values.len() == self.gains.len());
        // SAFETY: every target is a member, and each vector has an entry for each member.
        let value = move |&to: &u32| unsafe { *values.get_unchecked(to as usize) };
        let (shares, targets) = (&self.shares[span.clone()], &self.targets[span]);
        read_ahead(shares.as_ptr());
        read_ahead(targets.as_ptr());
        shares.iter().copied().zip(targets.iter().map(value))
    }

    fn count_product(&self) -> Result<()> {
        self.effort.spend((self.targets.len() + self.gains.len()) as u64);
        self.effort.monitor.check()
    }
}

impl Linear for OnHost<'_> {
    type Vector = Vec<f64>;

    fn zeros(&self) -> Result<Vec<f64>> {
        memory::zeroed(self.gains.len()).map(huge)
    }

    fn entry(&self, vector: &Vec<f64>, place: usize) -> Result<f64> {
        Ok(vector[place])
    }

    fn sweep(
        &self,
        [earned, timed]: Pay,
        laziness: f64,
        before: &Vec<f64>,
        after: &mut Vec<f64>,
    ) -> Result<()> {
        let pairs =
            after.par_chunks_mut(8 * ROWS_PER_THREAD).zip(before.par_chunks(8 * ROWS_PER_THREAD));
        pairs.for_each(|(after, before)| after.copy_from_slice(before));
        let size = before.len().div_ceil(STAGES).max(ROWS_PER_STAGE[0]);
        let mut stage = vec![0.0; size];
        for first in (0..before.len()).step_by(size) {
            let stage = &mut stage[..size.min(before.len() - first)];
            self.effort.for_chunks(stage, ROWS_PER_THREAD, |offset, values| {
                for (row, value) in (first + offset..).zip(values) {
                    let pay = earned * self.gains[row] + timed * self.ticks[row];
                    let moved =
                        self.terms(row, after).fold(pay, |sum, (share, own)| sum + share * own);
                    *value = if laziness == 0.0 {
                        moved
                    } else {
                        moved + laziness * (after[row] - moved)
                    };
                }
            });
            after[first..][..stage.len()].copy_from_slice(stage);
        }
        self.count_product()
    }

    fn combine(
        &self,
        vector: &mut Vec<f64>,
        own: f64,
        terms: &[(f64, &Vec<f64>)],
        other: Option<&Vec<f64>>,
    ) -> Result<[f64; 2]> {
        let of_chunk = |(number, chunk): (usize, &mut [f64])| {
            let first = number * ROWS_PER_THREAD;
            let mut own = own;
            for (factor, term) in terms {
                let pairs = chunk.iter_mut().zip(&term[first..]);
                pairs.for_each(|(entry, term)| *entry = own * *entry + factor * term);
                own = 1.0;
            }
            [
                dot(chunk, chunk),
                other.map_or(0.0, |other| dot(chunk, &other[first..][..chunk.len()])),
            ]
        };
        let chunks = vector.par_chunks_mut(ROWS_PER_THREAD).enumerate().with_min_len(8);
        let sums: Vec<_> = chunks.map(of_chunk).collect();
        Ok([0, 1].map(|which| sums.iter().map(|own| own[which]).sum()))
    }

    fn residuals(&self, [earned, timed]: Pay, values: &Vec<f64>) -> Result<[f64; 2]> {
        let of_row = |row: usize| {
            let own = values[row];
            let start = [earned * self.gains[row], timed * self.ticks[row], -self.exits[row] * own];
            let terms = self.terms(row, values).map(|(share, theirs)| share * (theirs - own));
            let [sum, size] = start
                .into_iter()
                .chain(terms)
                .fold([0.0; 2], |[sum, size], term| [sum + term, size + term.abs()]);
            let margin = self.error * size + f64::MIN_POSITIVE;
            let bounds = [sum - margin, sum + margin].map(|bound| bound / self.ticks[row]);
            if size.is_finite() { bounds } else { [f64::NEG_INFINITY, f64::INFINITY] }
        };
        let widest = |a: [f64; 2], b: [f64; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let rows = (0..values.len()).into_par_iter().with_min_len(ROWS_PER_THREAD);
        let bounds = rows.map(of_row).reduce(|| [f64::INFINITY, f64::NEG_INFINITY], widest);
        self.count_product().map(|()| bounds)
    }
}

/// In eight sums side by side, which the compiler keeps in vectors.
fn dot(one: &[f64], other: &[f64]) -> f64 {
    let ((ones, rest), (others, more)) = (one.as_chunks::<8>(), other.as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (one, other) in ones.iter().zip(others) {
        (0..8).for_each(|lane| sums[lane] += one[lane] * other[lane]);
    }
    sums.iter().sum::<f64>() + rest.iter().zip(more).map(|(a, b)| a * b).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use std::sync::OnceLock;

    use statemill_runtime::Context;
    use statemill_runtime::backend::Backend;

    use super::*;
    use crate::solver::Limits;
    use crate::solver::resources::Resources;
    use crate::space::Matrix;

    /// The residual of a fair walk on a line hardly falls until the sweeps have crossed it.
    #[test]
    fn a_plateau_is_waited_out_if_the_allowance_is_large() {
        let (context, last) = (&Context::new(), 149);
        let mut line = Matrix::with_capacity(0, 0);
        for state in 0..=last {
            let onward = [state.max(1) - 1, last.min(state + 1)];
            line.push_merged(&onward, &[1.0; 2], &mut Vec::new());
        }
        let members = Vec::from_iter(line.states());
        let system = System::of(&line, &line.weights, &members, &mut Vec::new());
        let (limits, used_gpu) = (Limits::default(), OnceLock::new());
        let resources = Resources { context, limits, backend: Backend::Reference, used_gpu };
        let effort = Effort::new(&resources, 1, 1e-6).unwrap();
        let gains = system.gains(f64::from);
        let linear = OnHost::new(&effort, &system, &gains, system.gains(|_| 1.0));
        let within = |most: f64| {
            let enough = |[low, high]: [f64; 2]| high - low < 1e-6;
            super::super::mean(&linear, 0, &enough, &|more| more < most).unwrap()
        };
        // By its pace alone, the forecast passes 900 sweeps. It needs about 330.
        let [low, high] = within(880.0).unwrap();
        assert!(low <= 74.5 && 74.5 <= high);
        assert_eq!(within(300.0), None);
    }
}
