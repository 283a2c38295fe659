//! A model's expressions and rewards, for all the states of a space.

use statemill_expr::Type;
use statemill_expr::tree::{Arithmetic, Comparison, Id, Operator};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::{Context, Result};

use super::evaluate::{Evaluation, Kept, Over};
use super::scope::Scope;
use crate::explore::columns::ACTION_COLUMN;
use crate::model::commands::{Command, Group, all_ways};
use crate::model::lower::{Lowering, Term};
use crate::model::syntax::{Expr, Kind, RewardItem};
use crate::property::Rewards;
use crate::quantity::Quantity;
use crate::space::{Held, ListedRewards, State};

pub struct Atoms<'a> {
    pub context: &'a Context,
    pub scope: &'a Scope,
    pub held: Held<'a>,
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
        let number = Term { id: lowering.apply(term.id, Arithmetic::Multiply, one), ..term };
        let quantity = |value: f64| match lowering.kind_of(term.id) {
            Kind::Bool => Quantity::truth(value == 1.0),
            _ => Quantity::certain(value),
        };
        Ok(self
            .checked(&lowering, number, Over::These(states))?
            .into_iter()
            .map(quantity)
            .collect())
    }

    /// Whether `expr` holds in each state.
    pub fn truths(&self, expr: &Expr) -> Result<Vec<bool>> {
        let oracle = |name: &str| self.listed_label(name);
        let mut lowering = self.scope.lowering();
        lowering.oracle = Some(&oracle);
        let term = lowering.lower(expr, Kind::Bool)?;
        if let (Some(truth), None) = (lowering.builder.value_of(term.id), term.fault) {
            return Ok(vec![truth.to_bits() != 0; self.held.len()]);
        }
        let truths = self.checked::<u8>(&lowering, term, Over::States)?;
        Ok(truths.into_iter().map(|truth| truth != 0).collect())
    }

    /// The values of `term`, unless it has none in some place.
    fn checked<T: Kept>(&self, lowering: &Lowering, term: Term, over: Over) -> Result<Vec<T>> {
        let evaluation = |id: Id| Evaluation {
            expression: lowering.builder.finish(&[id]),
            words: self.scope.model.variables.words,
            truths: &lowering.truths,
            over,
        };
        if let Some(fault) = term.fault {
            let codes = evaluation(fault).run::<i32>(&self.cpu, self.held)?;
            if let Some(place) = codes.iter().position(|&code| code != 0) {
                let state = match over {
                    Over::States => place as State,
                    Over::These(states) => states[place],
                    Over::Rows => self.held.host(self.context)?.graph().owner(place),
                };
                let name = self.held.name(state)?;
                lowering.faults.check(codes[place], || name)?;
            }
        }
        evaluation(term.id).run(&self.cpu, self.held)
    }

    /// The states of a label that the space lists. A state's own name is a label too.
    fn listed_label(&self, name: &str) -> Result<Vec<bool>> {
        let Self { scope, held, .. } = self;
        match (held.labels().get(name), held.find(name)) {
            (Some(states), _) => Ok(held.marks(states)),
            (_, Some(state)) => Ok(held.marks(&[state])),
            _ if held.labels().is_empty() && scope.definitions.labels.is_empty() => {
                Err(held.host(self.context)?.no_such_state(name))
            }
            _ => Err(scope.no_such_label(name, held.labels().keys())),
        }
    }

    /// What each row earns on average, in a step or in a unit of time. Without `actions`, only
    /// the state itself counts.
    pub fn rewards(&self, which: &Rewards, actions: bool) -> Result<Vec<f64>> {
        if matches!(which, Rewards::Time) {
            return Ok(vec![1.0; self.held.rows()]);
        }
        let declared = &self.scope.model.syntax.rewards;
        let listed = if let Held::Host(space) = self.held { Some(&space.rewards) } else { None };
        let place =
            self.scope.rewards_number(which, listed.into_iter().flat_map(|own| own.keys()))?;
        let Some((_, items)) = declared.get(place) else {
            let space = self.held.host(self.context)?;
            let ListedRewards { of_states, of_transitions, .. } =
                &space.rewards[place - declared.len()];
            let mut rewards = space.for_rows(of_states);
            for more in of_transitions.iter().filter(|_| actions) {
                rewards.iter_mut().zip(more).for_each(|(own, more)| *own += more);
            }
            return Ok(rewards);
        };
        let rewards = self.of_items(&Vec::from_iter(
            items.iter().filter(|item| actions || item.action.is_none()),
        ))?;
        self.held.check_rewards(self.context, &rewards).map(|()| rewards)
    }

    fn of_items(&self, items: &[&RewardItem]) -> Result<Vec<f64>> {
        let model = &self.scope.model;
        let mut lowering = self.scope.lowering();
        let is_mixed = !self.held.has_actions() && items.iter().any(|item| item.action.is_some());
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
        self.checked(&lowering, total, Over::Rows)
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
        if self.held.is_continuous() {
            return all_ways(own, lowering, Command::total_rate);
        }
        let ways = all_ways(own, lowering, Command::one);
        let choices = all_ways(groups, lowering, Command::one);
        lowering.apply(ways, Arithmetic::Divide, choices)
    }
}
