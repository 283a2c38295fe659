//! The optimal values of a decision process, and policies that achieve them.
//!
//! The graph settles what is 0, 1 or infinite. Among the other states, each end component that
//! earns nothing becomes one state. The equations then have just one solution, so any vector that a
//! step does not raise is above it, and any that a step does not lower is below it.

mod backward;
mod improvement;
mod long_run;
mod part;
mod steps;
mod totals;

use std::sync::OnceLock;

use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use self::backward::{Backward, Restricted};
use self::totals::Totals;
use super::qualitative::{Attracting, Joins, both, not};
use super::query::{Gathered, Query, Wanted};
use super::{EITHER, MAY_HIT, Solver, Span, Until, Values, certain};
use crate::number::Number;
use crate::property::Optimum;
use crate::quantity::Quantity;
use crate::space::{Graph, Plan, Row, State};

pub struct Optimizer<'a, N: Number> {
    solver: &'a Solver<'a, N>,
    graph: Graph<'a>,
    optimum: Optimum,
    /// The policy from the last step backwards, if one is wanted.
    plan: Option<Plan>,
    /// The states whose values are wanted.
    roots: &'a [State],
    /// After each number of steps, a walk from the roots is among so many first states.
    level_ends: OnceLock<Vec<usize>>,
}

/// What the graph says of `path` in each state.
pub fn endings(graph: Graph, monitor: Monitor, path: &Until, optimum: Optimum) -> Result<Vec<u8>> {
    Backward::new(graph, monitor).endings(path, optimum)
}

impl<'a, N: Number> Optimizer<'a, N> {
    pub fn new(
        solver: &'a Solver<'a, N>,
        Wanted { roots, optimum, wants_plan }: Wanted<'a>,
    ) -> Self {
        let plan = wants_plan.then(Vec::new);
        Self { solver, graph: solver.graph(), optimum, plan, roots, level_ends: OnceLock::new() }
    }

    pub fn solve(mut self, query: &Query) -> Result<(Vec<Quantity>, Option<Plan>)> {
        let values = match query {
            Query::Next(goal) => self.next(goal)?,
            Query::Until(path) => self.until(path)?,
            Query::Within(path, spans) => self.within(path, spans)?,
            Query::LongRun(states) => {
                let shares = Vec::from_iter(self.graph.states().flat_map(|state| {
                    self.graph.rows(state).map(move |_| N::of(states[state as usize].into()))
                }));
                self.long_run(&shares, true)?
            }
            Query::Reward { rewards, raised_by, gathered } => {
                let raise = N::of(*raised_by);
                let gains = Vec::from_iter(rewards.iter().map(|&own| N::of(own).plus(&raise)));
                self.reward(&gains, gathered)?
            }
            _ => return Err(Error::input("a decision process has no such value")),
        };
        self.plan.iter_mut().for_each(|plan| plan.reverse());
        Ok((values, self.plan))
    }

