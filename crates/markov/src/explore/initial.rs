//! The states that a model starts in.

use statemill_expr::Expression;
use statemill_expr::blocks::{Block, LANES, Program};
use statemill_expr::tree::Arithmetic;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Result, memory};

use super::columns::Columns;
use crate::model::Model;
use crate::model::lower::Faults;
use crate::model::syntax::{Expr, Kind};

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
    let variables = &model.variables;
    let words = variables.words;
    let Some(condition) = &model.syntax.initial else {
        return Ok(
            variables.pack(&Vec::from_iter(variables.values().map(|variable| variable.initial)))
        );
    };
    let mut states = vec![0; words];
    let mut scratch = Vec::new();
    let (filters, whole, faults) = filters(model, condition)?;
    for (variable, filter) in model.variables.values().zip(filters) {
        let mut candidates = states
            .chunks(words)
            .flat_map(|state| (variable.low..=variable.high).map(move |value| (state, value)))
            .peekable();
        let mut kept = Vec::new();
        let mut block = Vec::new();
        while candidates.peek().is_some() {
            monitor.check()?;
            block.clear();
            for (state, value) in candidates.by_ref().take(LANES) {
                block.extend(state.iter().enumerate().map(|(word, bits)| {
                    if word == variable.word { bits | variable.packed(value) } else { *bits }
                }));
            }
            let emit = |_, holds: &Block| {
                kept.extend(
                    block
                        .chunks(words)
                        .zip(holds.lanes::<i32>())
                        .filter(|(_, holds)| **holds != 0)
                        .flat_map(|(state, _)| state),
                );
            };
            Columns {
                valuations: &block,
                words,
                truths: &[],
                actions: &[],
                states: 0..block.len() / words,
                emit,
            }
            .run(&filter, cpu, &mut scratch);
            if !memory.allows(crate::space::resident::bytes(
                &model.variables,
                kept.len() / words,
                0.0,
            )) {
                return Err(memory
                    .refusal(format!(
                        "the `init` block has reached {} candidate states",
                        kept.len() / words
                    ))
                    .at(&model.syntax.name));
            }
        }
        states = kept;
    }
    for state in states.chunks(words) {
        let fault = whole.iter().flat_map(|fault| fault.evaluate_all(state)).next();
        faults
            .check(fault.map_or(0, |code| code.to_bits() as i32), || variables.describe(state))?;
    }
    if states.is_empty() {
        Err(condition.place.error("no state satisfies the `init` block"))
    } else {
        Ok(states)
    }
}

/// For each variable, the parts of `condition` that use it and no later one. A part that has no
/// value weeds nothing out, so the fault of the whole comes too.
fn filters(model: &Model, condition: &Expr) -> Result<(Vec<Program>, Option<Expression>, Faults)> {
    let mut lowering = model.lowering(&model.syntax.definitions);
    let truth = lowering.flag(1);
    let mut filters = vec![truth; model.variables.len().max(1)];
    for part in condition.conjuncts() {
        lowering.restart();
        let term = lowering.lower(part, Kind::Bool)?;
        let holds =
            term.fault.map_or(term.id, |fault| lowering.builder.conditional(fault, truth, term.id));
        let filter = &mut filters[lowering.last_variable.unwrap_or(0)];
        *filter = lowering.apply(*filter, Arithmetic::And, holds);
    }
    let fault = lowering.lower(condition, Kind::Bool)?.fault;
    let builder = &lowering.builder;
    let programs = filters.into_iter().map(|filter| Program::new(&builder.finish(&[filter])));
    Ok((programs.collect(), fault.map(|fault| builder.finish(&[fault])), lowering.faults))
}
