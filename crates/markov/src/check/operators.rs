//! From an operator, such as `P>=0.9 [ F done ]`, to queries for the solver.

use std::cmp::Ordering;

use statemill_runtime::message::field;
use statemill_runtime::{Error, Result};

use super::arithmetic::holds;
use super::checker::Checker;
use super::series::{Series, Terms};
use crate::model::syntax::Place;
use crate::number::TINY;
use crate::property::{self, Horizon, Measure, Operator, Optimum, Path, Rewards};
use crate::quantity::Quantity;
use crate::solver::{Accuracy, Gathered, Query, Until};
use crate::space::State;

/// Where an operator stands, which policy it means, and the states whose values are wanted.
#[derive(Clone, Copy)]
pub(super) struct Asked<'a> {
    pub place: &'a Place,
    pub optimum: Optimum,
    pub roots: &'a [State],
}

fn lacks_optimum(place: &Place) -> Error {
    place.error("in a decision process this value depends on the policy").with_help(format!(
        "ask for its min or its max, as in Pmax=? or R{{\"cost\"}}min=?, or give a {}; if the model is a chain, start it with dtmc or ctmc",
        field("policy")
    ))
}

impl Checker<'_> {
    pub(super) fn operator(
        &self,
        Operator { place, measure, optimum, bound }: &Operator,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        // As in PRISM, a bound must hold under every policy.
        let of_bound = |(symbol, _): &(&str, _)| {
            if symbol.starts_with('>') { Optimum::Min } else { Optimum::Max }
        };
        let optimum = match optimum.or(bound.as_ref().map(of_bound)) {
            Some(optimum) => optimum,
            None if !self.held.is_process() || matches!(measure, Measure::Exists { .. }) => {
                Optimum::Max
            }
            None => return Err(lacks_optimum(place)),
        };
        let asked = Asked { place, optimum, roots };
        let Some((symbol, bound)) = bound else {
            return self.allow_for_cut(asked, measure, None, self.measure(asked, measure, None)?.0);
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
            let (values, has_losses) = self.measure(asked, measure, Some(&limit))?;
            let values = self.allow_for_cut(asked, measure, Some(&limit), values)?;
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
        match (self.is_exact.get(), self.wants_fractions) {
            (true, true) => Accuracy::Exact,
            (true, false) => Accuracy::ForTie,
            (false, _) => Accuracy::Bounded { wants_tiny },
        }
    }

    /// Its values, which are only to be compared if there is a `limit`; and whether any terms are negative.
    fn measure(
        &self,
        asked @ Asked { place, optimum, roots }: Asked,
        measure: &Measure,
        limit: Option<&Quantity>,
    ) -> Result<(Vec<Quantity>, bool)> {
        let is_qualitative = matches!(limit, Some(Quantity { value: 0.0 | 1.0, margin: 0.0, .. }));
        let wants_tiny = !is_qualitative && limit.is_none_or(|limit| limit.value < 1e3 * TINY);
        let accuracy = self.accuracy(wants_tiny);
        let query = match measure {
            Measure::Probability(path) if !path.is_simple() => {
                let accuracy = (!is_qualitative).then_some(accuracy);
                return Ok((self.probability_of_ltl(asked, path, accuracy)?, false));
            }
            Measure::Probability(path) => self.query(path)?,
            Measure::LongRun(states) => Query::LongRun(self.truths(states)?),
            Measure::Reward(which, horizon) => return self.reward(asked, which, horizon),
            Measure::Conditional(path, condition) => {
                return Ok((self.conditional(asked, [path, condition])?, false));
            }
            Measure::Exists { path, is_negated } => {
                let truths = self.exists(place, path, roots)?.into_iter();
                return Ok((
                    truths.map(|exists| Quantity::truth(exists != *is_negated)).collect(),
                    false,
                ));
            }
        };

        if let Query::Until(path) = &query
            && path.is_unbounded()
            && is_qualitative
            && self.driver.plan.is_none()
            && self.cut.is_empty()
        {
            log::info!("the graph alone, since the bound is 0 or 1");
            return Ok((self.driver.qualitatively(path, optimum, roots)?, false));
        }

        let values = match (query, measure) {
            (Query::Until(mut path), Measure::Probability(Path::Until(written)))
                if let (Some((last, offset)), None) =
                    (&written.window.last, &written.window.first) =>
            {
                let span = path.last.take().expect("it has a last moment");
                let series = Series { place, bound: (last, *offset), span, roots, accuracy };
                self.share(
                    series,
                    || Terms::Path(path.clone()),
                    |spans| match spans {
                        [_] => {
                            let query = Query::Until(Until { last: Some(span), ..path.clone() });
                            self.driver.optimize(&query, optimum, roots, accuracy)
                        }
                        _ => self.driver.optimize(
                            &Query::Within(&path, spans),
                            optimum,
                            roots,
                            accuracy,
                        ),
                    },
                )?
            }
            (query, _) => self.driver.optimize(&query, optimum, roots, accuracy)?,
        };
        Ok((values, false))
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
            _ => unreachable!("it is simple"),
        }
    }

    fn exists(&self, place: &Place, path: &Path, roots: &[State]) -> Result<Vec<bool>> {
        if !path.is_simple() {
            return self.exists_in_ltl(place, path, roots);
        }
        match self.query(path)? {
            Query::Until(until) if until.is_unbounded() => {
                Ok(until.is_possible(self.space()?.graph(), roots))
            }
            Query::Until(Until { last: None, is_negated: true, .. })
                if !self.held.is_continuous() =>
            {
                self.exists_in_ltl(place, path, roots)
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
        asked @ Asked { place, roots, .. }: Asked,
        paths: [&Path; 2],
    ) -> Result<Vec<Quantity>> {
        if self.held.is_process() {
            return Err(
                place.error("conditional probabilities in a decision process are not supported")
            );
        }
        let [path, condition] =
            paths.map(|path| path.is_simple().then(|| self.query(path)).transpose());
        let pairs = match [path?, condition?] {
            [Some(Query::Until(path)), Some(Query::Until(condition))]
                if path.is_unbounded() && condition.is_unbounded() =>
            {
                self.driver.run(
                    &Query::Both(Box::new([path, condition])),
                    roots,
                    self.accuracy(false),
                )?
            }
            _ => self.both_in_ltl(asked, paths, self.accuracy(false))?,
        };
        let quotient = |([both, given], &root): (&[Quantity; 2], &State)| {
            if given.error < 1.0 && given.value > 0.0 {
                return Ok(both.over(given));
            }
            let state = self.held.name(root)?;
            Err(place.error(format!(
                "the condition has probability 0, or under {TINY:e}, in the state {state}"
            )))
        };
        pairs.as_chunks().0.iter().zip(roots).map(quotient).collect()
    }

    fn reward(
        &self,
        asked: Asked,
        which: &Rewards,
        horizon: &Horizon,
    ) -> Result<(Vec<Quantity>, bool)> {
        let mut has_losses = false;
        let values = self.with_rewards(which, !matches!(horizon, Horizon::At(_)), |rewards| {
            has_losses = rewards.iter().any(|&reward| reward < 0.0);
            self.gathered(asked, rewards, horizon)
        })?;
        if values.iter().any(|value| value.value.is_nan()) {
            return Err(asked
                .place
                .error("both the gains and the losses are endless, so their sum has no value"));
        }
        Ok((values, has_losses))
    }

    fn gathered(
        &self,
        asked @ Asked { place, optimum, roots }: Asked,
        rewards: &[f64],
        horizon: &Horizon,
    ) -> Result<Vec<Quantity>> {
        let accuracy = self.accuracy(true);
        let gather =
            |gathered: Gathered| self.driver.rewards(rewards, gathered, optimum, roots, accuracy);
        match horizon {
            Horizon::Path(path) => self.reward_until_ltl(asked, rewards, path, accuracy),
            Horizon::Until(goal) => {
                gather(Gathered::UntilHit(&Until::eventually(self.truths(goal)?)))
            }
            Horizon::Within(end) | Horizon::At(end) => {
                let series = Series {
                    place,
                    bound: (end, 0),
                    span: self.scope.span(end, 0)?,
                    roots,
                    accuracy,
                };
                self.share(
                    series,
                    || Terms::Rewards(rewards.into()),
                    |spans| match horizon {
                        Horizon::At(_) => gather(Gathered::At(spans)),
                        _ => gather(Gathered::During(spans)),
                    },
                )
            }
            Horizon::ForEver => gather(Gathered::ForEver),
            Horizon::Discounted(factor) => {
                gather(Gathered::Discounted(&self.scope.discount(factor)?))
            }
            Horizon::LongRun => gather(Gathered::LongRun),
        }
    }
}
