//! Reading what `tally.cuh` has counted.

use bytemuck::{Pod, Zeroable};
use statemill_runtime::gpu::Source;
use statemill_runtime::gpu::from_cuda;

use crate::simulation::tally::{BIN_BITS, Moments, TrialTally};

/// Gives `source` the header `"tally.cuh"`.
pub fn with_tally(source: Source) -> Source {
    source.header("tally.cuh", include_str!("tally.cuh")).constant("u32 BIN_BITS", BIN_BITS)
}

#[from_cuda("tally.cuh", Moments)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct RawMoments;

#[from_cuda("tally.cuh", Tally)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct RawTally {
    hit_steps: RawMoments,
    visits: RawMoments,
}

impl RawTally {
    pub fn empty() -> Self {
        let none = RawMoments { least: u64::MAX, ..Zeroable::zeroed() };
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
    fn from(raw: RawMoments) -> Self {
        let squares = u128::from(raw.squares_high) << 64 | u128::from(raw.squares_low);
        Self { count: raw.count, sum: raw.sum.into(), squares, min: raw.least, max: raw.greatest }
    }
}
