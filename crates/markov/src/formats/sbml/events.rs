//! Events, which happen as soon as their triggers become true, and the moments that time is compared with.
//!
//! What they do after a step is worked out once, as expressions in the state before that step.

use std::collections::{HashMap, HashSet};

use indexmap::IndexMap;
use statemill_runtime::Result;
use statemill_runtime::text::quote;

use super::Reader;
use super::math::Locals;
use super::symbols::Role;
use super::xml::Element;
use crate::formats::prism::text_of;
use crate::model::syntax::{Command, Expr, Shape, Update};

/// Events that trigger each other get at most so many turns each.
const MAX_ROUNDS: usize = 8;

/// Variables by their names, each with a value.
pub type Values = IndexMap<String, Expr>;

#[derive(Clone)]
pub struct Event {
    trigger: Expr,
    assignments: Values,
    /// What the trigger counts as before the start.
    was_true: bool,
    /// Whether it happens even if an earlier event makes its trigger false again.
    is_persistent: bool,
    /// Whether its values are those of the state that triggered it, before any other event.
    keeps_values: bool,
}

/// The moments that time is compared with.
pub struct Clock {
    /// It counts those that have passed.
    variable: String,
    /// Each, with the name of the count from which it has passed.
    moments: Vec<(Expr, String)>,
}

/// An event during one step.
struct Progress {
    /// Its trigger at the last look.
    was_true: Expr,
    /// If it may be waiting for its turn: whether it is, and the values that it has kept.
    waiting: Option<(Expr, Values)>,
}

impl<'a> Reader<'a> {
    pub(super) fn read_events(&mut self) -> Result<()> {
        for event in self.model.items("listOfEvents") {
            let trigger = event.child("trigger");
            let Some((trigger, math)) = trigger.zip(trigger.and_then(Element::math)) else {
                continue;
            };
            let condition = self.expression(math, &Locals::new())?;
            let event = Event {
                trigger: self.translation.share(condition),
                assignments: self.assignments(event)?,
                was_true: trigger.flag("initialValue", true)?,
                is_persistent: trigger.flag("persistent", true)?,
                keeps_values: event.flag("useValuesFromTriggerTime", true)?,
            };
            self.events.push(event);
        }
        Ok(())
    }

    fn assignments(&mut self, event: &'a Element) -> Result<Values> {
        let mut assignments = Values::new();
        let all = event.items("listOfEventAssignments");
        for assignment in all.clone() {
            let Some(math) = assignment.math() else { continue };
            let symbol = self.symbols[assignment.required("variable")?].clone();
            let compartment = symbol.element.attribute("compartment");
            if self.divisor(symbol.element)?.is_some()
                && all.clone().any(|other| other.attribute("variable") == compartment)
            {
                return Err(assignment.place.error(
                    "an event that sets both a concentration and its compartment is not supported",
                ));
            }
            let value = self.assigned_value(symbol.element, math)?;
            let Role::Switched(variable) = symbol.role else {
                assignments.insert(
                    symbol.name.clone(),
                    self.count(symbol.element, &symbol.name, value, None),
                );
                continue;
            };
            let at = &assignment.place;
            let formula = &mut self.translation.definitions.formulas[&symbol.name];
            let mut cases = formula.operands().to_vec();
            cases.extend(cases.is_empty().then(|| formula.clone()));
            let number = at.int(cases.len() as i64 / 2 + 1);
            cases.splice(..0, [at.row("=", [at.name(&variable), number.clone()]), value]);
            *formula = at.call("?", cases);
            assignments.insert(variable, number);
        }
        Ok(assignments)
    }

    /// Whether time stands to `moment` as `sign` says, or `moment` to time unless `is_time_left`.
    pub(super) fn compare_time(&mut self, sign: &str, moment: Expr, is_time_left: bool) -> Expr {
        let moment = self.translation.share(moment);
        let at = moment.place.clone();
        // Time is past a moment from the next double on.
        let size = self.translation.absolute(moment.clone());
        let gap = at.call(
            "max",
            [at.row("*", [size, at.double(f64::EPSILON)]), at.double(f64::MIN_POSITIVE)],
        );
        let after = self.translation.share(at.row("+", [moment.clone(), gap]));
        match (sign, is_time_left) {
            (">=", true) | ("<=", false) => self.has_passed(moment),
            (">", true) | ("<", false) => self.has_passed(after),
            ("<", _) | (">", _) => at.call("!", [self.has_passed(moment)]),
            ("<=", _) | (">=", _) => at.call("!", [self.has_passed(after)]),
            _ => {
                let is_now = at.row("!=", [self.has_passed(moment), self.has_passed(after)]);
                if sign == "=" { is_now } else { at.call("!", [is_now]) }
            }
        }
    }

