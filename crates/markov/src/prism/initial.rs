//! The states that a model starts in.

use statemill_expr::blocks::{LANES, Program};
use statemill_expr::tree::Arithmetic;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Result, memory};

use super::expand::Columns;
use super::lower::Lowering;
use super::model::Model;
use super::syntax::{Expr, Kind, Renaming, Shape};

/// Their words, state after state.
///
/// With an `init` block, the variables take their values one after another, and each part of a
/// conjunction weeds out candidates as soon as its variables have theirs.
pub fn initial_states(
    model: &Model,
    cpu: &Cpu,
    monitor: Monitor,
    memory: &memory::Limit,
) -> Result<Vec<u64>> {
    let mut states = vec![0; model.words];
    let Some(condition) = &model.syntax.initial else {
        model
            .variables
            .values()
            .for_each(|variable| states[variable.word] |= variable.packed(variable.initial));
        return Ok(states);
    };
    let mut scratch = Vec::new();
    for (variable, filter) in model.variables.values().zip(filters(model, condition)?) {
        let mut candidates = states
            .chunks(model.words)
            .flat_map(|state| (variable.low..=variable.high).map(move |value| (state, value)))
            .peekable();
        let (mut kept, mut block) = (Vec::new(), Vec::new());
        while candidates.peek().is_some() {
            monitor.check()?;
            block.clear();
            for (state, value) in candidates.by_ref().take(LANES) {
                block.extend(state.iter().enumerate().map(|(word, bits)| {
                    if word == variable.word { bits | variable.packed(value) } else { *bits }
                }));
            }
            let emit = |_, holds: &statemill_expr::blocks::Block| {
                kept.extend(
                    block
                        .chunks(model.words)
                        .zip(holds.lanes::<i32>())
                        .filter(|(_, holds)| **holds != 0)
                        .flat_map(|(state, _)| state),
                );
            };
            Columns {
                valuations: &block,
                words: model.words,
                truths: &[],
                states: 0..block.len() / model.words,
                emit,
            }
            .run(&filter, cpu, &mut scratch);
            if !memory.allows(super::explore::bytes(model, kept.len() / model.words, 0.0)) {
                return Err(memory
                    .refusal(format!(
                        "the `init` block has reached {} candidate states",
                        kept.len() / model.words
                    ))
                    .at(&model.syntax.name));
            }
        }
        states = kept;
    }
    if states.is_empty() {
        Err(condition.place.error("no state satisfies the `init` block"))
    } else {
        Ok(states)
    }
}

/// For each variable, the parts of `condition` that use it and no later one.
fn filters(model: &Model, condition: &Expr) -> Result<Vec<Program>> {
    let (no_renaming, mut lowering) =
        (Renaming::new(), Lowering::new(model, &model.syntax.definitions));
    let truth = lowering
        .lower(&Expr { place: condition.place.clone(), shape: Shape::Bool(true) }, Kind::Bool)?;
    let (mut filters, mut parts) = (vec![truth; model.variables.len().max(1)], vec![condition]);
    while let Some(part) = parts.pop() {
        match &part.shape {
            Shape::Chain(first, rest) if rest[0].0 == "&" => {
                parts.extend(rest.iter().map(|(_, part)| part).chain([&**first]))
            }
            _ => {
                lowering.rename(&no_renaming);
                let holds = lowering.lower(part, Kind::Bool)?;
                let filter = &mut filters[lowering.last_variable.unwrap_or(0)];
                *filter = lowering.apply(*filter, Arithmetic::And, holds);
            }
        }
    }
    Ok(filters
        .into_iter()
        .map(|filter| Program::new(&lowering.builder.finish(&[filter])))
        .collect())
}
