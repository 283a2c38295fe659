//! The weights and rewards of a model's space as fractions, from its numbers as they were written.

use std::cell::RefCell;
use std::collections::HashMap;

use dashu_ratio::RBig;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Result};

use super::checker::Checker;
use super::scope::Scope;
use crate::model::exact::{Exact, Outcomes};
use crate::model::syntax::{Expr, Shape};
use crate::number::plain_fraction;
use crate::property::Rewards;
use crate::quantity::Quantity;
use crate::space::{ListedRewards, MAX_EXACT_TRANSITIONS, Row, Space, State, Written};

/// A row is that of a choice if no weight of theirs differs by more.
const ROUNDING: f64 = 1e-12;

impl Scope {
    fn exactly_in(&self, space: &Space, state: State) -> Exact<'_> {
        Exact::new(&self.model, &self.definitions, space.names.valuation(state))
    }

    /// `space` with the fractions of its weights, unless it has them already.
    pub fn with_fractions(&self, context: &Context, space: &Space) -> Result<Space> {
        if space.written.is_some() || self.model.syntax.modules.is_empty() {
            return Ok(space.clone());
        }
        if space.transitions() > MAX_EXACT_TRANSITIONS {
            return Err(Error::limit(format!(
                "fractions take at most {MAX_EXACT_TRANSITIONS} transitions, and this model has {}",
                space.transitions()
            )));
        }
        self.exactly_in(space, 0).check_start()?;
        let mut fractions = Vec::new();
        for state in space.graph().states() {
            Monitor::of(context).check()?;
            let choices = self.exactly_in(space, state).choices()?;
            for row in space.graph().rows(state) {
                let weights = match &space.actions {
                    _ if choices.is_empty() => {
                        (space.matrix.span(row as Row).len() == 1).then(|| vec![RBig::ONE])
                    }
                    None => self.in_order(space, row, &mixed(space, &choices)),
                    Some(actions) => choices
                        .iter()
                        .filter(|(vector, _)| *vector == actions.of_rows[row] as usize)
                        .find_map(|(_, outcomes)| self.in_order(space, row, outcomes)),
                };
                fractions.extend(weights.ok_or_else(|| {
                    Error::input(format!(
                        "with fractions, a guard or an update that depends on a rounding is not supported, as in the state {}",
                        space.name(state)
                    ))
                })?);
            }
        }
        Ok(Space { written: Some(Written::of_fractions(fractions).into()), ..space.clone() })
    }

    /// The weights of `outcomes` in the order of `row`, if they are those of that row.
    fn in_order(&self, space: &Space, row: usize, outcomes: &Outcomes) -> Option<Vec<RBig>> {
        let exactly = |(to, double): (State, f64)| {
            let variables = Vec::from_iter(self.model.variables.unpack(space.names.valuation(to)));
            let is_near =
                |own: &&RBig| (own.to_f64().value() - double).abs() <= ROUNDING * double.max(1.0);
            outcomes.get(&variables).filter(is_near).cloned()
        };
        let row = space.matrix.row(row as Row);
        (row.len() == outcomes.len()).then(|| row.map(exactly).collect())?
    }
}

/// What each of a chain's `choices` is weighted by.
fn share(space: &Space, choices: &[(usize, Outcomes)]) -> RBig {
    if space.is_continuous() { RBig::ONE } else { RBig::ONE / RBig::from(choices.len()) }
}

fn mixed(space: &Space, choices: &[(usize, Outcomes)]) -> Outcomes {
    let mut all = Outcomes::new();
    for (variables, weight) in choices.iter().flat_map(|(_, outcomes)| outcomes) {
        *all.entry(variables.clone()).or_default() += weight * share(space, choices);
    }
    all
}

/// A unit, and `fractions` as whole multiples of it, if doubles hold those.
pub fn in_whole_units(fractions: &[RBig]) -> Option<(RBig, Vec<f64>)> {
    const MOST: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let mut nonzero = fractions.iter().filter(|own| !own.is_zero());
    let first = nonzero.next().map_or(RBig::ONE, |own| own.clone().max(-own));
    let unit = nonzero.try_fold(first.clone(), |unit, own| {
        let finer = &unit / RBig::from((own / &unit).denominator().clone());
        ((&first / &finer).to_f64().value() < MOST).then_some(finer)
    })?;
    let whole = |own: &RBig| Some((own / &unit).to_f64().value()).filter(|own| own.abs() < MOST);
    fractions.iter().map(whole).collect::<Option<_>>().map(|wholes| (unit, wholes))
}

