//! The part of a model that a property needs, and what cutting off the rest may change.
//!
//! An integer without a range may give a model infinitely many states. A path's value only depends
//! on those that it passes before it is decided. If they are too many, the others are cut off, and a
//! probability is then off by at most that of meeting one of them.

use statemill_runtime::{Error, Result};

use super::checker::Checker;
use super::operators::Asked;
use super::question::Question;
use super::scope::Scope;
use crate::model::syntax::{Expr, Kind, Operation, Shape};
use crate::number::TINY;
use crate::property::{Formula, Horizon, Measure, Operator, Optimum, Path};
use crate::quantity::Quantity;
use crate::solver::{Accuracy, Query, Span, Until};

/// What a formula needs of a model.
pub struct Need {
    /// The states whose successors matter.
    pub open: Expr,
    /// Whether its value can be bounded if some of those are cut off.
    pub bears_cuts: bool,
}

impl Scope {
    /// What `formula` needs, if the model has an integer without a range and that is less than all.
    pub fn need(&self, formula: &Formula) -> Option<Need> {
        self.model.variables.values().any(|variable| variable.is_unbounded()).then_some(())?;
        let place = formula.place();
        let apply = |operation, operands| Expr {
            place: place.clone(),
            shape: Shape::Apply(operation, operands),
        };
        let truth = |holds| Expr { place: place.clone(), shape: Shape::Bool(holds) };
        let not = |expr| apply(Operation::Call("!"), vec![expr]);
        let plain = |formula: &Formula| {
            formula.atom().ok().filter(|own| self.lowering().any(own).is_ok()).cloned()
        };
        let Operator { measure, bound, .. } = match formula {
            Formula::Atom(_) => {
                return plain(formula).map(|_| Need { open: truth(false), bears_cuts: true });
            }
            Formula::Filter(_) => return None,
            Formula::Operator(operator) => &**operator,
            Formula::Apply(.., operands) => {
                return operands.iter().map(|own| self.need(own)).reduce(|one, other| {
                    let (one, other) = (one?, other?);
                    let open = apply(Operation::Row(vec!["|"]), vec![one.open, other.open]);
                    Some(Need { open, bears_cuts: one.bears_cuts && other.bears_cuts })
                })?;
            }
        };
        bound.iter().try_for_each(|(_, bound)| plain(bound).map(drop))?;
        let (open, bears_cuts) = match measure {
            Measure::Probability(Path::Next(goal)) => {
                plain(goal.state().ok()?).map(|_| (truth(true), true))?
            }
            Measure::Probability(Path::Until(until)) => {
                let [hold, goal] =
                    [plain(until.hold.state().ok()?)?, plain(until.goal.state().ok()?)?];
                let undecided = apply(Operation::Row(vec!["&"]), vec![hold.clone(), not(goal)]);
                (if until.window.first.is_some() { hold } else { undecided }, true)
            }
            Measure::Reward(_, Horizon::Until(goal)) => (not(plain(goal)?), false),
            // So many steps only lead so far.
            Measure::Reward(_, Horizon::Within(_) | Horizon::At(_))
                if !self.model.is_continuous() =>
            {
                (truth(true), true)
            }
            _ => return None,
        };
        self.lowering().lower(&open, Kind::Bool).is_ok().then_some(Need { open, bears_cuts })
    }

    /// The same for the walk of a `question`, whose properties this has.
    pub fn need_of_walk(&self, question: &Question) -> Option<Need> {
        let formula = match &self.properties.list[..] {
            _ if question.start.is_some() || !question.start_distribution.is_empty() => {
                return None;
            }
            [property] => &property.formula,
            _ => {
                let targets = question.targets.iter().map(|text| self.states_formula(text).ok());
                let goal = targets.reduce(|one, other| {
                    let place = one.as_ref()?.place().clone();
                    Some(Formula::apply(place, Operation::Row(vec!["|"]), vec![one?, other?]))
                })??;
                let place = goal.place().clone();
                let measure = Measure::Reward(crate::property::Rewards::Time, Horizon::Until(goal));
                &Formula::Operator(Box::new(Operator {
                    place,
                    measure,
                    optimum: None,
                    bound: None,
                }))
            }
        };
        self.need(formula)
    }
}

impl Checker<'_> {
    /// Widens the `values` of `measure` by what the states that were cut off may change. Fails if
    /// they then say too little, about a `limit` or else about themselves.
    pub(super) fn allow_for_cut(
        &self,
        Asked { place, roots, .. }: Asked,
        measure: &Measure,
        limit: Option<&Quantity>,
        values: Vec<Quantity>,
    ) -> Result<Vec<Quantity>> {
        if self.cut.is_empty() {
            return Ok(values);
        }
        let last = match measure {
            Measure::Probability(Path::Until(until)) => self.scope.window(&until.window)?.1,
            Measure::Reward(_, Horizon::Within(end) | Horizon::At(end)) => {
                Some(self.scope.span(end, 0)?)
            }
            _ => Some(Span::Steps(0)),
        };
        let meeting = Query::Until(Until { last, ..Until::eventually(self.held.marks(self.cut)) });
        let chances = self.driver.optimize(
            &meeting,
            Optimum::Max,
            roots,
            Accuracy::Bounded { wants_tiny: false },
        )?;
        let widen = |(value, chance): (Quantity, Quantity)| {
            let chance = chance.value + chance.margin;
            let wider = value.widened(chance);
            let is_enough = match limit {
                _ if chance == 0.0 => true,
                _ if matches!(measure, Measure::Reward(..)) => false,
                Some(limit) => wider.compare(limit).is_some(),
                None => wider.error <= self.driver.precision() || wider.margin <= 4.0 * TINY,
            };
            if is_enough {
                return Ok(wider);
            }
            self.wants_more.set(true);
            Err(Error::limit(format!(
                "the first {} states give {wider}, and a path leaves them with a probability of up to {chance:.1e}",
                self.held.len()
            ))
            .at(format_args!("{}:{}", place.file, place.position)))
        };
        values.into_iter().zip(chances).map(widen).collect()
    }
}
