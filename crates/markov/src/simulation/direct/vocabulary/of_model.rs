//! A model's formulas and rewards are expressions over its own variables.

use statemill_expr::Type;
use statemill_expr::cuda::cost;
use statemill_expr::ranges::{Range, Ranges};
use statemill_expr::tree::{Arithmetic, Comparison, Id, Operator, Unary};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use super::terms::{Earnings, Terms, Variable, Vocabulary};
use crate::check::{Question, Scope};
use crate::model::commands::{Command, Group, all_ways};
use crate::model::lower::{Oracle, Term};
use crate::model::syntax::{Kind, RewardItem};
use crate::property::{Formula, Rewards};
use crate::simulation::direct::start::start;
use crate::simulation::interval::Interval;

/// The instructions that may go into trying a reward on every value of its variables.
const MOST_WORK_FOR_RANGE: i128 = 1_000_000;

pub struct OfModel<'a>(Terms<'a>);

impl<'a> OfModel<'a> {
    /// `no_label` refuses the labels that nothing defines.
    pub fn new(
        scope: &'a Scope,
        question: &Question,
        no_label: Oracle<'a>,
        monitor: Monitor,
    ) -> Result<Self> {
        let mut lowering = scope.lowering().direct();
        let mut groups = Group::all(&scope.model, &mut lowering)?;
        if scope.model.is_continuous() {
            groups.iter_mut().flat_map(|group| &mut group.modules).for_each(split_updates);
        }
        lowering.oracle = Some(no_label);
        let commands = groups.iter().flat_map(|group| group.modules.iter().flatten());
        let fault = lowering.first_fault(commands.map(|command| command.guard.fault));
        if !question.start_distribution.is_empty() {
            return Err(Error::input(format!("{} is one state for a walk", field("start"))));
        }
        let given = question.start.as_ref().map(|text| scope.states_formula(text)).transpose()?;
        let given = given.as_ref().map(Formula::atom).transpose()?;
        let starts = start(&scope.model, &scope.definitions, given, monitor)?;
        let declared = scope.model.variables.values().zip(starts).enumerate();
        let variables = Vec::from_iter(declared.map(|(number, (declared, start))| Variable {
            node: lowering.variable(number),
            range: Range::new(declared.low, declared.high),
            start,
        }));
        Ok(Self(Terms { scope, lowering, variables, groups, fault }))
    }

    /// Defines `"init"` and `"deadlock"`, if they may be wanted.
    pub fn define_own_labels(&mut self, is_wanted: impl Fn(&str) -> bool) {
        let Terms { scope, lowering, variables, groups, .. } = &mut self.0;
        if is_wanted("init") {
            let is_start = variables.iter().fold(lowering.flag(1), |all, variable| {
                let start = lowering.integer(variable.start);
                let is_same = lowering.builder.compare(Comparison::Equal, variable.node, start);
                lowering.apply(all, Arithmetic::And, is_same)
            });
            lowering.define_label("init", is_start);
        }
        if is_wanted("deadlock") {
            let weight =
                if scope.model.is_continuous() { Command::total_rate } else { Command::one };
            let ways = all_ways(groups.iter(), lowering, weight);
            let is_deadlock = lowering.builder.compare_with_zero(Comparison::Equal, ways);
            lowering.define_label("deadlock", is_deadlock);
        }
    }

    fn note(&mut self, term: Term) -> Id {
        self.0.fault = self.0.lowering.first_fault([self.0.fault, term.fault]);
        term.id
    }

    /// The sum of the items for `action` and what it lies in, if there are any.
    fn sum(
        &mut self,
        items: &[RewardItem],
        action: Option<&str>,
    ) -> Result<Option<(Id, Interval)>> {
        let lowering = &mut self.0.lowering;
        let mut total = None;
        let mut values = Vec::new();
        for item in items.iter().filter(|item| item.action.as_deref() == action) {
            let holds = lowering.lower(&item.guard, Kind::Bool)?;
            let value = lowering.lower(&item.value, Kind::Double)?;
            values.push((
                lowering.any(&item.value)?.id,
                lowering.builder.value_of(holds.id).is_some_and(|holds| holds.to_bits() != 0),
            ));
            let [zero, undefined] = [0.0, f64::NAN].map(|number| lowering.number(number));
            let Term { id, fault } = lowering.choose(holds, value, zero.into());
            let term = fault.map_or(id, |fault| lowering.builder.conditional(fault, undefined, id));
            total = Some(total.map_or(term, |total| lowering.apply(total, Arithmetic::Add, term)));
        }
        let Some(total) = total else { return Ok(None) };
        let work = MOST_WORK_FOR_RANGE / values.len() as i128;
        let range = self.tried(total, MOST_WORK_FOR_RANGE).unwrap_or_else(|| {
            let mut integers = Ranges::new(self.0.variables.iter().map(|variable| variable.range));
            let builder = &self.0.lowering.builder;
            let of_item = |(value, is_always): (Id, bool)| {
                let range = match self.tried(value, work) {
                    Some(range) => range,
                    None if builder.type_of(value).is_float() => Interval::ANY,
                    None => Interval::of_integers(integers.of(builder, value)),
                };
                if is_always { range } else { range.join(Interval::ZERO) }
            };
            values.into_iter().map(of_item).fold(Interval::ZERO, Interval::plus)
        });
        Ok(Some((total, range)))
    }

