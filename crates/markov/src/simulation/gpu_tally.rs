//! Reading what `tally.cuh` has counted.

use bytemuck::{Pod, Zeroable};
use statemill_runtime::gpu::Source;

use crate::simulation::tally::{BIN_BITS, Moments, TrialTally};

/// Gives `source` the header `"tally.cuh"`.
pub fn with_tally(source: Source) -> Source {
    source.header("tally.cuh", include_str!("tally.cuh")).constant("u32 BIN_BITS", BIN_BITS)
}

/// `Moments` in `tally.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct RawMoments {
    count: u64,
    sum: u64,
    squares: [u64; 2],
    min: u64,
    max: u64,
}

/// `Tally` in `tally.cuh`.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct RawTally {
    hit_steps: RawMoments,
    visits: RawMoments,
    censored: u64,
    total_steps: u64,
    first_not_missed: u64,
    pub ended: u64,
}

impl RawTally {
    pub fn empty() -> Self {
        let none = RawMoments { min: u64::MAX, ..Zeroable::zeroed() };
        Self { hit_steps: none, visits: none, first_not_missed: u64::MAX, ..Zeroable::zeroed() }
    }

    pub fn with_bins(self, mut step_bins: Vec<u64>) -> TrialTally {
        step_bins.truncate(step_bins.iter().rposition(|&hits| hits > 0).map_or(0, |last| last + 1));
        TrialTally {
            ended: self.ended,
            step_bins,
            hit_steps: self.hit_steps.into(),
            visits: self.visits.into(),
            censored: self.censored,
            total_steps: self.total_steps.into(),
            first_not_missed: Some(self.first_not_missed).filter(|&first| first < u64::MAX),
            ..TrialTally::default()
        }
    }
}

impl From<RawMoments> for Moments {
    fn from(RawMoments { count, sum, squares: [low, high], min, max }: RawMoments) -> Self {
        Self { count, sum: sum.into(), squares: u128::from(high) << 64 | u128::from(low), min, max }
    }
}
