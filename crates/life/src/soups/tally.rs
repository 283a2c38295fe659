//! What a range of soups left.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::Tally;

use super::settle::Unsettled;

/// The soups that are named for each object.
pub const SAMPLES: usize = 10;
/// The unsettled soups that are listed for each cause and period.
const LISTED: usize = 1000;

/// The soup that took longest to settle, and of several the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LongestLived {
    /// What follows the root in its seed.
    pub index: u64,
    /// The first generation from which its population repeats.
    pub lifespan: u64,
}

/// A soup that is left out of the census.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct UnsettledSoup {
    /// What follows the root in its seed.
    pub index: u64,
    /// What is known about it.
    #[serde(flatten)]
    pub state: Unsettled,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Occurrences {
    pub count: u64,
    /// The lowest indices, in order.
    pub samples: Vec<u64>,
}

impl Occurrences {
    fn add_sample(&mut self, index: u64) {
        if self.samples.get(SAMPLES - 1).is_none_or(|&last| index < last)
            && let Err(place) = self.samples.binary_search(&index)
        {
            self.samples.insert(place, index);
            self.samples.truncate(SAMPLES);
        }
    }
}

/// Soups may be added, and findings merged, in any order.
#[derive(Default, Serialize, Deserialize)]
pub struct Findings {
    pub soups: u64,
    pub objects: BTreeMap<String, Occurrences>,
    /// It may lack a soup that does not beat one which the same search has met elsewhere.
    pub longest_lived: Option<LongestLived>,
    pub unsettled_soups: u64,
    pub unsettled: Vec<UnsettledSoup>,
}

impl Findings {
    /// Adds `count` of an object, which soup `sample` has.
    pub fn add(&mut self, name: &str, count: u64, sample: Option<u64>) {
        let occurrences = match self.objects.get_mut(name) {
            Some(known) => known,
            None => self.objects.entry(name.into()).or_default(),
        };
        occurrences.count += count;
        sample.into_iter().for_each(|index| occurrences.add_sample(index));
    }

    pub fn add_lifespan(&mut self, soup: LongestLived) {
        let rank = |soup: &LongestLived| (soup.lifespan, !soup.index);
        self.longest_lived = self.longest_lived.into_iter().chain([soup]).max_by_key(rank);
    }

    pub fn add_unsettled(&mut self, index: u64, state: Unsettled) {
        self.unsettled_soups += 1;
        self.unsettled.push(UnsettledSoup { index, state });
    }

    /// Sorts the unsettled soups, and keeps the first of each kind.
    pub fn trim(&mut self) {
        self.unsettled.sort_by_key(|soup| soup.index);
        let mut listed = BTreeMap::new();
        self.unsettled.retain(|soup| {
            let count = listed.entry((soup.state.cause, soup.state.period)).or_insert(0);
            *count += 1;
            *count <= LISTED
        });
    }
}

impl Tally for Findings {
    fn merge(&mut self, later: Self) {
        self.soups += later.soups;
        for (name, more) in later.objects {
            let occurrences = self.objects.entry(name).or_default();
            occurrences.count += more.count;
            more.samples.into_iter().for_each(|index| occurrences.add_sample(index));
        }
        later.longest_lived.into_iter().for_each(|soup| self.add_lifespan(soup));
        self.unsettled_soups += later.unsettled_soups;
        if !later.unsettled.is_empty() {
            self.unsettled.extend(later.unsettled);
            self.trim();
        }
    }
}
