//! A chain: a sparse matrix, and what its states are called.

mod builder;
mod matrix;
mod names;
mod totals;
mod written;

use std::borrow::Cow;
use std::sync::Arc;

use dashu::rational::RBig;
use indexmap::IndexMap;
use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

pub(crate) use self::builder::{ChainBuilder, Meaning, check_size, rate_advice};
pub(crate) use self::matrix::{Matrix, State};
pub(crate) use self::names::{NameSet, Names};
pub(crate) use self::totals::is_called_total;
use self::written::Written;
pub(crate) use self::written::{MAX_EXACT_TRANSITIONS, parse_fraction};
use crate::model::Model;
pub(crate) use crate::model::syntax::Time;

/// Weights, rates and rewards are below this in size.
pub(crate) const MAX_WEIGHT: f64 = 1e100;

/// A Markov chain, in discrete or in continuous time. Clones share its transitions.
#[derive(Clone, Debug)]
pub struct Chain {
    pub(crate) matrix: Arc<Matrix>,
    pub(crate) time: Time,
    pub(crate) written: Option<Arc<Written>>,
    pub(crate) names: Arc<Names>,
    /// A chain that is not in the PRISM language has a model without variables.
    pub(crate) model: Model,
    /// Sets of states. Those called `init` and `target` stand in for a start and targets.
    pub(crate) labels: IndexMap<String, Vec<State>>,
    pub(crate) rewards: IndexMap<String, ListedRewards>,
    /// The numbered states, in order, between which a file listed several transitions.
    pub(crate) parallel: Vec<[State; 2]>,
    pub(crate) warnings: Vec<String>,
}

/// What each state earns in a step, or in a unit of time.
#[derive(Clone, Debug)]
pub(crate) struct ListedRewards {
    pub of_states: Vec<f64>,
    /// What its transitions add to that on average.
    pub of_transitions: Option<Vec<f64>>,
}

pub(crate) type Space = Chain;

impl Chain {
    pub(crate) fn new(matrix: Matrix, time: Time, names: Names) -> Self {
        Self {
            matrix: matrix.into(),
            time,
            written: None,
            names: names.into(),
            model: Model::of_constants(time, Default::default()),
            labels: IndexMap::new(),
            rewards: IndexMap::new(),
            parallel: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// A chain with the transitions `(from, to, probability)`. Repeated ones add up.
    ///
    /// Each state's probabilities must sum to 1, up to rounding. A state that has none is
    /// absorbing.
    pub fn from_edges<'a>(
        edges: impl IntoIterator<Item = (&'a str, &'a str, f64)>,
    ) -> Result<Self> {
        Self::from_named(Meaning::Probabilities, edges)
    }

    /// A chain in continuous time with the transitions `(from, to, rate)`.
    pub fn from_rates<'a>(
        edges: impl IntoIterator<Item = (&'a str, &'a str, f64)>,
    ) -> Result<Self> {
        Self::from_named(Meaning::Rates, edges)
    }

