//! Breadth-first search on a GPU. `explore.cu` has the method.

mod room;
mod source;

use std::sync::OnceLock;

use bytemuck::{Pod, Zeroable};
use statemill_runtime::gpu::{Buffer, Gpu, Kernel, Pointer, from_cuda};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result, memory};

use self::room::{Room, Sizes};
use self::source::Command;
pub(super) use self::source::Generated;
use super::Search;
use super::choices::Generator;
use super::cpu::MAX_STATES;
use super::outcomes::Outcomes;
use super::programs::Programs;
use crate::space::State;
use crate::space::card::CardRows;
use crate::space::resident::{Resident, bytes, reached};
use crate::tuning::{
    BLOCKS_PER_SLICE, NARROW_SLICE, OUTCOMES_PER_SLICE, SLICES_PER_LAUNCH, STATES_PER_SLICE,
};

const PHASES: [&str; 6] = [
    "count_outcomes",
    "expand_states",
    "claim_slots",
    "tally_firsts",
    "number_states",
    "resolve_targets",
];

#[from_cuda("explore.cu")]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Cursor {}

#[from_cuda("explore.cu")]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Report {}

#[from_cuda("commands.cuh", Model)]
#[derive(Clone, Copy)]
struct ModelPointers<'a> {}

#[from_cuda("explore.cu", Search)]
#[derive(Clone, Copy)]
struct Arguments<'a> {
    model: ModelPointers<'a>,
}

pub struct Explorer<'a> {
    search: &'a Search<'a>,
    gpu: Gpu,
    phases: Vec<Kernel>,
    narrow: Kernel,
    fill_table: Kernel,
    commands: Buffer<Command>,
    changed: Buffer<u32>,
    tables: Buffer<u64>,
    room: Room,
    counts: Buffer<u64>,
    sums: Buffer<u64>,
    ends: Buffer<u64>,
    report: Buffer<Report>,
    /// What the GPU has last said.
    latest: Report,
    cursor: Cursor,
    most_in_slice: usize,
    level_ends: Vec<usize>,
}

impl<'a> Explorer<'a> {
    pub fn new(search: &'a Search<'a>, gpu: &Gpu) -> Result<Self> {
        let generated = Generated::new(search.model, search.extent)?;
        let module = gpu.load(&generated.source)?;
        let states = search.initial.len() / search.model.variables.words;
        let mut explorer = Self {
            search,
            gpu: gpu.clone(),
            phases: PHASES.iter().map(|name| module.kernel(name)).collect::<Result<_>>()?,
            narrow: module.kernel("explore_narrow")?,
            fill_table: module.kernel("fill_table")?,
            commands: Buffer::from_slice(gpu, &generated.commands)?,
            changed: Buffer::from_slice(gpu, &generated.changed)?,
            tables: Buffer::from_slice(gpu, &generated.tables)?,
            room: Room::new(gpu, search.model)?,
            counts: Buffer::zeroed(gpu, 2 * NARROW_SLICE)?,
            sums: Buffer::zeroed(gpu, 2 * BLOCKS_PER_SLICE as usize)?,
            ends: Buffer::zeroed(gpu, SLICES_PER_LAUNCH)?,
            report: Buffer::zeroed(gpu, 1)?,
            latest: Report::zeroed(),
            cursor: Cursor { states: states as u64, ..Cursor::zeroed() },
            most_in_slice: STATES_PER_SLICE,
            level_ends: Vec::new(),
        };
        explorer.room.reserve(Sizes { states, rows: 1, entries: 1, outcomes: 1 })?;
        explorer.room.valuations.write_at(0, &search.initial)?;
        explorer.fill_table().map(|()| explorer)
    }

    pub fn run(mut self) -> Result<Resident> {
        let monitor = Monitor::of(self.search.context);
        while self.cursor.done < self.cursor.states {
            monitor.check()?;
            self.advance()?;
            if self.latest.faulty != 0 {
                return Err(self.fault(!self.latest.faulty as usize));
            }
            self.make_room().map_err(|error| error.at(&self.search.model.syntax.name))?;
            monitor.report(self.cursor.states.into(), None, "states");
        }
        self.into_resident()
    }

    fn slice(&self) -> usize {
        self.most_in_slice.min((self.cursor.states - self.cursor.done) as usize)
    }

    /// Takes the next slice, or many narrow ones, as far as there is room.
    fn advance(&mut self) -> Result<()> {
        let slice = self.slice();
        if self.counts.capacity() < 2 * slice {
            self.counts = Buffer::zeroed(&self.gpu, 2 * slice.next_power_of_two())?;
        }
        let is_narrow = slice <= NARROW_SLICE;
        // The later phases have a thread for each of some outcomes.
        let blocks = self.narrow.blocks_for(4 * slice as u64).min(BLOCKS_PER_SLICE);
        let (kernels, blocks) = if is_narrow {
            (std::slice::from_ref(&self.narrow), 1)
        } else {
            (&*self.phases, blocks)
        };
        for kernel in kernels {
            // SAFETY: the arguments follow `Search`, and say how much room each array has.
            unsafe { kernel.enqueue(blocks, self.arguments()) }?;
        }
        self.report.read_at(0, std::slice::from_mut(&mut self.latest))?;
        let Report { next, slices, .. } = self.latest;
        if next.done > self.cursor.done {
            let ends = if is_narrow { self.ends.read(slices as usize)? } else { vec![next.done] };
            self.level_ends.extend(ends.iter().map(|&end| end as usize));
            self.cursor = next;
        }
        Ok(())
    }

