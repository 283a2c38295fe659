//! The reset lengths of uniformly random automata.

use std::collections::BTreeMap;
use std::ops::Range;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use statemill_runtime::message::job;
use statemill_runtime::parts::{Counted, Plan, Share};
use statemill_runtime::random::SEED_VERSION;
use statemill_runtime::{Context, Error, Job, Report, Result, SplitJob, lenient};

use crate::automaton::check_size;
use crate::lengths::LengthCounts;
use crate::medium::MAX_STATES;
use crate::sampling::Drawn;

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
    /// The number of states, from 1 to 64.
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
            .with_help(format!("for larger ones, hand what {generate} makes to {solve}")));
        }
        check_size(letters as u128, states as u128)?;
        let drawn = Drawn { states, letters, seed, context: context.clone().with_progress(|_| {}) };
        let plan = SamplePlan { states, letters, count, seed, seed_version: SEED_VERSION };
        Counted::count(context, plan, &drawn, share)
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