    fn has_passed(&mut self, moment: Expr) -> Expr {
        let (at, translation) = (moment.place.clone(), &mut self.translation);
        let new = || Clock { variable: translation.fresh("_moments_passed"), moments: Vec::new() };
        let Clock { variable, moments } = self.clock.get_or_insert_with(new);
        let rank = translation.fresh("_rank");
        moments.push((moment, rank.clone()));
        at.row(">=", [at.name(variable), at.name(&rank)])
    }

    /// If time is compared with anything: the next such moment, and the command that passes it.
    pub(super) fn timed_command(&mut self) -> Result<Option<(Expr, Command)>> {
        let Some(Clock { variable, moments }) = self.clock.take() else { return Ok(None) };
        let at = &moments[0].0.place;
        self.translation.spend(at, 5 * moments.len() * moments.len())?;
        let count = |holds: &dyn Fn(&Expr, Expr) -> Expr| {
            let one_if = |(moment, rank): &(Expr, String)| {
                at.call("?", [holds(moment, at.name(rank)), at.int(1), at.int(0)])
            };
            at.row("+", Vec::from_iter(moments.iter().map(one_if)))
        };
        let start = count(&|moment, _| at.row("<=", [moment.clone(), at.int(0)]));
        self.starts.insert(variable.clone(), start);
        for (moment, rank) in &moments {
            let earlier = count(&|other, _| at.row("<", [other.clone(), moment.clone()]));
            self.translation
                .definitions
                .formulas
                .insert(rank.clone(), at.row("+", [earlier, at.int(1)]));
        }
        let starts = self.starts.clone();
        for (moment, _) in &moments {
            if self.substituted(moment, &starts, &mut HashMap::new())?.is_some() {
                return Err(moment
                    .place
                    .error("comparing time with a value that changes is not supported"));
            }
        }
        let next = at.row("+", [at.name(&variable), at.int(1)]);
        let passed = count(&|_, rank| at.row("<=", [rank, next.clone()]));
        let if_ahead = |(moment, rank): &(Expr, String)| {
            let has_passed = at.row(">=", [at.name(&variable), at.name(rank)]);
            at.call("?", [has_passed, at.double(f64::INFINITY), moment.clone()])
        };
        let time = at.call("min", Vec::from_iter(moments.iter().map(if_ahead)));
        let updates = vec![Update { weight: at.int(0), assignments: vec![(variable, passed)] }];
        Ok(Some((
            time,
            Command { place: at.clone(), action: "time".into(), guard: at.truth(true), updates },
        )))
    }

    /// `expr` once some variables have other `values`.
    pub(super) fn evaluated(&mut self, expr: &Expr, values: &Values) -> Result<Expr> {
        let new = self.substituted(expr, values, &mut HashMap::new())?;
        Ok(new.map_or_else(|| expr.clone(), |new| self.translation.share(new)))
    }

    /// The same, or none if it uses none of them. `known` has the formulas so far.
    fn substituted(
        &mut self,
        expr: &Expr,
        values: &Values,
        known: &mut HashMap<String, Option<Expr>>,
    ) -> Result<Option<Expr>> {
        self.translation.enter(&expr.place)?;
        let new = match &expr.shape {
            Shape::Name(name) if let Some(value) = values.get(name) => Some(value.clone()),
            Shape::Name(name) if let Some(new) = known.get(name) => new.clone(),
            Shape::Name(name)
                if let Some(body) = self.translation.definitions.formulas.get(name) =>
            {
                let new = self.substituted(&body.clone(), values, known)?;
                let new = new.map(|new| self.translation.share(new));
                known.insert(name.clone(), new.clone());
                new
            }
            Shape::Apply(operation, operands) => {
                let new = operands.iter().map(|operand| self.substituted(operand, values, known));
                let new = new.collect::<Result<Vec<_>>>()?;
                new.iter().any(Option::is_some).then(|| {
                    let either =
                        |(new, old): (Option<Expr>, &Expr)| new.unwrap_or_else(|| old.clone());
                    let operands = new.into_iter().zip(operands).map(either).collect();
                    expr.place.expr(Shape::Apply(operation.clone(), operands))
                })
            }
            _ => None,
        };
        self.translation.leave();
        Ok(new)
    }

