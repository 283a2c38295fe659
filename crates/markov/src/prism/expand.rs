//! The successors of a block of states.
//!
//! The guards run over the whole block, and each command's updates over the states where it fires.

use statemill_expr::blocks::{Block, Exchange, Program};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::text::quote;
use statemill_runtime::{Error, Result};

use super::model::Model;
use super::transitions::{Effect, Transitions};

/// How far a command's probabilities may be from summing to 1. They are then scaled.
const TOLERANCE: f64 = 1e-5;

/// Some of the states in `valuations`, as a program's columns.
pub struct Columns<'a, L, E> {
    pub valuations: &'a [u64],
    pub words: usize,
    /// The columns after the words.
    pub truths: &'a [Vec<bool>],
    pub states: L,
    pub emit: E,
}

impl<L: ExactSizeIterator<Item = usize> + Clone, E: FnMut(usize, &Block)> Columns<'_, L, E> {
    pub fn run(mut self, program: &Program, cpu: &Cpu, scratch: &mut Vec<Block>) {
        program.run(cpu, scratch, self.states.len(), &mut self);
    }
}

impl<L: Iterator<Item = usize> + Clone, E: FnMut(usize, &Block)> Exchange for Columns<'_, L, E> {
    fn load(&mut self, column: usize, block: &mut Block) {
        let states = self.states.clone();
        match column.checked_sub(self.words) {
            None => block
                .lanes_mut()
                .iter_mut()
                .zip(states)
                .for_each(|(lane, state)| *lane = self.valuations[state * self.words + column]),
            Some(truth) => block
                .lanes_mut()
                .iter_mut()
                .zip(states)
                .for_each(|(lane, state)| *lane = i32::from(self.truths[truth][state])),
        }
    }

    fn emit(&mut self, output: usize, block: &Block) {
        (self.emit)(output, block);
    }
}

/// The outcomes of some states, before equal ones are merged.
#[derive(Default)]
pub struct Successors {
    pub valuations: Vec<u64>,
    pub probabilities: Vec<f64>,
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

pub struct Expander<'a> {
    model: &'a Model,
    transitions: &'a Transitions,
    cpu: &'a Cpu,
    scratch: Vec<Block>,
    results: Vec<u64>,
}

impl<'a> Expander<'a> {
    pub fn new(model: &'a Model, transitions: &'a Transitions, cpu: &'a Cpu) -> Self {
        Self { model, transitions, cpu, scratch: Vec::new(), results: Vec::new() }
    }

    fn run(
        &mut self,
        program: &Program,
        block: &[u64],
        states: impl ExactSizeIterator<Item = usize> + Clone,
        emit: impl FnMut(usize, &Block),
    ) {
        Columns { valuations: block, words: self.model.words, truths: &[], states, emit }.run(
            program,
            self.cpu,
            &mut self.scratch,
        );
    }

    /// An upper bound on the number of outcomes of each state in `block`.
    pub fn fan_outs(&mut self, block: &[u64]) -> Vec<f64> {
        let (count, mut fan_outs) = (block.len() / self.model.words, Vec::new());
        self.run(&self.transitions.fan_out, block, 0..count, |_, values| {
            fan_outs = values.lanes()[..count].to_vec()
        });
        fan_outs
    }

    pub fn expand(&mut self, block: &[u64]) -> Result<Successors> {
        let (words, effects) = (self.model.words, &self.transitions.effects);
        let count = block.len() / words;
        let (mut firing_in, mut choices) = (vec![Vec::new(); effects.len()], Vec::new());
        self.run(&self.transitions.guards, block, 0..count, |output, values| {
            match firing_in.get_mut(output) {
                Some(states) => *states = places_of_true(&values.lanes()[..count]),
                None => choices = values.lanes::<f64>()[..count].to_vec(),
            }
        });
        let (firings, starts) = self.fire(block, &firing_in);
        let mut successors = Successors::default();
        for (place, state) in block.chunks(words).enumerate() {
            let firings = &firings[starts[place]..starts[place + 1]];
            for group in
                firings.chunk_by(|a, b| effects[a.command].slot.0 == effects[b.command].slot.0)
            {
                let first = successors.probabilities.len();
                successors.push(state, 1.0 / choices[place]);
                for module in
                    group.chunk_by(|a, b| effects[a.command].slot == effects[b.command].slot)
                {
                    self.branch(module, state, first, &mut successors)?;
                }
            }
            if firings.is_empty() {
                successors.push(state, 1.0);
                successors.deadlocks.push(place);
            }
            successors.ends.push(successors.probabilities.len());
        }
        Ok(successors)
    }

