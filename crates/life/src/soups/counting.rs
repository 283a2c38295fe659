//! Soups as a counting job.

use std::ops::Range;

use statemill_runtime::Result;
use statemill_runtime::counting::CountingJob;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use super::gpu::GpuSearch;
use super::searcher::Searcher;
use super::tally::Findings;

impl CountingJob for Searcher {
    type Tally = Findings;
    type OnGpu = GpuSearch;
    const UNIT: &'static str = "soups";
    const SMALLEST_PIECE: u64 = 16;

    fn count_plainly(&self, range: Range<u64>, monitor: Monitor) -> Result<Findings> {
        let mut findings = Findings::new(&self.sought);
        let mut contenders = Vec::new();
        self.with_settler(|settler| {
            for index in range {
                let soup = self.count_soup(settler, index, &mut findings, monitor)?;
                contenders.extend(soup.filter(|soup| self.may_be_longest(soup.bound)));
            }
            Ok(())
        })?;
        contenders.sort_unstable();
        self.add_longest(&contenders, &mut findings, monitor)?;
        findings.trim();
        Ok(findings)
    }

    /// The settlers know which way they step.
    fn count_on_cpu(&self, _: &Cpu, range: Range<u64>, monitor: Monitor) -> Result<Findings> {
        self.count_plainly(range, monitor)
    }

    fn prepare_gpu(&self, gpu: &Gpu) -> Result<(GpuSearch, u64)> {
        let search = GpuSearch::new(gpu, self)?;
        let batch = search.smallest_batch();
        Ok((search, batch))
    }

    fn count_on_gpu(
        &self,
        search: &mut GpuSearch,
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<Findings> {
        search.count(self, range, monitor)
    }
}
