//! Breadth-first search of a model's states, on all cores.
//!
//! Threads find the choices of blocks of states, mix them, and look up the successors.
//! Only the new ones are then numbered by one thread, in order, so the numbers do not depend on the
//! threads.

mod choices;
pub mod columns;
mod initial;
mod mix;
mod programs;
mod store;

use std::collections::VecDeque;
use std::ops::Range;

use rayon::prelude::*;
use statemill_expr::blocks::LANES;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Result, memory};

use self::choices::Generator;
use self::initial::initial_states;
use self::mix::mix;
use self::programs::Programs;
use self::store::{Store, UNKNOWN};
use crate::model::Model;
use crate::space::{Matrix, Names, Space, State};
use crate::tuning::{BLOCKS_PER_THREAD, OUTCOMES_PER_BLOCK, SMALLEST_BLOCK};

/// What a chain of this size takes while it is built and solved.
pub fn bytes(model: &Model, states: usize, transitions: f64) -> u128 {
    (states * (8 * model.variables.words + 64)) as u128 + (16.0 * transitions) as u128
}

struct Explorer<'a> {
    model: &'a Model,
    programs: Programs,
    cpu: &'a Cpu,
    monitor: Monitor<'a>,
    memory: memory::Limit,
    store: Store,
    matrix: Matrix,
    deadlocks: Vec<State>,
    /// The blocks that have been counted, which follow the matrix's rows, each with its outcomes.
    planned: VecDeque<(Range<usize>, f64)>,
    planned_outcomes: f64,
}

/// The states that `model` can reach, with their choices mixed.
pub fn explore(context: &Context, model: &Model, max_memory: Option<u64>) -> Result<Space> {
    let cpu = Cpu::of(context)?;
    let monitor = Monitor::of(context);
    let memory = memory::Limit::new(max_memory);
    let programs = Programs::new(model)?;
    let mut store = Store::new(model.variables.words);
    let initial: Vec<State> = initial_states(model, &cpu, monitor, &memory)?
        .chunks(model.variables.words)
        .map(|state| store.number(state))
        .collect();
    let mut explorer = Explorer {
        model,
        programs,
        cpu: &cpu,
        monitor,
        memory,
        store,
        matrix: Matrix::with_capacity(0, 0),
        deadlocks: Vec::new(),
        planned: VecDeque::new(),
        planned_outcomes: 0.0,
    };
    cpu.in_parallel(|| explorer.run())?;

    let Explorer { store: Store { valuations, .. }, matrix, deadlocks, .. } = explorer;
    let mut space = Space::new(
        matrix,
        model.syntax.time,
        Names::Valuations(model.variables.clone(), valuations),
    );
    if let Some(&first) = deadlocks.first() {
        let (count, example) = (deadlocks.len(), space.name(first));
        let warning = format!(
            "no command is enabled in {count} of the states, which are taken to be absorbing; the first is {example}"
        );
        space.warnings.push(warning);
    }
    space.labels = [("init".into(), initial), ("deadlock".into(), deadlocks)].into();
    Ok(space)
}

impl Explorer<'_> {
    fn run(&mut self) -> Result<()> {
        while self.matrix.len() < self.store.len() {
            self.monitor.check()?;
            if self.planned.is_empty() {
                self.plan()?;
            }
            self.advance()?;
            self.require_room()?;
            self.monitor.report(self.store.len() as u128, None, "states");
        }
        Ok(())
    }

    fn generator(&self) -> Generator<'_> {
        Generator::new(self.model, &self.programs, self.cpu)
    }

    /// Cuts the states that wait into blocks. Counting their outcomes is far quicker than making
    /// them, so a model that is too large is refused early.
    fn plan(&mut self) -> Result<()> {
        let mut first = self.matrix.len();
        let threads = self.cpu.threads();
        while first < self.store.len() {
            self.monitor.check()?;
            let end = self.store.len().min(first + threads * 16 * LANES);
            let blocks =
                self.store.states(first..end).par_chunks(LANES * self.model.variables.words);
            let fan_outs: Vec<_> =
                blocks.map_init(|| self.generator(), Generator::fan_outs).collect();
            let size = (end - first).div_ceil(threads).clamp(SMALLEST_BLOCK, LANES);
            for (state, fan_out) in (first..).zip(fan_outs.into_iter().flatten()) {
                match self.planned.back_mut().filter(|(block, outcomes)| {
                    block.len() < size && *outcomes < OUTCOMES_PER_BLOCK
                }) {
                    Some((block, outcomes)) => {
                        block.end = state + 1;
                        *outcomes += fan_out;
                    }
                    None => self.planned.push_back((state..state + 1, fan_out)),
                }
                self.planned_outcomes += fan_out;
            }
            self.require_room()?;
            first = end;
        }
        Ok(())
    }

    fn require_room(&self) -> Result<()> {
        let states = self.store.len();
        let transitions = (self.matrix.targets.len() as f64 + self.planned_outcomes).min(1e30);
        if self.memory.allows(bytes(self.model, states, transitions))
            && states < UNKNOWN as usize / 2
        {
            return Ok(());
        }
        Err(self
            .memory
            .refusal(format!(
                "the model has reached {states} states and {transitions:.0} transitions"
            ))
            .at(&self.model.syntax.name))
    }

    /// Adds the rows of some planned blocks.
    fn advance(&mut self) -> Result<()> {
        let count = self.planned.len().min(self.cpu.threads() * BLOCKS_PER_THREAD);
        let blocks: Vec<_> = self.planned.drain(..count).collect();
        let look_up = |generator: &mut Generator, (block, _): &(Range<usize>, f64)| {
            let states = self.store.states(block.clone());
            let successors = mix(self.model, &generator.choices(states)?, states)?;
            // One thread would only look for each new state twice.
            let find = |state| {
                if count > 1 && self.cpu.threads() > 1 { self.store.find(state) } else { UNKNOWN }
            };
            Ok((
                successors
                    .valuations
                    .chunks(self.model.variables.words)
                    .map(find)
                    .collect::<Vec<_>>(),
                successors,
            ))
        };
        let expanded: Vec<Result<_>> =
            blocks.par_iter().map_init(|| self.generator(), look_up).collect();
        let mut expanded = expanded.into_iter().collect::<Result<Vec<_>>>()?;
        for ((targets, successors), (block, outcomes)) in expanded.iter_mut().zip(blocks) {
            for (target, state) in
                targets.iter_mut().zip(successors.valuations.chunks(self.model.variables.words))
            {
                if *target == UNKNOWN {
                    *target = self.store.number(state);
                }
            }
            self.deadlocks
                .extend(successors.deadlocks.iter().map(|place| (block.start + place) as State));
            self.planned_outcomes -= outcomes;
        }
        let rows: Vec<_> =
            expanded.par_iter().map(|(targets, successors)| successors.rows(targets)).collect();
        rows.iter().for_each(|rows| self.matrix.append(rows));
        Ok(())
    }
}
