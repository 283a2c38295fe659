//! Complete automata with so few states that every set of them has a bit of its own.

pub mod cpu;
pub mod gpu;
pub mod packed;

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use self::cpu::WordsOf;
use self::gpu::Solver;
pub use self::packed::MAX_STATES;
use crate::automaton::Automaton;
use crate::findings::Findings;
use crate::reference;

pub fn suits(automaton: &Automaton) -> bool {
    automaton.states() <= MAX_STATES && automaton.is_complete()
}

/// The findings for an automaton whose shortest reset word is `word`, or that has none.
pub fn findings(automaton: &Automaton, word: Option<Vec<u32>>) -> Findings {
    let unmergeable = word.is_none().then(|| reference::unmergeable_pair(automaton)).flatten();
    Findings {
        lower_bound: word.as_ref().map_or(0, Vec::len),
        is_impossible: word.is_none(),
        word,
        unmergeable,
        stopped: None,
    }
}

/// The first shortest reset word of each, as a counting job.
pub struct Listed<'a>(pub Vec<&'a Automaton>);

impl Listed<'_> {
    fn part(&self, range: Range<u64>) -> &[&Automaton] {
        &self.0[range.start as usize..range.end as usize]
    }
}

impl CountingJob for Listed<'_> {
    type Tally = Vec<Option<Vec<u32>>>;
    type OnGpu = Solver;
    const UNIT: &'static str = "automata";
    const SMALLEST_PIECE: u64 = 128;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<Self::Tally> {
        self.part(range)
            .iter()
            .map(|automaton| monitor.check().map(|()| reference::reset_word(automaton)))
            .collect()
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<Self::Tally> {
        cpu.vectorized(WordsOf { automata: self.part(range), monitor })
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Solver, u64)> {
        let solver = Solver::new(gpu, &self.0)?;
        let per_launch = solver.per_launch as u64;
        Ok((solver, per_launch))
    }

    fn count_on_gpu(
        &self,
        solver: &mut Solver,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<Self::Tally> {
        solver.solve(self.part(range), monitor)
    }
}
