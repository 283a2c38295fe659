//! Well-known families of automata.

use statemill_runtime::Result;
use statemill_runtime::random::Stream;

use super::{Automaton, check_size};

/// Each half of a block of random bits gives the targets that 32 bits can number. That keeps each
/// of their combinations' probabilities within a factor of 1 ± 2^-32 of uniform.
pub fn targets_per_draw(states: usize) -> usize {
    (32 / states.max(16).next_power_of_two().ilog2()) as usize
}

impl Automaton {
    /// Černý's automaton, whose shortest reset word has (n - 1)² letters.
    pub fn cerny(states: usize) -> Result<Self> {
        Self::of_steps(states, [(1, &[]), (0, &[[states, 1]])])
    }

    /// Wielandt's automaton, whose shortest reset word has n² - 3n + 3 letters.
    pub fn wielandt(states: usize) -> Result<Self> {
        Self::of_steps(states, [(1, &[]), (1, &[[states, 2]])])
    }

    /// Kari's automaton: 6 states and 2 letters, which take 25 letters to reset, as Černý's do.
    pub fn kari() -> Self {
        Self::new(2, vec![1, 2, 0, 3, 2, 5, 3, 4, 4, 1, 1, 0]).expect("it is a table")
    }

    /// Roman's automaton: 5 states and 3 letters, which take 16 letters to reset, as Černý's do.
    pub fn roman() -> Self {
        Self::new(3, vec![3, 2, 0, 1, 3, 1, 2, 0, 2, 0, 1, 4, 0, 4, 3]).expect("it is a table")
    }

    /// Rystsov's automaton, with a sink and n - 1 letters. Its shortest reset word has n(n - 1)/2.
    pub fn rystsov(states: usize) -> Result<Self> {
        let letters = states.saturating_sub(1).max(1);
        check_size(letters as u128, states as u128)?;
        // Letter 0 takes state 1 to the sink, and any other letter swaps its own state with the next.
        let target = |state: u32, letter: u32| match state {
            _ if state == letter + 1 => letter,
            1.. if state == letter => letter + 1,
            _ => state,
        };
        let row = |state| (0..letters as u32).map(move |letter| target(state, letter));
        Self::new(letters, (0..states as u32).flat_map(row).collect())
    }

    /// Two letters, each of which moves every state on by its step, but for its other arrows.
    /// In those the states count from 1, as in papers.
    pub(crate) fn of_steps(states: usize, letters: [(usize, &[[usize; 2]]); 2]) -> Result<Self> {
        check_size(2, states as u128)?;
        let row = |state: usize| {
            letters.map(|(step, arrows)| {
                let arrow = arrows.iter().find(|[from, _]| *from == state + 1);
                (arrow.map_or(state + step, |[_, to]| to - 1) % states) as u32
            })
        };
        Self::new(2, (0..states).flat_map(row).collect())
    }

    /// The automaton numbered `index` among those of `seed`, each target drawn uniformly.
    ///
    /// It is the one that a [`crate::Sample`] draws.
    pub fn random(letters: usize, states: usize, seed: u64, index: u64) -> Result<Self> {
        check_size(letters as u128, states as u128)?;
        let per_draw = targets_per_draw(states);
        let mut targets = vec![0; letters * states];
        for letter in 0..letters {
            for first in (0..states).step_by(per_draw) {
                let block = Stream::Automata.block(
                    seed,
                    index,
                    (letter as u64 / 2) << 32 | (first / per_draw) as u64,
                );
                let mut fraction =
                    u64::from(block[letter % 2 * 2]) << 32 | u64::from(block[letter % 2 * 2 + 1]);
                for state in first..states.min(first + per_draw) {
                    let product = u128::from(fraction) * states as u128;
                    targets[state * letters + letter] = (product >> 64) as u32;
                    fraction = product as u64;
                }
            }
        }
        Self::new(letters, targets)
    }
}
