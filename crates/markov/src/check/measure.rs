//! What an operator measures, once its formulas are sets of states.

use statemill_runtime::Result;

use crate::chain::{Matrix, State};
use crate::quantity::Quantity;
use crate::solver::{MAY_HIT, MAY_MISS, Number, Outlook, Solver, Task, Values, certain};

pub enum Query {
    /// `steps` are the first and the last at which reaching the goal counts.
    Until {
        hold: Vec<bool>,
        goal: Vec<bool>,
        steps: (u64, Option<u64>),
        is_negated: bool,
    },
    LongRun {
        rewards: Vec<f64>,
        is_share: bool,
    },
    RewardUntil {
        rewards: Vec<f64>,
        goal: Vec<bool>,
    },
    RewardInSteps {
        rewards: Vec<f64>,
        steps: u64,
        only_last: bool,
    },
    RewardForEver {
        rewards: Vec<f64>,
    },
}

fn undecided(hold: &[bool], goal: &[bool]) -> Vec<bool> {
    hold.iter().zip(goal).map(|(&hold, &goal)| hold && !goal).collect()
}

impl Query {
    /// 0, 1, or 1/2 for anything between them, where the graph tells which without any arithmetic.
    pub fn qualitatively(&self, matrix: &Matrix, roots: &[State]) -> Option<Vec<Quantity>> {
        let Self::Until { hold, goal, steps: (0, None), is_negated } = self else { return None };
        let flags = Outlook::new(matrix, &undecided(hold, goal), goal, roots).flags;
        let value = |&root: &State| match flags[root as usize] {
            flags @ (MAY_HIT | MAY_MISS) => {
                Quantity::certain(((flags == MAY_HIT) != *is_negated).into())
            }
            _ => Quantity::certain(0.5),
        };
        Some(roots.iter().map(value).collect())
    }
}

/// A query, for each of some states.
impl Task for (&Query, &[State]) {
    fn run<N: Number>(&self, solver: &Solver<N>) -> Result<Vec<Quantity>> {
        let &(query, roots) = self;
        match query {
            Query::Until { hold, goal, steps, is_negated } => {
                solver.until(hold, goal, *steps, *is_negated, roots)
            }
            Query::LongRun { rewards, is_share } => solver.long_run_mean(rewards, *is_share, roots),
            Query::RewardForEver { rewards } => solver.reward_for_ever(rewards, roots),
            Query::RewardUntil { rewards, goal } => {
                let outlook = Outlook::new(
                    solver.matrix,
                    &goal.iter().map(|goal| !goal).collect::<Vec<_>>(),
                    goal,
                    roots,
                );
                solver.reward_to_hit(&outlook, |state| rewards[state as usize], roots)
            }
            Query::RewardInSteps { rewards, steps, only_last } => {
                let (all, gains) =
                    (vec![true; rewards.len()], (!only_last).then_some(&rewards[..]));
                let mut values = Values::exactly(
                    rewards.iter().map(|&reward| if *only_last { reward } else { 0.0 }),
                );
                solver.step_back(&all, gains, *steps, &mut values)?;
                let mut earns: Vec<u8> = rewards
                    .iter()
                    .map(|&reward| (reward > 0.0 && (*only_last || *steps > 0)).into())
                    .collect();
                let open: Vec<bool> = earns.iter().map(|&earns| *only_last || earns == 0).collect();
                solver.step_flags_back(
                    &open,
                    steps.saturating_sub((!only_last).into()),
                    &mut earns,
                )?;
                Ok(roots
                    .iter()
                    .map(|&root| {
                        if earns[root as usize] == 0 {
                            certain::<N>(0.0)
                        } else {
                            values.positive(root)
                        }
                    })
                    .collect())
            }
        }
    }
}
