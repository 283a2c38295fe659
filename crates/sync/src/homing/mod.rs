//! Inputs whose outputs tell which state a machine ends in.

mod greedy;
mod pairs;
mod shortest;
mod uncertainty;

use statemill_runtime::Result;

use self::greedy::Outcome;
use self::uncertainty::{Machine, distinct_letters, is_settled};
use crate::automaton::{Automaton, Outputs};
use crate::budget::{Budget, Halt};
use crate::findings::Findings;

/// A shortest homing sequence or, at a limit, a greedy one.
pub fn search(
    automaton: &Automaton,
    outputs: &Outputs,
    from: &[u32],
    budget: &Budget,
) -> Result<Findings> {
    let machine = Machine { automaton, outputs, letters: &distinct_letters(automaton, outputs) };
    let uncertainty = machine.at_start(from);
    if is_settled(&uncertainty) {
        return Ok(Findings { word: Some(Vec::new()), ..Findings::default() });
    }
    let mut findings = Findings::default();
    match greedy::settle(machine, uncertainty.clone(), budget.monitor)? {
        Outcome::Word(word) => findings.word = Some(word),
        // From a subset, the greedy search may only have taken a wrong turn.
        Outcome::Inseparable if from.len() == machine.automaton.states() => {
            return Ok(Findings { is_impossible: true, ..findings });
        }
        Outcome::Inseparable | Outcome::Stuck => {}
    }
    match shortest::settle(machine, &uncertainty, budget, &mut findings) {
        Ok(()) => {}
        Err(Halt::Stopped(stop)) => findings.stopped = Some(stop),
        Err(Halt::Failed(error)) => return Err(error),
    }
    Ok(findings)
}
