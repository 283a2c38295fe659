//! What an operator measures, once its formulas are sets of states.

use statemill_runtime::Result;

use crate::chain::{Matrix, State};
use crate::number::Number;
use crate::quantity::Quantity;
use crate::solver::{MAY_HIT, MAY_MISS, Outlook, Solver, Span, Task, Until, Workshop};

pub enum Query {
    Next(Vec<bool>),
    Until(Until),
    /// Each state gets the probability of both, and then that of the second.
    Both(Box<[Until; 2]>),
    LongRun(Vec<bool>),
}

impl Query {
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
}

/// A query, for each of some states.
impl Task for (&Query, &[State]) {
    fn run<N: Number>(&self, solver: &Solver<N>) -> Result<Vec<Quantity>> {
        let &(query, roots) = self;
        match query {
            Query::Next(goal) => Ok(solver.next(goal, roots)),
            Query::Until(path) => solver.until(path, roots),
            Query::Both(paths) => solver.both(paths, roots),
            Query::LongRun(states) => solver.long_run_mean(
                &Vec::from_iter(states.iter().copied().map(f64::from)),
                true,
                roots,
            ),
        }
    }
}

/// For how long rewards are gathered.
pub enum Gathered<'a> {
    UntilHit(&'a Outlook),
    During(Span),
    At(Span),
    ForEver,
    LongRun,
}

/// Rewards of either sign. The solver takes the gains and the losses one at a time.
pub struct Signed<'a> {
    rewards: &'a [f64],
    gathered: Gathered<'a>,
    roots: &'a [State],
}

struct OneSign<'a>(&'a Signed<'a>, Vec<f64>);

impl Task for OneSign<'_> {
    fn run<N: Number>(&self, solver: &Solver<N>) -> Result<Vec<Quantity>> {
        let Self(Signed { gathered, roots, .. }, rewards) = self;
        match *gathered {
            Gathered::UntilHit(outlook) => solver.reward_to_hit(outlook, rewards, roots),
            Gathered::During(span) => solver.reward_in_span(rewards, span, false, roots),
            Gathered::At(span) => solver.reward_in_span(rewards, span, true, roots),
            Gathered::ForEver => solver.reward_for_ever(rewards, roots),
            Gathered::LongRun => solver.long_run_mean(rewards, false, roots),
        }
    }
}

impl<'a> Signed<'a> {
    pub fn new(rewards: &'a [f64], gathered: Gathered<'a>, roots: &'a [State]) -> Self {
        Self { rewards, gathered, roots }
    }

    pub fn until_hit(rewards: &'a [f64], outlook: &'a Outlook, roots: &'a [State]) -> Self {
        Self::new(rewards, Gathered::UntilHit(outlook), roots)
    }

    pub fn has_losses(&self) -> bool {
        self.rewards.iter().any(|&reward| reward < 0.0)
    }

    /// The value in each root. It is undefined where both signs are endless.
    pub fn values(&self, workshop: &Workshop, exact: bool) -> Result<Vec<Quantity>> {
        let part = |sign: f64| {
            let rewards = self.rewards.iter().map(|reward| (sign * reward).max(0.0)).collect();
            workshop.run(&OneSign(self, rewards), exact)
        };
        let gains = part(1.0)?;
        if !self.has_losses() {
            return Ok(gains);
        }
        let net = |(gain, loss): (Quantity, Quantity)| match self.gathered {
            // As in PRISM, a hit that may not come is infinitely far away.
            Gathered::UntilHit(_) if gain.value.is_infinite() => gain,
            _ => gain.minus(&loss),
        };
        Ok(gains.into_iter().zip(part(-1.0)?).map(net).collect())
    }
}
