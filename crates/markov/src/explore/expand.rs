//! The successors of a block of states.
//!
//! The guards run over the block, and each command's updates over the states where it is enabled.

use std::ops::Range;

use statemill_expr::blocks::{Block, Program};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::columns::Columns;
use super::programs::{Effect, FLIPS, Guards, OUT_OF_RANGE, Programs, TROUBLE, WEIGHT};
use crate::chain::MAX_WEIGHT;
use crate::model::Model;
use crate::model::commands::TOLERANCE;
use crate::model::syntax::Time;

/// The outcomes of some states, before equal ones are merged.
#[derive(Default)]
pub struct Successors {
    pub valuations: Vec<u64>,
    pub weights: Vec<f64>,
    /// Where each state's outcomes end.
    pub ends: Vec<usize>,
    /// The places of the states in which no command fires.
    pub deadlocks: Vec<usize>,
}

/// A command's firing in one state. Its outputs are `stride` apart in the block's results.
#[derive(Clone, Copy, Default)]
struct Firing {
    command: usize,
    first_result: usize,
    stride: usize,
}

/// A command, and the places of the states where it is enabled.
type Enabled = (usize, Vec<u16>);

/// The firings of a block, state after state.
struct Firings {
    firings: Vec<Firing>,
    starts: Vec<usize>,
}

impl Firings {
    fn new(enabled: &[Enabled], effects: &[Effect], states: usize) -> Self {
        let mut starts = vec![0; states + 2];
        for &state in enabled.iter().flat_map(|(_, states)| states) {
            starts[usize::from(state) + 2] += 1;
        }
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let mut firings = vec![Firing::default(); starts[states + 1]];
        let mut first = 0;
        for (command, states) in enabled {
            let stride = states.len();
            for (lane, &state) in states.iter().enumerate() {
                let next = &mut starts[usize::from(state) + 1];
                firings[*next] = Firing { command: *command, first_result: first + lane, stride };
                *next += 1;
            }
            first += effects[*command].outputs() * stride;
        }
        Self { firings, starts }
    }

    fn of(&self, place: usize) -> &[Firing] {
        &self.firings[self.starts[place]..self.starts[place + 1]]
    }
}

impl Effect {
    fn outputs_per_update(&self) -> usize {
        FLIPS + self.words.len()
    }

    fn outputs(&self) -> usize {
        self.updates * self.outputs_per_update()
    }
}

pub struct Expander<'a> {
    model: &'a Model,
    programs: &'a Programs,
    cpu: &'a Cpu,
    scratch: Vec<Block>,
    results: Vec<u64>,
}

impl<'a> Expander<'a> {
    pub fn new(model: &'a Model, programs: &'a Programs, cpu: &'a Cpu) -> Self {
        Self { model, programs, cpu, scratch: Vec::new(), results: Vec::new() }
    }

    fn run(
        &mut self,
        program: &Program,
        block: &[u64],
        states: impl ExactSizeIterator<Item = usize> + Clone,
        emit: impl FnMut(usize, &Block),
    ) {
        let words = self.model.variables.words;
        let columns = Columns { valuations: block, words, truths: &[], states, emit };
        columns.run(program, self.cpu, &mut self.scratch);
    }

    /// An upper bound on the number of outcomes of each state in `block`.
    pub fn fan_outs(&mut self, block: &[u64]) -> Vec<f64> {
        let count = block.len() / self.model.variables.words;
        let Some(program) = &self.programs.fan_out else {
            // A fault shows again when the block is expanded.
            let enabled = self.enabled(block).unwrap_or_default();
            let firings = Firings::new(&enabled, &self.programs.effects, count);
            let fan_out = |place| self.ways(firings.of(place), |effect| effect.updates);
            return (0..count).map(fan_out).collect();
        };
        let mut fan_outs = Vec::new();
        self.run(program, block, 0..count, |_, values| fan_outs = values.lanes()[..count].to_vec());
        fan_outs
    }

    pub fn expand(&mut self, block: &[u64]) -> Result<Successors> {
        let enabled = self.enabled(block)?;
        self.fire(block, &enabled);
        let words = self.model.variables.words;
        let firings = Firings::new(&enabled, &self.programs.effects, block.len() / words);
        let mut successors = Successors::default();
        for (place, state) in block.chunks(words).enumerate() {
            let firings = firings.of(place);
            let share = match self.model.syntax.time {
                Time::Discrete if firings.len() > 1 => 1.0 / self.ways(firings, |_| 1),
                _ => 1.0,
            };
            let start = successors.weights.len();
            for group in self.ready_groups(firings) {
                let first = successors.weights.len();
                successors.push(state, share);
                for alternatives in self.modules(group) {
                    self.branch(alternatives, state, first, &mut successors)?;
                }
            }
            if successors.weights.len() == start {
                successors.push(state, 1.0);
                successors.deadlocks.push(place);
            }
            successors.ends.push(successors.weights.len());
        }
        Ok(successors)
    }

