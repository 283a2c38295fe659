//! Soups on a GPU, with the host's cores for what is rare.
//!
//! The GPU counts the clusters that it knows, and shows the others to the host. The host also runs
//! the few soups that the GPU gave up, all while the GPU is busy with later launches.

mod catalogue;
mod digest;
mod launch;
mod packing;
mod rerun;
mod sowing;
mod windows;

use std::collections::VecDeque;
use std::ops::Range;
use std::thread::{self, ScopedJoinHandle};
use std::time::Instant;

use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use self::catalogue::Catalogue;
use self::digest::Digest;
use self::launch::{LaunchResult, Launcher, REASONS};
use self::packing::Packing;
use self::rerun::{Outcome, Rerun};
use super::searcher::Searcher;
use super::source::Source;
use super::tally::Findings;
use crate::tuning::soups::{
    FIRST_SOUPS_PER_MULTIPROCESSOR, LAUNCH_GROWTH, LAUNCHES_PER_BATCH, RERUNS_AT_ONCE,
    SOUPS_PER_MULTIPROCESSOR,
};

pub struct GpuSearch {
    launcher: Launcher,
    catalogue: Catalogue,
    packing: Packing,
    first_launch: u64,
    /// The soups that the catalogue has learnt from.
    seen: u64,
}

impl GpuSearch {
    pub fn new(gpu: &Gpu, searcher: &Searcher) -> Result<Self> {
        let packing = Packing { planes: searcher.rule.circuit.planes() };
        let mut catalogue = Catalogue::new(packing);
        searcher.first_ships.iter().for_each(|ship| catalogue.add_ship(ship));
        // A soup with several copies of its bits is that much more work, or more.
        let copies = match &searcher.source {
            Source::Seeds(seeds) => seeds.placements.len() as u64 / 256,
            Source::Unions { .. } => 1,
        };
        let multiprocessors = u64::from(gpu.info().multiprocessors);
        let capacity = SOUPS_PER_MULTIPROCESSOR * multiprocessors / copies.max(1);
        let soups = searcher.indices.end - searcher.indices.start;
        Ok(Self {
            launcher: Launcher::new(gpu, searcher, packing, soups.min(capacity).max(1))?,
            catalogue,
            packing,
            first_launch: FIRST_SOUPS_PER_MULTIPROCESSOR * multiprocessors,
            seen: 0,
        })
    }

    pub fn smallest_batch(&self) -> u64 {
        LAUNCHES_PER_BATCH * self.launcher.capacity()
    }

    /// Counts `range`, which must come after all that it has counted.
    pub fn count(
        &mut self,
        searcher: &Searcher,
        mut range: Range<u64>,
        monitor: Monitor,
    ) -> Result<Findings> {
        let mut findings = Findings::default();
        let mut finished = None;
        thread::scope(|scope| {
            let mut reruns = VecDeque::new();
            while !range.is_empty() {
                monitor.check()?;
                let is_learning = self.seen * LAUNCH_GROWTH < self.launcher.capacity();
                let launch = range.start..range.start + self.launch_size(range.end - range.start);
                range.start = launch.end;
                self.launcher.start(&self.catalogue, launch.clone())?;
                if let Some(result) = finished.take() {
                    findings.merge(self.digest(searcher, &result, monitor)?);
                }
                let result = self.launcher.finish(launch)?;
                let rerun = Rerun::of(searcher, &result);
                reruns.push_back(
                    scope.spawn(move || searcher.in_parallel(|| rerun.run(searcher, monitor))),
                );
                let is_awaited = is_learning || range.is_empty();
                if is_awaited {
                    findings.merge(self.digest(searcher, &result, monitor)?);
                } else {
                    finished = Some(result);
                }
                self.gather(
                    &mut reruns,
                    if is_awaited { 0 } else { RERUNS_AT_ONCE },
                    &mut findings,
                )?;
            }
            Ok(findings)
        })
    }

    /// Takes in the reruns that have ended, and waits for all but the `latest` few.
    fn gather(
        &mut self,
        reruns: &mut VecDeque<ScopedJoinHandle<Result<Outcome>>>,
        latest: usize,
        findings: &mut Findings,
    ) -> Result<()> {
        while reruns.len() > latest || reruns.front().is_some_and(ScopedJoinHandle::is_finished) {
            let rerun = reruns.pop_front().expect("there is one").join();
            let outcome = rerun.unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            outcome.ships.iter().for_each(|ship| self.catalogue.add_ship(ship));
            self.catalogue.add_samples(&outcome.findings);
            findings.merge(outcome.findings);
        }
        Ok(())
    }

    /// The last launches of a batch are short, since nothing overlaps the host's work on the last.
    fn launch_size(&self, left: u64) -> u64 {
        let capacity = self.launcher.capacity();
        let known = self.seen.saturating_mul(LAUNCH_GROWTH).max(self.first_launch);
        let share =
            if left > (capacity / 4).max(self.first_launch) { left - left / 3 } else { left };
        known.min(capacity).min(share)
    }

    /// The findings of the soups that a launch has counted. The catalogue learns from them.
    fn digest(
        &mut self,
        searcher: &Searcher,
        result: &LaunchResult,
        monitor: Monitor,
    ) -> Result<Findings> {
        let start = Instant::now();
        let digest = Digest { searcher, packing: self.packing, result, monitor };
        let findings = searcher.in_parallel(|| digest.run(&mut self.catalogue))?;
        self.seen += result.ends.len() as u64;
        let reasons =
            result.given_up.iter().zip(REASONS).map(|(count, why)| format!("{count} {why}"));
        log::info!(
            "of {} soups the GPU gave up {}, and naming the rest took {:.3} s",
            result.ends.len(),
            Vec::from_iter(reasons).join(", "),
            start.elapsed().as_secs_f64()
        );
        Ok(findings)
    }
}
