//! What the solver can be asked, once formulas are sets of states.

use statemill_runtime::Result;

use super::components::{MAY_HIT, MAY_MISS, Outlook};
use super::paths::Until;
use super::rewards::Clock;
use super::transient::Span;
use super::{Solver, certain};
use crate::number::Number;
use crate::quantity::Quantity;
use crate::space::{Matrix, State};

/// Each gives a value for each root, unless it says otherwise.
pub enum Query<'a> {
    Next(Vec<bool>),
    Until(Until),
    /// Each root gets the probability of both, and then that of the second.
    Both(Box<[Until; 2]>),
    /// For each span, the values of the roots.
    Within(&'a Until, &'a [Span]),
    /// For the one root, the probability of a first hit by each of these steps and after the one before.
    Arrivals(&'a Until, Vec<u64>),
    LongRun(Vec<bool>),
    /// The shares of the classes' members, and then the 0 of every other state.
    Stationary(&'a [Vec<State>]),
    /// For each clock and each root, the mean and the variance.
    Moments(&'a Outlook, &'a [Clock]),
    Visits(&'a Outlook, &'a [bool]),
    /// None of the rewards is negative.
    Reward(Vec<f64>, Gathered<'a>),
}

/// For how long rewards are gathered.
#[derive(Clone, Copy)]
pub enum Gathered<'a> {
    UntilHit(&'a Outlook),
    During(Span),
    At(Span),
    ForEver,
    LongRun,
}

impl Query<'_> {
    /// 0, 1, or 1/2 for anything between them, where the graph tells which without any arithmetic.
    pub fn qualitatively(&self, matrix: &Matrix, roots: &[State]) -> Option<Vec<Quantity>> {
        let Self::Until(path) = self else { return None };
        let flags = path.is_unbounded().then(|| path.outlook(matrix, roots).flags)?;
        let value = |&root: &State| match flags[root as usize] {
            MAY_HIT => 1.0,
            MAY_MISS => 0.0,
            _ => 0.5,
        };
        Some(roots.iter().map(value).map(Quantity::certain).collect())
    }

    pub(super) fn solve<N: Number>(
        &self,
        solver: &Solver<N>,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        match self {
            Self::Next(goal) => Ok(solver.next(goal, roots)),
            Self::Until(path) => solver.until(path, roots),
            Self::Both(paths) => solver.both(paths, roots),
            Self::Within(path, spans) => solver.within(&path.undecided(), &path.goal, spans, roots),
            Self::Arrivals(path, ends) => {
                solver.arrivals(&path.undecided(), &path.goal, roots[0], ends)
            }
            Self::LongRun(states) => solver.long_run_mean(
                &Vec::from_iter(states.iter().copied().map(f64::from)),
                true,
                roots,
            ),
            Self::Stationary(classes) => {
                Ok([solver.stationary(classes)?, vec![certain::<N>(0.0)]].concat())
            }
            Self::Moments(outlook, clocks) => {
                let moments = clocks.iter().map(|&clock| solver.moments(outlook, clock, roots));
                Ok(moments.collect::<Result<Vec<_>>>()?.concat())
            }
            Self::Visits(outlook, counted) => solver.visits(outlook, counted, roots),
            Self::Reward(rewards, gathered) => match *gathered {
                Gathered::UntilHit(outlook) => solver.reward_to_hit(outlook, rewards, roots),
                Gathered::During(span) => solver.reward_in_span(rewards, span, false, roots),
                Gathered::At(span) => solver.reward_in_span(rewards, span, true, roots),
                Gathered::ForEver => solver.reward_for_ever(rewards, roots),
                Gathered::LongRun => solver.long_run_mean(rewards, false, roots),
            },
        }
    }
}
