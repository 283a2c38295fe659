//! Answering a query in ever more exact numbers, until its bounds are narrow enough.

use std::borrow::Cow;
use std::cell::RefCell;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dashu_ratio::RBig;
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::offload::Offload;
use statemill_runtime::{Context, Error, Result, Run, memory};

use super::card::Card;
use super::digits::Digits;
use super::query::{Gathered, Query, Wanted};
use super::resources::{Effort, Limits, Resources};
use super::{MAY_HIT, MAY_MISS, Solver, Until, process};
use crate::number::{Fraction, Number, Overflow, Precise, TINY, Twofold, plain_fraction, sum};
use crate::property::Optimum;
use crate::quantity::Quantity;
use crate::space::card::CardRows;
use crate::space::{Held, MAX_EXACT_TRANSITIONS, Plan, Space, State, Time};
use crate::tuning::{
    ROOTS_FOR_CARD, SECONDS_PER_TRANSITION, STATES_ALWAYS_ELIMINATED, TRANSITIONS_FOR_CARD,
    TRANSITIONS_PER_LEVEL_FOR_CARD,
};

/// The relative error to aim for on chains of up to [`SMALL_CHAIN`] states.
const SMALL_PROMISE: f64 = 1e-9;
const SMALL_CHAIN: usize = 300;
/// A query that took more operations is not repeated just for the digits of a tiny value.
const OPERATIONS_WORTH_REPEATING: u64 = 100_000_000;
/// Nobody has asked for the fractions that settle a tie, so they get about a second.
const OPERATIONS_FOR_TIE: u64 = 20_000_000;
/// Without fractions, a tie gets this relative error.
const AIM_FOR_TIE: f64 = 1e-11;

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
    pub held: Held<'a>,
    resources: Arc<Resources<'a>>,
    /// If policies are wanted, that of the latest value.
    pub plan: Option<RefCell<Plan>>,
}

/// Some values, and the policy that achieves them if one was wanted.
type Found = (Vec<Quantity>, Option<Plan>);

impl<'a> Driver<'a> {
    pub fn new(
        context: &'a Context,
        space: impl Into<Held<'a>>,
        backend: Backend,
        limits: Limits,
    ) -> Self {
        let resources = Resources { context, limits, backend, used_gpu: OnceLock::new() }.into();
        Self { context, held: space.into(), resources, plan: None }
    }

    pub fn on_cpu(context: &'a Context, space: &'a Space) -> Result<Self> {
        Ok(Self::new(context, space, Backend::Cpu(Cpu::of(context)?), Limits::default()))
    }

    /// One for another `space`, with the same device and limits.
    pub fn on<'b>(&'b self, space: &'b Space) -> Driver<'b> {
        Driver {
            context: self.context,
            held: space.into(),
            resources: self.resources.clone(),
            plan: None,
        }
    }

