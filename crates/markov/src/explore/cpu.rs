//! Breadth-first search on all cores.
//!
//! Threads find the outcomes of blocks of states, number them together, and make their rows.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;
use statemill_expr::blocks::LANES;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Result, memory};

use super::Search;
use super::choices::Generator;
use super::outcomes::Outcomes;
use super::programs::Programs;
use super::store::Store;
use crate::model::Model;
use crate::space::resident::{bytes, reached};
use crate::space::{Actions, Matrix, Names, Row, Space, State};
use crate::tuning::{BLOCKS_PER_THREAD, OUTCOMES_PER_BLOCK, SMALLEST_BLOCK};

/// Provisional numbers take as many again.
pub const MAX_STATES: usize = 1 << 31;

pub struct Explorer<'a> {
    search: &'a Search<'a>,
    model: &'a Model,
    programs: &'a Programs,
    cpu: &'a Cpu,
    monitor: Monitor<'a>,
    memory: memory::Limit,
    /// Those that no thread is using, which keep their memory.
    generators: Mutex<Vec<Generator<'a>>>,
    store: Store,
    /// The states that have their rows.
    done: usize,
    matrix: Matrix,
    choices: Vec<Row>,
    actions: Vec<u32>,
    deadlocks: Vec<State>,
    /// The blocks that have been counted, which follow those that are done, each with its outcomes.
    planned: VecDeque<(Range<usize>, f64)>,
    planned_outcomes: f64,
    pub batches: usize,
}

impl<'a> Explorer<'a> {
    pub fn new(search: &'a Search<'a>, programs: &'a Programs) -> Result<Self> {
        let Search { context, model, cpu, initial, .. } = search;
        let mut store = Store::new(model.variables.words);
        cpu.in_parallel(|| store.number(&[initial]))?;
        Ok(Self {
            search,
            model,
            programs,
            cpu,
            monitor: Monitor::of(context),
            memory: memory::Limit::new(search.max_memory),
            generators: Mutex::default(),
            store,
            done: 0,
            matrix: Matrix::with_capacity(0, 0),
            choices: vec![0],
            actions: Vec::new(),
            deadlocks: Vec::new(),
            planned: VecDeque::new(),
            planned_outcomes: 0.0,
            batches: 0,
        })
    }

    pub fn states(&self) -> usize {
        self.store.len()
    }

    /// Explores for as long as it `may_go_on`. Returns whether it has finished.
    pub fn run(&mut self, may_go_on: impl Fn(&Self) -> bool + Sync) -> Result<bool> {
        self.cpu.in_parallel(|| {
            while self.done < self.explorable() {
                self.monitor.check()?;
                if !may_go_on(self) {
                    return Ok(false);
                }
                if self.planned.is_empty() {
                    self.plan()?;
                }
                self.advance()?;
                self.require_room()?;
                self.monitor.report(self.store.len() as u128, None, "states");
            }
            let cut = self.store.states(self.done..self.store.len());
            self.add(&[Outcomes::absorbing(self.model, cut)]).map(|()| true)
        })
    }

    pub fn into_space(self) -> Result<Space> {
        let names = Names::Valuations(self.model.variables.clone(), self.store.valuations);
        let mut space = Space::new(self.matrix, self.model.syntax.time, names);
        if self.model.syntax.is_process {
            space.choices = Some(self.choices.into());
            space.actions = Some(
                Actions { of_rows: self.actions, names: super::action_names(self.model) }.into(),
            );
        }
        space.warnings.extend(super::deadlock_warning(&self.deadlocks, |state| {
            Ok(space.names.of(state).into())
        })?);
        space.labels = self.search.labels(self.deadlocks);
        Ok(space)
    }

    fn explorable(&self) -> usize {
        self.store.len().min(self.search.extent.most_states())
    }

    fn with_generator<T>(&self, work: impl FnOnce(&mut Generator) -> T) -> T {
        let generators = || self.generators.lock().expect("no thread panics with them");
        let spare = generators().pop();
        let mut generator =
            spare.unwrap_or_else(|| Generator::new(self.model, self.programs, self.cpu));
        let result = work(&mut generator);
        generators().push(generator);
        result
    }

    /// Cuts the states that wait into blocks. Counting their outcomes is far quicker than making
    /// them, so a model that is too large is refused early.
    fn plan(&mut self) -> Result<()> {
        let mut first = self.done;
        let threads = self.cpu.threads();
        while first < self.explorable() {
            self.monitor.check()?;
            let end = self.explorable().min(first + threads * 16 * LANES);
            let blocks =
                self.store.states(first..end).par_chunks(LANES * self.model.variables.words);
            let fan_outs: Vec<_> =
                blocks.map(|block| self.with_generator(|own| own.fan_outs(block))).collect();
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
        let memory = &self.memory;
        let most_rows = self.matrix.len() as f64 + self.planned_outcomes;
        if memory.allows(bytes(&self.model.variables, states, transitions))
            && (states as f64).max(most_rows) < MAX_STATES as f64
        {
            return Ok(());
        }
        Err(memory.refusal(reached(states, transitions)).at(&self.model.syntax.name))
    }

    /// Adds the rows of some planned blocks.
    fn advance(&mut self) -> Result<()> {
        let count = self.planned.len().min(self.cpu.threads() * BLOCKS_PER_THREAD);
        let blocks: Vec<_> = self.planned.drain(..count).collect();
        let expand = |(block, _): &(Range<usize>, f64)| {
            let states = self.store.states(block.clone());
            self.with_generator(|own| Outcomes::new(self.model, &own.choices(states)?, states))
        };
        let expanded: Vec<Result<_>> = blocks.par_iter().map(expand).collect();
        self.planned_outcomes -= blocks.iter().map(|(_, outcomes)| outcomes).sum::<f64>();
        self.batches += 1;
        self.add(&expanded.into_iter().collect::<Result<Vec<_>>>()?)
    }

    fn add(&mut self, blocks: &[Outcomes]) -> Result<()> {
        let valuations = Vec::from_iter(blocks.iter().map(|block| &block.valuations[..]));
        let targets = self.store.number(&valuations)?;
        let rows: Vec<_> =
            blocks.par_iter().zip(targets).map(|(block, targets)| block.rows(&targets)).collect();
        for (block, rows) in blocks.iter().zip(&rows) {
            self.deadlocks.extend(block.deadlocks.iter().map(|place| (self.done + place) as State));
            self.choices
                .extend(block.choice_ends.iter().map(|end| (self.actions.len() + end) as Row));
            self.actions.extend(&block.actions);
            self.done +=
                if self.model.syntax.is_process { block.choice_ends.len() } else { rows.len() };
        }
        self.matrix.append(&rows);
        Ok(())
    }
}
