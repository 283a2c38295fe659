//! How trials end, and what they gather on the way.

use statemill_runtime::Result;
use statemill_runtime::random::Stream;
use statemill_runtime::stored::fingerprint;

use super::alias::{self, Draws};
use crate::check::Reachability;
use crate::simulation::interval::Interval;
use crate::simulation::tally::Ending;
use crate::solver::MAY_HIT;
use crate::space::{Space, State};

pub struct Setup<'a> {
    pub space: &'a Space,
    pub start: State,
    pub rewards: Option<Vec<f64>>,
    pub counted: Option<Vec<bool>>,
    /// The step after which a trial has missed.
    pub last_step: Option<u64>,
    pub max_steps: u64,
    pub draws: Draws,
    /// Whether the steps of the hits are counted in bins.
    pub bins_steps: bool,
    /// How a trial ends before its first step, if it does.
    pub at_start: Option<Ending>,
    /// How a trial ends on arriving in each state, if it does.
    pub on_arrival: Vec<Option<Ending>>,
}

impl<'a> Setup<'a> {
    /// A trial hits at the goal, and misses wherever no path leads there.
    pub fn new(space: &'a Space, asked: Reachability, max_steps: u64) -> Result<Self> {
        let (start, last_step) = (asked.starts.only()?, asked.last_step());
        let flags = asked.path.outlook(&space.matrix, &[start]).flags;
        let ending = |(&goal, flags): (&bool, u8)| {
            if goal { Some(Ending::Hit) } else { (flags & MAY_HIT == 0).then_some(Ending::Miss) }
        };
        let on_arrival: Vec<_> = asked.path.goal.iter().zip(flags).map(ending).collect();
        Ok(Self {
            space,
            start,
            rewards: asked.rewards,
            counted: asked.counted,
            last_step,
            // Past this a trial would run out of draws, after decades.
            max_steps: max_steps
                .min(last_step.unwrap_or(u64::MAX))
                .min((1 << Stream::POSITION_BITS) - 1),
            draws: Draws::for_columns(alias::column_count(space.matrix.widest())),
            bins_steps: false,
            at_start: on_arrival[start as usize],
            on_arrival,
        })
    }

    /// What the reward of a hit lies in.
    pub fn range(&self) -> Interval {
        let left = self
            .space
            .matrix
            .states()
            .filter(|&state| self.rewards.is_some() && self.leaves(state));
        let steps = Interval::new(0.0, self.last_step.map_or(f64::INFINITY, |last| last as f64));
        Interval::around(left.map(|state| self.reward(state))).times(steps)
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
        self.counted.as_ref().is_some_and(|counted| counted[state as usize]).into()
    }

    /// What a step out of `state` earns.
    pub fn reward(&self, state: State) -> f64 {
        self.rewards.as_ref().map_or(0.0, |rewards| rewards[state as usize])
    }

    /// A digest of the chain and of what is asked.
    pub fn fingerprint(&self) -> String {
        fingerprint(self.space.matrix.states().map(|state| {
            let ending = self.on_arrival[state as usize].map_or(0, |ending| ending as u64 + 1);
            let facts = [
                (state == self.start).into(),
                ending,
                self.visits(state),
                self.reward(state).to_bits(),
                self.space.matrix.span(state).len() as u64,
            ];
            let row = self
                .space
                .matrix
                .row(state)
                .flat_map(|(to, probability)| [to.into(), probability.to_bits()]);
            facts.into_iter().chain(row).flat_map(u64::to_le_bytes).collect::<Vec<_>>()
        }))
    }
}
