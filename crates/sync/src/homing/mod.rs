//! Inputs whose outputs tell which state a machine ends in.

mod greedy;
mod shortest;
mod uncertainty;

use statemill_runtime::Result;

use self::greedy::Outcome;
pub use self::uncertainty::Machine;
use crate::budget::{Budget, Halt};
use crate::findings::Findings;

/// The first shortest homing sequence or, at a limit, a greedy one.
pub fn search(machine: Machine, from: &[u32], budget: &Budget) -> Result<Findings> {
    let uncertainty = machine.at_start(from);
    let mut findings = Findings::default();
    match greedy::settle(machine, uncertainty.clone(), budget.monitor)? {
        Outcome::Word(word) => findings.word = Some(word),
        // From a subset, the greedy search may only have taken a wrong turn.
        Outcome::Inseparable if from.len() == machine.automaton.states() => {
            return Ok(Findings { is_impossible: true, ..findings });
        }
        Outcome::Inseparable | Outcome::Stuck => {}
    }
    match shortest::settle(machine, uncertainty, budget, &mut findings.lower_bound) {
        Ok(word) => {
            findings.is_impossible = word.is_none();
            findings.word = word;
        }
        Err(Halt::Stopped(stop)) => findings.stopped = Some(stop),
        Err(Halt::Failed(error)) => return Err(error),
    }
    Ok(findings)
}
