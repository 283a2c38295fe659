//! Policy iteration on the chain solver, and the proof that no other policy is better.

use std::collections::HashSet;

use statemill_runtime::Result;

use super::backward::Backward;
use super::part::{Part, Solved, share_of};
use crate::number::Number;
use crate::property::Optimum;
use crate::solver::resources::Effort;
use crate::solver::{Components, Solver, Values};
use crate::space::{Matrix, Row, State, Time};
use crate::tuning::{STATES_ALWAYS_ELIMINATED, SWEEPS_PER_LOOK};

/// A bound that is wider than this is of no use, and will be found again with more digits.
const HOPELESS: f64 = 0.01;

/// The chain that a policy makes of a part.
pub struct Followed<N> {
    pub matrix: Matrix,
    weights: Vec<N>,
}

impl<N: Number> Followed<N> {
    pub fn new(part: &Part<N>, policy: &[Row]) -> Self {
        let mut followed =
            Self { matrix: Matrix::with_capacity(policy.len() + 1, 0), weights: Vec::new() };
        for &row in &policy[..part.len()] {
            part.rows
                .entries(row as usize)
                .for_each(|(to, share)| followed.push(to, share.clone()));
            followed.matrix.end_row();
        }
        followed.push(part.len(), N::of(1.0));
        followed.matrix.end_row();
        followed
    }

    fn push(&mut self, to: usize, share: N) {
        self.matrix.push(to as State, share.to_double());
        self.weights.push(share);
    }

    /// Its solutions are as good as rounding allows, since their differences decide.
    pub fn solver<'a>(&'a self, effort: &Effort<'a>) -> Solver<'a, N> {
        Solver::new(&self.matrix, Time::Discrete, self.weights[..].into(), effort.finer(1e-4))
    }
}

/// What walks earn of `gains` until they leave `components`, and the greatest relative error.
pub fn earned<N: Number>(
    solver: &Solver<N>,
    components: &Components,
    gains: impl Iterator<Item = N>,
) -> Result<(Vec<N>, f64)> {
    let values = Vec::from_iter(gains.chain([N::of(0.0)]));
    let mut values = Values { errors: vec![0.0; values.len()], values, slack: 0.0 };
    solver.accumulate(components.iter(), &mut values)?;
    Ok((values.values, values.errors.into_iter().fold(0.0, f64::max)))
}

impl<N: Number> Part<N> {
    /// The `policy`, changed where it would never come to `targets`.
    pub fn leading_to(
        &self,
        effort: &Effort,
        mut policy: Vec<Row>,
        targets: &[State],
    ) -> Result<Vec<Row>> {
        let backward = Backward::new(self.graph(), effort.monitor);
        policy.resize(self.len() + 1, self.gains.len() as Row);
        backward.policy.replace(policy);
        let mut marks = vec![false; self.len() + 1];
        targets.iter().for_each(|&state| marks[state as usize] = true);
        backward.lead_to(&marks)?;
        Ok(backward.policy.into_inner())
    }

    /// Counts one round, or fails if there have been too many.
    pub fn begin_round(&self, effort: &Effort) -> Result<()> {
        effort.monitor.check()?;
        effort.spend(4 * SWEEPS_PER_LOOK * self.rows.size());
        if effort.can_afford(0) {
            return Ok(());
        }
        Err(effort
            .out_of_effort(format!("the policy for {} states is still improving", self.len())))
    }

