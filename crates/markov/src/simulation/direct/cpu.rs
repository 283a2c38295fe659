//! Some hundreds of trials side by side, one operator of their step at a time.

use std::ops::Range;

use bytemuck::Zeroable;
use statemill_expr::Type;
use statemill_expr::blocks::{Block, Exchange};
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use super::draws::DrawBlocks;
use super::step::{FIRST_DRAW, GOES_ON, IS_FAULTY, Step};
use super::trials::{DirectTrials, Finding};
use crate::simulation::tally::{Ending, SimulationTally};
use crate::tuning::{DIRECT_LANES, LANES_AT_A_GLANCE};

/// The trials in progress, which fill the first lanes.
struct Lanes<'a> {
    job: &'a DirectTrials<'a>,
    step: &'a Step,
    cpu: &'a Cpu,
    busy: usize,
    trials: [u64; DIRECT_LANES],
    /// The number of each trial's first draw in this step.
    first_draws: [u64; DIRECT_LANES],
    /// How many points of the trace each has passed.
    points: [usize; DIRECT_LANES],
    /// The time of its next point, or 0 before it has looked.
    next_times: [f64; DIRECT_LANES],
    registers: Vec<Block>,
    /// The bits of the two draws of each lane's block, and how far that lies into the step.
    draws: [[u64; DIRECT_LANES]; 2],
    drawn: Option<usize>,
}

#[inline]
fn read(block: &Block, ty: Type, lane: usize) -> u64 {
    if ty.width() == 32 { block.lanes::<u32>()[lane].into() } else { block.lanes::<u64>()[lane] }
}

#[inline]
fn write(block: &mut Block, ty: Type, lane: usize, bits: u64) {
    if ty.width() == 32 {
        block.lanes_mut::<u32>()[lane] = bits as u32;
    } else {
        block.lanes_mut::<u64>()[lane] = bits;
    }
}

fn copy(from: &Block, to: &mut Block, ty: Type, lanes: usize) {
    if ty.width() == 32 {
        to.lanes_mut::<u32>()[..lanes].copy_from_slice(&from.lanes()[..lanes]);
    } else {
        to.lanes_mut::<u64>()[..lanes].copy_from_slice(&from.lanes()[..lanes]);
    }
}

pub fn count(
    job: &DirectTrials,
    cpu: &Cpu,
    mut waiting: Range<u64>,
    monitor: Monitor,
) -> Result<SimulationTally> {
    let (step, program, system) = (job.step(), job.program(), job.system);
    let types = Vec::from_iter(step.expression.types());
    let mut tally = job.tally_for(&waiting);
    let mut scratch = Vec::new();
    let mut ended = Vec::new();
    let mut lanes = Lanes::new(job, cpu);
    for trial in waiting.by_ref().take(DIRECT_LANES) {
        lanes.begin(lanes.busy, trial);
        lanes.busy += 1;
    }
    while lanes.busy > 0 {
        monitor.check()?;
        lanes.drawn = None;
        program.run(cpu, &mut scratch, lanes.busy, &mut lanes);
        let output = |number: usize| program.output(&scratch, number);
        if !system.traced.times.is_empty() {
            lanes.sample(output, &mut tally);
        }
        let statuses = &output(step.status()).lanes::<i32>()[..lanes.busy];
        find_ended(statuses, &mut ended);
        for &lane in &ended {
            let trial = lanes.trials[lane];
            if statuses[lane] == IS_FAULTY {
                tally.faulty = Some(tally.faulty.map_or(trial, |other| other.min(trial)));
                waiting = 0..0;
                continue;
            }
            let field =
                |place: usize| read(output(step.field(place)), types[step.field(place)], lane);
            let findings = step.observers.iter().map(|fields| Finding {
                ending: [Ending::Hit, Ending::Miss, Ending::Censored]
                    [field(fields.ending) as usize],
                steps: field(fields.steps),
                visits: fields.visits.map_or(0, field),
                time: f64::from_bits(fields.time.map_or(0, field)),
                reward: f64::from_bits(fields.reward.map_or(0, field)),
            });
            let steps = read(&lanes.registers[step.counter], types[step.counter], lane);
            job.add(&mut tally, trial, steps, findings);
        }
        lanes.advance(output);
        // From the back, so that a lane that is moved into a gap is a busy one.
        for &lane in ended.iter().rev() {
            match waiting.next() {
                Some(trial) => lanes.begin(lane, trial),
                None => lanes.close(lane),
            }
        }
    }
    Ok(tally)
}

