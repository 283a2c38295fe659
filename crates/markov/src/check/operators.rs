//! From an operator, such as `P>=0.9 [ F done ]`, to queries for the solver.

use std::cmp::Ordering;

use statemill_runtime::Result;

use super::arithmetic::holds;
use super::checker::Checker;
use crate::model::syntax::Place;
use crate::number::TINY;
use crate::property::{self, Horizon, Measure, Operator, Path, Rewards};
use crate::quantity::Quantity;
use crate::solver::{Accuracy, Gathered, Outlook, Query, Until};
use crate::space::State;

impl Checker<'_> {
    pub(super) fn operator(
        &self,
        Operator { place, measure, bound }: &Operator,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let Some((symbol, bound)) = bound else {
            return Ok(self.measure(place, measure, None, roots)?.0);
        };
        self.without_ties(place, |arithmetic| {
            let limit = match self.plain(bound) {
                Some(expr) => {
                    self.scope.number(expr).and_then(|_| self.of_atom(expr, &[0]))?.remove(0)
                }
                None => self.initial_range(bound)?[0].clone(),
            };
            let is_probability = !matches!(measure, Measure::Reward(..));
            if is_probability && !(0.0..=1.0).contains(&limit.value) {
                return Err(bound
                    .place()
                    .error(format!("the bound {} is not a probability", limit.value)));
            }
            let (values, has_losses) = self.measure(place, measure, Some(&limit), roots)?;
            let is_at_most_1 = is_probability && !matches!(measure, Measure::Conditional(..));
            // Only the graph gives a value of 0, or a probability of 1.
            let order = |value: &Quantity| match limit.value {
                0.0 if limit.margin == 0.0 && value.margin > 0.0 && !has_losses => {
                    Ordering::Greater
                }
                1.0 if limit.margin == 0.0 && value.margin > 0.0 && is_at_most_1 => Ordering::Less,
                _ => arithmetic.order(value, &limit),
            };
            Ok(values
                .iter()
                .map(order)
                .map(|order| Quantity::truth(holds(symbol, order)))
                .collect())
        })
    }

    fn accuracy(&self, wants_tiny: bool) -> Accuracy {
        if self.is_exact.get() { Accuracy::ForTie } else { Accuracy::Bounded { wants_tiny } }
    }

    /// Its values, which are only to be compared if there is a `limit`; and whether any terms are negative.
    fn measure(
        &self,
        place: &Place,
        measure: &Measure,
        limit: Option<&Quantity>,
        roots: &[State],
    ) -> Result<(Vec<Quantity>, bool)> {
        let query = match measure {
            Measure::Probability(path) => self.query(path)?,
            Measure::LongRun(states) => Query::LongRun(self.truths(states)?),
            Measure::Reward(which, horizon) => return self.reward(place, which, horizon, roots),
            Measure::Conditional(path, condition) => {
                return Ok((self.conditional(place, [path, condition], roots)?, false));
            }
            Measure::Exists { path, is_negated } => {
                let truths = self.exists(place, path, roots)?.into_iter();
                return Ok((
                    truths.map(|exists| Quantity::truth(exists != *is_negated)).collect(),
                    false,
                ));
            }
        };
        let is_qualitative = matches!(limit, Some(Quantity { value: 0.0 | 1.0, margin: 0.0, .. }));
        if is_qualitative && let Some(values) = query.qualitatively(&self.space.matrix, roots) {
            log::info!("the graph alone, since the bound is 0 or 1");
            return Ok((values, false));
        }
        let wants_tiny = !is_qualitative && limit.is_none_or(|limit| limit.value < 1e3 * TINY);
        Ok((self.driver.run(&query, roots, self.accuracy(wants_tiny))?, false))
    }

    pub(super) fn until(&self, until: &property::Until) -> Result<Until> {
        let (first, last) = self.scope.window(&until.window)?;
        let hold = self.truths(until.hold.state()?)?;
        let goal = self.truths(until.goal.state()?)?;
        Ok(Until { hold, goal, first, last, is_negated: until.is_negated })
    }

    fn query(&self, path: &Path) -> Result<Query<'static>> {
        match path {
            Path::Until(until) => self.until(until).map(Query::Until),
            Path::Next(goal) => self.truths(goal.state()?).map(Query::Next),
            Path::State(_) | Path::Apply(..) => unreachable!("the parser refuses these"),
        }
    }

    fn exists(&self, place: &Place, path: &Path, roots: &[State]) -> Result<Vec<bool>> {
        match self.query(path)? {
            Query::Until(until) if until.is_unbounded() => {
                Ok(until.is_possible(&self.space.matrix, roots))
            }
            Query::Until(Until { last: None, is_negated: true, .. }) => {
                Err(place.error("E and A of an endless path with a lower bound are not supported"))
            }
            // A path that is decided by a finite part of it has some probability.
            query => {
                let values =
                    self.driver.run(&query, roots, Accuracy::Bounded { wants_tiny: false })?;
                Ok(values.iter().map(|value| value.value > 0.0 || value.margin > 0.0).collect())
            }
        }
    }

    fn conditional(
        &self,
        place: &Place,
        paths: [&Path; 2],
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let [path, condition] = paths.map(|path| match self.query(path)? {
            Query::Until(until) if until.is_unbounded() => Ok(until),
            _ => Err(place.error(
                "conditional probabilities of X, or of paths with bounds, are not supported",
            )),
        });
        let both = Query::Both(Box::new([path?, condition?]));
        let pairs = self.driver.run(&both, roots, self.accuracy(false))?;
        let quotient = |([both, given], &root): (&[Quantity; 2], &State)| {
            if given.error < 1.0 && given.value > 0.0 {
                return Ok(both.over(given));
            }
            let state = self.space.name(root);
            Err(place.error(format!(
                "the condition has probability 0, or under {TINY:e}, in the state {state}"
            )))
        };
        pairs.as_chunks().0.iter().zip(roots).map(quotient).collect()
    }

    fn reward(
        &self,
        place: &Place,
        which: &Rewards,
        horizon: &Horizon,
        roots: &[State],
    ) -> Result<(Vec<Quantity>, bool)> {
        let rewards = self.atoms.rewards(which, !matches!(horizon, Horizon::At(_)))?;
        let outlook;
        let gathered = match horizon {
            Horizon::Until(goal) => {
                let goal = self.truths(goal)?;
                let open = Vec::from_iter(goal.iter().map(|goal| !goal));
                outlook = Outlook::new(&self.space.matrix, &open, &goal, roots);
                Gathered::UntilHit(&outlook)
            }
            Horizon::Within(span) => Gathered::During(self.scope.span(span, 0)?),
            Horizon::At(span) => Gathered::At(self.scope.span(span, 0)?),
            Horizon::ForEver => Gathered::ForEver,
            Horizon::LongRun => Gathered::LongRun,
        };
        let values = self.driver.rewards(&rewards, gathered, roots, self.accuracy(true))?;
        if values.iter().any(|value| value.value.is_nan()) {
            return Err(
                place.error("both the gains and the losses are endless, so their sum has no value")
            );
        }
        Ok((values, rewards.iter().any(|&reward| reward < 0.0)))
    }
}
