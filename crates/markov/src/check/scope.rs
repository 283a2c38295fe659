//! Formulas and rewards, for all the states of a chain.

use bytemuck::Pod;
use rayon::prelude::*;
use statemill_expr::blocks::{Block, LANES, Program};
use statemill_expr::tree::{Arithmetic, Comparison, Id};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::field;
use statemill_runtime::text::{list, quote};
use statemill_runtime::{Error, Result};

use crate::chain::{Chain, ListedRewards, State, Time};
use crate::explore::columns::Columns;
use crate::model::Given;
use crate::model::commands::{Command, Group, all_ways};
use crate::model::lower::{Lowering, Term};
use crate::model::syntax::{
    Constant, Definitions, Expr, Kind, Renaming, RewardItem, Rewards, Shape, Window,
};
use crate::quantity::Quantity;
use crate::solver::Span;

/// Declares the `given` constants that only some `texts` mention. Returns one that none does.
pub fn define_given<'a>(
    definitions: &mut Definitions,
    given: &'a Given,
    texts: &[&str],
) -> Option<&'a str> {
    let words =
        || texts.iter().flat_map(|text| text.split(|c: char| !c.is_alphanumeric() && c != '_'));
    let mut unused = None;
    for (name, value) in given {
        if definitions.constants.contains_key(name) {
            continue;
        }
        let kind = match value.operands().first().unwrap_or(&value).shape {
            Shape::Bool(_) => Kind::Bool,
            Shape::Int(_) if !matches!(value.shape, Shape::Chain(..)) => Kind::Int,
            _ => Kind::Double,
        };
        definitions
            .constants
            .insert(name.clone(), Constant { place: value.place.clone(), kind, value: None });
        unused = unused.or(Some(&**name).filter(|name| !words().any(|word| word == *name)));
    }
    unused
}

/// A chain, and the names that formulas about it may use.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub chain: &'a Chain,
    pub definitions: &'a Definitions,
    pub cpu: &'a Cpu,
}

