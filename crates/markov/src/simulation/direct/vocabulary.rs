//! Formulas and rewards as nodes over the variables. A listed chain has one: its state's number.

use statemill_expr::Type;
use statemill_expr::tree::{Arithmetic, Comparison, Id, Operator};
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use crate::chain::Chain;
use crate::check::{Checker, select, states_formula};
use crate::model::commands::Group;
use crate::model::lower::{Lowering, Term};
use crate::model::syntax::{Expr, Kind, RewardItem, Rewards};
use crate::solver::{MAY_HIT, Outlook};

/// What is earned. Whatever has no value is NaN.
#[derive(Clone)]
pub struct Earnings {
    /// In a step, or in a unit of time.
    pub rate: Id,
    /// Groups by their numbers, each with what its firing earns.
    pub actions: Vec<(usize, Id)>,
}

pub struct Vocabulary<'a> {
    pub lowering: Lowering<'a>,
    pub checker: &'a Checker<'a>,
    pub groups: Vec<Group>,
    /// The first fault of the formulas so far.
    pub fault: Option<Id>,
}

impl<'a> Vocabulary<'a> {
    pub fn chain(&self) -> &'a Chain {
        self.checker.scope().chain
    }

    pub fn state_number(&mut self) -> Id {
        self.lowering.builder.add(Operator::Column(0), &[], Type::I32)
    }

    fn by_state(&mut self, values: impl IntoIterator<Item = u64>, ty: Type) -> Id {
        let state = self.state_number();
        let table = self.lowering.builder.table(values);
        self.lowering.builder.look_up(table, state, ty)
    }

    fn marks(&mut self, marks: Vec<bool>) -> Id {
        match marks.iter().all(|&mark| mark == marks[0]) {
            true => self.lowering.flag(marks[0].into()),
            false => self.by_state(marks.into_iter().map(u64::from), Type::I32),
        }
    }

    fn note(&mut self, term: Term) -> Id {
        self.fault = self.lowering.first_fault([self.fault, term.fault]);
        term.id
    }

    pub fn formula(&mut self, expr: &Expr) -> Result<Id> {
        if self.chain().is_listed() {
            return self.checker.truths(expr).map(|marks| self.marks(marks));
        }
        self.lowering.lower(expr, Kind::Bool).map(|term| self.note(term))
    }

    /// Some states, given as for a [`crate::Question`].
    pub fn states(&mut self, text: &str) -> Result<Id> {
        if self.chain().is_listed() {
            return select(self.checker, text).map(|marks| self.marks(marks));
        }
        self.formula(&states_formula(self.checker.scope(), text)?)
    }

    /// The sides of `hold U goal`.
    pub fn until(&mut self, hold: &Expr, goal: &Expr) -> Result<[Id; 2]> {
        if !self.chain().is_listed() {
            return Ok([self.formula(hold)?, self.formula(goal)?]);
        }
        Ok(self.listed_until(self.checker.truths(hold)?, self.checker.truths(goal)?))
    }

    /// The sides of the way to any of `targets`, or without any to the chain's own, if it has one.
    pub fn way_to(&mut self, targets: &[String]) -> Result<Option<[Id; 2]>> {
        let chain = self.chain();
        if !chain.is_listed() {
            let goals: Vec<Id> =
                targets.iter().map(|target| self.states(target)).collect::<Result<_>>()?;
            let goal = goals.into_iter().reduce(|a, b| self.lowering.apply(a, Arithmetic::Or, b));
            return Ok(goal.map(|goal| [self.lowering.flag(1), goal]));
        }
        let own = chain.labels.get("target").filter(|_| targets.is_empty());
        if own.is_none() && targets.is_empty() {
            return Ok(None);
        }
        let mut goal = chain.marks(own.map_or(&[], Vec::as_slice));
        for target in targets {
            let marks = goal.iter_mut().zip(select(self.checker, target)?);
            marks.for_each(|(goal, is_target)| *goal |= is_target);
        }
        Ok(Some(self.listed_until(vec![true; goal.len()], goal)))
    }

    /// With all states at hand, a trial is given up as soon as no path leads to the goal.
    fn listed_until(&mut self, mut hold: Vec<bool>, goal: Vec<bool>) -> [Id; 2] {
        let matrix = &self.chain().matrix;
        let open = Vec::from_iter(hold.iter().zip(&goal).map(|(&hold, &goal)| hold && !goal));
        let flags = Outlook::new(matrix, &open, &goal, &Vec::from_iter(matrix.states())).flags;
        hold.iter_mut().zip(flags).for_each(|(hold, flags)| *hold &= flags & MAY_HIT != 0);
        [hold, goal].map(|marks| self.marks(marks))
    }

    /// An `int32_t` to trace: an integer's formula, or 1 in some states and else 0.
    pub fn quantity(&mut self, text: &str) -> Result<Id> {
        if self.chain().is_listed() {
            return self.states(text);
        }
        let expr = states_formula(self.checker.scope(), text)?;
        let term = self.lowering.any(&expr)?;
        if self.lowering.kind_of(term.id) == Kind::Double {
            return Err(Error::input(format!("{} is no integer or Boolean", quote(text)))
                .with_help("a trace takes whole numbers, as in round(100 * x / N)"));
        }
        let value = self.note(term);
        let [low, high] = [i32::MIN, i32::MAX].map(|end| self.lowering.integer(end.into()));
        let builder = &mut self.lowering.builder;
        let is_above = builder.compare(Comparison::LessOrEqual, low, value);
        let is_below = builder.compare(Comparison::LessOrEqual, value, high);
        let id = builder.convert(value, Type::I32);
        let fits = self.lowering.apply(is_above, Arithmetic::And, is_below);
        let fault = self.lowering.fault_unless(fits, &expr.place, "this is wider than 32 bits");
        Ok(self.note(Term { id, fault }))
    }

    /// Without `actions`, only the state itself counts.
    pub fn earnings(&mut self, which: &Rewards, actions: bool) -> Result<Earnings> {
        let scope = self.checker.scope();
        if scope.chain.is_listed() {
            let rates = scope.rewards(which, actions)?;
            let rate = self.by_state(rates.into_iter().map(f64::to_bits), Type::F64);
            return Ok(Earnings { rate, actions: Vec::new() });
        }
        let Some((_, items)) = scope.chain.model.syntax.rewards.get(scope.rewards_number(which)?)
        else {
            return Err(Error::input("a direct simulation only has the model's own rewards"));
        };
        for RewardItem { action, guard, .. } in items {
            let is_known = |action: &&String| {
                action.is_empty() || self.groups.iter().any(|group| group.action == **action)
            };
            if let Some(action) = action.as_ref().filter(|action| !is_known(action)) {
                return Err(guard
                    .place
                    .error(format!("no command has the action {}", quote(action))));
            }
        }
        let rate = self.sum(items, None)?.unwrap_or_else(|| self.lowering.number(0.0));
        let mut earnings = Earnings { rate, actions: Vec::new() };
        for number in (0..self.groups.len()).filter(|_| actions) {
            let action = self.groups[number].action.clone();
            earnings.actions.extend(self.sum(items, Some(action))?.map(|earned| (number, earned)));
        }
        Ok(earnings)
    }

    /// The sum of the items for `action`, if there are any.
    fn sum(&mut self, items: &[RewardItem], action: Option<String>) -> Result<Option<Id>> {
        let lowering = &mut self.lowering;
        let mut total = None;
        for item in items.iter().filter(|item| item.action == action) {
            let holds = lowering.lower(&item.guard, Kind::Bool)?;
            let value = lowering.lower(&item.value, Kind::Double)?;
            let [zero, undefined] = [0.0, f64::NAN].map(|number| lowering.number(number));
            let Term { id, fault } = lowering.choose(holds, value, zero.into());
            let term = fault.map_or(id, |fault| lowering.builder.conditional(fault, undefined, id));
            total = Some(total.map_or(term, |total| lowering.apply(total, Arithmetic::Add, term)));
        }
        Ok(total)
    }
}
