//! Showing how many automata have each reset length.

use std::collections::BTreeMap;

use crate::cli::words::{Facts, bar, count, rounded};

const BAR_WIDTH: usize = 40;

pub struct Lengths<'a> {
    pub histogram: &'a BTreeMap<usize, u128>,
    pub non_synchronizing: Option<u128>,
    pub mean: Option<f64>,
}

impl Lengths<'_> {
    pub fn add_to(&self, facts: Facts) -> Facts {
        let most = self.histogram.values().copied().max().unwrap_or(1);
        let facts = facts
            .maybe("not synchronizing", self.non_synchronizing.map(count))
            .maybe("mean length", self.mean.map(|mean| rounded(mean, 6)));
        self.histogram.iter().fold(facts, |facts, (length, &automata)| {
            let (width, bar) = (count(most).len(), bar(automata as f64 / most as f64, BAR_WIDTH));
            facts.with(format!("length {length}"), format!("{:>width$} {bar}", count(automata)))
        })
    }
}
