//! The rows of a census on the CPU.

use std::ops::Range;

use fearless_simd::Simd;
use statemill_runtime::Result;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::simd::SimdTask;

use super::Tuples;
use crate::census::tally::CensusTally;

pub struct Rows<'a> {
    pub tuples: &'a Tuples,
    pub range: Range<u64>,
    pub monitor: Monitor<'a>,
}

impl SimdTask for Rows<'_> {
    type Output = Result<CensusTally>;

    #[inline(always)]
    fn run<S: Simd>(self, _: S) -> Result<CensusTally> {
        let Self { tuples, range, monitor } = self;
        let mut tally = CensusTally::default();
        for row in range.map(|index| tuples.row(index)) {
            monitor.check()?;
            if let Some(successors) = tuples.prepare(&row) {
                tuples.count_row(
                    row,
                    &mut tally,
                    #[inline(always)]
                    |maps| successors.reset_length_with(maps[maps.len() - 1]),
                );
            }
        }
        Ok(tally)
    }
}
