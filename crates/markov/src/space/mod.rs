//! States, their sparse rows, their labels and their rewards. No command is known here.

pub mod card;
mod choices;
mod held;
mod names;
mod plan;
pub mod resident;
mod rows;
mod written;

use std::borrow::Cow;
use std::iter::repeat_n;
use std::sync::Arc;

use dashu_ratio::RBig;
use indexmap::IndexMap;
use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

pub use self::choices::{Actions, Graph, NO_ACTION, Row};
pub use self::held::{Built, Held};
pub use self::names::{NameSet, Names};
pub use self::plan::{MAX_PLAN_ROWS, Plan};
pub use self::rows::{Matrix, Rows, State};
pub use self::written::{Edge, MAX_EXACT_TRANSITIONS, Written};
pub use crate::model::syntax::{MAX_WEIGHT, Time};
pub use crate::number::parse_fraction;

/// Clones share what is large.
#[derive(Clone, Debug)]
pub struct Space {
    /// A row for each state of a chain, or for each choice of a decision process.
    pub matrix: Arc<Matrix>,
    /// In a decision process, where each state's rows start. Each has at least one.
    pub choices: Option<Arc<Vec<Row>>>,
    /// A decision process has these, and so has the chain that a policy makes of it.
    pub actions: Option<Arc<Actions>>,
    /// A policy that counts steps makes so many copies of all the states, one after another.
    pub copies: usize,
    pub time: Time,
    pub written: Option<Arc<Written>>,
    pub names: Arc<Names>,
    /// Sets of states. Those called `init` and `target` stand in for a start and targets.
    pub labels: IndexMap<String, Vec<State>>,
    pub rewards: IndexMap<String, ListedRewards>,
    /// The numbered states, in order, between which a file listed several transitions.
    pub parallel: Vec<[State; 2]>,
    /// What was assumed in order to make it.
    pub warnings: Vec<String>,
}

/// What each state earns in a step, or in a unit of time.
#[derive(Clone, Debug)]
pub struct ListedRewards {
    pub of_states: Vec<f64>,
    /// What the transitions of each row add to that on average.
    pub of_transitions: Option<Vec<f64>>,
    /// What each of them adds, unless some that were merged differ in that.
    pub of_entries: Option<Vec<f64>>,
}

impl Space {
    pub fn new(matrix: Matrix, time: Time, names: Names) -> Self {
        Self {
            matrix: matrix.into(),
            choices: None,
            actions: None,
            copies: 1,
            time,
            written: None,
            names: names.into(),
            labels: IndexMap::new(),
            rewards: IndexMap::new(),
            parallel: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The number of states.
    pub fn len(&self) -> usize {
        self.graph().len()
    }

    pub fn graph(&self) -> Graph<'_> {
        Graph { choices: self.choices.as_ref().map(|rows| &rows[..]), ..(&*self.matrix).into() }
    }

    pub fn is_process(&self) -> bool {
        self.choices.is_some()
    }

    /// For each row, what `of_states` has for its state.
    pub fn for_rows<T: Clone>(&self, of_states: &[T]) -> Vec<T> {
        let graph = self.graph();
        let copies = |(state, own): (State, &T)| repeat_n(own.clone(), graph.rows(state).len());
        graph.states().zip(of_states).flat_map(copies).collect()
    }

    pub fn states(&self) -> impl ExactSizeIterator<Item = Cow<'_, str>> {
        self.graph().states().map(|state| self.name(state))
    }

    pub fn transitions(&self) -> usize {
        self.matrix.targets.len()
    }

    pub fn is_continuous(&self) -> bool {
        self.time == Time::Continuous
    }

    pub fn add_rewards(&mut self, name: &str, rewards: Vec<f64>) -> Result<()> {
        if rewards.len() != self.len() {
            return Err(Error::input(format!(
                "{} rewards do not fit {} states",
                rewards.len(),
                self.len()
            )));
        }
        self.check_rewards(&rewards)?;
        self.rewards.insert(
            name.into(),
            ListedRewards { of_states: rewards, of_transitions: None, of_entries: None },
        );
        Ok(())
    }

    /// They are those of the states, or of the rows.
    pub fn check_rewards(&self, rewards: &[f64]) -> Result<()> {
        let is_unfit = |reward: &f64| reward.is_nan() || reward.abs() > MAX_WEIGHT;
        let Some(place) = rewards.iter().position(is_unfit) else { return Ok(()) };
        let state =
            if rewards.len() > self.len() { self.graph().owner(place) } else { place as State };
        Err(Error::input(format!(
            "the reward {:?} of {} is not a number up to {MAX_WEIGHT:e} in size",
            rewards[place],
            quote(&self.name(state))
        )))
    }

    /// The matrix's weights as they were written, for a small chain.
    pub fn fractions(&self) -> Option<&[RBig]> {
        Some(self.written.as_ref()?.fractions(&self.matrix, self.time))
    }

    pub fn initial_states(&self) -> Result<&[State]> {
        let states = self.labels.get("init").filter(|states| !states.is_empty());
        states.map(Vec::as_slice).ok_or_else(|| {
            Error::input(format!("this chain has no initial state, so it needs {}", field("start")))
        })
    }

    pub fn name(&self, state: State) -> Cow<'_, str> {
        self.names.of(state)
    }

    /// The state called `name`.
    pub fn find(&self, name: &str) -> Option<State> {
        match &*self.names {
            Names::Listed(names) => names.get_index_of(name).map(|state| state as State),
            names => name
                .parse::<State>()
                .ok()?
                .checked_sub(names.first_number()?)
                .filter(|state| self.graph().states().contains(state)),
        }
    }

    pub fn no_such_state(&self, name: &str) -> Error {
        let lowercase = name.to_lowercase();
        let help = match self.states().find(|known| known.to_lowercase() == lowercase) {
            Some(known) => format!("did you mean {}?", quote(&known)),
            None if let Some(first) = self.names.first_number() => {
                format!(
                    "its states have no names, and count from {first} to {}",
                    first + self.len() as State - 1
                )
            }
            None => format!("its states are {}", list(self.states())),
        };
        Error::input(format!("the chain has no state {}", quote(name))).with_help(help)
    }

    /// For each state, whether it is one of `states` or a copy of one.
    pub fn marks(&self, states: &[State]) -> Vec<bool> {
        Held::Host(self).marks(states)
    }
}

/// The states that are marked.
pub fn marked(marks: &[bool]) -> Vec<State> {
    (0..).zip(marks).filter(|&(_, &mark)| mark).map(|(state, _)| state).collect()
}
