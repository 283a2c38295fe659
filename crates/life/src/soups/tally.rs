//! What a range of soups left.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use statemill_runtime::counting::Tally;

use super::fate::Unsettled;

/// The soups that are named for each object.
const SAMPLES: usize = 10;
/// And those for an object that the search is to find.
pub const FINDS: usize = 10_000_000;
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

/// A soup that adds nothing to the census but what grows in it.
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
    /// Whether the search is to find this object. Its samples are then in order after a trim.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_sought: bool,
}

impl Occurrences {
    /// The samples that are kept of an object.
    pub fn most_samples(is_sought: bool) -> usize {
        if is_sought { FINDS } else { SAMPLES }
    }

    pub fn add(&mut self, count: u64, samples: impl IntoIterator<Item = u64>) {
        self.count += count;
        if self.is_sought {
            return self.samples.extend(samples);
        }
        for index in samples {
            if self.samples.get(SAMPLES - 1).is_none_or(|&last| index < last)
                && let Err(place) = self.samples.binary_search(&index)
            {
                self.samples.insert(place, index);
                self.samples.truncate(SAMPLES);
            }
        }
    }

    fn trim(&mut self) {
        self.samples.sort_unstable();
        self.samples.dedup();
        self.samples.truncate(FINDS);
    }

    /// Both must be trimmed.
    fn merge(&mut self, other: Self) {
        self.is_sought |= other.is_sought;
        let is_later = self.samples.last() < other.samples.first() || other.samples.is_empty();
        self.add(other.count, other.samples);
        if is_later { self.samples.truncate(FINDS) } else { self.trim() }
    }
}

/// Soups may be added, and trimmed findings merged, in any order.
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
    /// Those of no soups, for a search that is to find the objects `sought`.
    pub fn new(sought: &[String]) -> Self {
        let none = |code: &String| {
            (code.clone(), Occurrences { is_sought: true, ..Occurrences::default() })
        };
        Self { objects: sought.iter().map(none).collect(), ..Self::default() }
    }

    /// Adds `count` of an object, which the soups `samples` have.
    pub fn add(&mut self, name: &str, count: u64, samples: impl IntoIterator<Item = u64>) {
        match self.objects.get_mut(name) {
            Some(known) => known.add(count, samples),
            None => self.objects.entry(name.into()).or_default().add(count, samples),
        }
    }

    pub fn add_lifespan(&mut self, soup: LongestLived) {
        let rank = |soup: &LongestLived| (soup.lifespan, !soup.index);
        self.longest_lived = self.longest_lived.into_iter().chain([soup]).max_by_key(rank);
    }

    pub fn add_unsettled(&mut self, index: u64, state: Unsettled) {
        self.unsettled_soups += 1;
        self.unsettled.push(UnsettledSoup { index, state });
    }

    /// Sorts what has been added, and keeps the first soups of each kind.
    pub fn trim(&mut self) {
        self.objects.values_mut().filter(|found| found.is_sought).for_each(Occurrences::trim);
        self.trim_unsettled();
    }

    fn trim_unsettled(&mut self) {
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
            self.objects.entry(name).or_default().merge(more);
        }
        later.longest_lived.into_iter().for_each(|soup| self.add_lifespan(soup));
        self.unsettled_soups += later.unsettled_soups;
        if !later.unsettled.is_empty() {
            self.unsettled.extend(later.unsettled);
            self.trim_unsettled();
        }
    }
}
