//! A model's expressions and rewards, for all the states of a space.

use bytemuck::Pod;
use rayon::prelude::*;
use statemill_expr::Type;
use statemill_expr::blocks::{Block, LANES, Program};
use statemill_expr::tree::{Arithmetic, Comparison, Id, Operator};
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;

use super::scope::Scope;
use crate::explore::columns::{ACTION_COLUMN, Columns};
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
        let values = self.in_each(&lowering, number, None, |value: f64| value);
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
        self.check_fault(&lowering, term, self.space.graph().states())?;
        Ok(self.in_each(&lowering, term.id, None, |truth: i32| truth != 0))
    }

    fn check_fault(
        &self,
        lowering: &Lowering,
        term: Term,
        mut states: impl Iterator<Item = State>,
    ) -> Result<()> {
        let Some(fault) = term.fault else { return Ok(()) };
        let codes = self.in_each(lowering, fault, None, |code: i32| code);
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

    /// What each row earns on average, in a step or in a unit of time. Without `actions`, only
    /// the state itself counts.
    pub fn rewards(&self, which: &Rewards, actions: bool) -> Result<Vec<f64>> {
        if matches!(which, Rewards::Time) {
            return Ok(vec![1.0; self.space.matrix.len()]);
        }
        let (declared, listed) = (&self.scope.model.syntax.rewards, &self.space.rewards);
        let place = self.scope.rewards_number(which, listed.keys())?;
        let Some((_, items)) = declared.get(place) else {
            let ListedRewards { of_states, of_transitions } = &listed[place - declared.len()];
            let mut rewards = self.space.for_rows(of_states);
            for more in of_transitions.iter().filter(|_| actions) {
                rewards.iter_mut().zip(more).for_each(|(own, more)| *own += more);
            }
            return Ok(rewards);
        };
        let rewards = self.of_items(&Vec::from_iter(
            items.iter().filter(|item| actions || item.action.is_none()),
        ))?;
        self.space.check_rewards(&rewards).map(|()| rewards)
    }

    fn of_items(&self, items: &[&RewardItem]) -> Result<Vec<f64>> {
        let model = &self.scope.model;
        let mut lowering = self.scope.lowering();
        let is_mixed =
            self.space.actions.is_none() && items.iter().any(|item| item.action.is_some());
        let groups = if is_mixed { Group::all(model, &mut lowering)? } else { Vec::new() };
        let zero = Term::from(lowering.number(0.0));
        let mut total = zero;
        for item in items {
            model.check_action(item)?;
            let holds = lowering.lower(&item.guard, Kind::Bool)?;
            let mut earned = lowering.lower(&item.value, Kind::Double)?;
            if let Some(action) = &item.action {
                let happens = if is_mixed {
                    let frequency = self.frequency(&groups, action, &mut lowering);
                    earned.id = lowering.apply(earned.id, Arithmetic::Multiply, frequency);
                    lowering.builder.compare(Comparison::Less, zero.id, frequency)
                } else {
                    self.is_taken(action, &mut lowering)
                };
                earned = lowering.choose(happens.into(), earned, zero);
            }
            let term = lowering.choose(holds, earned, zero);
            total.id = lowering.apply(total.id, Arithmetic::Add, term.id);
            total.fault = lowering.first_fault([total.fault, term.fault]);
        }
        let owners = self
            .space
            .choices
            .as_ref()
            .map(|_| self.space.for_rows(&Vec::from_iter(self.space.graph().states())));
        let owners = owners.as_deref();
        for codes in
            total.fault.map(|fault| self.in_each(&lowering, fault, owners, |code: i32| code)).iter()
        {
            let state = |row: usize| {
                self.space.name(owners.map_or(row as State, |owners| owners[row])).into()
            };
            codes
                .iter()
                .enumerate()
                .try_for_each(|(row, &code)| lowering.faults.check(code, || state(row)))?;
        }
        Ok(self.in_each(&lowering, total.id, owners, |value: f64| value))
    }

    /// Whether a row has this `action`.
    fn is_taken(&self, action: &str, lowering: &mut Lowering) -> Id {
        let own = lowering.builder.add(Operator::Column(ACTION_COLUMN), &[], Type::I32);
        let vectors = (0..).zip(&self.scope.model.syntax.synchronizations);
        vectors.filter(|(_, vector)| vector.action == action).fold(
            lowering.flag(0),
            |any, (number, _)| {
                let number = lowering.flag(number);
                let is_same = lowering.builder.compare(Comparison::Equal, own, number);
                lowering.apply(is_same, Arithmetic::Or, any)
            },
        )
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

    /// The value of `id` in each state, or in each row of a process if these are their `owners`.
    fn in_each<L: Pod, T: Clone + Default + Send>(
        &self,
        lowering: &Lowering,
        id: Id,
        owners: Option<&[State]>,
        convert: fn(L) -> T,
    ) -> Vec<T> {
        let program = Program::new(&lowering.builder.finish(&[id]));
        let (cpu, truths) = (&self.cpu, &lowering.truths);
        let (valuations, words) = (self.space.names.valuations(), self.scope.model.variables.words);
        let mut results = vec![T::default(); owners.map_or(self.space.len(), <[_]>::len)];
        let actions = self.space.actions.as_ref().map(|actions| &actions.of_rows[..]);
        let fill = |scratch: &mut Vec<Block>, (number, results): (usize, &mut [T])| {
            let rows = number * LANES..number * LANES + results.len();
            let actions = actions.map_or(&[][..], |actions| &actions[rows.clone()]);
            let states = rows.map(|row| owners.map_or(row, |owners| owners[row] as usize));
            let emit = |_, values: &Block| {
                for (result, &value) in results.iter_mut().zip(values.lanes()) {
                    *result = convert(value);
                }
            };
            Columns { valuations, words, truths, actions, states, emit }
                .run(&program, cpu, scratch);
        };
        cpu.in_parallel(|| results.par_chunks_mut(LANES).enumerate().for_each_init(Vec::new, fill));
        results
    }
}
