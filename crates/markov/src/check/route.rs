//! Where walks start and where they end.

use dashu::rational::RBig;
use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::number::parse_probability;
use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, Result, lenient};

use super::scope::Scope;
use super::{Checker, define_given};
use crate::chain::{Chain, State, marked};
use crate::formats::prism::parse_formula;
use crate::model::syntax::{Expr, Horizon, Measure, Path, Rewards, Shape};
use crate::quantity::Quantity;
use crate::solver::{Span, Workshop};

/// How far a distribution may be from summing to 1. It is then scaled.
const TOLERANCE: f64 = 1e-5;

/// A walk on a chain.
///
/// States are given by a name, by names with commas between them, by a label, or for a PRISM model
/// by a formula such as `x>2 & !done`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_", strip_option, into)]
#[non_exhaustive]
pub struct Question {
    /// The state to start in. By default it is the chain's initial state.
    ///
    /// [`crate::Solve`] also takes several states, `all`, or a distribution such as `a:0.9,b:0.1`.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub start: Option<String>,
    /// In place of that, for [`crate::Solve`]: states with the probability of starting in each.
    pub start_distribution: Vec<(String, f64)>,
    /// A walk hits when it is in any of these states.
    #[serde(alias = "target", deserialize_with = "lenient::texts")]
    pub targets: Vec<String>,
    /// In place of targets and rewards: `P=?` of `F` or `U`, or `R=?` or `T=?` of `F`.
    ///
    /// A simulation takes more: see [`crate::DirectSimulation`].
    pub property: Option<String>,
    /// The name of the chain's rewards to add up until a hit.
    pub rewards: Option<String>,
    /// A state whose visits to count. Starting in it, or ending in it, is a visit.
    #[serde(deserialize_with = "lenient::optional_text")]
    pub count_visits: Option<String>,
}

impl Question {
    /// The walk from `start` to any of `targets`.
    pub fn new(start: impl Into<String>, targets: impl IntoIterator<Item: Into<String>>) -> Self {
        let targets = targets.into_iter().map(Into::into).collect();
        Self { start: Some(start.into()), targets, ..Self::default() }
    }

    /// The walk that a reachability `property` asks about.
    pub fn of_property(property: impl Into<String>) -> Self {
        Self { property: Some(property.into()), ..Self::default() }
    }

    /// Whether a [`Route`] can stand for it.
    pub(crate) fn is_route(&self) -> bool {
        let Some(text) = &self.property else { return true };
        parse_formula(text, "property").is_ok_and(|property| match &property.shape {
            Shape::Operator(operator) if operator.bound.is_none() => match &operator.measure {
                Measure::Probability(Path::Until(until)) => {
                    !until.is_negated && until.window.first.is_none()
                }
                measure => matches!(measure, Measure::Reward(_, Horizon::Until(_))),
            },
            _ => false,
        })
    }

    /// Whether its property asks for a mean, and not for a probability.
    pub(crate) fn asks_for_mean(&self) -> bool {
        let property = self.property.as_ref().and_then(|text| parse_formula(text, "property").ok());
        property.is_some_and(|property| {
            matches!(property.shape, Shape::Operator(operator) if matches!(operator.measure, Measure::Reward(..)))
        })
    }
}

/// Some states to start in, one at a time unless they have `shares`.
pub struct Starts {
    pub states: Vec<State>,
    pub shares: Option<Vec<Quantity>>,
}

/// A [`Question`] resolved against a chain.
pub struct Route {
    /// The first of the starts.
    pub start: State,
    pub goal: Vec<bool>,
    /// The states that a walk goes on from.
    pub open: Vec<bool>,
    /// A walk that has not hit by then has missed.
    pub deadline: Option<Span>,
    pub rewards: Option<Vec<f64>>,
    pub counted: Option<Vec<bool>>,
}

impl Route {
    /// One with a single start. Without any target, the goal is empty if `may_lack_goal`.
    pub fn new(
        context: &Context,
        chain: &Chain,
        question: &Question,
        may_lack_goal: bool,
    ) -> Result<Self> {
        let (route, starts) = Self::with_starts(context, chain, question, may_lack_goal)?;
        starts.only().map(|_| route)
    }

