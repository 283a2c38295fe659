//! A space that a GPU has built. It comes to the host only if something needs it there.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Buffer;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Result, memory};

use super::card::CardRows;
use super::{Actions, Names, Space, State, Time};
use crate::model::variables::Variables;

pub struct Resident {
    pub rows: CardRows,
    /// Those of its entries that differ in their row or their target.
    pub transitions: usize,
    pub time: Time,
    pub variables: Variables,
    pub valuations: Buffer<u64>,
    /// In a decision process: the action of each row, and their names.
    pub actions: Option<(Buffer<u32>, Vec<String>)>,
    pub labels: IndexMap<String, Vec<State>>,
    pub warnings: Vec<String>,
    /// What it may take on the host.
    pub max_memory: Option<u64>,
    pub on_host: OnceLock<Arc<Space>>,
}

impl std::fmt::Debug for Resident {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Resident").field("states", &self.rows.states).finish_non_exhaustive()
    }
}

/// What a space of this size takes on the host while it is built and solved.
pub fn bytes(variables: &Variables, states: usize, transitions: f64) -> u128 {
    (states * (8 * variables.words + 64)) as u128 + (16.0 * transitions) as u128
}

pub fn reached(states: usize, transitions: f64) -> String {
    format!("the model has reached {states} states and {transitions:.0} transitions")
}

impl Resident {
    pub fn valuation(&self, state: State) -> Result<Vec<u64>> {
        let mut words = vec![0; self.variables.words];
        self.valuations.read_at(state as usize * words.len(), &mut words).map(|()| words)
    }

    pub fn name(&self, state: State) -> Result<String> {
        Ok(self.variables.describe(&self.valuation(state)?))
    }

    pub fn download(&self, context: &Context) -> Result<&Arc<Space>> {
        if let Some(space) = self.on_host.get() {
            return Ok(space);
        }
        let CardRows { states, rows, choices, .. } = &self.rows;
        let (limit, transitions) = (memory::Limit::new(self.max_memory), self.transitions as f64);
        if !limit.allows(bytes(&self.variables, *states, transitions)) {
            let size = reached(*states, transitions);
            return Err(limit.refusal(format!("this needs the CPU, but {size}")));
        }
        log::info!("copying {states} states from the GPU, since the CPU has work on them");
        let matrix =
            self.rows.download(&Cpu::of(context)?, Monitor::of(context), self.transitions)?;
        let valuations = self.valuations.read(states * self.variables.words)?;
        let names = Names::Valuations(self.variables.clone(), valuations);
        let mut space = Space::new(matrix, self.time, names);
        if let (Some(choices), Some((actions, names))) = (choices, &self.actions) {
            space.choices = Some(choices.read(states + 1)?.into());
            space.actions =
                Some(Actions { of_rows: actions.read(*rows)?, names: names.clone() }.into());
        }
        (space.labels, space.warnings) = (self.labels.clone(), self.warnings.clone());
        Ok(self.on_host.get_or_init(|| space.into()))
    }
}