impl Checker<'_> {
    /// The weights of `space`, if values are being found as fractions and it is small enough.
    pub(super) fn weights_in_fractions(&self, space: &Space) -> Result<Option<Vec<RBig>>> {
        if !self.is_exact.get() {
            return Ok(None);
        }
        match self.scope.with_fractions(self.driver.context, space) {
            Ok(space) => Ok(space.fractions().map(<[_]>::to_vec)),
            Err(error) if self.wants_fractions => Err(error),
            Err(_) => Ok(None),
        }
    }

    /// The value of `expr` in each of `states`, without any rounding.
    pub(super) fn fractions_in(
        &self,
        expr: &Expr,
        states: impl Iterator<Item = State>,
    ) -> Result<Vec<RBig>> {
        let space = self.space()?;
        let labels = RefCell::new(HashMap::<String, Vec<bool>>::new());
        let in_state = |state: State| {
            let listed = |name: &str| {
                let mut labels = labels.borrow_mut();
                if !labels.contains_key(name) {
                    labels.insert(
                        name.into(),
                        self.atoms.truths(&expr.place.expr(Shape::Label(name.into())))?,
                    );
                }
                Ok(labels[name][state as usize])
            };
            let mut exact = self.scope.exactly_in(space, state);
            exact.listed = Some(&listed);
            exact.value(expr)
        };
        states.map(in_state).collect()
    }

    /// What `solve` makes of the rewards of all rows. The solver takes doubles, so for fractions
    /// it gets them in a unit that makes them whole.
    pub(super) fn with_rewards(
        &self,
        which: &Rewards,
        actions: bool,
        solve: impl FnOnce(&[f64]) -> Result<Vec<Quantity>>,
    ) -> Result<Vec<Quantity>> {
        let rewards = self.atoms.rewards(which, actions)?;
        if !self.wants_fractions || matches!(which, Rewards::Time) {
            return solve(&rewards);
        }
        let fractions = self.rewards_in_fractions(which, actions)?;
        let doubles = Vec::from_iter(fractions.iter().map(|own| own.to_f64().value()));
        if doubles
            .iter()
            .zip(&fractions)
            .all(|(&double, own)| RBig::simplest_from_f64(double).as_ref() == Some(own))
        {
            return solve(&doubles);
        }
        let (unit, wholes) = in_whole_units(&fractions)
            .ok_or_else(|| Error::limit("the rewards' fractions are too long to be kept"))?;
        let unit = Quantity::fraction(unit);
        Ok(solve(&wholes)?.iter().map(|value| value.times(&unit)).collect())
    }

    fn rewards_in_fractions(&self, which: &Rewards, with_actions: bool) -> Result<Vec<RBig>> {
        let (space, syntax) = (self.space()?, &self.scope.model.syntax);
        let number = self.scope.rewards_number(which, space.rewards.keys())?;
        let Some((_, items)) = syntax.rewards.get(number) else {
            return listed_rewards(
                space,
                &space.rewards[number - syntax.rewards.len()],
                with_actions,
            )
            .ok_or_else(|| Error::input("these rewards are no plain fractions"));
        };
        let items = || items.iter().filter(|item| with_actions || item.action.is_none());
        let is_mixed = space.actions.is_none() && items().any(|item| item.action.is_some());
        let mut rewards = Vec::new();
        for state in space.graph().states() {
            let mut exact = self.scope.exactly_in(space, state);
            let choices = if is_mixed { exact.choices()? } else { Vec::new() };
            for row in space.graph().rows(state) {
                let has = |vector: usize, action: &str| {
                    syntax.synchronizations.get(vector).is_some_and(|own| own.action == action)
                };
                let mut earned = RBig::ZERO;
                for item in items() {
                    let frequency = match (&item.action, &space.actions) {
                        (None, _) => RBig::ONE,
                        (Some(action), Some(own)) => {
                            u8::from(has(own.of_rows[row] as usize, action)).into()
                        }
                        (Some(action), None) => {
                            let taken = choices.iter().filter(|(vector, _)| has(*vector, action));
                            let weights = taken.flat_map(|(_, outcomes)| outcomes.values());
                            weights.fold(RBig::ZERO, |sum, own| sum + own * share(space, &choices))
                        }
                    };
                    if !frequency.is_zero() && exact.holds(&item.guard)? {
                        earned += frequency * exact.value(&item.value)?;
                    }
                }
                rewards.push(earned);
            }
        }
        Ok(rewards)
    }
}

fn listed_rewards(
    space: &Space,
    listed: &ListedRewards,
    with_transitions: bool,
) -> Option<Vec<RBig>> {
    let of_states = space.for_rows(&listed.of_states);
    let mut rewards = of_states.into_iter().map(plain_fraction).collect::<Option<Vec<_>>>()?;
    if with_transitions && listed.of_transitions.is_some() {
        let (of_entries, weights) = (listed.of_entries.as_ref()?, space.fractions()?);
        for (row, earned) in (0..).zip(&mut rewards) {
            for entry in space.matrix.span(row) {
                *earned += plain_fraction(of_entries[entry])? * &weights[entry];
            }
        }
    }
    Some(rewards)
}
