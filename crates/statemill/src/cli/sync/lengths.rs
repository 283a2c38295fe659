//! Showing how many automata have each reset length.

use std::collections::BTreeMap;
use std::io::Write;

use crate::Result;
use crate::cli::words::{Facts, bar, count, rounded};
use crate::exhibits::chart::{Chart, Marks};

const BAR_WIDTH: usize = 40;

pub struct Lengths<'a> {
    pub histogram: &'a BTreeMap<usize, u128>,
    pub non_synchronizing: u128,
    pub mean: Option<f64>,
}

impl Lengths<'_> {
    pub fn add_to(&self, facts: Facts) -> Facts {
        let most = self.histogram.values().copied().max().unwrap_or(1);
        let facts = facts
            .with("not synchronizing", count(self.non_synchronizing))
            .maybe("mean length", self.mean.map(|mean| rounded(mean, 6)));
        self.histogram.iter().fold(facts, |facts, (length, &automata)| {
            let (width, bar) = (count(most).len(), bar(automata as f64 / most as f64, BAR_WIDTH));
            facts.with(format!("length {length}"), format!("{:>width$} {bar}", count(automata)))
        })
    }
}

pub fn write_csv(histogram: &BTreeMap<usize, u128>, target: &mut dyn Write) -> Result<()> {
    writeln!(target, "length,automata")?;
    Ok(histogram
        .iter()
        .try_for_each(|(length, automata)| writeln!(target, "{length},{automata}"))?)
}

pub fn chart(histogram: &BTreeMap<usize, u128>, title: String) -> Chart {
    let bars = histogram
        .iter()
        .map(|(&length, &automata)| [length as f64 - 0.4, length as f64 + 0.4, automata as f64]);
    Chart {
        is_logarithmic: true,
        ..Chart::new(
            title,
            ["length of the shortest reset word", "automata"],
            Marks::Bars(bars.collect()),
        )
    }
}
