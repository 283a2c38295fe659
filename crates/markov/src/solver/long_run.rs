//! Where a walk spends its time in the long run.

use statemill_runtime::Result;

use super::elimination::{Elimination, Keep};
use super::number::{Number, row_error};
use super::system::System;
use super::{Components, MAY_HIT, MAY_MISS, Solver, Values, certain};
use crate::chain::State;
use crate::quantity::Quantity;

impl<N: Number> Solver<'_, N> {
    /// For each of `roots`, the long-run mean of `rewards` a step. `is_share` says that each is 0 or 1.
    pub fn long_run_mean(
        &self,
        rewards: &[f64],
        is_share: bool,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let components = Components::find(self.matrix, |_| true, roots);
        let classes: Vec<_> = components.closed(self.matrix).collect();
        let mut flags = vec![0; self.matrix.len()];
        for &state in classes.iter().copied().flatten() {
            flags[state as usize] = if rewards[state as usize] > 0.0 { MAY_HIT } else { MAY_MISS };
        }
        let is_recurrent: Vec<bool> = flags.iter().map(|&flags| flags != 0).collect();
        let mut means = self.class_means(&classes, &is_recurrent, rewards)?;
        components.spread(self.matrix, &mut flags, 0);
        self.accumulate(
            components.iter().filter(|members| !is_recurrent[members[0] as usize]),
            &mut means,
        )?;
        let mean = |&root: &State| match flags[root as usize] {
            flags if is_share => means.probability(root, flags),
            MAY_MISS => certain::<N>(0.0),
            _ => means.positive(root),
        };
        Ok(roots.iter().map(mean).collect())
    }

    /// A class's mean is what a round trip from its first state earns, over the steps that it takes.
    fn class_means(
        &self,
        classes: &[&[State]],
        is_recurrent: &[bool],
        rewards: &[f64],
    ) -> Result<Values<N>> {
        let mut is_on_the_way = is_recurrent.to_vec();
        classes.iter().for_each(|members| is_on_the_way[members[0] as usize] = false);
        let ways =
            Components::find(self.matrix, |state| is_on_the_way[state as usize], &classes.concat());
        let on_the_way = |gain: &dyn Fn(usize) -> f64| {
            let mut values = Values::exactly(
                is_on_the_way
                    .iter()
                    .enumerate()
                    .map(|(state, &is_on)| if is_on { gain(state) } else { 0.0 }),
            );
            self.accumulate(ways.iter(), &mut values).map(|()| values)
        };
        let (earned, steps) = (on_the_way(&|state| rewards[state])?, on_the_way(&|_| 1.0)?);
        let mut means = Values::exactly(rewards.iter().map(|_| 0.0));
        for members in classes {
            let first = members[0];
            let round_trip = |gain: f64, values: &Values<N>| {
                N::of(gain).plus(&self.after_step(first, &values.values))
            };
            let mean = round_trip(rewards[first as usize], &earned).over(&round_trip(1.0, &steps));
            let inherited =
                [&earned, &steps].map(|values| self.inherited_error(&[first], &values.errors));
            let error =
                inherited[0] + inherited[1] + 2.0 * row_error::<N>(self.matrix.span(first).len());
            members.iter().for_each(|&member| {
                (means.values[member as usize], means.errors[member as usize]) =
                    (mean.clone(), error)
            });
        }
        Ok(means)
    }

    /// For each of `roots`, all the `rewards` that a walk ever earns.
    pub fn reward_for_ever(&self, rewards: &[f64], roots: &[State]) -> Result<Vec<Quantity>> {
        let components = Components::find(self.matrix, |_| true, roots);
        let (mut is_endless, mut is_recurrent) =
            (vec![0; rewards.len()], vec![false; rewards.len()]);
        for &state in components.closed(self.matrix).flatten() {
            (is_endless[state as usize], is_recurrent[state as usize]) =
                (u8::from(rewards[state as usize] > 0.0), true);
        }
        components.spread(self.matrix, &mut is_endless, 0);
        let finite = components.iter().filter(|members| {
            !is_recurrent[members[0] as usize] && is_endless[members[0] as usize] == 0
        });
        let totals = self.total(finite, rewards.iter().copied(), roots)?.into_iter().zip(roots);
        Ok(totals
            .map(|(total, &root)| {
                if is_endless[root as usize] == 0 {
                    total
                } else {
                    Quantity::certain(f64::INFINITY)
                }
            })
            .collect())
    }

    /// The stationary distribution of each of the closed `classes`, one after another.
    pub fn stationary(&self, classes: &[Vec<State>]) -> Result<Vec<Quantity>> {
        const TURN: u64 = 10_000_000;
        let (zeros, mut places) =
            (vec![N::of(0.0); self.matrix.len()], vec![u32::MAX; self.matrix.len()]);
        let mut shares = Vec::new();
        for members in classes {
            if members.len() == 1 {
                shares.push(certain::<N>(1.0));
                continue;
            }
            let mut elimination = Elimination::new(
                &System::new(self, members, &zeros, &mut places),
                Keep::Columns,
                self,
            )?;
            while !elimination.advance(self, TURN)? {
                self.check_effort(|| {
                    format!("elimination on {} states has not ended", members.len())
                })?;
            }
            let (distribution, error) = elimination.distribution();
            shares.extend(distribution.iter().map(|share| share.to_quantity(error)));
        }
        Ok(shares)
    }
}
