//! Where a walk spends its time in the long run.

use statemill_runtime::Result;

use super::krylov;
use super::strategy::{Equations, suits_krylov};
use super::system::System;
use super::{Components, MAY_HIT, MAY_MISS, Solver, Values, certain};
use crate::number::{Number, row_error, sum};
use crate::quantity::Quantity;
use crate::space::State;

impl<N: Number> Solver<'_, N> {
    /// For each of `roots`, the long-run mean of `rewards`. `is_share` says that each is 0 or 1.
    pub fn long_run_mean(
        &self,
        rewards: &[f64],
        is_share: bool,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let components = Components::find(self.matrix, |_| true, roots);
        let mut flags = vec![0; self.matrix.len()];
        let mut means = Values::<N>::exactly(rewards.iter().map(|_| 0.0));
        let mut places = Vec::new();
        for members in components.closed(self.matrix) {
            let (mean, error) =
                self.class_mean(members, &|state| N::of(rewards[state as usize]), &mut places)?;
            for member in members.iter().map(|&member| member as usize) {
                flags[member] = if rewards[member] > 0.0 { MAY_HIT } else { MAY_MISS };
                means.values[member] = mean.clone();
                means.errors[member] = error;
            }
        }
        self.accumulate(
            components.iter().filter(|members| flags[members[0] as usize] == 0),
            &mut means,
        )?;
        components.spread(self.matrix, &mut flags, 0);
        let mean = |&root: &State| match flags[root as usize] {
            flags if is_share => means.probability(root, flags),
            MAY_MISS => certain::<N>(0.0),
            _ => means.positive(root),
        };
        Ok(roots.iter().map(mean).collect())
    }

    /// The mean `reward` in a closed class, and its relative error.
    pub(super) fn class_mean(
        &self,
        members: &[State],
        reward: &dyn Fn(State) -> N,
        places: &mut Vec<u32>,
    ) -> Result<(N, f64)> {
        let first = reward(members[0]);
        if members.iter().all(|&member| reward(member) == first) {
            return Ok((first, 0.0));
        }
        if suits_krylov::<N>(members.len()) {
            let system = System::of(self.matrix, &self.weights, members, places);
            let gains = system.gains(reward);
            if let Some(mean) = krylov::host::mean(&self.effort, &system, &gains)? {
                return Ok(mean);
            }
        }
        // What a walk earns until it leaks out of the class, over the time that this takes.
        let (system, anchor) = System::leaking(self.matrix, &self.weights, members, places);
        let mut gains = system.gains(reward);
        gains.extend(system.gains(|_| N::of(1.0)));
        let (values, error) = Equations::new(system).values(&self.effort, &gains)?;
        let (earned, times) = values.split_at(members.len());
        Ok((earned[anchor].over(&times[anchor]), 2.0 * error + N::ROUNDING))
    }

    /// The stationary distribution of each of the closed `classes`, whose members are in order.
    pub fn stationary(&self, classes: &[Vec<State>]) -> Result<Vec<Quantity>> {
        let mut places = Vec::new();
        let mut shares = Vec::new();
        for members in classes {
            if members.len() == 1 {
                shares.push(certain::<N>(1.0));
                continue;
            }
            let (system, anchor) =
                System::leaking(self.matrix, &self.weights, members, &mut places);
            let mut equations = Equations::new(system);
            let (mut times, error) = equations.visits(&self.effort, anchor)?;
            let system = &equations.system;
            times.iter_mut().zip(&system.totals).for_each(|(time, total)| *time = time.over(total));
            if system.members[0] != members[0] {
                times.reverse();
            }
            let total = sum(0..times.len(), &|place| times[place].clone());
            let error = 2.0 * (error + system.input_error) + row_error::<N>(times.len());
            shares.extend(times.iter().map(|time| time.over(&total).to_quantity(error)));
        }
        Ok(shares)
    }
}
