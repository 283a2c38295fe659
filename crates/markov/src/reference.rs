//! One trial at a time, one step at a time, with the whole draw.

use std::collections::HashMap;
use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::Stream;

use crate::alias::{self, DRAW_BITS, STEPS_PER_BLOCK, TAIL_BITS};
use crate::course::{Course, Ending};
use crate::tally::TrialTally;

pub fn walk(
    course: &Course,
    seed: u64,
    trials: Range<u64>,
    monitor: Monitor,
) -> Result<TrialTally> {
    let mut tally = TrialTally::default();
    let mut tables = HashMap::new();
    for trial in trials {
        let (mut state, mut ending) = (course.start, course.at_start);
        let (mut steps, mut visits) = (0, course.visits(state));
        while ending.is_none() && steps < course.max_steps {
            monitor.check()?;
            let columns =
                tables.entry(state).or_insert_with(|| alias::columns(course.chain.row(state)));
            let draw = draw(seed, trial, steps);
            let column = columns[(draw >> (DRAW_BITS - columns.len().ilog2())) as usize];
            state = column.successors[usize::from(draw >= column.threshold)];
            steps += 1;
            visits += course.visits(state);
            ending = course.on_arrival[state as usize];
        }
        tally.add(trial, ending.unwrap_or(Ending::Censored), steps, visits);
    }
    Ok(tally)
}

fn draw(seed: u64, trial: u64, step: u64) -> u128 {
    let block = Stream::Steps.block(seed, trial, step / STEPS_PER_BLOCK as u64);
    let leading = block[step as usize % STEPS_PER_BLOCK];
    u128::from(leading) << TAIL_BITS | u128::from(alias::draw_tail(seed, trial, step))
}