    /// The space on the host, where it is copied if need be.
    pub fn space(&self) -> Result<&'a Space> {
        self.held.host(self.context)
    }

    pub fn memory(&self) -> memory::Limit {
        memory::Limit::new(self.resources.limits.max_memory)
    }

    pub fn precision(&self) -> f64 {
        self.resources.limits.precision
    }

    /// The record of what really ran.
    pub fn record(&self, elapsed: Duration) -> Result<Run> {
        let backend = match (self.resources.used_gpu.get(), &self.resources.backend) {
            _ if let Held::Card(resident) = self.held => Backend::Gpu(resident.rows.gpu.clone()),
            (Some(gpu), _) => Backend::Gpu(gpu.clone()),
            (None, Backend::Reference) => Backend::Reference,
            (None, _) => Backend::Cpu(Cpu::of(self.context)?),
        };
        Ok(backend.run(elapsed, self.held.len() as f64))
    }

    /// 0, 1, or 1/2 for anything between them, from the graph alone. The `path` has no bounds.
    pub fn qualitatively(
        &self,
        path: &Until,
        optimum: Optimum,
        roots: &[State],
    ) -> Result<Vec<Quantity>> {
        let on_card = match self.held.nearest() {
            Held::Card(_) => self.on_card(0.0, |card| card.flags(path, optimum))?,
            Held::Host(_) => None,
        };
        let flags = match on_card {
            Some(flags) => flags,
            None if self.held.is_process() => {
                process::endings(self.space()?.graph(), Monitor::of(self.context), path, optimum)?
            }
            None => path.outlook(&self.space()?.matrix, roots).flags,
        };
        let value = |&root: &State| match flags[root as usize] {
            MAY_HIT => 1.0,
            MAY_MISS => 0.0,
            _ => 0.5,
        };
        Ok(roots.iter().map(value).map(Quantity::certain).collect())
    }

    /// The values of a chain.
    pub fn run(&self, query: &Query, roots: &[State], accuracy: Accuracy) -> Result<Vec<Quantity>> {
        self.optimize(query, Optimum::Max, roots, accuracy)
    }

    /// The values under an optimal policy, which for a chain are its only ones.
    pub fn optimize(
        &self,
        query: &Query,
        optimum: Optimum,
        roots: &[State],
        accuracy: Accuracy,
    ) -> Result<Vec<Quantity>> {
        let wanted = Wanted { roots, optimum, wants_plan: self.plan.is_some() };
        let (values, plan) = match accuracy {
            Accuracy::Bounded { wants_tiny } if self.is_rounded(query, roots) => {
                self.rounded(query, wanted, wants_tiny)?
            }
            Accuracy::Bounded { wants_tiny } => {
                let small = if self.held.len() <= SMALL_CHAIN { SMALL_PROMISE } else { 1.0 };
                self.bounded(query, wanted, self.precision().min(small), wants_tiny)?
            }
            _ if let Some(written) = self.space()?.fractions() => {
                self.exactly(query, wanted, written, accuracy == Accuracy::ForTie)?
            }
            Accuracy::ForTie if let Some(plain) = plain_weights(self.space()?) => {
                self.exactly(query, wanted, &plain, true)?
            }
            Accuracy::ForTie => self.bounded(query, wanted, AIM_FOR_TIE, false)?,
            Accuracy::Exact => {
                return Err(Error::input(format!(
                    "fractions take at most {MAX_EXACT_TRANSITIONS} transitions"
                )));
            }
        };
        if let (Some(kept), Some(plan)) = (&self.plan, plan) {
            kept.replace(plan);
        }
        Ok(values)
    }

    /// The same for `rewards` of either sign, of which each row has one. A value is undefined where
    /// both signs are endless.
    pub fn rewards(
        &self,
        rewards: &[f64],
        gathered: Gathered,
        optimum: Optimum,
        roots: &[State],
        mut accuracy: Accuracy,
    ) -> Result<Vec<Quantity>> {
        let is_small = rewards.len() <= MAX_EXACT_TRANSITIONS;
        if accuracy == Accuracy::ForTie
            && is_small
            && rewards.iter().any(|&own| plain_fraction(own).is_none())
        {
            return Err(Error::input("the rewards are no plain fractions"));
        }
        let least = rewards.iter().copied().filter(|&own| own < 0.0).fold(0.0, f64::min);
        if least < 0.0 && self.is_large() && accuracy != Accuracy::Exact {
            // The digits of the parts would be too few for their difference.
            accuracy = Accuracy::ForTie;
        }
        let run = |rewards: &[f64], raised_by| {
            self.optimize(&Query::Reward { rewards, raised_by, gathered }, optimum, roots, accuracy)
        };
        if least == 0.0 {
            return run(rewards, 0.0);
        }
        if self.held.is_process() {
            // What all steps earn alike does not change which policy is the best.
            let steps = match gathered {
                Gathered::During(spans) => {
                    Vec::from_iter(spans.iter().map(|own| RBig::from(own.steps())))
                }
                Gathered::At(spans) => vec![RBig::ONE; spans.len()],
                Gathered::Discounted(factor) => vec![RBig::ONE / (RBig::ONE - factor)],
                Gathered::LongRun => vec![RBig::ONE],
                Gathered::UntilHit(_) | Gathered::ForEver => return Err(endless_losses()),
            };
            let net = |(place, raised): (usize, Quantity)| {
                let added =
                    Quantity::fraction(&steps[place / roots.len()] * Fraction::of(-least).value);
                raised.minus(&if raised.is_fraction() { added } else { added.into_double() })
            };
            return Ok(run(rewards, -least)?.into_iter().enumerate().map(net).collect());
        }
        let part =
            |sign: f64| run(&Vec::from_iter(rewards.iter().map(|own| (sign * own).max(0.0))), 0.0);
        let net = |(gain, loss): (Quantity, Quantity)| match gathered {
            // As in PRISM, a hit that may not come is infinitely far away.
            Gathered::UntilHit(_) if gain.value.is_infinite() => gain,
            _ => gain.minus(&loss),
        };
        Ok(part(1.0)?.into_iter().zip(part(-1.0)?).map(net).collect())
    }

    fn is_large(&self) -> bool {
        self.held.transitions() >= TRANSITIONS_FOR_CARD
    }

    /// Whether a GPU would solve it by its own methods, so that every device rounds the values.
    fn is_rounded(&self, query: &Query, roots: &[State]) -> bool {
        let suits_card = match query {
            Query::Until(path) => path.is_unbounded(),
            Query::Reward { gathered: Gathered::UntilHit(_), .. } => true,
            Query::LongRun(_) | Query::Reward { gathered: Gathered::LongRun, .. } => {
                !self.held.is_process()
            }
            _ => false,
        };
        suits_card && self.is_large() && roots.len() <= ROOTS_FOR_CARD
    }

    /// What a GPU makes of `work`, if the space is there or should go there, and it succeeds. A
    /// core would need so many `seconds` for each transition.
    fn on_card<T>(&self, seconds: f64, work: impl FnOnce(&Card) -> Result<T>) -> Result<Option<T>> {
        let effort = Effort::new(&self.resources, 1, self.precision())?;
        let run = |rows: &CardRows| {
            if rows.entries < TRANSITIONS_PER_LEVEL_FOR_CARD * rows.level_ends.len() {
                return Err(Error::limit("its levels are narrow"));
            }
            let found = work(&Card::new(rows, &effort))?;
            self.resources.used_gpu.get_or_init(|| rows.gpu.clone());
            Ok(found)
        };
        let outcome = match self.held {
            Held::Card(resident) => run(&resident.rows).map(Some),
            Held::Host(space) => {
                let asked = match &self.resources.backend {
                    Backend::Gpu(gpu) => Some(gpu.clone()),
                    _ => None,
                };
                let speed = (effort.cpu.threads() as f64).sqrt();
                let mut offload = Offload::new(self.context, asked);
                offload.move_if_faster(
                    self.context,
                    seconds * space.transitions() as f64 / speed,
                    Ok,
                );
                offload.attempt(self.context, |gpu| run(&CardRows::upload(gpu, space)?))
            }
        };
        match outcome {
            Err(error) if error.is_limit() => {
                log::info!("the GPU leaves this to the CPU: {}", error.unspelled());
                Ok(None)
            }
            outcome => outcome,
        }
    }

    fn rounded(&self, query: &Query, wanted: Wanted, wants_tiny: bool) -> Result<Found> {
        let is_long_run =
            matches!(query, Query::LongRun(_) | Query::Reward { gathered: Gathered::LongRun, .. });
        let seconds = SECONDS_PER_TRANSITION[usize::from(is_long_run)];
        if !wanted.wants_plan
            && let Some(values) = self.on_card(seconds, |card| card.solve(query, wanted))?
        {
            return Ok((values, None));
        }
        let digits = Digits::for_precision(self.precision());
        let is_probability = !matches!(query, Query::Reward { .. });
        let mut aim = self.precision();
        loop {
            let (values, plan) = self.bounded(query, wanted, aim, wants_tiny)?;
            let rounded = values.iter().map(|value| digits.round(value, is_probability));
            if let Some(rounded) = rounded.collect() {
                return Ok((rounded, plan));
            }
            let reached = crate::quantity::worst_error(&values);
            if reached > aim || reached < 1e-14 {
                return Ok((values, plan));
            }
            log::info!("a narrower bound, since the last digit of a value is open");
            aim /= 100.0;
        }
    }

    fn solver<'s, N: Number>(&'s self, weights: Cow<'s, [N]>, aim: f64) -> Result<Solver<'s, N>> {
        let effort = Effort::new(&self.resources, N::COST, aim)?;
        let space = self.space()?;
        let solver = Solver::new(&space.matrix, space.time, weights, effort);
        Ok(Solver { choices: space.graph().choices, ..solver })
    }

    /// Fractions that `are_limited` get about a second.
    fn exactly(
        &self,
        query: &Query,
        wanted: Wanted,
        weights: &[RBig],
        are_limited: bool,
    ) -> Result<Found> {
        let limit = are_limited.then(Overflow::default);
        let weights =
            weights.iter().map(|value| Fraction { value: value.clone(), limit: limit.clone() });
        let mut solver = self.solver(weights.collect(), 0.0)?;
        let Some(limit) = limit else { return query.solve(&solver, wanted) };
        solver.effort.max_operations = solver.effort.max_operations.min(OPERATIONS_FOR_TIE);
        let found = query.solve(&solver, wanted)?;
        if limit.has_happened() {
            Err(Error::limit("the fractions grew too long"))
        } else {
            Ok(found)
        }
    }

    /// The values in one kind of number, and the operations that they took.
    fn attempt<N: Number>(&self, query: &Query, wanted: Wanted, aim: f64) -> Result<(Found, u64)> {
        // A raised reward is about to lose what it was raised by.
        let is_raised = matches!(query, Query::Reward { raised_by: 1e-300.., .. });
        let mut solver =
            self.solver::<N>(weights(self.space()?), if is_raised { aim / 1e3 } else { aim })?;
        if self.is_rounded(query, wanted.roots) {
            solver.effort.digits = Some(Digits::for_precision(self.precision()));
        }
        Ok((query.solve(&solver, wanted)?, solver.effort.spent()))
    }

    /// Values within the precision, and within the `aim` if that can be had.
    fn bounded(&self, query: &Query, wanted: Wanted, aim: f64, wants_tiny: bool) -> Result<Found> {
        let is_tiny = |result: &Quantity| result.margin <= 4.0 * TINY;
        let worst = |(results, _): &Found| {
            let others = results.iter().filter(|result| !is_tiny(result));
            others.map(|result| result.error).fold(0.0, f64::max)
        };
        log::info!(
            "doubles first; components of up to {STATES_ALWAYS_ELIMINATED} states are eliminated, since that is quickest"
        );
        let (mut found, spent) = self.attempt::<f64>(query, wanted, aim)?;
        let wants_tiny = wants_tiny && spent <= OPERATIONS_WORTH_REPEATING;
        let is_in_range = found.0.iter().all(|own| own.value.is_finite() || own.error == 0.0);
        let precision = self.precision();
        let refine = |found: Found, better: Result<(Found, u64)>| match better {
            Err(error) if error.is_limit() && worst(&found) <= precision => Ok(found),
            better => better.map(|(better, _)| better),
        };
        // Nobody has asked for an aim below the precision, so a large space is not solved again and again for it.
        let enough =
            if spent > OPERATIONS_WORTH_REPEATING && aim == AIM_FOR_TIE { precision } else { aim };
        if worst(&found) > enough && is_in_range {
            log::info!(
                "twice the digits, since doubles bound the error by only {:.0e}",
                worst(&found)
            );
            found = refine(found, self.attempt::<Twofold>(query, wanted, aim))?;
        }
        if worst(&found) > enough || wants_tiny && found.0.iter().any(|result| result.error > aim) {
            log::info!("128 bits and a wide exponent, since a value is tiny or not yet bounded");
            found = refine(found, self.attempt::<Precise>(query, wanted, aim))?;
        }
        let transitions = self.held.transitions();
        if worst(&found) > aim && self.held.is_process() && transitions <= MAX_EXACT_TRANSITIONS {
            log::info!("fractions, since no rounded numbers tell the policies apart");
            // Each value is a ratio of polynomials that have one factor from each row.
            let error = 4.0 * (transitions + 1) as f64 * f64::EPSILON;
            let in_doubles = |((values, plan), spent): (Found, u64)| {
                let double = |own: &Quantity| {
                    if own.value.is_normal() {
                        Quantity::within_share(own.value, error)
                    } else {
                        own.clone().into_double()
                    }
                };
                ((values.iter().map(double).collect(), plan), spent)
            };
            found = refine(found, self.attempt::<Fraction>(query, wanted, aim).map(in_doubles))?;
        }
        match worst(&found) {
            error if error > precision => Err(Error::limit(format!(
                "the relative error could only be bounded by {error:.1e}, not by {precision:e}"
            ))
            .with_help(format!("{} gives fractions for a small chain", field("exact").on()))),
            _ => Ok(found),
        }
    }
}

fn endless_losses() -> Error {
    Error::input("in a decision process, negative rewards until F or in C are not supported")
        .with_help(
            "turn their signs and swap min and max; C<=k, I=k, S and Cdiscount take any sign",
        )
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
