//! Breadth-first search of small automata on one core.

mod many_letters;
mod short_words;
mod two_letters;

use fearless_simd::Simd;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use self::two_letters::TwoLetterSearch;
use crate::automaton::Automaton;
use crate::small::packed::Packed;

/// The first shortest reset word of each of `automata`.
pub struct WordsOf<'a> {
    pub automata: &'a [&'a Automaton],
    pub monitor: Monitor<'a>,
}

impl SimdTask for WordsOf<'_> {
    type Output = Result<Vec<Option<Vec<u32>>>>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Self::Output {
        let mut of_two = TwoLetterSearch::<S, true>::new(
            simd,
            self.automata.iter().map(|automaton| automaton.states()).max().unwrap_or(1),
        );
        let (mut of_many, mut words) = (None, Vec::with_capacity(self.automata.len()));
        for &automaton in self.automata {
            self.monitor.check()?;
            words.push(match automaton.letters() {
                2 => of_two.run(Packed::from(automaton)).map(|(_, word)| word),
                _ => of_many.get_or_insert_with(many_letters::ManyLetterSearch::new).run(automaton),
            });
        }
        Ok(words)
    }
}

/// Hands each of `automata`, which have `states` states, to `found` with its note and its reset length.
pub struct LengthsOf<'a, A, F> {
    pub automata: A,
    pub states: usize,
    pub found: F,
    pub monitor: Monitor<'a>,
}

impl<T, A: Iterator<Item = (Packed, T)>, F: FnMut(Packed, T, Option<usize>)> SimdTask
    for LengthsOf<'_, A, F>
{
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(mut self, simd: S) -> Result<()> {
        let mut search = TwoLetterSearch::<S, false>::new(simd, self.states);
        for (automaton, note) in self.automata {
            self.monitor.check()?;
            (self.found)(automaton, note, search.run(automaton).map(|(length, _)| length));
        }
        Ok(())
    }
}