    fn backward(&self) -> Backward<'a> {
        Backward::new(self.graph, self.solver.effort.monitor)
    }

    fn keep(&mut self, backward: Backward) {
        if let Some(plan) = &mut self.plan {
            plan.push(backward.policy.into_inner());
        }
    }

    /// The `open` states and how to solve them. Unless `everywhere`, only the roots' values may be found.
    fn totals<'t>(
        &'t self,
        backward: &'t Backward,
        open: &'t [bool],
        everywhere: bool,
    ) -> Totals<'t, N> {
        Totals {
            solver: self.solver,
            backward,
            optimum: self.optimum,
            open,
            roots: (!everywhere && self.plan.is_none()).then_some(self.roots),
            gains: None,
            is_finite: None,
            stays: None,
            ends: None,
        }
    }

    fn until(&mut self, path: &Until) -> Result<Vec<Quantity>> {
        let (mut values, mut flags) = match path.last {
            None => self.eventually(path)?,
            Some(last) => {
                let (mut values, mut flags) = path.at_end();
                self.step_back(
                    &path.undecided(),
                    None,
                    path.first.steps()..last.steps(),
                    &mut values,
                    &mut flags,
                )?;
                (values, flags)
            }
        };
        if let Span::Steps(first @ 1..) = path.first {
            self.step_back(&path.hold, None, first - 1..first, &mut values, &mut flags)?;
            path.fail_unless_held(&mut values, &mut flags);
            self.step_back(&path.hold, None, 0..first - 1, &mut values, &mut flags)?;
        }
        Ok(values.probabilities(&flags, self.roots))
    }

    fn eventually(&mut self, path: &Until) -> Result<(Values<N>, Vec<u8>)> {
        let backward = self.backward();
        let flags = backward.endings(path, self.optimum)?;
        let open = Vec::from_iter(flags.iter().map(|&flags| flags == EITHER));
        let mut values = Values::of_flags(&flags);
        // A policy that avoids the goal would stay in an end component, so there none is left open.
        let seeks_goal = (self.optimum == Optimum::Max) != path.is_negated;
        let ends = seeks_goal.then(|| backward.end_components(&open, &|_| true)).transpose()?;
        Totals { ends: ends.as_ref(), ..self.totals(&backward, &open, !path.first.is_zero()) }
            .solve(&mut values)?;
        self.keep(backward);
        Ok((values, flags))
    }

    fn reward(&mut self, gains: &[N], gathered: &Gathered) -> Result<Vec<Quantity>> {
        let backward = match gathered {
            Gathered::During(spans) => return self.reward_in_spans(gains, spans, false),
            Gathered::At(spans) => return self.reward_in_spans(gains, spans, true),
            Gathered::LongRun => return self.long_run(gains, false),
            _ => self.backward(),
        };
        let values = match (gathered, self.optimum) {
            (Gathered::UntilHit(path), _) => self.reward_to_hit(&backward, gains, path)?,
            (_, Optimum::Min) => {
                let all = vec![true; self.graph.len()];
                let ends = backward.end_components(&all, &|row| gains[row].is_zero())?;
                self.stay(&backward, &ends.marks(), &|row| ends.is_inner[row]);
                self.reward_to_hit(&backward, gains, &Until::eventually(ends.marks()))?
            }
            (_, Optimum::Max) => self.greatest_reward(&backward, gains)?,
        };
        self.keep(backward);
        Ok(values)
    }

    /// Makes each of `states` take its first `suitable` row.
    fn stay(&self, backward: &Backward, states: &[bool], suitable: &dyn Fn(usize) -> bool) {
        for state in crate::space::marked(states) {
            let row = self.graph.rows(state).find(|&row| suitable(row)).expect("it has one");
            backward.policy.borrow_mut()[state as usize] = row as Row;
        }
    }

    /// The states that have a row for which `holds`.
    fn having(&self, holds: impl Fn(usize) -> bool) -> Vec<bool> {
        self.graph.states().map(|state| self.graph.rows(state).any(&holds)).collect()
    }

    /// As in PRISM, a policy that may miss the goal earns without end.
    fn reward_to_hit(
        &self,
        backward: &Backward,
        gains: &[N],
        path: &Until,
    ) -> Result<Vec<Quantity>> {
        let flags = backward.endings(path, self.optimum.opposite())?;
        let is_finite = Vec::from_iter(flags.iter().map(|&flags| flags == MAY_HIT));
        let open = both(&path.undecided(), &is_finite);
        if self.optimum == Optimum::Max {
            let earning = both(&open, &self.having(|row| !gains[row].is_zero()));
            let earns = backward.attractor(&open, &earning, Joins::BySome)?;
            return self.positive_totals(backward, gains, &earns, &is_finite, false);
        }
        let is_free = |row: usize| gains[row].is_zero();
        let free = Restricted(backward, &is_free);
        let is_zero =
            free.surely(&open, &path.goal, free.attractor(&open, &path.goal, Joins::BySome)?)?;
        self.positive_totals(backward, gains, &both(&open, &not(&is_zero)), &is_finite, true)
    }

    /// All that a policy can ever earn.
    fn greatest_reward(&self, backward: &Backward, gains: &[N]) -> Result<Vec<Quantity>> {
        let all = vec![true; self.graph.len()];
        let earns =
            backward.attractor(&all, &self.having(|row| !gains[row].is_zero()), Joins::BySome)?;
        let ends = backward.end_components(&earns, &|_| true)?;
        let earns_again = |row: usize| ends.is_inner[row] && !gains[row].is_zero();
        let sources = self.having(earns_again);
        self.stay(backward, &sources, &earns_again);
        let endless = Restricted(backward, &|row| ends.is_inner[row]).attractor(
            &all,
            &sources,
            Joins::BySome,
        )?;
        let is_finite = not(&backward.attractor(&all, &endless, Joins::BySome)?);
        self.positive_totals(backward, gains, &both(&earns, &is_finite), &is_finite, true)
    }

    /// The roots' values, given that just the `open` states have one that is finite and above 0.
    fn positive_totals(
        &self,
        backward: &Backward,
        gains: &[N],
        open: &[bool],
        is_finite: &[bool],
        may_loop: bool,
    ) -> Result<Vec<Quantity>> {
        let ends = may_loop
            .then(|| backward.end_components(open, &|row| gains[row].is_zero()))
            .transpose()?;
        let mut values = Values::exactly(open.iter().map(|_| 0.0));
        let totals = self.totals(backward, open, false);
        Totals { gains: Some(gains), is_finite: Some(is_finite), ends: ends.as_ref(), ..totals }
            .solve(&mut values)?;
        let value = |&root: &State| match root as usize {
            state if open[state] => values.positive(root),
            state => certain::<N>(if is_finite[state] { 0.0 } else { f64::INFINITY }),
        };
        Ok(self.roots.iter().map(value).collect())
    }
}