    /// Runs each command on its states. Returns the firings by state, and where each state's start.
    fn fire(&mut self, block: &[u64], firing_in: &[Vec<u16>]) -> (Vec<Firing>, Vec<usize>) {
        let mut starts = vec![0; block.len() / self.model.words + 2];
        firing_in.iter().flatten().for_each(|&state| starts[usize::from(state) + 2] += 1);
        (1..starts.len()).for_each(|place| starts[place] += starts[place - 1]);
        let (mut firings, mut results) =
            (vec![Firing::default(); starts[starts.len() - 1]], std::mem::take(&mut self.results));
        results.clear();
        for (command, (effect, states)) in self
            .transitions
            .effects
            .iter()
            .zip(firing_in)
            .enumerate()
            .filter(|(_, (_, states))| !states.is_empty())
        {
            let (first, stride, per_update) = (results.len(), states.len(), 2 + effect.words.len());
            results.resize(first + effect.updates * per_update * stride, 0);
            self.run(
                &effect.program,
                block,
                states.iter().map(|&state| state.into()),
                |output, values| {
                    let results = &mut results[first + output * stride..][..stride];
                    match output % per_update {
                        1 => results
                            .iter_mut()
                            .zip(values.lanes::<u32>())
                            .for_each(|(result, &flag)| *result = flag.into()),
                        _ => results.copy_from_slice(&values.lanes()[..stride]),
                    }
                },
            );
            for (lane, &state) in states.iter().enumerate() {
                let next = &mut starts[usize::from(state) + 1];
                firings[*next] = Firing { command, first_result: first + lane, stride };
                *next += 1;
            }
        }
        self.results = results;
        (firings, starts)
    }

    /// Replaces each outcome from `first` on by one for each update of the `alternatives`.
    fn branch(
        &self,
        alternatives: &[Firing],
        state: &[u64],
        first: usize,
        successors: &mut Successors,
    ) -> Result<()> {
        let earlier = first..successors.probabilities.len();
        let mut in_place = None;
        for firing in alternatives {
            let effect = &self.transitions.effects[firing.command];
            let result = move |update: usize, output: usize| {
                self.results[firing.first_result
                    + (update * (2 + effect.words.len()) + output) * firing.stride]
            };
            let probabilities = (0..effect.updates).map(|update| f64::from_bits(result(update, 0)));
            let total: f64 = probabilities.clone().sum();
            if !((total - 1.0).abs() <= TOLERANCE
                && probabilities.clone().all(|probability| probability >= -f64::EPSILON))
            {
                let shown: Vec<_> = probabilities.take(20).collect();
                return Err(self.error(effect, state, format!("the probabilities {shown:?} must not be negative, and must sum to 1, not {total}")));
            }
            for (update, probability) in
                probabilities.enumerate().filter(|&(_, probability)| probability > 0.0)
            {
                if result(update, 1) != 0 {
                    return Err(self.range_error(effect, update, state));
                }
                let flips = effect
                    .words
                    .iter()
                    .enumerate()
                    .map(move |(output, &word)| (word, result(update, 2 + output)));
                // The last update changes the earlier outcomes themselves, and the others copies of them.
                if let Some((probability, flips)) = in_place.replace((probability / total, flips)) {
                    let copies = successors.probabilities.len();
                    successors.probabilities.extend_from_within(earlier.clone());
                    successors
                        .valuations
                        .extend_from_within(earlier.start * state.len()..earlier.end * state.len());
                    successors.change(
                        copies..copies + earlier.len(),
                        state.len(),
                        probability,
                        flips,
                    );
                }
            }
        }
        let (probability, flips) = in_place.expect("the probabilities sum to 1");
        successors.change(earlier, state.len(), probability, flips);
        Ok(())
    }

    #[cold]
    fn range_error(&self, effect: &Effect, update: usize, state: &[u64]) -> Error {
        let values = effect
            .new_values
            .evaluate_all(state)
            .skip(effect.assigned[..update].iter().map(Vec::len).sum());
        let variables = effect.assigned[update]
            .iter()
            .filter_map(|&number| self.model.variables.get_index(number));
        let faults = variables.zip(values).filter(|((_, variable), value)| {
            !(variable.low..=variable.high).contains(&(value.to_bits() as i64))
        });
        let faults = faults.map(|((name, variable), value)| {
            format!(
                "{} becomes {value}, outside its range [{}..{}]",
                quote(name),
                variable.low,
                variable.high
            )
        });
        self.error(effect, state, faults.collect::<Vec<_>>().join(", and "))
    }

    #[cold]
    fn error(&self, effect: &Effect, state: &[u64], message: String) -> Error {
        effect.place.error(format!("{message}, in the state {}", self.model.describe(state)))
    }
}

impl Successors {
    #[inline]
    fn push(&mut self, state: &[u64], probability: f64) {
        self.valuations.extend(state.iter().copied());
        self.probabilities.push(probability);
    }

    #[inline]
    fn change(
        &mut self,
        outcomes: std::ops::Range<usize>,
        words: usize,
        factor: f64,
        flips: impl Iterator<Item = (usize, u64)>,
    ) {
        self.probabilities[outcomes.clone()]
            .iter_mut()
            .for_each(|probability| *probability *= factor);
        for (word, flip) in flips {
            outcomes.clone().for_each(|outcome| self.valuations[outcome * words + word] ^= flip);
        }
    }
}

/// Without a branch for each, which could not be predicted.
fn places_of_true(truths: &[i32]) -> Vec<u16> {
    if truths.iter().fold(0, |any, truth| any | truth) == 0 {
        return Vec::new();
    }
    let (mut places, mut count) = (vec![0; truths.len()], 0);
    for (place, &truth) in (0..).zip(truths) {
        places[count] = place;
        count += truth as usize;
    }
    places.truncate(count);
    places
}