fn find_ended(statuses: &[i32], ended: &mut Vec<usize>) {
    const CHUNK: usize = 16;
    ended.clear();
    if statuses.iter().fold(GOES_ON, |any, status| any | status) == GOES_ON {
        return;
    }
    for (first, chunk) in (0..).step_by(CHUNK).zip(statuses.chunks(CHUNK)) {
        if chunk.iter().fold(GOES_ON, |any, status| any | status) != GOES_ON {
            let lanes = (first..).zip(chunk).filter(|(_, status)| **status != GOES_ON);
            ended.extend(lanes.map(|(lane, _)| lane));
        }
    }
}

impl<'a> Lanes<'a> {
    fn new(job: &'a DirectTrials, cpu: &'a Cpu) -> Self {
        Self {
            job,
            step: job.step(),
            cpu,
            busy: 0,
            trials: [0; DIRECT_LANES],
            first_draws: [0; DIRECT_LANES],
            points: [0; DIRECT_LANES],
            next_times: [0.0; DIRECT_LANES],
            registers: vec![Block::zeroed(); job.step().starts.len()],
            draws: [[0; DIRECT_LANES]; 2],
            drawn: None,
        }
    }

    fn begin(&mut self, lane: usize, trial: u64) {
        self.trials[lane] = trial;
        self.first_draws[lane] = 0;
        (self.points[lane], self.next_times[lane]) = (0, 0.0);
        for (register, start) in self.registers.iter_mut().zip(&self.step.starts) {
            write(register, start.ty(), lane, start.to_bits());
        }
    }

    /// Moves the last busy lane to `lane`.
    fn close(&mut self, lane: usize) {
        self.busy -= 1;
        let last = self.busy;
        self.trials[lane] = self.trials[last];
        self.first_draws[lane] = self.first_draws[last];
        self.points[lane] = self.points[last];
        self.next_times[lane] = self.next_times[last];
        for (register, start) in self.registers.iter_mut().zip(&self.step.starts) {
            write(register, start.ty(), lane, read(register, start.ty(), last));
        }
    }

    fn advance<'b>(&mut self, output: impl Fn(usize) -> &'b Block) {
        for (number, start) in self.step.starts.iter().enumerate() {
            copy(output(number), &mut self.registers[number], start.ty(), self.busy);
        }
        let draws = self.job.system.draws_per_step as u64;
        self.first_draws[..self.busy]
            .iter_mut()
            .for_each(|first| *first = first.wrapping_add(draws));
    }

    /// Counts each lane's traced values at the times that it spends in this state.
    fn sample<'b>(&mut self, output: impl Fn(usize) -> &'b Block, tally: &mut SimulationTally) {
        let Self { step, job: DirectTrials { system, .. }, .. } = *self;
        let (leaves, times) =
            (&output(step.leaves()).lanes::<f64>()[..self.busy], &system.traced.times);
        for (first, leaves) in
            (0..).step_by(LANES_AT_A_GLANCE).zip(leaves.chunks(LANES_AT_A_GLANCE))
        {
            let next_times = &mut self.next_times[first..][..leaves.len()];
            if !next_times
                .iter()
                .zip(leaves)
                .fold(false, |any, (next, leaves)| any | (next < leaves))
            {
                continue;
            }
            for ((lane, next_time), &leaves) in (first..).zip(next_times).zip(leaves) {
                let point = &mut self.points[lane];
                while times.get(*point).is_some_and(|&time| time < leaves) {
                    let value = |place| output(step.traced_value(place)).lanes::<i32>()[lane];
                    tally.sample(self.trials[lane], *point, (0..step.traced_count).map(value));
                    *point += 1;
                }
                *next_time = times.get(*point).copied().unwrap_or(f64::INFINITY);
            }
        }
    }
}

impl Exchange for Lanes<'_> {
    fn load(&mut self, column: usize, block: &mut Block) {
        let Some(draw) = column.checked_sub(FIRST_DRAW) else {
            return copy(&self.registers[column], block, self.step.starts[column].ty(), self.busy);
        };
        if self.drawn.replace(draw / 2) != Some(draw / 2) {
            let Self { job, cpu, busy, trials, first_draws, draws: [earlier, later], .. } = self;
            let (block, draws) = (draw as u64 / 2, [&mut earlier[..], later]);
            cpu.vectorized(DrawBlocks {
                seed: job.seed,
                count: *busy,
                trials,
                first_draws,
                block,
                draws,
            });
        }
        block.lanes_mut()[..self.busy].copy_from_slice(&self.draws[draw % 2][..self.busy]);
    }

    fn emit(&mut self, _: usize, _: &Block) {}
}
