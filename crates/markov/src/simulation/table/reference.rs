//! One trial at a time, one step at a time, with the whole draw.

use std::ops::Range;

use hashbrown::HashMap;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use super::setup::Setup;
use crate::simulation::table::alias::{self, Column};
use crate::simulation::tally::Ending;
use crate::simulation::tally::{Trial, TrialTally};
use crate::space::State;

pub struct Walker<'a> {
    setup: &'a Setup<'a>,
    seed: u64,
    tables: HashMap<State, Vec<Column>>,
}

impl<'a> Walker<'a> {
    pub fn new(setup: &'a Setup, seed: u64) -> Self {
        Self { setup, seed, tables: HashMap::new() }
    }

    /// Where step number `step` of `trial` leads from `state`.
    pub fn step(&mut self, state: State, trial: u64, step: u64) -> State {
        let Setup { space, draws, .. } = *self.setup;
        let columns =
            self.tables.entry(state).or_insert_with(|| alias::columns(&space.matrix, state, draws));
        let draw = draws.whole(self.seed, trial, step);
        let column = columns[(draw >> (draws.bits() - columns.len().ilog2())) as usize];
        column.successors[usize::from(draw >= column.threshold)]
    }
}

pub fn walk(setup: &Setup, seed: u64, trials: Range<u64>, monitor: Monitor) -> Result<TrialTally> {
    let mut tally = TrialTally::default();
    let mut walker = Walker::new(setup, seed);
    for number in trials {
        let mut state = setup.start;
        let mut ending = setup.at_start;
        let mut steps = 0;
        let mut visits = setup.visits(state);
        let mut reward = 0.0;
        while ending.is_none() && steps < setup.max_steps {
            monitor.check()?;
            reward += setup.reward(state);
            state = walker.step(state, number, steps);
            steps += 1;
            visits += setup.visits(state);
            ending = setup.on_arrival[state as usize];
        }
        tally.add(
            Trial { number, ending: ending.unwrap_or(Ending::Censored), steps, visits, reward },
            setup.bins_steps,
        );
    }
    Ok(tally)
}
