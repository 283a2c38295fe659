//! How trials end, and what they gather on the way.

use statemill_runtime::random::Stream;
use statemill_runtime::stored::fingerprint;

use super::alias::{self, Draws};
use crate::chain::{Chain, State};
use crate::check::Route;
use crate::solver::{MAY_HIT, Outlook};

/// How a trial ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Hit,
    Miss,
    Censored,
}

pub struct Course<'a> {
    pub chain: &'a Chain,
    pub route: Route,
    pub max_steps: u64,
    pub draws: Draws,
    /// Whether the steps of the hits are counted in bins.
    pub bins_steps: bool,
    /// How a trial ends before its first step, if it does.
    pub at_start: Option<Ending>,
    /// How a trial ends on arriving in each state, if it does.
    pub on_arrival: Vec<Option<Ending>>,
}

impl<'a> Course<'a> {
    /// A trial hits at the goal, and misses wherever no path leads there.
    pub fn new(chain: &'a Chain, route: Route, max_steps: u64) -> Self {
        let flags = Outlook::new(&chain.matrix, &route.open, &route.goal, &[route.start]).flags;
        let ending = |(&goal, flags): (&bool, u8)| {
            if goal { Some(Ending::Hit) } else { (flags & MAY_HIT == 0).then_some(Ending::Miss) }
        };
        let on_arrival: Vec<_> = route.goal.iter().zip(flags).map(ending).collect();
        let widest = chain.matrix.states().map(|state| chain.matrix.span(state).len()).max();
        Self {
            chain,
            // Past this a trial would run out of draws, after decades.
            max_steps: max_steps
                .min(route.last_step().unwrap_or(u64::MAX))
                .min((1 << Stream::POSITION_BITS) - 1),
            draws: Draws::for_columns(alias::column_count(widest.unwrap_or(1))),
            bins_steps: false,
            at_start: on_arrival[route.start as usize],
            on_arrival,
            route,
        }
    }

    /// Whether trials take steps out of `state`.
    pub fn leaves(&self, state: State) -> bool {
        if state == self.route.start {
            self.at_start.is_none()
        } else {
            self.on_arrival[state as usize].is_none()
        }
    }

    /// The visits that being in `state` adds to a trial's count.
    pub fn visits(&self, state: State) -> u64 {
        self.route.counted.as_ref().is_some_and(|counted| counted[state as usize]).into()
    }

    /// What a step out of `state` earns.
    pub fn reward(&self, state: State) -> f64 {
        self.route.rewards.as_ref().map_or(0.0, |rewards| rewards[state as usize])
    }

    /// A digest of the chain and the route.
    pub fn fingerprint(&self) -> String {
        fingerprint(self.chain.matrix.states().map(|state| {
            let ending = self.on_arrival[state as usize].map_or(0, |ending| ending as u64 + 1);
            let facts = [
                (state == self.route.start).into(),
                ending,
                self.visits(state),
                self.reward(state).to_bits(),
                self.chain.matrix.span(state).len() as u64,
            ];
            let row = self
                .chain
                .matrix
                .row(state)
                .flat_map(|(to, probability)| [to.into(), probability.to_bits()]);
            facts.into_iter().chain(row).flat_map(u64::to_le_bytes).collect::<Vec<_>>()
        }))
    }
}
