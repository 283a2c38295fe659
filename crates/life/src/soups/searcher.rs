//! Settling the soups of a search, and keeping the longest-lived.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use statemill_runtime::backend::Backend;
use statemill_runtime::cpu::Cpu;
use statemill_runtime::monitor::Monitor;
use statemill_runtime::{Context, Result};

use super::rule::SoupRule;
use super::seed::Seeds;
use super::settle::{Cause, Fate, Limits, Settler};
use super::ships::Ship;
use super::tally::{Findings, LongestLived};

/// A rule is explosive if so many of a search's first soups explode.
const PILOT_SOUPS: u64 = 100;
const EXPLOSIONS: u64 = 5;

/// A soup that has settled, and the most that its lifespan can be.
#[derive(Clone, Copy)]
pub struct Contender {
    pub index: u64,
    pub bound: u64,
}

pub struct Searcher {
    pub(super) rule: Arc<SoupRule>,
    pub(super) seeds: Seeds,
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
        seeds: Seeds,
        indices: Range<u64>,
        limits: Limits,
    ) -> Result<Self> {
        let cpu = match Backend::of(context)? {
            Backend::Reference => None,
            _ => Some(Cpu::of(context)?),
        };
        Ok(Self {
            rule: Arc::new(rule),
            seeds,
            limits,
            indices,
            cpu,
            first_ships: Vec::new(),
            record: AtomicU64::new(0),
            idle: Mutex::default(),
        })
    }

    /// Tries the first soups. If the rule is explosive, says how it knows.
    pub fn try_rule(&mut self, monitor: Monitor) -> Result<Option<String>> {
        let mut ships = Vec::new();
        let verdict = self.with_settler(|settler| {
            let mut explosions = 0;
            for (tried, index) in (1..=PILOT_SOUPS).zip(self.indices.clone()) {
                match settler.settle(&self.seeds.cells(index), monitor, |_| {})? {
                    Fate::Settled(_) => ships.extend(settler.ships().cloned()),
                    Fate::Unsettled(state) => {
                        explosions += u64::from(state.cause == Cause::Explosion)
                    }
                }
                if explosions == EXPLOSIONS {
                    return Ok(Some(format!("{explosions} of its first {tried} soups exploded")));
                }
            }
            Ok(None)
        });
        self.first_ships = ships;
        verdict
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
        match settler.settle(&self.seeds.cells(index), monitor, found)? {
            Fate::Settled(bound) => return Ok(Some(Contender { index, bound })),
            Fate::Unsettled(state) => findings.add_unsettled(index, state),
        }
        Ok(None)
    }

    pub(super) fn may_be_longest(&self, bound: u64) -> bool {
        bound >= self.record.load(Ordering::Relaxed)
    }

    /// Adds the longest lifespan of `contenders` to `findings`, unless it is short of the record.
    pub(super) fn add_longest(
        &self,
        mut contenders: Vec<Contender>,
        findings: &mut Findings,
        monitor: Monitor,
    ) -> Result<()> {
        contenders.sort_unstable_by_key(|soup| Reverse(soup.bound));
        self.with_settler(|settler| {
            for soup in contenders.iter().take_while(|soup| self.may_be_longest(soup.bound)) {
                let (lifespan, _) = settler.lifespan(&self.seeds.cells(soup.index), monitor)?;
                self.record.fetch_max(lifespan, Ordering::Relaxed);
                findings.add_lifespan(LongestLived { index: soup.index, lifespan });
            }
            Ok(())
        })
    }
}
