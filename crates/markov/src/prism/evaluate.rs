//! Formulas and rewards, for all the states of a chain.

use bytemuck::Pod;
use rayon::prelude::*;
use statemill_expr::blocks::{Block, LANES, Program};
use statemill_expr::tree::{Arithmetic, Id};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use super::expand::Columns;
use super::lower::{Lowering, Oracle};
use super::syntax::{Definitions, Expr, Kind, Renaming, RewardItem, Rewards, Steps};
use super::transitions::{Group, all_ways};
use crate::chain::Chain;

/// A chain, and the names that formulas about it may use.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub chain: &'a Chain,
    pub definitions: &'a Definitions,
    pub cpu: &'a Cpu,
}

impl<'a> Scope<'a> {
    fn lowering(self) -> Lowering<'a> {
        Lowering::new(&self.chain.model, self.definitions)
    }

    /// The value of `expr` in each state, and whether it is a Boolean.
    pub fn values(self, expr: &Expr, oracle: Oracle<'a>) -> Result<(Vec<f64>, bool)> {
        let mut lowering = self.lowering();
        lowering.oracle = Some(oracle);
        let (id, one) = (lowering.any(expr)?, lowering.number(1.0));
        let number = lowering.apply(id, Arithmetic::Multiply, one);
        Ok((
            self.in_each_state(&lowering, number, |value: f64| value),
            lowering.kind_of(id) == Kind::Bool,
        ))
    }

    /// Whether `expr` holds in each state.
    pub fn truths(self, expr: &Expr, oracle: Oracle<'a>) -> Result<Vec<bool>> {
        let mut lowering = self.lowering();
        lowering.oracle = Some(oracle);
        let id = lowering.lower(expr, Kind::Bool)?;
        Ok(self.in_each_state(&lowering, id, |truth: i32| truth != 0))
    }

    /// The states of a label that the chain lists. A state's own name is a label too.
    pub fn listed_label(self, name: &str) -> Result<Vec<bool>> {
        let chain = self.chain;
        match (chain.labels.get(name), chain.find(name)) {
            (Some(states), _) => Ok(chain.marks(states)),
            (_, Some(state)) => Ok(chain.marks(&[state])),
            _ => {
                let known: Vec<_> =
                    self.definitions.labels.keys().chain(chain.labels.keys()).collect();
                let error = Error::input(format!("there is no label {}", quote(name)));
                Err(if known.is_empty() {
                    chain.no_such_state(name)
                } else {
                    error.with_help(format!("the labels are {}", list(known.iter())))
                })
            }
        }
    }

    pub fn number(self, expr: &Expr) -> Result<f64> {
        self.lowering().constant(expr, Kind::Double).map(|value| value.to_f64())
    }

    /// A number of steps: the value of `expr` plus `offset`.
    pub fn step(self, expr: &Expr, offset: i64) -> Result<u64> {
        let step = self.lowering().whole(expr, Kind::Int)?.saturating_add(offset);
        step.try_into().map_err(|_| expr.place.error(format!("a path has no step {step}")))
    }

    /// The first step that counts, and the last if there is one.
    pub fn steps(self, Steps { first, last }: &Steps) -> Result<(u64, Option<u64>)> {
        let [from, to] = [first, last]
            .map(|end| end.as_ref().map(|(expr, offset)| self.step(expr, *offset)).transpose());
        match (from?.unwrap_or(0), to?, last) {
            (from, Some(to), Some((expr, _))) if to < from => {
                Err(expr.place.error(format!("there are no steps from {from} to {to}")))
            }
            (from, to, _) => Ok((from, to)),
        }
    }

    /// What a step out of each state earns on average. Without `actions`, only the state itself counts.
    pub fn rewards(self, which: &Rewards, actions: bool) -> Result<Vec<f64>> {
        let Chain { model, rewards: listed, matrix, .. } = self.chain;
        let names: Vec<&String> =
            model.syntax.rewards.iter().map(|(name, _)| name).chain(listed.keys()).collect();
        let (place, wanted) = match which {
            Rewards::Steps => return Ok(vec![1.0; matrix.len()]),
            Rewards::Named(name) => (names.iter().position(|known| *known == name), quote(name)),
            Rewards::Numbered(number) => (
                number.checked_sub(1).filter(|&place| place < names.len()),
                format!("number {number}"),
            ),
        };
        let Some(place) = place else {
            let help = if names.is_empty() {
                "--rewards FILE adds some".into()
            } else {
                format!("it has {}", list(names.iter()))
            };
            return Err(Error::input(format!("the chain has no rewards {wanted}")).with_help(help));
        };
        let Some((_, items)) = model.syntax.rewards.get(place) else {
            return Ok(listed[place - model.syntax.rewards.len()].clone());
        };
        let rewards =
            self.of_items(items.iter().filter(|item| actions || item.action.is_none()))?;
        self.chain.check_rewards(&rewards).map(|()| rewards)
    }

    fn of_items(self, items: impl Iterator<Item = &'a RewardItem>) -> Result<Vec<f64>> {
        let (no_renaming, mut lowering) = (Renaming::new(), self.lowering());
        let groups = Group::all(&self.chain.model, &mut lowering)?;
        lowering.rename(&no_renaming);
        let (zero, choices) = (lowering.number(0.0), all_ways(&groups, &mut lowering, |_| 1));
        let mut total = zero;
        for RewardItem { action, guard, value } in items {
            let (holds, mut earned) =
                (lowering.lower(guard, Kind::Bool)?, lowering.lower(value, Kind::Double)?);
            if let Some(action) = action {
                if !action.is_empty() && !groups.iter().any(|group| group.action == action) {
                    return Err(guard
                        .place
                        .error(format!("no command has the action {}", quote(action))));
                }
                let ways = all_ways(
                    groups.iter().filter(|group| group.action == action),
                    &mut lowering,
                    |_| 1,
                );
                let share = lowering.apply(ways, Arithmetic::Divide, choices);
                let weighted = lowering.apply(earned, Arithmetic::Multiply, share);
                earned = lowering.builder.conditional(ways, weighted, zero);
            }
            let term = lowering.builder.conditional(holds, earned, zero);
            total = lowering.apply(total, Arithmetic::Add, term);
        }
        Ok(self.in_each_state(&lowering, total, |value: f64| value))
    }

    fn in_each_state<L: Pod, T: Clone + Default + Send>(
        self,
        lowering: &Lowering,
        id: Id,
        convert: fn(L) -> T,
    ) -> Vec<T> {
        let (program, truths) = (Program::new(&lowering.builder.finish(&[id])), &lowering.truths);
        let (valuations, words) = (&self.chain.valuations, self.chain.model.words);
        let mut results = vec![T::default(); self.chain.matrix.len()];
        self.cpu.in_parallel(|| {
            results.par_chunks_mut(LANES).enumerate().for_each_init(
                Vec::new,
                |scratch, (number, results)| {
                    let states = number * LANES..number * LANES + results.len();
                    let emit = |_, values: &Block| {
                        results
                            .iter_mut()
                            .zip(values.lanes())
                            .for_each(|(result, &value)| *result = convert(value))
                    };
                    Columns { valuations, words, truths, states, emit }
                        .run(&program, self.cpu, scratch);
                },
            )
        });
        results
    }
}
