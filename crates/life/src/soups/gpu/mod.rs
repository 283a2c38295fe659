//! Soups on a GPU, with the host's cores for what is rare.
//!
//! The GPU counts the clusters that it knows, and shows the others to the host. The host also runs
//! the few soups that the GPU gave up, all while the GPU is busy with the next launch.

mod catalogue;
mod launch;

use std::ops::Range;
use std::sync::Arc;

use hashbrown::HashMap;
use rayon::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::gpu::Gpu;
use statemill_runtime::monitor::Monitor;

use self::catalogue::{Catalogue, Shape, cells_of};
use self::launch::{LaunchResult, Launcher};
use super::searcher::{Contender, Searcher};
use super::seed::Bits;
use super::separate::Name;
use super::ships::Ship;
use super::tally::Findings;
use crate::tuning::soups::{
    FIRST_SOUPS_PER_MULTIPROCESSOR, LAUNCH_GROWTH, LAUNCHES_PER_BATCH, SOUPS_PER_MULTIPROCESSOR,
};

pub struct GpuSearch {
    launcher: Launcher,
    catalogue: Catalogue,
    first_launch: u64,
    /// The soups that the catalogue has learnt from.
    seen: u64,
}

impl GpuSearch {
    pub fn new(gpu: &Gpu, searcher: &Searcher) -> Result<Self> {
        let mut catalogue = Catalogue::new();
        searcher.first_ships.iter().for_each(|ship| catalogue.add_ship(ship));
        // A soup with several copies of its bits is that much more work, or more.
        let copies = searcher.seeds.placements.len() as u64 / 256;
        let multiprocessors = u64::from(gpu.info().multiprocessors);
        let capacity = SOUPS_PER_MULTIPROCESSOR * multiprocessors / copies.max(1);
        let soups = searcher.indices.end - searcher.indices.start;
        Ok(Self {
            launcher: Launcher::new(gpu, searcher, soups.clamp(1, capacity))?,
            catalogue,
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
        range: Range<u64>,
        monitor: Monitor,
    ) -> Result<Findings> {
        let mut findings = Findings::default();
        let mut finished = None;
        let mut launch = self.launch_from(range.start, range.end);
        let mut hashes = hashes_of(searcher, launch.clone());
        while !launch.is_empty() {
            monitor.check()?;
            self.launcher.start(&self.catalogue, &hashes)?;
            if let Some((first, result)) = finished.take() {
                findings.merge(self.digest(searcher, first, &result, monitor)?);
            }
            let is_learning = self.seen * LAUNCH_GROWTH < self.launcher.capacity();
            if is_learning {
                let result = self.launcher.finish(hashes.len())?;
                findings.merge(self.digest(searcher, launch.start, &result, monitor)?);
            }
            let next = self.launch_from(launch.end, range.end);
            let soups = std::mem::replace(&mut hashes, hashes_of(searcher, next.clone())).len();
            if !is_learning {
                finished = Some((launch.start, self.launcher.finish(soups)?));
            }
            launch = next;
        }
        if let Some((first, result)) = finished {
            findings.merge(self.digest(searcher, first, &result, monitor)?);
        }
        Ok(findings)
    }

    fn launch_from(&self, start: u64, end: u64) -> Range<u64> {
        let size = self.seen.saturating_mul(LAUNCH_GROWTH).max(self.first_launch);
        start..start + size.min(self.launcher.capacity()).min(end - start)
    }

    /// The findings of a launch whose `first` soup has that index. The catalogue learns from them.
    fn digest(
        &mut self,
        searcher: &Searcher,
        first: u64,
        result: &LaunchResult,
        monitor: Monitor,
    ) -> Result<Findings> {
        let mut findings = Findings::default();
        let mut contenders = Vec::new();
        let mut left_over = Vec::new();
        for (index, &end) in (first..).zip(&result.ends) {
            match u64::from(end).checked_sub(1) {
                None => left_over.push(index),
                Some(bound) if searcher.may_be_longest(bound) => {
                    contenders.push(Contender { index, bound })
                }
                Some(_) => {}
            }
        }
        findings.soups = (result.ends.len() - left_over.len()) as u64;
        let counted = self.catalogue.objects().iter().zip(&result.counts);
        for (objects, &count) in counted.filter(|&(_, &count)| count > 0) {
            objects.iter().for_each(|name| findings.add(name, count.into(), None));
        }

        let (reruns, clusters) = searcher.in_parallel(|| {
            rayon::join(
                || rerun(searcher, &left_over, monitor),
                || identify(searcher, result, monitor),
            )
        });
        let clusters = clusters?;
        for Sighted { objects, soups, .. } in &clusters {
            for (name, &soup) in
                objects.iter().flat_map(|name| soups.iter().map(move |soup| (name, soup)))
            {
                findings.add(name, 1, Some(first + u64::from(soup)));
            }
        }
        for rerun in reruns? {
            findings.merge(rerun.findings);
            contenders.extend(rerun.contenders);
            rerun.ships.iter().for_each(|ship| self.catalogue.add_ship(ship));
        }
        searcher.add_longest(contenders, &mut findings, monitor)?;

        self.seen += findings.soups;
        self.catalogue.add_samples(&findings);
        clusters
            .into_iter()
            .for_each(|cluster| self.catalogue.add_cluster(cluster.shape, cluster.objects));
        Ok(findings)
    }
}

fn hashes_of(searcher: &Searcher, indices: Range<u64>) -> Vec<Bits> {
    let numbers = 0..(indices.end - indices.start) as usize;
    let hash = |number: usize| searcher.seeds.bits(indices.start + number as u64);
    searcher.in_parallel(|| numbers.into_par_iter().with_min_len(1024).map(hash).collect())
}

/// Some soups that the host has run itself.
#[derive(Default)]
struct Rerun {
    findings: Findings,
    contenders: Vec<Contender>,
    ships: Vec<Arc<Ship>>,
}

fn rerun(searcher: &Searcher, indices: &[u64], monitor: Monitor) -> Result<Vec<Rerun>> {
    let add = |mut rerun: Rerun, &index: &u64| {
        searcher.with_settler(|settler| {
            rerun.contenders.extend(searcher.count_soup(
                settler,
                index,
                &mut rerun.findings,
                monitor,
            )?);
            for ship in settler.ships() {
                if !rerun.ships.iter().any(|known| Arc::ptr_eq(known, ship)) {
                    rerun.ships.push(ship.clone());
                }
            }
            Ok(rerun)
        })
    };
    // Some take a thousand times as long as others.
    indices.par_iter().with_max_len(16).try_fold(Rerun::default, add).collect()
}

/// A shape that the GPU has shown, with the soup of each time that it did.
struct Sighted {
    shape: Shape,
    objects: Vec<Name>,
    soups: Vec<u32>,
}

fn identify(searcher: &Searcher, result: &LaunchResult, monitor: Monitor) -> Result<Vec<Sighted>> {
    let mut sightings = HashMap::<&Shape, Vec<u32>>::new();
    for (shape, &soup) in result.shapes.iter().zip(&result.soups) {
        if result.ends[soup as usize] != 0 {
            sightings.entry(shape).or_default().push(soup);
        }
    }
    let identified = |(&shape, soups)| {
        let objects =
            searcher.with_settler(|settler| settler.objects(&mut cells_of(&shape), monitor))?;
        Ok(Sighted { shape, objects, soups })
    };
    Vec::from_iter(sightings).into_par_iter().map(identified).collect()
}
