//! A question about the first visit to some states, as sets of a space's states.

use statemill_runtime::message::{field, job};
use statemill_runtime::{Context, Error, Result};

use super::checker::Checker;
use super::question::Question;
use super::scope::Scope;
use super::selection::Starts;
use crate::property::{Horizon, Measure, Path, Property, Rewards};
use crate::solver::{Span, Until};
use crate::space::Space;

pub struct Reachability {
    pub starts: Starts,
    /// It counts from the start, and is not negated. A walk misses after its last moment.
    pub path: Until,
    /// Whether any target or property was there to give the goal.
    has_goal: bool,
    pub rewards: Option<Vec<f64>>,
    pub counted: Option<Vec<bool>>,
}

impl Reachability {
    /// `scope` has the properties of `question`.
    pub fn new(
        context: &Context,
        scope: &Scope,
        space: &Space,
        question: &Question,
    ) -> Result<Self> {
        let checker = Checker::on_cpu(context, scope, space)?;
        let starts = Starts::new(&checker, question)?;
        let goal = checker.goal(&question.targets)?;
        let rewards =
            question.rewards.clone().map(|name| checker.atoms.rewards(&Rewards::Named(name), true));
        let mut found = Self {
            starts,
            has_goal: goal.is_some() || question.property.is_some(),
            path: Until::eventually(goal.unwrap_or_else(|| space.marks(&[]))),
            rewards: rewards.transpose()?,
            counted: question
                .count_visits
                .as_ref()
                .map(|states| checker.select(states))
                .transpose()?,
        };
        match &scope.properties.list[..] {
            [] => {}
            [property] => found.follow(&checker, property)?,
            _ => {
                let others =
                    format!("{} and {} take several", job("markov check"), job("markov simulate"));
                return Err(Error::input("this job takes one property").with_help(others));
            }
        }
        Ok(found)
    }

    fn follow(&mut self, checker: &Checker, Property { formula, .. }: &Property) -> Result<()> {
        match formula.measure().filter(|measure| measure.is_reachability()) {
            Some(Measure::Probability(Path::Until(until))) => self.path = checker.until(until)?,
            Some(Measure::Reward(which, Horizon::Until(goal))) => {
                self.path = Until::eventually(checker.truths(goal)?);
                if !matches!(which, Rewards::Time) {
                    self.rewards = Some(checker.atoms.rewards(which, true)?);
                }
            }
            _ => {
                let message = "a walk's property is P=? of F or U, perhaps with a last step, or R=? or T=? of F";
                let others = format!("{} takes the others", job("markov check"));
                return Err(formula.place().error(message).with_help(others));
            }
        }
        Ok(())
    }

    /// Fails unless the walk has somewhere to go.
    pub fn with_goal(self) -> Result<Self> {
        if !self.has_goal {
            return Err(Error::input(format!(
                "this chain needs {} or {}",
                field("target"),
                field("property")
            )));
        }
        Ok(self)
    }

    /// The step after which a walk has missed.
    pub fn last_step(&self) -> Option<u64> {
        if let Some(Span::Steps(steps)) = self.path.last { Some(steps) } else { None }
    }
}
