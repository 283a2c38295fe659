//! A space on either device.

use std::sync::Arc;

use indexmap::IndexMap;
use statemill_runtime::{Context, Result};

use super::resident::Resident;
use super::{Space, State, Time};

/// Clones share it.
#[derive(Clone, Debug)]
pub enum Built {
    Host(Arc<Space>),
    Card(Arc<Resident>),
}

/// A borrowed one.
#[derive(Clone, Copy)]
pub enum Held<'a> {
    Host(&'a Space),
    Card(&'a Resident),
}

impl Built {
    pub fn into_host(self, context: &Context) -> Result<Arc<Space>> {
        match self {
            Self::Host(space) => Ok(space),
            Self::Card(resident) => resident.download(context).cloned(),
        }
    }

    pub fn held(&self) -> Held<'_> {
        match self {
            Self::Host(space) => Held::Host(space),
            Self::Card(resident) => Held::Card(resident),
        }
    }
}

impl<'a> From<&'a Space> for Held<'a> {
    fn from(space: &'a Space) -> Self {
        Self::Host(space)
    }
}

impl<'a> Held<'a> {
    /// The space on the host, where it is copied if need be.
    pub fn host(self, context: &Context) -> Result<&'a Space> {
        match self {
            Self::Host(space) => Ok(space),
            Self::Card(resident) => Ok(resident.download(context)?),
        }
    }

    /// The same on the host, if it is there already.
    pub fn nearest(self) -> Self {
        match self {
            Self::Card(resident) if let Some(space) = resident.on_host.get() => Self::Host(space),
            _ => self,
        }
    }

    /// The number of states.
    pub fn len(self) -> usize {
        match self {
            Self::Host(space) => space.len(),
            Self::Card(resident) => resident.rows.states,
        }
    }

    pub fn rows(self) -> usize {
        match self {
            Self::Host(space) => space.matrix.len(),
            Self::Card(resident) => resident.rows.rows,
        }
    }

    pub fn transitions(self) -> usize {
        match self {
            Self::Host(space) => space.transitions(),
            Self::Card(resident) => resident.transitions,
        }
    }

    pub fn is_process(self) -> bool {
        match self {
            Self::Host(space) => space.is_process(),
            Self::Card(resident) => resident.rows.choices.is_some(),
        }
    }

    /// Whether each row has one action.
    pub fn has_actions(self) -> bool {
        match self {
            Self::Host(space) => space.actions.is_some(),
            Self::Card(resident) => resident.actions.is_some(),
        }
    }

    pub fn is_continuous(self) -> bool {
        match self {
            Self::Host(space) => space.is_continuous(),
            Self::Card(resident) => resident.time == Time::Continuous,
        }
    }

    pub fn labels(self) -> &'a IndexMap<String, Vec<State>> {
        match self {
            Self::Host(space) => &space.labels,
            Self::Card(resident) => &resident.labels,
        }
    }

    pub fn warnings(self) -> &'a [String] {
        match self {
            Self::Host(space) => &space.warnings,
            Self::Card(resident) => &resident.warnings,
        }
    }

    pub fn initial_states(self) -> Result<&'a [State]> {
        match self {
            Self::Host(space) => space.initial_states(),
            Self::Card(resident) => Ok(&resident.labels["init"]),
        }
    }

    pub fn name(self, state: State) -> Result<String> {
        match self.nearest() {
            Self::Host(space) => Ok(space.name(state).into()),
            Self::Card(resident) => resident.name(state),
        }
    }

    /// The state called `name`.
    pub fn find(self, name: &str) -> Option<State> {
        if let Self::Host(space) = self { space.find(name) } else { None }
    }

    /// The states without their copies for later steps, which follow them.
    pub fn originals(self) -> usize {
        if let Self::Host(space) = self { space.len() / space.copies } else { self.len() }
    }

    /// For each state, whether it is one of `states` or a copy of one.
    pub fn marks(self, states: &[State]) -> Vec<bool> {
        let (mut marks, originals) = (vec![false; self.len()], self.originals());
        for &state in states {
            marks[state as usize..].iter_mut().step_by(originals).for_each(|mark| *mark = true);
        }
        marks
    }

    /// They are those of the states, or of the rows.
    pub fn check_rewards(self, context: &Context, rewards: &[f64]) -> Result<()> {
        if rewards.iter().fold(true, |all, reward| all & (reward.abs() <= super::MAX_WEIGHT)) {
            return Ok(());
        }
        self.host(context)?.check_rewards(rewards)
    }
}
