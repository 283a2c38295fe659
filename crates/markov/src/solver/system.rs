//! The equations of one strongly connected component, and the choice of a method for them.

use statemill_runtime::{Error, Result};

use super::Solver;
use super::elimination::{Elimination, Keep};
use super::iteration::Iteration;
use super::number::{Number, sum};
use crate::chain::State;

/// Elimination gets this many operations, and a few for each transition, before iteration has a turn.
const FIRST_TURN: u64 = 1_000_000;
/// An operation of iteration is about this much cheaper.
const ITERATION_DISCOUNT: u64 = 16;

/// Each member's value is its `gain`, plus its row times the members' values.
pub struct System<N> {
    /// The transitions between different members, by their places.
    pub rows: Vec<Vec<(u32, N)>>,
    /// The probability of leaving the component.
    pub exits: Vec<N>,
    pub gains: Vec<N>,
}

impl<N: Number> System<N> {
    /// `values` holds the members' own gains, and the values of the states that they lead to.
    /// `places` is `u32::MAX` everywhere, before and after.
    pub fn new(solver: &Solver<N>, members: &[State], values: &[N], places: &mut [u32]) -> Self {
        (0..).zip(members).for_each(|(place, &member)| places[member as usize] = place);
        let mut system = Self { rows: Vec::new(), exits: Vec::new(), gains: Vec::new() };
        let (targets, probabilities) = (&solver.matrix.targets, &solver.probabilities);
        for &member in members {
            let onward = solver.matrix.span(member).filter(|&entry| targets[entry] != member);
            let (outward, inward): (Vec<_>, Vec<_>) =
                onward.partition(|&entry| places[targets[entry] as usize] == u32::MAX);
            let earned = sum(0..outward.len(), &|place| {
                probabilities[outward[place]].times(&values[targets[outward[place]] as usize])
            });
            system.gains.push(values[member as usize].plus(&earned));
            system
                .exits
                .push(sum(0..outward.len(), &|place| probabilities[outward[place]].clone()));
            system.rows.push(
                inward
                    .iter()
                    .map(|&entry| (places[targets[entry] as usize], probabilities[entry].clone()))
                    .collect(),
            );
        }
        members.iter().for_each(|&member| places[member as usize] = u32::MAX);
        system
    }

    pub fn transitions(&self) -> u64 {
        self.rows.iter().map(|row| row.len() as u64).sum()
    }

    /// The members' values, and a bound on their relative error.
    ///
    /// Which method is quicker cannot be foreseen, so they take turns of growing length. The turns
    /// are counted in operations, so every machine ends with the same one.
    pub fn solve(&self, solver: &Solver<N>) -> Result<(Vec<N>, f64)> {
        let mut elimination = Elimination::new(self, Keep::Rows, solver);
        let (mut iteration, mut turn) = (None, FIRST_TURN + 2 * self.transitions());
        loop {
            match elimination.as_mut().map(|elimination| elimination.advance(solver, turn)) {
                Ok(Ok(true)) => return elimination.map(Elimination::values),
                Ok(Err(error)) => elimination = Err(error),
                _ => {}
            }
            let Some(tolerance) = N::TOLERANCE else {
                elimination.as_ref().map_err(Error::clone)?;
                solver
                    .check_effort(|| format!("{} states depend on each other", self.rows.len()))?;
                continue;
            };
            let iteration = iteration.get_or_insert_with(|| Iteration::new(self));
            if let Some(answer) = iteration.advance(solver, turn * ITERATION_DISCOUNT, tolerance)? {
                return Ok(answer);
            }
            let obstacle = || {
                elimination
                    .as_ref()
                    .err()
                    .map_or("elimination has not ended".into(), Error::to_string)
            };
            if let Err(error) = solver.check_effort(|| {
                format!(
                    "iteration on {} states has not converged, and {}",
                    self.rows.len(),
                    obstacle()
                )
            }) {
                return iteration
                    .bounds()
                    .filter(|&(_, error)| error < super::PROMISE)
                    .ok_or(error);
            }
            turn += turn / 2;
        }
    }
}
