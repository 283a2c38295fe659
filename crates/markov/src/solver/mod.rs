//! Values with a bound on their error.
//!
//! The graph settles what is 0, 1 or infinite. The rest is solved component by component, or step
//! by step. No value is ever taken from another, so rounding errors stay relative.
//!
//! A row's weights need not sum to 1: a state's value is its gain plus its successors' weighted
//! values, over the sum of the weights. So rates go through the same code as probabilities.

mod card;
mod components;
mod digits;
mod driver;
mod elimination;
mod iteration;
mod krylov;
mod long_run;
mod paths;
mod process;
mod qualitative;
mod query;
mod resources;
mod rewards;
mod strategy;
mod system;
mod transient;

use std::borrow::Cow;
use std::sync::Mutex;

use statemill_runtime::Result;

pub(crate) use self::components::{Components, EITHER, MAY_HIT, MAY_MISS, Outlook};
pub(crate) use self::driver::{Accuracy, Driver};
pub(crate) use self::paths::Until;
pub(crate) use self::query::{Gathered, Query};
use self::resources::Effort;
pub use self::resources::Limits;
pub(crate) use self::rewards::Clock;
use self::strategy::Equations;
use self::system::{System, weight_to};
pub(crate) use self::transient::Span;
use crate::number::{Number, row_error, sum};
use crate::quantity::Quantity;
use crate::space::{Graph, Matrix, Row, State, Time};

/// A value for each state, with a bound on its relative error.
#[derive(Clone)]
pub(crate) struct Values<N> {
    pub values: Vec<N>,
    pub errors: Vec<f64>,
    /// An absolute error that any of them may have besides.
    pub slack: f64,
}

impl<N: Number> Values<N> {
    pub fn exactly(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<N> = values.into_iter().map(N::of).collect();
        Self { errors: vec![0.0; values.len()], values, slack: 0.0 }
    }

    /// 1 where the flags say that a hit is sure, and else 0.
    pub fn of_flags(flags: &[u8]) -> Self {
        Self::exactly(flags.iter().map(|&flags| (flags == MAY_HIT).into()))
    }

    pub fn probabilities(&self, flags: &[u8], roots: &[State]) -> Vec<Quantity> {
        roots.iter().map(|&root| self.probability(root, flags[root as usize])).collect()
    }

    /// The value of `state`, which is not 0.
    pub fn positive(&self, state: State) -> Quantity {
        let error = self.errors[state as usize] + N::ROUNDING;
        self.values[state as usize].to_quantity(error).widened(self.slack)
    }

    /// The probability of `state`, whose flags say whether it is 0, 1 or between them.
    pub fn probability(&self, state: State, flags: u8) -> Quantity {
        match flags {
            MAY_HIT => certain::<N>(1.0),
            MAY_MISS => certain::<N>(0.0),
            _ => {
                let mut quantity = self.positive(state);
                quantity.value = quantity.value.min(1f64.next_down());
                quantity
            }
        }
    }
}

/// A value that the graph has settled, in the form that `N` gives its answers.
pub(crate) fn certain<N: Number>(value: f64) -> Quantity {
    if N::TOLERANCE.is_none() && value.is_finite() {
        N::of(value).to_quantity(0.0)
    } else {
        Quantity::certain(value)
    }
}

pub(crate) struct Solver<'a, N: Number> {
    matrix: &'a Matrix,
    /// In a decision process, where each state's rows start.
    choices: Option<&'a [Row]>,
    time: Time,
    /// In the order of the matrix.
    weights: Cow<'a, [N]>,
    effort: Effort<'a>,
    /// The largest component so far, for the next value that needs it.
    kept: Mutex<Option<Equations<N>>>,
}

impl<'a, N: Number> Solver<'a, N> {
    fn new(matrix: &'a Matrix, time: Time, weights: Cow<'a, [N]>, effort: Effort<'a>) -> Self {
        Self { matrix, choices: None, time, weights, effort, kept: Mutex::new(None) }
    }

    fn graph(&self) -> Graph<'a> {
        Graph { choices: self.choices, ..self.matrix.into() }
    }

    /// The weighted sum of `values` over the successors of `state`.
    #[inline(always)]
    pub fn after_step(&self, state: State, values: &[N]) -> N {
        sum(self.matrix.span(state), &|entry| {
            self.weights[entry].times(&values[self.matrix.targets[entry] as usize])
        })
    }

    /// The weight of the transitions from `state` to those that are `counted`.
    #[inline]
    fn weight_to(&self, state: State, counted: impl Fn(State) -> bool) -> N {
        weight_to(self.matrix, &self.weights, state, counted)
    }

    /// The largest error among the states that `members` lead to, and their own.
    fn inherited_error(&self, members: &[State], errors: &[f64]) -> f64 {
        let successors = members.iter().flat_map(|&member| self.graph().successors(member));
        successors.chain(members).map(|&state| errors[state as usize]).fold(0.0, f64::max)
    }

    /// Turns what each member gains into all that a walk from it earns, with the value of the state
    /// where it leaves `components`. Each must have a way out.
    pub fn accumulate<'c>(
        &self,
        components: impl Iterator<Item = &'c [State]>,
        Values { values, errors, .. }: &mut Values<N>,
    ) -> Result<()> {
        let mut places = Vec::new();
        for members in components {
            self.effort.monitor.check()?;
            let inherited = self.inherited_error(members, errors);
            if let &[state] = members {
                let gain = std::mem::replace(&mut values[state as usize], N::of(0.0));
                let leaving = self.weight_to(state, |to| to != state);
                values[state as usize] = gain.plus(&self.after_step(state, values)).over(&leaving);
                errors[state as usize] = match N::of(1.0).over(&leaving).is_moderate() {
                    true => inherited + 2.0 * row_error::<N>(self.matrix.span(state).len()),
                    false => f64::INFINITY,
                };
                continue;
            }
            let error = self.solve_component(members, values, &mut places)?;
            members.iter().for_each(|&member| errors[member as usize] = inherited + error);
        }
        Ok(())
    }

    /// Returns a bound on the relative error that it adds.
    fn solve_component(
        &self,
        members: &[State],
        values: &mut [N],
        places: &mut Vec<u32>,
    ) -> Result<f64> {
        let own_gains: Vec<N> = members
            .iter()
            .map(|&member| std::mem::replace(&mut values[member as usize], N::of(0.0)))
            .collect();
        let earned = |(&member, own): (&State, N)| own.plus(&self.after_step(member, values));
        let gains = Vec::from_iter(members.iter().zip(own_gains).map(earned));
        if gains.iter().all(N::is_zero) {
            return Ok(0.0);
        }
        members.iter().zip(gains).for_each(|(&member, gain)| values[member as usize] = gain);
        let mut kept = self.kept.lock().expect("no thread panics with it");
        let is_same = |kept: &mut Equations<N>| {
            kept.system.len() == members.len() && {
                let mut sorted = members.to_vec();
                sorted.sort_unstable();
                sorted == kept.system.members || sorted.iter().rev().eq(&kept.system.members)
            }
        };
        let mut equations = kept.take_if(is_same).unwrap_or_else(|| {
            Equations::new(System::of(self.matrix, &self.weights, members, places))
        });
        let gains = equations.system.gains(|member| values[member as usize].clone());
        let (solved, error) = equations.values(&self.effort, &gains)?;
        let members = &equations.system.members;
        members.iter().zip(solved).for_each(|(&member, value)| values[member as usize] = value);
        if kept.as_ref().is_none_or(|kept| kept.system.len() < members.len()) {
            *kept = Some(equations);
        }
        Ok(error)
    }
}