    fn from_named<'a>(
        meaning: Meaning,
        edges: impl IntoIterator<Item = (&'a str, &'a str, f64)>,
    ) -> Result<Self> {
        let mut builder = ChainBuilder::named(meaning);
        for (from, to, weight) in edges {
            let [from, to] = [from, to].map(|name| builder.state(name));
            builder.add_number(from, to, weight, "")?;
        }
        builder.finish(false)
    }

    /// The chain of syllables in the Nokotan theme song, which runs from `Shi_1` to `End`.
    ///
    /// Each syllable leads to the next one, or back to the first.
    pub fn nokotan() -> Self {
        const SONG: [(&str, f64); 12] = [
            ("Shi_1", 0.5),
            ("Ka", 1.0),
            ("No_1", 1.0),
            ("Ko_1", 0.5),
            ("No_2", 1.0),
            ("Ko_2", 0.5),
            ("No_3", 1.0),
            ("Ko_3", 0.25),
            ("Ko_4", 0.25),
            ("Shi_2", 0.5),
            ("Tan_1", 1.0),
            ("Tan_2", 0.5),
        ];
        let next_syllables = SONG[1..].iter().map(|&(name, _)| name).chain(["End"]);
        let edges = SONG.into_iter().zip(next_syllables).flat_map(|((name, onward), next)| {
            [(name, next, onward), (name, "Shi_1", 1.0 - onward)]
        });
        let labels =
            [("init".into(), vec![0]), ("target".into(), vec![SONG.len() as State])].into();
        Self {
            labels,
            ..Self::from_edges(edges.chain([("End", "End", 1.0)])).expect("each row sums to 1")
        }
    }

    /// The names of the states, in the order in which they first appeared.
    pub fn states(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        self.matrix.states().map(|state| self.name(state))
    }

    /// The number of transitions whose probability is not 0.
    pub fn transitions(&self) -> usize {
        self.matrix.targets.len()
    }

    /// What was assumed in order to make a chain of the input.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Whether its transitions have rates, and not probabilities.
    pub fn is_continuous(&self) -> bool {
        self.time == Time::Continuous
    }

    /// Whether the chain has rewards called `name`.
    pub fn has_rewards(&self, name: &str) -> bool {
        self.rewards.contains_key(name)
            || self.model.syntax.rewards.iter().any(|(known, _)| known == name)
    }

    /// Gives the chain rewards called `name`, in the order of the states: what a step out of each
    /// earns, or in continuous time a unit of time in it.
    pub fn add_rewards(&mut self, name: &str, rewards: Vec<f64>) -> Result<()> {
        if rewards.len() != self.matrix.len() {
            return Err(Error::input(format!(
                "{} rewards do not fit {} states",
                rewards.len(),
                self.matrix.len()
            )));
        }
        self.check_rewards(&rewards)?;
        self.rewards
            .insert(name.into(), ListedRewards { of_states: rewards, of_transitions: None });
        Ok(())
    }

    pub(crate) fn check_rewards(&self, rewards: &[f64]) -> Result<()> {
        let is_unfit = |reward: &f64| reward.is_nan() || reward.abs() > MAX_WEIGHT;
        let Some(state) = rewards.iter().position(is_unfit) else { return Ok(()) };
        Err(Error::input(format!(
            "the reward {:?} of {} is not a number up to {MAX_WEIGHT:e} in size",
            rewards[state],
            quote(&self.name(state as State))
        )))
    }

    /// The matrix's weights as they were written, for a small chain.
    pub(crate) fn fractions(&self) -> Option<&[RBig]> {
        Some(self.written.as_ref()?.fractions(&self.matrix, self.time))
    }

    pub(crate) fn initial_states(&self) -> Result<&[State]> {
        let states = self.labels.get("init").filter(|states| !states.is_empty());
        states.map(Vec::as_slice).ok_or_else(|| {
            Error::input(format!("this chain has no initial state, so it needs {}", field("start")))
        })
    }

    pub(crate) fn name(&self, state: State) -> Cow<'_, str> {
        self.names.of(state)
    }

    /// The state called `name`.
    pub(crate) fn find(&self, name: &str) -> Option<State> {
        match &*self.names {
            Names::Listed(names) => names.get_index_of(name).map(|state| state as State),
            Names::Numbered { first } => name
                .parse::<State>()
                .ok()?
                .checked_sub(*first)
                .filter(|state| self.matrix.states().contains(state)),
            Names::Valuations(..) => None,
        }
    }

    pub(crate) fn no_such_state(&self, name: &str) -> Error {
        let lowercase = name.to_lowercase();
        let help = match self.states().find(|known| known.to_lowercase() == lowercase) {
            Some(known) => format!("did you mean {}?", quote(&known)),
            None => format!("its states are {}", list(self.states())),
        };
        Error::input(format!("the chain has no state {}", quote(name))).with_help(help)
    }

    /// For each state, whether it is one of `states`.
    pub(crate) fn marks(&self, states: &[State]) -> Vec<bool> {
        let mut marks = vec![false; self.matrix.len()];
        states.iter().for_each(|&state| marks[state as usize] = true);
        marks
    }
}

/// The states that are marked.
pub(crate) fn marked(marks: &[bool]) -> Vec<State> {
    (0..).zip(marks).filter(|&(_, &mark)| mark).map(|(state, _)| state).collect()
}
