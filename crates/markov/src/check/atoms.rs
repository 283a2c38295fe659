//! A model's expressions and rewards, for all the states of a space.

use bytemuck::Pod;
use rayon::prelude::*;
use statemill_expr::blocks::{Block, LANES, Program};
use statemill_expr::tree::{Arithmetic, Comparison, Id};
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;

use super::scope::Scope;
use crate::explore::columns::Columns;
use crate::model::commands::{Command, Group, all_ways};
use crate::model::lower::{Lowering, Term};
use crate::model::syntax::{Expr, Kind, RewardItem};
use crate::property::Rewards;
use crate::quantity::Quantity;
use crate::space::{ListedRewards, Space, State};

pub struct Atoms<'a> {
    pub scope: &'a Scope,
    pub space: &'a Space,
    pub cpu: Cpu,
}

impl Atoms<'_> {
    /// The value of `expr` in each of `states`.
    pub fn values(&self, expr: &Expr, states: &[State]) -> Result<Vec<Quantity>> {
        let oracle = |name: &str| self.listed_label(name);
        let mut lowering = self.scope.lowering();
        lowering.oracle = Some(&oracle);
        let term = lowering.any(expr)?;
        let one = lowering.number(1.0);
        let number = lowering.apply(term.id, Arithmetic::Multiply, one);
        self.check_fault(&lowering, term, states.iter().copied())?;
        let values = self.in_each_state(&lowering, number, |value: f64| value);
        let quantity = |&state: &State| match lowering.kind_of(term.id) {
            Kind::Bool => Quantity::truth(values[state as usize] == 1.0),
            _ => Quantity::certain(values[state as usize]),
        };
        Ok(states.iter().map(quantity).collect())
    }

    /// Whether `expr` holds in each state.
    pub fn truths(&self, expr: &Expr) -> Result<Vec<bool>> {
        let oracle = |name: &str| self.listed_label(name);
        let mut lowering = self.scope.lowering();
        lowering.oracle = Some(&oracle);
        let term = lowering.lower(expr, Kind::Bool)?;
        self.check_fault(&lowering, term, self.space.matrix.states())?;
        Ok(self.in_each_state(&lowering, term.id, |truth: i32| truth != 0))
    }

    fn check_fault(
        &self,
        lowering: &Lowering,
        term: Term,
        mut states: impl Iterator<Item = State>,
    ) -> Result<()> {
        let Some(fault) = term.fault else { return Ok(()) };
        let codes = self.in_each_state(lowering, fault, |code: i32| code);
        states.try_for_each(|state| {
            lowering.faults.check(codes[state as usize], || self.space.name(state).into())
        })
    }

    /// The states of a label that the space lists. A state's own name is a label too.
    fn listed_label(&self, name: &str) -> Result<Vec<bool>> {
        let Self { scope, space, .. } = self;
        match (space.labels.get(name), space.find(name)) {
            (Some(states), _) => Ok(space.marks(states)),
            (_, Some(state)) => Ok(space.marks(&[state])),
            _ if space.labels.is_empty() && scope.definitions.labels.is_empty() => {
                Err(space.no_such_state(name))
            }
            _ => Err(scope.no_such_label(name, space.labels.keys())),
        }
    }

    /// What each state earns on average, in a step or in a unit of time. Without `actions`, only
    /// the state itself counts.
    pub fn rewards(&self, which: &Rewards, actions: bool) -> Result<Vec<f64>> {
        if matches!(which, Rewards::Time) {
            return Ok(vec![1.0; self.space.matrix.len()]);
        }
        let (declared, listed) = (&self.scope.model.syntax.rewards, &self.space.rewards);
        let place = self.scope.rewards_number(which, listed.keys())?;
        let Some((_, items)) = declared.get(place) else {
            let ListedRewards { of_states, of_transitions } = &listed[place - declared.len()];
            return Ok(match of_transitions.as_ref().filter(|_| actions) {
                Some(more) => of_states.iter().zip(more).map(|(own, more)| own + more).collect(),
                None => of_states.clone(),
            });
        };
        let rewards = self.of_items(&Vec::from_iter(
            items.iter().filter(|item| actions || item.action.is_none()),
        ))?;
        self.space.check_rewards(&rewards).map(|()| rewards)
    }

    fn of_items(&self, items: &[&RewardItem]) -> Result<Vec<f64>> {
        let model = &self.scope.model;
        let mut lowering = self.scope.lowering();
        let has_actions = items.iter().any(|item| item.action.is_some());
        let groups = if has_actions { Group::all(model, &mut lowering)? } else { Vec::new() };
        let zero = Term::from(lowering.number(0.0));
        let mut total = zero;
        for item in items {
            model.check_action(item)?;
            let holds = lowering.lower(&item.guard, Kind::Bool)?;
            let mut earned = lowering.lower(&item.value, Kind::Double)?;
            if let Some(action) = &item.action {
                let frequency = self.frequency(&groups, action, &mut lowering);
                let happens = lowering.builder.compare(Comparison::Less, zero.id, frequency);
                earned.id = lowering.apply(earned.id, Arithmetic::Multiply, frequency);
                earned = lowering.choose(happens.into(), earned, zero);
            }
            let term = lowering.choose(holds, earned, zero);
            total.id = lowering.apply(total.id, Arithmetic::Add, term.id);
            total.fault = lowering.first_fault([total.fault, term.fault]);
        }
        self.check_fault(&lowering, total, self.space.matrix.states())?;
        Ok(self.in_each_state(&lowering, total.id, |value: f64| value))
    }

    /// The probability that a step takes `action`, or the rate at which it is taken.
    fn frequency(&self, groups: &[Group], action: &str, lowering: &mut Lowering) -> Id {
        let own = groups.iter().filter(|group| group.action == action);
        if self.space.is_continuous() {
            return all_ways(own, lowering, Command::total_rate);
        }
        let ways = all_ways(own, lowering, Command::one);
        let choices = all_ways(groups, lowering, Command::one);
        lowering.apply(ways, Arithmetic::Divide, choices)
    }

    fn in_each_state<L: Pod, T: Clone + Default + Send>(
        &self,
        lowering: &Lowering,
        id: Id,
        convert: fn(L) -> T,
    ) -> Vec<T> {
        let program = Program::new(&lowering.builder.finish(&[id]));
        let (cpu, truths) = (&self.cpu, &lowering.truths);
        let (valuations, words) = (self.space.names.valuations(), self.scope.model.variables.words);
        let mut results = vec![T::default(); self.space.matrix.len()];
        let fill = |scratch: &mut Vec<Block>, (number, results): (usize, &mut [T])| {
            let states = number * LANES..number * LANES + results.len();
            let emit = |_, values: &Block| {
                for (result, &value) in results.iter_mut().zip(values.lanes()) {
                    *result = convert(value);
                }
            };
            Columns { valuations, words, truths, states, emit }.run(&program, cpu, scratch);
        };
        cpu.in_parallel(|| results.par_chunks_mut(LANES).enumerate().for_each_init(Vec::new, fill));
        results
    }
}
