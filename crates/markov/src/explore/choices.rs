//! The choices of a block of states, each apart from the others.
//!
//! The guards run over the block, and each command's updates over the states where it is enabled. A
//! choice is one enabled command from each module of a group. They stay in that factored form, since
//! their number is a product.

use statemill_expr::blocks::{Block, Program};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::{Error, Result};

use super::columns::Columns;
use super::programs::{Effect, FLIPS, Guards, OUT_OF_RANGE, Programs, TROUBLE, WEIGHT};
use crate::model::Model;
use crate::model::commands::total_weight;

/// A command's firing in one state. Its outputs are `stride` apart in the block's results.
#[derive(Clone, Copy, Default)]
pub struct Firing {
    command: usize,
    first_result: usize,
    stride: usize,
}

/// A command, and the places of the states where it is enabled.
type Enabled = (usize, Vec<u16>);

pub struct Choices<'a> {
    model: &'a Model,
    programs: &'a Programs,
    /// State after state, each in the order of its commands.
    firings: Vec<Firing>,
    starts: Vec<usize>,
    results: &'a [u64],
}

impl<'a> Choices<'a> {
    fn new(
        Generator { model, programs, results, .. }: &'a Generator,
        enabled: &[Enabled],
        states: usize,
    ) -> Self {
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
            first += programs.effects[*command].outputs() * stride;
        }
        Self { model, programs, firings, starts, results }
    }

    /// The firings of each group that has an enabled command in all of its modules, in the state at `place`.
    #[inline]
    pub fn groups(&self, place: usize) -> impl Iterator<Item = &[Firing]> {
        let effects = &self.programs.effects;
        let firings = &self.firings[self.starts[place]..self.starts[place + 1]];
        let groups = firings.chunk_by(|a, b| effects[a.command].group == effects[b.command].group);
        groups.filter(|group| {
            let partners = effects[group[0].command].partners;
            partners == 1 || self.modules(group).count() == partners
        })
    }

    pub fn group_of(&self, firing: Firing) -> usize {
        self.programs.effects[firing.command].group
    }

    /// The alternatives that each module has in `group`.
    #[inline]
    pub fn modules<'f>(&self, group: &'f [Firing]) -> impl Iterator<Item = &'f [Firing]> {
        let effects = &self.programs.effects;
        group.chunk_by(|a, b| effects[a.command].module == effects[b.command].module)
    }

    /// The number of choices in the state at `place`, if it has any.
    #[inline]
    pub fn count(&self, place: usize) -> f64 {
        if self.starts[place + 1] - self.starts[place] > 1 { self.ways(place, |_| 1) } else { 1.0 }
    }

    /// The sum over one state's choices of the product of their commands' `weight`.
    #[inline]
    fn ways(&self, place: usize, weight: impl Fn(&Effect) -> usize) -> f64 {
        let of_module = |alternatives: &[Firing]| {
            let weights =
                alternatives.iter().map(|firing| weight(&self.programs.effects[firing.command]));
            weights.sum::<usize>() as f64
        };
        self.groups(place).map(|group| self.modules(group).map(of_module).product::<f64>()).sum()
    }

    /// What `firing` may do to `state`: each update's probability or rate, and the bits that it flips in some words.
    #[inline(always)]
    pub fn updates(
        &self,
        firing: Firing,
        state: &[u64],
    ) -> Result<impl Iterator<Item = (f64, impl Iterator<Item = (usize, u64)>)>> {
        let effect = &self.programs.effects[firing.command];
        let result = move |update: usize, output: usize| {
            let output = update * effect.outputs_per_update() + output;
            self.results[firing.first_result + output * firing.stride]
        };
        if let Some(update) = (0..effect.updates).find(|&update| result(update, TROUBLE) != 0) {
            return Err(self.trouble(effect, update, result(update, TROUBLE) as i32, state));
        }
        let weights = (0..effect.updates).map(move |update| f64::from_bits(result(update, WEIGHT)));
        let scale = total_weight(self.model.syntax.time, weights.clone())
            .map_err(|cause| self.error(effect, state, cause))?;
        Ok(weights.enumerate().filter(|&(_, weight)| weight > 0.0).map(move |(update, weight)| {
            let flips = effect.words.iter().zip(FLIPS..);
            (weight / scale, flips.map(move |(&word, output)| (word, result(update, output))))
        }))
    }

    #[cold]
    fn trouble(&self, effect: &Effect, update: usize, code: i32, state: &[u64]) -> Error {
        let variables = &self.model.variables;
        if code != OUT_OF_RANGE {
            let outcome = self.programs.faults.check(code, || variables.describe(state));
            return outcome.expect_err("the code is a fault's");
        }
        let earlier = effect.assigned[..update].iter().map(Vec::len).sum();
        let assignments =
            effect.assigned[update].iter().zip(effect.new_values.evaluate_all(state).skip(earlier));
        let causes = assignments
            .filter_map(|(&number, value)| variables.admit(number, value.to_bits() as i64).err());
        self.error(effect, state, Vec::from_iter(causes).join(", and "))
    }

    #[cold]
    fn error(&self, effect: &Effect, state: &[u64], message: String) -> Error {
        effect
            .place
            .error(format!("{message}, in the state {}", self.model.variables.describe(state)))
    }
}

pub struct Generator<'a> {
    model: &'a Model,
    programs: &'a Programs,
    cpu: &'a Cpu,
    scratch: Vec<Block>,
    results: Vec<u64>,
}

impl<'a> Generator<'a> {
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
        let columns = Columns { valuations: block, words, truths: &[], actions: &[], states, emit };
        columns.run(program, self.cpu, &mut self.scratch);
    }

    /// An upper bound on the number of outcomes of each state in `block`.
    pub fn fan_outs(&mut self, block: &[u64]) -> Vec<f64> {
        let count = block.len() / self.model.variables.words;
        let Some(program) = &self.programs.fan_out else {
            // A fault shows again when the block's choices are wanted.
            let enabled = self.enabled(block).unwrap_or_default();
            let choices = Choices::new(self, &enabled, count);
            return (0..count).map(|place| choices.ways(place, |effect| effect.updates)).collect();
        };
        let mut fan_outs = Vec::new();
        self.run(program, block, 0..count, |_, values| fan_outs = values.lanes()[..count].to_vec());
        fan_outs
    }

    pub fn choices(&mut self, block: &[u64]) -> Result<Choices<'_>> {
        let enabled = self.enabled(block)?;
        self.fire(block, &enabled);
        Ok(Choices::new(self, &enabled, block.len() / self.model.variables.words))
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
