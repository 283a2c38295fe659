//! The reset lengths of uniformly random automata.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Serialize;
use statemill_runtime::counting::{Counter, CountingJob};
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Report, Result};

use crate::automaton::{Automaton, LETTERS, Word, check_size};
use crate::cpu::SearchEach;
use crate::gpu::Sampler;
use crate::lengths::LengthCounts;
use crate::packed::Packed;
use crate::reference;

/// A job for [`sample`].
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Sample {
    /// The number of states, from 1 to 16.
    pub states: usize,
    /// The number of automata.
    pub count: u64,
    /// What decides the automata.
    pub seed: u64,
}

impl Sample {
    /// `count` two-letter automata with `states` states, each target drawn uniformly.
    pub fn new(states: usize, count: u64, seed: u64) -> Self {
        Self { states, count, seed }
    }

    /// The automaton numbered `index`, from 0.
    pub fn automaton(&self, index: u64) -> Result<Automaton> {
        check_size(LETTERS as u128, self.states as u128)?;
        Ok(Packed::random(self.states, self.seed, index).into())
    }
}

/// What [`sample`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Histogram {
    /// The number of states of each automaton.
    pub states: usize,
    /// The number of automata.
    pub total: u64,
    /// Those without a reset word.
    pub non_synchronizing: u64,
    /// The number of automata for each shortest length that occurred.
    pub histogram: BTreeMap<usize, u64>,
    /// The mean shortest length of those that synchronize, if any do.
    pub mean_length: Option<f64>,
    /// The job's seed.
    pub seed: u64,
    /// The version of the mapping from seeds to automata.
    pub seed_version: u32,
}

/// Draws the automata of `job` on the device, and counts their shortest reset lengths.
pub fn sample(context: &Context, job: &Sample) -> Result<Report<Histogram>> {
    check_size(LETTERS as u128, job.states as u128)?;
    let drawn = Drawn(*job);
    let mut counter = Counter::new(context, &drawn, Some(job.count))?;
    let counts = counter.count(0..job.count)?;

    let (non_synchronizing, by_length) = counts.split();
    let histogram: BTreeMap<_, _> =
        by_length.iter().copied().enumerate().filter(|&(_, count)| count > 0).collect();
    let synchronizing: u64 = histogram.values().sum();
    let letters: u128 =
        histogram.iter().map(|(&length, &count)| length as u128 * u128::from(count)).sum();
    let result = Histogram {
        states: job.states,
        total: synchronizing + non_synchronizing,
        non_synchronizing,
        histogram,
        mean_length: (synchronizing > 0).then(|| letters as f64 / synchronizing as f64),
        seed: job.seed,
        seed_version: SEED_VERSION,
    };
    Ok(Report::new(result, counter.run(job.count as f64)))
}

struct Drawn(Sample);

impl CountingJob for Drawn {
    type Tally = LengthCounts;
    type OnGpu = Sampler;
    const UNIT: &'static str = "automata";
    const SMALLEST_PIECE: u64 = 1024;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        let mut counts = LengthCounts::default();
        for index in range {
            monitor.check()?;
            counts.add(reference::reset_word(&self.0.automaton(index)?).map(|word| word.len()));
        }
        Ok(counts)
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        let Sample { states, seed, .. } = self.0;
        let mut counts = LengthCounts::default();
        cpu.vectorized(SearchEach::<_, _, false> {
            automata: range.map(|index| Packed::random(states, seed, index)),
            max_states: states,
            found: |found: Option<(usize, Word)>| counts.add(found.map(|(length, _)| length)),
            monitor,
        })?;
        Ok(counts)
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(Sampler, u64)> {
        Ok((Sampler::new(gpu, self.0.states, self.0.seed)?, Sampler::SMALLEST_BATCH))
    }

    fn count_on_gpu(
        &self,
        sampler: &mut Sampler,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<LengthCounts> {
        sampler.sample(range, monitor)
    }
}