    pub fn with_starts(
        context: &Context,
        chain: &Chain,
        question: &Question,
        may_lack_goal: bool,
    ) -> Result<(Self, Starts)> {
        let Question { start, targets, property, count_visits, .. } = question;
        let texts = Vec::from_iter(
            targets.iter().chain(start).chain(property).chain(count_visits).map(String::as_str),
        );
        let mut definitions = chain.model.syntax.definitions.clone();
        if let Some(name) = define_given(&mut definitions, &chain.model.given, &texts) {
            Monitor::of(context).warn(format!("nothing uses the constant {}", quote(name)));
        }
        let workshop = Workshop::on_cpu(context, chain)?;
        let checker = Checker::new(&workshop, &definitions)?;
        let starts = Starts::new(&checker, question)?;
        let default_goal = chain.labels.get("target").filter(|_| targets.is_empty());
        let mut goal = chain.marks(default_goal.map_or(&[], Vec::as_slice));
        for target in targets {
            goal.iter_mut()
                .zip(select(&checker, target)?)
                .for_each(|(goal, is_target)| *goal |= is_target);
        }
        let rewards = question
            .rewards
            .clone()
            .map(|name| checker.scope().rewards(&Rewards::Named(name), true));
        let mut route = Self {
            start: starts.states[0],
            open: vec![true; goal.len()],
            goal,
            deadline: None,
            rewards: rewards.transpose()?,
            counted: count_visits.as_ref().map(|states| select(&checker, states)).transpose()?,
        };
        match property {
            Some(_) if !targets.is_empty() => {
                return Err(Error::input("a walk has targets or a property, not both"));
            }
            Some(property) => route.follow(&checker, &parse_formula(property, "property")?)?,
            None if targets.is_empty() && !route.goal.contains(&true) && !may_lack_goal => {
                return Err(Error::input(format!(
                    "this chain needs {} or {}",
                    field("target"),
                    field("property")
                )));
            }
            None => {}
        }
        route.open.iter_mut().zip(&route.goal).for_each(|(open, goal)| *open &= !goal);
        Ok((route, starts))
    }

    fn follow(&mut self, checker: &Checker, property: &Expr) -> Result<()> {
        let measure = match &property.shape {
            Shape::Operator(operator) if operator.bound.is_none() => Some(&operator.measure),
            _ => None,
        };
        match measure {
            Some(Measure::Probability(Path::Until(until)))
                if !until.is_negated && until.window.first.is_none() =>
            {
                let until = checker.until(until)?;
                self.open = until.hold;
                self.goal = until.goal;
                self.deadline = until.last;
            }
            Some(Measure::Reward(which, Horizon::Until(goal))) => {
                self.goal = checker.truths(goal)?;
                if !matches!(which, Rewards::Time) {
                    self.rewards = Some(checker.scope().rewards(which, true)?);
                }
            }
            _ => {
                let message = "a walk's property is P=? of F or U, perhaps with a last step, or R=? or T=? of F";
                return Err(property
                    .place
                    .error(message)
                    .with_help(format!("{} takes the others", job("markov check"))));
            }
        }
        Ok(())
    }

    /// The step after which a walk has missed.
    pub fn last_step(&self) -> Option<u64> {
        if let Some(Span::Steps(steps)) = self.deadline { Some(steps) } else { None }
    }
}

impl Starts {
    /// The state, if there is just one.
    pub fn only(&self) -> Result<State> {
        let &[state] = &self.states[..] else {
            let count = self.states.len();
            return Err(Error::input(format!("a walk needs one state to start in, not {count}"))
                .with_help(format!(
                    "name it with {}; {} takes several",
                    field("start"),
                    job("markov solve")
                )));
        };
        Ok(state)
    }

    pub fn new(checker: &Checker, question: &Question) -> Result<Self> {
        let chain = checker.scope().chain;
        let states = match (&question.start, &question.start_distribution[..]) {
            (None, []) => chain.initial_states()?.to_vec(),
            (None, shares) => return Self::mixed(checker, shares),
            (Some(text), []) => match select(checker, text) {
                Ok(marks) => marked(&marks),
                Err(_) if text.trim().eq_ignore_ascii_case("all") => {
                    chain.matrix.states().collect()
                }
                Err(error) => return Self::mixed(checker, &parse_distribution(text).ok_or(error)?),
            },
            _ => {
                return Err(Error::input(
                    "a walk has a start or a distribution of starts, not both",
                ));
            }
        };
        if states.is_empty() {
            return Err(Error::input(format!("{} names no state to start in", field("start"))));
        }
        Ok(Self { states, shares: None })
    }

