//! Breadth-first search of a model's states.

mod choices;
pub mod columns;
mod cpu;
mod extent;
mod gpu;
mod initial;
mod outcomes;
mod programs;
mod store;

use std::time::Instant;

use indexmap::IndexMap;
use statemill_runtime::backend::GPU_START_SECONDS;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::offload::Offload;
use statemill_runtime::{Context, Result, memory};

pub use self::extent::Extent;
use self::initial::initial_states;
use self::programs::Programs;
use crate::model::Model;
use crate::model::syntax::Synchronization;
use crate::space::{Built, NO_ACTION, State};
use crate::tuning::{STATES_PER_LEVEL_FOR_GPU, UPDATES_COMPILED_A_SECOND};

/// What a search starts from, on any device.
struct Search<'a> {
    context: &'a Context,
    model: &'a Model,
    extent: Extent<'a>,
    cpu: Cpu,
    max_memory: Option<u64>,
    /// The words of the initial states, which all differ.
    initial: Vec<u64>,
}

/// The states that `model` can reach within the `extent`. Unless the model is for a GPU, even one
/// that was asked for only builds them if that is quicker.
pub fn explore(
    context: &Context,
    model: &Model,
    extent: Extent,
    max_memory: Option<u64>,
) -> Result<Built> {
    let cpu = Cpu::of(context)?;
    let initial =
        initial_states(model, &cpu, Monitor::of(context), &memory::Limit::new(max_memory))?;
    let search = Search { context, model, extent, cpu, max_memory, initial };
    if model.is_for_gpu && context.device().is_gpu() {
        return search.on_gpu(&Gpu::of(context)?);
    }
    let programs = Programs::new(model, extent)?;
    let mut explorer = cpu::Explorer::new(&search, &programs)?;
    if let Some(built) = search.move_if_slow(&mut explorer, &programs)? {
        return Ok(built);
    }
    explorer.run(|_| true)?;
    Ok(Built::Host(explorer.into_space()?.into()))
}

impl Search<'_> {
    fn on_gpu(&self, gpu: &Gpu) -> Result<Built> {
        Ok(Built::Card(gpu::Explorer::new(self, gpu)?.run()?.into()))
    }

    /// Nothing says how large a space will be. So the CPU runs for as long as a GPU would need to
    /// start, and that then begins anew. What it has no room for is left to the CPU.
    fn move_if_slow(
        &self,
        explorer: &mut cpu::Explorer,
        programs: &Programs,
    ) -> Result<Option<Built>> {
        let (context, start) = (self.context, Instant::now());
        let updates: usize = programs.effects.iter().map(|effect| effect.updates).sum();
        let seconds = GPU_START_SECONDS + updates as f64 / UPDATES_COMPILED_A_SECOND;
        let stays = |own: &cpu::Explorer| {
            start.elapsed().as_secs_f64() < seconds
                || own.states() < STATES_PER_LEVEL_FOR_GPU * own.batches
        };
        if programs.calls_library || explorer.run(stays)? {
            return Ok(None);
        }
        let asked = context.device().is_gpu().then(|| Gpu::of(context)).transpose()?;
        let mut offload = Offload::new(context, asked);
        offload.move_if_faster(context, f64::INFINITY, Ok);
        match offload.attempt(context, |gpu| self.on_gpu(gpu)) {
            Err(error) if error.is_limit() => {
                log::info!("going on on the CPU: {}", error.unspelled());
                Ok(None)
            }
            outcome => outcome,
        }
    }

    fn labels(&self, deadlocks: Vec<State>) -> IndexMap<String, Vec<State>> {
        let initial = Vec::from_iter(0..(self.initial.len() / self.model.variables.words) as State);
        [("init".into(), initial), ("deadlock".into(), deadlocks)].into()
    }
}

/// A command without an action is called by its module.
fn action_names(model: &Model) -> Vec<String> {
    let name = |Synchronization { action, parts }: &Synchronization| match &parts[..] {
        [(module, _), ..] if action.is_empty() => model.syntax.modules[*module].name.clone(),
        _ => action.clone(),
    };
    let names = model.syntax.synchronizations.iter().map(name);
    names.chain([NO_ACTION.into()]).collect()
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

#[cfg(test)]
mod tests;