    fn all_evaluated(&mut self, assignments: &Values, values: &Values) -> Result<Values> {
        let evaluate =
            |(name, value): (&String, _)| Ok((name.clone(), self.evaluated(value, values)?));
        assignments.iter().map(evaluate).collect()
    }

    /// The `values` of a step, or of the start, after the events that they trigger. Events that are
    /// triggered together happen in the order of the file.
    pub(super) fn with_events(&mut self, mut values: Values, is_start: bool) -> Result<Values> {
        if self.events.is_empty() {
            return Ok(values);
        }
        let events = std::mem::take(&mut self.events);
        values.values_mut().for_each(|value| *value = self.translation.share(value.clone()));
        let before = |Event { trigger, was_true, .. }: &Event| Progress {
            was_true: if is_start { trigger.place.truth(*was_true) } else { trigger.clone() },
            waiting: None,
        };
        let mut progress = Vec::from_iter(events.iter().map(before));
        self.look(&events, &mut progress, &values)?;
        let mut involved = HashSet::new();
        for round in 1..=MAX_ROUNDS {
            for (number, event) in events.iter().enumerate() {
                let Some((is_due, kept)) = progress[number].waiting.take() else { continue };
                let new = if event.keeps_values {
                    kept
                } else {
                    self.all_evaluated(&event.assignments, &values)?
                };
                for (name, value) in new {
                    let old =
                        values.get(&name).cloned().unwrap_or_else(|| is_due.place.name(&name));
                    values.insert(name, self.either(&is_due, value, old));
                }
                involved.insert(number);
                self.look(&events, &mut progress, &values)?;
            }
            involved.extend((0..events.len()).filter(|&number| progress[number].waiting.is_some()));
            if round >= involved.len() {
                break;
            }
        }
        let still_due = Vec::from_iter(progress.into_iter().filter_map(|own| Some(own.waiting?.0)));
        if let (Some(first), Some((name, value))) = (still_due.first(), values.first_mut()) {
            let at = first.place.clone();
            let cause =
                format!("events go on triggering each other after {} has changed", quote(name));
            *value = at.call("?", [at.row("|", still_due), at.undefined(cause), value.clone()]);
        }
        self.events = events;
        Ok(values)
    }

    fn either(&mut self, condition: &Expr, then: Expr, otherwise: Expr) -> Expr {
        self.translation.share(condition.place.call("?", [condition.clone(), then, otherwise]))
    }

    /// Finds out which triggers the latest `values` may have changed.
    fn look(&mut self, events: &[Event], progress: &mut [Progress], values: &Values) -> Result<()> {
        for (event, Progress { was_true, waiting }) in events.iter().zip(progress) {
            let is_true = self.evaluated(&event.trigger, values)?;
            if text_of(&is_true) == text_of(was_true) {
                continue;
            }
            let at = &event.trigger.place;
            let was_false = at.call("!", [std::mem::replace(was_true, is_true.clone())]);
            let rises = self.translation.share(at.all(vec![was_false, is_true.clone()]));
            let mut kept = self.all_evaluated(&event.assignments, values)?;
            let mut is_due = rises.clone();
            if let Some((was_due, earlier)) = waiting.take() {
                let stays =
                    if event.is_persistent { was_due } else { at.all(vec![was_due, is_true]) };
                is_due = self.translation.share(at.row("|", [stays, rises.clone()]));
                for (value, earlier) in kept.values_mut().zip(earlier.into_values()) {
                    *value = self.either(&rises, value.clone(), earlier);
                }
            }
            *waiting = Some((is_due, kept));
        }
        Ok(())
    }
}
