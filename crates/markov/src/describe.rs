//! A chain's classes, periods and stationary distribution.

use std::collections::VecDeque;
use std::time::Instant;

use indexmap::IndexMap;
use serde::Serialize;
use statemill_runtime::backend::Backend;
use statemill_runtime::{Context, Report, Result};

use crate::chain::{Chain, Matrix, State};
use crate::quantity::{Quantity, worst_error};
use crate::solver::{Components, Limits, Number, Solver, Task, Workshop};

/// A job for [`describe`].
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Describe {
    /// Give fractions.
    pub exact: bool,
    /// Where to give up.
    pub limits: Limits,
}

/// What [`describe`] found. Classes and their members are in the order of the states.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The number of states.
    pub states: usize,
    /// The number of transitions.
    pub transitions: usize,
    /// The sets of states that lead to each other and nowhere else.
    pub recurrent_classes: Vec<Vec<String>>,
    /// The period of each of them.
    pub periods: Vec<u64>,
    /// The other sets of states that lead to each other.
    pub transient_classes: Vec<Vec<String>>,
    /// The states that are never left.
    pub absorbing: Vec<String>,
    /// Each state's share of the long run, if that does not depend on the start.
    #[serde(serialize_with = "as_map")]
    pub stationary: Option<Vec<(String, Quantity)>>,
    /// For each recurrent class, its members' shares once a walk is in it.
    pub class_distributions: Vec<Vec<Quantity>>,
    /// A bound on the relative error of the shares.
    pub relative_error: f64,
}

fn as_map<S: serde::Serializer>(
    pairs: &Option<Vec<(String, Quantity)>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match pairs {
        Some(pairs) => serializer.collect_map(pairs.iter().map(|(name, share)| (name, share))),
        None => serializer.serialize_none(),
    }
}

/// Describes `chain`.
pub fn describe(context: &Context, chain: &Chain, job: &Describe) -> Result<Report<Description>> {
    let (backend, start, matrix) =
        (Backend::without_gpu(context, "describing a chain")?, Instant::now(), &chain.matrix);
    let components = Components::find(matrix, |_| true, &Vec::from_iter(matrix.states()));
    let recurrent = sorted(components.closed(matrix));
    let is_recurrent = chain.marks(&recurrent.concat());
    let transient = sorted(components.iter().filter(|members| !is_recurrent[members[0] as usize]));

    let (workshop, task) =
        (Workshop { context, chain, limits: job.limits }, Stationary(&recurrent));
    let shares = if job.exact { workshop.exact(&task) } else { workshop.bounded(&task) }?;
    let by_state: IndexMap<_, _> = recurrent.iter().flatten().zip(&shares).collect();
    let share = |state: State| {
        by_state.get(&state).map_or(&shares[shares.len() - 1], |share| share).clone()
    };
    let names = |states: &Vec<State>| {
        states.iter().map(|&state| chain.name(state).into_owned()).collect::<Vec<_>>()
    };
    let description = Description {
        states: matrix.len(),
        transitions: chain.transitions(),
        recurrent_classes: recurrent.iter().map(names).collect(),
        periods: periods(matrix, &recurrent),
        transient_classes: transient.iter().map(names).collect(),
        absorbing: recurrent.iter().filter(|members| members.len() == 1).flat_map(names).collect(),
        stationary: (recurrent.len() == 1).then(|| {
            matrix.states().map(|state| (chain.name(state).into(), share(state))).collect()
        }),
        class_distributions: recurrent
            .iter()
            .map(|members| members.iter().copied().map(share).collect())
            .collect(),
        relative_error: worst_error(&shares),
    };
    Ok(Report::new(description, backend.run(start.elapsed(), matrix.len() as f64)))
}

fn sorted<'a>(classes: impl Iterator<Item = &'a [State]>) -> Vec<Vec<State>> {
    let mut classes: Vec<_> = classes.map(<[State]>::to_vec).collect();
    classes.iter_mut().for_each(|members| members.sort_unstable());
    classes.sort_unstable();
    classes
}

/// A class's period divides the gap between any two ways to one state.
fn periods(matrix: &Matrix, classes: &[Vec<State>]) -> Vec<u64> {
    let mut depths = vec![None; matrix.len()];
    let period = |members: &Vec<State>| {
        let (mut queue, mut period) = (VecDeque::from([(members[0], 0u64)]), 0);
        depths[members[0] as usize] = Some(0);
        while let Some((state, depth)) = queue.pop_front() {
            for &to in matrix.successors(state) {
                let known = depths[to as usize].get_or_insert_with(|| {
                    queue.push_back((to, depth + 1));
                    depth + 1
                });
                let mut gap = depth + 1 - *known;
                while gap > 0 {
                    (period, gap) = (gap, period % gap);
                }
            }
        }
        period
    };
    classes.iter().map(period).collect()
}

/// The shares of the classes' members, and then the 0 of every other state.
struct Stationary<'a>(&'a [Vec<State>]);

impl Task for Stationary<'_> {
    fn run<N: Number>(&self, solver: &Solver<N>) -> Result<Vec<Quantity>> {
        Ok([solver.stationary(self.0)?, vec![crate::solver::certain::<N>(0.0)]].concat())
    }
}
