//! Random automata as a counting job, each size by the search that suits it.

use std::ops::Range;
use std::time::Duration;

use rayon::prelude::*;
use statemill_runtime::counting::{CountingJob, Tally};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Error, Result};

use crate::automaton::Automaton;
use crate::budget::{Budget, Stop};
use crate::large::{self, Approach};
use crate::lengths::LengthCounts;
use crate::medium::cpu::{MediumSearch, Workspace};
use crate::medium::{self, Outcome};
use crate::small::cpu::LengthsOf;
use crate::small::packed::Packed;
use crate::{reference, small, tuning};

pub struct Drawn {
    pub states: usize,
    pub letters: usize,
    pub seed: u64,
    /// For the rare automaton that needs the large search.
    pub context: Context,
}

pub enum Sampler {
    Small(small::gpu::Sampler),
    Medium(medium::gpu::Sampler),
}

impl Drawn {
    fn is_small(&self) -> bool {
        self.letters == 2 && self.states <= small::MAX_STATES
    }

    fn automaton(&self, index: u64) -> Result<Automaton> {
        Automaton::random(self.letters, self.states, self.seed, index)
    }

    fn count_medium(
        &self,
        cpu: &Cpu,
        indices: impl Iterator<Item = u64>,
        monitor: Monitor,
    ) -> Result<LengthCounts> {
        let mut counts = LengthCounts::default();
        let mut workspace = Workspace::default();
        for index in indices {
            monitor.check()?;
            let automaton = &self.automaton(index)?;
            let length = match cpu.vectorized(MediumSearch { automaton, workspace: &mut workspace })
            {
                Outcome::Word(word) => Some(word.len()),
                Outcome::Impossible => None,
                Outcome::GaveUp => self.by_large_search(automaton)?,
            };
            counts.add(length, 1);
        }
        Ok(counts)
    }

    fn by_large_search(&self, automaton: &Automaton) -> Result<Option<usize>> {
        let budget = Budget::new(&self.context, Duration::MAX, None)?;
        let findings =
            large::search(automaton, &automaton.subset(&[])?, Approach::default(), &budget)?;
        match findings.stopped {
            None => Ok(findings.word.map(|word| word.len())),
            Some(Stop::Interrupted) => Err(Error::interrupted()),
            Some(_) => Err(Error::limit("the search of one of the automata ran out of memory")),
        }
    }
}

impl CountingJob for Drawn {
    type Tally = LengthCounts;
    type OnGpu = Sampler;
    const UNIT: &'static str = "automata";
    const SMALLEST_PIECE: u64 = 1024;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        let mut counts = LengthCounts::default();
        for index in range {
            monitor.check()?;
            counts.add(reference::reset_word(&self.automaton(index)?).map(|word| word.len()), 1);
        }
        Ok(counts)
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        if !self.is_small() {
            return self.count_medium(cpu, range, monitor);
        }
        let mut counts = LengthCounts::default();
        cpu.vectorized(LengthsOf {
            automata: range.map(|index| (Packed::random(self.states, self.seed, index), ())),
            states: self.states,
            found: |_, (), length| counts.add(length, 1),
            monitor,
        })?;
        Ok(counts)
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Sampler, u64)> {
        let Self { states, letters, seed, .. } = *self;
        if self.is_small() {
            let sampler = small::gpu::Sampler::new(gpu, states, seed)?;
            return Ok((Sampler::Small(sampler), tuning::lanes::AUTOMATA_PER_LAUNCH / 8));
        }
        let most = medium::gpu::most_letters(states);
        if letters > most {
            return Err(Error::limit(format!(
                "with {states} states, a GPU takes at most {most} letters"
            ))
            .with_help(format!("use {}", field("device").is("auto"))));
        }
        let sampler = medium::gpu::Sampler::new(gpu, states, letters, seed)?;
        Ok((Sampler::Medium(sampler), tuning::medium::AUTOMATA_PER_LAUNCH / 8))
    }

    fn count_on_gpu(
        &self,
        sampler: &mut Sampler,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<LengthCounts> {
        let (mut counts, left_over) = match sampler {
            Sampler::Small(sampler) => return sampler.sample(range, monitor),
            Sampler::Medium(sampler) => sampler.sample(range, monitor)?,
        };
        let cpu = Cpu::of(&self.context)?;
        let count = |indices: &[u64]| self.count_medium(&cpu, indices.iter().copied(), monitor);
        let rest: Vec<_> =
            cpu.in_parallel(|| left_over.par_chunks(8).map(count).collect::<Result<_>>())?;
        rest.into_iter().for_each(|more| counts.merge(more));
        Ok(counts)
    }
}