    pub fn improve(
        &self,
        effort: &Effort,
        optimum: Optimum,
        policy: Vec<Row>,
    ) -> Result<Solved<N>> {
        if self.len() > STATES_ALWAYS_ELIMINATED {
            log::info!(
                "policy iteration on {} states, since value iteration would be slow",
                self.len()
            );
        }
        let states = Vec::from_iter(0..self.len() as State);
        let mut policy = self.leading_to(effort, policy, &[self.len() as State])?;
        // Rounding may lead in a circle.
        let mut seen = HashSet::new();
        let mut is_improving = true;
        // What a step is taken to earn besides, once no policy is seen to be better.
        let mut bonus: Option<Vec<N>> = None;
        loop {
            self.begin_round(effort)?;
            let followed = Followed::new(self, &policy);
            let solver = followed.solver(effort);
            let components =
                Components::find(&followed.matrix, |state| (state as usize) < self.len(), &states);
            if components.closed(&followed.matrix).next().is_some() {
                return Ok((vec![N::of(1.0); self.len()], policy, f64::INFINITY));
            }
            let gains = policy[..self.len()].iter().map(|&row| self.gains[row as usize].clone());
            let (values, error) = earned(&solver, &components, gains)?;
            // The rows have been rounded before, twice as much as the chain solver allows for.
            let (error, noise) = (3.0 * error, self.noise(&policy, &values));
            if !(..HOPELESS).contains(&(error + noise)) {
                return Ok((values, policy, f64::INFINITY));
            }
            let is_new = seen.insert((is_improving, fingerprint(&policy)));
            is_improving &= is_new;
            if is_improving && self.switch(optimum, &mut policy, values.clone(), 4.0 * noise) {
                continue;
            }
            if N::TOLERANCE.is_none() {
                return Ok((values, policy, 0.0));
            }
            is_improving = false;
            let sized = |share: f64| {
                Vec::from_iter(values[..self.len()].iter().map(|own| own.times(&N::of(share))))
            };
            let bonus = bonus.get_or_insert_with(|| sized(8.0 * noise));
            if !is_new {
                bonus.iter_mut().for_each(|own| *own = own.times(&N::of(8.0)));
            }
            let (margins, _) = earned(&solver, &components, bonus.iter().cloned())?;
            let gap = largest_share(&margins[..self.len()], &values);
            if !(..HOPELESS).contains(&gap) {
                return Ok((values, policy, f64::INFINITY));
            }
            if self.is_bound(optimum, &mut policy, &values, &margins) {
                return Ok((values, policy, (gap + error + 2.0 * N::ROUNDING) / (1.0 - gap)));
            }
        }
    }

    /// By what share the policy's `values` miss their own equations, with the rounding.
    fn noise(&self, policy: &[Row], values: &[N]) -> f64 {
        let residual =
            |state: usize| self.worth(policy[state], |to| &values[to]).distance(&values[state]);
        self.error + largest_share(&Vec::from_iter((0..self.len()).map(residual)), values)
    }

    /// Gives states the rows that are better by over a `share`. Later sweeps see what earlier ones
    /// have gained, which spares rounds. Returns whether the policy has changed.
    fn switch(&self, optimum: Optimum, policy: &mut [Row], mut values: Vec<N>, share: f64) -> bool {
        let factor = N::of(1.0).plus(&N::of(if optimum == Optimum::Max { share } else { -share }));
        let mut has_changed = false;
        for _ in 0..if N::TOLERANCE.is_some() { 4 * SWEEPS_PER_LOOK } else { 1 } {
            for state in 0..self.len() {
                let (row, best) = self.best(state, optimum, |to| &values[to]);
                let own = self.worth(policy[state], |to| &values[to]);
                let is_better = optimum.prefers(&best, &own.times(&factor));
                if is_better {
                    policy[state] = row;
                    has_changed = true;
                }
                values[state] = if is_better { best } else { own };
            }
            if !has_changed {
                break;
            }
        }
        has_changed
    }

    /// Whether no row beats the `values` once they are better by their `margins`. If so, no policy
    /// does. If not, the policy gets the rows that do.
    fn is_bound(&self, optimum: Optimum, policy: &mut [Row], values: &[N], margins: &[N]) -> bool {
        let better = |value: &N, by: &N| {
            if optimum == Optimum::Max { value.plus(by) } else { value.minus(by) }
        };
        let bounds =
            Vec::from_iter(values.iter().zip(margins).map(|(value, margin)| better(value, margin)));
        let error = N::of(self.error);
        let mut holds = true;
        for state in 0..self.len() {
            let (row, best) = self.best(state, optimum, |to| &bounds[to]);
            if optimum.prefers(&better(&best, &best.times(&error)), &bounds[state]) {
                policy[state] = row;
                holds = false;
            }
        }
        holds
    }
}

/// The greatest of some `amounts` as a share of its value.
fn largest_share<N: Number>(amounts: &[N], values: &[N]) -> f64 {
    amounts.iter().zip(values).map(|(amount, value)| share_of(amount, value)).fold(0.0, f64::max)
}

pub fn fingerprint(policy: &[Row]) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::new().hash_one(policy)
}
