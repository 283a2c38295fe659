//! From the choices of some states to their rows: one for each, or mixed into one for a chain.
//!
//! In discrete time a chain's choices are equally likely, and in continuous time they race. A state
//! that has none stays where it is.
//!
//! The order of the outcomes numbers the states, and that of the factors rounds the weights. Seeds
//! and checkpoints depend on both, and `explore.cu` follows both.

use std::ops::Range;

use statemill_runtime::Result;

use super::choices::{Choices, Firing};
use crate::model::Model;
use crate::space::{Matrix, State};

/// The outcomes of some states, before equal ones are merged.
#[derive(Default)]
pub struct Outcomes {
    pub valuations: Vec<u64>,
    weights: Vec<f64>,
    /// Where each row's outcomes end.
    ends: Vec<usize>,
    /// In a decision process: each row's vector of synchronisation, and where each state's rows end.
    pub actions: Vec<u32>,
    pub choice_ends: Vec<usize>,
    /// The places of the states in which no command fires.
    pub deadlocks: Vec<usize>,
}

impl Outcomes {
    /// Those of the states in `block`, which have these `choices`.
    pub fn new(model: &Model, choices: &Choices, block: &[u64]) -> Result<Self> {
        let mut outcomes = Self::default();
        for (place, state) in block.chunks(model.variables.words).enumerate() {
            let start = outcomes.weights.len();
            if model.syntax.is_process {
                outcomes.keep_apart(choices, place, state)?;
            } else {
                let share = if model.is_continuous() { 1.0 } else { 1.0 / choices.count(place) };
                outcomes.mix(choices, place, state, share)?;
            }
            outcomes.end_state(model, place, state, start);
        }
        Ok(outcomes)
    }

    /// Those of states that are taken to have no choice.
    pub fn absorbing(model: &Model, block: &[u64]) -> Self {
        let mut outcomes = Self::default();
        for (place, state) in block.chunks(model.variables.words).enumerate() {
            outcomes.end_state(model, place, state, place);
        }
        outcomes
    }

    #[inline]
    fn mix(&mut self, choices: &Choices, place: usize, state: &[u64], share: f64) -> Result<()> {
        for group in choices.groups(place) {
            let first = self.weights.len();
            self.push(state, share);
            for alternatives in choices.modules(group) {
                self.branch(choices, alternatives, state, first)?;
            }
        }
        Ok(())
    }

    /// Within a group, the first module's command changes fastest.
    #[inline]
    fn keep_apart(&mut self, choices: &Choices, place: usize, state: &[u64]) -> Result<()> {
        for group in choices.groups(place) {
            for mut number in 0..choices.modules(group).map(<[_]>::len).product() {
                let first = self.weights.len();
                self.push(state, 1.0);
                for alternatives in choices.modules(group) {
                    let chosen = &alternatives[number % alternatives.len()..][..1];
                    self.branch(choices, chosen, state, first)?;
                    number /= alternatives.len();
                }
                self.ends.push(self.weights.len());
                self.actions.push(choices.group_of(group[0]) as u32);
            }
        }
        Ok(())
    }

    /// The state's outcomes are those from `start` on.
    #[inline]
    fn end_state(&mut self, model: &Model, place: usize, state: &[u64], start: usize) {
        let is_deadlock = self.weights.len() == start;
        if is_deadlock {
            self.push(state, 1.0);
            self.deadlocks.push(place);
        }
        if is_deadlock || !model.syntax.is_process {
            self.ends.push(self.weights.len());
        }
        if model.syntax.is_process {
            self.actions.resize(self.ends.len(), model.syntax.synchronizations.len() as u32);
            self.choice_ends.push(self.ends.len());
        }
    }

    #[inline]
    fn push(&mut self, state: &[u64], weight: f64) {
        self.valuations.extend(state.iter().copied());
        self.weights.push(weight);
    }

    /// Replaces each outcome from `first` on by one for each update of the `alternatives`.
    fn branch(
        &mut self,
        choices: &Choices,
        alternatives: &[Firing],
        state: &[u64],
        first: usize,
    ) -> Result<()> {
        let earlier = first..self.weights.len();
        let words = state.len();
        let mut in_place = None;
        for firing in alternatives {
            for update in choices.updates(*firing, state)? {
                // The last update changes the earlier outcomes themselves, and the others copies of them.
                if let Some((weight, flips)) = in_place.replace(update) {
                    let copies = self.weights.len();
                    self.weights.extend_from_within(earlier.clone());
                    self.valuations.extend_from_within(first * words..earlier.end * words);
                    self.change(copies..copies + earlier.len(), words, weight, flips);
                }
            }
        }
        match in_place {
            Some((weight, flips)) => self.change(earlier, words, weight, flips),
            // All the rates are 0.
            None => {
                self.weights.truncate(first);
                self.valuations.truncate(first * words);
            }
        }
        Ok(())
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

    /// Their rows, given that `targets` are their numbers.
    pub fn rows(&self, targets: &[State]) -> Matrix {
        let mut matrix = Matrix::with_capacity(self.ends.len(), targets.len());
        let mut order = Vec::new();
        let mut first = 0;
        for &end in &self.ends {
            matrix.push_merged(&targets[first..end], &self.weights[first..end], &mut order);
            first = end;
        }
        matrix
    }
}
