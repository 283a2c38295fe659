//! Breadth-first search of a model's states.

mod choices;
pub mod columns;
mod cpu;
mod extent;
mod initial;
mod outcomes;
mod programs;
mod store;

use indexmap::IndexMap;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Result, memory};

use self::cpu::Explorer;
pub use self::extent::Extent;
use self::initial::initial_states;
use self::programs::Programs;
use crate::model::Model;
use crate::model::syntax::Synchronization;
use crate::space::{Actions, NO_ACTION, Space, State};

/// What a search starts from, on any device.
struct Search<'a> {
    context: &'a Context,
    model: &'a Model,
    extent: Extent<'a>,
    cpu: Cpu,
    memory: memory::Limit,
    /// The words of the initial states, which all differ.
    initial: Vec<u64>,
}

/// The states that `model` can reach within the `extent`.
pub fn explore(
    context: &Context,
    model: &Model,
    extent: Extent,
    max_memory: Option<u64>,
) -> Result<Space> {
    let (cpu, memory) = (Cpu::of(context)?, memory::Limit::new(max_memory));
    let programs = Programs::new(model, extent)?;
    let initial = initial_states(model, &cpu, Monitor::of(context), &memory)?;
    let search = Search { context, model, extent, cpu, memory, initial };
    let mut explorer = Explorer::new(&search, &programs)?;
    explorer.run(|_| true)?;
    explorer.into_space()
}

impl Search<'_> {
    fn labels(&self, deadlocks: Vec<State>) -> IndexMap<String, Vec<State>> {
        let initial = Vec::from_iter(0..(self.initial.len() / self.model.variables.words) as State);
        [("init".into(), initial), ("deadlock".into(), deadlocks)].into()
    }
}

/// A command without an action is called by its module.
fn actions(model: &Model, of_rows: Vec<u32>) -> Actions {
    let name = |Synchronization { action, parts }: &Synchronization| match &parts[..] {
        [(module, _), ..] if action.is_empty() => model.syntax.modules[*module].name.clone(),
        _ => action.clone(),
    };
    let names = model.syntax.synchronizations.iter().map(name);
    Actions { of_rows, names: names.chain([NO_ACTION.into()]).collect() }
}

fn deadlock_warning(
    deadlocks: &[State],
    name: impl FnOnce(State) -> Result<String>,
) -> Result<Option<String>> {
    let Some(&first) = deadlocks.first() else { return Ok(None) };
    Ok(Some(format!(
        "no command is enabled in {} of the states, which are taken to be absorbing; the first is {}",
        deadlocks.len(),
        name(first)?
    )))
}

fn reached(states: usize, transitions: f64) -> String {
    format!("the model has reached {states} states and {transitions:.0} transitions")
}
