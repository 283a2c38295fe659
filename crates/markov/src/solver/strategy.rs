//! The choice between elimination and iteration.
//!
//! Iteration wins where a walk mixes fast, and elimination where the graph has small cuts. So
//! iteration goes first, for as long as it converges fast enough to beat what elimination would
//! cost. BiCGSTAB is the quickest, but loses the digits of rare events, which sweeps without any
//! subtraction keep. Work is counted in operations, so every machine makes the same choice.

use statemill_runtime::Result;

use super::elimination::{Factors, Ordering};
use super::iteration::Iteration;
use super::iteration::spreading::Spreading;
use super::iteration::sweeps::Sweeps;
use super::krylov;
use super::system::{Bounded, System};
use crate::number::Number;
use crate::solver::resources::Effort;
use crate::tuning::{
    LOOKS_BEFORE_ORDERING, LOOKS_OF_GRACE, STATES_ALWAYS_ELIMINATED, STATES_FOR_KRYLOV,
    SWEEPS_PER_LOOK,
};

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
    pub fn values(&mut self, effort: &Effort, gains: &[N]) -> Result<Bounded<N>> {
        let Self { system, factors } = self;
        if factors.is_none()
            && gains.len() == system.len()
            && suits_krylov::<N>(system.len())
            && let Some(answer) = krylov::host::totals(effort, system, gains)?
        {
            return Ok(answer);
        }
        let iterated = match gains.len() / system.len() {
            1 => iterate_or_factor(effort, system, factors, || Sweeps::<N, 3>::new(system, gains))?,
            _ => iterate_or_factor(effort, system, factors, || Sweeps::<N, 4>::new(system, gains))?,
        };
        Ok(iterated.unwrap_or_else(|| {
            let factors = factors.as_ref().expect("it was factored");
            let sets = gains.chunks(system.len()).map(|gains| factors.values(system, gains));
            let (values, errors): (Vec<_>, Vec<_>) = sets.unzip();
            (values.concat(), errors.into_iter().fold(0.0, f64::max))
        }))
    }

    /// Numbers in proportion to the visits that a walk from the member at `start` pays to each.
    pub fn visits(&mut self, effort: &Effort, start: usize) -> Result<Bounded<N>> {
        let Self { system, factors } = self;
        match iterate_or_factor(effort, system, factors, || Spreading::new(system, start))? {
            Some(answer) => Ok(answer),
            None => Ok(factors.as_ref().expect("it was factored").visits(start)),
        }
    }
}

pub fn suits_krylov<N: Number>(states: usize) -> bool {
    N::COST == 1 && states >= STATES_FOR_KRYLOV
}

/// Whether about so many more `sweeps` of BiCGSTAB are the quickest way to an answer.
pub fn allows_krylov<N: Number>(effort: &Effort, system: &System<N>, sweeps: f64) -> bool {
    let costs_more = |ordering: &Ordering| {
        sweeps <= (ordering.operations / system.rows.size()) as f64
            || obstacle::<N>(effort, ordering).is_some()
    };
    let is_quick = sweeps <= (LOOKS_BEFORE_ORDERING * SWEEPS_PER_LOOK) as f64;
    effort.can_afford(system.rows.size()) && (is_quick || system.orderings().any(costs_more))
}

/// What forbids elimination in this order, if anything does.
fn obstacle<N: Number>(effort: &Effort, ordering: &Ordering) -> Option<String> {
    match ordering.bytes::<N>() {
        bytes if !effort.memory.allows(bytes) => Some(format!(
            "elimination needs at least {}, which is past the memory limit",
            statemill_runtime::memory::describe(bytes)
        )),
        _ if !effort.can_afford(ordering.operations) => Some(format!(
            "elimination needs at least {:.1e}",
            ordering.operations as f64 * N::COST as f64
        )),
        _ => None,
    }
}

/// Returns the iteration's answer, or else leaves `factors` filled.
fn iterate_or_factor<N: Number, I: Iteration<N>>(
    effort: &Effort,
    system: &System<N>,
    factors: &mut Option<Factors<N>>,
    start: impl FnOnce() -> I,
) -> Result<Option<Bounded<N>>> {
    if factors.is_some() {
        return Ok(None);
    }
    let tolerance = N::TOLERANCE
        .map(|_| effort.tolerance::<N>())
        .filter(|_| system.len() > STATES_ALWAYS_ELIMINATED && system.input_error < 1.0);
    let mut race = tolerance.map(|tolerance| Race::new(start(), system, tolerance));
    if let Some(race) = &mut race
        && race.run(effort, Some(LOOKS_BEFORE_ORDERING))?
    {
        log::info!("iteration on {} states, since its bounds closed at once", system.len());
        return Ok(race.best.take());
    }
    let looks_before = race.as_ref().map_or(0, |race| race.looks);
    for ordering in system.orderings() {
        let obstacle = obstacle::<N>(effort, ordering);
        if let Some(race) = &mut race {
            let looks =
                obstacle.is_none().then(|| looks_before + ordering.operations / race.per_look);
            let is_done = race.run(effort, looks)?;
            if let Some(best) =
                race.best.take_if(|best| is_done || looks.is_none() && best.1 < effort.promise)
            {
                let reason =
                    obstacle.as_deref().unwrap_or("it ended before elimination would have");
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
                effort.out_of_effort(format!("on {} states {tried}, and {obstacle}", system.len()))
            );
        }
    }
    // A large chain may have millions of small components.
    if system.len() > STATES_ALWAYS_ELIMINATED {
        let reason = if race.is_some() {
            "iteration would take longer"
        } else {
            "the numbers are fractions"
        };
        log::info!("elimination on {} states, since {reason}", system.len());
    }
    drop(race);
    let ordering = system.orderings().last().expect("there is one of all the members");
    *factors = Some(Factors::new(effort, system, ordering)?);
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
    fn run(&mut self, effort: &Effort, looks: Option<u64>) -> Result<bool> {
        // Bounds close in fits at first, so a long race is given an eighth of its time on trust.
        let may_go_on = |race: &Self, most: u64| {
            race.looks < most
                && (race.looks < LOOKS_OF_GRACE.max(most / 8) || race.forecast() <= most as f64)
        };
        while looks.is_none_or(|most| may_go_on(self, most)) && effort.can_afford(self.per_look) {
            for _ in 0..SWEEPS_PER_LOOK {
                effort.monitor.check()?;
                self.iteration.sweep(effort);
            }
            effort.spend(self.per_look);
            self.looks += 1;
            self.best = self.iteration.bounds();
            let error = self.best.as_ref().map_or(f64::INFINITY, |best| best.1);
            // Past the point where rounding dominates, more sweeps only make the bound worse.
            let rounding = self.iteration.rounding_error().min(effort.promise);
            if error <= self.tolerance.max(2.0 * rounding) {
                return Ok(true);
            }
            let error = if self.best.is_some() { error } else { self.iteration.unproven_error() };
            self.history = [self.history[1], libm::log(error)];
        }
        Ok(false)
    }
}
