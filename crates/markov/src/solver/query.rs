//! What the solver can be asked, once formulas are sets of states.

use dashu_ratio::RBig;
use statemill_runtime::Result;

use super::components::Outlook;
use super::paths::Until;
use super::process::Optimizer;
use super::rewards::Clock;
use super::transient::Span;
use super::{Solver, certain};
use crate::number::Number;
use crate::property::Optimum;
use crate::quantity::Quantity;
use crate::space::{Matrix, Plan, Row, State};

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
    /// There is a reward for each row, and none is negative once it is raised. Only those of a
    /// decision process are.
    Reward {
        rewards: &'a [f64],
        raised_by: f64,
        gathered: Gathered<'a>,
    },
}

/// For how long rewards are gathered. With spans there is a value for each span and each root.
#[derive(Clone, Copy)]
pub enum Gathered<'a> {
    /// The path has no bounds.
    UntilHit(&'a Until),
    During(&'a [Span]),
    At(&'a [Span]),
    ForEver,
    /// For ever, with each step worth this share of the one before.
    Discounted(&'a RBig),
    LongRun,
}

/// Where values are wanted, and in a decision process under which policy.
#[derive(Clone, Copy)]
pub struct Wanted<'a> {
    pub roots: &'a [State],
    pub optimum: Optimum,
    pub wants_plan: bool,
}

impl Query<'_> {
    pub(super) fn solve<N: Number>(
        &self,
        solver: &Solver<N>,
        wanted: Wanted,
    ) -> Result<(Vec<Quantity>, Option<Plan>)> {
        match *self {
            Self::Reward { rewards, raised_by, gathered: Gathered::Discounted(factor) } => {
                solver.discounted(rewards, raised_by, factor, wanted)
            }
            _ if solver.choices.is_some() => Optimizer::new(solver, wanted).solve(self),
            _ => Ok((self.solve_chain(solver, wanted.roots)?, None)),
        }
    }

    fn solve_chain<N: Number>(&self, solver: &Solver<N>, roots: &[State]) -> Result<Vec<Quantity>> {
        match self {
            Self::Next(goal) => Ok(solver.next(goal, roots)),
            Self::Until(path) => solver.until(path, roots),
            Self::Both(paths) => solver.both(paths, roots),
            Self::Within(path, spans) => solver.within(path, spans, roots),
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
            Self::Reward { rewards, gathered, .. } => match *gathered {
                Gathered::UntilHit(path) => {
                    solver.reward_to_hit(&path.outlook(solver.matrix, roots), rewards, roots)
                }
                Gathered::During(spans) => solver.reward_in_spans(rewards, spans, false, roots),
                Gathered::At(spans) => solver.reward_in_spans(rewards, spans, true, roots),
                Gathered::ForEver => solver.reward_for_ever(rewards, roots),
                Gathered::Discounted(_) => unreachable!("it has become a hit"),
                Gathered::LongRun => solver.long_run_mean(rewards, false, roots),
            },
        }
    }
}

impl<N: Number> Solver<'_, N> {
    /// Discounting is the same as going on with the probability `factor` after each step, and else
    /// ending in one more state.
    fn discounted(
        &self,
        rewards: &[f64],
        raised_by: f64,
        factor: &RBig,
        wanted: Wanted,
    ) -> Result<(Vec<Quantity>, Option<Plan>)> {
        let [goes_on, ends] = [factor, &(RBig::ONE - factor)].map(N::of_fraction);
        let end = self.graph().len() as State;
        let mut matrix =
            Matrix::with_capacity(self.matrix.len() + 1, self.matrix.size() as usize + 1);
        let mut weights = Vec::with_capacity(matrix.targets.capacity());
        let mut push = |matrix: &mut Matrix, to, weight: N| {
            matrix.push(to, weight.to_double());
            weights.push(weight);
        };
        for row in self.matrix.states() {
            for entry in self.matrix.span(row).filter(|_| !goes_on.is_zero()) {
                push(&mut matrix, self.matrix.targets[entry], self.weights[entry].times(&goes_on));
            }
            push(&mut matrix, end, ends.clone());
            matrix.end_row();
        }
        push(&mut matrix, end, N::of(1.0));
        matrix.end_row();
        let choices = self.choices.map(|rows| [rows, &[matrix.len() as Row]].concat());
        let solver = Solver::new(&matrix, self.time, weights.into(), self.effort.clone());
        let path = Until::eventually((0..=end).map(|state| state == end).collect());
        let rewards = &[rewards, &[0.0]].concat();
        let query = Query::Reward { rewards, raised_by, gathered: Gathered::UntilHit(&path) };
        query.solve(&Solver { choices: choices.as_deref(), ..solver }, wanted)
    }
}
