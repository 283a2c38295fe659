//! The arrays of a search on a GPU, which grow with it.

use bytemuck::Pod;
use statemill_runtime::Result;
use statemill_runtime::gpu::{Buffer, Gpu};

use crate::model::Model;
use crate::space::{Row, State};

/// Less is not worth another allocation.
const LEAST_ROOM: usize = 1 << 14;

/// How many there are of each thing, or how many fit.
#[derive(Clone, Copy, Default)]
pub struct Sizes {
    pub states: usize,
    pub rows: usize,
    pub entries: usize,
    /// Those of one slice.
    pub outcomes: usize,
}

/// `Search` in `explore.cu` says what each array holds.
pub struct Room {
    gpu: Gpu,
    words: usize,
    is_process: bool,
    pub sizes: Sizes,
    pub valuations: Buffer<u64>,
    pub is_deadlock: Buffer<u8>,
    pub choices: Buffer<Row>,
    pub actions: Buffer<u32>,
    pub starts: Buffer<u64>,
    pub targets: Buffer<State>,
    pub weights: Buffer<f64>,
    pub table: Buffer<u32>,
    pub outcomes: Buffer<u64>,
    pub slots: Buffer<u32>,
}

impl Room {
    pub fn new(gpu: &Gpu, model: &Model) -> Result<Self> {
        Ok(Self {
            gpu: gpu.clone(),
            words: model.variables.words,
            is_process: model.syntax.is_process,
            sizes: Sizes::default(),
            valuations: Buffer::zeroed(gpu, 0)?,
            is_deadlock: Buffer::zeroed(gpu, 0)?,
            choices: Buffer::zeroed(gpu, 0)?,
            actions: Buffer::zeroed(gpu, 0)?,
            starts: Buffer::zeroed(gpu, 0)?,
            targets: Buffer::zeroed(gpu, 0)?,
            weights: Buffer::zeroed(gpu, 0)?,
            table: Buffer::zeroed(gpu, 0)?,
            outcomes: Buffer::zeroed(gpu, 0)?,
            slots: Buffer::zeroed(gpu, 0)?,
        })
    }

    /// Makes room for what is `needed`, and for as much again if the GPU has plenty. Returns
    /// whether the table is a new and empty one.
    pub fn reserve(&mut self, needed: Sizes) -> Result<bool> {
        let words = self.words;
        if let Some(states) = self.larger(self.sizes.states, needed.states, 8 * words + 21) {
            grow(&self.gpu, &mut self.valuations, states * words)?;
            grow(&self.gpu, &mut self.is_deadlock, states)?;
            grow(&self.gpu, &mut self.choices, if self.is_process { states + 1 } else { 0 })?;
            self.sizes.states = states;
        }
        if let Some(rows) = self.larger(self.sizes.rows, needed.rows, 12) {
            grow(&self.gpu, &mut self.starts, rows + 1)?;
            grow(&self.gpu, &mut self.actions, if self.is_process { rows } else { 0 })?;
            self.sizes.rows = rows;
        }
        if let Some(entries) = self.larger(self.sizes.entries, needed.entries, 12) {
            grow(&self.gpu, &mut self.weights, entries)?;
            grow(&self.gpu, &mut self.targets, entries)?;
            self.sizes.entries = entries;
        }
        if let Some(outcomes) = self.larger(self.sizes.outcomes, needed.outcomes, 8 * words + 4) {
            grow(&self.gpu, &mut self.outcomes, outcomes * words)?;
            grow(&self.gpu, &mut self.slots, outcomes)?;
            self.sizes.outcomes = outcomes;
        }
        let slots = (self.sizes.states * 3 / 2).next_power_of_two().min(1 << 32);
        if self.table.capacity() >= slots {
            return Ok(false);
        }
        self.table = Buffer::zeroed(&self.gpu, 0)?;
        grow(&self.gpu, &mut self.table, slots).map(|()| true)
    }

    /// A new number of things of so many `bytes`, unless the `present` one is enough.
    fn larger(&self, present: usize, needed: usize, bytes: usize) -> Option<usize> {
        (needed > present).then(|| {
            let has_plenty = self.gpu.require_memory("", 6 * (needed * bytes) as u128).is_ok();
            (needed + if has_plenty { needed } else { needed / 8 }).max(LEAST_ROOM / self.words)
        })
    }
}

fn grow<T: Pod>(gpu: &Gpu, buffer: &mut Buffer<T>, len: usize) -> Result<()> {
    if len <= buffer.capacity() {
        return Ok(());
    }
    // What has been freed only counts once the GPU has come to it.
    gpu.wait()?;
    gpu.require_memory("going on", len as u128 * size_of::<T>() as u128)?;
    buffer.grow(gpu, len)
}
