//! What states are called.

use std::borrow::Cow;

use indexmap::IndexSet;

use super::rows::State;
use crate::model::variables::Variables;

pub type NameSet = IndexSet<Box<str>, hashbrown::DefaultHashBuilder>;

#[derive(Clone, Debug)]
pub enum Names {
    Listed(NameSet),
    Numbered {
        first: State,
    },
    /// By the values of some variables, whose words follow state after state.
    Valuations(Variables, Vec<u64>),
    /// By their numbers from 0, though a file has given them such values too.
    Exported(Variables, Vec<u64>),
}

impl Names {
    pub fn of(&self, state: State) -> Cow<'_, str> {
        match self {
            Self::Listed(names) => Cow::Borrowed(&names[state as usize]),
            Self::Numbered { first } => (state + first).to_string().into(),
            Self::Exported(..) => state.to_string().into(),
            Self::Valuations(variables, _) => variables.describe(self.valuation(state)).into(),
        }
    }

    /// The words of all the states, if they have variables.
    pub fn valuations(&self) -> &[u64] {
        if let Self::Valuations(_, words) | Self::Exported(_, words) = self { words } else { &[] }
    }

    /// The words of one.
    pub fn valuation(&self, state: State) -> &[u64] {
        let (Self::Valuations(variables, all) | Self::Exported(variables, all)) = self else {
            return &[];
        };
        &all[state as usize * variables.words..][..variables.words]
    }

    /// The number that the first state is called by, if they go by numbers.
    pub fn first_number(&self) -> Option<State> {
        match self {
            Self::Numbered { first } => Some(*first),
            Self::Exported(..) => Some(0),
            _ => None,
        }
    }
}
