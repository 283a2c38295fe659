//! Random automata as a counting job, each size by the search that suits it.

use std::ops::Range;
use std::time::Duration;

use rayon::prelude::*;
use statemill_runtime::counting::{CountingJob, Tally};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::message::field;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Device, Error, Result, memory};

use crate::automaton::Automaton;
use crate::budget::{Budget, Stop};
use crate::large::{self, Approach, Task};
use crate::lengths::LengthCounts;
use crate::medium::cpu::Workspace;
use crate::medium::{self, Outcome};
use crate::small::cpu::LengthsOf;
use crate::small::packed::Packed;
use crate::{reference, small, tuning};

pub struct Drawn {
    pub states: usize,
    pub letters: usize,
    pub seed: u64,
    /// For the automata that need the large search.
    pub context: Context,
    pub memory: memory::Limit,
}

pub enum Sampler {
    Small(small::gpu::Sampler),
    Medium(medium::gpu::Sampler),
    /// The threads search an automaton each, and share the GPU for their tests.
    Large(Device),
}

impl Drawn {
    fn is_small(&self) -> bool {
        self.letters == 2 && self.states <= small::MAX_STATES
    }

    fn automaton(&self, index: u64) -> Result<Automaton> {
        Automaton::random(self.letters, self.states, self.seed, index)
    }

    /// Only the tests of large searches may run on a GPU, which is then the `device`.
    fn count_each(
        &self,
        indices: impl Iterator<Item = u64>,
        device: Device,
        monitor: Monitor,
    ) -> Result<LengthCounts> {
        let cpu = Cpu::of(&self.context)?;
        let mut counts = LengthCounts::default();
        let mut workspace = Workspace::default();
        for index in indices {
            monitor.check()?;
            let automaton = &self.automaton(index)?;
            let length = match medium::suits(automaton).then(|| workspace.search(&cpu, automaton)) {
                Some(Outcome::Word(word)) => Some(word.len()),
                Some(Outcome::Impossible) => None,
                Some(Outcome::GaveUp) | None => self.by_large_search(automaton, device, &cpu)?,
            };
            counts.add(length, 1);
        }
        Ok(counts)
    }

    fn by_large_search(
        &self,
        automaton: &Automaton,
        device: Device,
        cpu: &Cpu,
    ) -> Result<Option<usize>> {
        let context = self.context.clone().with_device(device);
        // A thread that waits for help with one search may begin another.
        let bytes = self.memory.bytes() / (2 * cpu.threads() as u64 - 1);
        let budget = Budget::new(&context, Duration::MAX, Some(bytes))?;
        let task = Task { automaton, from: &automaton.subset(&[])?, to: None };
        let findings = large::search(task, Approach::default(), &budget)?;
        match findings.stopped {
            None => Ok(findings.length()),
            Some(Stop::Interrupted) => Err(Error::interrupted()),
            Some(_) => Err(Error::limit("the search of one of the automata ran out of memory")),
        }
    }
}

impl CountingJob for Drawn {
    type Tally = LengthCounts;
    type OnGpu = Sampler;
    const UNIT: &'static str = "automata";
    const SMALLEST_PIECE: u64 = 1;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        if self.states > reference::MAX_STATES {
            let most = reference::MAX_STATES;
            return Err(Error::limit(format!("the reference takes at most {most} states")));
        }
        let mut counts = LengthCounts::default();
        for index in range {
            monitor.check()?;
            counts.add(reference::reset_word(&self.automaton(index)?).map(|word| word.len()), 1);
        }
        Ok(counts)
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        if !self.is_small() {
            return self.count_each(range, Device::Cpu, monitor);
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
        if states > medium::MAX_STATES {
            let threads = Cpu::of(&self.context)?.threads() as u64;
            return Ok((Sampler::Large(Device::Gpu(gpu.info().number)), 4 * threads));
        }
        let most = medium::gpu::most_letters(states);
        if letters > most {
            return Err(Error::limit(format!(
                "with {states} states, a GPU takes at most {most} letters"
            ))
            .with_help(format!("use {}", field("device").is("auto"))));
        }
        let sampler = medium::gpu::Sampler::new(gpu, states, letters, seed)?;
        Ok((
            Sampler::Medium(sampler),
            tuning::medium::automata_per_launch(states) / if states <= 64 { 8 } else { 2 },
        ))
    }

    fn count_on_gpu(
        &self,
        sampler: &mut Sampler,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<LengthCounts> {
        let ((mut counts, left_over), device) = match sampler {
            Sampler::Small(sampler) => return sampler.sample(range, monitor),
            Sampler::Medium(sampler) => (sampler.sample(range, monitor)?, Device::Cpu),
            Sampler::Large(device) => ((LengthCounts::default(), range.collect()), *device),
        };
        let count = |&index: &u64| self.count_each([index].into_iter(), device, monitor);
        let rest: Vec<_> = Cpu::of(&self.context)?.in_parallel(|| {
            left_over.par_iter().with_max_len(1).map(count).collect::<Result<_>>()
        })?;
        rest.into_iter().for_each(|more| counts.merge(more));
        Ok(counts)
    }
}
