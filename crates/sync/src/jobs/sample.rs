//! The reset lengths of uniformly random automata.

use std::collections::BTreeMap;
use std::ops::Range;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::message::{field, job};
use statemill_runtime::monitor::Monitor;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Device, Error, Job, Report, Result, SplitJob, lenient, memory};

use crate::automaton::check_size;
use crate::census::cost::{DAY, roughly};
use crate::lengths::LengthCounts;
use crate::sampling::Drawn;
use crate::tuning::large::{FEWEST_STATES_FOR_GPU, search_seconds};

/// One automaton of this size takes a core about an hour.
const MAX_STATES: usize = 600;

/// Draws automata on the device, each target uniformly, and counts their shortest reset lengths.
///
/// ```
/// # use statemill_runtime::parts::{Shard, Share};
/// # use statemill_runtime::{Context, Job, SplitJob};
/// # use statemill_sync::Sample;
/// let context = Context::new();
/// let job = Sample::default().with_states(9).with_count(1000).with_seed(1);
/// let whole = job.run(&context, ())?;
///
/// let part = |number| job.run_part(&context, (), &Share::default().with_shard(Shard::new(number, 2)?));
/// assert_eq!(Sample::merge(&[part(1)?, part(2)?])?.answer, whole.answer);
/// # Ok::<(), statemill_runtime::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Serialize, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[setters(prefix = "with_")]
#[non_exhaustive]
pub struct Sample {
    /// The number of states, from 1 to 600.
    #[serde(deserialize_with = "lenient::count")]
    pub states: usize,
    /// The number of letters.
    #[serde(deserialize_with = "lenient::count")]
    pub letters: usize,
    /// The number of automata.
    #[serde(deserialize_with = "lenient::count")]
    pub count: u64,
    /// What decides the automata.
    #[serde(deserialize_with = "lenient::count")]
    pub seed: u64,
}

impl Default for Sample {
    fn default() -> Self {
        Self::new(8, 1_000_000, 0)
    }
}

impl Sample {
    /// `count` two-letter automata with `states` states.
    pub fn new(states: usize, count: u64, seed: u64) -> Self {
        Self { states, letters: 2, count, seed }
    }
}

impl Job for Sample {
    type Input<'a> = ();
    type Answer = SampleResult;

    fn compute(&self, context: &Context, (): ()) -> Result<Report<SampleResult>> {
        self.count(context, (), &Share::default())?.conclude()
    }
}

impl SplitJob for Sample {
    type Plan = SamplePlan;

    fn count(&self, context: &Context, (): (), share: &Share) -> Result<Counted<SamplePlan>> {
        let Self { states, letters, count, seed } = *self;
        if !(1..=MAX_STATES).contains(&states) {
            let [generate, solve] = ["sync generate", "sync solve"].map(job);
            return Err(Error::limit(format!(
                "a sample's automata must have 1 to {MAX_STATES} states, not {states}"
            ))
            .with_help(format!(
                "for short words of larger ones, hand what {generate} makes to {solve}"
            )));
        }
        check_size(letters as u128, states as u128)?;
        let seconds = count as f64 * search_seconds(states) / Cpu::of(context)?.threads() as f64;
        if seconds > DAY && share.shard.is_none() && !context.device().is_gpu() {
            let [count, checkpoint] = ["count", "checkpoint"].map(field);
            Monitor::of(context).warn(format_args!(
                "this sample takes about {} on this CPU; {count} sets its size, and {checkpoint} keeps its progress",
                roughly(seconds)
            ));
        }
        let count_in = |context: &Context| {
            let quiet = context.clone().with_progress(|_| {});
            let drawn =
                Drawn { states, letters, seed, context: quiet, memory: memory::Limit::new(None) };
            let plan = SamplePlan { states, letters, count, seed, seed_version: SEED_VERSION };
            Counted::count(context, plan, &drawn, share)
        };
        // A GPU helps with each of these, however few they are.
        if context.device() == Device::Auto && states >= FEWEST_STATES_FOR_GPU {
            return Backend::on_one_device(context, seconds, count_in);
        }
        count_in(context)
    }
}

/// What a [`Sample`] found.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct SampleResult {
    /// The number of states of each automaton.
    pub states: usize,
    /// Its number of letters.
    pub letters: usize,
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

/// A sample as its parts store it.
#[derive(Serialize, Deserialize)]
pub struct SamplePlan {
    states: usize,
    #[serde(default = "crate::census::two_letters")]
    letters: usize,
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
            letters: self.letters,
            total: counts.total(),
            non_synchronizing: counts.non_synchronizing,
            histogram: counts.histogram(),
            mean_length: counts.mean(),
            seed: self.seed,
            seed_version: self.seed_version,
        })
    }
}