impl<'a> Scope<'a> {
    fn lowering(self) -> Lowering<'a> {
        Lowering::new(&self.chain.model, self.definitions)
    }

    /// The value of `expr` in each of `states`.
    pub fn values(self, expr: &Expr, states: &[State]) -> Result<Vec<Quantity>> {
        let oracle = |name: &str| self.listed_label(name);
        let mut lowering = Lowering::new(&self.chain.model, self.definitions);
        lowering.oracle = Some(&oracle);
        let term = lowering.any(expr)?;
        let one = lowering.number(1.0);
        let number = lowering.apply(term.id, Arithmetic::Multiply, one);
        self.check_fault(&lowering, term, states.iter().copied())?;
        let values = self.in_each_state(&lowering, number, |value: f64| value);
        let quantity = |&state: &State| match lowering.kind_of(term.id) {
            Kind::Bool => Quantity::truth(values[state as usize] == 1.0),
            _ => Quantity::certain(values[state as usize]),
        };
        Ok(states.iter().map(quantity).collect())
    }

    /// Whether `expr` holds in each state.
    pub fn truths(self, expr: &Expr) -> Result<Vec<bool>> {
        let oracle = |name: &str| self.listed_label(name);
        let mut lowering = Lowering::new(&self.chain.model, self.definitions);
        lowering.oracle = Some(&oracle);
        let term = lowering.lower(expr, Kind::Bool)?;
        self.check_fault(&lowering, term, self.chain.matrix.states())?;
        Ok(self.in_each_state(&lowering, term.id, |truth: i32| truth != 0))
    }

    fn check_fault(
        self,
        lowering: &Lowering,
        term: Term,
        mut states: impl Iterator<Item = State>,
    ) -> Result<()> {
        let Some(fault) = term.fault else { return Ok(()) };
        let codes = self.in_each_state(lowering, fault, |code: i32| code);
        states.try_for_each(|state| {
            lowering.faults.check(codes[state as usize], || self.chain.name(state).into())
        })
    }

    /// The states of a label that the chain lists. A state's own name is a label too.
    fn listed_label(self, name: &str) -> Result<Vec<bool>> {
        let chain = self.chain;
        match (chain.labels.get(name), chain.find(name)) {
            (Some(states), _) => Ok(chain.marks(states)),
            (_, Some(state)) => Ok(chain.marks(&[state])),
            _ => {
                let known: Vec<_> =
                    self.definitions.labels.keys().chain(chain.labels.keys()).collect();
                let error = Error::input(format!("there is no label {}", quote(name)));
                Err(if known.is_empty() {
                    chain.no_such_state(name)
                } else {
                    error.with_help(format!("the labels are {}", list(known.iter())))
                })
            }
        }
    }

    pub fn number(self, expr: &Expr) -> Result<f64> {
        self.lowering().constant(expr, Kind::Double).map(|value| value.to_f64())
    }

    /// The time `expr`, or so many steps plus `offset`.
    pub fn span(self, expr: &Expr, offset: i64) -> Result<Span> {
        if self.chain.time == Time::Continuous {
            let time = self.number(expr)?;
            return match (0.0..f64::INFINITY).contains(&time) {
                true => Ok(Span::Time(time)),
                false => Err(expr.place.error(format!("a path has no time {time}"))),
            };
        }
        let step = self.lowering().whole(expr, Kind::Int)?.saturating_add(offset);
        step.try_into()
            .map(Span::Steps)
            .map_err(|_| expr.place.error(format!("a path has no step {step}")))
    }

    /// The first moment that counts, and the last if there is one.
    pub fn window(self, Window { first, last }: &Window) -> Result<(Span, Option<Span>)> {
        let [from, to] = [first, last]
            .map(|end| end.as_ref().map(|(expr, offset)| self.span(expr, *offset)).transpose());
        let from = from?.unwrap_or(if self.chain.is_continuous() {
            Span::Time(0.0)
        } else {
            Span::Steps(0)
        });
        match (to?, last) {
            (Some(to), Some((expr, _))) if to.to_f64() < from.to_f64() => Err(expr
                .place
                .error(format!("nothing lies from {} to {}", from.to_f64(), to.to_f64()))),
            (to, _) => Ok((from, to)),
        }
    }

    /// The place of some rewards among the model's, which the listed ones follow.
    pub fn rewards_number(self, which: &Rewards) -> Result<usize> {
        let Chain { model, rewards: listed, .. } = self.chain;
        let names =
            Vec::from_iter(model.syntax.rewards.iter().map(|(name, _)| name).chain(listed.keys()));
        let by_number = |number: i64| {
            let place = usize::try_from(number - 1).ok().filter(|&place| place < names.len());
            (place, format!("number {number}"))
        };
        let (place, wanted) = match which {
            Rewards::Named(name) => (names.iter().position(|known| *known == name), quote(name)),
            Rewards::First | Rewards::Time => by_number(1),
            Rewards::Numbered(number) => {
                by_number(self.lowering().whole(number, Kind::Int)?.max(0))
            }
        };
        place.ok_or_else(|| {
            let help = match names.is_empty() {
                true => format!("{} adds some", field("rewards")),
                false => format!("it has {}", list(names.iter())),
            };
            Error::input(format!("the chain has no rewards {wanted}")).with_help(help)
        })
    }

    /// What each state earns on average, in a step or in a unit of time. Without `actions`, only
    /// the state itself counts.
    pub fn rewards(self, which: &Rewards, actions: bool) -> Result<Vec<f64>> {
        let Chain { model, rewards: listed, matrix, .. } = self.chain;
        if matches!(which, Rewards::Time) {
            return Ok(vec![1.0; matrix.len()]);
        }
        let place = self.rewards_number(which)?;
        let Some((_, items)) = model.syntax.rewards.get(place) else {
            let ListedRewards { of_states, of_transitions } =
                &listed[place - model.syntax.rewards.len()];
            return Ok(match of_transitions.as_ref().filter(|_| actions) {
                Some(more) => of_states.iter().zip(more).map(|(own, more)| own + more).collect(),
                None => of_states.clone(),
            });
        };
        let rewards = self.of_items(&Vec::from_iter(
            items.iter().filter(|item| actions || item.action.is_none()),
        ))?;
        self.chain.check_rewards(&rewards).map(|()| rewards)
    }

    fn of_items(self, items: &[&RewardItem]) -> Result<Vec<f64>> {
        let no_renaming = Renaming::new();
        let mut lowering = self.lowering();
        let has_actions = items.iter().any(|item| item.action.is_some());
        let groups =
            if has_actions { Group::all(&self.chain.model, &mut lowering)? } else { Vec::new() };
        lowering.rename(&no_renaming);
        let zero = Term::from(lowering.number(0.0));
        let mut total = zero;
        for RewardItem { action, guard, value } in items {
            let holds = lowering.lower(guard, Kind::Bool)?;
            let mut earned = lowering.lower(value, Kind::Double)?;
            if let Some(action) = action {
                if !action.is_empty() && !groups.iter().any(|group| group.action == *action) {
                    return Err(guard
                        .place
                        .error(format!("no command has the action {}", quote(action))));
                }
                let frequency = self.frequency(&groups, action, &mut lowering);
                let happens = lowering.builder.compare(Comparison::Less, zero.id, frequency);
                earned.id = lowering.apply(earned.id, Arithmetic::Multiply, frequency);
                earned = lowering.choose(happens.into(), earned, zero);
            }
            let term = lowering.choose(holds, earned, zero);
            total.id = lowering.apply(total.id, Arithmetic::Add, term.id);
            total.fault = lowering.first_fault([total.fault, term.fault]);
        }
        self.check_fault(&lowering, total, self.chain.matrix.states())?;
        Ok(self.in_each_state(&lowering, total.id, |value: f64| value))
    }

    /// The probability that a step takes `action`, or the rate at which it is taken.
    fn frequency(self, groups: &[Group], action: &str, lowering: &mut Lowering) -> Id {
        let own = groups.iter().filter(|group| group.action == action);
        if self.chain.is_continuous() {
            return all_ways(own, lowering, Command::total_rate);
        }
        let ways = all_ways(own, lowering, Command::one);
        let choices = all_ways(groups, lowering, Command::one);
        lowering.apply(ways, Arithmetic::Divide, choices)
    }

    fn in_each_state<L: Pod, T: Clone + Default + Send>(
        self,
        lowering: &Lowering,
        id: Id,
        convert: fn(L) -> T,
    ) -> Vec<T> {
        let program = Program::new(&lowering.builder.finish(&[id]));
        let truths = &lowering.truths;
        let valuations = &self.chain.valuations;
        let words = self.chain.model.words;
        let mut results = vec![T::default(); self.chain.matrix.len()];
        let fill = |scratch: &mut Vec<Block>, (number, results): (usize, &mut [T])| {
            let states = number * LANES..number * LANES + results.len();
            let emit = |_, values: &Block| {
                results
                    .iter_mut()
                    .zip(values.lanes())
                    .for_each(|(result, &value)| *result = convert(value))
            };
            Columns { valuations, words, truths, states, emit }.run(&program, self.cpu, scratch);
        };
        self.cpu.in_parallel(|| {
            results.par_chunks_mut(LANES).enumerate().for_each_init(Vec::new, fill)
        });
        results
    }
}