    /// Makes room for a slice that had none. Fails if the space has outgrown a limit.
    fn make_room(&mut self) -> Result<()> {
        let Search { model, max_memory, .. } = self.search;
        let is_stalled = self.latest.has_run == 0;
        let [rows, outcomes] = [self.latest.rows, self.latest.outcomes]
            .map(|own| own as usize * usize::from(is_stalled));
        let states = self.cursor.states as usize;
        let (rows, entries) =
            (self.cursor.rows as usize + rows, self.cursor.entries as usize + outcomes);
        let size = || reached(states, entries as f64);
        let limit = memory::Limit::new(*max_memory);
        if max_memory.is_some() && !limit.allows(bytes(&model.variables, states, entries as f64)) {
            return Err(limit.refusal(size()));
        }
        if !is_stalled {
            self.most_in_slice = STATES_PER_SLICE.min(2 * self.most_in_slice);
            return Ok(());
        }
        // All its rows get room at once, so a model that is too large is refused early.
        let mut needed = Sizes { states: states + outcomes, rows, entries, outcomes };
        let most = OUTCOMES_PER_SLICE / model.variables.words;
        if outcomes > most && self.slice() > 1 {
            self.most_in_slice = (self.slice() * most / outcomes).max(1);
            (needed.states, needed.outcomes) = (states, 0);
        }
        if needed.states.max(rows) >= MAX_STATES {
            return Err(Error::limit(format!("{}, and states and choices have 31 bits", size())));
        }
        match self.room.reserve(needed) {
            Ok(true) => self.fill_table(),
            Err(error) if error.is_limit() => Err(error.at(size())),
            other => other.map(drop),
        }
    }

    fn fill_table(&self) -> Result<()> {
        let blocks = self.fill_table.resident_blocks_for(self.cursor.states);
        // SAFETY: the arguments follow `Search`, and the table has more slots than there are states.
        unsafe { self.fill_table.enqueue(blocks, self.arguments()) }
    }

    fn arguments(&self) -> Arguments<'_> {
        let room = &self.room;
        Arguments {
            model: ModelPointers {
                commands: self.commands.pointer(),
                changed: self.changed.pointer(),
                tables: self.tables.pointer(),
            },
            cursor: self.cursor,
            most_in_slice: self.most_in_slice as u64,
            open_states: self.search.extent.most_states() as u64,
            state_room: room.sizes.states.min(MAX_STATES) as u64,
            row_room: room.sizes.rows.min(MAX_STATES) as u64,
            entry_room: room.sizes.entries as u64,
            outcome_room: room.sizes.outcomes as u64,
            valuations: room.valuations.pointer(),
            is_deadlock: room.is_deadlock.pointer(),
            choices: room.choices.pointer(),
            actions: room.actions.pointer(),
            starts: room.starts.pointer(),
            targets: room.targets.pointer(),
            weights: room.weights.pointer(),
            table: room.table.pointer(),
            slot_mask: room.table.capacity() as u64 - 1,
            counts: self.counts.pointer(),
            outcomes: room.outcomes.pointer(),
            slots: room.slots.pointer(),
            sums: self.sums.pointer(),
            ends: self.ends.pointer(),
            report: self.report.pointer(),
        }
    }

    /// What is wrong in `state`, in the CPU's words.
    fn fault(&self, state: usize) -> Error {
        let Search { model, extent, cpu, .. } = self.search;
        let mut words = vec![0; model.variables.words];
        let outcomes =
            self.room.valuations.read_at(state * words.len(), &mut words).and_then(|()| {
                let programs = Programs::new(model, *extent)?;
                Outcomes::new(
                    model,
                    &Generator::new(model, &programs, cpu).choices(&words)?,
                    &words,
                )
            });
        outcomes.err().unwrap_or_else(|| Error::system("the GPU met a fault that the CPU does not"))
    }

    fn into_resident(self) -> Result<Resident> {
        let Self { search, room, cursor, latest, .. } = self;
        let (model, states) = (search.model, cursor.states as usize);
        let marks = room.is_deadlock.read(if latest.deadlocks == 0 { 0 } else { states })?;
        let deadlocks = (0..).zip(marks).filter(|&(_, mark)| mark != 0).map(|(state, _)| state);
        let deadlocks: Vec<State> = deadlocks.collect();
        let is_process = model.syntax.is_process;
        let mut resident = Resident {
            rows: CardRows {
                gpu: self.gpu,
                choices: is_process.then_some(room.choices),
                starts: room.starts,
                targets: room.targets,
                weights: room.weights,
                states,
                rows: cursor.rows as usize,
                entries: cursor.entries as usize,
                widest: latest.widest as usize,
                level_ends: self.level_ends,
            },
            transitions: latest.transitions as usize,
            time: model.syntax.time,
            variables: model.variables.clone(),
            valuations: room.valuations,
            actions: is_process.then(|| (room.actions, super::action_names(model))),
            labels: search.labels(deadlocks),
            warnings: Vec::new(),
            max_memory: search.max_memory,
            on_host: OnceLock::new(),
        };
        let warning =
            super::deadlock_warning(&resident.labels["deadlock"], |state| resident.name(state))?;
        resident.warnings.extend(warning);
        Ok(resident)
    }
}
