//! The shortest reset word of each automaton in a list.

use std::ops::Range;

use serde::Serialize;
use statemill_runtime::counting::{Counter, CountingJob};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Report, Result};

use crate::automaton::{Automaton, Word};
use crate::cpu::SearchEach;
use crate::gpu::Solver;
use crate::packed::Packed;
use crate::reference;

/// What [`solve`] found for one automaton.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Solution {
    /// The automaton's number of states.
    pub states: usize,
    /// Whether some word sends every state to the same one.
    pub synchronizing: bool,
    /// The length of the shortest such word.
    pub length: Option<usize>,
    /// The first such word of that length in dictionary order, as the numbers of its letters.
    pub word: Option<Vec<u32>>,
}

/// Finds the shortest reset word of each of `automata`.
pub fn solve(context: &Context, automata: &[Automaton]) -> Result<Report<Vec<Solution>>> {
    let (job, count) = (Listed(automata), automata.len() as u64);
    let mut counter = Counter::new(context, &job, Some(count))?;
    let solutions =
        automata.iter().zip(counter.count(0..count)?).map(|(automaton, word)| Solution {
            states: automaton.states(),
            synchronizing: word.is_some(),
            length: word.as_ref().map(Vec::len),
            word,
        });
    Ok(Report::new(solutions.collect(), counter.run(count as f64)))
}

struct Listed<'a>(&'a [Automaton]);

impl Listed<'_> {
    fn part(&self, range: Range<u64>) -> impl Iterator<Item = &Automaton> + Clone {
        self.0[range.start as usize..range.end as usize].iter()
    }
}

impl CountingJob for Listed<'_> {
    type Tally = Vec<Option<Word>>;
    type OnGpu = Solver;
    const UNIT: &'static str = "automata";
    const SMALLEST_PIECE: u64 = 128;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<Self::Tally> {
        self.part(range)
            .map(|automaton| monitor.check().map(|()| reference::reset_word(automaton)))
            .collect()
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<Self::Tally> {
        let (automata, mut words) = (self.part(range), Vec::new());
        cpu.vectorized(SearchEach::<_, _, true> {
            max_states: automata.clone().map(Automaton::states).max().unwrap_or(1),
            automata: automata.map(Packed::from),
            found: |found: Option<(usize, Word)>| words.push(found.map(|(_, word)| word)),
            monitor,
        })?;
        Ok(words)
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Solver, u64)> {
        Ok((Solver::new(gpu, self.0.len())?, Solver::AUTOMATA_PER_LAUNCH as u64))
    }

    fn count_on_gpu(
        &self,
        solver: &mut Solver,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<Self::Tally> {
        solver.solve(&self.part(range).map(Packed::from).collect::<Vec<_>>(), monitor)
    }
}