    /// The firings of each group that has an enabled command in all of its modules.
    #[inline]
    fn ready_groups<'f>(&self, firings: &'f [Firing]) -> impl Iterator<Item = &'f [Firing]> {
        let effects = &self.programs.effects;
        let groups = firings.chunk_by(|a, b| effects[a.command].group == effects[b.command].group);
        groups.filter(|group| {
            let partners = effects[group[0].command].partners;
            partners == 1 || self.modules(group).count() == partners
        })
    }

    #[inline]
    fn modules<'f>(&self, group: &'f [Firing]) -> impl Iterator<Item = &'f [Firing]> {
        let effects = &self.programs.effects;
        group.chunk_by(|a, b| effects[a.command].module == effects[b.command].module)
    }

    /// The sum over one state's choices of the product of their commands' `weight`.
    #[inline]
    fn ways(&self, firings: &[Firing], weight: impl Fn(&Effect) -> usize) -> f64 {
        let of_module = |alternatives: &[Firing]| {
            let weights =
                alternatives.iter().map(|firing| weight(&self.programs.effects[firing.command]));
            weights.sum::<usize>() as f64
        };
        self.ready_groups(firings)
            .map(|group| self.modules(group).map(of_module).product::<f64>())
            .sum()
    }

    /// The commands that are enabled anywhere in `block`, in their order.
    fn enabled(&mut self, block: &[u64]) -> Result<Vec<Enabled>> {
        let Programs { common, keyed, index, .. } = self.programs;
        let states = block.chunks(self.model.variables.words);
        let mut enabled = Vec::new();
        self.test(common, block, 0..states.len(), &mut enabled)?;
        let mut candidates = Vec::new();
        for (&variable, places) in index {
            let variable = &self.model.variables[variable];
            let keys = states.clone().map(|state| places.get(&variable.value_in(state)));
            candidates.extend(keys.zip(0usize..).filter_map(|(key, state)| Some((*key?, state))));
        }
        candidates.sort_unstable();
        for same in candidates.chunk_by(|a, b| a.0 == b.0) {
            let states = same.iter().map(|&(_, state)| state);
            self.test(&keyed[same[0].0], block, states, &mut enabled)?;
        }
        enabled.sort_unstable_by_key(|&(command, _)| command);
        Ok(enabled)
    }

    fn test(
        &mut self,
        guards: &Guards,
        block: &[u64],
        states: impl ExactSizeIterator<Item = usize> + Clone,
        enabled: &mut Vec<Enabled>,
    ) -> Result<()> {
        let mut fault = None;
        self.run(&guards.program, block, states.clone(), |output, values| {
            let truths = &values.lanes::<i32>()[..states.len()];
            if truths.iter().fold(0, |any, truth| any | truth) == 0 {
                return;
            }
            match guards.commands.get(output) {
                Some(&command) => enabled.push((command, where_true(truths, states.clone()))),
                None => fault = truths.iter().copied().zip(states.clone()).find(|pair| pair.0 != 0),
            }
        });
        let Some((code, place)) = fault else { return Ok(()) };
        let state = &block[place * self.model.variables.words..];
        self.programs.faults.check(code, || self.model.variables.describe(state))
    }

    /// Runs each command on its states, and keeps the results.
    fn fire(&mut self, block: &[u64], enabled: &[Enabled]) {
        let mut results = std::mem::take(&mut self.results);
        results.clear();
        for (command, states) in enabled {
            let effect = &self.programs.effects[*command];
            let first = results.len();
            let stride = states.len();
            results.resize(first + effect.outputs() * stride, 0);
            let states = states.iter().map(|&state| state.into());
            self.run(&effect.program, block, states, |output, values| {
                let results = &mut results[first + output * stride..][..stride];
                if output % effect.outputs_per_update() == TROUBLE {
                    let codes = results.iter_mut().zip(values.lanes::<u32>());
                    codes.for_each(|(result, &code)| *result = code.into());
                } else {
                    results.copy_from_slice(&values.lanes()[..stride]);
                }
            });
        }
        self.results = results;
    }

    /// Replaces each outcome from `first` on by one for each update of the `alternatives`.
    fn branch(
        &self,
        alternatives: &[Firing],
        state: &[u64],
        first: usize,
        successors: &mut Successors,
    ) -> Result<()> {
        let earlier = first..successors.weights.len();
        let words = state.len();
        let mut in_place = None;
        for firing in alternatives {
            let effect = &self.programs.effects[firing.command];
            let result = move |update: usize, output: usize| {
                let output = update * effect.outputs_per_update() + output;
                self.results[firing.first_result + output * firing.stride]
            };
            if let Some(update) = (0..effect.updates).find(|&update| result(update, TROUBLE) != 0) {
                return Err(self.trouble(effect, update, result(update, TROUBLE) as i32, state));
            }
            let weights = (0..effect.updates).map(|update| f64::from_bits(result(update, WEIGHT)));
            let scale = self.scale(effect, weights.clone(), state)?;
            for (update, weight) in weights.enumerate().filter(|&(_, weight)| weight > 0.0) {
                let flips = effect.words.iter().zip(FLIPS..);
                let flips = flips.map(move |(&word, output)| (word, result(update, output)));
                // The last update changes the earlier outcomes themselves, and the others copies of them.
                if let Some((weight, flips)) = in_place.replace((weight / scale, flips)) {
                    let copies = successors.weights.len();
                    successors.weights.extend_from_within(earlier.clone());
                    successors.valuations.extend_from_within(first * words..earlier.end * words);
                    successors.change(copies..copies + earlier.len(), words, weight, flips);
                }
            }
        }
        match in_place {
            Some((weight, flips)) => successors.change(earlier, words, weight, flips),
            // All the rates are 0.
            None => {
                successors.weights.truncate(first);
                successors.valuations.truncate(first * words);
            }
        }
        Ok(())
    }

    /// What a command's `weights` are to be divided by, if they are sound.
    #[inline]
    fn scale(
        &self,
        effect: &Effect,
        mut weights: impl Iterator<Item = f64> + Clone,
        state: &[u64],
    ) -> Result<f64> {
        if self.model.syntax.time == Time::Continuous {
            let Some(rate) = weights.find(|rate| !(0.0..MAX_WEIGHT).contains(rate)) else {
                return Ok(1.0);
            };
            let cause = if rate < 0.0 { "is negative" } else { "is undefined or too large" };
            return Err(self.error(effect, state, format!("the rate {rate:?} {cause}")));
        }
        let total: f64 = weights.clone().sum();
        if (total - 1.0).abs() <= TOLERANCE && weights.clone().all(|share| share >= -f64::EPSILON) {
            return Ok(total);
        }
        let shown: Vec<_> = weights.take(20).collect();
        let message = format!(
            "the probabilities {shown:?} must not be negative, and must sum to 1, not {total}"
        );
        Err(self.error(effect, state, message))
    }

    #[cold]
    fn trouble(&self, effect: &Effect, update: usize, code: i32, state: &[u64]) -> Error {
        if code != OUT_OF_RANGE {
            let outcome = self.programs.faults.check(code, || self.model.variables.describe(state));
            return outcome.expect_err("the code is a fault's");
        }
        let earlier = effect.assigned[..update].iter().map(Vec::len).sum();
        let values = effect.new_values.evaluate_all(state).skip(earlier);
        let variables = effect.assigned[update]
            .iter()
            .filter_map(|&number| self.model.variables.get_index(number));
        let outside = variables.zip(values).filter(|((_, variable), value)| {
            !(variable.low..=variable.high).contains(&(value.to_bits() as i64))
        });
        let causes = outside.map(|((name, variable), value)| {
            let range = format!("[{}..{}]", variable.low, variable.high);
            format!("{} becomes {value}, outside its range {range}", quote(name))
        });
        self.error(effect, state, causes.collect::<Vec<_>>().join(", and "))
    }

    #[cold]
    fn error(&self, effect: &Effect, state: &[u64], message: String) -> Error {
        effect
            .place
            .error(format!("{message}, in the state {}", self.model.variables.describe(state)))
    }
}

impl Successors {
    #[inline]
    fn push(&mut self, state: &[u64], weight: f64) {
        self.valuations.extend(state.iter().copied());
        self.weights.push(weight);
    }

    #[inline]
    fn change(
        &mut self,
        outcomes: Range<usize>,
        words: usize,
        factor: f64,
        flips: impl Iterator<Item = (usize, u64)>,
    ) {
        self.weights[outcomes.clone()].iter_mut().for_each(|weight| *weight *= factor);
        for (word, flip) in flips {
            outcomes.clone().for_each(|outcome| self.valuations[outcome * words + word] ^= flip);
        }
    }
}

/// The `states` whose truth is 1, without a branch for each, which could not be predicted.
fn where_true(truths: &[i32], states: impl Iterator<Item = usize>) -> Vec<u16> {
    let mut places = vec![0; truths.len()];
    let mut count = 0;
    for (state, &truth) in states.zip(truths) {
        places[count] = state as u16;
        count += truth as usize;
    }
    places.truncate(count);
    places
}
