//! A chain: a sparse stochastic matrix, and what its states are called.

mod builder;
mod matrix;

use std::borrow::Cow;

use dashu::rational::RBig;
use indexmap::{IndexMap, IndexSet};
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

pub(crate) use self::builder::{ChainBuilder, MAX_EXACT_TRANSITIONS, check_size};
pub(crate) use self::matrix::{Matrix, State};
use crate::Reading;
use crate::prism::Model;

/// A discrete-time Markov chain.
#[derive(Clone, Debug)]
pub struct Chain {
    pub(crate) matrix: Matrix,
    /// The probabilities as they were written, for a small chain.
    pub(crate) fractions: Option<Vec<RBig>>,
    pub(crate) names: Names,
    /// A chain that is not in the PRISM language has a model without variables.
    pub(crate) model: Model,
    /// The values of the model's variables, state after state.
    pub(crate) valuations: Vec<u64>,
    /// Sets of states. Those called `init` and `target` stand in for a start and targets.
    pub(crate) labels: IndexMap<String, Vec<State>>,
    /// What a step out of each state earns.
    pub(crate) rewards: IndexMap<String, Vec<f64>>,
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Debug)]
pub(crate) enum Names {
    Listed(IndexSet<Box<str>>),
    Numbered {
        first: State,
    },
    /// By the values of the model's variables.
    Valuations,
}

impl Names {
    /// The name of `state`, unless that takes a model.
    fn of(&self, state: State) -> Option<Cow<'_, str>> {
        match self {
            Self::Listed(names) => Some(Cow::Borrowed(&names[state as usize])),
            Self::Numbered { first } => Some((state + first).to_string().into()),
            Self::Valuations => None,
        }
    }
}

impl Chain {
    /// A chain with the transitions `(from, to, probability)`. Repeated ones add up.
    ///
    /// Each state's probabilities must sum to 1, up to rounding. A state that has none is
    /// absorbing.
    pub fn from_edges<'a>(
        edges: impl IntoIterator<Item = (&'a str, &'a str, f64)>,
    ) -> Result<Self> {
        let mut builder = ChainBuilder::named();
        for (from, to, probability) in edges {
            let (from, to) = (builder.state(from), builder.state(to));
            builder.add_number(from, to, probability)?;
        }
        builder.finish(&Reading::new())
    }

    /// A chain on the states "0", "1", ... from the `(row, column, probability)` of a matrix.
    pub fn from_entries(
        states: usize,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
        reading: &Reading,
    ) -> Result<Self> {
        let mut builder = ChainBuilder::numbered(0, states as u128)?;
        for (from, to, probability) in entries {
            if from.max(to) >= states {
                return Err(Error::input(format!(
                    "entry ({from}, {to}) is outside a matrix of {states} states"
                )));
            }
            builder.add_number(from as State, to as State, probability)?;
        }
        builder.finish(reading)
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

    /// Whether the chain has rewards called `name`.
    pub fn has_rewards(&self, name: &str) -> bool {
        self.rewards.contains_key(name)
            || self.model.syntax.rewards.iter().any(|(known, _)| known == name)
    }

    /// Gives the chain rewards called `name`: what a step out of each state earns, in their order.
    pub fn add_rewards(&mut self, name: &str, rewards: Vec<f64>) -> Result<()> {
        if rewards.len() != self.matrix.len() {
            return Err(Error::input(format!(
                "{} rewards do not fit {} states",
                rewards.len(),
                self.matrix.len()
            )));
        }
        self.check_rewards(&rewards)?;
        self.rewards.insert(name.into(), rewards);
        Ok(())
    }

    pub(crate) fn check_rewards(&self, rewards: &[f64]) -> Result<()> {
        const MAX_REWARD: f64 = 1e100;
        let Some(state) = rewards.iter().position(|reward| !(0.0..=MAX_REWARD).contains(reward))
        else {
            return Ok(());
        };
        let (reward, name) = (rewards[state], quote(&self.name(state as State)));
        Err(Error::input(format!(
            "the reward {reward:?} of {name} is not from 0 to {MAX_REWARD:e}"
        ))
        .with_help("ask about gains and losses one at a time"))
    }

    pub(crate) fn name(&self, state: State) -> Cow<'_, str> {
        self.names.of(state).unwrap_or_else(|| self.model.describe(self.valuation(state)).into())
    }

    pub(crate) fn valuation(&self, state: State) -> &[u64] {
        &self.valuations[state as usize * self.model.words..][..self.model.words]
    }

    /// The state called `name`.
    pub(crate) fn find(&self, name: &str) -> Option<State> {
        match &self.names {
            Names::Listed(names) => names.get_index_of(name).map(|state| state as State),
            Names::Numbered { first } => name
                .parse::<State>()
                .ok()?
                .checked_sub(*first)
                .filter(|state| self.matrix.states().contains(state)),
            Names::Valuations => None,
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
