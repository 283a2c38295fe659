//! A chain as users hold it: a space, with the model that its states came from.

use std::borrow::Cow;
use std::io::{Read, Write};
use std::sync::Arc;

use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Result};

use super::subject::Subject;
use crate::formats::Reading;
use crate::formats::builder::{ChainBuilder, Meaning};
use crate::model::Model;
use crate::model::syntax::Given;
use crate::space::{Names, Space, State};

/// A Markov chain in discrete or in continuous time, or a decision process. Clones share its transitions.
#[derive(Clone, Debug)]
pub struct Chain {
    pub(super) model: Model,
    pub(super) space: Arc<Space>,
}

impl Chain {
    pub(super) fn listed(space: Space) -> Self {
        Self { model: Model::of_constants(space.time, Given::new()), space: space.into() }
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
        builder.finish(false).map(Self::listed)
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
        let mut chain =
            Self::from_edges(edges.chain([("End", "End", 1.0)])).expect("each row sums to 1");
        Arc::make_mut(&mut chain.space).labels =
            [("init".into(), vec![0]), ("target".into(), vec![SONG.len() as State])].into();
        chain
    }

    /// A chain on the states "0", "1", ... from the `(row, column, probability)` of a matrix.
    pub fn from_entries(
        states: usize,
        entries: impl IntoIterator<Item = (usize, usize, f64)>,
        reading: &Reading,
    ) -> Result<Self> {
        reading.of_entries(states, entries).map(Self::listed)
    }

    /// A chain from a matrix whose `rows` and `columns` have names, which are matched as in a file.
    ///
    /// Each entry is a row, a column, and a number with its exact text, such as `1/3`, or none.
    pub fn from_labelled_entries<'a>(
        rows: &[&str],
        columns: &[&str],
        entries: impl IntoIterator<Item = (usize, usize, f64, &'a str)>,
        reading: &Reading,
    ) -> Result<Self> {
        reading.of_labelled_entries(rows, columns, entries).map(Self::listed)
    }

    /// A decision process on the states "0", "1", ... from each transition's `(state, action, next state,
    /// probability, reward)`. Actions are called by their numbers, and the rewards `reward`.
    pub fn from_actions(
        states: usize,
        entries: impl IntoIterator<Item = (usize, usize, usize, f64, f64)>,
        reading: &Reading,
    ) -> Result<Self> {
        reading.of_actions(states, entries).map(Self::listed)
    }

    /// Whether its states have choices, so that only [`crate::Check`] takes it without a policy.
    pub fn is_decision_process(&self) -> bool {
        self.space.is_process()
    }

    /// The names of the states, in the order in which they first appeared.
    pub fn states(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        self.space.states()
    }

    /// Each transition's source and target, by their places in [`Self::states`], and its
    /// probability or rate. An absorbing state leads to itself. In a decision process, those of a
    /// state's choices follow each other.
    pub fn entries(&self) -> impl Iterator<Item = (usize, usize, f64)> {
        let (matrix, graph) = (&self.space.matrix, self.space.graph());
        graph.states().flat_map(move |from| {
            let entries = graph.rows(from).flat_map(|row| matrix.entries(row));
            entries.map(move |(to, &weight)| (from as usize, to, weight))
        })
    }

    /// The number of transitions whose probability is not 0.
    pub fn transitions(&self) -> usize {
        self.space.transitions()
    }

    /// What was assumed in order to make a chain of the input.
    pub fn warnings(&self) -> &[String] {
        &self.space.warnings
    }

    /// Whether its transitions have rates, and not probabilities.
    pub fn is_continuous(&self) -> bool {
        self.space.is_continuous()
    }

    /// Whether the chain has rewards called `name`.
    pub fn has_rewards(&self, name: &str) -> bool {
        self.space.rewards.contains_key(name)
            || self.model.syntax.rewards.iter().any(|(known, _)| known == name)
    }

    /// Gives the chain rewards called `name`, in the order of the states: what a step out of each
    /// earns, or in continuous time a unit of time in it.
    pub fn add_rewards(&mut self, name: &str, rewards: Vec<f64>) -> Result<()> {
        Arc::make_mut(&mut self.space).add_rewards(name, rewards)
    }

    /// Adds the labels of a `.lab` file of PRISM's or Storm's, which messages call `name`.
    pub fn read_labels(&mut self, name: &str, source: impl Read) -> Result<()> {
        Arc::make_mut(&mut self.space).read_labels(name, source)
    }

    /// Adds the variables of a `.sta` file of PRISM's to the chain of a `.tra` file, so that properties can name them.
    pub fn read_states(&mut self, name: &str, source: impl Read) -> Result<()> {
        if self.space.names.first_number() != Some(0) {
            return Err(Error::input(
                "only states that are numbered from 0 can be given variables",
            )
            .at(name));
        }
        self.model.variables = Arc::make_mut(&mut self.space).read_states(name, source)?;
        Ok(())
    }

    /// Writes a small chain in Graphviz's DOT. Absorbing states have two outlines.
    pub fn write_dot(&self, target: impl Write) -> Result<()> {
        <dyn Subject>::require_chain(self)?;
        self.space.write_dot(target)
    }
}

impl Subject for Chain {
    fn model(&self) -> Result<Model> {
        Ok(self.model.clone())
    }

    fn space(&self, context: &Context, _: &Model) -> Result<Arc<Space>> {
        Monitor::of(context).note_all(self.warnings());
        Ok(self.space.clone())
    }

    fn is_process(&self) -> bool {
        self.space.is_process()
    }

    fn has_commands(&self) -> bool {
        let follows_policy = self.space.actions.is_some() && !self.space.is_process();
        matches!(*self.space.names, Names::Valuations(..)) && !follows_policy
    }
}
