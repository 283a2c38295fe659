//! States as users name them: to start in, to reach or to count.

use dashu_ratio::RBig;
use statemill_runtime::message::{field, job};
use statemill_runtime::number::parse_probability;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::checker::Checker;
use super::question::Question;
use crate::quantity::Quantity;
use crate::space::{Names, State, marked};

/// How far a distribution may be from summing to 1. It is then scaled.
const TOLERANCE: f64 = 1e-5;

impl Checker<'_> {
    /// The states that `text` gives, as for a [`Question`].
    pub fn select(&self, text: &str) -> Result<Vec<bool>> {
        let space = self.space()?;
        if let Names::Valuations(..) = *space.names {
            return self.truths(&self.scope.states_formula(text)?);
        }
        let states_of = |name: &str| {
            let label = || space.labels.get(name.trim_matches('"')).cloned();
            space.find(name).map(|state| vec![state]).or_else(label)
        };
        if let Some(states) =
            space.find(text).map(|state| vec![state]).or_else(|| states_of(text.trim()))
        {
            return Ok(space.marks(&states));
        }
        let parts = text.split(',').map(str::trim);
        let parts = parts.map(|name| states_of(name).ok_or_else(|| space.no_such_state(name)));
        match parts.collect::<Result<Vec<_>>>() {
            Err(_)
                if matches!(*space.names, Names::Exported(..))
                    && text.contains(char::is_alphabetic) =>
            {
                self.truths(&self.scope.states_formula(text)?)
            }
            parts => Ok(space.marks(&parts?.concat())),
        }
    }

    /// The states of any of `targets`, or without any the chain's own, if it has some.
    pub fn goal(&self, targets: &[String]) -> Result<Option<Vec<bool>>> {
        let Some((first, others)) = targets.split_first() else {
            let own = self.held.labels().get("target").filter(|states| !states.is_empty());
            return Ok(own.map(|states| self.held.marks(states)));
        };
        let mut goal = self.select(first)?;
        for target in others {
            goal.iter_mut()
                .zip(self.select(target)?)
                .for_each(|(goal, is_target)| *goal |= is_target);
        }
        Ok(Some(goal))
    }
}

/// Some states to start in, one at a time unless they have `shares`.
pub struct Starts {
    pub states: Vec<State>,
    pub shares: Option<Vec<Quantity>>,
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
        let space = checker.space()?;
        let mut states = match (&question.start, &question.start_distribution[..]) {
            (None, []) => space.initial_states()?.to_vec(),
            (None, shares) => return Self::mixed(checker, shares),
            (Some(text), []) => match checker.select(text) {
                Ok(marks) => marked(&marks),
                Err(_) if text.trim().eq_ignore_ascii_case("all") => {
                    space.graph().states().collect()
                }
                Err(error) => return Self::mixed(checker, &parse_distribution(text).ok_or(error)?),
            },
            _ => {
                return Err(Error::input(
                    "a walk has a start or a distribution of starts, not both",
                ));
            }
        };
        states.retain(|&state| (state as usize) < checker.held.originals());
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
        let only_state = |text: &str| match checker.held.find(text) {
            Some(state) => Ok(state),
            None => match marked(&checker.select(text)?[..checker.held.originals()])[..] {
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
