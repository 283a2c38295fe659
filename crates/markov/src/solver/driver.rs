//! Answering a query in ever more exact numbers, until its bounds are narrow enough.

use std::borrow::Cow;
use std::sync::OnceLock;
use std::time::Duration;

use dashu_ratio::RBig;
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::{Context, Device, Error, Result, Run};

use super::Solver;
use super::query::{Gathered, Query};
use super::resources::{Limits, Resources};
use crate::number::{Fraction, Number, Overflow, Precise, TINY, Twofold, plain_fraction, sum};
use crate::quantity::{PROMISE, Quantity};
use crate::space::{MAX_EXACT_TRANSITIONS, Space, State, Time};
use crate::tuning::STATES_ALWAYS_ELIMINATED;

/// The relative error to aim for on chains of up to [`SMALL_CHAIN`] states.
const SMALL_PROMISE: f64 = 1e-9;
const SMALL_CHAIN: usize = 300;
/// A query that took more operations is not repeated just for the digits of a tiny value.
const OPERATIONS_WORTH_REPEATING: u64 = 100_000_000;
/// Nobody has asked for the fractions that settle a tie, so they get about a second.
const OPERATIONS_FOR_TIE: u64 = 20_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Accuracy {
    /// Within the promised error. Only a query that `wants_tiny` values gets their digits.
    Bounded { wants_tiny: bool },
    /// Fractions, from the numbers as they were written.
    Exact,
    /// Fractions if they come cheaply, and from a model's doubles too if those are plain ones.
    ForTie,
}

impl Accuracy {
    pub fn exact_if(exact: bool) -> Self {
        if exact { Self::Exact } else { Self::Bounded { wants_tiny: true } }
    }
}

/// Runs the solver on one space.
pub struct Driver<'a> {
    pub context: &'a Context,
    pub space: &'a Space,
    resources: Resources<'a>,
}

impl<'a> Driver<'a> {
    /// The device of `context`, which may be a GPU only if `what` a job does `has_bounds`.
    pub fn backend(context: &Context, what: &str, has_bounds: bool) -> Result<Backend> {
        if has_bounds || context.device() == Device::Reference {
            return Backend::of(context);
        }
        Backend::without_gpu(context, what)
    }

    pub fn new(context: &'a Context, space: &'a Space, backend: Backend, limits: Limits) -> Self {
        Self {
            context,
            space,
            resources: Resources { context, limits, backend, used_gpu: OnceLock::new() },
        }
    }

    pub fn on_cpu(context: &'a Context, space: &'a Space) -> Result<Self> {
        Ok(Self::new(context, space, Backend::Cpu(Cpu::of(context)?), Limits::default()))
    }

    /// The record of what really ran.
    pub fn record(&self, elapsed: Duration) -> Result<Run> {
        let backend = match (self.resources.used_gpu.get(), &self.resources.backend) {
            (Some(gpu), _) => Backend::Gpu(gpu.clone()),
            (None, Backend::Reference) => Backend::Reference,
            (None, _) => Backend::Cpu(Cpu::of(self.context)?),
        };
        Ok(backend.run(elapsed, self.space.matrix.len() as f64))
    }

    pub fn run(&self, query: &Query, roots: &[State], accuracy: Accuracy) -> Result<Vec<Quantity>> {
        let weights = match accuracy {
            Accuracy::Bounded { wants_tiny } => return self.bounded(query, roots, wants_tiny),
            _ if let Some(written) = self.space.fractions() => Cow::Borrowed(written),
            Accuracy::ForTie if let Some(plain) = plain_weights(self.space) => plain.into(),
            _ => {
                return Err(Error::input(format!(
                    "fractions need a matrix or an edge list of at most {MAX_EXACT_TRANSITIONS} entries"
                )));
            }
        };
        let limit = (accuracy == Accuracy::ForTie).then(Overflow::default);
        let weights =
            weights.iter().map(|value| Fraction { value: value.clone(), limit: limit.clone() });
        let mut solver = Solver::new(self.space, weights.collect(), &self.resources)?;
        let Some(limit) = limit else { return query.solve(&solver, roots) };
        solver.effort.max_operations = solver.effort.max_operations.min(OPERATIONS_FOR_TIE);
        let values = query.solve(&solver, roots)?;
        if limit.has_happened() {
            Err(Error::limit("the fractions grew too long"))
        } else {
            Ok(values)
        }
    }

