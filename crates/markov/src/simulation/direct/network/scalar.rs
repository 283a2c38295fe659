//! One trial at a time through a network.
//!
//! Most steps change nothing that an observer looks at, and pass no time that one waits for. Those
//! only pick an entry and fire it. The draws of many steps are made at once, in vectors.

use std::ops::Range;

use statemill_expr::blocks::{Block, Exchange, Program};
use statemill_expr::ranges::Ranges;
use statemill_expr::tree::Id;
use statemill_expr::{Expression, Value};
use statemill_runtime::Result;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;

use super::{Mixture, Network};
use crate::simulation::direct::draws::{self, CHOICE, DrawBlocks, STAY};
use crate::simulation::direct::observer::Observer;
use crate::simulation::direct::stay::Stay;
use crate::simulation::direct::system::System;
use crate::simulation::direct::trials::{DirectTrials, Finding};
use crate::simulation::tally::{Ending, SimulationTally};
use crate::tuning::STEPS_DRAWN_AHEAD;

const MOST_AHEAD: usize = STEPS_DRAWN_AHEAD[1];

/// What the trials of a job share.
pub struct Scalar {
    pub network: Network,
    pub start: Mixture,
    /// The system's nodes that the observers and the clock use, and their expression.
    watched: Vec<Id>,
    watch: Expression,
    /// For each entry, whether it may change any of those.
    is_watched: Vec<bool>,
    /// Whether an observer counts something in every step.
    judges_all: bool,
    traced: Expression,
    unit_stay: Program,
}

impl Scalar {
    pub fn new(system: &System) -> Self {
        let network = Network::new(system);
        let mut watched = Vec::from_iter(system.fault.into_iter().chain(system.counted));
        watched.extend(system.alarm.map(|alarm| alarm.time));
        for observer in &system.observers {
            watched.extend([observer.hold, observer.goal]);
            if let Some(earnings) = &observer.earnings {
                watched.extend(earnings.actions.iter().map(|pair| pair.1).chain([earnings.rate]));
            }
        }
        let ranges = &mut Ranges::new(system.variables.iter().map(|variable| variable.range));
        let watch = system.builder.finish_within(&watched, ranges);
        let mut is_read = vec![false; system.variables.len()];
        watch.columns().for_each(|variable| is_read[variable] = true);
        let counts =
            |own: &Observer| own.is_in_steps || (own.earnings.is_some() && !own.is_instant);
        Self {
            start: Mixture::new(system, &network),
            is_watched: network
                .entries
                .iter()
                .map(|own| own.targets.iter().any(|&target| is_read[target]))
                .collect(),
            judges_all: system.counted.is_some() || system.observers.iter().any(counts),
            traced: system.builder.finish_within(&system.traced.values, ranges),
            unit_stay: Program::new(&system.unit_stay),
            network,
            watched,
            watch,
        }
    }
}

/// The draws of some steps in a row.
struct Ahead {
    trials: [u64; MOST_AHEAD],
    first_draws: [u64; MOST_AHEAD],
    draws: [[u64; MOST_AHEAD]; 2],
    /// How long each state would be kept at the rate 1.
    unit_stays: [f64; MOST_AHEAD],
}

impl Exchange for Ahead {
    fn load(&mut self, _: usize, block: &mut Block) {
        block.lanes_mut()[..MOST_AHEAD].copy_from_slice(&self.draws[STAY]);
    }

    fn emit(&mut self, _: usize, block: &Block) {
        self.unit_stays.copy_from_slice(&block.lanes()[..MOST_AHEAD]);
    }
}

/// The next step of a trial.
#[derive(Clone, Copy)]
struct Prospect {
    entry: usize,
    total: f64,
    length: f64,
    leaves: f64,
}

enum Outcome {
    GoesOn(Prospect),
    IsOver,
    IsFaulty,
}

struct Walker<'a> {
    job: &'a DirectTrials<'a>,
    shared: &'a Scalar,
    tally: SimulationTally,
    trial: u64,
    mixture: Mixture,
    findings: Vec<Finding>,
    /// How many points of the trace it has passed.
    point: usize,
    /// A step that ends before this time needs no judging, unless a watched value has changed.
    horizon: f64,
    is_stale: bool,
    /// The values of the watched nodes, by their places in the system.
    values: Vec<f64>,
    scratch: Vec<Value>,
}

pub fn count(
    job: &DirectTrials,
    cpu: &Cpu,
    trials: Range<u64>,
    monitor: Monitor,
) -> Result<SimulationTally> {
    let shared = job.scalar();
    let mut walker = Walker {
        job,
        shared,
        tally: job.tally_for(&trials),
        trial: 0,
        mixture: shared.start.clone(),
        findings: vec![Finding::OPEN; job.system.observers.len()],
        point: 0,
        horizon: 0.0,
        is_stale: true,
        values: vec![0.0; shared.watched.iter().max().map_or(0, |last| last + 1)],
        scratch: Vec::new(),
    };
    let mut ahead = Ahead {
        trials: [0; MOST_AHEAD],
        first_draws: [0; MOST_AHEAD],
        draws: [[0; MOST_AHEAD]; 2],
        unit_stays: [0.0; MOST_AHEAD],
    };
    let mut blocks = Vec::new();
    for trial in trials {
        walker.begin(trial);
        ahead.trials.fill(trial);
        let (mut steps, mut time) = (0, 0.0);
        let is_sound = loop {
            monitor.check()?;
            let count = (steps as usize).clamp(STEPS_DRAWN_AHEAD[0], MOST_AHEAD);
            for (first, step) in ahead.first_draws[..count].iter_mut().zip(steps..) {
                *first = step * job.system.draws_per_step as u64;
            }
            let Ahead { trials, first_draws, draws: [earlier, later], .. } = &mut ahead;
            let draws = [&mut earlier[..], later];
            cpu.vectorized(DrawBlocks {
                seed: job.seed,
                count,
                trials,
                first_draws,
                block: 0,
                draws,
            });
            shared.unit_stay.run(cpu, &mut blocks, count, &mut ahead);
            if let Some(is_sound) = walker.take_steps(&ahead, count, &mut steps, &mut time) {
                break is_sound;
            }
        };
        if !is_sound {
            return Ok(SimulationTally::of_fault(trial));
        }
        job.add(&mut walker.tally, trial, steps, walker.findings.iter().copied());
    }
    Ok(walker.tally)
}

