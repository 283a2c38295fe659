//! The one state that a model's trials start in, found without listing the others.

use statemill_expr::ranges::{Range, Ranges};
use statemill_expr::tree::{Arithmetic, Builder, Id};
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Error, Result};

use crate::model::Model;
use crate::model::syntax::{Definitions, Expr, Kind};

/// The search gives up after looking at about this many nodes, which takes a second or two.
const MAX_WORK: usize = 20_000_000;

/// The values of the variables. Those that `given` does not mention start as the model says.
pub fn start(
    model: &Model,
    definitions: &Definitions,
    given: Option<&Expr>,
    monitor: Monitor,
) -> Result<Vec<i64>> {
    let mut lowering = model.lowering(definitions).direct();
    let mut condition = lowering.flag(1);
    let mut is_given = vec![false; model.variables.len()];
    if let Some(given) = given {
        condition = lowering.lower(given, Kind::Bool)?.id;
        lowering.builder.finish(&[condition]).columns().for_each(|column| is_given[column] = true);
    }
    for part in model.syntax.initial.iter().flat_map(Expr::conjuncts) {
        let holds = lowering.lower(part, Kind::Bool)?.id;
        let is_open = |column: usize| !is_given[column];
        if given.is_none() || lowering.builder.finish(&[holds]).columns().any(is_open) {
            condition = lowering.apply(condition, Arithmetic::And, holds);
        }
    }
    let mut candidates =
        Vec::from_iter(model.variables.values().zip(is_given).map(|(variable, is_given)| {
            match is_given || model.syntax.initial.is_some() {
                true => Range::new(variable.low, variable.high),
                false => Range::new(variable.initial, variable.initial),
            }
        }));
    let variables = Vec::from_iter((0..candidates.len()).map(|number| lowering.variable(number)));
    let builder = &lowering.builder;
    let mut ranges = Ranges::new(candidates.iter().copied());
    let facts = ranges.facts(builder, condition);
    for (range, variable) in candidates.iter_mut().zip(variables) {
        *range = ranges.given(builder, variable, &facts);
    }
    let source = if given.is_some() { field("start").to_string() } else { "`init`".into() };
    let refuse = |why: String| {
        let help = format!("give each variable its value, as in {}", field("start").is("x=0&y=1"));
        Err(Error::input(format!("{source} {why}")).at(&model.syntax.name).with_help(help))
    };
    match search(builder, condition, candidates, monitor)?.as_deref() {
        Some([state]) => Ok(state.clone()),
        Some([]) => refuse("allows no state to start in".into()),
        Some([first, second, ..]) => {
            let differing = first.iter().zip(second).position(|(a, b)| a != b).unwrap_or_default();
            let name = model.variables.keys().nth(differing).expect("the states differ");
            refuse(format!("allows several states, which differ in {name}; a trial needs one"))
        }
        None => refuse("is too hard to solve for the state to start in".into()),
    }
}

/// Up to two states that satisfy `condition`, found by halving the `candidates`.
fn search(
    builder: &Builder,
    condition: Id,
    candidates: Vec<Range>,
    monitor: Monitor,
) -> Result<Option<Vec<Vec<i64>>>> {
    let mut found = Vec::new();
    let mut looks = MAX_WORK / builder.size();
    let mut pending = vec![candidates];
    while let Some(mut lower) = pending.pop().filter(|_| found.len() < 2) {
        monitor.check()?;
        let Some(fewer) = looks.checked_sub(1) else { return Ok(None) };
        looks = fewer;
        if lower.iter().any(|range| range.low > range.high) {
            continue;
        }
        let Some(open) = lower.iter().position(|range| range.low < range.high) else {
            let state = Vec::from_iter(lower.iter().map(|range| range.low as i64));
            let holds = builder.evaluate(bytemuck::cast_slice(&state))[condition].to_bits() != 0;
            found.extend(holds.then_some(state));
            continue;
        };
        match Ranges::new(lower.iter().copied()).of(builder, condition).point() {
            Some(0) => continue,
            // Two of these will do.
            Some(_) => lower[open + 1..].iter_mut().for_each(|range| range.high = range.low),
            None => {}
        }
        let mut upper = lower.clone();
        lower[open].high = (lower[open].low + lower[open].high).div_euclid(2);
        upper[open].low = lower[open].high + 1;
        pending.extend([upper, lower]);
    }
    Ok(Some(found))
}
