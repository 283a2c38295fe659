//! The soups of a launch that the host runs itself: those that were given up, and the longest-lived.

use std::sync::Arc;

use rayon::prelude::*;
use statemill_runtime::Result;
use statemill_runtime::counting::Tally;
use statemill_runtime::monitor::Monitor;

use super::launch::LaunchResult;
use crate::soups::searcher::{Contender, Searcher};
use crate::soups::ships::Ship;
use crate::soups::tally::Findings;

/// A thread takes so many soups at once. Some take a thousand times as long as others.
const AT_ONCE: usize = 4;

pub struct Rerun {
    given_up: Vec<u64>,
    contenders: Vec<Contender>,
}

#[derive(Default)]
pub struct Outcome {
    pub findings: Findings,
    /// Those that the soups left, which the GPU may not know.
    pub ships: Vec<Arc<Ship>>,
    contenders: Vec<Contender>,
}

impl Rerun {
    pub fn of(searcher: &Searcher, result: &LaunchResult) -> Self {
        let mut rerun = Self { given_up: Vec::new(), contenders: Vec::new() };
        for (index, &end) in (result.first..).zip(&result.ends) {
            match u64::from(end).checked_sub(1) {
                None => rerun.given_up.push(index),
                Some(bound) if searcher.may_be_longest(bound) => {
                    rerun.contenders.push(Contender { bound, index })
                }
                Some(_) => {}
            }
        }
        rerun
    }

    pub fn run(mut self, searcher: &Searcher, monitor: Monitor) -> Result<Outcome> {
        let parts = self
            .given_up
            .par_chunks(AT_ONCE)
            .with_max_len(1)
            .map(|soups| settle(searcher, soups, monitor));
        let mut whole = parts.try_reduce(Outcome::default, |mut earlier, later| {
            earlier.findings.merge(later.findings);
            later.ships.iter().for_each(|ship| earlier.add_ship(ship));
            earlier.contenders.extend(later.contenders);
            Ok(earlier)
        })?;
        self.contenders.append(&mut whole.contenders);
        self.contenders.sort_unstable();
        // The likeliest few set a record, which spares most of the others.
        let (others, likeliest) =
            self.contenders.split_at(self.contenders.len().saturating_sub(AT_ONCE));
        for round in [likeliest, others] {
            let first = round.partition_point(|soup| !searcher.may_be_longest(soup.bound));
            let longest = round[first..].par_chunks(AT_ONCE).rev().map(|soups| {
                let mut own = Findings::default();
                searcher.add_longest(soups, &mut own, monitor).map(|()| own.longest_lived)
            });
            for soup in longest.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
                whole.findings.add_lifespan(soup);
            }
        }
        Ok(whole)
    }
}

impl Outcome {
    fn add_ship(&mut self, ship: &Arc<Ship>) {
        if !self.ships.iter().any(|known| Arc::ptr_eq(known, ship)) {
            self.ships.push(ship.clone());
        }
    }
}

fn settle(searcher: &Searcher, soups: &[u64], monitor: Monitor) -> Result<Outcome> {
    let mut outcome = Outcome { findings: Findings::new(&searcher.sought), ..Outcome::default() };
    searcher.with_settler(|settler| {
        for &index in soups {
            outcome.contenders.extend(searcher.count_soup(
                settler,
                index,
                &mut outcome.findings,
                monitor,
            )?);
            settler.ships().for_each(|ship| outcome.add_ship(ship));
        }
        Ok(())
    })?;
    outcome.findings.trim();
    Ok(outcome)
}
