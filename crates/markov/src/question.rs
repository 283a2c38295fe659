//! Where walks start and where they end.

use statemill_runtime::text::quote;
use statemill_runtime::{Context, Error, Result};

use crate::chain::{Chain, Names, State, marked};
use crate::check::Checker;
use crate::prism::parse_formula;
use crate::prism::syntax::{Expr, Horizon, Measure, Rewards, Shape};
use crate::solver::{Limits, Workshop};

/// A walk on a chain.
///
/// States are given by a name, by names with commas between them, by a label, or for a PRISM model
/// by a formula such as `x>2 & !done`.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Question {
    /// The state to start in. By default it is the chain's initial state.
    pub start: Option<String>,
    /// A walk hits when it is in any of these states.
    pub targets: Vec<String>,
    /// In place of targets and rewards: `P=?` of `F` or `U`, or `R=?` or `T=?` of `F`.
    pub property: Option<String>,
    /// The name of the chain's rewards to add up, over the steps until a hit.
    pub rewards: Option<String>,
    /// A state whose visits to count. Starting in it, or ending in it, is a visit.
    pub count_visits: Option<String>,
}

impl Question {
    /// The walk from `start` to any of `targets`.
    pub fn new(start: impl Into<String>, targets: impl IntoIterator<Item: Into<String>>) -> Self {
        Self {
            start: Some(start.into()),
            targets: targets.into_iter().map(Into::into).collect(),
            ..Self::default()
        }
    }

    /// The walk that a reachability `property` asks about.
    pub fn of_property(property: impl Into<String>) -> Self {
        Self { property: Some(property.into()), ..Self::default() }
    }
}

/// A [`Question`] resolved against a chain.
pub(crate) struct Route {
    pub start: State,
    pub goal: Vec<bool>,
    /// The states that a walk goes on from.
    pub open: Vec<bool>,
    /// A walk that has not hit after this many steps has missed.
    pub deadline: Option<u64>,
    pub rewards: Option<Vec<f64>>,
    pub counted: Option<Vec<bool>>,
}

impl Route {
    /// Without any target, the goal is empty if `may_lack_goal`.
    pub fn new(
        context: &Context,
        chain: &Chain,
        question: &Question,
        may_lack_goal: bool,
    ) -> Result<Self> {
        let checker = Checker::new(
            Workshop { context, chain, limits: Limits::default() },
            &chain.model.syntax.definitions,
        )?;
        let select = |text: &String| select(&checker, text);
        let starts = question.start.as_ref().map_or_else(
            || chain.initial_states().map(<[State]>::to_vec),
            |start| select(start).map(|marks| marked(&marks)),
        )?;
        let &[start] = &starts[..] else {
            return Err(Error::input(format!(
                "a walk needs one state to start in, not {}",
                starts.len()
            ))
            .with_help("name it with --start"));
        };
        let mut goal = chain.marks(
            chain
                .labels
                .get("target")
                .filter(|_| question.targets.is_empty())
                .map_or(&[], Vec::as_slice),
        );
        for target in &question.targets {
            goal.iter_mut().zip(select(target)?).for_each(|(goal, is_target)| *goal |= is_target);
        }
        let rewards = question
            .rewards
            .clone()
            .map(|name| checker.scope().rewards(&Rewards::Named(name), true))
            .transpose()?;
        let counted = question.count_visits.as_ref().map(select).transpose()?;
        let mut route =
            Self { start, open: vec![true; goal.len()], goal, deadline: None, rewards, counted };
        match &question.property {
            Some(_) if !question.targets.is_empty() => {
                return Err(Error::input("a walk has targets or a property, not both"));
            }
            Some(property) => route.follow(&checker, &parse_formula(property, "property")?)?,
            None if question.targets.is_empty()
                && !route.goal.contains(&true)
                && !may_lack_goal =>
            {
                return Err(Error::input("this chain needs --target STATE or a --property"));
            }
            None => {}
        }
        route.open.iter_mut().zip(&route.goal).for_each(|(open, goal)| *open &= !goal);
        Ok(route)
    }

    fn follow(&mut self, checker: &Checker, property: &Expr) -> Result<()> {
        let measure = if let Shape::Operator(operator) = &property.shape {
            Some(operator).filter(|operator| operator.bound.is_none())
        } else {
            None
        };
        match measure.map(|operator| &operator.measure) {
            Some(Measure::Until { hold, goal, steps, is_negated: false })
                if steps.first.is_none() =>
            {
                (self.open, self.goal, self.deadline) =
                    (checker.truths(hold)?, checker.truths(goal)?, checker.scope().steps(steps)?.1);
            }
            Some(Measure::Reward(which, Horizon::Until(goal))) => {
                self.goal = checker.truths(goal)?;
                if !matches!(which, Rewards::Steps) {
                    self.rewards = Some(checker.scope().rewards(which, true)?);
                }
            }
            _ => {
                let message = "a walk's property is P=? of F or U, perhaps with a last step, or R=? or T=? of F";
                return Err(property
                    .place
                    .error(message)
                    .with_help("`markov check` takes the others"));
            }
        }
        Ok(())
    }
}

fn select(checker: &Checker, text: &str) -> Result<Vec<bool>> {
    let (scope, text) = (checker.scope(), text.trim());
    let chain = scope.chain;
    if matches!(chain.names, Names::Valuations) {
        let is_label =
            scope.definitions.labels.contains_key(text) || chain.labels.contains_key(text);
        let formula = if is_label { &format!("\"{text}\"") } else { text };
        return checker.truths(&parse_formula(formula, &quote(text))?);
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
        let checker = Checker::new(
            Workshop { context, chain: self, limits: Limits::default() },
            &self.model.syntax.definitions,
        )?;
        let states = marked(&select(&checker, states)?);
        self.labels.insert("init".into(), states);
        self.initial_states().map(drop)
    }

    pub(crate) fn initial_states(&self) -> Result<&[State]> {
        let states = self.labels.get("init").filter(|states| !states.is_empty());
        states.map(Vec::as_slice).ok_or_else(|| {
            Error::input("this chain has no initial state, so it needs --start STATE")
        })
    }
}