    /// What the node `id` lies in, if `work` is enough to try every value of its variables. A trial
    /// that meets a value that is not finite is at fault, so those do not count.
    fn tried(&self, id: Id, work: i128) -> Option<Interval> {
        let Terms { lowering, variables, .. } = &self.0;
        if let Some(constant) = lowering.builder.value_of(id) {
            return Some(Interval::around([constant.to_f64()]));
        }
        let expression = lowering.builder.finish(&[id]);
        let ranges =
            Vec::from_iter(expression.columns().map(|column| (column, variables[column].range)));
        let size = |range: Range| range.high - range.low + 1;
        let count =
            ranges.iter().fold(1, |count: i128, &(_, range)| count.saturating_mul(size(range)));
        let mut state = vec![0; variables.len()];
        let value = |mut number: i128| {
            for &(column, range) in &ranges {
                state[column] = (range.low + number % size(range)) as u64;
                number /= size(range);
            }
            expression
                .evaluate_all(&state)
                .map(|value| value.to_f64())
                .find(|value| value.is_finite())
        };
        (count.saturating_mul(cost(&expression).max(1).into()) <= work)
            .then(|| Interval::around((0..count).filter_map(value)))
    }
}

impl<'a> Vocabulary<'a> for OfModel<'a> {
    fn terms(&mut self) -> &mut Terms<'a> {
        &mut self.0
    }

    fn formula(&mut self, formula: &Formula) -> Result<Id> {
        self.0.lowering.lower(formula.atom()?, Kind::Bool).map(|term| self.note(term))
    }

    fn states(&mut self, text: &str) -> Result<Id> {
        self.formula(&self.0.scope.states_formula(text)?)
    }

    fn until(&mut self, hold: Option<&Formula>, goal: &Formula) -> Result<[Id; 2]> {
        let always = self.0.lowering.flag(1);
        Ok([hold.map_or(Ok(always), |hold| self.formula(hold))?, self.formula(goal)?])
    }

    fn way_to(&mut self, targets: &[String]) -> Result<Option<[Id; 2]>> {
        let goals: Vec<Id> =
            targets.iter().map(|target| self.states(target)).collect::<Result<_>>()?;
        let lowering = &mut self.0.lowering;
        let goal = goals.into_iter().reduce(|a, b| lowering.apply(a, Arithmetic::Or, b));
        Ok(goal.map(|goal| [lowering.flag(1), goal]))
    }

    fn is_state(&self, _: &str) -> bool {
        false
    }

    fn quantity(&mut self, text: &str) -> Result<Id> {
        let formula = self.0.scope.states_formula(text)?;
        let term = self.0.lowering.any(formula.atom()?)?;
        let value = self.note(term);
        if self.0.lowering.kind_of(value) == Kind::Double {
            let lowering = &mut self.0.lowering;
            let floor = lowering.builder.add(Operator::Unary(Unary::Floor), &[value], Type::F64);
            let is_whole = lowering.builder.compare(Comparison::Equal, floor, value);
            let cause = "this is no integer or Boolean, and a trace takes whole numbers, as in round(100 * x / N)";
            let fault = lowering.fault_unless(is_whole, formula.place(), cause);
            self.note(Term { id: value, fault });
        }
        let lowering = &mut self.0.lowering;
        let [low, high] = [i32::MIN, i32::MAX].map(|end| lowering.integer(end.into()));
        let is_above = lowering.builder.compare(Comparison::LessOrEqual, low, value);
        let is_below = lowering.builder.compare(Comparison::LessOrEqual, value, high);
        let id = lowering.builder.convert(value, Type::I32);
        let fits = lowering.apply(is_above, Arithmetic::And, is_below);
        let fault = lowering.fault_unless(fits, formula.place(), "this is wider than 32 bits");
        Ok(self.note(Term { id, fault }))
    }

    fn earnings(&mut self, which: &Rewards, actions: bool) -> Result<Earnings> {
        let scope = self.0.scope;
        let (_, items) = &scope.model.syntax.rewards[scope.rewards_number(which, [])?];
        items.iter().try_for_each(|item| scope.model.check_action(item))?;
        let (rate, range) =
            self.sum(items, None)?.unwrap_or_else(|| (self.0.lowering.number(0.0), Interval::ZERO));
        let mut earnings = Earnings { rate, actions: Vec::new(), ranges: [range, Interval::ZERO] };
        // The groups follow the vectors of synchronisation.
        for (number, vector) in
            scope.model.syntax.synchronizations.iter().enumerate().filter(|_| actions)
        {
            if let Some((earned, range)) = self.sum(items, Some(&vector.action))? {
                earnings.actions.push((number, earned));
                earnings.ranges[1] = earnings.ranges[1].join(range);
            }
        }
        Ok(earnings)
    }
}

fn split_updates(commands: &mut Vec<Command>) {
    for Command { place, guard, updates, .. } in std::mem::take(commands) {
        commands.extend(updates.into_iter().map(|update| Command {
            place: place.clone(),
            guard,
            equalities: Vec::new(),
            updates: vec![update],
        }));
    }
}
