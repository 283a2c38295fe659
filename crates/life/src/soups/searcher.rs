//! Settling the soups of a search, and keeping the longest-lived.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Result};

use super::fate::{Fate, Limits};
use super::rule::SoupRule;
use super::settle::Settler;
use super::ships::Ship;
use super::source::Source;
use super::tally::{Findings, LongestLived};

/// A rule is explosive if so many of a search's first soups explode.
const PILOT_SOUPS: u64 = 100;
const EXPLOSIONS: u64 = 5;
/// They are given up soon, so that the verdict is quick.
const PILOT_GENERATIONS: u64 = 4096;
const PILOT_POPULATION: u64 = 4096;

/// A soup that has settled, and the most that its lifespan can be.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Contender {
    pub bound: u64,
    pub index: u64,
}

pub struct Searcher {
    pub(super) rule: Arc<SoupRule>,
    pub(super) source: Source,
    /// The objects whose soups are all listed.
    pub(super) sought: Vec<String>,
    pub(super) limits: Limits,
    /// Those of the whole job.
    pub(super) indices: Range<u64>,
    /// None for the reference.
    cpu: Option<Cpu>,
    /// The ships of the first soups, which a GPU knows from its start.
    pub(super) first_ships: Vec<Arc<Ship>>,
    /// The longest lifespan so far. Only a soup that may reach it has its own worked out.
    record: AtomicU64,
    idle: Mutex<Vec<Settler>>,
}

impl Searcher {
    pub fn new(
        context: &Context,
        rule: SoupRule,
        source: Source,
        indices: Range<u64>,
        limits: Limits,
    ) -> Result<Self> {
        let cpu = match Backend::of(context)? {
            Backend::Reference => None,
            _ => Some(Cpu::of(context)?),
        };
        Ok(Self {
            rule: Arc::new(rule),
            source,
            sought: Vec::new(),
            limits,
            indices,
            cpu,
            first_ships: Vec::new(),
            record: AtomicU64::new(0),
            idle: Mutex::default(),
        })
    }

    /// Makes it list all the soups that leave the object `apgcode`.
    pub fn seek(&mut self, apgcode: &str) {
        self.sought.push(apgcode.into());
    }

    /// Tries the first soups. If the rule is explosive, says how it knows.
    pub fn try_rule(&mut self, monitor: Monitor) -> Result<Option<String>> {
        let mut settler = Settler::new(self.rule.clone(), self.limits, self.cpu.as_ref())?;
        settler.limits.generations = self.limits.generations.min(PILOT_GENERATIONS);
        let mut explosions = 0;
        for (tried, index) in (1..=PILOT_SOUPS).zip(self.indices.clone()) {
            let cells = self.source.cells(index);
            settler.limits.population = PILOT_POPULATION + 8 * cells.len() as u64;
            match settler.settle(&cells, monitor, |_| {})? {
                Fate::Settled(_) => self.first_ships.extend(settler.ships().cloned()),
                Fate::Unsettled(state) => explosions += u64::from(settler.is_explosive(state)),
            }
            if explosions == EXPLOSIONS {
                return Ok(Some(format!("{explosions} of its first {tried} soups exploded")));
            }
        }
        settler.limits = self.limits;
        self.idle = Mutex::new(vec![settler]);
        Ok(None)
    }

    pub(super) fn in_parallel<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.cpu {
            Some(cpu) => cpu.in_parallel(work),
            None => work(),
        }
    }

    pub(super) fn with_settler<T>(
        &self,
        work: impl FnOnce(&mut Settler) -> Result<T>,
    ) -> Result<T> {
        let idle = || self.idle.lock().expect("nothing panics while it is held");
        let reused = idle().pop();
        let new = || Settler::new(self.rule.clone(), self.limits, self.cpu.as_ref());
        let mut settler = reused.map_or_else(new, Ok)?;
        let outcome = work(&mut settler);
        idle().push(settler);
        outcome
    }

    /// Adds soup `index` to `findings`, except for its lifespan.
    pub(super) fn count_soup(
        &self,
        settler: &mut Settler,
        index: u64,
        findings: &mut Findings,
        monitor: Monitor,
    ) -> Result<Option<Contender>> {
        findings.soups += 1;
        let found = |name: &Arc<str>| findings.add(name, 1, Some(index));
        match settler.settle(&self.source.cells(index), monitor, found)? {
            Fate::Settled(bound) => return Ok(Some(Contender { index, bound })),
            Fate::Unsettled(state) => findings.add_unsettled(index, state),
        }
        Ok(None)
    }

    pub(super) fn may_be_longest(&self, bound: u64) -> bool {
        bound >= self.record.load(Ordering::Relaxed)
    }

    /// Adds the longest lifespan of the sorted `contenders` to `findings`, unless it is short of the record.
    pub(super) fn add_longest(
        &self,
        contenders: &[Contender],
        findings: &mut Findings,
        monitor: Monitor,
    ) -> Result<()> {
        self.with_settler(|settler| {
            for soup in contenders.iter().rev().take_while(|soup| self.may_be_longest(soup.bound)) {
                let (lifespan, _) = settler.lifespan(&self.source.cells(soup.index), monitor)?;
                self.record.fetch_max(lifespan, Ordering::Relaxed);
                findings.add_lifespan(LongestLived { index: soup.index, lifespan });
            }
            Ok(())
        })
    }
}