    /// The same for `rewards` of either sign. A value is undefined where both signs are endless.
    pub fn rewards(
        &self,
        rewards: &[f64],
        gathered: Gathered,
        roots: &[State],
        accuracy: Accuracy,
    ) -> Result<Vec<Quantity>> {
        if accuracy == Accuracy::ForTie && rewards.iter().any(|&own| plain_fraction(own).is_none())
        {
            return Err(Error::input("the rewards are no plain fractions"));
        }
        let part = |sign: f64| {
            let rewards = rewards.iter().map(|reward| (sign * reward).max(0.0)).collect();
            self.run(&Query::Reward(rewards, gathered), roots, accuracy)
        };
        let gains = part(1.0)?;
        if rewards.iter().all(|&reward| reward >= 0.0) {
            return Ok(gains);
        }
        let net = |(gain, loss): (Quantity, Quantity)| match gathered {
            // As in PRISM, a hit that may not come is infinitely far away.
            Gathered::UntilHit(_) if gain.value.is_infinite() => gain,
            _ => gain.minus(&loss),
        };
        Ok(gains.into_iter().zip(part(-1.0)?).map(net).collect())
    }

    fn solver<N: Number>(&self) -> Result<Solver<'_, N>> {
        Solver::new(self.space, weights(self.space), &self.resources)
    }

    fn bounded(&self, query: &Query, roots: &[State], wants_tiny: bool) -> Result<Vec<Quantity>> {
        let aim = if self.space.matrix.len() <= SMALL_CHAIN { SMALL_PROMISE } else { PROMISE };
        let is_tiny = |result: &Quantity| result.margin <= 4.0 * TINY;
        let worst = |results: &[Quantity]| {
            let others = results.iter().filter(|result| !is_tiny(result));
            others.map(|result| result.error).fold(0.0, f64::max)
        };
        log::info!(
            "doubles first; components of up to {STATES_ALWAYS_ELIMINATED} states are eliminated, since that is quickest"
        );
        let solver = self.solver::<f64>()?;
        let mut results = query.solve(&solver, roots)?;
        let wants_tiny = wants_tiny && solver.effort.spent() <= OPERATIONS_WORTH_REPEATING;
        drop(solver);
        let is_in_range =
            results.iter().all(|result| result.value.is_finite() || result.error == 0.0);
        let refine = |results: Vec<Quantity>, better: Result<Vec<Quantity>>| match better {
            Err(error) if error.is_limit() && worst(&results) <= PROMISE => Ok(results),
            better => better,
        };
        if worst(&results) > aim && is_in_range {
            log::info!(
                "twice the digits, since doubles bound the error by only {:.0e}",
                worst(&results)
            );
            results = refine(results, query.solve(&self.solver::<Twofold>()?, roots))?;
        }
        if worst(&results) > aim || wants_tiny && results.iter().any(|result| result.error > aim) {
            log::info!("128 bits and a wide exponent, since a value is tiny or not yet bounded");
            results = refine(results, query.solve(&self.solver::<Precise>()?, roots))?;
        }
        match worst(&results) {
            error if error > PROMISE => Err(Error::limit(format!(
                "the relative error could only be bounded by {error:.1e}, not by {PROMISE:e}"
            ))
            .with_help(format!("{} gives fractions for a small chain", field("exact").on()))),
            _ => Ok(results),
        }
    }
}

/// The space's weights, in the order of its matrix.
fn weights<N: Number>(space: &Space) -> Cow<'_, [N]> {
    let matrix = &space.matrix;
    if let Some(weights) = N::from_doubles(&matrix.weights) {
        return weights.into();
    }
    if let Some(fractions) = space.fractions() {
        return fractions.iter().map(N::of_fraction).collect();
    }
    // A row of doubles only sums to 1 in a double's precision.
    let row = |state| {
        let entry = |place| N::of(matrix.weights[place]);
        let total = match space.time {
            Time::Discrete => sum(matrix.span(state), &entry),
            Time::Continuous => N::of(1.0),
        };
        matrix.span(state).map(move |place| entry(place).over(&total))
    };
    matrix.states().flat_map(row).collect()
}

/// The fractions behind a small space's doubles, if all are plain. In discrete time a row must sum
/// to just 1, and one of its weights may be what the others leave, as `1-p` is after its rounding.
fn plain_weights(Space { matrix, time, .. }: &Space) -> Option<Vec<RBig>> {
    let mut all = Vec::new();
    for state in (matrix.targets.len() <= MAX_EXACT_TRANSITIONS).then(|| matrix.states())? {
        let doubles = &matrix.weights[matrix.span(state)];
        let mut row = Vec::from_iter(doubles.iter().copied().map(plain_fraction));
        if *time == Time::Discrete {
            let rest = row.iter().flatten().fold(RBig::ONE, |rest, share| rest - share);
            match row.iter().position(Option::is_none) {
                Some(open)
                    if rest > RBig::ZERO
                        && (rest.to_f64().value() - doubles[open]).abs() <= f64::EPSILON =>
                {
                    row[open] = Some(rest);
                }
                None if rest.is_zero() => {}
                _ => return None,
            }
        }
        all.extend(row);
    }
    all.into_iter().collect()
}
