//! The visits of a walk from one member, with a bound that closes as fast as the walk mixes.
//!
//! If a step multiplies every member's mass by a factor within some range, so does every later
//! step (Collatz and Wielandt). The visits that are still to come then lie between two geometric
//! series.

use super::Iteration;
use crate::number::{Number, row_error, sum};
use crate::solver::resources::Effort;
use crate::solver::system::{Bounded, System};
use crate::space::Rows;
use crate::space::State;
use crate::tuning::{LAZINESS, ROWS_PER_SWEEP_BLOCK};

pub struct Spreading<N> {
    /// What leads to each member.
    columns: Rows<N>,
    latest: Vec<N>,
    earlier: Vec<N>,
    /// The sum of all the masses before the latest.
    visits: Vec<N>,
    sweeps: u64,
    error_per_sweep: f64,
    /// How much of the error comes from not knowing the factors exactly.
    factor_error: f64,
    unproven_error: f64,
}

impl<N: Number> Spreading<N> {
    pub fn new(system: &System<N>, start: usize) -> Self {
        let columns = system.rows.transposed();
        let zeros = vec![N::of(0.0); system.len()];
        let mut latest = zeros.clone();
        latest[start] = N::of(1.0);
        Self {
            error_per_sweep: system.input_error + row_error::<N>(columns.widest()),
            columns,
            latest,
            earlier: zeros.clone(),
            visits: zeros,
            sweeps: 0,
            factor_error: 0.0,
            unproven_error: f64::INFINITY,
        }
    }
}

impl<N: Number> Iteration<N> for Spreading<N> {
    fn sweep(&mut self, effort: &Effort) {
        let mut latest = std::mem::replace(&mut self.earlier, std::mem::take(&mut self.latest));
        let Self { columns, earlier, .. } = &*self;
        let [lazy, eager] = [LAZINESS, 1.0 - LAZINESS].map(N::of);
        let arriving =
            |entry: usize| columns.weights[entry].times(&earlier[columns.targets[entry] as usize]);
        effort.for_chunks(&mut latest, ROWS_PER_SWEEP_BLOCK, |first, block| {
            for (member, mass) in (first..).zip(block) {
                *mass = sum(columns.span(member as State), &arriving)
                    .times(&eager)
                    .plus(&earlier[member].times(&lazy));
            }
        });
        self.latest = latest;
        self.visits
            .iter_mut()
            .zip(&self.earlier)
            .for_each(|(visits, mass)| *visits = visits.plus(mass));
        self.sweeps += 1;
    }

    fn rounding_error(&self) -> f64 {
        self.sweeps as f64 * self.error_per_sweep + self.factor_error
    }

    fn unproven_error(&self) -> f64 {
        self.unproven_error
    }

    fn bounds(&mut self) -> Option<Bounded<N>> {
        let floor = N::of(N::FLOOR * N::FLOOR);
        if !self.earlier.iter().all(|mass| *mass > floor) {
            return None;
        }
        let factors =
            || self.latest.iter().zip(&self.earlier).map(|(latest, earlier)| latest.over(earlier));
        let unsure = N::of(self.error_per_sweep);
        let least_loss = N::of(1.0).minus(&factors().reduce(N::greatest)?).minus(&unsure);
        let most_loss = N::of(1.0).minus(&factors().reduce(N::least)?).plus(&unsure);
        if least_loss <= N::of(0.0) {
            // A typical member has about one part in their number of the mass, and so has the exit.
            let spread = most_loss.minus(&least_loss).to_double();
            self.unproven_error = spread * self.visits.len() as f64;
            return None;
        }
        let mut error = 0f64;
        let mut values = Vec::with_capacity(self.visits.len());
        for (visits, mass) in self.visits.iter().zip(&self.latest) {
            let [low, high] = [&most_loss, &least_loss].map(|loss| visits.plus(&mass.over(loss)));
            let middle = low.plus(&high).over(&N::of(2.0));
            error = error.max(middle.minus(&low).over(&low).to_double());
            values.push(middle);
        }
        self.factor_error = unsure.over(&most_loss).to_double();
        Some((values, error + self.sweeps as f64 * self.error_per_sweep))
    }
}
