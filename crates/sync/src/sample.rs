//! The reset lengths of uniformly random automata.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Error, Report, Result};

use crate::cpu::LengthsOf;
use crate::gpu::Sampler;
use crate::small::MAX_STATES;
use crate::small::lengths::LengthCounts;
use crate::small::packed::Packed;
use crate::{Automaton, reference};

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

    #[doc(hidden)]
    pub fn part(&self, context: &Context, share: &Share) -> Result<Counted<SamplePlan>> {
        let Self { states, count, seed } = *self;
        if !(1..=MAX_STATES).contains(&states) {
            return Err(Error::input(format!(
                "a sample's automata must have 1 to {MAX_STATES} states, not {states}"
            ))
            .with_help(
                "for larger ones, pipe `sync generate random` into `sync solve - --summary`",
            ));
        }
        Counted::count(
            context,
            SamplePlan { states, count, seed, seed_version: SEED_VERSION },
            &Drawn(*self),
            share,
        )
    }
}

/// What [`sample`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SampleResult {
    /// The number of states of each automaton.
    pub states: usize,
    /// The number of automata.
    pub total: u128,
    /// Those without a reset word.
    pub non_synchronizing: u128,
    /// The number of automata for each shortest length that occurred.
    pub histogram: BTreeMap<usize, u128>,
    /// The mean shortest length of those that synchronize, if any do.
    pub mean_length: Option<f64>,
    /// The job's seed.
    pub seed: u64,
    /// The version of the mapping from seeds to automata.
    pub seed_version: u32,
}

/// Draws the automata of `job` on the device, and counts their shortest reset lengths.
pub fn sample(context: &Context, job: &Sample) -> Result<Report<SampleResult>> {
    job.part(context, &Share::default())?.conclude()
}

/// A sample as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct SamplePlan {
    states: usize,
    count: u64,
    seed: u64,
    seed_version: u32,
}

impl Plan for SamplePlan {
    const KIND: &'static str = "sync sample";
    type Tally = LengthCounts;
    type Answer = SampleResult;

    fn indices(&self) -> Range<u64> {
        0..self.count
    }

    fn work(&self, counts: &LengthCounts) -> f64 {
        counts.total() as f64
    }

    fn conclude(self, counts: LengthCounts) -> Result<SampleResult> {
        Ok(SampleResult {
            states: self.states,
            total: counts.total(),
            non_synchronizing: counts.non_synchronizing,
            histogram: counts.histogram(),
            mean_length: counts.mean(),
            seed: self.seed,
            seed_version: self.seed_version,
        })
    }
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
            counts.add(
                reference::reset_word(&Automaton::random(2, self.0.states, self.0.seed, index)?)
                    .map(|word| word.len()),
                1,
            );
        }
        Ok(counts)
    }

    fn count_on_cpu(&self, cpu: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<LengthCounts> {
        let Sample { states, seed, .. } = self.0;
        let mut counts = LengthCounts::default();
        cpu.vectorized(LengthsOf {
            automata: range.map(|index| (Packed::random(states, seed, index), ())),
            states,
            found: |_, (), length| counts.add(length, 1),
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
