//! Finding few gates for a function that is given as a truth table.
//!
//! First look for a single gate over the signals at hand. Failing that, split the cases on one
//! signal, solve each half with the other as "don't care", and join the halves.

use std::ops::{BitAnd, Not};

use super::{Builder, Wire};

/// A function of up to ten variables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Truth([u64; 16]);

/// Besides the given signals, gates may read this many of the latest gates. The time is cubic in it.
const RECENT_GATES: usize = 14;

impl Truth {
    const NEVER: Self = Self([0; 16]);

    pub fn of(function: impl Fn(usize) -> bool) -> Self {
        Self(std::array::from_fn(|word| {
            (0..64).map(|bit| u64::from(function(64 * word + bit)) << bit).sum()
        }))
    }

    pub fn variable(number: usize) -> Self {
        Self::of(|case| case >> number & 1 == 1)
    }
}

impl BitAnd for Truth {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Not for Truth {
    type Output = Self;

    fn not(self) -> Self {
        Self(self.0.map(|word| !word))
    }
}

/// A wire whose value in every case is known.
#[derive(Clone, Copy)]
pub struct Signal {
    pub wire: Wire,
    pub truth: Truth,
}

impl Signal {
    pub fn gate(builder: &mut Builder, table: u8, inputs: [Self; 3]) -> Self {
        let word = |word: usize| {
            let rows = rows(inputs.map(|input| input.truth.0[word]));
            (0..8).filter(|row| table >> row & 1 == 1).fold(0, |cases, row| cases | rows[row])
        };
        Self {
            wire: builder.gate(table, inputs.map(|input| input.wire)),
            truth: Truth(std::array::from_fn(word)),
        }
    }
}

/// For each row of a gate's table, the cases that select it.
fn rows([a, b, c]: [u64; 3]) -> [u64; 8] {
    let pairs = [!a & !b, !a & b, a & !b, a & b];
    std::array::from_fn(|row| pairs[row / 2] & if row % 2 == 0 { !c } else { c })
}

pub struct GateSearch<'a> {
    builder: &'a mut Builder,
    /// The given signals, in the order in which to split on them, then the gates found so far.
    signals: Vec<Signal>,
    given: usize,
}

impl<'a> GateSearch<'a> {
    /// Together the `given` signals must determine every function that is asked for.
    pub fn new(builder: &'a mut Builder, given: Vec<Signal>) -> Self {
        Self { builder, given: given.len(), signals: given }
    }

    /// A signal that equals `target` in the cases of `care`.
    pub fn find(&mut self, target: Truth, care: Truth) -> Signal {
        if let Some(&signal) =
            self.signals.iter().find(|signal| signal.truth & care == target & care)
        {
            return signal;
        }
        if let Some(signal) = self.find_gate(target, care) {
            return signal;
        }
        let divides = |signal: &&Signal| {
            signal.truth & care != Truth::NEVER && !signal.truth & care != Truth::NEVER
        };
        let split = *self.signals[..self.given]
            .iter()
            .find(divides)
            .expect("the signals determine the target");
        let when_clear = self.find(target, care & !split.truth);
        self.find_gate(target, care).unwrap_or_else(|| {
            let when_set = self.find(target, care & split.truth);
            self.add(
                super::table(|split, set, clear| if split { set } else { clear }),
                [split, when_set, when_clear],
            )
        })
    }

    fn find_gate(&mut self, target: Truth, care: Truth) -> Option<Signal> {
        let recent = self.signals.len().saturating_sub(RECENT_GATES).max(self.given);
        let pool: Vec<_> =
            self.signals[..self.given].iter().chain(&self.signals[recent..]).collect();
        let words: Vec<_> = (0..16).filter(|&word| care.0[word] != 0).collect();
        let table_for = |inputs: [&Signal; 3]| {
            let mut ones = 0u8;
            let mut zeros = 0u8;
            for &word in &words {
                for (row, cases) in
                    rows(inputs.map(|input| input.truth.0[word])).into_iter().enumerate()
                {
                    ones |= u8::from(cases & care.0[word] & target.0[word] != 0) << row;
                    zeros |= u8::from(cases & care.0[word] & !target.0[word] != 0) << row;
                }
                if ones & zeros != 0 {
                    return None;
                }
            }
            Some((ones, inputs.map(|input| *input)))
        };
        // Repeats come first, so a gate reads no more signals than it needs.
        let triples = (0..pool.len())
            .flat_map(|a| (0..=a).rev().flat_map(move |b| (0..=b).rev().map(move |c| [a, b, c])));
        let (table, inputs) =
            triples.map(|triple| triple.map(|index| pool[index])).find_map(table_for)?;
        Some(self.add(table, inputs))
    }

    fn add(&mut self, table: u8, inputs: [Signal; 3]) -> Signal {
        let signal = Signal::gate(self.builder, table, inputs);
        self.signals.push(signal);
        signal
    }
}
