//! One trial at a time, one step at a time, with the whole draw.

use std::ops::Range;

use hashbrown::HashMap;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;

use crate::chain::State;
use crate::simulation::alias::{self, Column};
use crate::simulation::course::{Course, Ending};
use crate::simulation::tally::{Trial, TrialTally};

pub struct Walker<'a> {
    course: &'a Course<'a>,
    seed: u64,
    tables: HashMap<State, Vec<Column>>,
}

impl<'a> Walker<'a> {
    pub fn new(course: &'a Course, seed: u64) -> Self {
        Self { course, seed, tables: HashMap::new() }
    }

    /// Where step number `step` of `trial` leads from `state`.
    pub fn step(&mut self, state: State, trial: u64, step: u64) -> State {
        let Course { chain, draws, .. } = *self.course;
        let columns =
            self.tables.entry(state).or_insert_with(|| alias::columns(&chain.matrix, state, draws));
        let draw = draws.whole(self.seed, trial, step);
        let column = columns[(draw >> (draws.bits() - columns.len().ilog2())) as usize];
        column.successors[usize::from(draw >= column.threshold)]
    }
}

pub fn walk(
    course: &Course,
    seed: u64,
    trials: Range<u64>,
    monitor: Monitor,
) -> Result<TrialTally> {
    let mut tally = TrialTally::default();
    let mut walker = Walker::new(course, seed);
    for number in trials {
        let mut state = course.route.start;
        let mut ending = course.at_start;
        let mut steps = 0;
        let mut visits = course.visits(state);
        let mut reward = 0.0;
        while ending.is_none() && steps < course.max_steps {
            monitor.check()?;
            reward += course.reward(state);
            state = walker.step(state, number, steps);
            steps += 1;
            visits += course.visits(state);
            ending = course.on_arrival[state as usize];
        }
        tally.add(
            Trial { number, ending: ending.unwrap_or(Ending::Censored), steps, visits, reward },
            course.bins_steps,
        );
    }
    Ok(tally)
}