    fn mixed(checker: &Checker, shares: &[(String, f64)]) -> Result<Self> {
        let total: f64 = shares.iter().map(|(_, share)| share).sum();
        if !((total - 1.0).abs() <= TOLERANCE && shares.iter().all(|(_, share)| *share >= 0.0)) {
            return Err(Error::input(format!(
                "the probabilities of the starts must not be negative, and must sum to 1, not {total}"
            )));
        }
        let only_state = |text: &str| match checker.scope().chain.find(text) {
            Some(state) => Ok(state),
            None => match marked(&select(checker, text)?)[..] {
                [state] => Ok(state),
                ref states => Err(Error::input(format!(
                    "{} is {} states, not one",
                    quote(text),
                    states.len()
                ))),
            },
        };
        let shares = || shares.iter().filter(|(_, share)| *share > 0.0);
        let fraction = |&(_, share): &(String, f64)| {
            Quantity::fraction(RBig::simplest_from_f64(share).unwrap_or_default())
        };
        let fractions = Vec::from_iter(shares().map(fraction));
        let total = Quantity::sum(&fractions);
        Ok(Self {
            states: shares().map(|(text, _)| only_state(text)).collect::<Result<_>>()?,
            shares: Some(fractions.iter().map(|share| share.over(&total)).collect()),
        })
    }
}

/// Reads `a:0.9,b:0.1`, or the same with `=`.
fn parse_distribution(text: &str) -> Option<Vec<(String, f64)>> {
    let sign = if text.contains(':') || !text.contains(',') { ':' } else { '=' };
    let pair = |piece: &str| {
        let (state, share) = piece.rsplit_once(sign)?;
        Some((state.trim().to_owned(), parse_probability(share).ok()?))
    };
    text.split(',').map(pair).collect()
}

/// The formula for some states of a model, which may be a label without its quotes.
pub fn states_formula(scope: Scope, text: &str) -> Result<Expr> {
    let text = text.trim();
    let is_label =
        scope.definitions.labels.contains_key(text) || scope.chain.labels.contains_key(text);
    let formula = if is_label { &format!("\"{text}\"") } else { text };
    parse_formula(formula, &quote(text))
}

/// The states that `text` gives, as for a [`Question`].
pub fn select(checker: &Checker, text: &str) -> Result<Vec<bool>> {
    let scope = checker.scope();
    let chain = scope.chain;
    let text = if chain.find(text).is_some() { text } else { text.trim() };
    if !chain.is_listed() {
        return checker.truths(&states_formula(scope, text)?);
    }
    let states_of = |name: &str| {
        chain
            .find(name)
            .map(|state| vec![state])
            .or_else(|| chain.labels.get(name.trim_matches('"')).cloned())
    };
    let listed = || {
        text.split(',')
            .map(str::trim)
            .map(|name| states_of(name).ok_or_else(|| chain.no_such_state(name)))
            .collect::<Result<Vec<_>>>()
    };
    Ok(chain.marks(&states_of(text).map_or_else(|| listed().map(|parts| parts.concat()), Ok)?))
}

impl Chain {
    /// Makes `states` the initial ones, which are given as for a [`Question`].
    pub fn set_initial(&mut self, context: &Context, states: &str) -> Result<()> {
        let mut definitions = self.model.syntax.definitions.clone();
        define_given(&mut definitions, &self.model.given, &[]);
        let workshop = Workshop::on_cpu(context, self)?;
        let starts = Starts::new(
            &Checker::new(&workshop, &definitions)?,
            &Question::default().with_start(states),
        )?;
        if starts.shares.is_some() {
            return Err(Error::input(format!(
                "only {} takes a distribution of starts",
                job("markov solve")
            )));
        }
        self.labels.insert("init".into(), starts.states);
        Ok(())
    }
}