impl Walker<'_> {
    fn begin(&mut self, trial: u64) {
        self.mixture.reset(&self.shared.start);
        self.findings.fill(Finding::OPEN);
        (self.trial, self.point, self.is_stale) = (trial, 0, true);
    }

    /// Takes `count` steps. If the trial ends in one of them, it says whether that was sound.
    fn take_steps(
        &mut self,
        ahead: &Ahead,
        count: usize,
        steps: &mut u64,
        time: &mut f64,
    ) -> Option<bool> {
        let (system, seed, trial) = (self.job.system, self.job.seed, self.trial);
        let Scalar { network, is_watched, .. } = self.shared;
        for (&choice, &unit_stay) in ahead.draws[CHOICE][..count].iter().zip(&ahead.unit_stays) {
            let (total, entry) = self.mixture.sums.pick(f64::from_bits(choice));
            let length = unit_stay / total;
            let mut prospect = Prospect { entry, total, length, leaves: *time + length };
            let is_quiet = (prospect.leaves < self.horizon)
                & (total < f64::INFINITY)
                & !self.is_stale
                & (self.mixture.movers > 0)
                & (*steps < system.max_steps);
            if !is_quiet {
                match self.judge(prospect, *steps, *time) {
                    Outcome::GoesOn(judged) => prospect = judged,
                    Outcome::IsOver => return Some(true),
                    Outcome::IsFaulty => return Some(false),
                }
            }
            let first_draw = *steps * system.draws_per_step as u64;
            let draw = move |number: usize| draws::draw(seed, trial, first_draw + number as u64);
            if !self.mixture.fire(network, &network.entries[prospect.entry], &draw) {
                return Some(false);
            }
            self.is_stale = is_watched[prospect.entry];
            *time = prospect.leaves;
            *steps += 1;
        }
        None
    }

    /// All that `reference.rs` does in a state.
    #[inline(never)]
    fn judge(&mut self, mut prospect: Prospect, steps: u64, entered: f64) -> Outcome {
        let (system, shared) = (self.job.system, self.shared);
        let (entries, columns) =
            (&shared.network.entries, bytemuck::cast_slice(&self.mixture.counts));
        if self.is_stale {
            for (&id, value) in
                shared.watched.iter().zip(shared.watch.evaluate_in(&mut self.scratch, columns))
            {
                self.values[id] = value.to_f64();
            }
        }
        if !prospect.total.is_finite()
            || system.fault.is_some_and(|fault| self.values[fault] != 0.0)
        {
            return Outcome::IsFaulty;
        }
        let first_of = |group: usize| shared.network.first_of(group);
        let due = system.alarm.map_or(f64::INFINITY, |alarm| self.values[alarm.time]);
        if let Some(alarm) = system.alarm.filter(|_| due < prospect.leaves) {
            prospect = Prospect {
                entry: first_of(alarm.group),
                length: due - entered,
                leaves: due,
                ..prospect
            };
        }
        let is_stuck = self.mixture.movers == 0 && due == f64::INFINITY;
        let leaves = if is_stuck { f64::INFINITY } else { prospect.leaves };
        let rates = self.mixture.sums.rates();
        let stay = Stay {
            system,
            steps,
            entered,
            length: prospect.length,
            leaves,
            is_stuck,
            fired: Some(entries[prospect.entry].group),
            total: prospect.total,
            ways: &|group| {
                rates[first_of(group)..first_of(group + 1)].iter().map(|rate| rate.abs()).sum()
            },
            value: &|id| self.values[id],
        };
        if stay.judge(&mut self.findings).is_err() {
            return Outcome::IsFaulty;
        }
        let times = &system.traced.times;
        while times.get(self.point).is_some_and(|&time| time < leaves) {
            let values = shared.traced.evaluate_in(&mut self.scratch, columns);
            self.tally.sample(self.trial, self.point, values.map(|value| value.to_bits() as i32));
            self.point += 1;
        }
        let observers = system.observers.iter().zip(&self.findings);
        let open = observers.filter(|(_, finding)| finding.ending == Ending::Censored);
        let moments = open.map(|(own, _)| if own.first >= entered { own.first } else { own.last });
        match moments.chain(times.get(self.point).copied()).reduce(f64::min) {
            Some(next) if steps < system.max_steps => {
                self.horizon = if shared.judges_all { 0.0 } else { next.min(due) };
                Outcome::GoesOn(prospect)
            }
            _ => Outcome::IsOver,
        }
    }
}
