//! Where trials start and where they end.

use statemill_runtime::random::Stream;
use statemill_runtime::{Error, Result};

use crate::chain::{Chain, State};

/// The walk that a simulation or a race repeats.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Question {
    /// The state that every trial starts in.
    pub start: String,
    /// A trial hits when it is in any of these states.
    pub targets: Vec<String>,
    /// A trial that has not ended after this many steps is cut off.
    pub max_steps: u64,
}

impl Question {
    /// The default of [`Self::max_steps`].
    pub const DEFAULT_MAX_STEPS: u64 = 1_000_000;

    /// The walk from `start` to any of `targets`.
    pub fn new(start: impl Into<String>, targets: impl IntoIterator<Item: Into<String>>) -> Self {
        let targets = targets.into_iter().map(Into::into).collect();
        Self { start: start.into(), targets, max_steps: Self::DEFAULT_MAX_STEPS }
    }

    /// The walk through the whole of [`Chain::nokotan`].
    pub fn nokotan() -> Self {
        Self::new("Shi_1", ["End"])
    }
}

/// How a trial ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ending {
    Hit,
    Miss,
    Censored,
}

/// A [`Question`] resolved against a chain.
pub(crate) struct Course<'a> {
    pub chain: &'a Chain,
    pub start: State,
    pub max_steps: u64,
    pub counted: Option<State>,
    /// How a trial ends before its first step, if it does.
    pub at_start: Option<Ending>,
    /// How a trial ends on arriving in each state, if it does.
    pub on_arrival: Vec<Option<Ending>>,
}

impl<'a> Course<'a> {
    pub fn new(chain: &'a Chain, question: &Question) -> Result<Self> {
        let start = chain.find(&question.start)?;
        let targets =
            question.targets.iter().map(|name| chain.find(name)).collect::<Result<Vec<_>>>()?;
        if targets.is_empty() {
            return Err(Error::input("at least one target state is needed"));
        }
        let on_arrival = endings(chain, targets);
        Ok(Self {
            chain,
            start,
            // Past this a trial would run out of draws, after decades.
            max_steps: question.max_steps.min((1 << Stream::POSITION_BITS) - 1),
            counted: None,
            at_start: on_arrival[start as usize],
            on_arrival,
        })
    }

    /// Whether trials take steps out of `state`.
    pub fn leaves(&self, state: State) -> bool {
        if state == self.start {
            self.at_start.is_none()
        } else {
            self.on_arrival[state as usize].is_none()
        }
    }

    /// The visits that being in `state` adds to a trial's count.
    pub fn visits(&self, state: State) -> u64 {
        u64::from(self.counted == Some(state))
    }
}

/// A hit at the targets, and a miss wherever no path leads to one.
fn endings(chain: &Chain, targets: Vec<State>) -> Vec<Option<Ending>> {
    let states = chain.states().len();
    let mut reversed: Vec<(State, State)> = (0..states as State)
        .flat_map(|from| chain.row(from).iter().map(move |transition| (transition.to, from)))
        .collect();
    reversed.sort_unstable();
    let mut endings = vec![Some(Ending::Miss); states];
    targets.iter().for_each(|&target| endings[target as usize] = Some(Ending::Hit));
    let mut frontier = targets;
    while let Some(state) = frontier.pop() {
        let first = reversed.partition_point(|&(to, _)| to < state);
        for &(_, from) in reversed[first..].iter().take_while(|&&(to, _)| to == state) {
            if endings[from as usize].take_if(|ending| *ending == Ending::Miss).is_some() {
                frontier.push(from);
            }
        }
    }
    endings
}
