//! The choice between elimination and iteration.
//!
//! Iteration wins where a walk mixes fast, and elimination where the graph has small cuts. So
//! iteration goes first, for as long as its bounds close fast enough to beat what elimination
//! would cost. Work is counted in operations, so every machine makes the same choice.

use statemill_runtime::Result;

use super::Solver;
use super::elimination::{Factors, Ordering};
use super::iteration::Sweeps;
use super::spreading::Spreading;
use super::system::System;
use crate::number::Number;
use crate::quantity::PROMISE;
use crate::tuning::{
    LOOKS_BEFORE_ORDERING, LOOKS_OF_GRACE, STATES_ALWAYS_ELIMINATED, SWEEPS_PER_LOOK,
};

/// Some numbers, and a bound on their relative error.
pub type Bounded<N> = (Vec<N>, f64);

pub trait Iteration<N: Number> {
    fn sweep(&mut self, solver: &Solver<N>);

    /// The best that is known so far, if anything.
    fn bounds(&mut self) -> Option<Bounded<N>>;

    /// Roughly what the error was when `bounds` last found none. It shows how fast one is coming.
    fn unproven_error(&self) -> f64 {
        f64::INFINITY
    }

    /// The part of the error that more sweeps cannot remove.
    fn rounding_error(&self) -> f64;
}

/// A system, and its factors once they have been paid for.
pub struct Equations<N> {
    pub system: System<N>,
    factors: Option<Factors<N>>,
}

impl<N: Number> Equations<N> {
    pub fn new(system: System<N>) -> Self {
        Self { system, factors: None }
    }

    /// What a walk from each member earns until it leaves, for one set of `gains` or for two in a row.
    pub fn values(&mut self, solver: &Solver<N>, gains: &[N]) -> Result<Bounded<N>> {
        let Self { system, factors } = self;
        let iterated = match gains.len() / system.len() {
            1 => iterate_or_factor(solver, system, factors, || Sweeps::<N, 3>::new(system, gains))?,
            _ => iterate_or_factor(solver, system, factors, || Sweeps::<N, 4>::new(system, gains))?,
        };
        Ok(iterated.unwrap_or_else(|| {
            let factors = factors.as_ref().expect("it was factored");
            let sets = gains.chunks(system.len()).map(|gains| factors.values(system, gains));
            let (values, errors): (Vec<_>, Vec<_>) = sets.unzip();
            (values.concat(), errors.into_iter().fold(0.0, f64::max))
        }))
    }

    /// Numbers in proportion to the visits that a walk from the member at `start` pays to each.
    pub fn visits(&mut self, solver: &Solver<N>, start: usize) -> Result<Bounded<N>> {
        let Self { system, factors } = self;
        match iterate_or_factor(solver, system, factors, || Spreading::new(system, start))? {
            Some(answer) => Ok(answer),
            None => Ok(factors.as_ref().expect("it was factored").visits(start)),
        }
    }
}

/// Returns the iteration's answer, or else leaves `factors` filled.
fn iterate_or_factor<N: Number, I: Iteration<N>>(
    solver: &Solver<N>,
    system: &System<N>,
    factors: &mut Option<Factors<N>>,
    start: impl FnOnce() -> I,
) -> Result<Option<Bounded<N>>> {
    if factors.is_some() {
        return Ok(None);
    }
    let tolerance = N::TOLERANCE
        .filter(|_| system.len() > STATES_ALWAYS_ELIMINATED && system.input_error < 1.0);
    let mut race = tolerance.map(|tolerance| Race::new(start(), system, tolerance));
    if let Some(race) = &mut race
        && race.run(solver, Some(LOOKS_BEFORE_ORDERING))?
    {
        log::info!("iteration on {} states, since its bounds closed at once", system.len());
        return Ok(race.best.take());
    }
    let ordering = Ordering::new(&system.rows);
    let obstacle = match ordering.bytes::<N>() {
        bytes if !solver.memory.allows(bytes) => Some(format!(
            "elimination needs {}, which is past the memory limit",
            statemill_runtime::memory::describe(bytes)
        )),
        _ if !solver.can_afford(ordering.operations) => {
            Some(format!("elimination needs {:.1e}", ordering.operations as f64 * N::COST as f64))
        }
        _ => None,
    };
    if let Some(race) = &mut race {
        let looks = obstacle.is_none().then(|| race.looks + ordering.operations / race.per_look);
        let is_done = race.run(solver, looks)?;
        if let Some(best) =
            race.best.take().filter(|best| is_done || looks.is_none() && best.1 < PROMISE)
        {
            let reason = obstacle.as_deref().unwrap_or("it ended before elimination would have");
            log::info!("iteration on {} states, since {reason}", system.len());
            return Ok(Some(best));
        }
    }
    if let Some(obstacle) = obstacle {
        let tried = if race.is_some() {
            "iteration has not converged"
        } else {
            "they depend on each other"
        };
        return Err(
            solver.out_of_effort(format!("on {} states {tried}, and {obstacle}", system.len()))
        );
    }
    // A large chain may have millions of small components.
    if system.len() > STATES_ALWAYS_ELIMINATED || system.len() > solver.matrix.len() / 4 {
        let reason =
            if race.is_some() { "iteration would take longer" } else { "they are few or exact" };
        log::info!("elimination on {} states, since {reason}", system.len());
    }
    drop(race);
    *factors = Some(Factors::new(solver, system, &ordering)?);
    Ok(None)
}

/// An iteration, and how fast its bounds have been closing.
struct Race<N, I> {
    iteration: I,
    tolerance: f64,
    per_look: u64,
    looks: u64,
    best: Option<Bounded<N>>,
    /// The logarithms of the last two errors.
    history: [f64; 2],
}

impl<N: Number, I: Iteration<N>> Race<N, I> {
    fn new(iteration: I, system: &System<N>, tolerance: f64) -> Self {
        let per_look = SWEEPS_PER_LOOK * system.rows.size();
        Self { iteration, tolerance, per_look, looks: 0, best: None, history: [f64::INFINITY; 2] }
    }

    /// The look at which it would end, at its latest pace.
    fn forecast(&self) -> f64 {
        let [earlier, latest] = self.history;
        let needed = (latest - libm::log(self.tolerance)) / (earlier - latest);
        if latest < earlier { self.looks as f64 + needed } else { f64::INFINITY }
    }

    /// Goes on while it can hope to end within so many `looks` in all. Returns whether it has.
    fn run(&mut self, solver: &Solver<N>, looks: Option<u64>) -> Result<bool> {
        // Bounds close in fits at first, so a long race is given an eighth of its time on trust.
        let may_go_on = |race: &Self, most: u64| {
            race.looks < most
                && (race.looks < LOOKS_OF_GRACE.max(most / 8) || race.forecast() <= most as f64)
        };
        while looks.is_none_or(|most| may_go_on(self, most)) && solver.can_afford(self.per_look) {
            for _ in 0..SWEEPS_PER_LOOK {
                solver.monitor.check()?;
                self.iteration.sweep(solver);
            }
            solver.spend(self.per_look);
            self.looks += 1;
            self.best = self.iteration.bounds();
            let error = self.best.as_ref().map_or(f64::INFINITY, |best| best.1);
            // Past the point where rounding dominates, more sweeps only make the bound worse.
            let rounding = self.iteration.rounding_error().min(PROMISE);
            if error <= self.tolerance.max(2.0 * rounding) {
                return Ok(true);
            }
            let error = if self.best.is_some() { error } else { self.iteration.unproven_error() };
            self.history = [self.history[1], libm::log(error)];
        }
        Ok(false)
    }
}
