//! A chain's classes, periods and stationary distribution.

use std::collections::VecDeque;
use std::time::Instant;

use derive_setters::Setters;
use serde::{Deserialize, Serialize, Serializer};
use statemill_runtime::backend::Backend;
use statemill_runtime::number::serialize_real;
use statemill_runtime::{Context, Job, Report, Result};

use super::subject::Subject;
use crate::check::Scope;
use crate::property::Properties;
use crate::quantity::{Quantity, worst_error, worst_margin};
use crate::solver::{Accuracy, Components, Driver, Limits, Query};
use crate::space::{Matrix, State};

/// Finds a chain's classes, their periods, and where it stays in the long run.
///
/// ```
/// use statemill_markov::{Chain, Describe};
/// use statemill_runtime::{Context, Job};
///
/// let chain = Chain::from_rates([("up", "down", 0.001), ("down", "up", 0.5)])?;
/// let description = Describe::default().with_exact(true).run(&Context::new(), &chain)?.answer;
/// assert_eq!(description.stationary.unwrap()[0].1.to_string(), "500/501");
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
#[non_exhaustive]
pub struct Describe {
    /// Give fractions.
    pub exact: bool,
    /// Where to give up.
    pub limits: Limits,
}

/// What [`Describe`] found. Classes and their members are in the order of the states.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Description {
    /// The number of states.
    pub states: usize,
    /// The number of transitions.
    pub transitions: usize,
    /// The sets of states that lead to each other and nowhere else.
    pub recurrent_classes: Vec<Vec<String>>,
    /// The period of each of them. In continuous time it is 1.
    pub periods: Vec<u64>,
    /// The other sets of states that lead to each other.
    pub transient_classes: Vec<Vec<String>>,
    /// The states that are never left.
    pub absorbing: Vec<String>,
    /// Each state's share of the long run, if that does not depend on the start.
    #[serde(serialize_with = "as_optional_map")]
    pub stationary: Option<Vec<(String, Quantity)>>,
    /// For each recurrent class, its members' shares once a walk is in it.
    pub class_distributions: Vec<Vec<Quantity>>,
    /// A bound on the relative error of the shares.
    #[serde(serialize_with = "serialize_real")]
    pub relative_error: f64,
    /// If that is above 1e-6, since some shares are tiny: a bound on their absolute error.
    pub absolute_error: Option<f64>,
}

pub(super) fn as_map<S: Serializer>(
    pairs: &[(String, impl Serialize)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(name, value)| (name, value)))
}

pub(super) fn as_optional_map<S: Serializer>(
    pairs: &Option<Vec<(String, Quantity)>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    match pairs {
        Some(pairs) => as_map(pairs, serializer),
        None => serializer.serialize_none(),
    }
}

impl Job for Describe {
    type Input<'a> = &'a dyn Subject;
    type Answer = Description;

    fn compute(&self, context: &Context, subject: &dyn Subject) -> Result<Report<Description>> {
        self.limits.validate()?;
        let backend = Backend::of(context)?;
        // It refuses a constant that nothing uses.
        let scope = Scope::new(subject.model()?, Properties::default(), [].into_iter())?;
        let start = Instant::now();
        let space = &*subject.chain_space(context, &scope.model)?;
        let driver = Driver::new(context, space, backend, self.limits);
        let matrix = &*space.matrix;
        let components = Components::find(matrix, |_| true, &Vec::from_iter(matrix.states()));
        let recurrent = sorted(components.closed(matrix));
        let is_recurrent = space.marks(&recurrent.concat());
        let transient =
            sorted(components.iter().filter(|members| !is_recurrent[members[0] as usize]));
        let shares =
            driver.run(&Query::Stationary(&recurrent), &[], Accuracy::exact_if(self.exact))?;
        let mut places = vec![shares.len() - 1; matrix.len()];
        recurrent
            .iter()
            .flatten()
            .enumerate()
            .for_each(|(place, &state)| places[state as usize] = place);
        let share = |state: State| shares[places[state as usize]].clone();
        let names = |states: &Vec<State>| {
            Vec::from_iter(states.iter().map(|&state| space.name(state).into_owned()))
        };
        let description = Description {
            states: matrix.len(),
            transitions: space.transitions(),
            recurrent_classes: recurrent.iter().map(names).collect(),
            periods: if space.is_continuous() {
                vec![1; recurrent.len()]
            } else {
                periods(matrix, &recurrent)
            },
            transient_classes: transient.iter().map(names).collect(),
            absorbing: recurrent
                .iter()
                .filter(|members| members.len() == 1)
                .flat_map(names)
                .collect(),
            stationary: (recurrent.len() == 1).then(|| {
                matrix.states().map(|state| (space.name(state).into(), share(state))).collect()
            }),
            class_distributions: recurrent
                .iter()
                .map(|members| members.iter().copied().map(share).collect())
                .collect(),
            relative_error: worst_error(&shares),
            absolute_error: worst_margin(&shares, self.limits.precision),
        };
        Ok(Report::new(description, driver.record(start.elapsed())?))
    }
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
        let mut queue = VecDeque::from([(members[0], 0u64)]);
        let mut period = 0;
        depths[members[0] as usize] = Some(0);
        while period != 1
            && let Some((state, depth)) = queue.pop_front()
        {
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
